#include "report_tty.h"

#include "xperf/analyze/metrics/ratios.h"
#include "xperf/analyze/names/frame_view.h"
#include "xperf/present/tty/report.h"

#define HOTTEST_AFTER_RECORDING 5

/* The threads or CPUs that would have been columns, if the recording kept them apart. */
static void divide(const struct report_request *request, struct analysis *analysis,
		   struct tty_division *division)
{
	const struct dimension *dimension = division->dimension;
	struct query_options options = request->options;

	if (options.by || request->is_differential || request->typed_merge & dimension->merged_by)
		return;
	options.merge = 0;
	options.by = dimension;
	error_free(query_breakdown(analysis, &request->input.selection, &options, dimension,
				   &division->breakdown));
	vector_for_each(portion, &division->breakdown.portions) {
		if (portion->id == NO_INDEX) {
			breakdown_clear(&division->breakdown);
			return;
		}
	}
}

int report_tty_show(struct report_request *request, struct analysis *analysis,
		    const struct report *report)
{
	struct query_options functions = request->options;
	scoped(table) hottest = { 0 };
	scoped(ratios) ratios = { 0 };
	struct tty_report shown = {
		.report = *report,
		.display = &request->pager.display,
		.divisions = { { .dimension = DIMENSION(THREAD) },
			       { .dimension = DIMENSION(CPU) } },
		.shows_all = request->flags.threshold,
	};

	functions.view = VIEW_SYMBOLS;
	functions.sort_count = 0;
	functions.reverse = false;
	if (report->with_header && request->options.view == VIEW_IMAGES && !functions.by) {
		owned(error) err =
			query_table(analysis, &request->input.selection, &functions, &hottest)
				?: ratios_add_to_table(&hottest, &request->flags.metrics, &ratios);

		shown.hottest = err || !hottest.rows.count ? NULL : &hottest;
	}
	for (size_t i = 0; report->with_header && i < ARRAY_SIZE(shown.divisions); i++)
		divide(request, analysis, &shown.divisions[i]);
	render_tty_report(request->pager.stream, &shown);
	for (size_t i = 0; i < ARRAY_SIZE(shown.divisions); i++)
		breakdown_clear(&shown.divisions[i].breakdown);
	return pager_show(&request->pager, request->flags.no_pager);
}

void report_tty_print_hottest(struct profile *profile, const struct display *display)
{
	static const struct file_search search;
	static const struct selection everything;
	static const struct query_options options = {
		.view = VIEW_SYMBOLS,
		.says_kernel = true,
		.demangle = DEMANGLE_NORMAL,
		.merge = MERGE_CPUS | MERGE_THREADS | MERGE_PROCESSES | MERGE_APPLICATIONS,
	};
	scoped(string_list) ignored = { 0 };

	frame_view_apply(profile, FRAMES_MIXED);

	owned(analysis) analysis = analysis_new(profile, &search, &ignored);
	scoped(table) table = { 0 };
	owned(error) err = query_table(analysis, &everything, &options, &table);

	if (!err)
		render_tty_hottest(stderr, display, &table, HOTTEST_AFTER_RECORDING);
}
