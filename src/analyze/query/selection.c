#include "xperf/analyze/query/selection.h"

#include <string.h>
#include <unistd.h>

#include "xperf/base/text.h"

enum value_kind {
	VALUE_NAME,
	VALUE_PATH,
	VALUE_NUMBER
};

struct tag {
	const char *name;
	enum value_kind kind;
	size_t list_offset;
};

/* The tags that are not those of dimensions. The last one takes every other word. */
static const struct tag tags[] = {
	{ "session", VALUE_NAME, offsetof(struct selection, sessions) },
	{ "session-exclude", VALUE_NAME, offsetof(struct selection, excluded_sessions) },
	{ "event", VALUE_NAME, offsetof(struct selection, events) },
	{ "count", VALUE_NUMBER, offsetof(struct selection, periods) },
	{ "unit-mask", VALUE_NUMBER, offsetof(struct selection, unit_masks) },
	{ "image", VALUE_PATH, offsetof(struct selection, applications) },
	{ "lib-image", VALUE_PATH, offsetof(struct selection, images) },
	{ "image-exclude", VALUE_PATH, offsetof(struct selection, excluded_files) },
	{ NULL, VALUE_PATH, offsetof(struct selection, files) },
};

void selection_add_path(struct string_list *paths, const char *path)
{
	autofree char *resolved = realpath(path, NULL);
	autofree char *directory = getcwd(NULL, 0);

	string_list_add(paths, "%s", path);
	if (resolved)
		string_list_add(paths, "%s", resolved);
	if (directory && *path != '/')
		string_list_add(paths, "%s/%s", strcmp(directory, "/") != 0 ? directory : "",
				text_starts_with(path, "./") ? path + 2 : path);
}

static struct error *set_archive(struct selection *selection, const char *path)
{
	if (!*path)
		return error_new("'archive:' has an empty value");
	if (selection->archive && strcmp(selection->archive, path) != 0)
		return error_set_remedy(error_new("only one archive can be read at a time"),
					"compare two with: -l { archive:OLD } { archive:NEW }");
	if (!selection->archive)
		selection->archive = xstrdup(path);
	return NULL;
}

static bool has_tag(const char *word, const char *name)
{
	return name && text_starts_with(word, name) && word[strlen(name)] == ':';
}

/* Gives the list that the word adds to. */
static void *find_tag(struct selection *selection, const char *word, struct tag *tag)
{
	for (size_t i = 0; i < dimension_count; i++) {
		if (!has_tag(word, dimensions[i].tag))
			continue;
		*tag = (struct tag){ .name = dimensions[i].tag,
				     .kind = dimensions[i].id_of ? VALUE_NUMBER : VALUE_NAME };
		if (tag->kind == VALUE_NUMBER)
			return &selection->wanted[i].ids;
		return &selection->wanted[i].texts;
	}
	*tag = tags[0];
	for (size_t i = 1; tag->name && !has_tag(word, tag->name); i++)
		*tag = tags[i];
	return (char *)selection + tag->list_offset;
}

struct error *selection_add_word(struct selection *selection, const char *word)
{
	struct tag tag;
	void *list = find_tag(selection, word, &tag);
	scoped(string_list) values = { 0 };
	uint64_t number;

	if (text_starts_with(word, "archive:"))
		return set_archive(selection, word + strlen("archive:"));
	if (tag.name)
		text_split_list(word + strlen(tag.name) + 1, ',', &values);
	else
		string_list_add(&values, "%s", word);
	vector_for_each(value, &values) {
		if (!**value)
			return error_new("'%s' has an empty value", word);
		if (tag.kind == VALUE_PATH)
			string_list_add(&selection->typed_paths, "%s", *value);
		if (tag.kind == VALUE_NAME)
			string_list_add(list, "%s", *value);
		else if (tag.kind == VALUE_PATH)
			selection_add_path(list, *value);
		else if (text_to_count(*value, &number))
			vector_push((struct number_list *)list, number);
		else if (strcmp(*value, "all") != 0 || values.count > 1)
			return error_new("%s: takes numbers, and '%s' is not one", tag.name,
					 *value);
	}
	return NULL;
}

/* An empty text leaves the time alone. */
static bool parse_moment(const char *text, uint64_t *time_ns)
{
	return !text[strspn(text, " ")] || text_to_duration(text, time_ns);
}

/* People write a range with any of these. */
static size_t find_separator(const char *text, size_t *length)
{
	const char *dots = strstr(text, "..");

	*length = dots ? strlen("..") : 1;
	return dots ? (size_t)(dots - text) : strcspn(text, ":,-");
}

struct error *selection_set_time(struct selection *selection, const char *text)
{
	struct time_range range = { .to_ns = UINT64_MAX, .is_set = true };
	size_t length;

	if (!text)
		return NULL;

	size_t at = find_separator(text, &length);
	autofree char *from = xasprintf("%.*s", (int)at, text);

	if (!text[at] || !parse_moment(from, &range.from_ns) ||
	    !parse_moment(text + at + length, &range.to_ns))
		return error_set_remedy(error_new("--time cannot be '%s'", text),
					"give FROM:TO since the start of the run, such as 2:3.5 "
					"(seconds), 500ms: or :10m");
	if (range.from_ns >= range.to_ns)
		return error_set_remedy(error_new("--time %s does not end after it begins", text),
					"give FROM:TO, both since the start of the run");
	selection->time = range;
	return NULL;
}

/* The length of "operator<<", "operator," or the like, if that is what `text` begins with. */
static size_t operator_length(const char *text)
{
	const size_t length = strlen("operator");

	if (!text_starts_with(text, "operator"))
		return 0;
	return text[length] == ',' ? length + 1 : length + strspn(text + length, "<>=-");
}

/* The length of the first name in a list. A C++ name has commas of its own, inside its brackets.
 * Brackets that are never closed, as in the pattern "vector<*", hold none. */
static size_t name_length(const char *text)
{
	size_t first_comma = 0;
	size_t depth = 0;
	size_t i = 0;

	for (; text[i]; i++) {
		size_t skipped =
			text_starts_with(text + i, "\\,") || text_starts_with(text + i, "->")
				? 2
				: operator_length(text + i);

		if (skipped)
			i += skipped - 1;
		else if (text[i] == ',' && !depth)
			return i;
		else if (text[i] == ',')
			first_comma = first_comma ?: i;
		else if (strchr("(<[{", text[i]))
			depth++;
		else if (depth && strchr(")>]}", text[i]))
			depth--;
	}
	return depth && first_comma ? first_comma : i;
}

void selection_split_symbols(const char *text, struct string_list *names)
{
	while (*text) {
		size_t length = name_length(text);
		autofree char *escaped = xstrndup(text, length);
		scoped(string_list) pieces = { 0 };

		/* Splitting and joining again takes the backslashes off the commas. */
		text_split(escaped, ',', &pieces);

		autofree char *name = string_list_join(&pieces, ",");

		text_trim(name);
		if (*name)
			string_list_add(names, "%s", name);
		text += length + (text[length] == ',');
	}
}

void selection_add_symbols(struct string_list *symbols, const char *text)
{
	size_t before = symbols->count;

	selection_split_symbols(text, symbols);
	/* A runtime may give its generated code any name, so the whole text may be one too. */
	if (symbols->count != before + 1)
		string_list_add(symbols, "%s", text);
}

void selection_clear(struct selection *selection)
{
	for (const struct tag *tag = tags; tag < tags + ARRAY_SIZE(tags); tag++) {
		void *list = (char *)selection + tag->list_offset;

		if (tag->kind == VALUE_NUMBER)
			vector_clear((struct number_list *)list);
		else
			string_list_clear(list);
	}
	for (size_t i = 0; i < dimension_count; i++) {
		vector_clear(&selection->wanted[i].ids);
		string_list_clear(&selection->wanted[i].texts);
	}
	free(take(selection->archive));
	string_list_clear(&selection->typed_paths);
	string_list_clear(&selection->symbols);
	string_list_clear(&selection->excluded_symbols);
	string_list_clear(&selection->focus);
	selection->time = (struct time_range){ 0 };
}
