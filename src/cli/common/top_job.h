/* Runs a recording, and shows it in the browser as it goes. */
#pragma once

#include "xperf/analyze/names/frame_view.h"
#include "xperf/analyze/query/analysis.h"
#include "xperf/collect/recorder/options.h"

struct top_request {
	struct recorder_options recorder; /* its session_dir is where to save */
	const char *const *command; /* NULL if there is a target */
	uint64_t span_ns;
	bool saves_at_end;
	enum frame_view frames;
	struct selection selection;
	struct query_options options;
};

/* `notes` holds what is yet to be said. Returns the exit status. */
int top_job_run(const struct top_request *request, struct string_list *notes);
/* Says what to run where there can be no full screen. Returns `err`. */
struct error *top_suggest_record(struct error *err);
