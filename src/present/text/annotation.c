#include "xperf/present/text/annotation.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/text.h"
#include "xperf/present/text/ratio_text.h"
#include "xperf/present/text/source_line.h"
#include "xperf/present/text/text.h"
#include "xperf/present/text/text_line.h"

enum {
	SELF_WIDTH = 16,
	INLINED_WIDTH = 10,
	LINE_NUMBER_WIDTH = 6,
	ADDRESS_WIDTH = 7,
};

struct page {
	FILE *out;
	const struct table *table;
	const struct listing *listing;
	int place_width; /* of the column of line numbers or addresses */
	bool has_instructions;
	struct buffer line;
};

/* Starts a line with its figures, and then what says where it is. */
static void put_margin(struct page *page, const struct figure *self, const struct figure *inlined,
		       const char *place)
{
	for (size_t i = 0; i < page->table->columns.count; i++) {
		if (self && self[i].samples)
			buffer_printf(&page->line, "%8" PRIu64 " %s ", self[i].samples,
				      percent_text(self[i].percent).text);
		else
			line_repeat(&page->line, ' ', SELF_WIDTH + 1);
		if (page->listing->has_inlined)
			buffer_printf(&page->line, "%*s ", INLINED_WIDTH - 1,
				      inlined && inlined[i].samples
					      ? percent_text(inlined[i].percent).text
					      : "");
	}
	line_ratios(&page->line, page->table, self);
	buffer_printf(&page->line, "%*s | ", page->place_width, place);
}

static void print_titles(struct page *page)
{
	const struct table *table = page->table;
	int width = SELF_WIDTH + (page->listing->has_inlined ? INLINED_WIDTH : 0);
	scoped(string_list) titles = { 0 };

	if (table->columns.count > 1) {
		column_titles(table, width, &titles);
		vector_for_each(title, &titles)
			buffer_printf(&page->line, "%*s ", width, *title);
		line_end(&page->line, page->out);
	}
	for (size_t i = 0; i < table->columns.count; i++)
		buffer_printf(&page->line, "%8s %7s %s", "samples", "%",
			      page->listing->has_inlined ? "inlined % " : "");
	line_ratio_titles(&page->line, table);
	buffer_printf(&page->line, "%*s |", page->place_width,
		      page->has_instructions ? "address" : "line");
	line_end(&page->line, page->out);
}

static void put_source(struct page *page, const struct code_line *line)
{
	char number[16] = "?";

	if (line->number)
		snprintf(number, sizeof(number), "%" PRIu32, line->number);
	put_margin(page, line->self, line->inlined, number);
	if (line->text)
		line_source(&page->line, line->text, TABS_EXPANDED);
	else if (!line->number)
		line_text(&page->line, "(code that belongs to no one line)");
}

static void put_source_among_instructions(struct page *page, const struct code_line *line)
{
	put_margin(page, NULL, NULL, "");
	line_text(&page->line, "%s:%" PRIu32, path_base_name(line->file), line->number);
	if (line->inlined_function)
		line_text(&page->line, " (inlined %s)", line->inlined_function);
	if (line->text) {
		line_text(&page->line, "  ");
		line_source(&page->line, line->text + strspn(line->text, " \t"), TABS_EXPANDED);
	}
}

static void print_line(struct page *page, const struct code_line *line)
{
	char address[24];

	if (line->kind == CODE_INSTRUCTION) {
		snprintf(address, sizeof(address), "%" PRIx64, line->vaddr);
		put_margin(page, line->self, NULL, address);
		line_text(&page->line, "    %s", line->text);
	} else if (line->kind == CODE_GAP) {
		put_margin(page, NULL, NULL, "...");
	} else if (line->kind == CODE_PLACE) {
		put_margin(page, NULL, NULL, "");
		if (line->inlined_function)
			line_text(&page->line, "--- %s, inlined from %s", line->inlined_function,
				  line->file);
		else
			line_text(&page->line, "--- %s", line->file);
	} else if (page->has_instructions) {
		put_source_among_instructions(page, line);
	} else {
		put_source(page, line);
	}
	line_end(&page->line, page->out);
}

static void print_remark(struct page *page, const struct figure *figures, const char *text)
{
	put_margin(page, figures, NULL, "");
	line_text(&page->line, "(%s)", text);
	line_end(&page->line, page->out);
}

static void print_listing(FILE *out, const struct table *table, const struct listing *listing)
{
	struct page page = {
		.out = out, .table = table, .listing = listing, .place_width = LINE_NUMBER_WIDTH
	};

	vector_for_each(line, &listing->lines)
		page.has_instructions |= line->kind == CODE_INSTRUCTION;
	if (page.has_instructions)
		page.place_width =
			MAX(ADDRESS_WIDTH, snprintf(NULL, 0, "%" PRIx64, listing->vaddr));
	fputc('\n', out);
	print_titles(&page);
	put_margin(&page, listing->total, NULL, "total");
	line_text(&page.line, "%s", listing->found_at ?: listing->name);
	if (listing->image)
		line_text(&page.line, ", in %s", listing->image);
	line_end(&page.line, out);
	vector_for_each(line, &listing->lines)
		print_line(&page, line);
	if (listing->left_out)
		print_remark(&page, listing->left_out,
			     "spread over other lines; name the function to see them");
	if (listing->obstacle) {
		autofree char *reason =
			xasprintf("not shown: %s%s%s", error_cause(listing->obstacle),
				  *error_remedy(listing->obstacle) ? "; " : "",
				  error_remedy(listing->obstacle));

		print_remark(&page, NULL, reason);
	} else if (listing->unplaced) {
		print_remark(&page, listing->unplaced, "on no known line");
	}
	buffer_clear(&page.line);
}

void render_annotation(FILE *out, const struct annotation *annotation)
{
	scoped(string_list) preamble = { 0 };

	render_preamble(&annotation->table, &preamble);
	vector_for_each(line, &preamble)
		fprintf(out, "%s\n", *line);
	vector_for_each(listing, &annotation->listings)
		print_listing(out, &annotation->table, listing);
}
