#include "unmatched.h"

#include <inttypes.h>
#include <string.h>

#include "image_filter.h"
#include "xperf/analyze/query/inlining.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/base/id_map.h"

#define SUGGESTIONS 5

static void gather_function(const struct query *query, uint32_t frame, struct id_map *symbols)
{
	struct symbol_chain chain = symbolizer_chain(query->symbolizer, frame);

	for (size_t i = 0; i < chain.count; i++)
		id_map_put(symbols, chain.symbols[i]);
}

static void gather_functions(const struct query *query, bool with_callers, struct id_map *symbols)
{
	const struct profile *profile = query->profile;

	vector_for_each(count, &profile->counts)
		id_map_put(symbols, symbolizer_leaf(query->symbolizer, count->frame));
	if (!with_callers && !query->options->charges_waiters)
		return;
	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		gather_function(query, frame, symbols);
	id_map_put(symbols, symbolizer_marker(query->symbolizer, STACK_INFERRED));
	id_map_put(symbols, symbolizer_marker(query->symbolizer, STACK_TRUNCATED));
}

static bool names_any(const struct query *query, const char *name, const struct id_map *symbols)
{
	id_map_for_each(symbol, symbols)
		if (symbol_filter_name_means(query->symbol_filter, name, symbol->key))
			return true;
	return false;
}

char *unmatched_close_names(const struct query *query, const char *name, bool with_callers)
{
	scoped(id_map) symbols = { 0 };
	scoped(string_list) close = { 0 };

	gather_functions(query, with_callers, &symbols);
	id_map_for_each(symbol, &symbols) {
		const char *known = symbolizer_symbol_name(query->symbolizer, symbol->key);

		if (close.count < SUGGESTIONS && strcasestr(known, name))
			note_add(&close, "%.100s", known);
	}
	return close.count ? string_list_join(&close, ", ") : NULL;
}

/* Beside its names, `names` has each whole list, in case that is one name. */
static void note_names(const struct query *query, const char *option,
		       const struct string_list *names, const struct id_map *symbols)
{
	scoped(string_list) unmatched = { 0 };
	scoped(string_list) excused = { 0 };

	vector_for_each(name, names) {
		scoped(string_list) items = { 0 };

		selection_split_symbols(*name, &items);
		if (names_any(query, *name, symbols))
			selection_split_symbols(*name, &excused);
		else if (items.count == 1)
			string_list_add(&unmatched, "%s", items.items[0]);
	}
	vector_for_each(name, &unmatched) {
		if (string_list_has(&excused, *name))
			continue;

		bool is_inlined = inlining_find(query, *name).function;
		autofree char *close =
			unmatched_close_names(query, *name, query_needs_stacks(query->options));

		note_add(query->notes, "%s: no function with samples is called '%s'%s%s%s", option,
			 *name, is_inlined ? ", but an inlined one is; add --inline" : "",
			 close ? "; these come close: " : "", close ?: "");
	}
}

static void note_functions(const struct query *query, bool with_callers)
{
	const struct selection *selection = query->selection;
	scoped(id_map) symbols = { 0 };

	if (!selection->symbols.count && !selection->excluded_symbols.count)
		return;
	gather_functions(query, with_callers, &symbols);
	note_names(query, "-i", &selection->symbols, &symbols);
	note_names(query, "-e", &selection->excluded_symbols, &symbols);
}

static bool has_id(const struct query *query, const struct dimension *dimension, uint64_t id)
{
	vector_for_each(context, &query->profile->contexts)
		if (dimension->id_of(query, context) == id)
			return true;
	return false;
}

/* Give the period or the unit mask. */
static bool has_event(const struct query *query, const uint64_t *period, const uint64_t *mask)
{
	vector_for_each(context, &query->profile->contexts) {
		const struct profile_event *event =
			&query->profile->description.events.items[context->event];

		if ((period && event->period == *period) || (mask && event->unit_mask == *mask))
			return true;
	}
	return false;
}

static void note_numbers(const struct query *query)
{
	const struct selection *selection = query->selection;

	for (size_t i = 0; i < dimension_count; i++)
		vector_for_each(id, &selection->wanted[i].ids)
			if (!has_id(query, &dimensions[i], *id))
				note_add(query->notes, "no samples match %s:%" PRIu64,
					 dimensions[i].tag, *id);
	vector_for_each(period, &selection->periods)
		if (!has_event(query, period, NULL))
			note_add(query->notes, "no samples match count:%" PRIu64, *period);
	vector_for_each(mask, &selection->unit_masks)
		if (!has_event(query, NULL, mask))
			note_add(query->notes, "no samples match unit-mask:%" PRIu64, *mask);
}

void unmatched_add_notes(const struct query *query, bool with_callers)
{
	note_functions(query, with_callers);
	note_numbers(query);
	vector_for_each(path, &query->selection->typed_paths)
		if (!image_filter_names_any(query, *path))
			note_add(query->notes, "no program or library in the profile matches '%s'",
				 *path);
}
