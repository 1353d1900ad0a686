/* What will be sampled and how, given what the user asked for and what this machine allows. */
#pragma once

#include "sampler.h"
#include "xperf/collect/recorder/options.h"
#include "xperf/collect/stream/feed.h"

/* The user's events, a quick or a deeper copy of each, a prompt one, and the side band. */
#define CHANNEL_LIMIT (3 * EVENT_LIMIT + 1)

/* Each reading of Python's frames holds the thread up, and at this rate they slow it by 5 to 10%.
 */
#define PROMPT_FREQUENCY 491

struct sampling_plan {
	struct host_facts host;
	struct kernel_features features;
	bool monotonic; /* the times of records are those of our CLOCK_MONOTONIC */
	enum stack_mode stack_mode;
	uint64_t register_mask;
	size_t stack_copy_bytes;
	size_t deep_copy_bytes; /* for when stacks overflow that; 0 if it cannot grow */
	bool has_prompt_copies;
	bool is_prompt_slower; /* they sample at PROMPT_FREQUENCY */
	struct race race;
	char *timer_reason; /* to be announced with the winner's rate, and then freed; or NULL */
	size_t channel_count;
	struct sampler_channel to_open[CHANNEL_LIMIT];
	struct channel_meaning meanings[CHANNEL_LIMIT];
};

/* Maps the rings too, since their size decides that of the stack copies. */
struct error *sampling_plan_make(struct sampling_plan *plan, const struct recorder_options *options,
				 struct ring_set *rings, struct string_list *notes);

/* Says at what rate the timer stands in for cycles, if that has yet to be said. */
void sampling_plan_announce(struct sampling_plan *plan, uint32_t winner, struct string_list *notes);

/* Follows the sampler, which has had to cut frequencies to `limit`. */
void sampling_plan_lower_rate(struct sampling_plan *plan, uint64_t limit,
			      struct string_list *notes);

/* Gives each run another period, so that repeats of a short program sample other places in it. */
void sampling_plan_vary(struct sampling_plan *plan, uint64_t run);
