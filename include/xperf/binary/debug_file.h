/* Finds the files that hold what was stripped from a binary. */
#pragma once

#include "xperf/binary/debuginfod.h"

/* Where to look. All zero, or NULL: the usual places under "/". */
struct debug_search {
	const char *root; /* a directory that stands for "/", tried before "/" itself */
	const char *archive; /* another, tried before that */
	struct debuginfod *server; /* asked last */
	struct string_list *log; /* if set, gets each place tried and the outcome */

	/* For split DWARF; each may be NULL. */
	const char *binary_path; /* as recorded; a .dwp is named after it */
	const struct string_list *directories; /* more places where that may be */
	struct string_list *missing_units; /* gets the paths of the .dwo files found nowhere */
};

/* Logs the outcome at one place: why it was rejected, or NULL if it was used. */
void debug_search_log(const struct debug_search *search, const char *place, const char *fault);
/* As elf_file_open(), by name. Gives NULL, or in a few words why not. */
const char *elf_file_try(const char *place, const char *path, struct elf_file **file);

/* The separate debug file, or NULL. Sought on the first call, and kept by `file`. */
struct elf_file *elf_file_debug(struct elf_file *file, const struct debug_search *search);
/* Whichever of the two has the DWARF, or NULL. */
struct elf_file *elf_file_with_dwarf(struct elf_file *file, const struct debug_search *search);

/* About how many bytes must be read to get lines from that DWARF, counting compressed ones many
 * times over; 0 if there is none. */
uint64_t elf_file_dwarf_cost(struct elf_file *file, const struct debug_search *search);

/* The caller frees each of these results. */

/* The file into which dwz moved what `file` shares with others, or NULL. */
struct elf_file *elf_file_open_supplement(struct elf_file *file, const struct debug_search *search);
/* The debug file of the binary `name`, which is itself not at hand; or NULL. */
struct elf_file *debug_file_open(const struct binary_id *id, const char *name,
				 const struct debug_search *search);

/* Two places where a search looks: in the build-id tree, and in ".debug" beside the binary. */
NEVER_NULL char *debug_file_path_by_id(const struct binary_id *id);
NEVER_NULL char *debug_file_path_beside(struct elf_file *file, const char *path);
