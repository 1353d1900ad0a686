#include "xperf/present/tty/annotation.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fields.h"
#include "heading.h"
#include "xperf/base/text.h"
#include "xperf/present/text/ratio_text.h"
#include "xperf/present/text/source_line.h"

#define BAR_WIDTH 4
#define NARROWEST_RATIO 8

struct page {
	struct printer *printer;
	const struct table *table;
	const struct listing *listing;
	int place_width; /* of the line numbers or addresses */
	bool has_instructions;
	double largest;
};

static int share_width(const struct page *page, size_t column)
{
	size_t title =
		page->table->columns.count > 1 ? strlen(column_title(page->table, column).text) : 0;

	return MAX(SHARE_WIDTH - 1, (int)title);
}

static int ratio_width(const struct ratio *ratio)
{
	return MAX(NARROWEST_RATIO, (int)strlen(ratio->metric->definition.name));
}

static void print_titles(struct page *page)
{
	const struct table *table = page->table;
	struct area area = printer_line(page->printer);
	int x = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		x = area_print(area, x, STYLE_DIM, "%*s ", share_width(page, i),
			       table->columns.count > 1 ? column_title(table, i).text : "Share");
		if (page->listing->has_inlined)
			x = area_print(area, x, STYLE_DIM, "Inlined ");
	}
	for (size_t i = 0; i < table_ratio_count(table); i++)
		x = area_print(area, x, STYLE_DIM, "%*s ",
			       ratio_width(&table->ratios->list.items[i]),
			       table->ratios->list.items[i].metric->definition.name);
	printer_end_line(page->printer);
}

/* Draws a line's figures, and what says where it is. Returns the rest of the line. */
static struct area draw_margin(struct page *page, const struct figure *self,
			       const struct figure *inlined, const char *place)
{
	const struct table *table = page->table;
	struct area area = printer_line(page->printer);
	int x = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		x = area_print(area, x, STYLE_PLAIN, "%*s ", share_width(page, i),
			       share_phrase(self ? &self[i] : NULL).text);
		if (page->listing->has_inlined)
			x = draw_share(area, x + 1, inlined ? &inlined[i] : NULL);
	}
	for (size_t i = 0; i < table_ratio_count(table); i++) {
		const struct ratio *ratio = &table->ratios->list.items[i];
		double value = self ? ratio_value(ratio, self) : NAN;

		x = area_print(area, x, STYLE_PLAIN, "%*s ", ratio_width(ratio),
			       isnan(value) ? "" : phrase_ratio(value).text);
	}
	x = draw_bar(area, x, BAR_WIDTH, self && *place ? self->percent : 0, page->largest);
	return area_after(area, area_print(area, x, STYLE_DIM, "%*s │ ", page->place_width, place));
}

static struct phrase place_of(const struct page *page, const struct code_line *line)
{
	struct phrase place = { "" };

	if (line->kind == CODE_INSTRUCTION)
		snprintf(place.text, sizeof(place.text), "%" PRIx64, line->vaddr);
	else if (line->kind == CODE_SOURCE && !page->has_instructions)
		snprintf(place.text, sizeof(place.text), line->number ? "%" PRIu32 : "?",
			 line->number);
	return place;
}

static void draw_name(struct area area, int x, enum style style, const char *name)
{
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	string_list_add(&names, "%s", name);
	fit_names(area.canvas, &names, area.width - x, &fitted);
	area_print(area, x, style, "%s", fitted.items[0]);
}

static void draw_source(const struct page *page, struct area area, const struct code_line *line)
{
	scoped(buffer) text = { 0 };
	bool is_hot = line->self && line->self->percent * 2 > page->largest;

	if (line->text)
		line_source(&text,
			    line->text + (page->has_instructions ? strspn(line->text, " \t") : 0),
			    TABS_EXPANDED);
	if (page->has_instructions)
		area_print(area, 0, STYLE_COOL, "%s:%" PRIu32 "  %s", path_base_name(line->file),
			   line->number, buffer_text(&text));
	else if (line->text || line->number)
		area_print(area, 0, is_hot ? STYLE_BOLD : STYLE_PLAIN, "%s", buffer_text(&text));
	else
		area_print(area, 0, STYLE_DIM, "(code that belongs to no one line)");
}

static void print_line(struct page *page, const struct code_line *line)
{
	struct phrase place = place_of(page, line);
	struct area area = draw_margin(page, *place.text ? line->self : NULL,
				       *place.text ? line->inlined : NULL, place.text);

	if (line->kind == CODE_INSTRUCTION) {
		area_print(area, 2,
			   line->self && line->self->percent * 2 > page->largest ? STYLE_BOLD
										 : STYLE_PLAIN,
			   "%s", line->text);
	} else if (line->kind == CODE_GAP) {
		area_print(area, 0, STYLE_DIM, "…");
	} else if (line->kind == CODE_PLACE && line->inlined_function) {
		draw_name(area,
			  area_print(area, 0, STYLE_COOL,
				     "%s, inlined: ", path_base_name(line->file)),
			  STYLE_COOL, line->inlined_function);
	} else if (line->kind == CODE_PLACE) {
		area_print(area, 0, STYLE_COOL, "%s", line->file);
	} else {
		draw_source(page, area, line);
	}
	printer_end_line(page->printer);
}

static void print_remark(struct page *page, const struct figure *figures, const char *text)
{
	if (!figures)
		return;
	area_print(draw_margin(page, figures, NULL, ""), 0, STYLE_DIM, "%s", text);
	printer_end_line(page->printer);
}

static void print_name(struct page *page)
{
	const struct listing *listing = page->listing;
	struct area area = draw_margin(page, listing->total, NULL, "");

	if (listing->image)
		area.width = area_print_right(area, STYLE_DIM, "  %.20s",
					      path_base_name(listing->image));
	draw_name(area, 0, STYLE_BOLD, listing->found_at ?: listing->name);
	printer_end_line(page->printer);
}

static void print_listing(struct printer *printer, const struct table *table,
			  const struct listing *listing)
{
	struct page page = { .printer = printer, .table = table, .listing = listing };

	vector_for_each(line, &listing->lines)
		page.has_instructions |= line->kind == CODE_INSTRUCTION;
	vector_for_each(line, &listing->lines) {
		int width = (int)strlen(place_of(&page, line).text);

		page.place_width = MAX(page.place_width, width);
		if (width && line->self)
			page.largest = MAX(page.largest, line->self->percent);
	}
	printer_skip_line(printer);
	print_titles(&page);
	print_name(&page);
	vector_for_each(line, &listing->lines)
		print_line(&page, line);
	print_remark(&page, listing->left_out, "on other lines; name the function to see them");
	if (listing->obstacle)
		printer_paragraph(printer, STYLE_DIM, "Not shown: %s%s%s",
				  error_cause(listing->obstacle),
				  *error_remedy(listing->obstacle) ? "; " : "",
				  error_remedy(listing->obstacle));
	else
		print_remark(&page, listing->unplaced, "on no known line");
}

void render_tty_annotation(FILE *out, const struct display *display,
			   const struct annotation *annotation, size_t notes)
{
	scoped(printer) printer = printer_begin(out, display);

	heading_print(&printer, &annotation->table, NULL, notes);
	vector_for_each(listing, &annotation->listings)
		print_listing(&printer, &annotation->table, listing);
}
