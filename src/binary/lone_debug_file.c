#include "xperf/binary/lone_debug_file.h"

#include "elf_private.h"

struct elf_file *lone_debug_file_open(const struct binary_id *id, const struct debug_search *search)
{
	/* Stands for the binary: with no sections, it has only its build id to go by. */
	struct elf_file absent = { .path = "", .fd = -1, .build_id = *id };
	struct elf_file *debug = id->is_content_hash ? NULL : elf_file_debug(&absent, search);

	if (!debug)
		return NULL;
	vector_for_each(segment, &debug->segments) {
		segment->p_offset = segment->p_vaddr;
		segment->p_filesz = segment->p_memsz;
	}
	return debug;
}
