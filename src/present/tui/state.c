#include "state.h"

#include <string.h>

#define HISTORY_LIMIT 256

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list args;

	free(browser->message);
	va_start(args, format);
	browser->message = xvasprintf(format, args);
	va_end(args);
}

void remember_place(struct browser *browser)
{
	struct place *places = browser->history.items;

	if (browser->history.count == HISTORY_LIMIT)
		memmove(places, places + 1, --browser->history.count * sizeof(*places));
	vector_push(&browser->history, browser->place);
}

bool go_back(struct browser *browser)
{
	if (!browser->history.count)
		return false;
	browser->place = browser->history.items[--browser->history.count];
	return true;
}

static bool is_about_one_function(enum pane pane)
{
	return pane == PANE_CALLS || pane == PANE_SOURCE;
}

void go_to_pane(struct browser *browser, enum pane pane)
{
	struct place *place = &browser->place;
	const struct function_id *pointed = &browser->pointed;

	remember_place(browser);
	if (is_about_one_function(pane) || pane == PANE_NOTES || place->pane >= PANE_CALLS)
		*place->search = '\0';
	place->pane = pane;
	if (!pointed->name || pointed->kind == SYMBOL_APPLICATION ||
	    (place->function.name && function_key(pointed) == function_key(&place->function)))
		return;
	place->function = *pointed;
	place->positions[PANE_CALLS] = place->positions[PANE_SOURCE] = (struct position){ 0 };
	place->indent = 0;
}

struct scope *change_scope(struct browser *browser)
{
	remember_place(browser);
	browser->place.scope.number = ++browser->scopes_made;
	return &browser->place.scope;
}

const char *keep_text(struct browser *browser, const char *text)
{
	return string_pool_keep(&browser->texts, text);
}

void point_at(struct browser *browser, const struct table *table, const struct row *row)
{
	if (!row || row->key.symbol == NO_INDEX)
		return;
	browser->pointed = row_function(table, row);
	browser->pointed.name = keep_text(browser, browser->pointed.name);
	browser->pointed.path = keep_text(browser, browser->pointed.path);
}

bool may_spend(struct browser *browser, enum browser_effort effort)
{
	if (effort <= browser->effort)
		return true;
	if (browser->wanted_effort == browser->effort || effort < browser->wanted_effort)
		browser->wanted_effort = effort;
	return false;
}

struct result *result_to_draw(struct browser *browser, enum result_kind kind, struct area area)
{
	struct results *results = &browser->results;

	if (results->scope.inlines && !results->tables[kind].is_known &&
	    !may_spend(browser, EFFORT_PANE)) {
		draw_notice(area, "Reading debug info…");
		return NULL;
	}

	struct result *result = results_table(results, kind);

	if (result->err)
		draw_error(area, result->err);
	return result->err ? NULL : result;
}

bool edit_line(char line[TYPED_SIZE], int key)
{
	size_t length = strlen(line);

	if (key == PRESS_BACKSPACE) {
		while (length && ((uint8_t)line[--length] & 0xc0) == 0x80)
			;
	} else if (key == PRESS_CONTROL('u') || key == PRESS_CONTROL('w')) {
		length = 0;
	} else if (key < ' ' || key > UINT8_MAX) {
		return false;
	} else if (length + 1 < TYPED_SIZE) {
		line[length++] = (char)key;
	}
	line[length] = '\0';
	return true;
}

void draw_detail(struct area detail, const struct profile_event *event, const char *name,
		 const char *file, const struct figure *figure)
{
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };
	int end = area_print_right(
		detail, STYLE_DIM, "  %s · %s sample%s ", weight_phrase(event, figure->weight).text,
		grouped_number(figure->samples).text, figure->samples == 1 ? "" : "s");

	string_list_add(&names, "%s", name);
	fit_names(detail.canvas, &names, end - 1, &fitted);

	int x = area_print(detail, 1, STYLE_BOLD, "%s", fitted.items[0]);

	if (*file && x + 2 + canvas_columns(detail.canvas, file) <= end)
		area_print(detail, x + 2, STYLE_DIM, "%s", file);
}
