#include "inputs.h"

#include <string.h>

#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/hash.h"
#include "xperf/base/text.h"
#include "xperf/events/identify.h"

enum match {
	MATCH_NONE,
	MATCH_NAME, /* other masks, modes or rates of the event would match too */
	MATCH_EXACT,
};

/* What the columns of one input have in common. */
struct input_facts {
	const struct column *first;
	uint64_t core_types; /* a hash of their set; 0 if there are none */
};

uint32_t column_group(const struct query *query, const struct column *column)
{
	size_t event = column->event.event - query->profile->description.events.items;

	return query->summary->events.items[event].group;
}

uint32_t tally_group(const struct query *query, const struct tally *tally)
{
	return query->summary->events.items[tally->event].group;
}

static const char *without_papi(const char *name)
{
	return strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0 ? name + strlen("PAPI_") : name;
}

static bool is_spelt(const char *text, const char *name)
{
	return name && strcasecmp(without_papi(text), without_papi(name)) == 0;
}

/* A timer that stood in for cycles keeps the text that was typed, but counts nanoseconds. */
static bool is_stand_in(const struct profile_event *event, const char *text)
{
	autofree char *name = xstrndup(text, strcspn(text, ":"));

	return event_is_time(event) && event_name_means_cycles(name);
}

static enum match match_event(const struct event_summary *entry, const char *text)
{
	const struct profile_event *event = entry->event;
	size_t pmu_length = strlen(event->pmu);

	if (is_stand_in(event, text))
		return MATCH_NONE;
	if (is_spelt(text, event->requested) || is_spelt(text, entry->label))
		return MATCH_EXACT;
	if (pmu_length && !strncasecmp(text, event->pmu, pmu_length) &&
	    text_starts_with(text + pmu_length, "::"))
		text += pmu_length + strlen("::");

	autofree char *typed = xstrndup(event->requested, strcspn(event->requested, ":"));
	autofree char *with_mask = xasprintf("%s:%s", event->name, event->mask_name);
	autofree char *with_mode = xasprintf("%s:%s", event->name, event->exclude_user ? "k" : "u");

	if (is_spelt(text, event->requested) || (*event->mask_name && is_spelt(text, with_mask)) ||
	    (event->exclude_kernel != event->exclude_user && is_spelt(text, with_mode)))
		return MATCH_EXACT;
	if (is_spelt(text, event->name) || is_spelt(text, typed) ||
	    (event->is_cycles && event_name_means_cycles(text)) ||
	    is_spelt(text, event_identify(event->type, event->config).name))
		return MATCH_NAME;
	return MATCH_NONE;
}

/* Marks the groups that the recorder chose for this input, if it was given the same formula. */
static bool mark_recorded(const struct query *query, const struct metric *metric, size_t input,
			  bool *is_source)
{
	const struct description *description = &query->profile->description;
	const char *text = formula_input(metric->formula, input);
	bool found = false;

	vector_for_each(run, &description->runs) {
		uint32_t sources = 0;

		vector_for_each(stored, &description->recordings.items[run->recording].metrics)
			if (strcmp(stored->definition.formula, metric->definition.formula) == 0)
				sources = stored->sources[input];
		for (size_t i = 0; i < run->tallies.count && sources; i++, sources >>= 1) {
			const struct tally *tally = &run->tallies.items[i];

			if (sources & 1 &&
			    !is_stand_in(&description->events.items[tally->event], text))
				found = is_source[tally_group(query, tally)] = true;
		}
	}
	return found;
}

static struct error *explain_absence(const struct query *query, const char *text)
{
	scoped(string_list) labels = { 0 };

	if (strcasecmp(text, METRIC_DURATION) == 0)
		return error_set_remedy(error_new("samples have no %s", text),
					"use 'xperf count', or divide by {cpu-clock}");
	vector_for_each(entry, &query->summary->events)
		note_add(&labels, "%s", entry->label);

	autofree char *listed = string_list_join(&labels, ", ");

	return error_new("%s was not recorded; the profile holds %s", text, listed);
}

/* Of an event that is in the list twice, such as in two groups of counters, the first serves. */
static struct error *mark_by_name(const struct query *query, const char *text, bool *is_source)
{
	const struct event_summary *events = query->summary->events.items;
	size_t count = query->summary->events.count;
	autofree enum match *matches = xcalloc(count, sizeof(*matches));
	scoped(index_list) chosen = { 0 };
	enum match best = MATCH_NONE;

	for (size_t i = 0; i < count; i++) {
		enum match match = match_event(&events[i], text);

		matches[events[i].group] = MAX(matches[events[i].group], match);
		best = MAX(best, match);
	}
	if (best == MATCH_NONE)
		return explain_absence(query, text);
	for (uint32_t i = 0; i < count; i++) {
		const struct profile_event *event = events[i].event;

		is_source[i] = matches[i] == best;
		vector_for_each(earlier, &chosen) {
			const struct profile_event *other = events[*earlier].event;

			if (!is_source[i] ||
			    (*event->pmu && *other->pmu && event->pmu != other->pmu))
				continue;
			if (!events_share_encoding(event, other) ||
			    !events_share_modes(event, other))
				return error_set_remedy(error_new("%s could mean %s or %s", text,
								  events[*earlier].label,
								  events[i].label),
							"write NAME=FORMULA with one of those");
			is_source[i] = false;
		}
		if (is_source[i])
			vector_push(&chosen, i);
	}
	return NULL;
}

static struct error *add_terms(const struct query *query, const struct column *columns,
			       size_t count, uint32_t input, struct ratio *ratio,
			       struct input_facts *facts)
{
	const char *text = formula_input(ratio->metric->formula, input);
	autofree bool *is_source = xcalloc(query->summary->events.count, sizeof(*is_source));

	if (!mark_recorded(query, ratio->metric, input, is_source))
		TRY(mark_by_name(query, text, is_source));
	for (uint32_t i = 0; i < count; i++) {
		const struct column *column = &columns[i];

		if (column->is_sum || !is_source[column_group(query, column)])
			continue;
		if (column->adds_masks)
			return error_set_remedy(error_new("-m adds up the unit masks of %s", text),
						"merge only cpu, tid, tgid and lib");
		vector_push(&ratio->terms, { .input = input, .column = i });
		facts->first = facts->first ?: column;
		/* Columns that are threads or CPUs all have the same event. */
		if (*column->event.event->pmu &&
		    (column == facts->first || column->event.event != facts->first->event.event))
			facts->core_types += hash_text(column->event.event->pmu);
	}
	return NULL;
}

/* An input with a colon says itself which modes or which type of core it means. */
static struct error *check_alike(const struct query *query, const struct formula *formula,
				 const struct input_facts *facts, size_t a, size_t b)
{
	const struct table_event *first = &facts[a].first->event;
	const struct table_event *second = &facts[b].first->event;
	const struct number_list *periods = &query->selection->periods;
	bool is_narrowed = query->selection->events.count || periods->count;

	if (!strstr(formula_input(formula, a), "::") && !strstr(formula_input(formula, b), "::") &&
	    facts[a].core_types != facts[b].core_types &&
	    ((facts[a].core_types && facts[b].core_types) || is_narrowed))
		return error_new("%s and %s are not of the same types of core", first->label,
				 second->label);
	if (!strchr(formula_input(formula, a), ':') && !strchr(formula_input(formula, b), ':') &&
	    !events_share_modes(first->event, second->event))
		return error_new("%s and %s differ in whether they count the kernel or user space",
				 first->label, second->label);
	return NULL;
}

/* After --append or a merge, one event may stand for more work than another. */
static struct error *check_runs(const struct query *query, const struct column *columns,
				const struct ratio *ratio)
{
	const struct formula *formula = ratio->metric->formula;

	vector_for_each(run, &query->profile->description.runs) {
		bool has_input[FORMULA_MOST_INPUTS] = { 0 };

		vector_for_each(term, &ratio->terms)
			vector_for_each(tally, &run->tallies)
				has_input[term->input] |=
					tally_group(query, tally) ==
					column_group(query, &columns[term->column]);
		for (size_t i = 1; i < formula_input_count(formula); i++)
			if (has_input[i] != has_input[0])
				return error_new("some runs recorded %s but not %s",
						 formula_input(formula, has_input[0] ? 0 : i),
						 formula_input(formula, has_input[0] ? i : 0));
	}
	return NULL;
}

struct error *inputs_find(const struct query *query, const struct column *columns, size_t count,
			  struct ratio *ratio)
{
	const struct formula *formula = ratio->metric->formula;
	struct input_facts facts[FORMULA_MOST_INPUTS] = { 0 };

	for (uint32_t i = 0; i < formula_input_count(formula); i++) {
		TRY(add_terms(query, columns, count, i, ratio, &facts[i]));
		if (!facts[i].first)
			return error_set_remedy(error_new("%s is not among the chosen events",
							  formula_input(formula, i)),
						"leave out event:, count: and unit-mask:");
		for (size_t j = 0; j < i; j++)
			TRY(check_alike(query, formula, facts, j, i));
	}
	return check_runs(query, columns, ratio);
}
