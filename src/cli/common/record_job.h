/* Runs a recording, and tells the user how it goes. */
#pragma once

#include "xperf/collect/recorder/job.h"

struct record_request {
	struct job_request job; /* its session_dir is never NULL */
	bool daemon;
	bool as_operf; /* with its messages and exit codes */
};

/* `notes` holds what is yet to be said. Returns the exit status. */
int record_job_run(const struct record_request *request, struct string_list *notes);
