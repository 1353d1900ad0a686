/* Turns the kernel's records, once they are in order, into what the rest of xperf knows: samples
 * for the aggregator, changes for the tracker, and losses for the run's tallies. The recorder's
 * rings and perf's files both end here. Not thread-safe. */
#pragma once

#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/frames/walker.h"
#include "xperf/collect/stream/order.h"
#include "xperf/collect/wall/ledger.h"

/* What the records of one of the stream's channels mean. */
struct channel_meaning {
	struct profile_event event; /* strings are borrowed */
	uint64_t period; /* of a sample that does not give its own */
	uint64_t interval_ns; /* of CPU time between samples; 0 unless it follows CPU time */
	uint64_t stack_copy_bytes; /* as asked of the kernel */
	bool has_stacks;
	bool is_copy; /* it takes turns with the channel before it, and shares its tally */
	bool unused; /* it lost an earlier run's race */
	bool only_side_band; /* it takes no samples, so what it loses are mappings */
	bool shares_ring; /* with the side-band records, so it may lose mappings */
	bool drop_kernel; /* modes that the PMU could not exclude itself */
	bool drop_user;
};

/* Two channels that sample the same event, of which only one is kept: the quick one if the run ends
 * before the steady one has had enough, or if its tasks are too short for the steady one. */
struct race {
	uint32_t steady;
	uint32_t quick;
	uint64_t enough_samples; /* 0: there is no race */
};

struct feed_options {
	struct walker_options walker;
	struct ledger *ledger; /* borrowed; it gets the samples of a wall timer, if there is one */
	/* May be NULL. Gives the command line of an exec, as for tracker_offer_command(). */
	char *(*take_command)(void *context, const struct record *exec);
	/* May be NULL. Gives what `python_stack` of the sample is to be. */
	const struct python_stack *(*find_python_stack)(void *context, const struct record *sample);
	void *context;
	bool measures_overlap; /* the CPU time of the runs will be known */
	bool may_sample_twice; /* a thread may have events of its own as well as inherited ones */
};

struct feed;

/* Borrows the aggregator. */
NEVER_NULL struct feed *feed_new(struct aggregator *aggregator, const struct feed_options *options);
void feed_free(struct feed *feed); /* accepts NULL */
DEFINE_OWNED(feed)

/* Call it after aggregator_begin_run(). Borrows `meanings`, one for each channel, for the run. */
void feed_begin_run(struct feed *feed, const struct channel_meaning *meanings, size_t count,
		    struct race race);

/* Between two of these, nothing else may change the tracker unless feed_flush() comes first,
 * since the feed keeps a pointer to the last mapping. */
void feed_take(struct feed *feed, const struct record *record);
/* For a sample whose user frames came in a later record. `user_chain` is empty if they never did.
 */
void feed_take_deferred(struct feed *feed, const struct record *sample, struct cursor user_chain);
/* Takes all that the orderer has released. The tracker may be changed afterwards. */
void feed_take_released(struct feed *feed, struct orderer *orderer);

/* Call it before each aggregator_flush(). Also moves the orderer's counts into the run. */
void feed_flush(struct feed *feed, struct orderer *orderer, bool has_run_ended);

/* NULL for a channel that has no part in the run. */
struct tally *feed_tally(struct feed *feed, uint32_t channel);
/* The channel that has lost the race, once; else NO_INDEX. */
uint32_t feed_take_loser(struct feed *feed);
bool feed_wants_larger_copies(const struct feed *feed);

/* Passes on a fork, an exit, a name or a mapping, and ignores any other record. */
void feed_tracker(struct tracker *tracker, const struct record *record);
