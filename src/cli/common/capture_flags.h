/* The options by which `record` and `count` choose their events and their target. */
#pragma once

#include "xperf/collect/target/target.h"
#include "xperf/events/metric.h"

/* A row of a command's popt table. */
#define EVENT_FILES_OPTION(directories)                                           \
	{                                                                         \
		"event-files", 0, POPT_ARG_STRING, (directories), 0,              \
			"read Intel's or Arm's published events from here", "DIR" \
	}

struct event_options {
	struct string_list events; /* of every -e */
	struct string_list metrics; /* of every --metric */
	const char *files;
};

void event_options_clear(struct event_options *options);

/* Adds the events that were typed, and after them those that the metrics need. `as_oprofile` sorts
 * the former by their text, as operf and ocount do. `events` borrows `metrics`. */
struct error *select_events(const struct event_options *options, enum metric_use use,
			    bool as_oprofile, struct event_list *events,
			    struct metric_list *metrics, struct string_list *notes);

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
/* The command line, or with NULL the target in words. The caller frees it. */
NEVER_NULL char *describe_subject(const struct target_options *options, bool with_descendants,
				  const struct target *target, const char *const *command);
