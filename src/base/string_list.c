#include "xperf/base/string_list.h"

#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/vector.h"

void string_list_add(struct string_list *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vector_push(list, xvasprintf(format, args));
	va_end(args);
}

bool string_list_has(const struct string_list *list, const char *text)
{
	vector_for_each(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(struct string_list *list)
{
	vector_sort(list, compare_strings);
}

void string_list_clear(struct string_list *list)
{
	vector_for_each(item, list)
		free(*item);
	vector_clear(list);
}

char *string_list_join(const struct string_list *list, const char *separator)
{
	struct buffer joined = { 0 };

	for (size_t i = 0; i < list->count; i++)
		buffer_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
	return buffer_take_text(&joined);
}

void note_add(struct string_list *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *note = xvasprintf(format, args);
	va_end(args);
	if (!string_list_has(notes, note))
		vector_push(notes, take(note));
}

void note_error(struct string_list *notes, struct error *err)
{
	if (!err)
		return;
	autofree char *line = error_line(err);

	note_add(notes, "%s", line);
	error_free(err);
}
