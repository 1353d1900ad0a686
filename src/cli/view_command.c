#include "common/focus_flag.h"
#include "common/profile_input.h"
#include "common/screen.h"
#include "xperf/analyze/trust/trust.h"

extern const struct command view_command;

static struct error *suggest_reports(struct error *err, const struct profile_input *input)
{
	const char *directory = input->session_dir;

	if (!directory && input->directories.count == 1)
		directory = input->directories.items[0];
	directory = directory ?: DEFAULT_SESSION_DIR;

	autofree char *flat = suggest_command("report -l", directory);
	autofree char *tree = suggest_command("report --tree", directory);

	return error_set_remedy(err, "run '%s' or '%s' instead; over ssh, add -t", flat, tree);
}

static int browse(struct profile_input *input, const struct query_options *options,
		  const struct file_search *search)
{
	scoped(string_list) notes = { 0 };
	scoped(string_list) warnings = { 0 };
	owned(analysis) analysis = profile_input_analysis(input, search, &notes);
	owned(browser) browser = browser_new(&(struct browser_input){
		.selection = &input->selection, .options = options, .warnings = &warnings });
	scoped(screen) screen = { 0 };

	browser_show(browser, analysis);

	struct error *err = browser_check(browser);

	trust_notes_from(input->profile, analysis_summary(analysis), &warnings);
	if (err) {
		print_notes(&warnings);
		return fail(err, EXIT_FAILURE);
	}
	err = screen_open(&screen, browser);
	if (err)
		return fail(suggest_reports(err, input), EXIT_FAILURE);
	for (enum screen_event event;
	     (event = screen_wait(&screen, NULL, 0, UINT64_MAX)) != SCREEN_QUIT;)
		if (event == SCREEN_SUSPEND)
			screen_suspend(&screen);
	return screen_exit_status(&screen);
}

static int run_view(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(profile_input) input = { 0 };
	scoped(naming_flags) naming = { 0 };
	scoped(file_search) search = { 0 };
	struct query_options options = { 0 };
	const char *time = NULL;
	struct poptOption naming_table[NAMING_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		FOCUS_OPTION(&input.selection.focus),
		{ "time", 0, POPT_ARG_STRING, &time, 0, "only these seconds of each run",
		  "FROM:TO" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming_table, 0, NULL, NULL },
		POPT_TABLEEND,
	};
	int status;

	naming_flags_table(&naming, naming_table);
	if (!arguments_parse(&view_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = naming_flags_apply(&naming, &options, &search);

	err = err ?: option_frames(naming.frames, &input.frames);
	err = err ?: selection_set_time(&input.selection, time);
	err = err ?: profile_input_select(&input, &arguments);
	if (err)
		return fail_usage(&view_command, err);
	search.show_progress = NULL; /* it would write over the screen */
	err = terminal_check();
	if (err)
		return fail(suggest_reports(err, &input), EXIT_FAILURE);
	err = profile_input_load(&input, SESSION_STACKS);
	return err ? fail(err, EXIT_FAILURE) : browse(&input, &options, &search);
}

const struct command view_command = {
	.name = "view",
	.summary = "Explore a profile on a full screen",
	.operands = "[PATH] [event:NAME] [session:NAME] ...",
	.example = "xperf view             # ? lists the keys, and q quits\n"
		   "xperf view previous",
	.run = run_view,
};
