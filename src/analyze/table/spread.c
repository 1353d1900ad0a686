#include "spread.h"

#include "flat_views.h"
#include "inclusive_views.h"
#include "xperf/analyze/query/groups.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/analyze/table/views.h"
#include "xperf/base/id_map.h"

static void add_shares(const struct table *table, struct division *division,
		       const struct row *in_group, uint64_t id, const struct context *context)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		uint64_t total = table->columns.items[i].total.weight;
		struct group_share share = { id, i, in_group->self[i], in_group->inclusive[i],
					     context };

		share.self.percent = percent_of(share.self.weight, total);
		share.inclusive.percent = percent_of(share.inclusive.weight, total);
		if (!figure_is_empty(&share.self) || !figure_is_empty(&share.inclusive))
			vector_push(&division->shares, share);
	}
}

static void weigh_group(const struct table *table, const struct row_set *functions,
			const struct group *group)
{
	struct table own = { .options = table->options,
			     .columns = table->columns,
			     .query = table->query };
	uint32_t id = dimension_value(table->options->by, table->query, group->context).id;

	if (table->options->inclusive)
		gather_inclusive(&own, &group->picks, &own.rows);
	else
		gather_symbols(&own, &group->picks, &own.rows);
	vector_for_each(row, &own.rows) {
		struct row *function = row_set_lookup(functions, (*row)->key);

		if (function)
			add_shares(table, &table->divisions.items[function->slot], *row, id,
				   group->context);
	}
	rows_free(&own);
}

static struct spread find_spread(const struct table *table, const struct division *division,
				 size_t column)
{
	struct spread spread = { .least = UINT64_MAX };
	uint64_t sum = 0;
	size_t groups = 0;

	vector_for_each(share, &division->shares) {
		uint64_t weight =
			table->options->inclusive ? share->inclusive.weight : share->self.weight;

		if (share->column != column)
			continue;
		if (weight > spread.greatest) {
			spread.greatest = weight;
			spread.greatest_id = share->id;
		}
		spread.least = MIN(spread.least, weight);
		sum += weight;
		groups++;
	}
	if (groups < table->group_count)
		spread.least = 0;
	spread.mean = (sum + table->group_count / 2) / MAX(table->group_count, 1);
	return spread;
}

static bool is_chosen_task(const struct query *query, const struct context *context)
{
	for (size_t i = 0; i < dimension_count; i++)
		if (&dimensions[i] != DIMENSION(STATE) &&
		    !dimension_admits(&dimensions[i], query, context))
			return false;
	return true;
}

/* A task of the selected applications counts even if -i or --state has left it no sample. */
static size_t count_tasks(const struct table *table)
{
	const struct query *query = table->query;
	autofree bool *is_picked = xcalloc(query->profile->images.count, sizeof(bool));
	scoped(id_map) tasks = { 0 };

	vector_for_each(pick, &table->picks.counts)
		is_picked[pick->context->application] = true;
	vector_for_each(context, &query->profile->contexts) {
		struct dimension_value value = dimension_value(table->options->by, query, context);

		if (is_picked[context->application] && is_chosen_task(query, context))
			id_map_put(&tasks, (uint64_t)value.recording << 32 | value.id);
	}
	return tasks.entries.count;
}

struct error *spread_add_rows(struct table *table)
{
	const struct dimension *by = table->options->by;
	scoped(groups) groups = groups_find(table->query, &table->picks, by, 1, KEY_ID);
	scoped(row_set) functions = { 0 };

	table->group_count = by->is_task ? count_tasks(table) : groups.count;
	if (by->count_values)
		TRY(by->count_values(table->query, &table->group_count));
	TRY(view_as_asked(table, &table->picks, &table->rows));
	vector_for_each(row, &table->rows) {
		(*row)->slot = table->divisions.count;
		vector_push(&table->divisions,
			    (struct division){ .spreads = xcalloc(table->columns.count,
								  sizeof(struct spread)) });
		row_set_add(&functions, *row);
	}
	groups_split(&groups, table->query, &table->picks, groups_order_as_asked);
	vector_for_each(group, &groups)
		weigh_group(table, &functions, group);
	vector_for_each(division, &table->divisions)
		for (size_t i = 0; i < table->columns.count; i++)
			division->spreads[i] = find_spread(table, division, i);
	return NULL;
}
