#include "profile_input.h"
#include "xperf/query/trust.h"
#include "xperf/render/render.h"

extern const struct command export_command;

static int export_folded(struct profile_input *input, const struct query_options *options,
			 const char *output)
{
	scoped(string_list) notes = { 0 };
	scoped(stack_listing) listing = { 0 };
	FILE *out = NULL;
	struct error *err = profile_input_load(input, SESSION_STACKS);

	if (err)
		return fail(err, EXIT_FAILURE);
	trust_notes(input->profile, &notes);
	err = query_stacks(input->profile, &input->selection, options, &listing, &notes)
		      ?: output_open(output, &out);
	print_notes(&notes);
	if (err)
		return fail(err, EXIT_FAILURE);
	render_folded(out, &listing);
	return finish_output(out, output ? output : "the stacks");
}

static int run_export(int argc, const char **argv)
{
	static const char *const formats[] = { "folded", NULL };
	scoped(arguments) arguments = { 0 };
	scoped(naming_flags) flags = { 0 };
	scoped(query_options) options = { 0 };
	scoped(profile_input) input = { 0 };
	const char *format = NULL;
	const char *output = NULL;
	struct poptOption naming[NAMING_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &format, 0, "folded, for flame graphs", "FORMAT" },
		{ "output-file", 'o', POPT_ARG_STRING, &output, 0, "write to this file", "FILE" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		POPT_TABLEEND,
	};
	int choice = 0;
	int status;

	naming_flags_table(&flags, naming);
	if (!arguments_parse(&export_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = option_choice("--format", format, formats, &choice)
				    ?: naming_flags_apply(&flags, &options);

	err = err ?: profile_input_select(&input, &arguments);
	return err ? fail_usage(&export_command, err) : export_folded(&input, &options, output);
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.operands = "[PATH] [event:NAME] [session:NAME] ...",
	.example = "xperf export --format=folded | flamegraph.pl > flames.svg",
	.run = run_export,
};
