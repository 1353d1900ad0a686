/* Lays out the screen, and sends each key to whatever should have it. */
#include <string.h>

#include "bars.h"
#include "help.h"
#include "menu.h"
#include "panes.h"
#include "time_picker.h"
#include "xperf/base/text.h"

/* From this width on, there is room for previews beside a list. */
#define WIDE_SCREEN 140
/* With more, a key that came during the work would have to wait too long. */
#define MOST_STACKS_TO_PREPARE 1500000

static const struct pane_type *const panes[PANE_COUNT] = {
	&functions_pane, &top_down_pane, &bottom_up_pane, &flame_pane,
	&calls_pane,	 &source_pane,	 &notes_pane,
};

static const struct pane_type *pane_of(const struct browser *browser)
{
	return panes[browser->place.pane];
}

struct browser *browser_new(const struct browser_input *input)
{
	struct browser *browser = xcalloc(1, sizeof(*browser));

	browser->input = *input;
	browser->results.input = &browser->input;
	browser->place.order = ORDER_SELF;
	browser->place.scope = (struct scope){
		.tid = NO_INDEX,
		.state = state_filter_is_set(input->options->states) ? "as in --state" : NULL,
		.states = input->options->states,
		.time = input->selection->time,
		.has_typed_focus = true,
		.inlines = input->options->inlines,
	};
	results_choose(&browser->results, &browser->place.scope);
	return browser;
}

void browser_free(struct browser *browser)
{
	if (!browser)
		return;
	results_clear(&browser->results);
	string_pool_clear(&browser->texts);
	vector_clear(&browser->history);
	for (size_t i = 0; i < ARRAY_SIZE(browser->toggles); i++)
		id_map_clear(&browser->toggles[i]);
	breakdown_clear(&browser->dialog.choices);
	free(browser->message);
	free(browser);
}

void browser_show(struct browser *browser, struct analysis *analysis)
{
	results_clear(&browser->results);
	browser->results.analysis = analysis;
}

struct error *browser_check(struct browser *browser)
{
	struct error *err = take(results_table(&browser->results, RESULT_FUNCTIONS)->err);

	if (err)
		results_clear(&browser->results);
	return err;
}

static bool has_stacks(struct browser *browser)
{
	const struct summary *summary = analysis_summary(browser->results.analysis);

	return summary->stacks[STACK_FLAT] < summary->samples;
}

static void draw_previews(struct browser *browser, struct area side)
{
	const struct function_id *function = &browser->pointed;
	bool shows_calls = browser->place.pane != PANE_CALLS && has_stacks(browser);
	int calls_height = shows_calls ? side.height * 2 / 5 : 0;

	area_fill(area_part(side, 0, 0, 1, side.height), STYLE_DIM, "│");
	side = area_after(side, 1);
	if (!function->name || function->kind == SYMBOL_APPLICATION)
		return;
	if (shows_calls) {
		draw_calls_preview(browser, area_part(side, 0, 0, side.width, calls_height),
				   function);
		area_fill(area_row(side, calls_height++), STYLE_DIM, "─");
	}
	draw_source_preview(browser, area_below(side, calls_height), function);
}

static void draw_body(struct browser *browser, struct area body, struct area detail)
{
	enum pane pane = browser->place.pane;
	bool has_previews = body.width >= WIDE_SCREEN && pane != PANE_FLAME && pane < PANE_SOURCE;

	browser->pointed = (struct function_id){ 0 };
	browser->width = has_previews ? body.width * 11 / 20 : body.width;
	if (!browser->results.analysis && pane != PANE_NOTES) {
		draw_notice(body,
			    browser->input.live && browser->input.live->ending
				    ? "No sample was taken."
				    : "No samples just now. Only running threads are sampled, "
				      "unless --wall is given.");
		return;
	}
	pane_of(browser)->draw(browser, area_part(body, 0, 0, browser->width, body.height), detail);
	if (has_previews)
		draw_previews(browser, area_after(body, browser->width));
}

enum browser_effort browser_draw(struct browser *browser, struct canvas *canvas,
				 enum browser_effort effort)
{
	struct area screen = canvas_area(canvas);

	browser->effort = browser->wanted_effort = effort;
	results_choose(&browser->results, &browser->place.scope);

	int top = 2 + draw_choices(browser, area_row(screen, 2));
	struct area body = area_part(screen, 0, top, screen.width, screen.height - top - 2);

	draw_body(browser, body, area_row(screen, screen.height - 2));
	draw_title_bar(browser, area_row(screen, 0));
	draw_tabs(browser, area_row(screen, 1), panes);
	draw_bottom_bar(browser, area_row(screen, screen.height - 1), pane_of(browser)->hints);
	body = area_part(screen, 0, 2, screen.width, screen.height - 3);
	if (browser->dialog.kind == DIALOG_HELP)
		help_draw(browser, body);
	else if (browser->dialog.kind == DIALOG_MENU)
		menu_draw(browser, body);
	else if (browser->dialog.kind == DIALOG_TIME)
		time_picker_draw(browser, body);
	return browser->wanted_effort;
}

bool browser_prepare(struct browser *browser)
{
	struct results *results = &browser->results;
	const struct result *functions = &results->tables[RESULT_FUNCTIONS];

	if (browser->input.live || results->scope.inlines || !functions->is_known ||
	    functions->err ||
	    functions->table.query->profile->stacks.count > MOST_STACKS_TO_PREPARE)
		return false;
	for (enum result_kind kind = 0; kind < RESULT_KINDS; kind++) {
		if (!results->tables[kind].is_known && has_stacks(browser)) {
			results_table(results, kind);
			return true;
		}
	}
	return false;
}

static bool has_something_to_show(const struct browser *browser)
{
	return browser->results.analysis || browser->place.pane == PANE_NOTES;
}

static void find(struct browser *browser, int step)
{
	if (has_something_to_show(browser) && !pane_of(browser)->find(browser, step))
		browser_say(browser, *browser->place.search ? "no match" : "/ begins a search");
}

static void press_in_search(struct browser *browser, int key)
{
	struct dialog_state *dialog = &browser->dialog;
	struct place *place = &browser->place;

	if (key == PRESS_ESCAPE || (key == PRESS_BACKSPACE && !*place->search)) {
		*place = dialog->before;
		dialog->kind = DIALOG_NONE;
	} else if (edit_line(place->search, key)) {
		place->zoom = dialog->before.zoom;
		*pane_position(browser) = dialog->before.positions[place->pane];
		if (*place->search)
			find(browser, 0);
	} else if (key == PRESS_UP || key == PRESS_DOWN) {
		find(browser, key == PRESS_DOWN ? 1 : -1);
	} else {
		dialog->kind = DIALOG_NONE;
	}
}

static void end_search(struct browser *browser)
{
	/* The list of functions grows back around the one that was found. */
	if (browser->place.pane == PANE_FUNCTIONS && browser->pointed.name)
		pane_position(browser)->key = function_key(&browser->pointed);
	*browser->place.search = '\0';
}

static void focus(struct browser *browser)
{
	const struct function_id *function = &browser->pointed;
	const struct scope *scope = &browser->place.scope;

	for (size_t i = 0; function->name && i < scope->focus_count; i++) {
		if (function_key(&scope->focus[i]) == function_key(function)) {
			struct scope *changed = change_scope(browser);

			changed->focus[i] = changed->focus[--changed->focus_count];
			return;
		}
	}
	if (!function->name) {
		browser_say(browser, "move to a function first");
	} else if (function->kind == SYMBOL_APPLICATION) {
		change_scope(browser)->program = function->name;
	} else if (!has_stacks(browser)) {
		browser_say(browser, "a focus needs call stacks; record with -g");
	} else if (scope->focus_count == FOCUS_LIMIT) {
		browser_say(browser, "no more than %d functions can be in focus", FOCUS_LIMIT);
	} else {
		struct scope *changed = change_scope(browser);

		changed->focus[changed->focus_count++] = *function;
		browser->place.positions[PANE_FUNCTIONS] = (struct position){ 0 };
		*browser->place.search = '\0';
	}
}

/* Returns false for any other key. */
static bool press_to_choose(struct browser *browser, int key)
{
	const struct live_view *live = browser->input.live;

	if (key == 'u') {
		struct scope *scope = change_scope(browser);

		*scope = (struct scope){ .number = scope->number,
					 .event = scope->event,
					 .tid = NO_INDEX,
					 .inlines = scope->inlines };
	} else if (key == 'i') {
		change_scope(browser)->inlines ^= true;
	} else if (key == 'T' && live && !live->ending) {
		menu_open(browser, NULL);
	} else if (!key || key > 'z' || !strchr("fetPST", key)) {
		return false;
	} else if (!browser->results.analysis) {
		browser_say(browser, "there are no samples to choose from");
	} else if (key == 'f') {
		focus(browser);
	} else if (key == 'T') {
		time_picker_open(browser);
	} else {
		menu_open(browser, key == 'e'	? DIMENSION(EVENT)
				   : key == 't' ? DIMENSION(THREAD)
				   : key == 'S' ? DIMENSION(STATE)
						: DIMENSION(APPLICATION));
	}
	return true;
}

/* The pane that a key leads to, or PANE_COUNT. */
static enum pane pane_for(const struct browser *browser, int key)
{
	if (key >= '1' && key < '1' + PANE_COUNT)
		return key - '1';
	if (key == PRESS_TAB || key == PRESS_BACK_TAB)
		return (browser->place.pane + (key == PRESS_TAB ? 1 : PANE_COUNT - 1)) % PANE_COUNT;
	return key == 'c' ? PANE_CALLS : key == 'a' ? PANE_SOURCE : PANE_COUNT;
}

static void press_anywhere(struct browser *browser, int key)
{
	enum pane pane = pane_for(browser, key);
	bool goes_back = key == PRESS_ESCAPE || key == PRESS_BACKSPACE || key == PRESS_LEFT;

	if (pane != PANE_COUNT) {
		if (pane != browser->place.pane)
			go_to_pane(browser, pane);
	} else if (goes_back && *browser->place.search) {
		end_search(browser);
	} else if (goes_back) {
		if (!go_back(browser))
			browser_say(browser, "this is where you began; q quits");
	} else if (key == '/') {
		browser->dialog.kind = DIALOG_SEARCH;
		browser->dialog.before = browser->place;
		*browser->place.search = '\0';
	} else if (key == 'n' || key == 'N') {
		find(browser, key == 'n' ? 1 : -1);
	} else if (key == '?' || key == PRESS_HELP) {
		browser->dialog.kind = DIALOG_HELP;
		browser->dialog.position = (struct position){ 0 };
	} else if (key == 's') {
		browser_say(browser, "only the list of functions can be sorted; 1 shows it");
	} else if (!press_to_choose(browser, key) && key > ' ' && key <= '~') {
		browser_say(browser, "%c does nothing here; ? lists the keys", key);
	}
}

/* The keys of vi, less and Emacs. */
static int plain_key(const struct browser *browser, int key)
{
	static const int synonyms[][2] = {
		{ 'k', PRESS_UP },
		{ 'j', PRESS_DOWN },
		{ 'h', PRESS_LEFT },
		{ 'l', PRESS_RIGHT },
		{ 'g', PRESS_HOME },
		{ 'G', PRESS_END },
		{ 'b', PRESS_PAGE_UP },
		{ PRESS_CONTROL('p'), PRESS_UP },
		{ PRESS_CONTROL('n'), PRESS_DOWN },
		{ PRESS_CONTROL('b'), PRESS_PAGE_UP },
		{ PRESS_CONTROL('u'), PRESS_PAGE_UP },
		{ PRESS_CONTROL('f'), PRESS_PAGE_DOWN },
		{ PRESS_CONTROL('d'), PRESS_PAGE_DOWN },
	};

	if (key == ' ')
		return browser->input.live && !browser->input.live->ending ? 'p' : PRESS_PAGE_DOWN;
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (key == synonyms[i][0])
			return synonyms[i][1];
	return key;
}

static enum browser_request press_in_pane(struct browser *browser, int key)
{
	struct live_view *live = browser->input.live;

	if (key == 'q' || key == 'Q')
		return BROWSER_QUIT;
	if (live && key == 'w')
		return BROWSER_SAVE;
	if (live && key == 'p' && (!live->ending || live->is_paused)) {
		live->is_paused = !live->is_paused;
		return BROWSER_REFRESH;
	}
	if (!has_something_to_show(browser) || !pane_of(browser)->press(browser, key))
		press_anywhere(browser, key);
	return BROWSER_GO_ON;
}

enum browser_request browser_press(struct browser *browser, int key)
{
	enum dialog dialog = browser->dialog.kind;

	free(take(browser->message));
	if (dialog == DIALOG_SEARCH)
		press_in_search(browser, key);
	else if (dialog == DIALOG_TIME)
		time_picker_press(browser, key);
	else if (dialog == DIALOG_HELP)
		help_press(browser, plain_key(browser, key));
	else if (dialog == DIALOG_MENU)
		return menu_press(browser, plain_key(browser, key));
	else
		return press_in_pane(browser, plain_key(browser, key));
	return BROWSER_GO_ON;
}
