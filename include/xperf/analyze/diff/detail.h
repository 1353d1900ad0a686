/* Finds the detail in which both of two profiles can show each image. */
#pragma once

#include "xperf/analyze/diff/diff.h"

/* The options for each of two profiles that are to be compared. All zero is empty. */
struct common_detail {
	struct query_options options[SIDES]; /* they borrow from the caller's */
	enum detail *details[SIDES];
};

/* Where one profile tells an image's code apart more finely than the other, the difference would
 * pass for a change. This gives both the coarser detail, and a note that says why. */
void query_common_detail(struct analysis *const analyses[SIDES],
			 const struct selection *const selections[SIDES],
			 const struct query_options *options, struct common_detail *common);
void common_detail_clear(struct common_detail *common);
