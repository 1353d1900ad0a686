/* One function's lines or instructions, each with its share of the function's own samples. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "panes.h"
#include "xperf/base/text.h"
#include "xperf/present/text/source_line.h"

#define INDENT_STEP 8
#define BAR_WIDTH 5

struct sheet {
	const struct listing *listing;
	size_t column;
	bool has_instructions;
	int place_width; /* of the line numbers or addresses */
	int indent;
	double largest;
	size_t hottest;
};

static double heat(const struct sheet *sheet, size_t index)
{
	const struct code_line *line = &sheet->listing->lines.items[index];

	return line->self && (line->kind == CODE_INSTRUCTION || !sheet->has_instructions)
		       ? line->self[sheet->column].percent
		       : 0;
}

static struct phrase place_of(const struct code_line *line)
{
	struct phrase place = { "" };

	if (line->kind == CODE_INSTRUCTION)
		snprintf(place.text, sizeof(place.text), "%" PRIx64, line->vaddr);
	else if (line->kind == CODE_SOURCE && line->number)
		snprintf(place.text, sizeof(place.text), "%" PRIu32, line->number);
	return place;
}

static struct sheet open_sheet(const struct code_result *code, int indent)
{
	struct sheet sheet = { .listing = code->listing, .column = code->column, .indent = indent };

	vector_for_each(line, &sheet.listing->lines) {
		int width = (int)strlen(place_of(line).text);

		sheet.has_instructions |= line->kind == CODE_INSTRUCTION;
		sheet.place_width = MAX(sheet.place_width, width);
	}
	for (size_t i = 0; i < sheet.listing->lines.count; i++) {
		if (heat(&sheet, i) > sheet.largest) {
			sheet.largest = heat(&sheet, i);
			sheet.hottest = i;
		}
	}
	return sheet;
}

/* The caller frees it. */
static char *text_of(const struct sheet *sheet, const struct code_line *line)
{
	struct buffer text = { 0 };

	if (line->kind == CODE_GAP) {
		buffer_printf(&text, "…");
	} else if (line->kind == CODE_PLACE) {
		buffer_printf(&text, "%s%s%s", line->inlined_function ?: "",
			      line->inlined_function ? ", inlined from " : "",
			      path_base_name(line->file));
	} else if (line->kind == CODE_INSTRUCTION) {
		buffer_printf(&text, "  %s", line->text);
	} else if (sheet->has_instructions) {
		if (line->text)
			line_source(&text, line->text + strspn(line->text, " \t"), TABS_EXPANDED);
		buffer_printf(&text, "%s%s:%" PRIu32, line->text ? "  " : "",
			      path_base_name(line->file), line->number);
	} else if (line->text) {
		line_source(&text, line->text, TABS_EXPANDED);
	} else {
		buffer_printf(&text, "%s",
			      line->number ? "" : "(code that belongs to no one line)");
	}
	return buffer_take_text(&text);
}

static const char *skip_characters(const char *text, int count)
{
	for (; *text && (count > 0 || ((uint8_t)*text & 0xc0) == 0x80); text++)
		count -= ((uint8_t)*text & 0xc0) != 0x80;
	return text;
}

static void draw_line(struct area row, const struct sheet *sheet, size_t index, const char *search)
{
	const struct code_line *line = &sheet->listing->lines.items[index];
	autofree char *text = text_of(sheet, line);
	bool is_remark = sheet->has_instructions && line->kind == CODE_SOURCE;
	const struct figure *self = line->self && !is_remark ? &line->self[sheet->column] : NULL;

	if (line->kind == CODE_PLACE) {
		draw_heading(row, text);
		return;
	}

	int x = draw_share(row, 0, self);

	if (sheet->listing->has_inlined && !sheet->has_instructions)
		x = draw_share(row, x, line->inlined ? &line->inlined[sheet->column] : NULL);
	x = draw_bar(row, x, BAR_WIDTH, heat(sheet, index), sheet->largest);
	x = area_print(row, x, STYLE_DIM, "%*s │ ", sheet->place_width,
		       is_remark ? "" : place_of(line).text);
	draw_matching(row, x,
		      is_remark					? STYLE_COOL
		      : heat(sheet, index) * 2 > sheet->largest ? STYLE_BOLD
								: STYLE_PLAIN,
		      skip_characters(text, sheet->indent), search);
}

/* Returns how many lines it drew. */
static size_t draw_sheet(struct area area, const struct sheet *sheet, struct position *position,
			 const char *search)
{
	const struct listing *listing = sheet->listing;
	int height = area.height - 1;

	if (!position->key) {
		position->index = sheet->hottest;
		position->top = position->index - MIN(position->index, (size_t)MAX(height, 0) / 2);
	}

	size_t shown = position_scroll(position, listing->lines.count, height);
	int x = area_print(area, 1, STYLE_DIM, "%s of its own samples",
			   listing->has_inlined && !sheet->has_instructions
				   ? "Each line's share, and its inlined calls',"
			   : sheet->has_instructions ? "Each instruction's share"
						     : "Each line's share");

	if (listing->unplaced)
		area_print(area, x, STYLE_DIM, "; %.1f%% on none",
			   listing->unplaced[sheet->column].percent);
	for (size_t i = 0; i < shown; i++)
		draw_line(area_row(area, (int)i + 1), sheet, position->top + i, search);
	return shown;
}

/* NULL after drawing why there is none. */
static const struct code_result *code_to_draw(struct browser *browser, struct area area,
					      const struct function_id *function,
					      enum browser_effort effort)
{
	bool wants_assembly = browser->place.wants_assembly;

	if (!function->name) {
		draw_notice(area, "Choose a function first.");
		return NULL;
	}
	if (!results_has_code(&browser->results, function, wants_assembly) &&
	    !may_spend(browser, effort)) {
		draw_notice(area, effort == EFFORT_PANE ? "Reading…" : "");
		return NULL;
	}

	const struct code_result *code = results_code(&browser->results, function, wants_assembly);

	if (code->err)
		draw_error(area, code->err);
	return code->err ? NULL : code;
}

void draw_source_preview(struct browser *browser, struct area area,
			 const struct function_id *function)
{
	const struct code_result *code = code_to_draw(browser, area, function, EFFORT_ALL);

	if (!code)
		return;

	struct sheet sheet = open_sheet(code, 0);

	draw_sheet(area, &sheet, &(struct position){ 0 }, "");
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	const struct function_id *function = &browser->place.function;
	const struct code_result *code = code_to_draw(browser, area, function, EFFORT_PANE);
	struct position *position = pane_position(browser);

	browser->pointed = *function;
	browser->page = area.height - 1;
	if (!code) {
		area_print(detail, 1, STYLE_BOLD, "%s", function->name ?: "");
		return;
	}

	struct sheet sheet = open_sheet(code, browser->place.indent);

	if (draw_sheet(area, &sheet, position, browser->place.search))
		area_restyle(area_row(area, (int)(position->index - position->top) + 1),
			     STYLE_CURSOR);
	draw_detail(detail, code->annotation.table.columns.items[code->column].event.event,
		    function->name, path_base_name(function->path),
		    &code->listing->total[code->column]);
}

static const struct code_result *shown_code(struct browser *browser)
{
	const struct place *place = &browser->place;
	const struct code_result *code =
		place->function.name
			? results_code(&browser->results, &place->function, place->wants_assembly)
			: NULL;

	return code && !code->err && code->listing->lines.count ? code : NULL;
}

static bool press(struct browser *browser, int key)
{
	const struct code_result *code = shown_code(browser);
	struct place *place = &browser->place;
	struct position *position = pane_position(browser);

	if (key == 'a' || key == PRESS_ENTER) {
		if (code && !place->wants_assembly && open_sheet(code, 0).has_instructions) {
			browser_say(browser,
				    "its source cannot be found, so there is only assembly");
			return true;
		}
		place->wants_assembly = !place->wants_assembly;
		*position = (struct position){ 0 };
	} else if (code &&
		   position_move(position, key, code->listing->lines.count, browser->page)) {
		position->key = 1;
	} else if (key == PRESS_RIGHT || (key == PRESS_LEFT && place->indent)) {
		place->indent += key == PRESS_RIGHT ? INDENT_STEP : -INDENT_STEP;
	} else {
		return false;
	}
	return true;
}

/* Whether line `a` comes after `b` when they are ranked hottest first. */
static bool ranks_after(const struct sheet *sheet, size_t a, size_t b)
{
	return heat(sheet, a) < heat(sheet, b) || (heat(sheet, a) == heat(sheet, b) && a > b);
}

/* The next cooler or hotter line that has samples; else the hottest. */
static size_t next_by_heat(const struct sheet *sheet, size_t from, int step)
{
	size_t best = SIZE_MAX;

	for (size_t i = 0; heat(sheet, from) > 0 && i < sheet->listing->lines.count; i++)
		if (i != from && heat(sheet, i) > 0 && ranks_after(sheet, i, from) == (step > 0) &&
		    (best == SIZE_MAX || ranks_after(sheet, best, i) == (step > 0)))
			best = i;
	return best == SIZE_MAX ? sheet->hottest : best;
}

static bool find(struct browser *browser, int step)
{
	const struct code_result *code = shown_code(browser);
	struct position *position = pane_position(browser);
	const char *search = browser->place.search;

	if (!code)
		return false;

	struct sheet sheet = open_sheet(code, 0);
	size_t count = sheet.listing->lines.count;
	size_t from = MIN(position->index, count - 1);

	position->key = 1;
	if (!*search && step)
		position->index = next_by_heat(&sheet, from, step);
	for (size_t i = step ? 1 : 0; *search && i <= count; i++) {
		size_t index = (from + (step < 0 ? count - i : i)) % count;
		autofree char *text = text_of(&sheet, &sheet.listing->lines.items[index]);

		if (name_matches(text, search)) {
			position->index = index;
			return true;
		}
	}
	return !*search;
}

const struct pane_type source_pane = {
	"Source", "a|source, assembly|n|next hottest|c|calls|Esc|back|/|search|", draw, press, find
};
