#include "export_html.h"

#include <string.h>

#include "output_file.h"
#include "xperf/base/text.h"
#include "xperf/query/trust.h"
#include "xperf/render/html.h"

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

static struct error *read_side(struct side *side, struct profile_input *input,
			       const struct selection *selection,
			       const struct query_options *options, bool with_lines,
			       struct string_list *notes)
{
	TRY(profile_input_load(input, SESSION_STACKS));
	trust_notes(input->profile, &side->warnings);
	side->shown = (struct html_side){ .cube = &side->cube,
					  .info = { .sessions = &input->chosen,
						    .description = &input->profile->description,
						    .warnings = &side->warnings } };
	side->selection =
		selection_in_archive(selection, input->selection.archive ?: selection->archive);
	TRY(query_cube(input->profile, &side->selection, options, with_lines, &side->cube, notes));
	side->shown.info.summary = side->cube.summary;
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

int export_html(struct profile_input *input, struct query_options *options,
		const struct html_flags *flags, const char *output)
{
	scoped(string_list) notes = { 0 };
	scoped(profile_input) old_input = { 0 };
	scoped(side) profile = { 0 };
	scoped(side) baseline = { 0 };
	scoped(output_file) file = { 0 };

	if (flags->search_dirs)
		text_split(flags->search_dirs, ',', &options->search.source_directories);
	if (flags->base_dirs)
		text_split(flags->base_dirs, ',', &options->search.source_prefixes);

	struct error *err =
		read_side(&profile, input, &input->selection, options, flags->source, &notes);

	vector_for_each(warning, &profile.warnings)
		print_note("%s", *warning);
	if (!err && flags->baseline) {
		select_baseline(input, flags->baseline, &old_input);
		err = read_side(&baseline, &old_input, &input->selection, options, false, &notes)
			      ?: cube_match_baseline(&profile.cube, &baseline.cube, &notes);
	}
	vector_for_each(warning, &baseline.warnings)
		print_note("baseline: %s", *warning);
	err = err ?: output_file_open(output, &file);
	if (!err)
		render_html(file.stream, &profile.shown, flags->baseline ? &baseline.shown : NULL,
			    &notes);
	print_notes(&notes);
	return err ? fail(err, EXIT_FAILURE) : output_file_finish(&file);
}
