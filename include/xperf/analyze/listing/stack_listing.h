/* Every distinct stack of names, for export. */
#pragma once

#include "xperf/analyze/listing/sample_index.h"

/* The step from its caller's stack to a longer one; depth 0 is an application. */
struct stack_step {
	uint32_t depth : 31;
	uint32_t has_value : 1; /* some samples have just this stack */
	uint32_t function;
};

/* All zero is empty. */
struct stack_listing {
	struct sample_index index; /* has the functions */
	VECTOR(struct stack_step) steps; /* depth first, and sorted by name */
	VECTOR(uint64_t) values; /* for each step that has one, in order */
};

/* For the first selected event that has samples. Values are samples if all had one period, else
 * weights. Uses only the options that choose names. */
struct error *query_stacks(struct analysis *analysis, const struct selection *selection,
			   const struct query_options *options, struct stack_listing *listing);
void stack_listing_clear(struct stack_listing *listing);
