#include "xperf/analyze/query/analysis.h"

#include "tasks.h"
#include "xperf/analyze/query/symbol_filter.h"

struct analysis {
	struct profile *profile;
	struct file_search search;
	struct string_list *notes;
	struct resolver *resolver;
	bool is_current; /* the members here have seen all of the profile */
	struct summary summary;
	struct tasks *tasks;
};

struct analysis *analysis_new(struct profile *profile, const struct file_search *search,
			      struct string_list *notes)
{
	struct analysis analysis = { .profile = profile, .search = *search, .notes = notes };

	return xmemdup(&analysis, sizeof(analysis));
}

struct analysis *analysis_with_notes(const struct analysis *analysis, struct string_list *notes)
{
	return analysis_new(analysis->profile, &analysis->search, notes);
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	resolver_free(analysis->resolver);
	summary_clear(&analysis->summary);
	tasks_free(analysis->tasks);
	free(analysis);
}

void analysis_profile_grew(struct analysis *analysis)
{
	analysis->is_current = false;
}

static void catch_up(struct analysis *analysis)
{
	if (analysis->is_current)
		return;
	if (analysis->resolver)
		resolver_refresh(analysis->resolver);
	else
		analysis->resolver =
			resolver_new(analysis->profile, &analysis->search, analysis->notes);
	summary_clear(&analysis->summary);
	summary_compute(analysis->profile, &analysis->summary);
	tasks_free(analysis->tasks);
	analysis->tasks = tasks_new(analysis->profile);
	analysis->is_current = true;
}

struct string_list *analysis_notes(const struct analysis *analysis)
{
	return analysis->notes;
}

const struct summary *analysis_summary(struct analysis *analysis)
{
	catch_up(analysis);
	return &analysis->summary;
}

struct query *query_new(struct analysis *analysis, const struct selection *selection,
			const struct query_options *options)
{
	catch_up(analysis);
	binaries_forget_requests(resolver_binaries(analysis->resolver));

	struct naming naming = {
		.inlines = options->inlines,
		.by_address =
			options->vaddrs || options->sources || options->view == VIEW_ADDRESSES,
		.full_paths = options->full_paths,
		.says_kernel = options->says_kernel,
		.path_for_unnamed = options->conventions.path_for_unnamed,
		.only_cpp_and_rust = options->conventions.only_cpp_and_rust,
		.demangle = options->demangle,
		.details = options->details,
	};
	struct query query = {
		.profile = analysis->profile,
		.summary = &analysis->summary,
		.tasks = analysis->tasks,
		.search = &analysis->search,
		.resolver = analysis->resolver,
		.notes = analysis->notes,
		.selection = selection,
		.options = options,
		.symbolizer = symbolizer_new(analysis->profile, analysis->resolver, naming),
	};

	query.symbol_filter = symbol_filter_new(query.symbolizer, selection);
	return xmemdup(&query, sizeof(query));
}

void query_free(struct query *query)
{
	if (!query)
		return;
	symbol_filter_free(query->symbol_filter);
	symbolizer_free(query->symbolizer);
	free(query);
}
