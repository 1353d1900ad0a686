/* A recording from start to finish: the loop that launches each run, steps the recorder, and heeds
 * signals, deadlines and the control socket. It prints nothing, but tells a listener. */
#pragma once

#include "xperf/collect/recorder/recorder.h"

struct job_request {
	struct recorder_options recorder;
	const char *const *command; /* NULL if there is a target */
	uint64_t delay_ns;
	uint64_t duration_ns; /* 0: no limit */
	bool needs_control; /* it is a failure if the control socket cannot be made */
};

struct job_listener {
	void *context;
	/* There may be new notes; the listener takes them off the list. */
	void (*tell)(void *context);
	/* Each run. */
	void (*started)(void *context, const struct recorder *recorder);
	/* A few times a second, if there is no command. */
	void (*glance)(void *context, struct recorder_status status);
	/* For the first run that fails. */
	void (*command_failed)(void *context, const struct command_end *end);
	/* The recording is over. Takes `err`, which is NULL if the session is finished. */
	void (*closed)(void *context, const struct recorder *recorder, struct error *err);
	/* Takes the error for which a run did not start; `in_exec` if it is the command's fault. */
	void (*not_started)(void *context, struct error *err, bool in_exec);
};

struct job;

/* Does all that can fail before the first run. Borrows its arguments. Call it before any thread is
 * started. */
struct error *job_new(const struct job_request *request, const struct job_listener *listener,
		      struct string_list *notes, struct job **job);
void job_free(struct job *job); /* accepts NULL */
DEFINE_OWNED(job)

/* Returns how many runs were started, and gives the exit code of the first that failed, or 0. */
uint64_t job_run(struct job *job, int *exit_code);
