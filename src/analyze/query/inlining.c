#include "xperf/analyze/query/inlining.h"

#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/base/id_map.h"
#include "xperf/base/phrases.h"

/* As elf_file_dwarf_cost() counts. A search that has failed is worth a longer wait than a hint. */
#define HINT_BUDGET (64 * MIB)
#define SEARCH_BUDGET (1024 * MIB)

enum {
	HOTTEST_FUNCTIONS = 3,
	HOT_PERCENT = 10,
	FEWEST_SAMPLES = 10,
};

static bool may_look(const struct query *query)
{
	return !query->options->inlines && !query->options->conventions.omits_inlining_hints &&
	       !query->search->debuginfod;
}

static bool has_cheap_lines(const struct query *query, uint32_t image, uint64_t budget)
{
	return query->profile->images.items[image].kind == IMAGE_FILE &&
	       binaries_has_cheap_lines(resolver_binaries(query->resolver), image, budget);
}

static void hint_at(const struct query *query, const struct picks *picks, uint32_t symbol)
{
	const struct symbol *function = symbolizer_symbol(query->symbolizer, symbol);
	struct figure all = { 0 };
	uint64_t inlined = 0;

	if (function->kind != SYMBOL_FUNCTION ||
	    !has_cheap_lines(query, function->image, HINT_BUDGET))
		return;

	scoped(id_map) weights = { 0 }; /* by frame */

	vector_for_each(pick, &picks->counts) {
		if (pick->context->event != picks->counts.items[0].context->event ||
		    symbolizer_leaf(query->symbolizer, pick->count->frame) != symbol)
			continue;
		figure_add(&all, pick->count->samples, pick->count->weight);
		id_map_put(&weights, pick->count->frame)->number += pick->count->weight;
	}
	if (all.samples < FEWEST_SAMPLES)
		return;
	id_map_for_each(frame, &weights) {
		const struct source_frame *sources;

		if (resolver_frame_sources(query->resolver, frame->key, &sources) > 1)
			inlined += frame->number;
	}
	if (inlined > all.weight / 2)
		note_add(query->notes,
			 "%s of %.100s is in functions that were inlined into it; --inline shows "
			 "them",
			 phrase_share(inlined, all.weight).text,
			 symbolizer_symbol_name(query->symbolizer, symbol));
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->key, b->key);
}

void inlining_add_hint(const struct query *query, const struct picks *picks)
{
	scoped(id_map) weights = { 0 }; /* by symbol */
	uint64_t total = 0;

	if (!may_look(query) || query->search->show_search)
		return;
	/* The weights of different events do not add up, so one event decides. */
	vector_for_each(pick, &picks->counts) {
		if (pick->context->event != picks->counts.items[0].context->event)
			continue;
		id_map_put(&weights, symbolizer_leaf(query->symbolizer, pick->count->frame))
			->number += pick->count->weight;
		total += pick->count->weight;
	}
	vector_sort(&weights.entries, compare_heaviest_first);
	for (size_t i = 0; i < MIN(weights.entries.count, HOTTEST_FUNCTIONS); i++)
		if (weights.entries.items[i].number >= total / 100 * HOT_PERCENT)
			hint_at(query, picks, weights.entries.items[i].key);
}

static bool is_called(struct symbolizer *symbolizer, struct symbol_filter *filter, uint32_t symbol,
		      const char *name)
{
	const char *own_name = symbolizer_symbol(symbolizer, symbol)->source.own_name;

	return symbol_filter_name_means(filter, name, symbol) ||
	       (own_name && strcmp(own_name, name) == 0);
}

struct inlined_call inlining_find(const struct query *query, const char *name)
{
	struct inlined_call call = { 0 };

	if (!may_look(query))
		return call;

	const struct profile *profile = query->profile;
	struct symbolizer *symbolizer = symbolizer_new(
		profile, query->resolver,
		(struct naming){ .inlines = true, .demangle = query->options->demangle });
	struct symbol_filter *filter = symbol_filter_new(symbolizer, query->selection);
	scoped(id_map) is_cheap = { 0 }; /* by image */

	for (uint32_t frame = 0; !call.function && frame < profile->frames.count; frame++) {
		uint32_t image = profile->frames.items[frame].image;

		if (!id_map_find(&is_cheap, image))
			id_map_put(&is_cheap, image)->number =
				has_cheap_lines(query, image, SEARCH_BUDGET);
		if (!id_map_find(&is_cheap, image)->number)
			continue;

		struct symbol_chain chain = symbolizer_chain(symbolizer, frame);

		for (size_t i = 1; !call.function && i < chain.count; i++) {
			if (!is_called(symbolizer, filter, chain.symbols[i], name))
				continue;
			call.function = resolver_keep_name(
				query->resolver,
				symbolizer_symbol_name(symbolizer, chain.symbols[i]));
			call.host = resolver_keep_name(
				query->resolver,
				symbolizer_symbol_name(symbolizer, chain.symbols[0]));
		}
	}
	symbol_filter_free(filter);
	symbolizer_free(symbolizer);
	return call;
}
