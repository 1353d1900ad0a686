/* The options by which `record` and `count` choose their events and their target. */
#pragma once

#include "xperf/collect/target/target.h"
#include "xperf/events/spec.h"

/* A row of a command's popt table. */
#define EVENT_FILES_OPTION(directories)                                           \
	{                                                                         \
		"event-files", 0, POPT_ARG_STRING, (directories), 0,              \
			"read Intel's or Arm's published events from here", "DIR" \
	}

/* Adds the events of every -e in `texts`. `event_files` is the option's value, or NULL. */
struct error *select_events_from(const char *event_files, const struct string_list *texts,
				 enum event_grammar grammar, struct event_list *events,
				 struct string_list *notes);
/* The same, with only the environment to name the files. */
struct error *select_events(const struct string_list *texts, enum event_grammar grammar,
			    struct event_list *events, struct string_list *notes);

/* By their text, as operf and ocount order them. */
void sort_events_as_oprofile(struct event_list *events);
/* For --verbose. */
void note_encodings(const struct event_list *events, struct string_list *notes);

/* All zero means that no such option was given. */
struct target_options {
	struct string_list processes;
	struct string_list threads;
	const char *cpus;
	const char *cgroup;
	int system_wide;
};

void target_options_clear(struct target_options *options);

/* Insists on exactly one target. If that is the command, `target` is left alone. */
struct error *select_target(const struct target_options *options, bool has_command,
			    struct target *target);
