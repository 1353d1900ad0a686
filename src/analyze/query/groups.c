#include "groups.h"

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(((const struct group *)a)->key, ((const struct group *)b)->key);
}

void group_list_split(const struct query *query,
		      uint64_t (*key_of)(const struct query *, const struct context *),
		      struct group_list *groups)
{
	scoped(id_map) numbers = { 0 }; /* from 1 */

	vector_for_each(pick, &query->picks) {
		struct id_entry *entry = id_map_put(&numbers, key_of(query, pick->context));

		if (!entry->number) {
			vector_push(groups, (struct group){ .key = entry->key });
			entry->number = groups->count;
		}
		vector_push(&groups->items[entry->number - 1].picks, *pick);
	}
	vector_for_each(pick, &query->arcs) {
		uint64_t number = id_map_put(&numbers, key_of(query, pick->context))->number;

		if (number)
			vector_push(&groups->items[number - 1].arcs, *pick);
	}
	vector_sort(groups, compare_groups);
}

void group_list_clear(struct group_list *groups)
{
	vector_for_each(group, groups) {
		vector_clear(&group->picks);
		vector_clear(&group->arcs);
	}
	vector_clear(groups);
}

void group_swap(struct group *group, struct query *query)
{
	struct group held = *group;

	group->picks = query->picks;
	group->arcs = query->arcs;
	query->picks = held.picks;
	query->arcs = held.arcs;
}

bool group_view(struct group *group, struct table *table, struct row_list *rows)
{
	struct row_list outer = table->rows;

	table->rows = (struct row_list){ 0 };
	group_swap(group, table->query);

	owned(error) none_left = view_as_asked(table);

	group_swap(group, table->query);
	*rows = table->rows;
	table->rows = outer;
	return !none_left;
}

uint32_t context_pid(const struct query *query, const struct context *context)
{
	return query->options->merge & MERGE_PROCESSES ? NO_INDEX : context->pid;
}

uint32_t context_tid(const struct query *query, const struct context *context)
{
	return query->options->merge & (MERGE_THREADS | MERGE_PROCESSES) ? NO_INDEX : context->tid;
}
