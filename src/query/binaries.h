/* The files behind a profile's images, opened when first needed and only if their ids match. */
#pragma once

#include "xperf/binary/source.h"
#include "xperf/query/query.h"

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

/* For code that was recorded without a name: this copy of the file may have one. */
bool binaries_find_name(struct binaries *binaries, const struct frame *frame,
			struct function *function);

/* As source_map_find(). `function` holds the frame, or is NULL. */
size_t binaries_find_source(struct binaries *binaries, const struct frame *frame,
			    const struct function *function, const struct source_frame **frames);

/* Says which images were asked for lines and had none, and why. */
void binaries_note_missing_sources(const struct binaries *binaries);
