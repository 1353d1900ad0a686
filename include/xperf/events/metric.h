/* Metrics: named formulas on the counts of events. They come from events/, from the vendors' files
 * and from the command line. */
#pragma once

#include "xperf/base/string_pool.h"
#include "xperf/base/vector.h"
#include "xperf/events/formula.h"
#include "xperf/events/spec.h"

#define METRIC_LIMIT 32
/* The one input that is not an event: the elapsed time of a count, in nanoseconds. */
#define METRIC_DURATION "duration_time"

/* Some events can only be counted, so a metric may have a formula for each use. */
enum metric_use {
	METRIC_COUNTED,
	METRIC_SAMPLED
};

/* All that a session must store to show a metric on any machine. No string is NULL. */
struct metric_definition {
	const char *name; /* on a hybrid CPU, NAME.PMU if each type of core has its own formula */
	const char *set; /* such as "topdown", or empty */
	const char *unit; /* such as "%", or empty */
	const char *description;
	const char *advice; /* what it means if this part of its set bounds the program, or empty */
	const char *formula;
};

struct metric {
	struct metric_definition definition;
	struct formula *formula;
	/* For each input of the formula, a bit for each event whose counts add up to it: one, or
	 * on a hybrid CPU one for each type of core. metrics_add_events() sets them. */
	uint32_t sources[FORMULA_MOST_INPUTS];
};

/* Owns the metrics and their strings. All zero is empty. */
struct metric_list {
	struct metric *items;
	size_t count;
	size_t capacity;
	struct string_pool strings;
};

void metric_list_clear(struct metric_list *metrics);

/* Adds what one --metric asks for: 'NAME=FORMULA', or a comma list of metrics and sets. With a
 * NULL catalog, only the metrics that every CPU has are known. */
struct error *metric_list_parse(struct event_catalog *catalog, const char *text,
				enum metric_use use, struct metric_list *metrics);
/* Adds a copy of a definition, such as a stored one. A repeat is dropped, but another formula
 * under the same name is an error. */
struct error *metric_list_define(struct metric_list *metrics,
				 const struct metric_definition *definition);

/* Adds the events that the metrics need and `events` lacks. Puts each metric's events in one group,
 * as far as the counters allow, and sets its sources. `events` then borrows `metrics`, and must not
 * be sorted. */
struct error *metrics_add_events(struct event_catalog *catalog, struct metric_list *metrics,
				 enum metric_use use, struct event_list *events,
				 struct string_list *notes);

/* A bit for each event that it is computed from. */
static inline uint32_t metric_events(const struct metric *metric)
{
	uint32_t events = 0;

	for (size_t i = 0; i < FORMULA_MOST_INPUTS; i++)
		events |= metric->sources[i];
	return events;
}

/* Whether the events that it needs from each type of core are all in one group. */
bool metric_is_grouped(const struct metric *metric, const struct event_list *events);

/* `counts` goes by event, as the sources do, with NAN for one that was not measured. So may
 * `duration_ns` be. False if there is no value. */
bool metric_evaluate(const struct metric *metric, const double *counts, double duration_ns,
		     double *value);
/* Of the metrics that have advice, the one that bounds the program; NULL if none stands out, or
 * one has no value. `values` goes by metric, with NAN for no value. */
const struct metric *metrics_bottleneck(const struct metric_list *metrics, const double *values);

/* A metric of a catalog, for showing. Strings are borrowed from the catalog. */
struct metric_entry {
	struct metric_definition definition; /* for counting */
	const char *sampling_formula;
	const char *problem; /* why it cannot be computed; NULL if it can */
	const char *sampling_problem; /* likewise, from samples */
};

struct metric_listing {
	struct metric_entry *items;
	size_t count;
	size_t capacity;
};

void metric_listing_gather(struct event_catalog *catalog, struct metric_listing *listing);
void metric_listing_clear(struct metric_listing *listing);
