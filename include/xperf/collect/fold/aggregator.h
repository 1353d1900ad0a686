/* Folds samples into a profile: each becomes a count for a context, a slice of time, a frame and a
 * stack. It owns the tracker and the resolver, which sources use to make their samples. Not
 * thread-safe. */
#pragma once

#include "xperf/collect/frames/resolver.h"
#include "xperf/collect/frames/sample.h"

struct aggregator_options {
	const char *vmlinux; /* borrowed; the kernel's image gets this path, unless it is NULL */
	bool separate_threads;
	bool separate_cpus;
	bool native_frames_only; /* no runtime's memory is read */
	bool live; /* the processes and the kernel are this machine's, now */
	const struct origin *origin; /* unless live; borrowed; with NULL, no file is read */
	bool marks_exec; /* the source tells an exec from a rename */
	bool monotonic; /* times are CLOCK_MONOTONIC */
};

struct aggregator;

/* `notes` is borrowed, and gets what the user should know as it turns up. */
NEVER_NULL struct aggregator *aggregator_new(const struct aggregator_options *options,
					     struct string_list *notes);
void aggregator_free(struct aggregator *aggregator); /* accepts NULL */
DEFINE_OWNED(aggregator)

/* That of the present run. */
struct profile *aggregator_profile(struct aggregator *aggregator);

/* Both last as long as the aggregator. */
struct tracker *aggregator_tracker(struct aggregator *aggregator);
struct frame_resolver *aggregator_resolver(struct aggregator *aggregator);

/* Folds into the profile's last run from now on; the run before must have been flushed. What is
 * known of processes carries over. A `start_ns` of 0 means the first time that is seen. */
void aggregator_begin_run(struct aggregator *aggregator, struct profile *profile,
			  uint64_t start_ns);
struct run *aggregator_run(struct aggregator *aggregator);

/* Gives the run an event, and returns the number by which its samples name it. */
uint32_t aggregator_add_event(struct aggregator *aggregator, const struct profile_event *event);
/* The same for one of several events of which only one will be kept. Their samples are held back
 * until aggregator_choose(), which must come before the next flush. Borrows `event` until then. */
uint32_t aggregator_add_candidate(struct aggregator *aggregator, const struct profile_event *event);
void aggregator_choose(struct aggregator *aggregator, uint32_t event);
/* NULL for a candidate that has not been chosen, and for NO_INDEX. */
struct tally *aggregator_tally(struct aggregator *aggregator, uint32_t event);

/* The run has lasted until this time at least. */
void aggregator_advance(struct aggregator *aggregator, uint64_t time_ns);

/* Lets the runtimes edit the sample, and counts it. Returns its context, or NO_INDEX if it is held
 * back or its process has a runtime, which must see every sample. */
uint32_t aggregator_add(struct aggregator *aggregator, struct sample *sample);
/* A quicker way, for a sample with one frame and no labels that would get a context which
 * aggregator_add() has returned since the last flush. */
void aggregator_add_flat(struct aggregator *aggregator, uint32_t context,
			 const struct sample *sample);

/* Frames that the profile has. They last until the next flush. */
struct placed_stack {
	uint32_t stack; /* with its leaf; STACK_ROOT if there is none */
	enum stack_doubt doubt;
	const char *doubted_place; /* may be NULL */
};

/* aggregator_add() in two steps, for a source that learns only later how much a stack stands for.
 * The second takes from the sample all but its frames and its doubt, and counts it as so many. */
struct placed_stack aggregator_place(struct aggregator *aggregator, struct sample *sample);
void aggregator_add_placed(struct aggregator *aggregator, struct sample sample,
			   struct placed_stack placed, uint64_t samples);

enum flush_reason {
	FLUSH_CHECKPOINT,
	FLUSH_TABLES, /* they are about to be emptied */
	FLUSH_RUN, /* it has ended */
};

/* Brings the profile up to date, and forgets what is no longer needed. */
void aggregator_flush(struct aggregator *aggregator, enum flush_reason reason);
/* Call it when, after a flush, the profile's tables have been emptied. */
void aggregator_forget_tables(struct aggregator *aggregator);

/* Whether samples should be folded as soon as they are taken, since a runtime's names may change.
 */
bool aggregator_is_urgent(const struct aggregator *aggregator);

/* Since the aggregator was made. */
uint64_t aggregator_sample_count(const struct aggregator *aggregator);
