/* Gathers frames into the symbols that one query shows. Which frames make one symbol depends on
 * the query's options, so each query has its own symbolizer. Symbols are numbered from 0. */
#pragma once

#include "xperf/analyze/names/resolver.h"

/* How finely the code of an image is told apart. */
enum detail {
	DETAIL_AS_ASKED,
	DETAIL_FUNCTIONS, /* no inlined ones */
	DETAIL_IMAGE, /* all of it is one row */
};

#define PLAIN_KERNEL_NAME "kernel"

struct naming {
	bool inlines; /* inlined functions are symbols too */
	bool by_address; /* a function is not added to its namesake in another build */
	bool full_paths;
	bool says_kernel; /* and not "kallsyms" or "vmlinux" */
	bool path_for_unnamed; /* code in no function is called by its file's path */
	bool only_cpp_and_rust; /* the names of other languages stay mangled */
	enum demangle_mode demangle;
	const enum detail *details; /* for each image, or NULL */
};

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
	struct source_frame source; /* if inlined or interpreted; see symbolizer_symbol_source() */
};

/* A function, then those inlined into it, the innermost last. */
struct symbol_chain {
	const uint32_t *symbols;
	size_t count;
};

/* Tells a symbol from all others in a way that holds from one query to the next, as its number does
 * not. */
struct function_id {
	const char *name;
	const char *path; /* of its image; "" for a marker */
	enum symbol_kind kind;
	uint64_t place; /* 0 unless the image may have another of that name */
};

struct symbolizer;

/* Borrows the profile, which must not grow meanwhile, and the resolver. */
NEVER_NULL struct symbolizer *symbolizer_new(const struct profile *profile,
					     struct resolver *resolver, struct naming naming);
void symbolizer_free(struct symbolizer *symbolizer); /* accepts NULL */

const char *symbolizer_image_name(const struct symbolizer *symbolizer, uint32_t image);

/* Never empty. Lasts until another frame is looked up. */
struct symbol_chain symbolizer_chain(struct symbolizer *symbolizer, uint32_t frame);
uint32_t symbolizer_leaf(struct symbolizer *symbolizer, uint32_t frame);
/* For STACK_INFERRED or STACK_TRUNCATED. */
uint32_t symbolizer_marker(struct symbolizer *symbolizer, enum stack_quality quality);
uint32_t symbolizer_application(struct symbolizer *symbolizer, uint32_t image);

/* Lasts until another symbol is made. */
const struct symbol *symbolizer_symbol(const struct symbolizer *symbolizer, uint32_t symbol);
const char *symbolizer_symbol_name(struct symbolizer *symbolizer, uint32_t symbol);
/* Any name from that image, as a symbol's would be shown. Lasts as long as the symbolizer. */
const char *symbolizer_demangle(struct symbolizer *symbolizer, uint32_t image, const char *name);
/* Its texts last as long as the symbolizer. */
struct function_id symbolizer_function_id(struct symbolizer *symbolizer, uint32_t symbol);
bool symbolizer_symbol_is(struct symbolizer *symbolizer, uint32_t symbol,
			  const struct function_id *id);
bool symbolizer_is_kernel(const struct symbolizer *symbolizer, uint32_t symbol);
/* The file is NULL if it is not known. */
struct source_frame symbolizer_symbol_source(struct symbolizer *symbolizer, uint32_t symbol);
/* Appends a function's machine code. False if its file is not at hand. */
bool symbolizer_symbol_code(struct symbolizer *symbolizer, uint32_t symbol, struct buffer *bytes);

static inline bool image_is_in_kernel(const struct image *image)
{
	return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;
}
