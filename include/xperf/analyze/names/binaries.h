/* The files behind a profile's images, opened when first needed and only if they are the very ones
 * that were recorded. Whatever these functions return lasts as long as `binaries`. */
#pragma once

#include "xperf/analyze/names/file_search.h"
#include "xperf/binary/demangle.h"
#include "xperf/binary/source.h"
#include "xperf/profile/model/profile.h"

/* `function` holds the frame. If it is NULL, the file offset is all that is known. */
static inline uint64_t frame_vaddr(const struct frame *frame, const struct function *function)
{
	return function ? function->vaddr + (frame->file_offset - function->file_offset)
			: frame->file_offset;
}

struct binaries;

/* Borrows all three. */
NEVER_NULL struct binaries *binaries_new(const struct profile *profile,
					 const struct file_search *search,
					 struct string_list *notes);
void binaries_free(struct binaries *binaries); /* accepts NULL */
/* Takes in the images that the profile has gained. */
void binaries_refresh(struct binaries *binaries);
/* Call it before a query. The notes below cover only what has been asked for since. */
void binaries_forget_requests(struct binaries *binaries);

/* The image's file, or failing that its debug file, which may have no code; else NULL. */
struct elf_file *binaries_file(struct binaries *binaries, uint32_t image);
const char *binaries_found_at(struct binaries *binaries, uint32_t image);
const struct debug_search *binaries_debug_search(struct binaries *binaries, uint32_t image);
/* Each is NULL if the file is, and the second also if there is no debug info. */
struct symbol_table *binaries_symbols(struct binaries *binaries, uint32_t image);
struct source_map *binaries_lines(struct binaries *binaries, uint32_t image);
/* Whether it has debug info that costs no more than `budget`, as elf_file_dwarf_cost() counts. */
bool binaries_has_cheap_lines(struct binaries *binaries, uint32_t image, uint64_t budget);
/* NULL if the file is. */
const struct language_marks *binaries_language_marks(struct binaries *binaries, uint32_t image);
/* Whether all that was found in its place is another build. */
bool binaries_found_other_build(struct binaries *binaries, uint32_t image);
/* Gives `err`, with why the image's code is not at hand as its cause and remedy. */
struct error *binaries_explain_absence(struct binaries *binaries, uint32_t image,
				       struct error *err);

/* The frame's address in binaries_file(). `function` holds the frame, or is NULL. */
bool binaries_find_vaddr(struct binaries *binaries, const struct frame *frame,
			 const struct function *function, uint64_t *vaddr);

/* For code that was recorded without a name: this copy of the file may have one. `stored` is what
 * the profile has for the frame, or NULL. */
bool binaries_find_name(struct binaries *binaries, const struct frame *frame,
			const struct function *stored, struct function *function);

/* Whether binaries_find_name() has found a copy with more names than the exported ones. */
bool binaries_has_private_names(const struct binaries *binaries, uint32_t image);

/* As source_map_find(). `function` holds the frame, or is NULL. */
size_t binaries_find_source(struct binaries *binaries, const struct frame *frame,
			    const struct function *function, const struct source_frame **frames);

/* Says which of the user's directions led nowhere, or to a file that may be wrong. */
void binaries_note_doubts(const struct binaries *binaries);
/* Says that, and which images were asked for names or lines and had none, and why. */
void binaries_note_missing_sources(const struct binaries *binaries);
