/* What each source has counted and lost since its events were opened, shared out among the runs
 * that those events serve: one, or with rotation many. */
#pragma once

#include "xperf/collect/rings/sampling_plan.h"

/* All zero but for the first three members, which are borrowed, is empty. */
struct accounts {
	const struct sampling_plan *plan;
	const struct sampler *sampler;
	struct aggregator *aggregator;

	struct source_totals closed[SOURCE_LIMIT]; /* in earlier runs */
	uint64_t dropped[SOURCE_LIMIT]; /* by us rather than the kernel, in this run */
	bool ring_was_full; /* ever */
};

/* Takes the numbers of samples that the drain dropped, by event id. */
void accounts_drop(struct accounts *accounts, const struct id_map *dropped);
/* For the aggregator's run, once that is flushed. The kernel's own counts include the losses at the
 * very end, which no record announces. */
void accounts_close(struct accounts *accounts, struct run *run);

/* The longest that any event was counted, adding up the core types of a hybrid CPU. */
uint64_t run_time_on_counters(const struct description *description, const struct run *run);
uint64_t run_lost_samples(const struct run *run);
