#include "xperf/analyze/table/breakdown.h"

#include <string.h>

#include "xperf/analyze/query/groups.h"

void breakdown_clear(struct breakdown *breakdown)
{
	vector_for_each(portion, &breakdown->portions)
		free(portion->text);
	vector_clear(&breakdown->portions);
	free(take(breakdown->event));
}

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left;
	const struct portion *b = right;

	return COMPARE(b->figure.weight, a->figure.weight)
		       ?: strcmp(a->text, b->text) ?: COMPARE(a->id, b->id);
}

static void divide(const struct table *table, const struct dimension *dimension,
		   struct breakdown *breakdown)
{
	scoped(groups) groups =
		groups_find(table->query, &table->picks, dimension, 1, KEY_ID_OR_TEXT);
	autofree struct figure *sums = xcalloc(groups.count, sizeof(*sums));
	uint64_t whole = 0;

	vector_for_each(pick, &table->picks.counts) {
		uint32_t number = groups_number(&groups, pick->count->context);

		if (pick->column)
			continue;
		figure_add(&sums[number], pick->count->samples, pick->count->weight);
		whole += pick->count->weight;
		/* A thread begins with its parent's name, so a later one says more. */
		groups.items[number].context = MAX(groups.items[number].context, pick->context);
	}
	for (size_t i = 0; i < groups.count; i++) {
		struct dimension_value value =
			dimension_value(dimension, table->query, groups.items[i].context);

		sums[i].percent = percent_of(sums[i].weight, whole);
		vector_push(&breakdown->portions, { xstrdup(value.text), value.id, sums[i] });
	}
	vector_keep_if(portion, &breakdown->portions, !figure_is_empty(&portion->figure));
	vector_sort(&breakdown->portions, compare_portions);
	if (table->columns.count > 1)
		breakdown->event = xstrdup(table->columns.items->event.label);
}

struct error *query_breakdown(struct analysis *analysis, const struct selection *selection,
			      const struct query_options *options,
			      const struct dimension *dimension, struct breakdown *breakdown)
{
	scoped(table) table = { 0 };

	TRY(table_begin(analysis, selection, options, &table));
	if (dimension != DIMENSION(EVENT)) {
		divide(&table, dimension, breakdown);
		return NULL;
	}
	vector_for_each(column, &table.columns)
		vector_push(&breakdown->portions,
			    { xstrdup(column->event.label), NO_INDEX, column->total });
	return NULL;
}

struct error *query_slices(struct analysis *analysis, const struct selection *selection,
			   const struct query_options *options, struct breakdown *breakdown)
{
	scoped(table) table = { 0 };
	uint64_t longest_ns = 0;
	uint64_t busiest = 0;

	TRY(table_begin(analysis, selection, options, &table));
	vector_for_each(run, &table.query->profile->description.runs)
		longest_ns = MAX(longest_ns, run->duration_ns);

	uint64_t slice_ms = slice_length_ms(longest_ns);
	uint64_t last = longest_ns / NS_PER_MS / slice_ms;

	breakdown->slice_ns = slice_ms * NS_PER_MS;
	for (uint64_t i = 0; i <= last; i++)
		vector_push(&breakdown->portions, { .id = NO_INDEX });
	vector_for_each(pick, &table.picks.counts) {
		uint64_t slice = MIN(pick->count->slice_start_ms / slice_ms, last);
		struct figure *sum = &breakdown->portions.items[slice].figure;

		figure_add(sum, pick->count->samples, pick->count->weight);
		busiest = MAX(busiest, sum->weight);
	}
	vector_for_each(portion, &breakdown->portions)
		portion->figure.percent = percent_of(portion->figure.weight, busiest);
	return NULL;
}
