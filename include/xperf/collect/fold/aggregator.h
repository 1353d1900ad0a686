/* Folds an ordered stream of records into a profile: each sample is placed, unwound, named and
 * counted as it comes. Not thread-safe. */
#pragma once

#include "xperf/collect/stream/record.h"
#include "xperf/collect/stream/stack_ends.h"
#include "xperf/collect/track/origin.h"
#include "xperf/profile/model/profile.h"

struct aggregator_options {
	const char *machine; /* of the kernel, as uname -m */
	const char *vmlinux; /* borrowed; the kernel's image gets this path, unless it is NULL */
	uint64_t register_mask;
	enum stack_mode stack_mode;
	bool separate_threads;
	bool separate_cpus;
	bool live; /* the processes and the kernel are this machine's, now */
	const struct origin *origin; /* unless live; borrowed; with NULL, no file is read */
	struct stack_ends *stack_ends; /* borrowed, to be taught; may be NULL */
	bool marks_exec; /* the kernel tells an exec from a rename */
	bool monotonic; /* times are CLOCK_MONOTONIC */
	bool measures_overlap; /* the CPU time of the runs will be known */
	bool may_sample_twice; /* a thread may have events of its own as well as inherited ones */
};

/* What the records of one source of the stream mean. */
struct fold_source {
	struct profile_event event; /* strings are borrowed */
	uint64_t period; /* of a sample that does not give its own */
	uint64_t interval_ns; /* of CPU time between samples; 0 unless it follows CPU time */
	uint64_t stack_copy_bytes; /* as asked of the kernel */
	bool is_deeper_copy; /* the source before it, but for that; the two share a tally */
	bool unused; /* it lost an earlier run's race */
	bool only_side_band; /* it takes no samples, so what it loses are mappings */
	bool shares_ring; /* with the side-band records, so what it loses may be */
	bool drop_kernel; /* modes that the PMU could not exclude itself */
	bool drop_user;
	bool flat; /* it has no stacks, though others may */
};

/* Two sources that sample the same event, of which only one is kept: the quick one if the run ends
 * before the steady one has had enough, or if its tasks are too short for the steady one. */
struct fold_race {
	uint32_t steady;
	uint32_t quick;
	uint64_t enough_samples; /* 0: there is no race */
};

struct fold_run {
	struct profile *profile; /* its last run is the one to fold into */
	const struct fold_source *sources; /* borrowed until the next run */
	size_t source_count;
	struct fold_race race;
	uint64_t start_ns; /* on the records' clock; 0 for the time of the first one */
};

struct aggregator;

/* `notes` is borrowed, and gets what the user should know as it turns up. */
NEVER_NULL struct aggregator *aggregator_new(const struct aggregator_options *options,
					     struct string_list *notes);
void aggregator_free(struct aggregator *aggregator); /* accepts NULL */
DEFINE_OWNED(aggregator)

struct tracker *aggregator_tracker(struct aggregator *aggregator);

/* What is known of processes carries over from run to run. The last one must have been flushed. */
void aggregator_begin_run(struct aggregator *aggregator, const struct fold_run *run);
void aggregator_take(struct aggregator *aggregator, const struct record *record);

/* The source that has lost the race, once; else NO_INDEX. */
uint32_t aggregator_take_loser(struct aggregator *aggregator);
/* Whether a larger copy would have given some stack more frames. */
bool aggregator_wants_larger_copies(const struct aggregator *aggregator);
/* NULL for a source that has no part in the run. */
struct tally *aggregator_tally(struct aggregator *aggregator, uint32_t source);

enum flush_reason {
	FLUSH_CHECKPOINT,
	FLUSH_TABLES, /* they are about to be emptied */
	FLUSH_RUN, /* it has ended */
};

/* Brings the profile up to date, and forgets what is no longer needed. */
void aggregator_flush(struct aggregator *aggregator, enum flush_reason reason);
/* Call it when, after a flush, the profile's tables have been emptied. */
void aggregator_forget_tables(struct aggregator *aggregator);

/* A perf map has no times, so such code is named as it is when its samples are folded. */
bool aggregator_follows_generated_code(const struct aggregator *aggregator);

/* Since the aggregator was made. */
uint64_t aggregator_sample_count(const struct aggregator *aggregator);
