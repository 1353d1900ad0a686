/* Points out the items of a selection that match nothing, since the report looks fine without. */
#include <inttypes.h>
#include <string.h>

#include "xperf/analyze/query/state.h"

static void gather_function(struct query *query, uint32_t frame, struct id_map *symbols)
{
	struct symbol_chain chain = resolver_chain(query->resolver, frame);

	for (size_t i = 0; i < chain.count; i++)
		id_map_put(symbols, chain.symbols[i]);
}

static void gather_functions(struct query *query, bool with_callers, struct id_map *symbols)
{
	const struct profile *profile = query->profile;

	vector_for_each(count, &profile->counts)
		id_map_put(symbols, resolver_leaf(query->resolver, count->frame));
	if (!with_callers)
		return;
	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		gather_function(query, frame, symbols);
	id_map_put(symbols, resolver_marker(query->resolver, STACK_INFERRED));
	id_map_put(symbols, resolver_marker(query->resolver, STACK_TRUNCATED));
}

static bool names_any(struct query *query, const char *name, const struct id_map *symbols)
{
	id_map_for_each(symbol, symbols)
		if (filter_name_means_symbol(query, name, symbol->key))
			return true;
	return false;
}

/* Beside its names, `names` has each whole list, in case that is one name. */
static void note_names(struct query *query, const char *option, const struct string_list *names,
		       const struct id_map *symbols)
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
	vector_for_each(name, &unmatched)
		if (!string_list_has(&excused, *name))
			note_add(query->notes, "%s: no function with samples is called '%s'",
				 option, *name);
}

static void note_functions(struct query *query, bool with_callers)
{
	const struct selection *selection = query->selection;
	scoped(id_map) symbols = { 0 };

	if (!selection->symbols.count && !selection->excluded_symbols.count)
		return;
	gather_functions(query, with_callers, &symbols);
	note_names(query, "-i", &selection->symbols, &symbols);
	note_names(query, "-e", &selection->excluded_symbols, &symbols);
}

enum numbered {
	NUMBERED_CPU,
	NUMBERED_PROCESS,
	NUMBERED_THREAD,
	NUMBERED_RANK,
	NUMBERED_PERIOD,
	NUMBERED_UNIT_MASK,
	NUMBERED_COUNT
};

static bool has_number(const struct query *query, enum numbered kind, uint64_t number)
{
	vector_for_each(context, &query->profile->contexts) {
		const struct profile_event *event =
			&query->profile->description.events.items[context->event];
		const uint64_t numbers[NUMBERED_COUNT] = {
			context->cpu,  context->pid,
			context->tid,  recording_rank(context_recording(query, context)),
			event->period, event->unit_mask,
		};

		if (numbers[kind] == number)
			return true;
	}
	return false;
}

static void note_numbers(const struct query *query)
{
	static const char *const tags[NUMBERED_COUNT] = { "cpu",  "tgid",  "tid",
							  "rank", "count", "unit-mask" };
	const struct selection *selection = query->selection;
	const struct number_list *lists[NUMBERED_COUNT] = {
		&selection->cpus,  &selection->pids,	&selection->tids,
		&selection->ranks, &selection->periods, &selection->unit_masks,
	};

	for (enum numbered kind = 0; kind < NUMBERED_COUNT; kind++)
		vector_for_each(number, lists[kind])
			if (!has_number(query, kind, *number))
				note_add(query->notes, "no samples match %s:%" PRIu64, tags[kind],
					 *number);
}

void note_unmatched(struct query *query, bool with_callers)
{
	note_functions(query, with_callers);
	note_numbers(query);
	vector_for_each(path, &query->selection->typed_paths)
		if (!filter_path_names_image(query, *path))
			note_add(query->notes, "no program or library in the profile matches '%s'",
				 *path);
}
