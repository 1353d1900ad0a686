/* A recording into a live sink, for a caller that has a loop of its own: wait for live_job_fds() or
 * live_job_due_ns(), then call live_job_step(). */
#pragma once

#include <poll.h>

#include "xperf/collect/recorder/recorder.h"
#include "xperf/collect/target/command_output.h"

struct live_job;

/* Begins to record the command or, with NULL, the options' target. Borrows its arguments. Call it
 * before any thread is started. `in_exec` says whether a failure is the command's fault. */
struct error *live_job_start(const struct recorder_options *options, const char *const *command,
			     struct string_list *notes, struct live_job **job, bool *in_exec);
void live_job_free(struct live_job *job); /* accepts NULL */
DEFINE_OWNED(live_job)

#define LIVE_JOB_FDS 3
void live_job_fds(const struct live_job *job, struct pollfd fds[LIVE_JOB_FDS]);
uint64_t live_job_due_ns(const struct live_job *job);
void live_job_step(struct live_job *job);

/* Brings the sink up to this moment. */
void live_job_flush(struct live_job *job);
/* Sends a signal to the command's process group, if the command still runs. */
void live_job_signal(const struct live_job *job, int number);
/* Finishes the recording, and ends the command if it still runs: politely at first. */
void live_job_stop(struct live_job *job);

struct live_job_status {
	struct recorder_status recorder;
	bool has_ended; /* the recording, because its subject has or because it was stopped */
	bool is_asked_to_quit; /* by a signal */
	struct command_end end; /* if the command ended by itself */
};

const struct live_job_status *live_job_status(const struct live_job *job);
/* NULL if there is no command. */
const struct command_output *live_job_output(const struct live_job *job);
