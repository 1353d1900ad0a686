/* A range of a process's memory, as the kernel or /proc describes it. */
#pragma once

#include "xperf/base/cursor.h"

/* A file is known by its build id, or by device and inode, or by neither. */
struct mmap_fields {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	const char *path;
	struct cursor build_id;
	uint64_t device;
	uint64_t inode;
	uint64_t inode_generation;
};
