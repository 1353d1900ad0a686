/* Tells from its file which CPython a mapping is of. */
#pragma once

#include "xperf/binary/elf_file.h"
#include "xperf/collect/runtime/python/stack.h"

struct python_build {
	struct python_interpreter interpreter;
	uint64_t evaluator_start, evaluator_size; /* in the file; its cold part lies elsewhere */
	const char *obstacle; /* why its frames cannot be read, or NULL */
};

/* Whether the file is worth opening. */
bool python_build_is_likely(const char *path);

/* False if the file has no interpreter. Its code from `file_offset` is mapped at `start`. */
bool python_build_identify(struct elf_file *file, uint64_t file_offset, uint64_t start,
			   struct python_build *build);
