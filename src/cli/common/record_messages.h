/* What a recorder says on its terminal, and at its end. */
#pragma once

#include "status_line.h"
#include "xperf/collect/recorder/recorder.h"

void draw_recorder_status(struct status_line *line, const char *subject,
			  struct recorder_status status);
/* On a terminal, takes out the notes that every recording on this machine would give, and adds a
 * few words for each to `gists`. */
void take_routine_notes(struct string_list *notes, struct string_list *gists);
void print_gists(struct string_list *gists); /* on one line; and empties the list */
void print_command_end(const struct command_end *end);
/* Says what the session holds and how far it can be trusted. Unless it is given as `whole`, it is
 * read back, if it fits. */
void print_recording_summary(const char *session_dir, uint64_t memory_cap, struct profile *whole);
