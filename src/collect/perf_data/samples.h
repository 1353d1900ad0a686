/* Turns perf's samples into the aggregator's: one for each counter that a sample read, and each
 * with its whole call chain. */
#pragma once

#include "header.h"
#include "xperf/collect/fold/aggregator.h"

/* All zero but for the first two members is ready for use. */
struct sample_feed {
	struct aggregator *aggregator;
	const struct perf_header *header;

	struct id_map last_readings; /* by counter */
	struct id_map waiting; /* by thread: samples whose user frames are yet to come */
	size_t waiting_bytes;
};

/* Takes any record, in order. */
void sample_feed_take(struct sample_feed *feed, const struct record *record);
/* Folds the waiting samples as they are. */
void sample_feed_flush(struct sample_feed *feed);
void sample_feed_clear(struct sample_feed *feed);
