#include "sections.h"

#include "process_view.h"
#include "xperf/analyze/query/groups.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/analyze/table/views.h"
#include "xperf/base/id_map.h"

/* A thread begins with its parent's name, so the last one says most. */
static const struct context *last_context(const struct picks *picks)
{
	const struct pick *last = picks->counts.items;

	vector_for_each(pick, &picks->counts)
		if (pick->count->slice_start_ms > last->count->slice_start_ms ||
		    (pick->count->slice_start_ms == last->count->slice_start_ms &&
		     pick->count->context > last->count->context))
			last = pick;
	return last->context;
}

static struct row *add_section(struct table *table, const struct picks *picks)
{
	const struct dimension *by = table->options->by;
	const struct context *context = last_context(picks);
	struct row *section = row_new(table, NO_KEY);

	row_make_group(table, section, dimension_value(by, table->query, context));
	for (size_t i = 1; i <= by->detail_count; i++)
		vector_push(&table->groups, dimension_value(by + i, table->query, context));
	if (by == DIMENSION(PROCESS))
		section->symbol = *context->thread_name ? context->thread_name : "[unnamed]";
	vector_for_each(pick, &picks->counts)
		figure_add(&section->self[pick->column], pick->count->samples, pick->count->weight);
	vector_push(&table->rows, section);
	return section;
}

/* The id is added where the text alone would not tell a section from the others. */
static void name_sections(struct table *table)
{
	scoped(id_map) uses = { 0 };

	vector_for_each(value, &table->groups)
		id_map_put(&uses, string_pool_number(&table->labels, value->text))->number++;
	vector_for_each(row, &table->rows) {
		const struct dimension_value *value = &table->groups.items[(*row)->slot];
		bool is_shared =
			id_map_put(&uses, string_pool_number(&table->labels, value->text))->number >
			1;

		if (value->id != NO_INDEX && (is_shared || !*value->text)) {
			autofree char *label = xasprintf("%s%s%u", value->text,
							 *value->text ? "/" : "", value->id);
			autofree char *with_recording = xasprintf("%s#%u", label, value->recording);

			(*row)->symbol = string_pool_keep(
				&table->labels, value->recording ? with_recording : label);
		} else {
			(*row)->symbol = *value->text ? value->text : "[unnamed]";
		}
	}
}

/* A view takes its shares and its threshold from the totals of the columns. */
static void swap_totals(struct table *table, struct row *section)
{
	for (size_t i = 0; !table->options->global_percent && i < table->columns.count; i++) {
		struct figure held = table->columns.items[i].total;

		table->columns.items[i].total = section->self[i];
		section->self[i] = held;
	}
}

static void note_tasks_added_up(const struct table *table, const struct groups *groups)
{
	const struct dimension *by = table->options->by;
	const struct run_totals *time = &table->query->summary->time;

	if (by->is_task && groups->count == 1 && time->tasks != time->runs &&
	    by->id_of(table->query, groups->items[0].context) == NO_INDEX)
		note_add(table->query->notes, "%s of one name are added up; %s to keep them apart",
			 by->plural, by->remedy);
}

struct error *sections_add_rows(struct table *table)
{
	scoped(groups) groups = groups_find(table->query, &table->picks, table->options->by,
					    1 + table->options->by->detail_count, KEY_ID_OR_TEXT);
	bool any_function = false;

	groups_split(&groups, table->query, &table->picks, groups_order_as_asked);
	vector_for_each(group, &groups) {
		struct row *section = add_section(table, &group->picks);

		swap_totals(table, section);

		owned(error) none_left = view_as_asked(table, &group->picks, &section->parts);

		swap_totals(table, section);
		any_function |= !none_left;
	}
	if (!any_function)
		return picks_no_symbol_error(table->query);
	note_tasks_added_up(table, &groups);
	if (table->options->by == DIMENSION(PROCESS))
		processes_name_sections(table);
	else
		name_sections(table);
	vector_keep_if(section, &table->rows, (*section)->parts.count);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	return NULL;
}
