/* Finds the very file that a process mapped, though it be deleted, replaced or in a container. */
#pragma once

#include <sys/stat.h>

#include "xperf/collect/track/images.h"

#define DELETED_SUFFIX " (deleted)"

/* Calls `accept` with a descriptor of each regular file that may be the one, until it returns true.
 * `accept` takes the descriptor. A link at the end of the path is not followed. */
bool mapped_file_search(const struct mapper *mapper, const struct mmap_fields *mmap, bool live,
			bool (*accept)(void *context, int fd), void *context);

/* True too if the mapping does not say. */
bool mapped_file_has_inode(const struct mmap_fields *mmap, const struct stat *status);

/* Whether an open file is the inode that a recording from a file names, whatever it holds now. */
bool mapped_file_is_as_recorded(const struct origin *origin, const struct mmap_fields *mmap, int fd,
				const struct stat *status);

/* The file with the mapping's build id, or else its inode, whose contents may have changed since.
 * If there is none, `*errnum` is EMFILE, EACCES, ENOEXEC, or ENOENT for any other cause. */
struct elf_file *mapped_file_open(const struct mapper *mapper, const struct mmap_fields *mmap,
				  const char *path, bool live, int *errnum);

/* The time by which a file's last change had surely happened; 0 if its clock is not ours. */
uint64_t mapped_file_stable_unix_ns(const struct stat *status);
/* Whether the mapper's program is this file, which nobody can write while it runs. */
bool mapped_file_is_running(const struct mapper *mapper, const struct stat *status);
/* Whether /proc shows this inode at the mapping's address now. */
bool mapped_file_is_still_mapped(const struct mapper *mapper, const struct mmap_fields *mmap,
				 const struct stat *status);

/* The vdso of that process, or NULL. */
struct elf_file *mapped_vdso_open(const struct mapper *mapper, const struct mmap_fields *mmap);

/* Likewise, for a mapper that has an origin. */
struct elf_file *recorded_vdso_open(const struct mapper *mapper, const struct mmap_fields *mmap);

/* Whether a vdso at this address is of the same kind as ours. */
bool vdso_is_like_ours(const struct mmap_fields *mmap);

/* A process announces its jitdump by mapping it as if it were code. */
bool mapped_file_is_jitdump(const char *path);
