#include "gaps.h"

#include <linux/perf_event.h>
#include <math.h>
#include <string.h>

#include "inputs.h"

/* Events are started one after another, so their times always differ a little. */
#define NOTABLE_SCALE 1.02
#define NOTABLE_MISSED_SHARE 0.01

/* Sums over the events that a column adds up. */
struct column_facts {
	double samples;
	double weight;
	double running_ns;
	double elapsed_ns;
	double lost_samples;
	double throttled_ns;
};

static struct column_facts gather(const struct query *query, const struct column *column)
{
	struct column_facts facts = { 0 };

	vector_for_each(entry, &query->summary->events) {
		if (entry->group != column_group(query, column))
			continue;
		facts.samples += (double)entry->samples;
		facts.weight += (double)entry->weight;
		facts.running_ns += (double)entry->running_ns;
		facts.elapsed_ns += (double)entry->time.duration_ns;
		facts.lost_samples += (double)entry->lost_samples;
		facts.throttled_ns += (double)entry->throttled_ns;
	}
	/* perf's events share a ring, whose losses are charged to whichever writes next. */
	if (query->summary->time.imported)
		facts.lost_samples = (double)query->summary->lost_samples;
	return facts;
}

/* Samples are lost in bursts, so no row's weight can be scaled to make up for them. */
static double missed_weight(const struct column_facts *facts, double period)
{
	double sampled_ns = (facts->running_ns ?: facts->elapsed_ns) - facts->throttled_ns;

	return facts->lost_samples * period +
	       facts->weight * facts->throttled_ns / fmax(sampled_ns, 1);
}

static bool takes_a_counter(const struct profile_event *event)
{
	return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
	       !event_is_time(event);
}

static bool is_in_ratio(const struct query *query, const struct column *columns,
			const struct ratio *ratio, const struct tally *tally)
{
	vector_for_each(term, &ratio->terms)
		if (column_group(query, &columns[term->column]) == tally_group(query, tally))
			return true;
	return false;
}

/* Each type of core has groups of its own. */
static bool is_grouped(const struct query *query, const struct column *columns,
		       const struct ratio *ratio)
{
	const struct description *description = &query->profile->description;

	vector_for_each(run, &description->runs) {
		scoped(index_list) seen = { 0 };

		if (!run->tallies.count && formula_input_count(ratio->metric->formula) > 1)
			return false;
		vector_for_each(tally, &run->tallies) {
			const struct profile_event *a = &description->events.items[tally->event];

			if (!is_in_ratio(query, columns, ratio, tally))
				continue;
			vector_for_each(other, &seen) {
				const struct profile_event *b = &description->events.items[*other];

				if ((a->pmu == b->pmu || !*a->pmu || !*b->pmu) &&
				    (!a->counter_group || a->counter_group != b->counter_group))
					return false;
			}
			vector_push(&seen, tally->event);
		}
	}
	return true;
}

/* The type of core to which the formula keeps the term's input, or "". An input that is kept to
 * one runs for only a part of the time, and is rightly the smaller for it. */
static const char *kept_to(const struct column *columns, const struct ratio *ratio,
			   const struct ratio_term *term)
{
	return strstr(formula_input(ratio->metric->formula, term->input), "::")
		       ? columns[term->column].event.event->pmu
		       : "";
}

/* Brings each event up to the time of the one that ran longest. `running_ns` goes by input. */
static struct error *set_scales(const struct query *query, const struct column *columns,
				const double *running_ns, struct ratio *ratio)
{
	vector_for_each(term, &ratio->terms) {
		const char *text = formula_input(ratio->metric->formula, term->input);
		double longest_ns = 0;

		vector_for_each(other, &ratio->terms)
			if (strcmp(kept_to(columns, ratio, other), kept_to(columns, ratio, term)) ==
				    0 &&
			    !event_is_wall_timer(columns[other->column].event.event))
				longest_ns = fmax(longest_ns, running_ns[other->input]);
		/* The kernel's times are read when a run ends. */
		if (!takes_a_counter(columns[term->column].event.event) ||
		    !query->summary->finished ||
		    longest_ns <= NOTABLE_SCALE * running_ns[term->input])
			continue;
		if (running_ns[term->input] == 0)
			return error_new("%s was never on a counter", text);
		term->scale = longest_ns / running_ns[term->input];
		note_add(query->notes,
			 "%s took turns on a counter, so in %s it is multiplied by %.2f, which is "
			 "right only for code that ran evenly through the turns",
			 text, ratio->metric->definition.name, term->scale);
	}
	return NULL;
}

struct error *gaps_measure(const struct query *query, const struct column *columns,
			   struct ratio *ratio)
{
	double running_ns[FORMULA_MOST_INPUTS] = { 0 };
	bool any_takes_a_counter = false; /* if none does, all are on all the time */

	vector_for_each(term, &ratio->terms) {
		const struct column *column = &columns[term->column];
		struct column_facts facts = gather(query, column);

		any_takes_a_counter |= takes_a_counter(column->event.event);
		term->scale = 1;
		term->period = facts.samples > 0 ? facts.weight / facts.samples
						 : (double)column->event.event->period;
		/* Columns that are threads or CPUs share their event. */
		if (term > ratio->terms.items && term[-1].input == term->input &&
		    columns[term[-1].column].event.event == column->event.event)
			continue;
		term->missed = missed_weight(&facts, term->period);
		running_ns[term->input] += facts.running_ns;
		if (term->missed > NOTABLE_MISSED_SHARE * facts.weight)
			note_add(query->notes,
				 "samples of %s were lost or throttled, so metrics are blank "
				 "wherever those could matter",
				 column->event.label);
	}
	ratio->is_together = !any_takes_a_counter || is_grouped(query, columns, ratio);
	return set_scales(query, columns, running_ns, ratio);
}
