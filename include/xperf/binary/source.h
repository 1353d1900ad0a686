/* From a file offset to source lines and inlined calls. */
#pragma once

#include "xperf/base/string_pool.h"
#include "xperf/binary/symbols.h"

struct source_frame {
	const char *function; /* not demangled; NULL if unknown */
	const char *file; /* as full a path as the debug info gives; NULL if unknown */
	uint32_t line; /* 0 if unknown */
	const char *own_name; /* of the function, without its class or namespace; NULL if unknown */
};

struct source_map;

/* Borrows `file`, and what `search` points to. NULL if there is no debug info for it. */
struct source_map *source_map_new(struct elf_file *file, const struct debug_search *search);
void source_map_free(struct source_map *map); /* accepts NULL */
DEFINE_OWNED(source_map)

/* Gives the frames at an address, innermost first, and returns their number: 0 if nothing is known,
 * 1 if nothing is inlined there. Each later frame's line is that of the call. The array lasts until
 * the next call, the strings as long as the map. A compilation unit is indexed once, when needed.
 */
size_t source_map_find(struct source_map *map, uint64_t vaddr, const struct source_frame **frames);

/* Adds every file that its line tables name, spelt as in a source_frame. */
void source_map_list_files(struct source_map *map, struct string_pool *paths);

/* For each .dwo that `debug` refers to, adds where it was found ("" if nowhere) and where the
 * compiler wrote it. */
void source_list_split_files(struct elf_file *debug, const struct debug_search *search,
			     struct string_list *found, struct string_list *written);
