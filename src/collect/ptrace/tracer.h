/* The thread that samples with ptrace. At each tick it stops the threads that are running, copies
 * their registers and stacks into a queue, and lets them go. It does nothing slow, since they wait
 * for it. A thread that is blocked is never touched. */
#pragma once

#include "reports.h"
#include "xperf/base/error.h"
#include "xperf/collect/frames/stack_ends.h"
#include "xperf/collect/target/launch.h"
#include "xperf/collect/target/target.h"

/* It borrows all that it points to. */
struct tracer_options {
	pid_t command; /* 0: sample `target` */
	struct launcher *launcher; /* is told if the tracer happens to reap the command */
	const struct target *target;
	uint64_t period_ns;
	uint64_t crowded_period_ns; /* while the threads leave no CPU for the tracer */
	bool skips_calls; /* leave out the samples at the end of a system call */
	const struct stack_ends *stack_ends;
	struct python_processes *python_processes; /* NULL unless their frames are read */
	struct report_queue *queue;
	struct looker *looker; /* NULL without --wall */
};

/* The thread that started the tracer may change these at any time. */
struct tracer_settings {
	bool is_sampling;
	uint32_t stack_bytes;
};

struct tracer;

struct error *tracer_start(const struct tracer_options *options, struct tracer_settings settings,
			   struct tracer **tracer);
void tracer_set(struct tracer *tracer, struct tracer_settings settings);

/* What has passed while it sampled. */
struct tracer_times {
	uint64_t cpu_ns; /* of the threads */
	uint64_t busy_ns; /* elapsed, while any of them was running or waiting for a CPU */
	uint64_t late_ns; /* of that, how long the tracer itself waited for a CPU */
	uint64_t stops;
	uint64_t woken; /* of those, in threads that had just come out of a sleep */
};

/* Since the last call. */
struct tracer_times tracer_take_times(struct tracer *tracer);
/* Call it now and then, in case the tracer is stuck behind an exec. */
void tracer_rescue(struct tracer *tracer);
/* Returns once every thread has been let go. */
void tracer_stop(struct tracer *tracer);
void tracer_free(struct tracer *tracer); /* stops it too; accepts NULL */
