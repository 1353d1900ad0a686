/* From frames to the symbols that reports show. Each frame is resolved, and each name demangled,
 * once and only when asked for. */
#pragma once

#include "xperf/analyze/names/binaries.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_INLINED,
	SYMBOL_REMAINDER, /* the code of an image that is in no known function */
	SYMBOL_MARKER, /* what stacks that are not complete are gathered under */
	SYMBOL_APPLICATION, /* the root of its stacks */
};

struct symbol {
	enum symbol_kind kind;
	uint32_t image; /* NO_INDEX for SYMBOL_MARKER */
	const char *raw_name; /* NULL if it has none */
	uint64_t file_offset; /* of an inlined function: the lowest seen, as are the next two */
	uint64_t vaddr;
	struct source_frame source; /* only if inlined; see resolver_symbol_source() */
};

/* A function, then those inlined into it, the innermost last. */
struct symbol_chain {
	const uint32_t *symbols;
	size_t count;
};

struct resolver;

/* Borrows all three. */
NEVER_NULL struct resolver *resolver_new(struct profile *profile,
					 const struct query_options *options,
					 struct string_list *notes);
void resolver_free(struct resolver *resolver); /* accepts NULL */
void resolver_add_notes(const struct resolver *resolver);
struct binaries *resolver_binaries(const struct resolver *resolver);

/* The first image with this one's path: builds of one file are reported together. */
uint32_t resolver_file(const struct resolver *resolver, uint32_t image);
const char *resolver_image_name(const struct resolver *resolver, uint32_t image);

/* Never empty. Lasts until another frame is resolved. */
struct symbol_chain resolver_chain(struct resolver *resolver, uint32_t frame);
uint32_t resolver_leaf(struct resolver *resolver, uint32_t frame);
/* For STACK_INFERRED or STACK_TRUNCATED. */
uint32_t resolver_marker(struct resolver *resolver, enum stack_quality quality);
uint32_t resolver_application(struct resolver *resolver, uint32_t image);

/* Lasts until another symbol is made. */
const struct symbol *resolver_symbol(const struct resolver *resolver, uint32_t symbol);
const char *resolver_symbol_name(struct resolver *resolver, uint32_t symbol);

/* The file is NULL if it is not known. */
struct source_frame resolver_symbol_source(struct resolver *resolver, uint32_t symbol);
struct source_frame resolver_frame_source(struct resolver *resolver, uint32_t frame);
/* Every level of inlining, as from source_map_find(). */
size_t resolver_frame_sources(struct resolver *resolver, uint32_t frame,
			      const struct source_frame **sources);
/* False if the frame is in no known function. */
bool resolver_frame_function(struct resolver *resolver, uint32_t frame, struct function *function);
/* The file offset, if the frame is in no known function and its file is not at hand. */
uint64_t resolver_frame_vaddr(struct resolver *resolver, uint32_t frame);
/* Appends a function's machine code. False if its file is not at hand. */
bool resolver_symbol_code(struct resolver *resolver, uint32_t symbol, struct buffer *bytes);
