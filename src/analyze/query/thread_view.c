/* A view for each thread: told apart by id where that was kept, else by name. */
#include "groups.h"

/* Names are pooled, so their addresses tell them apart. */
static uint64_t thread_key(const struct query *query, const struct context *context)
{
	uint32_t tid = context_tid(query, context);

	return tid == NO_INDEX
		       ? (uint64_t)(uintptr_t)context->thread_name << 1
		       : ((uint64_t)task_recording(query, context, tid) << 32 | tid) << 1 | 1;
}

/* A thread begins with its parent's name, so the last one says most. */
static const char *last_name(const struct group *group)
{
	const struct pick *last = group->picks.items;

	vector_for_each(pick, &group->picks)
		if (pick->count->slice_start_ms > last->count->slice_start_ms ||
		    (pick->count->slice_start_ms == last->count->slice_start_ms &&
		     pick->count->context > last->count->context))
			last = pick;
	return last->context->thread_name;
}

static struct row *add_thread(struct table *table, const struct group *group)
{
	struct row *thread = row_new(table, NO_KEY);

	thread->kind = ROW_THREAD;
	thread->thread = last_name(group);
	thread->task_id = context_tid(table->query, group->picks.items[0].context);
	thread->recording =
		task_recording(table->query, group->picks.items[0].context, thread->task_id);
	vector_for_each(pick, &group->picks)
		figure_add(&thread->self[pick->column], pick->count->samples, pick->count->weight);
	vector_push(&table->rows, thread);
	return thread;
}

static void make_labels_unique(struct table *table)
{
	scoped(id_map) uses = { 0 };

	vector_for_each(row, &table->rows)
		id_map_put(&uses, (uintptr_t)(*row)->thread)->number++;
	vector_for_each(entry, &table->rows) {
		struct row *row = *entry;
		bool is_shared = id_map_put(&uses, (uintptr_t)row->thread)->number > 1;

		if (row->task_id != NO_INDEX && (is_shared || !*row->thread)) {
			autofree char *label = xasprintf("%s%s%u", row->thread,
							 *row->thread ? "/" : "", row->task_id);
			autofree char *with_recording = xasprintf("%s#%u", label, row->recording);

			row->thread = string_pool_keep(&table->labels,
						       row->recording ? with_recording : label);
		} else if (!*row->thread) {
			row->thread = "[unnamed]";
		}
	}
}

/* A view takes its shares and its threshold from the totals of the columns. */
static void swap_totals(struct table *table, struct row *thread)
{
	for (size_t i = 0; !table->options->global_percent && i < table->columns.count; i++) {
		struct figure held = table->columns.items[i].total;

		table->columns.items[i].total = thread->self[i];
		thread->self[i] = held;
	}
}

struct error *view_by_thread(struct table *table)
{
	scoped(group_list) groups = { 0 };
	const struct run_totals *time = &table->query->summary.time;
	bool any_function = false;

	group_list_split(table->query, thread_key, &groups);
	vector_for_each(group, &groups) {
		struct row *thread = add_thread(table, group);

		swap_totals(table, thread);
		any_function |= group_view(group, table, &thread->parts);
		swap_totals(table, thread);
	}
	if (!any_function)
		return filter_no_symbol_error(table->query);
	if (table->query->picks.items[0].context->tid == NO_INDEX && groups.count == 1 &&
	    time->tasks != time->runs)
		note_add(table->query->notes,
			 "threads of one name are added up; record with -t to keep them apart");
	make_labels_unique(table);
	vector_keep_if(thread, &table->rows, (*thread)->parts.count);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	return NULL;
}
