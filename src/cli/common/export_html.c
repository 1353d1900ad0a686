#include "export_html.h"

#include <string.h>

#include "output_file.h"
#include "xperf/analyze/diff/cube_baseline.h"
#include "xperf/analyze/diff/detail.h"
#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/text.h"
#include "xperf/present/web/html.h"
#include "xperf/profile/model/command_lines.h"

void html_flags_table(struct html_flags *flags, struct poptOption table[HTML_TABLE_SIZE])
{
	const struct poptOption rows[HTML_TABLE_SIZE] = {
		{ "source", 0, POPT_ARG_NONE, &flags->source, 0,
		  "html: embed the source of sampled lines", NULL },
		{ "baseline", 0, POPT_ARG_STRING, &flags->baseline, 0,
		  "html: show the change since this session", "NAME" },
		{ "metric", 0, POPT_ARG_STRING, &flags->metrics, OPTION_REPEATS,
		  "html: add a column, such as ipc or 'NAME=FORMULA'", "METRIC" },
		{ "search-dirs", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &flags->search_dirs,
		  0, NULL, "DIRS" },
		{ "base-dirs", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &flags->base_dirs, 0,
		  NULL, "DIRS" },
		POPT_TABLEEND,
	};

	memcpy(table, rows, sizeof(rows));
}

struct error *html_flags_refuse(const struct html_flags *flags)
{
	const char *given = flags->source	   ? "--source"
			    : flags->baseline	   ? "--baseline"
			    : flags->metrics.count ? "--metric"
			    : flags->search_dirs   ? "--search-dirs"
			    : flags->base_dirs	   ? "--base-dirs"
						   : NULL;

	return given ? error_new("%s needs --format=html", given) : NULL;
}

/* The profile, or its baseline. */
struct side {
	struct profile *profile; /* borrowed */
	struct analysis *analysis;
	struct cube cube;
	struct string_list warnings;
	struct html_side shown;
};

static void side_clear(struct side *side)
{
	cube_clear(&side->cube);
	analysis_free(side->analysis);
	string_list_clear(&side->warnings);
}

static struct error *load_side(struct side *side, struct profile_input *input,
			       const struct file_search *search, bool with_command_lines,
			       struct string_list *notes)
{
	TRY(profile_input_load(input, SESSION_STACKS));
	if (!with_command_lines)
		profile_forget_command_lines(input->profile);
	side->profile = input->profile;
	side->shown = (struct html_side){ .cube = &side->cube,
					  .info = { .sessions = &input->sessions.chosen,
						    .description = &input->profile->description,
						    .warnings = &side->warnings } };
	side->analysis = profile_input_analysis(input, search, notes);
	return NULL;
}

static struct error *query_side(struct side *side, const struct selection *selection,
				const struct query_options *options, bool with_lines)
{
	struct error *err = query_cube(side->analysis, selection, options, with_lines, &side->cube);

	side->shown.info.summary = analysis_summary(side->analysis);
	trust_notes_from(side->profile, side->shown.info.summary, &side->warnings);
	return err;
}

static struct error *query_both(struct side *profile, struct side *baseline,
				const struct selection *selection,
				const struct query_options *options, bool with_lines,
				struct common_detail *common)
{
	struct analysis *const analyses[SIDES] = { baseline->analysis, profile->analysis };
	const struct selection *const selections[SIDES] = { selection, selection };

	query_common_detail(analyses, selections, options, common);
	TRY(query_side(profile, selection, &common->options[NEW], with_lines));
	TRY(query_side(baseline, selection, &common->options[OLD], false));
	return cube_match_baseline(&profile->cube, &baseline->cube);
}

static struct error *query_alone(struct side *side, const struct selection *selection,
				 const struct query_options *options,
				 const struct html_flags *flags)
{
	struct cube *cube = &side->cube;

	TRY(query_side(side, selection, options, flags->source));
	cube_add_lanes(cube);
	TRY(ratios_find(cube->index.query, cube->index.columns, cube->index.events.count,
			&flags->metrics, &cube->ratios));
	vector_for_each(sentence, &cube->ratios.advice)
		note_add(cube->index.query->notes, "%s", *sentence);
	return NULL;
}

/* A name means a session beside the profile's own. */
static void select_baseline(const struct profile_input *input, const char *word,
			    struct profile_input *baseline)
{
	if (profile_input_add_directory(baseline, word))
		return;
	if (text_starts_with(word, "session:"))
		word += strlen("session:");
	string_list_add(&baseline->selection.sessions, "%s", word);
	baseline->session_dir = input->session_dir;
	if (!baseline->session_dir && input->directories.count == 1)
		baseline->session_dir = input->directories.items[0];
}

int export_html(struct profile_input *input, const struct query_options *options,
		struct file_search *search, const struct html_flags *flags, bool with_command_lines,
		const char *output)
{
	scoped(string_list) notes = { 0 };
	scoped(profile_input) old_input = { .frames = input->frames };
	scoped(common_detail) common = { 0 };
	scoped(side) profile = { 0 };
	scoped(side) baseline = { 0 };
	scoped(output_file) file = { 0 };

	if (flags->baseline && flags->metrics.count)
		return fail(error_new("--metric cannot go with --baseline"), EXIT_USAGE);
	if (flags->search_dirs)
		text_split_list(flags->search_dirs, ',', &search->source_directories);
	if (flags->base_dirs)
		text_split_list(flags->base_dirs, ',', &search->source_prefixes);

	/* A baseline that is in no archive of its own is in the profile's. */
	search->archive = input->selection.archive;

	struct error *err = load_side(&profile, input, search, with_command_lines, &notes);

	if (!err && flags->baseline) {
		select_baseline(input, flags->baseline, &old_input);
		err = load_side(&baseline, &old_input, search, with_command_lines, &notes)
			      ?: query_both(&profile, &baseline, &input->selection, options,
					    flags->source, &common);
	} else if (!err) {
		err = query_alone(&profile, &input->selection, options, flags);
	}
	vector_for_each(warning, &profile.warnings)
		print_note("%s", *warning);
	vector_for_each(warning, &baseline.warnings)
		print_note("baseline: %s", *warning);
	err = err ?: output_file_open(output, &file);
	if (!err)
		render_html(file.stream, &profile.shown, flags->baseline ? &baseline.shown : NULL,
			    &notes);
	print_notes(&notes);
	return err ? fail(err, EXIT_FAILURE) : output_file_finish(&file);
}
