/* From a frame to its function, address and source lines. A resolver lasts as long as its analysis,
 * and keeps what is costly to make: open binaries, their debug info and demangled names. */
#pragma once

#include "xperf/analyze/names/binaries.h"
#include "xperf/binary/demangle.h"

struct resolver;

/* Borrows all three. */
NEVER_NULL struct resolver *resolver_new(struct profile *profile, const struct file_search *search,
					 struct string_list *notes);
void resolver_free(struct resolver *resolver); /* accepts NULL */
/* Takes in the images that the profile has gained. */
void resolver_refresh(struct resolver *resolver);
/* Says which files lacked the names or lines that the present query asked for. */
void resolver_add_notes(const struct resolver *resolver);
struct binaries *resolver_binaries(const struct resolver *resolver);

/* The first image with this one's path: builds of one file are reported together. */
uint32_t resolver_file(const struct resolver *resolver, uint32_t image);
/* A copy that lasts as long as the resolver. Equal names share one. */
const char *resolver_keep_name(struct resolver *resolver, const char *name);
/* The address of `name` is its key, so it must last as long as the resolver. So does the result. */
const char *resolver_demangle(struct resolver *resolver, uint32_t image, const char *name,
			      enum demangle_mode mode);

/* False if the frame is in no known function. */
bool resolver_function(struct resolver *resolver, const struct frame *frame,
		       struct function *function);
/* Every level of inlining, as from source_map_find(). */
size_t resolver_sources(struct resolver *resolver, const struct frame *frame,
			const struct source_frame **sources);

/* These take the index of one of the profile's frames. */

size_t resolver_frame_sources(struct resolver *resolver, uint32_t frame,
			      const struct source_frame **sources);
/* The innermost. Its file is NULL if it is not known. */
struct source_frame resolver_frame_source(struct resolver *resolver, uint32_t frame);
/* The file offset, if the frame is in no known function and its file is not at hand. */
uint64_t resolver_frame_vaddr(struct resolver *resolver, uint32_t frame);
