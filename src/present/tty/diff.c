#include "xperf/present/tty/diff.h"

#include <string.h>

#include "printer.h"

#define NARROWEST_NAME 12
#define ROOMY_NAME 44 /* with more than this, there is room for the file too */
#define FILE_WIDTH 14

struct layout {
	int cost_width;
	bool has_own;
};

/* Returns the column after them. */
static int draw_figures(struct area area, const struct layout *layout,
			const struct diff_cells *cells, enum style verdict, enum style rest)
{
	int x = area_print(area, 0, verdict, "%-7s", cells->verdict);

	x = area_print(area, x, rest, "%*s %*s ", layout->cost_width, cells->costs[OLD].text,
		       layout->cost_width, cells->costs[NEW].text);
	x = area_print(area, x, verdict, "%7s ", cells->change.text);
	if (layout->has_own)
		x = area_print(area, x, rest, "%7s ", cells->own.text);
	return area_print(area, x, STYLE_DIM, "%6s ", cells->margin.text);
}

static void print_answer(struct printer *printer, const struct diff_report *report)
{
	scoped(string_list) answer = { 0 };

	diff_answer(report, &answer);
	vector_for_each(line, &answer)
		printer_paragraph(printer, line == answer.items ? STYLE_BOLD : STYLE_PLAIN, "%s",
				  *line);
	printer_skip_line(printer);
}

/* Returns the room for names. */
static int print_titles(struct printer *printer, const struct layout *layout)
{
	static const struct diff_cells titles = {
		"Verdict", { { "Old" }, { "New" } }, { "Change" }, { "Own" }, { "Margin" }, "", ""
	};

	/* A narrow window would clip the figures that are being measured. */
	printer->width = 2 * ROOMY_NAME;

	int x = draw_figures(printer_line(printer), layout, &titles, STYLE_DIM, STYLE_DIM);

	printer->width = MAX(printer->display->width, x + NARROWEST_NAME);

	struct area area = printer_line(printer);
	int room = printer->width - x;

	area_print(area, draw_figures(area, layout, &titles, STYLE_DIM, STYLE_DIM), STYLE_DIM,
		   "Function");
	if (room > ROOMY_NAME) {
		room -= FILE_WIDTH + 1;
		area_print(area, x + room + 1, STYLE_DIM, "File");
	}
	printer_end_line(printer);
	return room;
}

void render_tty_diff(FILE *out, const struct display *display, const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	scoped(printer) printer = printer_begin(out, display);
	struct layout layout = { diff_cost_width(diff) - 1, diff->steady_functions };
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	print_answer(&printer, report);

	int room = print_titles(&printer, &layout);

	for (size_t i = 0; i < diff->major_rows; i++)
		string_list_add(&names, "%s", diff->rows.items[i].symbol);
	fit_names(&printer.canvas, &names, room, &fitted);
	for (size_t i = 0; i < diff->major_rows; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		struct diff_cells cells = diff_cells_of(diff, row);
		struct area area = printer_line(&printer);
		int x = draw_figures(area, &layout, &cells,
				     row->verdict == VERDICT_SLOWER   ? STYLE_HOT
				     : row->verdict == VERDICT_FASTER ? STYLE_COOL
								      : STYLE_PLAIN,
				     STYLE_PLAIN);

		area_print(area, x, STYLE_PLAIN, "%s", fitted.items[i]);
		area_print(area, x + room + 1, STYLE_DIM, "%s", row->image);
		printer_end_line(&printer);
	}
	if (diff->rows.count == diff->major_rows)
		return;

	struct diff_cells cells = diff_cells_of_minor_rows(diff);
	struct area area = printer_line(&printer);

	area_print(area, draw_figures(area, &layout, &cells, STYLE_DIM, STYLE_DIM), STYLE_DIM,
		   "… %zu smaller", diff->rows.count - diff->major_rows);
	printer_end_line(&printer);
}
