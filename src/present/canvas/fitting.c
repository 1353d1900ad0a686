#include "xperf/present/canvas/fitting.h"

#include "xperf/base/vector.h"
#include "xperf/present/text/name_fit.h"

void fit_names(const struct canvas *canvas, const struct string_list *names, int width,
	       struct string_list *fitted)
{
	scoped(string_list) shown = { 0 };

	vector_for_each(name, names)
		vector_push(&shown, canvas_text(canvas, *name));
	names_fit((const char *const *)shown.items, shown.count, (size_t)MAX(width, 1), fitted);
}

/* The bytes of the first line of printable text. */
static size_t line_size(const char *text, size_t width)
{
	size_t size = 0;
	size_t at_space = 0;

	for (size_t columns = 0; text[size]; size++) {
		columns += name_columns((char[]){ text[size], '\0' });
		if (text[size] == ' ')
			at_space = size;
		if (columns > width)
			return at_space ?: size;
	}
	return size;
}

void wrap_text(struct area area, const char *lead, const char *text, struct string_list *lines)
{
	autofree char *shown = canvas_text(area.canvas, text);
	int indent = canvas_columns(area.canvas, lead);
	const char *next = shown;

	do {
		size_t size = line_size(next, (size_t)MAX(area.width - indent, 2));

		string_list_add(lines, "%*s%.*s", indent, next == shown ? lead : "", (int)size,
				next);
		next += size + (next[size] == ' ');
	} while (*next);
}
