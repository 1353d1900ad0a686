#include "xperf/analyze/query/series.h"

#include "xperf/analyze/trust/event_labels.h"

static uint32_t add_group(struct series_list *list, const struct event_summary *group,
			  struct figure total)
{
	for (size_t i = 0; i < list->count; i++)
		if (events_are_siblings(list->items[i].event, group->event)) {
			list->items[i].label = group->event->name;
			figure_add(&list->items[i].total, total.samples, total.weight);
			return i;
		}
	vector_push(list, (struct series){ group->event, group->label, total });
	return list->count - 1;
}

void series_assign(struct query *query, struct series_list *list)
{
	const struct event_summary *events = query->summary.events.items;
	size_t count = query->summary.events.count;
	autofree bool *has_picks = xcalloc(count, sizeof(*has_picks));
	autofree struct figure *totals = xcalloc(count, sizeof(*totals));
	autofree uint32_t *series_of_group = xcalloc(count, sizeof(*series_of_group));

	vector_for_each(pick, &query->picks) {
		uint32_t group = events[pick->context->event].group;

		has_picks[group] = true;
		figure_add(&totals[group], pick->count->samples, pick->count->weight);
	}
	for (size_t group = 0; group < count; group++)
		if (has_picks[group])
			series_of_group[group] = add_group(list, &events[group], totals[group]);
	vector_for_each(pick, &query->picks)
		pick->column = series_of_group[events[pick->context->event].group];
}

void series_list_clear(struct series_list *list)
{
	vector_clear(list);
}

void series_keep_first(struct query *query)
{
	scoped(series_list) list = { 0 };

	series_assign(query, &list);
	if (list.count < 2)
		return;
	vector_keep_if(pick, &query->picks, pick->column == 0);
	note_add(query->notes, "exporting only %s; choose another event with event:NAME",
		 list.items[0].label);
}
