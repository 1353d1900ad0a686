#include "xperf/analyze/diff/detail.h"

#include <string.h>

#include "match.h"
#include "xperf/base/id_map.h"

/* In percent of an image's samples: up to the first it counts as wholly named, and from the second
 * its missing names would show in a comparison. */
#define WHOLLY_NAMED_BELOW 0.5
#define NAMES_MISSING_FROM 2.0

/* What the two sides know of the images that a comparison takes for one. */
struct knowledge {
	uint64_t samples[SIDES];
	uint64_t unnamed[SIDES];
	bool has_lines[SIDES];
	uint32_t without_lines[SIDES]; /* such an image, plus one */
	enum detail detail;
};

struct survey {
	struct diff_side *const *sides;
	struct string_pool names;
	VECTOR(struct knowledge) of_name;
	uint32_t *name_of_image[SIDES];
	struct id_map functions_with_lines[SIDES];
};

static void survey_clear(struct survey *survey)
{
	string_pool_clear(&survey->names);
	vector_clear(&survey->of_name);
	for (int side = OLD; side < SIDES; side++) {
		free(survey->name_of_image[side]);
		id_map_clear(&survey->functions_with_lines[side]);
	}
}

static struct knowledge *knowledge_of(const struct survey *survey, int side, uint32_t image)
{
	return &survey->of_name.items[survey->name_of_image[side][image]];
}

static void pair_images(struct survey *survey)
{
	owned(matcher) matcher = matcher_new(survey->sides);

	for (int side = OLD; side < SIDES; side++) {
		size_t count = survey->sides[side]->query->profile->images.count;

		survey->name_of_image[side] = xcalloc(count, sizeof(uint32_t));
		for (uint32_t i = 0; i < count; i++) {
			uint32_t name = string_pool_number(&survey->names,
							   matcher_image_name(matcher, side, i));

			if (name == survey->of_name.count)
				vector_push(&survey->of_name, (struct knowledge){ 0 });
			survey->name_of_image[side][i] = name;
		}
	}
}

static const struct symbol *symbol_of(const struct query *query, const struct pick *pick)
{
	return symbolizer_symbol(query->symbolizer,
				 symbolizer_leaf(query->symbolizer, pick->count->frame));
}

static void count_names(struct survey *survey, int side)
{
	const struct query *query = survey->sides[side]->query;

	vector_for_each(pick, &survey->sides[side]->picks->counts) {
		const struct symbol *symbol = symbol_of(query, pick);
		struct knowledge *known = knowledge_of(survey, side, symbol->image);

		known->samples[side] += pick->count->samples;
		if (!symbol->raw_name)
			known->unnamed[side] += pick->count->samples;
	}
}

static uint64_t function_key(const struct survey *survey, int side, const struct symbol *symbol)
{
	return hash_mix(hash_text(symbol->raw_name), survey->name_of_image[side][symbol->image]);
}

static void find_lines(struct survey *survey, int side)
{
	const struct query *query = survey->sides[side]->query;
	struct binaries *binaries = resolver_binaries(query->resolver);

	for (uint32_t i = 0; i < query->profile->images.count; i++) {
		const struct image *image = &query->profile->images.items[i];

		if (binaries_lines(binaries, i))
			knowledge_of(survey, side, i)->has_lines[side] = true;
		else if (image->functions.count)
			knowledge_of(survey, side, i)->without_lines[side] = i + 1;
	}
	vector_for_each(pick, &survey->sides[side]->picks->counts) {
		const struct symbol *symbol = symbol_of(query, pick);

		if (symbol->raw_name &&
		    resolver_frame_source(query->resolver, pick->count->frame).file)
			id_map_put(&survey->functions_with_lines[side],
				   function_key(survey, side, symbol));
	}
}

/* One source file of a binary may have been compiled without -g. */
static void find_functions_without_lines(struct survey *survey, int side)
{
	const struct query *query = survey->sides[side]->query;

	vector_for_each(pick, &survey->sides[side]->picks->counts) {
		const struct symbol *symbol = symbol_of(query, pick);
		uint64_t key = symbol->raw_name ? function_key(survey, side, symbol) : 0;

		if (id_map_find(&survey->functions_with_lines[!side], key) &&
		    !id_map_find(&survey->functions_with_lines[side], key))
			knowledge_of(survey, side, symbol->image)->without_lines[side] =
				symbol->image + 1;
	}
}

static bool lacks_names(const struct knowledge *known, int side)
{
	return known->samples[!side] &&
	       percent_of(known->unnamed[!side], known->samples[!side]) < WHOLLY_NAMED_BELOW &&
	       percent_of(known->unnamed[side], known->samples[side]) >= NAMES_MISSING_FROM;
}

static void note_no_lines(const struct survey *survey, int side, uint32_t image, const char *name,
			  struct string_list *notes)
{
	struct binaries *binaries = resolver_binaries(survey->sides[side]->query->resolver);
	struct error *err = error_new("inlined functions of %s are not compared, since the %s "
				      "session's are not known",
				      name, diff_side_name(side));

	if (binaries_file(binaries, image))
		error_set_remedy(error_set_cause(err, "its build lacks debug info"),
				 "build both with -g");
	else
		error_set_remedy(binaries_explain_absence(binaries, image, err),
				 "keep a copy of each build, and give its directory with -p");
	note_error(notes, err);
}

static void choose_detail(const struct survey *survey, struct knowledge *known, const char *name,
			  struct string_list *notes)
{
	for (int side = OLD; side < SIDES && !known->detail; side++) {
		if (!lacks_names(known, side))
			continue;
		known->detail = DETAIL_IMAGE;
		note_add(notes,
			 "%s is compared as a whole, since the %s session lacks names that the "
			 "other "
			 "has",
			 name, diff_side_name(side));
	}
	for (int side = OLD; side < SIDES && !known->detail; side++) {
		if (!known->without_lines[side] || !known->has_lines[!side])
			continue;
		known->detail = DETAIL_FUNCTIONS;
		note_no_lines(survey, side, known->without_lines[side] - 1, name, notes);
	}
}

static void compare_knowledge(struct diff_side *const sides[SIDES], bool inlines,
			      struct common_detail *common, struct string_list *notes)
{
	scoped(survey) survey = { .sides = sides };

	pair_images(&survey);
	for (int side = OLD; side < SIDES; side++) {
		count_names(&survey, side);
		if (inlines)
			find_lines(&survey, side);
	}
	for (int side = OLD; inlines && side < SIDES; side++)
		find_functions_without_lines(&survey, side);
	for (size_t i = 0; i < survey.of_name.count; i++)
		choose_detail(&survey, &survey.of_name.items[i], survey.names.strings.items[i],
			      notes);
	for (int side = OLD; side < SIDES; side++) {
		size_t count = sides[side]->query->profile->images.count;

		common->details[side] = xcalloc(count, sizeof(enum detail));
		for (uint32_t i = 0; i < count; i++)
			common->details[side][i] = knowledge_of(&survey, side, i)->detail;
		common->options[side].details = common->details[side];
	}
}

void query_common_detail(struct analysis *const analyses[SIDES],
			 const struct selection *const selections[SIDES],
			 const struct query_options *options, struct common_detail *common)
{
	/* The comparison itself seeks the files that it needs, and gives the notes and errors. */
	scoped(string_list) ignored = { 0 };
	owned(analysis) older = analysis_with_notes(analyses[OLD], &ignored);
	owned(analysis) newer = analysis_with_notes(analyses[NEW], &ignored);
	struct query_options plain = *options;

	plain.inlines = false;
	common->options[OLD] = common->options[NEW] = *options;

	owned(query) old_query = query_new(older, selections[OLD], &plain);
	owned(query) new_query = query_new(newer, selections[NEW], &plain);
	scoped(picks) old_picks = { 0 };
	scoped(picks) new_picks = { 0 };
	struct diff_side before = { .query = old_query, .picks = &old_picks };
	struct diff_side after = { .query = new_query, .picks = &new_picks };
	struct diff_side *const sides[SIDES] = { &before, &after };
	owned(error) err = picks_select(old_query, false, &old_picks)
				   ?: picks_select(new_query, false, &new_picks);

	if (!err)
		compare_knowledge(sides, options->inlines, common, analysis_notes(analyses[NEW]));
}

void common_detail_clear(struct common_detail *common)
{
	free(take(common->details[OLD]));
	free(take(common->details[NEW]));
}
