#include <unistd.h>

#include "common/output_file.h"
#include "common/report_request.h"
#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/present/render.h"

extern const struct command report_command;

/* So that nobody takes last week's profile for today's. */
static void name_input(const struct profile_input *input, const char *role)
{
	const struct recording *first = input->profile->description.recordings.items;
	size_t count = input->profile->description.recordings.count;
	const char *path = input->chosen.items[0];

	if (input->chosen.count > 1)
		print_note("%sadding up %zu sessions, from %s to %s", role, input->chosen.count,
			   path, *vector_last(&input->chosen));
	else if (input->paths.count > 1)
		print_note("%s%s: %zu ranks of %.200s", role, path, input->paths.count,
			   first ? first->command : "");
	else if (count > 1)
		print_note("%s%s: %zu recordings added up, from '%.100s' to '%.100s'", role, path,
			   count, first->command, first[count - 1].command);
	else if (first)
		print_note("%s%s: %.200s", role, path, first->command);
}

static enum session_detail needed_detail(const struct query_options *options,
					 const struct selection *selection)
{
	if (query_needs_stacks(options))
		return SESSION_STACKS;
	return options->by == BY_NOTHING && !selection->time.is_set ? SESSION_TOTALS
								    : SESSION_LEAVES;
}

/* `role` goes before each note. */
static struct error *make_table(const struct report_request *request,
				const struct query_options *options, struct profile_input *input,
				const char *role, struct table *table, struct string_list *notes)
{
	size_t first = notes->count;

	if (request->format == FORMAT_TEXT && !request->flags.no_header && !options->as_oprofile)
		name_input(input, role);

	struct error *err = query_table(input->profile, &input->selection, options, table, notes);

	trust_notes_from(input->profile, table_summary(table), notes);
	for (size_t i = first; i < notes->count; i++) {
		autofree char *bare = notes->items[i];

		notes->items[i] = xasprintf("%s%s", role, bare);
	}
	return err;
}

static struct error *load(const struct report_request *request, struct profile_input *input)
{
	return profile_input_load(input, needed_detail(&request->options, &input->selection));
}

static struct error *make_tables(struct report_request *request, struct common_detail *common,
				 struct table *older, struct table *table,
				 struct string_list *notes)
{
	struct profile_input *before = &request->old_input;
	struct profile_input *after = &request->input;

	if (!request->is_differential)
		return load(request, after)
			       ?: make_table(request, &request->options, after, "", table, notes);
	TRY(load(request, before));
	TRY(load(request, after));

	struct profile *const profiles[SIDES] = { before->profile, after->profile };
	const struct selection selections[SIDES] = { before->selection, after->selection };

	query_common_detail(profiles, selections, &request->options, common, notes);
	TRY(make_table(request, &common->options[OLD], before, "old: ", older, notes));
	TRY(make_table(request, &common->options[NEW], after, "new: ", table, notes));
	return table_compare(older, table, request->change_threshold);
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
	scoped(string_list) notes = { 0 };
	scoped(common_detail) common = { 0 };
	scoped(table) older = { 0 };
	scoped(table) table = { 0 };
	scoped(output_file) output = { 0 };
	struct error *err = make_tables(request, &common, &older, &table, &notes)
				    ?: output_file_open(flags->output, &output);
	FILE *out = output.stream;

	/* On a terminal they would scroll away; into a pipe, we may not live to the end. */
	bool notes_last = !err && isatty(fileno(out));

	if (!notes_last)
		vector_for_each(note, &notes)
			print_note("%s", *note);
	if (err)
		return fail(err, EXIT_FAILURE);
	if (request->format == FORMAT_TEXT)
		render_text(out, &table, !flags->no_header);
	else if (request->format == FORMAT_TSV)
		render_tsv(out, &table, !flags->no_header);
	else if (request->format == FORMAT_JSON)
		render_json(out, &table, &request->input.chosen, &notes);
	else
		print_xml(out, request, &table, title);
	if (notes_last)
		print_notes(&notes);
	return output_file_finish(&output);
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
