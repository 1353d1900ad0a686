/* Each function's cost in every rank of a parallel job, so that imbalance shows. */
#include <inttypes.h>

#include "groups.h"

static uint64_t rank_key(const struct query *query, const struct context *context)
{
	return context_recording(query, context)->rank;
}

/* Ranks are counted from the recordings, since one may have no selected sample at all. */
static struct error *count_ranks(struct table *table)
{
	const struct query *query = table->query;
	scoped(id_map) ranks = { 0 };
	uint64_t expected = 0;

	vector_for_each(recording, &query->profile->description.recordings) {
		if (!*recording->job)
			return error_set_remedy(
				error_new("--by=rank needs the ranks of a parallel job, and "
					  "this is not one: %.100s",
					  recording->command),
				"record under the launcher: mpirun -np 4 xperf record PROGRAM");
		if (filter_admits_rank(query, recording))
			id_map_put(&ranks, recording->rank);
		expected = MAX(expected, recording->rank_count);
	}
	table->rank_count = ranks.entries.count;
	if (table->rank_count < expected)
		note_add(query->notes,
			 "the least, mean and greatest are of %zu of the job's %" PRIu64 " ranks",
			 table->rank_count, expected);
	return NULL;
}

static void add_shares(const struct table *table, struct row *function, const struct row *in_rank,
		       uint64_t rank)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		uint64_t total = table->columns.items[i].total.weight;
		struct rank_share share = { rank, i, in_rank->self[i], in_rank->inclusive[i] };

		share.self.percent = percent_of(share.self.weight, total);
		share.inclusive.percent = percent_of(share.inclusive.weight, total);
		if (share.self.samples || share.inclusive.samples)
			vector_push(&function->rank_shares, share);
	}
}

static void weigh_rank(const struct table *table, const struct row_set *functions,
		       struct group *group)
{
	struct table own = { .options = table->options,
			     .columns = table->columns,
			     .query = table->query };

	group_swap(group, table->query);
	if (table->options->inclusive)
		gather_inclusive(&own);
	else
		gather_symbols(&own);
	group_swap(group, table->query);
	vector_for_each(row, &own.rows) {
		struct row *function = row_set_lookup(functions, (*row)->key);

		if (function)
			add_shares(table, function, *row, group->key);
	}
	rows_free(&own);
}

static struct spread find_spread(const struct table *table, const struct row *function,
				 size_t column)
{
	struct spread spread = { .least = UINT64_MAX };
	uint64_t sum = 0;
	size_t ranks = 0;

	vector_for_each(share, &function->rank_shares) {
		uint64_t weight =
			table->options->inclusive ? share->inclusive.weight : share->self.weight;

		if (share->column != column)
			continue;
		if (weight > spread.greatest) {
			spread.greatest = weight;
			spread.greatest_rank = share->rank;
		}
		spread.least = MIN(spread.least, weight);
		sum += weight;
		ranks++;
	}
	if (ranks < table->rank_count)
		spread.least = 0;
	spread.mean = (sum + table->rank_count / 2) / MAX(table->rank_count, 1);
	return spread;
}

struct error *view_by_rank(struct table *table)
{
	scoped(group_list) groups = { 0 };
	scoped(row_set) functions = { 0 };

	TRY(count_ranks(table));
	TRY(view_as_asked(table));
	vector_for_each(row, &table->rows)
		row_set_add(&functions, *row);
	group_list_split(table->query, rank_key, &groups);
	vector_for_each(group, &groups)
		weigh_rank(table, &functions, group);
	vector_for_each(row, &table->rows) {
		(*row)->spreads = xcalloc(table->columns.count, sizeof(struct spread));
		for (size_t i = 0; i < table->columns.count; i++)
			(*row)->spreads[i] = find_spread(table, *row, i);
	}
	return NULL;
}
