/* Which function of one build is which of another. */
#pragma once

#include "side.h"

struct charge {
	uint32_t repeat;
	uint64_t samples;
	uint64_t weight;
};

struct matched_function {
	const char *image;
	const char *symbol;
	uint64_t waiting_ns; /* the part of both sides' charges that was off the CPU */
	VECTOR(struct charge) charges[SIDES];
};

/* All zero is empty. */
struct matches {
	VECTOR(struct matched_function) functions;
};

/* The names that images and functions of both sides go by. Borrows the sides. */
struct matcher;

NEVER_NULL struct matcher *matcher_new(struct diff_side *const sides[SIDES]);
void matcher_free(struct matcher *matcher); /* accepts NULL */
DEFINE_OWNED(matcher)
const char *matcher_image_name(struct matcher *matcher, int side, uint32_t image);
/* `index` is of a symbol that stands for code. The name is kept in `strings`. */
const char *matcher_symbol_name(struct matcher *matcher, int side, uint32_t index,
				struct string_pool *strings);

/* Gives every pick to a function. The names are kept in `strings`. */
void matches_find(struct diff_side *const sides[SIDES], struct string_pool *strings,
		  struct matches *matches);
void matches_clear(struct matches *matches);
