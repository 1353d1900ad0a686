#include "export_html.h"

#include <string.h>

#include "output_file.h"
#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/text.h"
#include "xperf/present/web/html.h"

void html_flags_table(struct html_flags *flags, struct poptOption table[HTML_TABLE_SIZE])
{
	const struct poptOption rows[HTML_TABLE_SIZE] = {
		{ "source", 0, POPT_ARG_NONE, &flags->source, 0,
		  "html: embed the source of sampled lines", NULL },
		{ "baseline", 0, POPT_ARG_STRING, &flags->baseline, 0,
		  "html: show the change since this session", "NAME" },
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
	const char *given = flags->source	 ? "--source"
			    : flags->baseline	 ? "--baseline"
			    : flags->search_dirs ? "--search-dirs"
			    : flags->base_dirs	 ? "--base-dirs"
						 : NULL;

	return given ? error_new("%s needs --format=html", given) : NULL;
}

/* The profile, or its baseline. */
struct side {
	struct profile *profile; /* borrowed */
	struct selection selection; /* borrowed */
	struct cube cube;
	struct string_list warnings;
	struct html_side shown;
};

static void side_clear(struct side *side)
{
	cube_clear(&side->cube);
	string_list_clear(&side->warnings);
}

static struct error *load_side(struct side *side, struct profile_input *input,
			       const struct selection *selection)
{
	TRY(profile_input_load(input, SESSION_STACKS));
	side->profile = input->profile;
	side->shown = (struct html_side){ .cube = &side->cube,
					  .info = { .sessions = &input->chosen,
						    .description = &input->profile->description,
						    .warnings = &side->warnings } };
	side->selection =
		selection_in_archive(selection, input->selection.archive ?: selection->archive);
	return NULL;
}

static struct error *query_side(struct side *side, const struct query_options *options,
				bool with_lines, struct string_list *notes)
{
	struct error *err = query_cube(side->profile, &side->selection, options, with_lines,
				       &side->cube, notes);

	trust_notes(side->profile, &side->warnings);
	side->shown.info.summary = side->cube.summary;
	return err;
}

static struct error *query_both(struct side *profile, struct side *baseline,
				const struct query_options *options, bool with_lines,
				struct common_detail *common, struct string_list *notes)
{
	struct profile *const profiles[SIDES] = { baseline->profile, profile->profile };
	const struct selection selections[SIDES] = { baseline->selection, profile->selection };

	query_common_detail(profiles, selections, options, common, notes);
	TRY(query_side(profile, &common->options[NEW], with_lines, notes));
	TRY(query_side(baseline, &common->options[OLD], false, notes));
	return cube_match_baseline(&profile->cube, &baseline->cube, notes);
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

int export_html(struct profile_input *input, struct query_options *options,
		const struct html_flags *flags, const char *output)
{
	scoped(string_list) notes = { 0 };
	scoped(profile_input) old_input = { 0 };
	scoped(common_detail) common = { 0 };
	scoped(side) profile = { 0 };
	scoped(side) baseline = { 0 };
	scoped(output_file) file = { 0 };

	if (flags->search_dirs)
		text_split_list(flags->search_dirs, ',', &options->search.source_directories);
	if (flags->base_dirs)
		text_split_list(flags->base_dirs, ',', &options->search.source_prefixes);

	struct error *err = load_side(&profile, input, &input->selection);

	if (!err && flags->baseline) {
		select_baseline(input, flags->baseline, &old_input);
		err = load_side(&baseline, &old_input, &input->selection)
			      ?: query_both(&profile, &baseline, options, flags->source, &common,
					    &notes);
	} else if (!err) {
		err = query_side(&profile, options, flags->source, &notes);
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
