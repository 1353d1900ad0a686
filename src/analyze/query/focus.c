#include "focus.h"

#include <inttypes.h>
#include <string.h>

#include "unmatched.h"
#include "xperf/analyze/query/inlining.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/base/id_map.h"

enum verdict {
	UNJUDGED,
	MISSES,
	MATCHES
};

/* One value of --focus, or one function. Each symbol and frame is judged once. */
struct matcher {
	const struct query *query;
	struct string_list names;
	const struct function_id *function; /* may be NULL */
	struct id_map symbols;
	uint8_t *frames;
};

static struct matcher matcher_begin(const struct query *query, const char *pattern,
				    const struct function_id *function)
{
	struct matcher matcher = { .query = query,
				   .function = function,
				   .frames = xcalloc(query->profile->frames.count, 1) };

	if (!function)
		selection_add_symbols(&matcher.names, pattern);
	return matcher;
}

static void matcher_clear(struct matcher *matcher)
{
	string_list_clear(&matcher->names);
	id_map_clear(&matcher->symbols);
	free(matcher->frames);
}

static bool symbol_matches(struct matcher *matcher, uint32_t symbol)
{
	struct id_entry *verdict = id_map_put(&matcher->symbols, symbol);

	if (verdict->number == UNJUDGED) {
		verdict->number = MISSES;
		if (matcher->function &&
		    symbolizer_symbol_is(matcher->query->symbolizer, symbol, matcher->function))
			verdict->number = MATCHES;
		vector_for_each(name, &matcher->names)
			if (symbol_filter_name_means(matcher->query->symbol_filter, *name, symbol))
				verdict->number = MATCHES;
	}
	return verdict->number == MATCHES;
}

static bool frame_matches(struct matcher *matcher, uint32_t frame)
{
	if (matcher->frames[frame] == UNJUDGED) {
		struct symbol_chain chain = symbolizer_chain(matcher->query->symbolizer, frame);

		matcher->frames[frame] = MISSES;
		for (size_t i = 0; i < chain.count; i++)
			if (symbol_matches(matcher, chain.symbols[i]))
				matcher->frames[frame] = MATCHES;
	}
	return matcher->frames[frame] == MATCHES;
}

/* The views show [truncated] and [inferred] as a stack's outermost function. */
static bool marker_matches(struct matcher *matcher, enum stack_quality quality)
{
	return quality > STACK_COMPLETE &&
	       symbol_matches(matcher, symbolizer_marker(matcher->query->symbolizer, quality));
}

/* Takes the counts that miss the pattern, or with NULL the function, out of `is_kept`. Returns
 * whether any count has it. */
static bool narrow(const struct query *query, const char *pattern,
		   const struct function_id *function, bool *is_kept)
{
	const struct profile *profile = query->profile;
	scoped(matcher) matcher = matcher_begin(query, pattern, function);
	autofree bool *stack_matches = xcalloc(profile->stacks.count, sizeof(bool));
	bool any = false;

	for (size_t i = STACK_ROOT + 1; i < profile->stacks.count; i++)
		stack_matches[i] = stack_matches[profile->stacks.items[i].caller] ||
				   frame_matches(&matcher, profile->stacks.items[i].frame);
	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct count *count = &profile->counts.items[i];
		bool matches =
			stack_matches[count->callers] || frame_matches(&matcher, count->frame) ||
			marker_matches(&matcher, profile->contexts.items[count->context].quality);

		is_kept[i] &= matches;
		any |= matches;
	}
	return any;
}

bool *focus_judge_counts(const struct query *query)
{
	size_t count = query->profile->counts.count;

	if (!query->selection->focus.count && !query->selection->focused_count)
		return NULL;

	bool *is_kept = memset(xcalloc(count, sizeof(bool)), true, count * sizeof(bool));

	vector_for_each(pattern, &query->selection->focus)
		narrow(query, *pattern, NULL, is_kept);
	for (size_t i = 0; i < query->selection->focused_count; i++)
		narrow(query, NULL, &query->selection->focused_functions[i], is_kept);
	return is_kept;
}

struct error *focus_check(const struct query *query)
{
	const struct summary *summary = query->summary;
	uint64_t flat = summary->stacks[STACK_FLAT];

	if (!query->selection->focus.count || !flat)
		return NULL;
	if (flat == summary->samples)
		return error_set_remedy(
			error_new("--focus needs call stacks, and the profile has none"),
			"record with -g, or choose functions with 'xperf report -i NAME'");
	note_add(query->notes,
		 "%s of the samples have no stacks, so --focus sees only where they fell",
		 phrase_share(flat, summary->samples).text);
	return NULL;
}

static struct error *explain_unknown(const struct query *query, const char *pattern)
{
	struct error *err = error_new("--focus: no function on a stack is called '%s'", pattern);
	struct inlined_call call = inlining_find(query, pattern);

	if (call.function && !query->options->inlines) {
		error_set_cause(err, "it was inlined into %.200s", call.host);
		return error_set_remedy(err, "give --inline --focus '%s'", call.function);
	}

	autofree char *close = unmatched_close_names(query, pattern, true);

	if (close)
		error_set_cause(err, "these come close: %s", close);
	return error_set_remedy(err, "give a whole name as 'xperf report --inclusive' lists it, or "
				     "a part of one as '*PART*'");
}

struct error *focus_empty_error(const struct query *query)
{
	autofree bool *ignored = xcalloc(query->profile->counts.count, sizeof(bool));
	autofree char *patterns = string_list_join(&query->selection->focus, " and ");

	vector_for_each(pattern, &query->selection->focus)
		if (!narrow(query, *pattern, NULL, ignored))
			return explain_unknown(query, *pattern);
	return error_new("none of the chosen samples has a stack through %s",
			 query->selection->focused_count ? "the functions in focus" : patterns);
}

void focus_add_note(const struct query *query, const struct picks *picks, uint64_t left_out)
{
	uint64_t kept = 0;

	if (!left_out)
		return;
	vector_for_each(pick, &picks->counts)
		kept += pick->count->samples;
	note_add(query->notes, "--focus keeps %" PRIu64 " of %s, and the shares are of those", kept,
		 phrase_count(kept + left_out, "sample").text);
}
