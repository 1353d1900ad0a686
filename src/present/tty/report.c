#include "xperf/present/tty/report.h"

#include <inttypes.h>

#include "grid.h"
#include "heading.h"

#define LONGEST_LIST 8
#define MOST_PORTIONS 4
#define BAR_WIDTH 7
#define LEAST_FUNCTIONS 5
#define LINES_AROUND 14 /* for the heading, the programs, the notes and the prompt */

static void print_portion(struct printer *printer, const struct dimension *dimension,
			  const struct portion *portion, double full_percent)
{
	struct area area = printer_line(printer);
	int x = draw_bar(area, draw_share(area, 0, &portion->figure), BAR_WIDTH,
			 portion->figure.percent, full_percent);

	x = area_print(area, x, STYLE_PLAIN, "%s ", dimension->name);
	if (portion->id != NO_INDEX)
		x = area_print(area, x, STYLE_PLAIN, "%" PRIu32 " ", portion->id);
	area_print(area, x, STYLE_PLAIN, "%s", portion->text);
	printer_end_line(printer);
}

static void print_division(struct printer *printer, const struct tty_division *division,
			   bool shows_all)
{
	const struct dimension *dimension = division->dimension;
	const struct breakdown *breakdown = &division->breakdown;
	size_t count = breakdown->portions.count;
	size_t shown = shows_all || count <= MOST_PORTIONS + 1 ? count : MOST_PORTIONS;

	if (count < 2)
		return;
	if (breakdown->event)
		printer_paragraph(printer, STYLE_DIM, "Shares of %s:", breakdown->event);
	for (size_t i = 0; i < shown; i++)
		print_portion(printer, dimension, &breakdown->portions.items[i],
			      breakdown->portions.items->figure.percent);
	if (shown < count)
		printer_paragraph(printer, STYLE_DIM,
				  "… %zu more; -t 0 shows all, and %s:ID picks one", count - shown,
				  dimension->tag);
	printer_skip_line(printer);
}

void render_tty_report(FILE *out, const struct tty_report *shown)
{
	const struct report *report = &shown->report;
	scoped(printer) printer = printer_begin(out, shown->display);
	struct grid_options options = { report->with_header, SIZE_MAX,
					shown->shows_all ? SIZE_MAX : LONGEST_LIST };

	if (report->with_header) {
		heading_print(&printer, report->table,
			      report->sessions->count == 1 ? report->sessions->items[0] : NULL,
			      report->notes->count);
		printer_skip_line(&printer);
	}
	if (shown->hottest) {
		int room = shown->display->height - LINES_AROUND;

		grid_print(&printer, shown->hottest,
			   (struct grid_options){ true, (size_t)MAX(room, LEAST_FUNCTIONS), 0 });
		if (shown->hottest->rows.count > (size_t)MAX(room, LEAST_FUNCTIONS))
			printer_paragraph(&printer, STYLE_DIM, "… -l lists all %s functions",
					  grouped_number(shown->hottest->rows.count).text);
		printer_skip_line(&printer);
	}
	for (size_t i = 0; i < ARRAY_SIZE(shown->divisions); i++)
		print_division(&printer, &shown->divisions[i], shown->shows_all);
	grid_print(&printer, report->table, options);
}

void render_tty_hottest(FILE *out, const struct display *display, const struct table *table,
			size_t count)
{
	scoped(printer) printer = printer_begin(out, display);

	grid_print(&printer, table, (struct grid_options){ true, count, 0 });
}
