/* What the steps of a comparison pass on. */
#pragma once

#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/query/state.h"

/* One profile of the two. */
struct diff_side {
	struct query *query; /* its picks are those of the compared event */
	uint32_t *repeats; /* for each run; the ranks of a job share theirs */
	size_t repeat_count;
	uint64_t *elapsed_ns; /* for each repeat; of a job, that of its slowest rank */
};

struct charge {
	uint32_t repeat;
	uint64_t samples;
	uint64_t weight;
};

struct matched_function {
	const char *image;
	const char *symbol;
	VECTOR(struct charge) charges[SIDES];
};

/* All zero is empty. */
struct matches {
	VECTOR(struct matched_function) functions;
};

static inline const char *diff_side_name(int side)
{
	return side == OLD ? "old" : "new";
}

/* diff.c: numbers the repeats of the runs that had any of the events, which are a flag each. */
void diff_side_number_repeats(struct diff_side *side, const bool *events);

/* diff_match.c: the names that images and functions of both sides go by. Borrows the sides. */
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

/* diff_elapsed.c: fills in `elapsed`, once the total is known. */
void diff_compare_elapsed(struct diff_side *const sides[SIDES], struct diff *diff,
			  struct string_list *notes);

/* diff_verdicts.c: fills in all that follows `runs` in the diff. */
void diff_judge(const struct matches *matches, const struct diff_options *options,
		struct diff *diff);
