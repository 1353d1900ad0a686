/* One event's samples in one binary, by address as linked: what gprof reads. */
#pragma once

#include "xperf/analyze/query/analysis.h"
#include "xperf/base/cursor.h"

#define HISTOGRAM_BIN_BYTES 2 /* gprof tells nothing finer apart */

struct histogram_bin {
	uint64_t vaddr;
	uint32_t samples;
};

/* The samples that were taken with this call on the stack. */
struct histogram_arc {
	uint64_t caller_vaddr;
	uint64_t callee_vaddr;
	uint32_t samples;
};

/* All zero is empty. */
struct histogram {
	unsigned int word_size;
	enum byte_order order;
	VECTOR(struct histogram_bin) bins; /* in order, and none empty */
	VECTOR(struct histogram_arc) arcs;
};

enum histogram_choice {
	HISTOGRAM_CHOOSES, /* among several: the first event and the busiest program, with a note */
	HISTOGRAM_INSISTS, /* several are an error */
};

/* Uses the options' threshold. */
struct error *query_histogram(struct analysis *analysis, const struct selection *selection,
			      const struct query_options *options, enum histogram_choice choice,
			      struct histogram *histogram);
void histogram_clear(struct histogram *histogram);
