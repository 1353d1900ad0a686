/* The selected samples by one dimension, or by time: what a user needs to see to choose among them.
 */
#pragma once

#include "xperf/analyze/table/table.h"

struct portion {
	char *text; /* an event's label, a thread's name and so on; not safe to print */
	uint32_t id; /* NO_INDEX if there is none */
	struct figure figure;
};

/* All zero is empty. */
struct breakdown {
	VECTOR(struct portion) portions;
	char *event; /* the label of the one that was divided, if several were selected */
	uint64_t slice_ns; /* by time: how long each portion lasts */
};

/* Largest first; but events stay in order, and have no shares since they do not add up. The
 * other dimensions divide the first event. Clear the result either way. */
struct error *query_breakdown(struct analysis *analysis, const struct selection *selection,
			      const struct query_options *options,
			      const struct dimension *dimension, struct breakdown *breakdown);
/* A portion for each slice of the longest run, in order. Shares are of the busiest slice. */
struct error *query_slices(struct analysis *analysis, const struct selection *selection,
			   const struct query_options *options, struct breakdown *breakdown);
void breakdown_clear(struct breakdown *breakdown);
