#include "menu.h"

#include <inttypes.h>
#include <string.h>

#define MENU_WIDTH 58

/* The first line of a menu is "all", but for events, which do not add up. */
static size_t first_choice(const struct dialog_state *dialog)
{
	return dialog->dimension != DIMENSION(EVENT);
}

static size_t line_count(const struct dialog_state *dialog)
{
	return first_choice(dialog) + dialog->choices.portions.count;
}

static const struct portion *choice_at(const struct dialog_state *dialog, size_t line)
{
	return line < first_choice(dialog)
		       ? NULL
		       : &dialog->choices.portions.items[line - first_choice(dialog)];
}

static bool is_chosen(const struct browser *browser, const struct portion *choice)
{
	const struct dimension *dimension = browser->dialog.dimension;
	const struct scope *scope = &browser->place.scope;
	const char *text = dimension == DIMENSION(EVENT)    ? scope->event
			   : dimension == DIMENSION(THREAD) ? scope->thread
			   : dimension == DIMENSION(STATE)  ? scope->state
							    : scope->program;

	if (!dimension)
		return choice->id * NS_PER_SECOND == browser->input.live->span_ns;
	return text && strcmp(text, choice->text) == 0 &&
	       (dimension != DIMENSION(THREAD) || scope->tid == choice->id);
}

void menu_open(struct browser *browser, const struct dimension *dimension)
{
	static const uint32_t spans_s[] = { 1, 2, 5, 10, 30, 60 };
	struct dialog_state *dialog = &browser->dialog;

	breakdown_clear(&dialog->choices);
	for (size_t i = 0; !dimension && i < ARRAY_SIZE(spans_s); i++)
		vector_push(&dialog->choices.portions,
			    { .text = xasprintf("the last %" PRIu32 " s", spans_s[i]),
			      .id = spans_s[i] });

	owned(error) err =
		dimension ? results_choices(&browser->results, dimension, &dialog->choices) : NULL;

	if (err) {
		browser_say(browser, "%s", error_message(err));
		return;
	}
	dialog->kind = DIALOG_MENU;
	dialog->dimension = dimension;
	dialog->position = (struct position){ 0 };
	for (size_t line = first_choice(dialog); line < line_count(dialog); line++)
		if (is_chosen(browser, choice_at(dialog, line)))
			dialog->position.index = line;
}

static void draw_choice(struct area row, const struct dialog_state *dialog,
			const struct portion *choice)
{
	int x = 1;

	if (dialog->dimension && dialog->dimension != DIMENSION(EVENT))
		x = draw_bar(row, draw_share(row, 0, choice ? &choice->figure : NULL), 8,
			     choice ? choice->figure.percent : 0, 100);
	if (!choice) {
		area_print(row, x, STYLE_PLAIN, dialog->dimension ? "all" : "all since the start");
		return;
	}
	if (dialog->dimension == DIMENSION(EVENT))
		row.width = area_print_right(row, STYLE_DIM, " %s samples ",
					     grouped_number(choice->figure.samples).text);
	else if (dialog->dimension && choice->id != NO_INDEX)
		row.width = area_print_right(row, STYLE_DIM, " %" PRIu32 " ", choice->id);
	area_print(row, x, STYLE_PLAIN, "%s", *choice->text ? choice->text : "[unnamed]");
}

/* Why a menu has so little in it, or NULL. */
static const char *advice(const struct dialog_state *dialog)
{
	const struct portion *first = dialog->choices.portions.items;

	if (dialog->dimension == DIMENSION(THREAD) && first && first->id == NO_INDEX)
		return "Threads of one name are added up; record with -t.";
	if (dialog->dimension == DIMENSION(STATE))
		return dialog->choices.portions.count > 1
			       ? "Enter picks a state, and - leaves it out."
			       : "To see waits too, record with --wall.";
	if (dialog->dimension == DIMENSION(EVENT) && dialog->choices.portions.count == 1)
		return "To sample other events, record with -e.";
	return NULL;
}

void menu_draw(struct browser *browser, struct area area)
{
	struct dialog_state *dialog = &browser->dialog;
	const char *footer = advice(dialog);
	const char *title = !dialog->dimension			     ? "Show"
			    : dialog->dimension == DIMENSION(EVENT)  ? "Event"
			    : dialog->dimension == DIMENSION(THREAD) ? "Thread"
			    : dialog->dimension == DIMENSION(STATE)  ? "State"
								     : "Program";
	struct area box = draw_box(area, title, MENU_WIDTH,
				   (int)MIN(line_count(dialog), INT16_MAX) + (footer ? 2 : 0));

	dialog->height = box.height - (footer ? 2 : 0);

	size_t shown = position_scroll(&dialog->position, line_count(dialog), dialog->height);

	for (size_t i = 0; i < shown; i++)
		draw_choice(area_row(box, (int)i), dialog,
			    choice_at(dialog, dialog->position.top + i));
	area_restyle(area_row(box, (int)(dialog->position.index - dialog->position.top)),
		     STYLE_CURSOR);
	if (footer)
		area_print(area_row(box, box.height - 1), 1, STYLE_DIM, "%s", footer);
}

static void choose_state(struct browser *browser, struct scope *scope, const char *state,
			 bool leaves_out)
{
	/* Several can be left out, one after another. */
	bool adds = leaves_out && scope->state && !scope->states.picked;
	autofree char *word = xasprintf("%s%s", leaves_out ? "-" : "", state ?: "");
	autofree char *words = xasprintf("%s%s%s%s", adds ? scope->state : "", adds ? ", " : "",
					 leaves_out ? "not " : "", state ?: "");

	if (!adds)
		scope->states = (struct state_filter){ 0 };
	scope->state = state ? keep_text(browser, words) : NULL;
	if (state)
		error_free(state_filter_add(&scope->states, word));
}

static void choose(struct browser *browser, const struct portion *choice, bool leaves_out)
{
	const struct dimension *dimension = browser->dialog.dimension;
	const char *text = choice ? keep_text(browser, choice->text) : NULL;
	struct scope *scope = change_scope(browser);

	if (dimension == DIMENSION(EVENT)) {
		scope->event = text;
	} else if (dimension == DIMENSION(THREAD)) {
		scope->thread = text;
		scope->tid = choice ? choice->id : NO_INDEX;
	} else if (dimension == DIMENSION(STATE)) {
		choose_state(browser, scope, text, leaves_out);
	} else {
		scope->program = text;
	}
}

enum browser_request menu_press(struct browser *browser, int key)
{
	struct dialog_state *dialog = &browser->dialog;

	if (position_move(&dialog->position, key, line_count(dialog), dialog->height))
		return BROWSER_GO_ON;

	const struct portion *choice = choice_at(dialog, dialog->position.index);
	bool leaves_out = key == '-' && choice && dialog->dimension == DIMENSION(STATE);

	dialog->kind = DIALOG_NONE;
	if (key != PRESS_ENTER && key != PRESS_RIGHT && !leaves_out)
		return BROWSER_GO_ON;
	if (dialog->dimension) {
		choose(browser, choice, leaves_out);
		return BROWSER_GO_ON;
	}
	browser->input.live->span_ns = choice ? choice->id * NS_PER_SECOND : UINT64_MAX;
	browser->input.live->is_paused = false;
	return BROWSER_REFRESH;
}
