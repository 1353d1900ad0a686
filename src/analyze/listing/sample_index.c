#include "xperf/analyze/listing/sample_index.h"

#include "xperf/analyze/table/columns.h"
#include "xperf/analyze/trust/event_labels.h"

static uint32_t add_group(struct sample_index *index, const struct event_summary *group,
			  struct figure total)
{
	for (size_t i = 0; i < index->events.count; i++)
		if (events_are_siblings(index->events.items[i].event, group->event)) {
			index->events.items[i].label = group->event->name;
			figure_add(&index->events.items[i].total, total.samples, total.weight);
			return i;
		}
	vector_push(&index->events, (struct indexed_event){ .event = group->event,
							    .label = group->label,
							    .total = total });
	return index->events.count - 1;
}

static void number_as_typed(struct sample_index *index)
{
	const struct query *query = index->query;
	const struct event_summary *events = query->summary->events.items;
	size_t count = query->summary->events.count;
	autofree bool *has_picks = xcalloc(count, sizeof(*has_picks));
	autofree struct figure *totals = xcalloc(count, sizeof(*totals));
	autofree uint32_t *event_of_group = xcalloc(count, sizeof(*event_of_group));

	vector_for_each(pick, &index->picks.counts) {
		uint32_t group = events[pick->context->event].group;

		has_picks[group] = true;
		figure_add(&totals[group], pick->count->samples, pick->count->weight);
	}
	for (size_t group = 0; group < count; group++)
		if (has_picks[group])
			event_of_group[group] = add_group(index, &events[group], totals[group]);
	vector_for_each(pick, &index->picks.counts)
		pick->column = event_of_group[events[pick->context->event].group];
}

static void number_as_reported(struct sample_index *index)
{
	scoped(table) table = { 0 };

	columns_by_event(&table, index->query, &index->picks);
	columns_add_sums(&table, &index->picks);
	vector_for_each(column, &table.columns)
		vector_push(&index->events, (struct indexed_event){ .event = column->event.event,
								    .label = column->event.label,
								    .total = column->total });
	index->columns = xmemdup(table.columns.items, table.columns.count * sizeof(struct column));
}

struct error *sample_index_open(struct analysis *analysis, const struct selection *selection,
				const struct query_options *options, enum event_numbering numbering,
				struct sample_index *index)
{
	*index = (struct sample_index){ .query = query_new(analysis, selection, options) };
	TRY(picks_select(index->query, true, &index->picks));
	if (numbering == EVENTS_AS_TYPED)
		number_as_typed(index);
	else
		number_as_reported(index);
	return NULL;
}

void sample_index_clear(struct sample_index *index)
{
	picks_clear(&index->picks);
	vector_clear(&index->events);
	free(take(index->columns));
	groups_clear(&index->origins);
	vector_clear(&index->images);
	vector_clear(&index->functions);
	id_map_clear(&index->image_numbers);
	index_list_clear(&index->function_numbers);
	query_free(take(index->query));
}

void sample_index_keep_first_event(struct sample_index *index)
{
	if (index->events.count < 2)
		return;
	index->events.count = 1;
	vector_keep_if(pick, &index->picks.counts, pick->column == 0);
	note_add(index->query->notes, "exporting only %s; choose another event with event:NAME",
		 index->events.items[0].label);
}

void sample_index_find_origins(struct sample_index *index, const struct dimension *first,
			       size_t count)
{
	index->origins = groups_find(index->query, &index->picks, first, count, KEY_ID_AND_TEXT);
}

static uint32_t find_image(struct sample_index *index, uint32_t image)
{
	if (image == NO_INDEX)
		return NO_INDEX;

	const struct query *query = index->query;
	const struct image *stored = &query->profile->images.items[image];
	struct id_entry *known =
		id_map_put(&index->image_numbers, resolver_file(query->resolver, image));

	if (!known->number) {
		struct indexed_image entry = {
			.name = symbolizer_image_name(query->symbolizer, image),
			.path = stored->path,
			.index = image,
			.is_kernel = image_is_in_kernel(stored),
		};

		vector_push(&index->images, entry);
		known->number = index->images.count;
	}
	return known->number - 1;
}

uint32_t sample_index_function(struct sample_index *index, uint32_t symbol)
{
	struct symbolizer *symbolizer = index->query->symbolizer;
	uint32_t *known = index_list_entry(&index->function_numbers, symbol);

	if (*known == NO_INDEX) {
		struct indexed_function function = {
			.name = symbolizer_symbol_name(symbolizer, symbol),
			.image = find_image(index, symbolizer_symbol(symbolizer, symbol)->image),
			.kind = symbolizer_symbol(symbolizer, symbol)->kind,
			.is_kernel = symbolizer_is_kernel(symbolizer, symbol),
			.symbol = symbol,
		};

		*known = index->functions.count;
		vector_push(&index->functions, function);
	}
	return *known;
}
