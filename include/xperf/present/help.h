/* What every format of `xperf help` is given. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/events/listing.h"
#include "xperf/events/metric.h"

/* One event to show. */
struct help_row {
	const struct event_entry *event;
	bool unavailable;
	const char *reason; /* why it cannot be opened here, or what it is short of; may be NULL */
};

struct help_page {
	struct cpu_summary cpu;
	const char *program; /* that the text begins with */
	bool marks_combinable_masks;
	bool mentions_tracepoints;
	bool tells_of_old_libpfm;
	bool sums_up_unavailable; /* for a person, who wants to see what works */
	bool whole; /* not the result of a search */
	VECTOR(struct help_row) rows;
};
