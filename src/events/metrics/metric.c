#include "xperf/events/metric.h"

#include <math.h>
#include <string.h>

#include "../names.h"
#include "definitions.h"
#include "xperf/base/text.h"

#define LONGEST_NAME 128
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.%"
/* Of five parts that add up to the whole, the largest has at least this share. */
#define LEAST_BOTTLENECK_PERCENT 20

void metric_list_clear(struct metric_list *metrics)
{
	vector_for_each(metric, metrics)
		formula_free(metric->formula);
	vector_clear(metrics);
	string_pool_clear(&metrics->strings);
}

static struct error *metric_failure(const char *name, struct error *reason)
{
	struct error *err = error_new("cannot use the metric '%s'", name);

	error_set_cause(err, "%s", error_message(reason));
	error_set_remedy(err, "%s", error_remedy(reason));
	error_free(reason);
	return err;
}

struct error *metric_list_define(struct metric_list *metrics,
				 const struct metric_definition *definition)
{
	struct string_pool *strings = &metrics->strings;
	struct formula *formula = NULL;

	vector_for_each(metric, metrics) {
		if (!name_is(metric->definition.name, definition->name))
			continue;
		if (strcmp(metric->definition.formula, definition->formula) != 0)
			return error_set_remedy(
				error_new("two metrics are called '%s'", definition->name),
				"give one of them another name");
		if (*definition->advice)
			metric->definition.advice = string_pool_keep(strings, definition->advice);
		return NULL;
	}
	if (metrics->count >= METRIC_LIMIT)
		return error_set_remedy(error_new("there are more than %d metrics", METRIC_LIMIT),
					"spread them over several runs");

	struct error *err = formula_parse(definition->formula, &formula);

	if (err)
		return metric_failure(definition->name, err);
	vector_push(metrics, { .definition = { string_pool_keep(strings, definition->name),
					       string_pool_keep(strings, definition->set),
					       string_pool_keep(strings, definition->unit),
					       string_pool_keep(strings, definition->description),
					       string_pool_keep(strings, definition->advice),
					       string_pool_keep(strings, definition->formula) },
			       .formula = formula });
	return NULL;
}

static struct error *add_typed(struct metric_list *metrics, const char *text)
{
	size_t length = strcspn(text, "=");
	autofree char *name = xstrndup(text, length);

	text_trim(name);
	if (!text[length] || !*name || name[strspn(name, NAME_CHARACTERS)] ||
	    strlen(name) > LONGEST_NAME)
		return error_set_remedy(
			error_new("the metric '%.80s' has no usable name", text),
			"write NAME=FORMULA, with up to %d letters, digits and _-.%% in the name",
			LONGEST_NAME);
	return metric_list_define(
		metrics, &(struct metric_definition){ name, "", "", "", "", text + length + 1 });
}

/* On a hybrid CPU, NAME stands for NAME.PMU of every type of core. */
static bool is_wanted(const struct metric_definition *definition, const char *name)
{
	size_t length = strlen(name);

	return name_is(definition->name, name) || name_is(definition->set, name) ||
	       (!strncasecmp(definition->name, name, length) && definition->name[length] == '.');
}

static struct error *unknown_metric(const struct metric_listing *listing, const char *name)
{
	owned(cpu_table) described = table_new();
	scoped(string_list) names = { 0 };

	vector_for_each(metric, &described->metrics)
		if (name_is(metric->name, name) || name_is(metric->set, name))
			return error_set_remedy(
				error_new("xperf has no formula for '%s' on this CPU", name),
				"'xperf help --metrics' lists the metrics here, and --event-files "
				"reads Intel's and Arm's");
	vector_for_each(entry, listing) {
		string_list_add(&names, "%s", entry->definition.name);
		names_add(&names, entry->definition.set);
	}

	autofree char *suggestion = names_suggest(name, &names);

	return error_set_remedy(error_new("there is no metric named '%s'", name), "%s",
				suggestion ?: "'xperf help --metrics' lists the metrics");
}

static struct error *add_named(const struct metric_listing *listing, const char *name,
			       enum metric_use use, struct metric_list *metrics)
{
	bool found = false;

	if (!*name)
		return error_set_remedy(error_new("a metric's name is missing"),
					"'xperf help --metrics' lists the metrics");
	vector_for_each(entry, listing) {
		struct metric_definition definition = entry->definition;

		if (!is_wanted(&definition, name))
			continue;
		if (use == METRIC_SAMPLED)
			definition.formula = entry->sampling_formula;
		/* Without the other parts, nothing shows that this one is the largest. */
		if (!name_is(definition.set, name))
			definition.advice = "";
		TRY(metric_list_define(metrics, &definition));
		found = true;
	}
	return found ? NULL : unknown_metric(listing, name);
}

void metric_listing_clear(struct metric_listing *listing)
{
	vector_clear(listing);
}

struct error *metric_list_parse(struct event_catalog *catalog, const char *text,
				enum metric_use use, struct metric_list *metrics)
{
	if (strpbrk(text, "={"))
		return add_typed(metrics, text);

	owned(event_catalog) any_cpu = catalog ? NULL : catalog_of_no_cpu();
	scoped(metric_listing) listing = { 0 };
	scoped(string_list) names = { 0 };

	definitions_gather(catalog ?: any_cpu, &listing);
	text_split_list(text, ',', &names);
	if (!names.count)
		return add_named(&listing, "", use, metrics);
	vector_for_each(name, &names)
		TRY(add_named(&listing, *name, use, metrics));
	return NULL;
}

bool metric_evaluate(const struct metric *metric, const double *counts, double duration_ns,
		     double *value)
{
	double inputs[FORMULA_MOST_INPUTS];

	for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
		inputs[i] = metric->sources[i] ? 0 : NAN;
		for (uint32_t left = metric->sources[i]; left; left &= left - 1)
			inputs[i] += counts[__builtin_ctz(left)];
		if (name_is(formula_input(metric->formula, i), METRIC_DURATION))
			inputs[i] = duration_ns;
	}
	return formula_evaluate(metric->formula, inputs, value);
}

const struct metric *metrics_bottleneck(const struct metric_list *metrics, const double *values)
{
	const struct metric *largest = NULL;
	double most = LEAST_BOTTLENECK_PERCENT;

	for (size_t i = 0; i < metrics->count; i++) {
		if (!*metrics->items[i].definition.advice)
			continue;
		if (isnan(values[i]))
			return NULL;
		if (values[i] >= most) {
			most = values[i];
			largest = &metrics->items[i];
		}
	}
	return largest;
}

/* Why the formula cannot be used by itself, or NULL. */
static const char *find_problem(struct event_catalog *catalog, struct metric_definition definition,
				const char *formula, enum metric_use use)
{
	scoped(metric_list) metrics = { 0 };
	scoped(event_list) events = { 0 };
	scoped(string_list) notes = { 0 };

	definition.formula = formula;

	owned(error) err = metric_list_define(&metrics, &definition)
				   ?: metrics_add_events(catalog, &metrics, use, &events, &notes);

	return err ? string_pool_keep(&catalog->strings, error_cause(err)) : NULL;
}

void metric_listing_gather(struct event_catalog *catalog, struct metric_listing *listing)
{
	definitions_gather(catalog, listing);
	catalog->skips_suggestions = true;
	vector_for_each(entry, listing) {
		entry->problem = find_problem(catalog, entry->definition, entry->definition.formula,
					      METRIC_COUNTED);
		entry->sampling_problem =
			entry->problem
				?: find_problem(catalog, entry->definition, entry->sampling_formula,
						METRIC_SAMPLED);
	}
	catalog->skips_suggestions = false;
}
