/* Where the samples of a live recording come from. The recorder calls all of this from one thread,
 * on which the source hands its samples to the aggregator. */
#pragma once

#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/recorder/options.h"
#include "xperf/host/facts.h"

/* Each kind of source puts this at the start of its own structure. */
struct source {
	const struct source_type *type;
};

enum fold_extent {
	FOLD_WAITING, /* what has been waiting, for a short while at most */
	FOLD_ALL_SO_FAR, /* all that has been sampled by now, though more keeps coming */
	FOLD_TO_THE_END, /* stop sampling, and leave nothing */
};

struct source_type {
	/* Does all that can fail before there is a target. Borrows `options`. `notes` gets each
	 * departure from what they ask for. */
	struct error *(*open)(const struct recorder_options *options, struct string_list *notes,
			      struct source **source);
	void (*free)(struct source *source);

	/* Fills in the host and how stacks are taken. The strings are borrowed. */
	void (*describe)(const struct source *source, struct recording *recording,
			 struct aggregator_options *folding);
	/* Borrows both. `findings` is for what the user should know as it turns up. */
	struct error *(*connect)(struct source *source, struct aggregator *aggregator,
				 struct string_list *findings);

	/* Starts to follow a child that has yet to exec or, with 0, the target. */
	struct error *(*attach)(struct source *source, pid_t held_child, bool sampling);
	/* The aggregator has begun a run, which now needs its events. With rotation, one attachment
	 * serves many runs. */
	void (*begin_run)(struct source *source);
	void (*set_sampling)(struct source *source, bool sampling);

	/* Readable when samples are waiting. */
	int (*fd)(const struct source *source);
	void (*fold)(struct source *source, enum fold_extent extent, bool is_checkpoint_due);
	/* Comes before each flush of the aggregator. At a run's end, completes its tallies and sets
	 * its CPU time if it can. */
	void (*flush)(struct source *source, bool has_run_ended);
	/* After the last of those, when the run has its final CPU time. */
	void (*detach)(struct source *source);
};

static inline void source_describe_host(const struct host_facts *host, struct recording *recording)
{
	recording->hostname = host->hostname;
	recording->kernel_release = host->kernel_release;
	recording->machine = host->machine;
	recording->cpu_name = host->cpu_name;
	recording->cpu_khz = host->cpu_khz;
}
