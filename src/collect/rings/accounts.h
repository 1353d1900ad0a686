/* What each channel has counted and lost since its events were opened, shared out among the runs
 * that those events serve: one, or with rotation many. */
#pragma once

#include "sampling_plan.h"

struct accounts {
	const struct sampling_plan *plan;
	const struct sampler *sampler;
	struct feed *feed;

	struct channel_totals closed[CHANNEL_LIMIT]; /* in earlier runs */
	uint64_t dropped[CHANNEL_LIMIT]; /* by us rather than the kernel, in this run */
	bool ring_was_full; /* ever */
};

/* Borrows all three. */
static inline struct accounts accounts_make(const struct sampling_plan *plan,
					    const struct sampler *sampler, struct feed *feed)
{
	return (struct accounts){ .plan = plan, .sampler = sampler, .feed = feed };
}

/* Notes what the drain dropped in this round, and whether the kernel may have. */
void accounts_take_round(struct accounts *accounts, const struct drain_round *round);
/* For the present run, once the feed is flushed. The kernel's own counts include the losses at the
 * very end, which no record announces. */
void accounts_close(struct accounts *accounts, struct run *run);

/* The longest that any event was counted. On a hybrid CPU, that of each type of core adds up. */
uint64_t run_time_on_counters(const struct description *description, const struct run *run);
