#include "process_view.h"

#include "xperf/analyze/query/processes.h"
#include "xperf/analyze/table/columns.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/base/id_map.h"

/* Fills the column of each event, by offering columns_by_event() one empty pick of each. */
static void choose_columns(struct table *table, uint32_t *column_of_event)
{
	size_t count = table->query->summary->events.count;
	autofree struct context *contexts = xcalloc(count, sizeof(*contexts));
	struct picks picks = { .event_is_selected = table->picks.event_is_selected };
	const struct count empty = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		contexts[i].event = i;
		vector_push(&picks.counts,
			    (struct pick){ .count = &empty, .context = &contexts[i] });
	}
	columns_by_event(table, table->query, &picks);
	columns_add_sums(table, &picks);
	for (size_t i = 0; i < count; i++)
		column_of_event[i] = picks.counts.items[i].column;
	vector_clear(&picks.counts);
}

static struct row *add_process(struct table *table, const struct listed_process *process)
{
	struct row *row = row_new(table, NO_KEY);

	row_make_group(table, row,
		       (struct dimension_value){
			       .id = process->pid, .recording = process->recording, .text = "" });
	row->symbol = process->command;
	vector_push(&table->rows, row);
	return row;
}

struct error *view_processes(struct table *table)
{
	const struct query *query = table->query;
	size_t event_count = query->summary->events.count;
	autofree uint32_t *column_of_event = xcalloc(event_count, sizeof(uint32_t));
	scoped(process_list) list = { 0 };

	table->picks.event_is_selected = xcalloc(event_count, sizeof(bool));
	TRY(task_times_begin(query, table->picks.event_is_selected));
	choose_columns(table, column_of_event);
	process_list_find(query, &list);

	autofree struct row **rows = xcalloc(list.processes.count, sizeof(*rows));

	vector_for_each(time, &query->profile->task_times) {
		struct task_time part = task_time_selected(query, time);
		uint32_t process = list.process_of_task[time->task];
		uint32_t column = column_of_event[time->event];

		if (!table->picks.event_is_selected[time->event] || !(part.samples || part.weight))
			continue;
		if (!rows[process])
			rows[process] = add_process(table, &list.processes.items[process]);
		figure_add(&rows[process]->self[column], part.samples, part.weight);
		figure_add(&table->columns.items[column].total, part.samples, part.weight);
		column = column_sum(table->columns.items, column);
		if (column == NO_INDEX)
			continue;
		figure_add(&rows[process]->self[column], part.samples, part.weight);
		figure_add(&table->columns.items[column].total, part.samples, part.weight);
	}
	if (!table->rows.count)
		return error_set_remedy(
			error_new("no process has samples of the chosen event, state, time and id"),
			"run 'xperf report --by=process' with fewer of those, to see what there "
			"is");
	rows_apply_threshold(table, &table->rows);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	return NULL;
}

static uint64_t process_key(uint32_t pid, uint32_t recording)
{
	return (uint64_t)recording << 32 | pid;
}

void processes_name_sections(struct table *table)
{
	scoped(process_list) list = { 0 };
	scoped(id_map) titles = { 0 };

	process_list_find(table->query, &list);
	/* Counts know only the pid, so its section stands for every command that had it. */
	vector_for_each(process, &list.processes) {
		struct id_entry *title =
			id_map_put(&titles, process_key(process->pid, process->recording));
		autofree char *before = title->pointer;

		title->pointer = before ? xasprintf("%s, then %s", before, process->command)
					: xstrdup(process->command);
	}
	vector_for_each(row, &table->rows) {
		const struct dimension_value *value = &table->groups.items[(*row)->slot];
		const char *title =
			id_map_pointer(&titles, process_key(value->id, value->recording));

		if (title)
			(*row)->symbol = string_pool_keep(&table->labels, title);
	}
	id_map_for_each(title, &titles)
		free(title->pointer);
}
