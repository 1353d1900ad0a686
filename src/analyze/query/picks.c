#include "xperf/analyze/query/picks.h"

#include "event_filter.h"
#include "focus.h"
#include "image_filter.h"
#include "unmatched.h"
#include "waiters.h"
#include "xperf/analyze/query/inlining.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/analyze/query/time_filter.h"

enum {
	LISTED_LIMIT = 12
};

/* The tests that a count must pass, in order. */
enum test {
	TEST_EVENT,
	TEST_DIMENSION, /* the first of one for each row of the table */
	TEST_APPLICATION = TEST_DIMENSION + DIMENSION_LIMIT,
	TEST_IMAGE,
	TEST_TIME,
	TEST_SYMBOL,
	TEST_FOCUS,
	TESTS_PASSED
};

struct filter {
	const struct query *query;
	const struct count *counts; /* the profile's, or as many that stand for them */
	const enum test *contexts; /* the first test that each fails by itself */
	const struct image_verdict *images;
	const struct slice_range *slices; /* for each run */
	const bool *is_in_focus; /* for each count; NULL if all are */
	bool only_included;
};

static bool passes_symbol_test(const struct filter *filter, uint32_t frame)
{
	const struct query *query = filter->query;

	if (!query->selection->symbols.count && !query->selection->excluded_symbols.count &&
	    !query->selection->function)
		return true;

	uint32_t symbol = symbolizer_leaf(query->symbolizer, frame);

	return !symbol_filter_excludes(query->symbol_filter, symbol) &&
	       (!filter->only_included || symbol_filter_includes(query->symbol_filter, symbol));
}

static enum test test_context(const struct filter *filter, const bool *event_is_selected,
			      const struct context *context)
{
	if (!event_is_selected[context->event])
		return TEST_EVENT;
	for (size_t i = 0; i < dimension_count; i++)
		if (!dimension_admits(&dimensions[i], filter->query, context))
			return TEST_DIMENSION + i;
	return filter->images[context->application].as_application ? TESTS_PASSED
								   : TEST_APPLICATION;
}

/* The tests up to that of the image. */
static enum test test_place(const struct filter *filter, uint32_t context, uint32_t frame)
{
	const struct query *query = filter->query;
	uint32_t application = query->profile->contexts.items[context].application;
	uint32_t image = query->profile->frames.items[frame].image;

	if (filter->contexts[context] != TESTS_PASSED)
		return filter->contexts[context];
	if (!filter->images[image].as_image ||
	    !(filter->images[image].as_file || filter->images[application].as_file))
		return TEST_IMAGE;
	if (query->selection->own_image_only &&
	    resolver_file(query->resolver, image) != resolver_file(query->resolver, application))
		return TEST_IMAGE;
	return TESTS_PASSED;
}

static enum test first_failed_test(const struct filter *filter, const struct count *count)
{
	const struct context *context = &filter->query->profile->contexts.items[count->context];
	const struct slice_range *slices = &filter->slices[context->run];
	enum test failed = test_place(filter, count->context, count->frame);

	if (failed != TESTS_PASSED)
		return failed;
	if (count->slice_start_ms < slices->from_ms || count->slice_start_ms >= slices->to_ms)
		return TEST_TIME;
	if (!passes_symbol_test(filter, count->frame))
		return TEST_SYMBOL;
	return !filter->is_in_focus || filter->is_in_focus[count - filter->counts] ? TESTS_PASSED
										   : TEST_FOCUS;
}

static void add_value(const struct query *query, const struct dimension *dimension,
		      const struct context *context, struct string_list *values)
{
	if (!dimension->id_of)
		note_add(values, "%s", dimension->text_of(query, context));
	else if (dimension->id_of(query, context) != NO_INDEX)
		note_add(values, "%u", dimension->id_of(query, context));
}

/* The values that the counts which got as far as `test` have for it. The caller frees them. */
static char *list_candidates(const struct filter *filter, enum test test)
{
	const struct profile *profile = filter->query->profile;
	scoped(string_list) values = { 0 };
	bool more = false;

	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct count *count = &filter->counts[i];
		const struct context *context = &profile->contexts.items[count->context];
		uint32_t image = profile->frames.items[count->frame].image;

		if (first_failed_test(filter, count) != test)
			continue;
		if (test >= TEST_APPLICATION)
			note_add(&values, "%s", profile->images.items[context->application].path);
		else
			add_value(filter->query, &dimensions[test - TEST_DIMENSION], context,
				  &values);
		if (test == TEST_IMAGE)
			note_add(&values, "%s", profile->images.items[image].path);
		more = values.count > LISTED_LIMIT;
		if (more)
			break;
	}
	string_list_sort(&values);
	if (more)
		string_list_add(&values, "and more");
	return string_list_join(&values, ", ");
}

struct error *picks_no_symbol_error(const struct query *query)
{
	if (query->selection->function)
		return error_new("none of the chosen samples fell in this function's own code");
	vector_for_each(name, &query->selection->symbols) {
		struct inlined_call call = inlining_find(query, *name);

		if (call.function) {
			struct error *err = error_new("no function with samples is left by -i");

			error_set_cause(err, "'%s' was inlined into %.200s", *name, call.host);
			return error_set_remedy(err, "give --inline -i '%s'", call.function);
		}
	}

	struct error *err = error_new("no function with samples is left by %s",
				      query->selection->symbols.count ? "-i" : "-e");

	vector_for_each(name, &query->selection->symbols) {
		autofree char *close =
			unmatched_close_names(query, *name, query_needs_stacks(query->options));

		if (close)
			error_set_cause(err, "these come close: %s", close);
	}
	return error_set_remedy(
		err,
		"give a whole name as 'xperf report %s' lists it, or a part of one as "
		"'*PART*'",
		query_needs_stacks(query->options) ? "--inclusive" : "-l");
}

static struct error *explain_nothing_left(const struct filter *filter, enum test test)
{
	if (test == TEST_EVENT)
		return error_new("the chosen events have no samples");
	if (test == TEST_TIME)
		return time_filter_empty_error(filter->query);
	if (test == TEST_SYMBOL)
		return picks_no_symbol_error(filter->query);
	if (test == TEST_FOCUS)
		return focus_empty_error(filter->query);

	const struct dimension *dimension = test < TEST_APPLICATION
						    ? &dimensions[test - TEST_DIMENSION]
						    : DIMENSION(APPLICATION);
	struct error *err = error_new("no samples match the chosen %s",
				      test == TEST_IMAGE ? "image" : dimension->name);
	autofree char *candidates = list_candidates(filter, test);

	if (test == TEST_IMAGE && filter->query->selection->files.count)
		error_set_remedy(err,
				 "'%s' was taken for a binary; for a function, use 'xperf report "
				 "-i NAME', and for the output, -o FILE",
				 filter->query->selection->files.items[0]);
	if (*candidates)
		return error_set_cause(err, "there are samples for %s", candidates);
	error_set_cause(err, "%s", dimension->why_absent ?: "");
	return error_set_remedy(err, "%s", dimension->remedy ?: "");
}

static void filter_arcs(const struct filter *filter, struct picks *picks)
{
	const struct query *query = filter->query;

	vector_for_each(arc, &query->profile->arcs) {
		const struct context *context = &query->profile->contexts.items[arc->context];

		if (test_place(filter, arc->context, arc->caller) == TESTS_PASSED &&
		    test_place(filter, arc->context, arc->callee) == TESTS_PASSED)
			vector_push(&picks->arcs,
				    (struct arc_pick){ .arc = arc, .context = context });
	}
}

static const struct count *choose_counts(const struct query *query, struct picks *picks)
{
	struct profile *profile = query->profile;

	if (!query->options->charges_waiters || !query->summary->has_wall_time)
		return profile->counts.items;
	picks->moved = xcalloc(profile->counts.count, sizeof(*picks->moved));
	for (size_t i = 0; i < profile->counts.count; i++)
		picks->moved[i] = count_at_waiter(profile, &profile->counts.items[i]);
	return picks->moved;
}

struct error *picks_select(const struct query *query, bool only_included, struct picks *picks)
{
	const struct profile *profile = query->profile;
	autofree struct image_verdict *images = xcalloc(profile->images.count, sizeof(*images));
	autofree struct slice_range *slices =
		xcalloc(profile->description.runs.count, sizeof(*slices));
	autofree enum test *contexts = xcalloc(profile->contexts.count, sizeof(*contexts));
	autofree bool *is_in_focus = focus_judge_counts(query);
	struct filter filter = { .query = query,
				 .counts = choose_counts(query, picks),
				 .contexts = contexts,
				 .images = images,
				 .slices = slices,
				 .is_in_focus = is_in_focus,
				 .only_included = only_included };
	enum test furthest = TEST_EVENT;
	uint64_t out_of_focus = 0;

	if (!query->summary->samples)
		return error_new("the profile has no samples");
	picks->event_is_selected = xcalloc(profile->description.events.count, sizeof(bool));
	TRY(event_filter_apply(query, picks->event_is_selected));
	TRY(time_filter_check(query));
	TRY(focus_check(query));
	for (size_t i = 0; i < profile->description.runs.count; i++)
		slices[i] = time_filter_slices(&query->selection->time,
					       &profile->description.runs.items[i]);
	for (size_t i = 0; i < profile->images.count; i++)
		images[i] = image_filter_judge(query, &profile->images.items[i]);
	for (size_t i = 0; i < profile->contexts.count; i++)
		contexts[i] = test_context(&filter, picks->event_is_selected,
					   &profile->contexts.items[i]);
	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct count *count = &filter.counts[i];
		enum test reached = first_failed_test(&filter, count);
		struct pick pick = { .count = count,
				     .context = &profile->contexts.items[count->context] };

		furthest = MAX(furthest, reached);
		if (reached == TESTS_PASSED)
			vector_push(&picks->counts, pick);
		else if (reached == TEST_FOCUS)
			out_of_focus += count->samples;
	}
	filter_arcs(&filter, picks);
	if (!picks->counts.count)
		return explain_nothing_left(&filter, furthest);
	focus_add_note(query, picks, out_of_focus);
	unmatched_add_notes(query, !only_included);
	return NULL;
}

void picks_clear(struct picks *picks)
{
	vector_clear(&picks->counts);
	vector_clear(&picks->arcs);
	free(take(picks->event_is_selected));
	free(take(picks->moved));
}
