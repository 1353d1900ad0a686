/* The manifest's two homes: manifest.json, and a compressed copy that stands in if it is damaged.
 */
#pragma once

#include "manifest.h"

/* The caller frees it. */
char *manifest_copy_name(uint64_t generation);

/* `text` is from manifest_format(). Its last step, a rename, is what readers see. A failure leaves
 * nothing behind. */
struct error *manifest_store(int dir_fd, bool durable, uint64_t generation, const char *text);

/* Fills an empty manifest and description, unless the session has never been compacted. */
struct error *manifest_load(int dir_fd, struct manifest *manifest, struct description *description,
			    struct string_list *damage);

bool manifest_has_copy(int dir_fd);
/* Adds to `damage` unless the copy is sound. */
void manifest_check_copy(int dir_fd, const struct manifest *manifest, struct string_list *damage);
