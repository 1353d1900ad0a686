/* A recording from start to finish: its loop, and all that the user is told on the way. */
#pragma once

#include "xperf/collect/recorder/recorder.h"

struct record_request {
	struct recorder_options recorder; /* its session_dir is never NULL */
	const char *const *command; /* NULL if there is a target */
	uint64_t delay_ns;
	uint64_t duration_ns; /* 0: no limit */
	bool daemon;
	bool as_operf; /* with its messages and exit codes */
};

/* `notes` holds what is yet to be said. Returns the exit status. */
int record_job_run(const struct record_request *request, struct string_list *notes);
