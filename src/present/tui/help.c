#include "help.h"

#define COLUMN_WIDTH 39
#define KEY_WIDTH 10

/* With no key, a heading. Two columns of these fit 80 by 24. */
static const struct {
	const char *key;
	const char *meaning;
} entries[] = {
	{ NULL, "Move" },
	{ "↑ ↓  k j", "up, down" },
	{ "← →  h l", "close, open; back, in" },
	{ "PgUp PgDn", "a page; also Ctrl-B, Ctrl-F" },
	{ "Home End", "first, last; also g, G" },
	{ "Enter", "open, follow or zoom" },
	{ "Esc Bksp", "go back; undo a choice" },
	{ "Tab  1-7", "the next pane; that pane" },
	{ "/  n N", "search; next, previous" },
	{ "q", "quit" },
	{ NULL, "Look" },
	{ "c", "its callers and callees" },
	{ "a", "its source; again: assembly" },
	{ "n N", "source: next hottest line" },
	{ "s", "functions: change the order" },
	{ "+ -", "tree: open hot path, close" },
	{ "+ -", "flame: zoom in, all out" },
	{ "i", "show inlined functions" },
	{ NULL, "Choose samples" },
	{ "f", "focus on stacks through it" },
	{ "e", "event" },
	{ "t", "thread" },
	{ "P", "program" },
	{ "S", "state: running, blocked..." },
	{ "T", "range of time" },
	{ "u", "undo all of these" },
	{ NULL, "In top" },
	{ "p  Space", "pause the display; go on" },
	{ "w", "save all that is recorded" },
	{ NULL, "Read" },
	{ "Self", "samples in its own code" },
	{ "Total", "with all that it calls" },
	{ "↻", "it calls itself" },
	{ "Flame", "orange program, yellow" },
	{ "", "library, red kernel, green" },
	{ "", "script; ↓ hides a match" },
};

void help_draw(struct browser *browser, struct area area)
{
	int columns = area.width >= 2 * COLUMN_WIDTH + 2 ? 2 : 1;
	int rows = (int)ARRAY_SIZE(entries) / columns;
	struct area box = draw_box(area, "Keys", columns * COLUMN_WIDTH, rows);
	struct position *position = &browser->dialog.position;

	browser->dialog.height = box.height;
	position->index = MIN(position->index, (size_t)(rows - box.height));
	for (int i = 0; i < (int)ARRAY_SIZE(entries); i++) {
		struct area cell = area_part(box, 1 + i / rows * COLUMN_WIDTH,
					     i % rows - (int)position->index, COLUMN_WIDTH, 1);

		if (!entries[i].key) {
			area_print(cell, 0, STYLE_BOLD, "%s", entries[i].meaning);
			continue;
		}
		area_print(cell, 0, STYLE_KEY, "%s", entries[i].key);
		area_print(cell, KEY_WIDTH, STYLE_PLAIN, "%s", entries[i].meaning);
	}
}

void help_press(struct browser *browser, int key)
{
	if (!position_move(&browser->dialog.position, key, ARRAY_SIZE(entries),
			   browser->dialog.height))
		browser->dialog.kind = DIALOG_NONE;
}
