/* Chooses what stands side by side: events, else threads or processes, else CPUs. */
#include "xperf/analyze/query/state.h"

/* The id above the recording, so that keys sort by id. */
static uint64_t column_key(uint32_t id, uint32_t recording)
{
	return (uint64_t)id << 32 | recording;
}

static uint64_t context_key(const struct query *query, const struct context *context,
			    enum axis axis)
{
	if (axis == AXIS_CPU)
		return column_key(context->cpu, 0);

	uint32_t id = axis == AXIS_THREAD ? context->tid : context->pid;

	return column_key(id, task_recording(query, context, id));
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
		result.period_is_mean |= !result.period || result.period != entry->event->period ||
					 entry->weight != entry->samples * result.period;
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
	vector_for_each(pick, &query->arcs)
		pick->column = column_of_group[events[pick->context->event].group];
}

static void weigh_ids(const struct query *query, enum axis axis, struct id_map *weights)
{
	vector_for_each(pick, &query->picks) {
		uint64_t key = context_key(query, pick->context, axis);

		if (key >> 32 != NO_INDEX)
			id_map_put(weights, key)->number += pick->count->weight;
	}
}

static size_t count_ids(const struct query *query, enum axis axis, unsigned merged_by)
{
	scoped(id_map) weights = { 0 };

	if (!(query->options->merge & merged_by))
		weigh_ids(query, axis, &weights);
	return weights.entries.count;
}

static struct error *refuse_two_axes(const char *first, const char *second, const char *remedy)
{
	return error_set_remedy(
		error_new("the samples differ by %s and by %s, and the columns can show only one",
			  first, second),
		"%s", remedy);
}

static struct error *choose_axis(const struct query *query, struct table *table)
{
	size_t threads = count_ids(query, AXIS_THREAD, MERGE_THREADS | MERGE_PROCESSES);
	size_t processes = count_ids(query, AXIS_PROCESS, MERGE_PROCESSES);
	bool by_task = threads > 1 || processes > 1;
	bool by_cpu = count_ids(query, AXIS_CPU, MERGE_CPUS) > 1;

	if (table->columns.count > 1) {
		if ((by_task || by_cpu) && query->options->as_oprofile)
			return refuse_two_axes("event", by_task ? "thread" : "CPU",
					       "choose one event with event:NAME, or add the "
					       "others up with --merge=tgid,cpu");
		if (by_task || by_cpu)
			note_add(query->notes,
				 "the columns are events, so %s are added up; choose one event "
				 "with event:NAME to see them",
				 by_task ? "threads" : "CPUs");
		return NULL;
	}
	if (by_task && by_cpu && query->options->as_oprofile)
		return refuse_two_axes("thread", "CPU",
				       "add one of them up with --merge=tgid or --merge=cpu");
	if (by_task && by_cpu)
		note_add(query->notes, "the columns are threads, so CPUs are added up; use -m tgid "
				       "to see CPUs instead");
	if (by_task)
		table->axis = threads > processes ? AXIS_THREAD : AXIS_PROCESS;
	else if (by_cpu)
		table->axis = AXIS_CPU;
	return NULL;
}

static int compare_busiest(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return a->number != b->number ? COMPARE(b->number, a->number) : COMPARE(a->key, b->key);
}

static int compare_column_ids(const void *left, const void *right)
{
	const struct column *a = left;
	const struct column *b = right;

	return COMPARE(column_key(a->id, a->recording), column_key(b->id, b->recording));
}

/* Those after the first `own_columns` share one. */
static uint32_t column_of_id(const struct table *table, size_t own_columns,
			     const struct context *context)
{
	uint64_t both = context_key(table->query, context, table->axis);
	struct column key = { .id = both >> 32, .recording = (uint32_t)both };
	const struct column *found =
		bsearch(&key, table->columns.items, own_columns, sizeof(key), compare_column_ids);

	return found ? (size_t)(found - table->columns.items) : own_columns;
}

static void assign_ids(struct query *query, struct table *table)
{
	struct column others = table->columns.items[0];
	scoped(id_map) weights = { 0 };

	weigh_ids(query, table->axis, &weights);
	vector_sort(&weights.entries, compare_busiest);
	table->columns.count = 0;
	for (size_t i = 0; i < MIN(weights.entries.count, COLUMN_LIMIT); i++) {
		struct column *column = vector_push(&table->columns, others);

		column->id = weights.entries.items[i].key >> 32;
		column->recording = (uint32_t)weights.entries.items[i].key;
	}
	vector_sort(&table->columns, compare_column_ids);
	if (weights.entries.count > COLUMN_LIMIT)
		note_add(query->notes,
			 "the %d busiest of %zu %s have a column each and the others share one; "
			 "-m tgid,cpu adds them all up",
			 COLUMN_LIMIT, weights.entries.count,
			 table->axis == AXIS_CPU ? "CPUs" : "threads");

	size_t own_columns = table->columns.count;

	vector_for_each(pick, &query->picks) {
		pick->column = column_of_id(table, own_columns, pick->context);
		if (pick->column == table->columns.count)
			vector_push(&table->columns, others);
	}
	vector_for_each(pick, &query->arcs) {
		pick->column = column_of_id(table, own_columns, pick->context);
		if (pick->column == table->columns.count)
			pick->column = NO_INDEX;
	}
}

static uint64_t pair_key(const struct context *context, uint32_t event_column)
{
	return (uint64_t)context->cpu << 32 | event_column;
}

/* Splits the column of each event into one for each CPU. */
static void cross_with_cpus(struct query *query, struct table *table)
{
	autofree struct column *events = xcalloc(table->columns.count, sizeof(*events));
	scoped(id_map) pairs = { 0 };
	scoped(id_map) columns = { 0 };

	table->axis = AXIS_CPU;
	for (size_t i = 0; i < table->columns.count; i++)
		events[i] = table->columns.items[i];
	table->columns.count = 0;
	vector_for_each(pick, &query->picks)
		id_map_put(&pairs, pair_key(pick->context, pick->column));
	vector_sort(&pairs.entries, id_entry_compare_keys);
	id_map_for_each(pair, &pairs) {
		id_map_put(&columns, pair->key)->number = table->columns.count;
		vector_push(&table->columns, events[(uint32_t)pair->key])->id = pair->key >> 32;
	}
	vector_for_each(pick, &query->picks)
		pick->column = id_map_put(&columns, pair_key(pick->context, pick->column))->number;
	vector_for_each(pick, &query->arcs) {
		const struct id_entry *found =
			id_map_find(&columns, pair_key(pick->context, pick->column));

		pick->column = found ? found->number : NO_INDEX;
	}
}

struct error *columns_assign(struct query *query, struct table *table)
{
	assign_events(query, table);
	if (query->options->by == BY_NOTHING) {
		TRY(choose_axis(query, table));
		if (table->axis != AXIS_EVENT)
			assign_ids(query, table);
	} else if (query->options->by == BY_OWNER && count_ids(query, AXIS_CPU, MERGE_CPUS)) {
		cross_with_cpus(query, table);
	}
	vector_for_each(pick, &query->picks)
		figure_add(&table->columns.items[pick->column].total, pick->count->samples,
			   pick->count->weight);
	return NULL;
}
