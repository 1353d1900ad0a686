/* The files in which a process names the code that it generates. They belong to that process, which
 * may be hostile to a recorder running as root: only regular files that it owns are read, and never
 * through a link. */
#pragma once

#include "xperf/collect/runtime/jit.h"
#include "xperf/collect/track/images.h"

struct jit_files;

/* Make it while the process lives: it keeps hold of the process's own /tmp. */
NEVER_NULL struct jit_files *jit_files_new(uint32_t pid, bool live);
/* For a process of a recording from a file. Only what can be from that run is read. Borrows
 * `origin`. */
NEVER_NULL struct jit_files *jit_files_recorded(uint32_t pid, const struct origin *origin);
void jit_files_free(struct jit_files *files); /* accepts NULL */

/* Lets go of its /tmp. Accepts NULL. */
void jit_files_stop_looking(struct jit_files *files);

void jit_files_add_dump(struct jit_files *files, const struct mapper *process,
			const struct mmap_fields *mmap);

/* Looks for the map file and reads what is new. Returns whether there are new names. */
bool jit_files_update(struct jit_files *files, bool process_ended, struct string_list *notes);
const struct jit_symbols *jit_files_symbols(const struct jit_files *files);
