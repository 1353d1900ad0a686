/* Two kinds of perf's samples cannot go to the feed as they are. One that read a group of counters
 * becomes a sample for each, and one whose user frames are deferred waits for them. */
#pragma once

#include "header.h"
#include "xperf/collect/stream/feed.h"

struct sample_joiner {
	struct feed *feed;
	const struct perf_header *header;
	struct id_map last_readings; /* by counter */
	struct id_map waiting; /* by thread: samples whose user frames are yet to come */
	size_t waiting_bytes;
};

/* Borrows both. */
static inline struct sample_joiner sample_joiner_make(struct feed *feed,
						      const struct perf_header *header)
{
	return (struct sample_joiner){ .feed = feed, .header = header };
}

/* Takes any record, in order. */
void sample_joiner_take(struct sample_joiner *joiner, const struct record *record);
/* Passes on the waiting samples as they are. */
void sample_joiner_flush(struct sample_joiner *joiner);
void sample_joiner_clear(struct sample_joiner *joiner);
