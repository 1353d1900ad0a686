#include "name.h"

#include <string.h>

#include "xperf/base/text.h"

/* These two cut `text` short at a separator, and return what followed it, or NULL. */

static char *cut_first(char *text, const char *separator)
{
	char *found = strstr(text, separator);

	if (!found)
		return NULL;
	*found = '\0';
	return found + strlen(separator);
}

static char *cut_last(char *text, char separator)
{
	char *found = strrchr(text, separator);

	if (!found)
		return NULL;
	*found = '\0';
	return found + 1;
}

static bool read_number(const char *text, uint32_t *number)
{
	uint64_t value;

	/* They were printed as signed. */
	if (!text || !text_to_u64(text + (*text == '-'), &value) || value > UINT32_MAX)
		return false;
	*number = *text == '-' ? 0 - (uint32_t)value : (uint32_t)value;
	return true;
}

static bool read_number_or_all(const char *text, uint32_t *number)
{
	*number = NO_INDEX;
	return (text && strcmp(text, "all") == 0) || read_number(text, number);
}

static bool read_anonymous(char *text, struct string_pool *strings, struct oprofile_image *image)
{
	char *range = cut_last(text, '/');

	if (!range || !text_ends_with(text, "}"))
		return false;

	char *end = cut_last(range, '.');
	char *start = cut_last(range, '.');

	image->place = PLACE_ANONYMOUS;
	image->directory = string_pool_keep(strings, text);
	text[strlen(text) - 1] = '\0';
	image->name = string_pool_keep(strings, cut_first(text, ":") ?: "anon");
	return start && read_number(range, &image->tgid) && text_to_u64(start, &image->start) &&
	       text_to_u64(end, &image->end);
}

/* `whole` is the untouched path, in which `text` begins at `offset`. */
static bool read_image(char *text, const char *whole, size_t offset, struct string_pool *strings,
		       struct oprofile_image *image)
{
	if (text_starts_with(text, "{root}/")) {
		image->place = PLACE_ROOT;
		image->name = string_pool_keep(strings, text + strlen("{root}"));
		return true;
	}
	if (text_starts_with(text, "{kern}/")) {
		image->place = PLACE_KERNEL;
		image->name = string_pool_keep(strings, text + strlen("{kern}/"));
		return true;
	}
	if (!text_starts_with(text, "{anon") || !read_anonymous(text, strings, image))
		return false;

	autofree char *directory = xstrndup(whole, offset + strlen(image->directory));

	image->directory = string_pool_keep(strings, directory);
	return true;
}

static bool read_leaf(char *leaf, struct string_pool *strings, struct oprofile_name *name)
{
	if (!read_number_or_all(cut_last(leaf, '.'), &name->cpu) ||
	    !read_number_or_all(cut_last(leaf, '.'), &name->tid) ||
	    !read_number_or_all(cut_last(leaf, '.'), &name->tgid) ||
	    !read_number(cut_last(leaf, '.'), &name->unit_mask) ||
	    !read_number(cut_last(leaf, '.'), &name->period))
		return false;
	name->event = string_pool_keep(strings, leaf);
	return *leaf;
}

bool oprofile_name_parse(const char *path, struct string_pool *strings, struct oprofile_name *name)
{
	autofree char *copy = xstrdup(path);
	char *leaf = cut_last(copy, '/');
	char *image = cut_first(copy, "/{dep}/");
	char *callee = image ? cut_first(image, "/{cg}/") : NULL;

	*name = (struct oprofile_name){ 0 };
	return leaf && image && read_leaf(leaf, strings, name) &&
	       read_image(copy, path, 0, strings, &name->application) &&
	       read_image(image, path, (size_t)(image - copy), strings, &name->image) &&
	       (!callee ||
		read_image(callee, path, (size_t)(callee - copy), strings, &name->callee));
}
