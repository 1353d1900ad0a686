/* The totals of a whole profile. */
#pragma once

#include "xperf/base/phrases.h"
#include "xperf/profile/model/profile.h"

/* Sums over some runs. */
struct run_totals {
	uint64_t runs;
	uint64_t failed_runs; /* the command's status was not 0 */
	uint64_t duration_ns;
	uint64_t user_ns;
	uint64_t system_ns;
	uint64_t cpu_ns; /* 0 if unknown */
	uint64_t tasks;
	bool launched; /* some run was of a command, so it could be repeated */
	bool imported; /* some run is another tool's, so it lacks the kernel's totals */
};

struct event_summary {
	const struct profile_event *event;
	char *label; /* the name, and whatever tells it from others of that name */
	uint32_t group; /* the first event that differs only in rate and shares no run with it */
	uint64_t samples;
	uint64_t weight;
	uint64_t mean_period; /* repeated runs vary the event's own */
	uint64_t counted;
	uint64_t running_ns;
	uint64_t lost_samples;
	uint64_t throttles;
	uint64_t throttled_ns;
	struct run_totals time; /* of the runs that had this event */
};

/* The time that the samples do not stand for, over the runs whose CPU time is known. */
struct uncovered_time {
	uint64_t runs;
	uint64_t cpu_ns;
	uint64_t off_cpu_ns; /* elapsed, with no thread running */

	/* The same by cause, for the runs that sampled time or cycles. */
	uint64_t judged_ns; /* all of their CPU time, and their time off the CPU */
	uint64_t waiting_ns;
	uint64_t kernel_ns;
	uint64_t user_ns;
	uint64_t short_tasks_ns;
	uint64_t missed_ns; /* samples were lost or throttled */
	uint64_t other_ns;

	/* Of those with many tasks and a fixed period. */
	uint64_t tasks;
	uint64_t tasks_cpu_ns;
	uint64_t periods_ns; /* the CPU time between samples, once for each task */
	uint64_t first_periods_ns; /* how much of that the tasks can really have run */
};

/* Borrows from the profile. All zero is empty. */
struct summary {
	uint64_t samples;
	uint64_t named_samples; /* in a function that has a name */
	uint64_t imageless_samples;
	uint64_t generated_samples;
	uint64_t unnamed_generated_samples;
	uint64_t lost_samples;
	uint64_t withheld_samples;
	uint64_t lost_mappings;
	uint64_t late_records;
	uint64_t bad_records;
	uint64_t throttles;
	uint64_t stacks[STACK_TRUNCATED + 1]; /* samples, by enum stack_quality */
	struct run_totals time;
	uint64_t covered_ns; /* the CPU time that the samples stand for */
	struct uncovered_time uncovered;
	bool finished; /* every recording is */
	bool partial; /* some of its files are damaged, or those that it was made from were */
	bool has_lost_stacks;
	bool has_wall_time; /* some event measures elapsed time */
	uint64_t ranks; /* of parallel jobs */
	uint64_t rank_hosts;
	VECTOR(struct event_summary) events; /* one for each of the description's */

	double cpu_seconds;
	double covered_seconds;
	double unsampled_cpu_seconds;
	double off_cpu_seconds;
	double elapsed_seconds;
	double named_percent;
	double lost_percent; /* of the samples taken, which are those kept and those lost */
	double stack_percent[STACK_TRUNCATED + 1]; /* of the samples that are not flat */
};

void summary_compute(struct profile *profile, struct summary *summary);
void summary_clear(struct summary *summary);

/* Such a recording has no times, and no names of functions or threads. */
bool recording_is_from_oprofile(const struct recording *recording);
