/* Chooses what stands side by side: events, else threads or processes, else CPUs. */
#include "state.h"

static uint32_t context_id(const struct context *context, enum axis axis)
{
	return axis == AXIS_THREAD    ? context->tid
	       : axis == AXIS_PROCESS ? context->pid
				      : context->cpu;
}

/* The selected events of a group; `event` is NULL if there are none. */
static struct table_event describe_group(const struct query *query, uint32_t group)
{
	struct table_event result = { 0 };
	uint64_t samples = 0;
	uint64_t weight = 0;

	for (size_t i = group; i < query->summary.events.count; i++) {
		const struct event_summary *entry = &query->summary.events.items[i];

		if (entry->group != group || !query->event_is_selected[i])
			continue;
		if (!result.event)
			result = (struct table_event){ .event = entry->event,
						       .label = entry->label,
						       .period = entry->event->period };
		result.period_is_mean |= !result.period || result.period != entry->event->period;
		samples += entry->samples;
		weight += entry->weight;
	}
	if (result.period_is_mean)
		result.period = samples ? weight / samples : 0;
	return result;
}

static uint32_t add_event_column(const struct query *query, struct table *table,
				 const struct table_event *event)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		struct table_event *known = &table->columns.items[i].event;

		if (query->options->merge & MERGE_UNIT_MASKS &&
		    known->event->name == event->event->name &&
		    known->event->unit_mask != event->event->unit_mask) {
			known->label = known->event->name;
			return i;
		}
	}
	vector_push(&table->columns, (struct column){ .event = *event, .id = NO_INDEX });
	return table->columns.count - 1;
}

static void assign_events(struct query *query, struct table *table)
{
	const struct event_summary *events = query->summary.events.items;
	autofree uint32_t *column_of_group = xcalloc(query->summary.events.count, sizeof(uint32_t));

	for (size_t group = 0; group < query->summary.events.count; group++) {
		struct table_event event = describe_group(query, group);

		if (!event.event)
			continue;
		vector_push(&table->events, event);
		column_of_group[group] = add_event_column(query, table, &event);
	}
	vector_for_each(pick, &query->picks)
		pick->column = column_of_group[events[pick->context->event].group];
}

static void weigh_ids(const struct query *query, enum axis axis, struct id_map *weights)
{
	vector_for_each(pick, &query->picks) {
		uint32_t id = context_id(pick->context, axis);

		if (id != NO_INDEX)
			id_map_put(weights, id)->number += pick->count->weight;
	}
}

static size_t count_ids(const struct query *query, enum axis axis, unsigned merged_by)
{
	scoped(id_map) weights = { 0 };

	if (!(query->options->merge & merged_by))
		weigh_ids(query, axis, &weights);
	return weights.entries.count;
}

static enum axis choose_axis(const struct query *query, size_t event_columns)
{
	size_t threads = count_ids(query, AXIS_THREAD, MERGE_THREADS | MERGE_PROCESSES);
	size_t processes = count_ids(query, AXIS_PROCESS, MERGE_PROCESSES);
	bool by_task = threads > 1 || processes > 1;
	bool by_cpu = count_ids(query, AXIS_CPU, MERGE_CPUS) > 1;

	if (event_columns > 1) {
		if (by_task || by_cpu)
			note_add(
				query->notes,
				"the columns are events, so %s are added up; choose one event with "
				"event:NAME to see them",
				by_task ? "threads" : "CPUs");
		return AXIS_EVENT;
	}
	if (by_task && by_cpu)
		note_add(query->notes, "the columns are threads, so CPUs are added up; use -m tgid "
				       "to see CPUs instead");
	if (by_task)
		return threads > processes ? AXIS_THREAD : AXIS_PROCESS;
	return by_cpu ? AXIS_CPU : AXIS_EVENT;
}

static int compare_busiest(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return a->number != b->number ? COMPARE(b->number, a->number) : COMPARE(a->key, b->key);
}

static int compare_column_ids(const void *a, const void *b)
{
	return COMPARE(((const struct column *)a)->id, ((const struct column *)b)->id);
}

static void assign_ids(struct query *query, struct table *table)
{
	struct column others = table->columns.items[0];
	scoped(id_map) weights = { 0 };

	weigh_ids(query, table->axis, &weights);
	vector_sort(&weights.entries, compare_busiest);
	table->columns.count = 0;
	for (size_t i = 0; i < MIN(weights.entries.count, COLUMN_LIMIT); i++)
		vector_push(&table->columns, others)->id = weights.entries.items[i].key;
	vector_sort(&table->columns, compare_column_ids);
	if (weights.entries.count > COLUMN_LIMIT)
		note_add(query->notes,
			 "the %d busiest of %zu %s have a column each and the others share one; "
			 "-m tgid,cpu adds them all up",
			 COLUMN_LIMIT, weights.entries.count,
			 table->axis == AXIS_CPU ? "CPUs" : "threads");

	size_t own_columns = table->columns.count;

	vector_for_each(pick, &query->picks) {
		struct column key = { .id = context_id(pick->context, table->axis) };
		const struct column *found = bsearch(&key, table->columns.items, own_columns,
						     sizeof(key), compare_column_ids);

		pick->column = found ? (size_t)(found - table->columns.items) : own_columns;
		if (pick->column == table->columns.count)
			vector_push(&table->columns, others);
	}
}

void columns_assign(struct query *query, struct table *table)
{
	assign_events(query, table);
	table->axis = choose_axis(query, table->columns.count);
	if (table->axis != AXIS_EVENT)
		assign_ids(query, table);
	vector_for_each(pick, &query->picks)
		figure_add(&table->columns.items[pick->column].total, pick->count->samples,
			   pick->count->weight);
}
