/* Applies a selection to the counts, and says what there is when it leaves nothing. */
#include <fnmatch.h>
#include <string.h>

#include "xperf/analyze/query/state.h"
#include "xperf/base/text.h"

enum {
	LISTED_LIMIT = 12
};

/* The tests that a count must pass, in order. */
enum test {
	TEST_EVENT,
	TEST_CPU,
	TEST_PROCESS,
	TEST_THREAD,
	TEST_RANK,
	TEST_APPLICATION,
	TEST_IMAGE,
	TEST_TIME,
	TEST_SYMBOL,
	TESTS_PASSED
};

/* Which of the selection's lists admit an image. */
struct image_verdict {
	bool as_file;
	bool as_application;
	bool as_image;
};

struct filter {
	struct query *query;
	const struct image_verdict *images;
	const struct slice_range *slices; /* for each run */
	bool only_included;
};

/* `paths` are those by which the user may know one image. */
static bool path_matches(const struct string_list *patterns, const struct string_list *paths)
{
	vector_for_each(pattern, patterns)
		vector_for_each(path, paths)
			if (strcmp(*pattern, *path) == 0 || fnmatch(*pattern, *path, 0) == 0)
				return true;
	return false;
}

static bool path_admitted(const struct string_list *patterns, const struct string_list *paths)
{
	return !patterns->count || path_matches(patterns, paths);
}

static void add_path_under(struct string_list *paths, const char *directory, const char *path)
{
	autofree char *joined = directory ? xasprintf("%s/%s", directory, path) : NULL;
	autofree char *real = joined ? realpath(joined, NULL) : NULL;

	if (real)
		string_list_add(paths, "%s", real);
}

static void list_paths(const struct query *query, const char *path, struct string_list *paths)
{
	const struct file_search *search = &query->options->search;

	string_list_add(paths, "%s", path);
	string_list_add(paths, "%s", path_base_name(path));
	if (!query->selection->typed_paths.count)
		return;
	/* The copy that is at hand stands for the recorded file. */
	add_path_under(paths, search->root, path);
	add_path_under(paths, search->archive, path);
	vector_for_each(directory, &search->directories)
		add_path_under(paths, *directory, path_base_name(path));
}

bool filter_path_names_image(const struct query *query, const char *typed)
{
	scoped(string_list) patterns = { 0 };
	scoped(string_list) paths = { 0 };

	selection_add_path(&patterns, typed);
	vector_for_each(image, &query->profile->images)
		list_paths(query, image->path, &paths);
	return path_matches(&patterns, &paths);
}

static struct image_verdict judge_image(const struct query *query, const char *path)
{
	const struct selection *selection = query->selection;
	scoped(string_list) paths = { 0 };

	list_paths(query, path, &paths);

	bool allowed = !path_matches(&selection->excluded_files, &paths);

	return (struct image_verdict){
		.as_file = path_admitted(&selection->files, &paths),
		.as_application = allowed && path_admitted(&selection->applications, &paths),
		.as_image = allowed && path_admitted(&selection->images, &paths),
	};
}

static bool id_admitted(const struct number_list *ids, uint32_t id)
{
	return id == NO_INDEX ? !ids->count : number_list_admits(ids, id);
}

bool filter_admits_rank(const struct query *query, const struct recording *recording)
{
	return id_admitted(&query->selection->ranks, recording_rank(recording));
}

/* A star elsewhere, or that of operator*, is part of a name. */
static bool is_pattern(const char *name)
{
	return *name == '*' || (text_ends_with(name, "*") && !text_ends_with(name, "operator*"));
}

/* A C++ function answers to its name without the parameters too, and to "f(int,int)". */
static bool is_same_name(const char *shown, const char *name)
{
	if (!*name)
		return false;
	for (; *name; name++, shown++) {
		if (*name != *shown)
			return false;
		if (*name == ',' && name[1] != ' ' && shown[1] == ' ')
			shown++;
	}
	return !*shown || *shown == '(';
}

bool filter_name_means_symbol(struct query *query, const char *name, uint32_t symbol)
{
	const char *shown = resolver_symbol_name(query->resolver, symbol);
	const char *raw = resolver_symbol(query->resolver, symbol)->raw_name;

	return (raw && strcmp(raw, name) == 0) || is_same_name(shown, name) ||
	       (is_pattern(name) && fnmatch(name, shown, FNM_NOESCAPE) == 0);
}

static bool symbol_is_listed(struct query *query, const struct string_list *names, uint32_t symbol)
{
	vector_for_each(name, names)
		if (filter_name_means_symbol(query, *name, symbol))
			return true;
	return false;
}

enum {
	SYMBOL_JUDGED = 1,
	SYMBOL_INCLUDED = 2,
	SYMBOL_EXCLUDED = 4
};

static uint64_t judge_symbol(struct query *query, uint32_t symbol)
{
	const struct selection *selection = query->selection;
	struct id_entry *verdict = id_map_put(&query->symbol_verdicts, symbol);

	if (verdict->number)
		return verdict->number;
	verdict->number = SYMBOL_JUDGED;
	if (symbol_is_listed(query, &selection->symbols, symbol))
		verdict->number |= SYMBOL_INCLUDED;
	if (symbol_is_listed(query, &selection->excluded_symbols, symbol))
		verdict->number |= SYMBOL_EXCLUDED;
	return verdict->number;
}

bool filter_includes_symbol(struct query *query, uint32_t symbol)
{
	return !query->selection->symbols.count || judge_symbol(query, symbol) & SYMBOL_INCLUDED;
}

bool filter_excludes_symbol(struct query *query, uint32_t symbol)
{
	return query->selection->excluded_symbols.count &&
	       judge_symbol(query, symbol) & SYMBOL_EXCLUDED;
}

static bool passes_symbol_test(const struct filter *filter, uint32_t frame)
{
	struct query *query = filter->query;

	if (!query->selection->symbols.count && !query->selection->excluded_symbols.count)
		return true;

	uint32_t symbol = resolver_leaf(query->resolver, frame);

	return !filter_excludes_symbol(query, symbol) &&
	       (!filter->only_included || filter_includes_symbol(query, symbol));
}

/* The tests up to that of the image. */
static enum test test_place(const struct filter *filter, const struct context *context,
			    uint32_t frame)
{
	struct query *query = filter->query;
	const struct selection *selection = query->selection;
	uint32_t image = query->profile->frames.items[frame].image;

	if (!query->event_is_selected[context->event])
		return TEST_EVENT;
	if (!id_admitted(&selection->cpus, context->cpu))
		return TEST_CPU;
	if (!id_admitted(&selection->pids, context->pid))
		return TEST_PROCESS;
	if (!id_admitted(&selection->tids, context->tid))
		return TEST_THREAD;
	if (!filter_admits_rank(query, context_recording(query, context)))
		return TEST_RANK;
	if (!filter->images[context->application].as_application)
		return TEST_APPLICATION;
	if (!filter->images[image].as_image ||
	    !(filter->images[image].as_file || filter->images[context->application].as_file))
		return TEST_IMAGE;
	if (selection->own_image_only &&
	    resolver_file(query->resolver, image) !=
		    resolver_file(query->resolver, context->application))
		return TEST_IMAGE;
	return TESTS_PASSED;
}

static enum test first_failed_test(const struct filter *filter, const struct count *count)
{
	const struct context *context = &filter->query->profile->contexts.items[count->context];
	const struct slice_range *slices = &filter->slices[context->run];
	enum test failed = test_place(filter, context, count->frame);

	if (failed != TESTS_PASSED)
		return failed;
	if (count->slice_start_ms < slices->from_ms || count->slice_start_ms >= slices->to_ms)
		return TEST_TIME;
	return passes_symbol_test(filter, count->frame) ? TESTS_PASSED : TEST_SYMBOL;
}

/* The values that the counts which got as far as `test` have for it. The caller frees them. */
static char *list_candidates(const struct filter *filter, enum test test)
{
	const struct profile *profile = filter->query->profile;
	scoped(string_list) values = { 0 };
	bool more = false;

	vector_for_each(count, &profile->counts) {
		const struct context *context = &profile->contexts.items[count->context];
		uint32_t image = profile->frames.items[count->frame].image;
		uint32_t id = test == TEST_CPU	     ? context->cpu
			      : test == TEST_PROCESS ? context->pid
			      : test == TEST_THREAD
				      ? context->tid
				      : recording_rank(context_recording(filter->query, context));

		if (first_failed_test(filter, count) != test)
			continue;
		if (test >= TEST_APPLICATION)
			note_add(&values, "%s", profile->images.items[context->application].path);
		else if (id != NO_INDEX)
			note_add(&values, "%u", id);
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

struct error *filter_no_symbol_error(const struct query *query)
{
	return error_set_remedy(
		error_new("no function with samples is left by %s",
			  query->selection->symbols.count ? "-i" : "-e"),
		"give a whole name as 'xperf report %s' lists it, or a part of one as "
		"'*PART*'",
		query_needs_stacks(query->options) ? "--inclusive" : "-l");
}

static struct error *explain_nothing_left(const struct filter *filter, enum test test)
{
	static const char *const subjects[] = {
		[TEST_CPU] = "CPU",	  [TEST_PROCESS] = "process",
		[TEST_THREAD] = "thread", [TEST_APPLICATION] = "application",
		[TEST_IMAGE] = "image",	  [TEST_RANK] = "rank",
	};

	if (test == TEST_EVENT)
		return error_new("the chosen events have no samples");
	if (test == TEST_TIME)
		return time_filter_empty_error(filter->query);
	if (test == TEST_SYMBOL)
		return filter_no_symbol_error(filter->query);

	struct error *err = error_new("no samples match the chosen %s", subjects[test]);
	autofree char *candidates = list_candidates(filter, test);

	if (test == TEST_IMAGE && filter->query->selection->files.count)
		error_set_remedy(err,
				 "'%s' was taken for a binary; for a function, use 'xperf report "
				 "-i NAME', and for the output, -o FILE",
				 filter->query->selection->files.items[0]);
	if (*candidates)
		return error_set_cause(err, "there are samples for %s", candidates);
	if (test == TEST_RANK)
		return error_set_cause(err, "the profile is not of a parallel job");
	error_set_cause(err, "%s were not kept apart", test == TEST_CPU ? "CPUs" : "threads");
	return error_set_remedy(err, "record with %s", test == TEST_CPU ? "-c" : "-t");
}

static void filter_arcs(const struct filter *filter)
{
	struct query *query = filter->query;

	vector_for_each(arc, &query->profile->arcs) {
		const struct context *context = &query->profile->contexts.items[arc->context];

		if (test_place(filter, context, arc->caller) == TESTS_PASSED &&
		    test_place(filter, context, arc->callee) == TESTS_PASSED)
			vector_push(&query->arcs,
				    (struct arc_pick){ .arc = arc, .context = context });
	}
}

struct error *filter_counts(struct query *query, bool only_included)
{
	const struct profile *profile = query->profile;
	autofree struct image_verdict *images = xcalloc(profile->images.count, sizeof(*images));
	autofree struct slice_range *slices =
		xcalloc(profile->description.runs.count, sizeof(*slices));
	struct filter filter = {
		.query = query, .images = images, .slices = slices, .only_included = only_included
	};
	enum test furthest = TEST_EVENT;

	if (!query->summary.samples)
		return error_new("the profile has no samples");
	TRY(filter_events(query));
	TRY(time_filter_check(query));
	for (size_t i = 0; i < profile->description.runs.count; i++)
		slices[i] = time_filter_slices(&query->selection->time,
					       &profile->description.runs.items[i]);
	for (size_t i = 0; i < profile->images.count; i++)
		images[i] = judge_image(query, profile->images.items[i].path);
	vector_for_each(count, &profile->counts) {
		enum test reached = first_failed_test(&filter, count);
		struct pick pick = { .count = count,
				     .context = &profile->contexts.items[count->context] };

		furthest = MAX(furthest, reached);
		if (reached == TESTS_PASSED)
			vector_push(&query->picks, pick);
	}
	filter_arcs(&filter);
	if (!query->picks.count)
		return explain_nothing_left(&filter, furthest);
	note_unmatched(query, !only_included);
	return NULL;
}
