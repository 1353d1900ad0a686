#include <unistd.h>

#include "common/output_file.h"
#include "common/report_tty.h"
#include "xperf/analyze/diff/detail.h"
#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/metrics/ratios.h"
#include "xperf/analyze/names/frame_view.h"
#include "xperf/analyze/query/inlining.h"
#include "xperf/analyze/table/wait_hints.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/oprofile/owner_table.h"
#include "xperf/oprofile/share_changes.h"
#include "xperf/oprofile/xml.h"
#include "xperf/present/export/tsv.h"

extern const struct command report_command;

/* So that nobody takes last week's profile for today's. */
static void name_input(const struct profile_input *input, const char *role)
{
	const struct recording *first = input->profile->description.recordings.items;
	size_t count = input->profile->description.recordings.count;
	const char *path = input->sessions.chosen.items[0];

	if (input->sessions.chosen.count > 1)
		print_note("%sadding up %zu sessions, from %s to %s", role,
			   input->sessions.chosen.count, path,
			   *vector_last(&input->sessions.chosen));
	else if (input->sessions.paths.count > 1)
		print_note("%s%s: %zu ranks of %.200s", role, path, input->sessions.paths.count,
			   first ? first->command : "");
	else if (count > 1)
		print_note("%s%s: %zu recordings added up, from '%.100s' to '%.100s'", role, path,
			   count, first->command, first[count - 1].command);
	else if (first)
		print_note("%s%s: %.200s", role, path, first->command);
}

static struct error *load(const struct report_request *request, struct profile_input *input)
{
	bool needs_leaves = request->options.by || request->format->kind == FORMAT_XML ||
			    input->selection.time.is_set;

	if (query_needs_stacks(&request->options) || request->options.charges_waiters)
		return profile_input_load(input, SESSION_STACKS);
	return profile_input_load(input, needs_leaves ? SESSION_LEAVES : SESSION_TOTALS);
}

/* Unless the report is differential, only the NEW side is used. */
struct results {
	struct string_list notes;
	struct analysis *analyses[SIDES];
	struct common_detail common;
	struct table tables[SIDES];
	struct ratios ratios;
};

static void results_clear(struct results *results)
{
	for (int side = OLD; side < SIDES; side++) {
		table_clear(&results->tables[side]);
		analysis_free(results->analyses[side]);
	}
	ratios_clear(&results->ratios);
	common_detail_clear(&results->common);
	string_list_clear(&results->notes);
}

static struct error *add_metrics(const struct report_request *request, struct results *results)
{
	struct table *table = &results->tables[NEW];

	TRY(ratios_add_to_table(table, &request->flags.metrics, &results->ratios));

	const char *taken =
		request->format->kind == FORMAT_RECORDS ? tsv_repeated_title(table) : NULL;

	return taken ? error_set_remedy(
			       error_new("the report already has a field called '%s'", taken),
			       "give the metric another name, with --metric 'NAME=FORMULA'")
		     : NULL;
}

/* `role` goes before each note. */
static struct error *make_table(const struct report_request *request,
				const struct query_options *options, int side, const char *role,
				struct results *results)
{
	const struct profile_input *input = side == OLD ? &request->old_input : &request->input;
	struct analysis *analysis = results->analyses[side];
	struct string_list *notes = &results->notes;
	size_t first = notes->count;

	/* On a terminal, the heading names a single recording. */
	bool is_named = request->is_for_tty && !request->is_differential &&
			input->profile->description.recordings.count == 1;

	if (request->format->kind == FORMAT_TEXT && !request->flags.no_header &&
	    !input->as_oprofile && !is_named)
		name_input(input, role);

	struct error *err = (request->format->kind == FORMAT_XML ? query_owner_table : query_table)(
		analysis, &input->selection, options, &results->tables[side]);

	if (!err && !request->is_differential && request->format->kind != FORMAT_XML)
		err = add_metrics(request, results);
	if (!err && !request->is_differential)
		wait_hints_add(&results->tables[side]);
	if (!err && !request->is_differential && options->view != VIEW_IMAGES) {
		inlining_add_hint(results->tables[side].query, &results->tables[side].picks);
		frame_view_add_hint(input->profile, input->frames, notes);
	}
	trust_notes_from(input->profile, analysis_summary(analysis), notes);
	for (size_t i = first; i < notes->count; i++) {
		autofree char *bare = notes->items[i];

		notes->items[i] = xasprintf("%s%s", role, bare);
	}
	return err;
}

static struct error *make_tables(struct report_request *request, struct results *results)
{
	struct profile_input *const inputs[SIDES] = { &request->old_input, &request->input };
	const struct selection *const selections[SIDES] = { &inputs[OLD]->selection,
							    &inputs[NEW]->selection };

	for (int side = request->is_differential ? OLD : NEW; side < SIDES; side++) {
		TRY(load(request, inputs[side]));
		results->analyses[side] =
			profile_input_analysis(inputs[side], &request->search, &results->notes);
	}
	if (!request->is_differential)
		return make_table(request, &request->options, NEW, "", results);
	query_common_detail(results->analyses, selections, &request->options, &results->common);
	TRY(make_table(request, &results->common.options[OLD], OLD, "old: ", results));
	TRY(make_table(request, &results->common.options[NEW], NEW, "new: ", results));
	return table_compare(&results->tables[OLD], &results->tables[NEW],
			     request->change_threshold);
}

static void print_xml(FILE *out, const struct report_request *request, const struct table *table,
		      const char *title)
{
	const struct report_flags *flags = &request->flags;
	scoped(string_list) words = { 0 };

	for (size_t i = 0; i < request->arguments.operand_count; i++)
		string_list_add(&words, "%s", request->arguments.operands[i]);

	autofree char *specification = string_list_join(&words, " ");
	autofree char *included = string_list_join(&flags->included, ",");
	autofree char *excluded = string_list_join(&flags->excluded, ",");
	autofree char *image_paths = string_list_join(&flags->naming.search.image_paths, ",");
	autofree char *merge = string_list_join(&flags->merge, ",");

	render_xml(out, table,
		   &(struct xml_heading){ .title = title,
					  .specification = specification,
					  .included_symbols = included,
					  .excluded_symbols = excluded,
					  .image_paths = image_paths,
					  .merge = merge,
					  .own_image_only = flags->own_image_only });
}

static int report(struct report_request *request, const char *title)
{
	const struct report_flags *flags = &request->flags;
	scoped(results) results = { 0 };
	scoped(output_file) output = { 0 };
	struct error *err =
		make_tables(request, &results) ?: output_file_open(flags->output, &output);
	FILE *out = output.stream;

	/* On a terminal they would scroll away; into a pipe, we may not live to the end. */
	bool notes_last = !err && isatty(fileno(out));

	if (!notes_last)
		vector_for_each(note, &results.notes)
			print_note("%s", *note);
	if (err)
		return fail(err, EXIT_FAILURE);

	struct report report = { .table = &results.tables[NEW],
				 .with_header = !flags->no_header,
				 .sessions = &request->input.sessions.chosen,
				 .notes = &results.notes };

	if (request->format->kind == FORMAT_XML)
		print_xml(out, request, &results.tables[NEW], title);
	else if (!request->is_for_tty)
		request->format->render(out, &report);

	int status = request->is_for_tty ? report_tty_show(request, results.analyses[NEW], &report)
					 : output_file_finish(&output);

	if (notes_last)
		print_notes(&results.notes);
	return status;
}

static int run_report(int argc, const char **argv)
{
	scoped(report_request) request = { 0 };
	scoped(buffer) title = { 0 };
	int status;

	if (!report_request_parse(&report_command, argc, argv, &request, &status))
		return status;
	buffer_printf(&title, "%s ",
		      request.arguments.as_oprofile ? report_command.oprofile_name
						    : "xperf report");
	for (int i = 1; i < argc; i++)
		buffer_printf(&title, "%s ", argv[i]);
	return report(&request, buffer_text(&title));
}

const struct command report_command = {
	.name = "report",
	.oprofile_name = "opreport",
	.summary = "Show where the samples fell",
	.operands = "[PATH] [event:NAME] [session:NAME] ...",
	.example = "xperf report           # by application and image\n"
		   "xperf report -l -t 1   # functions with at least 1%\n"
		   "xperf report --tree    # the call tree, after 'xperf record -g'",
	.run = run_report,
};
