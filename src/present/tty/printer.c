#include "printer.h"

#include <wchar.h>

#include "xperf/base/buffer.h"
#include "xperf/base/vector.h"

/* Only the terminal's own eight colours, which suit its background. */
static const char *const attributes[STYLE_COUNT] = {
	[STYLE_DIM] = "2",   [STYLE_BOLD] = "1", [STYLE_WARNING] = "33", [STYLE_COOL] = "36",
	[STYLE_WARM] = "33", [STYLE_HOT] = "31", [STYLE_KEY] = "1",
};

struct printer printer_begin(FILE *out, const struct display *display)
{
	return (struct printer){ .out = out,
				 .display = display,
				 .canvas.is_ascii = !display_choose_utf8(),
				 .width = display->width };
}

void printer_clear(struct printer *printer)
{
	canvas_clear(&printer->canvas);
}

struct area printer_line(struct printer *printer)
{
	canvas_resize(&printer->canvas, printer->width, 1);
	return canvas_area(&printer->canvas);
}

void printer_end_line(struct printer *printer)
{
	const struct cell *cell = printer->canvas.cells;
	const struct cell *end = cell + printer->canvas.width;
	const char *current = NULL;

	while (end > cell && end[-1].code == ' ')
		end--;
	for (; cell < end; cell++) {
		const char *wanted = printer->display->has_colour ? attributes[cell->style] : NULL;

		if (wanted != current && cell->code != ' ') {
			fprintf(printer->out, wanted ? "\033[0;%sm" : "\033[m", wanted);
			current = wanted;
		}
		if (cell->code >= 0x80)
			fprintf(printer->out, "%lc", (wint_t)cell->code);
		else if (cell->code)
			fputc((int)cell->code, printer->out);
	}
	fputs(current ? "\033[m\n" : "\n", printer->out);
}

void printer_skip_line(struct printer *printer)
{
	fputc('\n', printer->out);
}

void printer_paragraph(struct printer *printer, enum style style, const char *format, ...)
{
	scoped(string_list) lines = { 0 };
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);

	wrap_text(printer_line(printer), "", text, &lines);
	vector_for_each(line, &lines) {
		area_print(printer_line(printer), 0, style, "%s", *line);
		printer_end_line(printer);
	}
}
