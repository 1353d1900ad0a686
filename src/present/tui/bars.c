#include "bars.h"

#include <inttypes.h>
#include <string.h>

/* Any table that a pane has asked for will do, since all have the same totals. */
static const struct result *result_with_totals(struct browser *browser)
{
	struct results *results = &browser->results;

	for (size_t i = 0; i < RESULT_KINDS; i++)
		if (results->tables[i].is_known && !results->tables[i].err)
			return &results->tables[i];
	if (!results->analysis || (results->scope.inlines && browser->effort == EFFORT_QUICK))
		return NULL;
	return results_table(results, RESULT_FUNCTIONS)->err ? NULL
							     : &results->tables[RESULT_FUNCTIONS];
}

static int draw_live_state(const struct live_view *live, struct area row)
{
	if (live->lost_samples)
		row.width = area_print_right(row, STYLE_WARNING, " %s lost ",
					     grouped_number(live->lost_samples).text);
	if (live->is_paused)
		return area_print_right(row, STYLE_MATCH, " paused ");
	if (live->ending)
		return area_print_right(row, STYLE_ACTIVE, " %s ", live->ending);
	if (live->span_ns >= live->elapsed_ns)
		return area_print_right(row, STYLE_ACTIVE, " live: all %" PRIu64 " s ",
					live->elapsed_ns / NS_PER_SECOND);
	return area_print_right(row, STYLE_ACTIVE, " live: last %g s ",
				(double)live->span_ns / NS_PER_SECOND);
}

void draw_title_bar(struct browser *browser, struct area row)
{
	const struct result *result = result_with_totals(browser);
	const struct live_view *live = browser->input.live;
	const char *subject = live ? live->subject : "";

	area_fill(row, STYLE_TITLE, " ");
	if (live)
		row.width = draw_live_state(live, row);
	if (result) {
		const struct column *column = &result->table.columns.items[result->column];

		row.width = area_print_right(
			row, STYLE_TITLE, "  %s %s · %s samples ",
			weight_phrase(column->event.event, column->total.weight).text,
			column->event.label, grouped_number(column->total.samples).text);
		subject = result->table.recording ? result->table.recording->command : subject;
	}
	area_print(row, 1, STYLE_TITLE, "%s", subject);
}

void draw_tabs(const struct browser *browser, struct area row, const struct pane_type *const *panes)
{
	size_t warnings = browser->input.warnings->count;
	bool has_room = row.width >= 78;
	int x = 0;

	for (enum pane pane = 0; pane < PANE_COUNT; pane++) {
		bool is_active = pane == browser->place.pane;
		bool warns = pane == PANE_NOTES && warnings && !browser->has_seen_notes;
		enum style style = is_active ? STYLE_ACTIVE : warns ? STYLE_WARNING : STYLE_PLAIN;

		x = area_print(row, x, is_active ? style : STYLE_KEY, " %d ", pane + 1);
		if (has_room || is_active)
			x = area_print(row, x, style, "%s ", panes[pane]->title);
		if (pane == PANE_NOTES && warnings)
			x = area_print(row, x, style, "(%zu) ", warnings);
	}
}

static int draw_choice(struct area row, int x, const char *title, const char *value)
{
	scoped(string_list) values = { 0 };
	scoped(string_list) fitted = { 0 };

	if (!value)
		return x;
	string_list_add(&values, "%s", value);
	fit_names(row.canvas, &values, row.width / 3, &fitted);
	x = area_print(row, x, STYLE_DIM, " %s ", title);
	return area_print(row, x, STYLE_WARNING, "%s ", fitted.items[0]);
}

bool draw_choices(const struct browser *browser, struct area row)
{
	const struct place *place = &browser->place;
	const struct scope *scope = &place->scope;
	const struct time_range *time = &scope->time;
	autofree char *range =
		xasprintf("%s to %s", phrase_time(time->from_ns).text,
			  time->to_ns == UINT64_MAX ? "the end" : phrase_time(time->to_ns).text);
	autofree char *thread = xasprintf(scope->tid == NO_INDEX ? "%s" : "%s/%" PRIu32,
					  scope->thread ?: "", scope->tid);
	bool shows_search = *place->search && browser->dialog.kind != DIALOG_SEARCH;
	int x = draw_choice(row, 0, "search", shows_search ? place->search : NULL);

	x = draw_choice(row, x, "program", scope->program);
	x = draw_choice(row, x, "thread", scope->thread ? thread : NULL);
	x = draw_choice(row, x, "state", scope->state);
	x = draw_choice(row, x, "time", time->is_set ? range : NULL);
	x = draw_choice(row, x, "with", scope->inlines ? "inlined functions" : NULL);
	for (size_t i = scope->focus_count; i--;)
		x = draw_choice(row, x, "focus", scope->focus[i].name);
	for (size_t i = 0; scope->has_typed_focus && i < browser->input.selection->focus.count; i++)
		x = draw_choice(row, x, "focus", browser->input.selection->focus.items[i]);
	return x > 0;
}

/* As many as fit, whole. Returns the column after them. */
static int draw_hints(struct area row, int x, const char *hints)
{
	while (*hints) {
		int key = (int)strcspn(hints, "|");
		int meaning = (int)strcspn(hints + key + 1, "|");
		autofree char *pair = xstrndup(hints, (size_t)key + 1 + (size_t)meaning);

		if (x + canvas_columns(row.canvas, pair) + 2 <= row.width) {
			x = area_print(row, x, STYLE_KEY, " %.*s", key, hints);
			x = area_print(row, x, STYLE_DIM, " %.*s ", meaning, hints + key + 1);
		}
		hints += key + meaning + 2;
	}
	return x;
}

void draw_bottom_bar(const struct browser *browser, struct area row, const char *hints)
{
	static const char *const dialog_hints[] = {
		[DIALOG_HELP] = "Esc|close|",
		[DIALOG_MENU] = "↑↓|move|Enter|choose|Esc|cancel|",
		[DIALOG_TIME] = "←→|move the edge|Tab|other edge|Enter|choose|Esc|cancel|",
	};
	static const char always[] = "?|help|q|quit|";
	const struct live_view *live = browser->input.live;

	if (browser->dialog.kind == DIALOG_SEARCH) {
		int x = area_print(row, 0, STYLE_BOLD, "/%s", browser->place.search);

		x = area_print(row, x, STYLE_CURSOR, " ");
		area_print(row, x + 2, STYLE_WARNING, "%s", browser->message ?: "");
	} else if (browser->message) {
		area_print(row, 1, STYLE_WARNING, "%s", browser->message);
	} else if (browser->dialog.kind != DIALOG_NONE) {
		draw_hints(row, 0, dialog_hints[browser->dialog.kind]);
	} else {
		struct area left = area_part(row, 0, 0, row.width - (int)strlen(always) - 2, 1);
		int x = draw_hints(left, 0,
				   !live	  ? ""
				   : live->ending ? "w|save|"
						  : "p|pause|w|save|");

		x = draw_hints(left, x, hints);
		draw_hints(left, x, "T|time|i|inlining|S|state|e|event|Tab|next pane|");
		draw_hints(row, left.width, always);
	}
}
