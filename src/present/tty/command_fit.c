#include "command_fit.h"

#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

static char *shorten(const char *command, bool keeps_options)
{
	autofree char *copy = xstrdup(command);
	struct buffer kept = { 0 };
	bool is_in_gap = false;

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		bool is_option = *word == '-';
		bool is_dropped = is_option && !keeps_options;

		if (!is_dropped || !is_in_gap)
			buffer_printf(&kept, "%s%s", word == copy ? "" : " ",
				      is_dropped			    ? "…"
				      : is_option || !*path_base_name(word) ? word
									    : path_base_name(word));
		is_in_gap = is_dropped;
	}
	return buffer_take_text(&kept);
}

char *command_fit(const struct canvas *canvas, const char *command, int width)
{
	if (canvas_columns(canvas, command) <= width)
		return xstrdup(command);

	autofree char *shorter = shorten(command, true);

	return canvas_columns(canvas, shorter) <= width ? take(shorter) : shorten(command, false);
}
