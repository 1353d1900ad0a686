#include <string.h>

#include "common/option_values.h"
#include "common/profile_input.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/text.h"
#include "xperf/present/export/json.h"
#include "xperf/present/text/info_text.h"

extern const struct command info_command;

/* There is nothing to select but sessions, so a bare word is one's name. */
static struct error *choose_sessions(const struct arguments *arguments, struct profile_input *input)
{
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *word = arguments->operands[i];

		if (profile_input_add_directory(input, word))
			continue;
		if (!strchr(word, ':'))
			string_list_add(&input->selection.sessions, "%s", word);
		else if (text_starts_with(word, "session:") || text_starts_with(word, "archive:") ||
			 text_starts_with(word, "session-exclude:"))
			TRY(selection_add_word(&input->selection, word));
		else
			return error_new("info describes whole sessions, so it cannot take '%s'",
					 word);
	}
	return NULL;
}

static int show_info(struct profile_input *input, bool as_json)
{
	scoped(summary) summary = { 0 };
	scoped(string_list) warnings = { 0 };
	struct error *err = profile_input_load(input, SESSION_LEAVES);

	if (err)
		return fail(err, EXIT_FAILURE);
	summary_compute(input->profile, &summary);
	trust_notes_from(input->profile, &summary, &warnings);

	struct session_info info = { .sessions = &input->sessions.chosen,
				     .description = &input->profile->description,
				     .summary = &summary,
				     .warnings = &warnings };

	(as_json ? render_info_json : render_info_text)(stdout, &info);
	return finish_output(stdout, "the output");
}

static int run_info(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(profile_input) input = { 0 };
	const char *format = NULL;
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &format, 0, "text or json", "FORMAT" },
		OPTION_CHOICES(text_or_json),
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		POPT_TABLEEND,
	};
	bool as_json = false;
	int status;

	if (!arguments_parse(&info_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err =
		option_wants_json(format, &as_json) ?: choose_sessions(&arguments, &input);

	return err ? fail_usage(&info_command, err) : show_info(&input, as_json);
}

const struct command info_command = {
	.name = "info",
	.summary = "Say what a profile holds and how far it can be trusted",
	.operands = "[session:NAME]",
	.example = "xperf info\n"
		   "xperf info --format=json session:previous",
	.run = run_info,
};
