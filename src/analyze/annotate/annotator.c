#include "annotator.h"

#include <fnmatch.h>
#include <string.h>

#include "xperf/base/text.h"

void annotator_add(struct annotator *annotator, struct figure **sum, const struct figure *more)
{
	const struct table *table = annotator->table;

	if (!*sum)
		*sum = *vector_push(&annotator->figures,
				    xcalloc(table->columns.count, sizeof(**sum)));
	for (size_t i = 0; i < table->columns.count; i++) {
		struct figure *figure = &(*sum)[i];

		figure_add(figure, more[i].samples, more[i].weight);
		figure->percent = percent_of(figure->weight, table->columns.items[i].total.weight);
	}
}

bool annotator_reaches(const struct annotator *annotator, const struct figure *figures,
		       double percent)
{
	for (size_t i = 0; i < annotator->table->columns.count; i++)
		if (!annotator->table->columns.items[i].is_part && figures[i].percent >= percent)
			return true;
	return false;
}

uint32_t annotator_image(const struct annotator *annotator, const struct row *function)
{
	uint32_t frame = function->parts.items[0]->key.frame;

	return annotator->table->query->profile->frames.items[frame].image;
}

const char *annotator_brief_name(struct annotator *annotator, const struct source_frame *frame)
{
	const char *name = frame->own_name;

	if (!name || !*name)
		return string_pool_keep(&annotator->texts, "?");

	const char *rest = name + (text_starts_with(name, "operator<") ? strlen("operator") : 0);

	rest += strspn(rest, "<");

	autofree char *brief = xstrndup(name, (size_t)(strchrnul(rest, '<') - name));

	return string_pool_keep(&annotator->texts, brief);
}

/* A glob may stand for the whole path, or for any one name in it. */
static bool path_is_listed(const struct string_list *globs, const char *path)
{
	scoped(string_list) names = { 0 };

	if (!globs->count)
		return false;
	text_split(path, '/', &names);
	string_list_add(&names, "%s", path);
	vector_for_each(glob, globs)
		vector_for_each(name, &names)
			if (fnmatch(*glob, *name, 0) == 0)
				return true;
	return false;
}

bool annotator_admits_file(const struct annotator *annotator, const char *path)
{
	const struct annotation_options *options = annotator->options;

	return !path_is_listed(&options->excluded_files, path) &&
	       (!options->included_files.count || path_is_listed(&options->included_files, path));
}

static void gather_source_files(struct annotator *annotator, struct string_pool *files)
{
	vector_for_each(pick, &annotator->table->picks.counts) {
		const struct source_frame *frames;
		size_t count =
			resolver_frame_sources(annotator->resolver, pick->count->frame, &frames);

		for (size_t i = 0; i < count; i++)
			if (frames[i].file)
				string_pool_keep(files, frames[i].file);
	}
}

static void note_patterns(struct annotator *annotator, const struct string_list *patterns,
			  const struct string_pool *files)
{
	vector_for_each(pattern, patterns) {
		struct string_list alone = { .items = pattern, .count = 1 };
		bool matches = false;

		vector_for_each(file, &files->strings)
			matches |= path_is_listed(&alone, *file);
		if (!matches)
			note_add(annotator->table->query->notes,
				 "no source file with samples matches '%s'", *pattern);
	}
}

void annotator_note_unmatched_files(struct annotator *annotator)
{
	const struct annotation_options *options = annotator->options;
	scoped(string_pool) files = { 0 };

	if (!options->included_files.count && !options->excluded_files.count)
		return;
	gather_source_files(annotator, &files);
	note_patterns(annotator, &options->included_files, &files);
	note_patterns(annotator, &options->excluded_files, &files);
}

void listing_clear(struct listing *listing)
{
	vector_for_each(line, &listing->lines)
		vector_clear(&line->functions);
	vector_clear(&listing->lines);
	error_free(take(listing->obstacle));
}
