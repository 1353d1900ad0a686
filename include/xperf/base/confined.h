/* Writing under a directory by names that cannot be trusted. The directory stands for "/", so ".."
 * stops there, and no symbolic or hard link inside it is ever written through. */
#pragma once

#include <stdio.h>

#include "xperf/base/error.h"

/* "/a/c" for "a/./b/../c" or "/../a//c", by the text alone. The caller frees it. */
NEVER_NULL char *path_confine(const char *path);

struct confined;

/* Opens it as directory_make() does, but refuses "/". */
struct error *confined_open(const char *directory, struct confined **tree);
void confined_free(struct confined *tree); /* accepts NULL */
DEFINE_OWNED(confined)

/* Whether that name is the very file that `fd` has open. */
bool confined_holds(const struct confined *tree, const char *path, int fd);

/* These make the directories on the way, and put a new file in place of any of that name. */
struct error *confined_create(const struct confined *tree, const char *path, FILE **out);
/* Keeps the permissions and the modification time. */
struct error *confined_copy(const struct confined *tree, const char *path, int fd);
struct error *confined_move(const struct confined *tree, const char *from, const char *to);

/* Removes a file, or a directory with all that is in it. Nothing there is no failure. */
struct error *confined_remove(const struct confined *tree, const char *path);
