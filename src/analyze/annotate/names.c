#include "names.h"

#include <fnmatch.h>
#include <string.h>

#include "xperf/base/text.h"

#define SUGGESTIONS 5

/* "step" stands for "void mesh::step<int>(int)" and "step.constprop.0", but not for "f(step)". */
static bool is_called(const char *name, const char *typed)
{
	size_t length = strlen(typed);
	int depth = 0;

	if (strpbrk(typed, "*?") && fnmatch(typed, name, FNM_NOESCAPE) == 0)
		return true;
	for (const char *next = name; *next; next++) {
		bool starts_word = next == name || (!depth && strchr(": ", next[-1]));

		if (starts_word && strncmp(next, typed, length) == 0 &&
		    (strchr("(<.[@", next[length]) || text_starts_with(next + length, " [") ||
		     text_starts_with(next + length, " (") ||
		     text_starts_with(next + length, " /")))
			return true;
		depth += (*next == '(' || *next == '<') - (depth && (*next == ')' || *next == '>'));
	}
	return false;
}

static bool has_name(struct annotator *annotator, const struct row *function, const char *typed)
{
	const char *raw = symbolizer_symbol(annotator->symbolizer, function->key.symbol)->raw_name;

	return is_called(function->symbol, typed) || (raw && strcmp(raw, typed) == 0);
}

/* Whether it has samples in an inlined function, or in a source file, of that name. */
static bool has_inside(struct annotator *annotator, const struct row *function, const char *typed)
{
	vector_for_each(address, &function->parts) {
		const struct source_frame *frames;
		size_t count =
			resolver_frame_sources(annotator->resolver, (*address)->key.frame, &frames);

		for (size_t i = 0; i < count; i++) {
			const char *name =
				frames[i].function
					? symbolizer_demangle(annotator->symbolizer,
							      annotator_image(annotator, function),
							      frames[i].function)
					: NULL;

			if ((name && is_called(name, typed)) ||
			    (frames[i].file && fnmatch(path_base_name(typed),
						       path_base_name(frames[i].file), 0) == 0))
				return true;
		}
	}
	return false;
}

static void suggest(const struct table *table, const char *part, struct string_list *names)
{
	vector_for_each(function, &table->rows)
		if (names->count < SUGGESTIONS && strcasestr((*function)->symbol, part))
			note_add(names, "%.60s", (*function)->symbol);
}

static struct error *explain_unknown(const struct table *table, const char *typed)
{
	struct error *err = error_new("no function or file with samples is called '%s'", typed);
	scoped(string_list) names = { 0 };

	suggest(table, typed, &names);

	const char *lead = names.count ? "these come close" : "the hottest functions are";

	if (!names.count)
		suggest(table, "", &names);

	autofree char *listed = string_list_join(&names, ", ");

	error_set_cause(err, "%s: %s", lead, listed);
	return error_set_remedy(err, "'xperf report -l' lists them all");
}

static bool mark(struct annotator *annotator, const char *typed, typeof(has_name) *test,
		 bool *chosen)
{
	const struct row_list *rows = &annotator->table->rows;
	bool found = false;

	for (size_t i = 0; i < rows->count; i++)
		if (test(annotator, rows->items[i], typed))
			found = chosen[i] = true;
	return found;
}

struct error *annotate_choose(struct annotator *annotator, struct row_list *functions)
{
	const struct string_list *names = &annotator->options->names;
	const struct row_list *rows = &annotator->table->rows;
	autofree bool *chosen = xcalloc(rows->count, sizeof(*chosen));

	vector_for_each(typed, names)
		if (!mark(annotator, *typed, has_name, chosen) &&
		    !mark(annotator, *typed, has_inside, chosen))
			return explain_unknown(annotator->table, *typed);
	for (size_t i = 0; i < rows->count; i++)
		if (chosen[i] || !names->count)
			vector_push(functions, rows->items[i]);
	return NULL;
}
