#include "xperf/analyze/query/groups.h"

#include <string.h>

struct finder {
	const struct query *query;
	const struct dimension *first;
	size_t count;
	enum group_key key;
	struct hash_index index;
	struct groups groups;
};

static struct dimension_value key_part(const struct finder *finder, size_t part,
				       const struct context *context)
{
	struct dimension_value value =
		dimension_value(finder->first + part, finder->query, context);

	if (finder->key == KEY_ID || (finder->key == KEY_ID_OR_TEXT && value.id != NO_INDEX))
		value.text = "";
	return value;
}

static bool same_key(const struct finder *finder, const struct context *left,
		     const struct context *right)
{
	for (size_t i = 0; i < finder->count; i++) {
		struct dimension_value a = key_part(finder, i, left);
		struct dimension_value b = key_part(finder, i, right);

		if (a.id != b.id || a.recording != b.recording || strcmp(a.text, b.text) != 0)
			return false;
	}
	return true;
}

/* Gives the group's number plus one, or 0. */
static uint32_t find_group(struct finder *finder, const struct context *context, bool may_add)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < finder->count; i++) {
		struct dimension_value value = key_part(finder, i, context);

		hash = hash_mix(hash ^ hash_text(value.text),
				(uint64_t)value.recording << 32 | value.id);
	}
	hash_index_for_each(number, &finder->index, hash)
		if (number < finder->groups.count &&
		    same_key(finder, finder->groups.items[number].context, context))
			return number + 1;
	if (!may_add)
		return 0;
	hash_index_add(&finder->index, hash, finder->groups.count);
	vector_push(&finder->groups, (struct group){ .context = context });
	return finder->groups.count;
}

struct groups groups_find(const struct query *query, const struct picks *picks,
			  const struct dimension *first, size_t count, enum group_key key)
{
	uint32_t *numbers = xcalloc(query->profile->contexts.count, sizeof(*numbers));
	struct finder finder = { .query = query, .first = first, .count = count, .key = key };

	vector_for_each(pick, &picks->counts) {
		uint32_t *number = &numbers[pick->count->context];

		if (!*number)
			*number = find_group(&finder, pick->context, true);
		finder.groups.items[*number - 1].weight += pick->count->weight;
	}
	vector_for_each(pick, &picks->arcs)
		if (!numbers[pick->arc->context])
			numbers[pick->arc->context] = find_group(&finder, pick->context, false);
	hash_index_clear(&finder.index);
	finder.groups.number_of_context = numbers;
	return finder.groups;
}

void groups_clear(struct groups *groups)
{
	vector_for_each(group, groups)
		picks_clear(&group->picks);
	vector_clear(groups);
	free(take(groups->number_of_context));
}

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(((const struct group *)a)->order, ((const struct group *)b)->order);
}

void groups_split(struct groups *groups, const struct query *query, const struct picks *picks,
		  uint64_t (*order)(const struct query *query, const struct context *context))
{
	vector_for_each(pick, &picks->counts)
		vector_push(
			&groups->items[groups_number(groups, pick->count->context)].picks.counts,
			*pick);
	vector_for_each(pick, &picks->arcs) {
		uint32_t number = groups_number(groups, pick->arc->context);

		if (number != NO_INDEX)
			vector_push(&groups->items[number].picks.arcs, *pick);
	}
	vector_for_each(group, groups)
		group->order = order(query, group->context);
	vector_sort(groups, compare_groups);
	free(take(groups->number_of_context));
}

uint64_t groups_order_as_asked(const struct query *query, const struct context *context)
{
	struct dimension_value value = dimension_value(query->options->by, query, context);

	return value.id == NO_INDEX ? UINT64_MAX : (uint64_t)value.recording << 32 | value.id;
}
