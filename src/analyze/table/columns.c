#include "xperf/analyze/table/columns.h"

#include <string.h>

#include "xperf/analyze/query/groups.h"
#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/id_map.h"

/* The selected events of a group; `event` is NULL if there are none. */
static struct table_event describe_group(const struct query *query, const struct picks *picks,
					 uint32_t group)
{
	struct table_event result = { 0 };
	uint64_t samples = 0;
	uint64_t weight = 0;

	for (size_t i = group; i < query->summary->events.count; i++) {
		const struct event_summary *entry = &query->summary->events.items[i];

		if (entry->group != group || !picks->event_is_selected[i])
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
		    known->event->pmu == event->event->pmu &&
		    known->event->unit_mask != event->event->unit_mask) {
			if (!*known->event->pmu)
				known->label = known->event->name;
			table->columns.items[i].adds_masks = true;
			return i;
		}
	}
	vector_push(&table->columns, (struct column){ .event = *event, .id = NO_INDEX });
	return table->columns.count - 1;
}

static void add_up_totals(struct table *table, const struct picks *picks)
{
	vector_for_each(column, &table->columns)
		column->total = (struct figure){ 0 };
	vector_for_each(pick, &picks->counts)
		figure_add(&table->columns.items[pick->column].total, pick->count->samples,
			   pick->count->weight);
}

/* Whether it is the same event as the columns from `first` on, for another type of core. */
static bool is_further_part(const struct table *table, size_t first, const struct column *column)
{
	for (size_t i = first; i < table->columns.count; i++)
		if (!events_are_siblings(table->columns.items[i].event.event, column->event.event))
			return false;
	return true;
}

/* Puts a sum before the columns from `first` on. */
static void insert_sum(struct table *table, size_t first)
{
	vector_push(&table->columns, (struct column){ 0 });

	struct column *sum = &table->columns.items[first];
	const char *pmu_end = strstr(sum->event.label, "::");

	for (struct column *part = vector_last(&table->columns); part > sum; part--) {
		*part = part[-1];
		part->is_part = true;
	}
	sum->is_sum = true;
	sum->event.label = pmu_end ? pmu_end + strlen("::") : sum->event.event->requested;
	for (const struct column *part = sum + 1; part <= vector_last(&table->columns); part++)
		sum->event.period_is_mean |= part->event.period != sum->event.period;
}

void columns_add_sums(struct table *table, struct picks *picks)
{
	size_t count = table->columns.count;
	size_t pick_count = picks->counts.count;
	autofree struct column *events = xmemdup(table->columns.items, count * sizeof(*events));
	autofree uint32_t *place_plus_one = xcalloc(count, sizeof(uint32_t));

	table->columns.count = 0;
	for (size_t i = 0; i < count; i++) {
		size_t first = table->columns.count;

		if (place_plus_one[i])
			continue;
		vector_push(&table->columns, events[i]);
		for (size_t j = i + 1; *events[i].event.event->pmu && j < count; j++) {
			if (!place_plus_one[j] && is_further_part(table, first, &events[j])) {
				vector_push(&table->columns, events[j]);
				place_plus_one[j] = table->columns.count + 1;
			}
		}
		place_plus_one[i] = first + 1;
		if (table->columns.count > first + 1) {
			insert_sum(table, first);
			place_plus_one[i]++;
		}
	}
	if (table->columns.count == count)
		return;
	vector_for_each(pick, &picks->arcs)
		pick->column = place_plus_one[pick->column] - 1;
	for (size_t i = 0; i < pick_count; i++) {
		struct pick *pick = &picks->counts.items[i];

		pick->column = place_plus_one[pick->column] - 1;

		struct pick in_sum = *pick;

		in_sum.column = column_sum(table->columns.items, pick->column);
		if (in_sum.column != NO_INDEX)
			vector_push(&picks->counts, in_sum);
	}
	add_up_totals(table, picks);
}

uint32_t column_sum(const struct column *columns, uint32_t column)
{
	if (!columns[column].is_part)
		return NO_INDEX;
	while (!columns[column].is_sum)
		column--;
	return column;
}

void columns_by_event(struct table *table, const struct query *query, struct picks *picks)
{
	const struct event_summary *events = query->summary->events.items;
	autofree uint32_t *column_of_group =
		xcalloc(query->summary->events.count, sizeof(uint32_t));

	table->axis = DIMENSION(EVENT);
	for (size_t group = 0; group < query->summary->events.count; group++) {
		struct table_event event = describe_group(query, picks, group);

		if (!event.event)
			continue;
		vector_push(&table->events, event);
		column_of_group[group] = add_event_column(query, table, &event);
	}
	vector_for_each(pick, &picks->counts)
		pick->column = column_of_group[events[pick->context->event].group];
	vector_for_each(pick, &picks->arcs)
		pick->column = column_of_group[events[pick->context->event].group];
	add_up_totals(table, picks);
}

/* A value that may get a column. */
struct candidate {
	uint32_t id;
	uint32_t recording;
	uint64_t weight;
	uint32_t group;
};

struct axis {
	const struct dimension *dimension;
	struct groups groups;
	VECTOR(struct candidate) candidates; /* the groups that have an id */
};

static void axis_clear(struct axis *axis)
{
	groups_clear(&axis->groups);
	vector_clear(&axis->candidates);
}

static struct axis find_axis(const struct table *table, const struct dimension *dimension)
{
	struct axis axis = { .dimension = dimension };

	if (table->options->merge & dimension->merged_by)
		return axis;
	axis.groups = groups_find(table->query, &table->picks, dimension, 1, KEY_ID);
	for (uint32_t i = 0; i < axis.groups.count; i++) {
		const struct group *group = &axis.groups.items[i];
		struct dimension_value value =
			dimension_value(dimension, table->query, group->context);

		if (value.id != NO_INDEX)
			vector_push(&axis.candidates, (struct candidate){ value.id, value.recording,
									  group->weight, i });
	}
	return axis;
}

static int compare_ids(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return COMPARE(a->id, b->id) ?: COMPARE(a->recording, b->recording);
}

static int compare_busiest(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return COMPARE(b->weight, a->weight) ?: compare_ids(a, b);
}

/* Splits the table's only column. */
static void assign_ids(struct table *table, struct axis *axis)
{
	struct column others = table->columns.items[0];
	size_t own_columns = MIN(axis->candidates.count, AXIS_LIMIT);
	autofree uint32_t *column_of_group = xcalloc(axis->groups.count, sizeof(uint32_t));

	if (axis->candidates.count > AXIS_LIMIT)
		note_add(table->query->notes,
			 "the %d busiest of %zu %s have a column each and the others share one; "
			 "-m tgid,cpu adds them all up",
			 AXIS_LIMIT, axis->candidates.count, axis->dimension->plural);
	vector_sort(&axis->candidates, compare_busiest);
	axis->candidates.count = own_columns;
	vector_sort(&axis->candidates, compare_ids);
	for (size_t i = 0; i < axis->groups.count; i++)
		column_of_group[i] = own_columns;
	table->axis = axis->dimension;
	table->columns.count = 0;
	vector_for_each(candidate, &axis->candidates) {
		column_of_group[candidate->group] = table->columns.count;
		vector_push(&table->columns, (struct column){ .event = others.event,
							      .id = candidate->id,
							      .recording = candidate->recording });
	}

	bool has_others = axis->groups.count > own_columns;
	uint32_t fallback = has_others ? own_columns : NO_INDEX;

	if (has_others)
		vector_push(&table->columns, others);
	vector_for_each(pick, &table->picks.counts)
		pick->column = column_of_group[groups_number(&axis->groups, pick->count->context)];
	vector_for_each(pick, &table->picks.arcs) {
		uint32_t group = groups_number(&axis->groups, pick->arc->context);

		pick->column = group == NO_INDEX ? fallback : column_of_group[group];
	}
	add_up_totals(table, &table->picks);
}

static struct error *refuse_two_axes(const struct dimension *first, const struct dimension *second,
				     const char *remedy)
{
	return error_set_remedy(
		error_new("the samples differ by %s and by %s, and the columns can show only one",
			  first->name, second->name),
		"%s", remedy);
}

struct error *columns_choose_axis(struct table *table)
{
	scoped(axis) threads = find_axis(table, DIMENSION(THREAD));
	scoped(axis) processes = find_axis(table, DIMENSION(PROCESS));
	scoped(axis) cpus = find_axis(table, DIMENSION(CPU));
	bool by_task = threads.candidates.count > 1 || processes.candidates.count > 1;
	bool by_cpu = cpus.candidates.count > 1;
	bool refuses = table->options->conventions.refuses_two_axes;
	const struct dimension *first = by_task ? threads.dimension : cpus.dimension;

	if (!by_task && !by_cpu)
		return NULL;
	if (table->columns.count > 1) {
		if (refuses)
			return refuse_two_axes(table->axis, first,
					       "choose one event with event:NAME, or add the "
					       "others up with --merge=tgid,cpu");
		note_add(table->query->notes,
			 "the columns are events, so %s are added up; choose one event "
			 "with event:NAME to see them",
			 first->plural);
		return NULL;
	}
	if (by_task && by_cpu && refuses)
		return refuse_two_axes(first, cpus.dimension,
				       "add one of them up with --merge=tgid or --merge=cpu");
	if (by_task && by_cpu)
		note_add(table->query->notes, "the columns are threads, so CPUs are added up; use "
					      "-m tgid to see CPUs instead");
	if (by_task)
		assign_ids(table, threads.candidates.count > processes.candidates.count
					  ? &threads
					  : &processes);
	else
		assign_ids(table, &cpus);
	return NULL;
}

/* The id above the event's column, so that keys sort by id. */
static uint64_t pair_key(const struct table *table, const struct context *context,
			 uint32_t event_column)
{
	return (uint64_t)table->axis->id_of(table->query, context) << 32 | event_column;
}

void columns_cross(struct table *table, const struct dimension *dimension)
{
	scoped(axis) axis = find_axis(table, dimension);
	autofree struct column *events =
		xmemdup(table->columns.items, table->columns.count * sizeof(*events));
	scoped(id_map) pairs = { 0 };
	scoped(id_map) columns = { 0 }; /* plus one, so a pair with no samples gives NO_INDEX */

	if (!axis.candidates.count)
		return;
	table->axis = dimension;
	table->columns.count = 0;
	vector_for_each(pick, &table->picks.counts)
		id_map_put(&pairs, pair_key(table, pick->context, pick->column));
	vector_sort(&pairs.entries, id_entry_compare_keys);
	id_map_for_each(pair, &pairs) {
		id_map_put(&columns, pair->key)->number = table->columns.count + 1;
		vector_push(&table->columns, events[(uint32_t)pair->key])->id = pair->key >> 32;
	}
	vector_for_each(pick, &table->picks.counts)
		pick->column =
			id_map_put(&columns, pair_key(table, pick->context, pick->column))->number -
			1;
	vector_for_each(pick, &table->picks.arcs)
		pick->column =
			id_map_put(&columns, pair_key(table, pick->context, pick->column))->number -
			1;
	add_up_totals(table, &table->picks);
}
