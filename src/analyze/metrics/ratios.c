/* Chooses the metrics of a report, and says what is doubtful about each. */
#include "xperf/analyze/metrics/ratios.h"

#include <math.h>
#include <string.h>

#include "gaps.h"
#include "inputs.h"
#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/text.h"

/* The parts of a whole, in percent, need be no closer than this. */
#define PART_TOLERANCE 2

void ratios_clear(struct ratios *ratios)
{
	vector_for_each(ratio, &ratios->list)
		vector_clear(&ratio->terms);
	vector_clear(&ratios->list);
	string_list_clear(&ratios->advice);
	metric_list_clear(&ratios->metrics);
}

/* A stored name becomes the title of a column. */
static bool is_plain_name(const char *name)
{
	const char *end = name;

	while (*end > ' ' && *end <= '~')
		end++;
	return !*end && end > name && end - name <= UINT8_MAX;
}

/* On a hybrid CPU, NAME stands for NAME.PMU of every type of core. */
static bool is_called(const struct metric_definition *definition, const char *name)
{
	size_t length = strlen(name);

	return (*name && strcasecmp(definition->set, name) == 0) ||
	       (!strncasecmp(definition->name, name, length) &&
		(!definition->name[length] || definition->name[length] == '.'));
}

static void note_omission(const struct query *query, struct error *err)
{
	note_add(query->notes, "%s%s%s", error_message(err), *error_cause(err) ? ": " : "",
		 error_cause(err));
	error_free(err);
}

/* With a NULL name, adds all that were recorded. */
static bool add_recorded(const struct query *query, const char *name, struct metric_list *metrics)
{
	bool found = false;

	vector_for_each(recording, &query->profile->description.recordings) {
		vector_for_each(stored, &recording->metrics) {
			if (!is_plain_name(stored->definition.name) ||
			    (name && !is_called(&stored->definition, name)))
				continue;

			struct error *err = metric_list_define(metrics, &stored->definition);

			found |= !err;
			if (err)
				note_omission(query, err);
		}
	}
	return found;
}

static struct error *advise_recording(const struct query *query, struct error *err,
				      const char *request)
{
	const struct recording *first = query->profile->description.recordings.items;
	bool is_repeatable = first->launched && !*first->source;
	autofree char *options = text_command_line(
		(const char *const[]){ "xperf", "record", "--metric", request, NULL });

	return error_set_remedy(err, "run: %s %.200s", options,
				is_repeatable ? first->command : "COMMAND");
}

static struct error *add_requested(const struct query *query, const char *request,
				   struct metric_list *metrics)
{
	scoped(string_list) names = { 0 };

	if (!strpbrk(request, "={"))
		text_split_list(request, ',', &names);
	if (!names.count)
		return metric_list_parse(NULL, request, METRIC_SAMPLED, metrics);
	vector_for_each(name, &names) {
		if (add_recorded(query, *name, metrics))
			continue;

		owned(error) unknown = metric_list_parse(NULL, *name, METRIC_SAMPLED, metrics);

		if (!unknown)
			continue;
		if (!strstr(error_message(unknown), "on this CPU"))
			return take(unknown);

		struct error *err = error_new("cannot show the metric '%s'", *name);

		error_set_cause(err, "its events depend on the CPU, and it was not recorded");
		return advise_recording(query, err, *name);
	}
	return NULL;
}

/* What --metric would be given to record it. The caller frees the result. */
static char *request_for(const struct metric_definition *definition)
{
	if (*definition->description)
		return xstrdup(*definition->set ? definition->set : definition->name);
	return xasprintf("%s=%s", definition->name, definition->formula);
}

static struct error *explain_failure(const struct query *query, const struct metric *metric,
				     struct error *reason)
{
	struct error *err = error_new("cannot show the metric '%s'", metric->definition.name);
	autofree char *request = request_for(&metric->definition);

	error_set_cause(err, "%s", error_message(reason));
	if (*error_remedy(reason))
		error_set_remedy(err, "%s", error_remedy(reason));
	else
		advise_recording(query, err, request);
	error_free(reason);
	return err;
}

static struct error *add_ratio(const struct query *query, const struct column *columns,
			       size_t count, const struct figure *totals,
			       const struct metric *metric, struct ratios *ratios)
{
	const struct metric_definition *definition = &metric->definition;
	struct ratio ratio = { .metric = metric };
	struct error *err =
		inputs_find(query, columns, count, &ratio) ?: gaps_measure(query, columns, &ratio);

	if (err) {
		vector_clear(&ratio.terms);
		return explain_failure(query, metric, err);
	}
	if (*definition->advice && strcmp(definition->unit, "%") == 0)
		ratio.least_tolerance = PART_TOLERANCE;
	ratio_set_overall(&ratio, totals);
	if (isnan(ratio.overall.value))
		note_add(query->notes,
			 "%s rests on too few samples, even over all rows; record for longer, or "
			 "with shorter periods",
			 definition->name);
	if (!ratio.is_together)
		note_add(query->notes,
			 "%s is from events that were not on the counters together as one group",
			 definition->name);
	vector_push(&ratios->list, ratio);
	return NULL;
}

/* ".cpu_atom", or "". */
static const char *core_suffix(const struct metric *metric)
{
	return strchrnul(metric->definition.name, '.');
}

/* Of the parts of one set on one type of core. It takes them all to tell, but one that is too
 * uncertain to show may still be sure to be smaller than another. */
static void add_advice(const struct query *query, const struct figure *totals,
		       const struct metric *first, struct ratios *ratios)
{
	struct metric parts[METRIC_LIMIT];
	double values[METRIC_LIMIT];
	double margins[METRIC_LIMIT];
	struct metric_list set = { .items = parts };
	const char *suffix = core_suffix(first);
	scoped(metric_list) recorded = { 0 };
	size_t recorded_parts = 0;

	vector_for_each(ratio, &ratios->list) {
		if (!*ratio->metric->definition.advice ||
		    strcmp(core_suffix(ratio->metric), suffix) != 0)
			continue;

		struct estimate estimate = ratio_estimate(ratio, totals);

		if (estimate.value + estimate.margin < -PART_TOLERANCE ||
		    estimate.value - estimate.margin > 100 + PART_TOLERANCE) {
			note_add(&ratios->advice,
				 "%s is not between 0 and 100%%, so the events disagree and cannot "
				 "tell what bounds the program.",
				 ratio->metric->definition.name);
			return;
		}
		values[set.count] = estimate.value;
		margins[set.count] = estimate.margin;
		parts[set.count++] = *ratio->metric;
	}
	add_recorded(query, first->definition.set, &recorded);
	vector_for_each(part, &recorded)
		recorded_parts +=
			*part->definition.advice && strcmp(core_suffix(part), suffix) == 0;

	const struct metric *largest = metrics_bottleneck(&set, values);

	if (!largest || set.count < recorded_parts)
		return;
	for (size_t i = 0, top = largest - parts; i < set.count; i++) {
		if (i != top && values[top] - values[i] <= hypot(margins[top], margins[i])) {
			note_add(
				&ratios->advice,
				"The samples cannot tell whether %s or %s bounds the program more.",
				largest->definition.name, parts[i].definition.name);
			return;
		}
	}
	note_add(&ratios->advice, "%s: %s", largest->definition.name, largest->definition.advice);
}

struct error *ratios_find(const struct query *query, const struct column *columns, size_t count,
			  const struct string_list *requests, struct ratios *ratios)
{
	autofree struct figure *totals = xcalloc(count, sizeof(*totals));

	for (size_t i = 0; i < count; i++)
		totals[i] = columns[i].total;
	vector_for_each(request, requests)
		TRY(add_requested(query, *request, &ratios->metrics));
	if (!requests->count)
		add_recorded(query, NULL, &ratios->metrics);
	vector_for_each(metric, &ratios->metrics) {
		struct error *err = add_ratio(query, columns, count, totals, metric, ratios);

		if (err && requests->count)
			return err;
		/* Whoever chooses events is not asking for the metrics that need others. */
		if (err && query->selection->events.count)
			error_free(err);
		else if (err)
			note_omission(query, err);
	}
	vector_for_each(ratio, &ratios->list)
		if (*ratio->metric->definition.advice)
			add_advice(query, totals, ratio->metric, ratios);
	return NULL;
}

static bool has_skid(const struct table *table, const struct ratio *ratio)
{
	vector_for_each(term, &ratio->terms)
		if (event_has_skid(table->columns.items[term->column].event.event))
			return true;
	return false;
}

struct error *ratios_add_to_table(struct table *table, const struct string_list *requests,
				  struct ratios *ratios)
{
	if (!requests->count && table->options->conventions.omits_recorded_metrics)
		return NULL;
	TRY(ratios_find(table->query, table->columns.items, table->columns.count, requests,
			ratios));
	table->ratios = ratios;
	vector_for_each(ratio, &ratios->list)
		if (table->options->view == VIEW_ADDRESSES && has_skid(table, ratio))
			note_add(table->query->notes,
				 "skid differs from event to event, so trust a metric for a whole "
				 "loop or function more than for one line or instruction");
	return NULL;
}
