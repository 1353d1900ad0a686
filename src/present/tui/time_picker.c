#include "time_picker.h"

#define CHART_HEIGHT 6
#define LONG_STEP 8

void time_picker_open(struct browser *browser)
{
	struct dialog_state *dialog = &browser->dialog;
	const struct time_range *range = &browser->place.scope.time;

	breakdown_clear(&dialog->choices);

	owned(error) err = results_choices(&browser->results, NULL, &dialog->choices);

	if (err) {
		browser_say(browser, "%s", error_message(err));
		return;
	}

	uint64_t slice_ns = dialog->choices.slice_ns;
	size_t last = dialog->choices.portions.count - 1;

	dialog->kind = DIALOG_TIME;
	dialog->moves_end = false;
	*dialog->typed = '\0';
	dialog->edges[0] = range->is_set ? MIN(range->from_ns / slice_ns, last) : 0;
	dialog->edges[1] = range->is_set ? MIN((range->to_ns - 1) / slice_ns, last) : last;
}

static void draw_chart(struct area chart, const struct dialog_state *dialog)
{
	static const char *const eighths[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	size_t count = dialog->choices.portions.count;

	for (int x = 0; x < chart.width; x++) {
		size_t slice = (size_t)x * count / (size_t)chart.width;
		double percent = dialog->choices.portions.items[slice].figure.percent;
		int left = percent > 0 ? 1 + (int)(percent / 100 * (CHART_HEIGHT * 8 - 1)) : 0;
		bool is_inside = slice >= dialog->edges[0] && slice <= dialog->edges[1];

		for (int y = CHART_HEIGHT - 1; left > 0; y--, left -= 8)
			area_print(area_row(chart, y), x, is_inside ? STYLE_COOL : STYLE_DIM, "%s",
				   eighths[MIN(left, 8)]);
		if (slice == dialog->edges[dialog->moves_end])
			area_print(area_row(chart, CHART_HEIGHT), x, STYLE_KEY, "↑");
		else if (is_inside)
			area_print(area_row(chart, CHART_HEIGHT), x, STYLE_PLAIN, "─");
	}
}

static struct time_range range_of(const struct dialog_state *dialog)
{
	bool is_to_end = dialog->edges[1] + 1 == dialog->choices.portions.count;

	return (struct time_range){
		.from_ns = dialog->edges[0] * dialog->choices.slice_ns,
		.to_ns = is_to_end ? UINT64_MAX : (dialog->edges[1] + 1) * dialog->choices.slice_ns,
		.is_set = dialog->edges[0] || !is_to_end
	};
}

void time_picker_draw(struct browser *browser, struct area area)
{
	const struct dialog_state *dialog = &browser->dialog;
	struct area box =
		draw_box(area, "Time",
			 area.width > 2 * SLICE_LIMIT + 4 ? 2 * SLICE_LIMIT + 2 : SLICE_LIMIT + 2,
			 CHART_HEIGHT + 4);
	struct area line = area_row(box, CHART_HEIGHT + 1);
	struct time_range range = range_of(dialog);

	draw_chart(area_part(box, 1, 0, box.width - 2, box.height), dialog);
	if (*dialog->typed) {
		area_print(line, area_print(line, 1, STYLE_BOLD, "%s", dialog->typed), STYLE_CURSOR,
			   " ");
	} else {
		int x = area_print(line, 1, dialog->moves_end ? STYLE_PLAIN : STYLE_KEY, "from %s",
				   phrase_time(range.from_ns).text);

		area_print(line, x, dialog->moves_end ? STYLE_KEY : STYLE_PLAIN, " to %s",
			   range.to_ns == UINT64_MAX ? "the end" : phrase_time(range.to_ns).text);
	}
	area_print(area_row(box, CHART_HEIGHT + 3), 1, STYLE_DIM,
		   "Move an edge, or type seconds, such as 2:3.5");
}

static void apply(struct browser *browser)
{
	struct dialog_state *dialog = &browser->dialog;
	struct selection typed = { .time = range_of(dialog) };
	owned(error) err = *dialog->typed ? selection_set_time(&typed, dialog->typed) : NULL;

	if (err) {
		browser_say(browser,
			    "that is no range; type FROM:TO, such as 2:3.5, 500ms: or :10");
		return;
	}
	change_scope(browser)->time = typed.time;
	dialog->kind = DIALOG_NONE;
}

static void move_edge(struct dialog_state *dialog, int key)
{
	size_t *edge = &dialog->edges[dialog->moves_end];
	size_t least = dialog->moves_end ? dialog->edges[0] : 0;
	size_t most = dialog->moves_end ? dialog->choices.portions.count - 1 : dialog->edges[1];
	size_t step = key == PRESS_HOME || key == PRESS_END	       ? SLICE_LIMIT
		      : key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? LONG_STEP
								       : 1;

	if (key == PRESS_LEFT || key == 'h' || key == PRESS_PAGE_UP || key == PRESS_HOME)
		*edge -= MIN(step, *edge - least);
	else if (key == PRESS_RIGHT || key == 'l' || key == PRESS_PAGE_DOWN || key == PRESS_END)
		*edge += MIN(step, most - *edge);
}

void time_picker_press(struct browser *browser, int key)
{
	struct dialog_state *dialog = &browser->dialog;
	bool begins_text = (key >= '0' && key <= '9') || key == ':' || key == '.';

	if ((*dialog->typed || begins_text) && edit_line(dialog->typed, key))
		return;
	if (key == PRESS_ENTER)
		apply(browser);
	else if (key == PRESS_ESCAPE || key == PRESS_BACKSPACE || key == 'q')
		dialog->kind = DIALOG_NONE;
	else if (key == PRESS_TAB || key == ' ' || key == PRESS_UP || key == PRESS_DOWN)
		dialog->moves_end = !dialog->moves_end;
	else
		move_edge(dialog, key);
}
