/* What a recorder says: on its terminal, at its end, and to `xperf ctl`. */
#pragma once

#include "xperf/capture/recorder.h"

/* All zero draws nothing. */
struct status_line {
	bool enabled;
	bool drawn;
};

/* False unless stderr is a terminal that can take one. */
bool status_line_start(struct status_line *line);
void status_line_draw(struct status_line *line, const char *subject, struct recorder_status status);
void status_line_erase(struct status_line *line);

void print_command_end(const struct command_end *end);
/* Says what the session holds and how far it can be trusted. Unless it is given as `whole`, it is
 * read back, if it fits. */
void print_recording_summary(const char *session_dir, uint64_t memory_cap, struct profile *whole);

/* The reply is a JSON object. `err` is borrowed, and may be NULL. Does nothing for connection -1.
 */
void reply_with_status(int connection, const struct recorder_options *options,
		       struct recorder_status status, bool stopped, const struct error *err);
