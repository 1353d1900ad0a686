/* What the parts of the browser share: where the user is, and how they got there. */
#pragma once

#include "results.h"
#include "widgets.h"
#include "xperf/base/id_map.h"
#include "xperf/present/tui/keys.h"

#define TYPED_SIZE 128

/* In the order of their tabs. */
enum pane {
	PANE_FUNCTIONS,
	PANE_TOP_DOWN,
	PANE_BOTTOM_UP,
	PANE_FLAME,
	PANE_CALLS,
	PANE_SOURCE,
	PANE_NOTES,
	PANE_COUNT
};

enum function_order {
	ORDER_SELF = 1,
	ORDER_TOTAL,
	ORDER_NAME,
	ORDER_FILE,
};

/* All that going back restores. Its texts are in the browser's pool. */
struct place {
	enum pane pane;
	struct scope scope;
	struct position positions[PANE_COUNT];
	struct function_id function; /* that calls and source are of; its name may be NULL */
	enum function_order order;
	uint64_t zoom; /* the key of a flame graph's widest box, or 0 */
	bool wants_assembly;
	int indent; /* columns of the source that are scrolled off */
	char search[TYPED_SIZE];
};

/* What takes the keys, over the pane. */
enum dialog {
	DIALOG_NONE,
	DIALOG_SEARCH,
	DIALOG_HELP,
	DIALOG_MENU,
	DIALOG_TIME,
};

struct dialog_state {
	enum dialog kind;
	struct position position;
	int height; /* of its list, as drawn */
	const struct dimension *dimension; /* of a menu; NULL for the spans of a live view */
	struct breakdown choices;
	size_t edges[2]; /* the first and last slice of a range of time */
	bool moves_end;
	char typed[TYPED_SIZE];
	struct place before; /* a search */
};

struct browser {
	struct browser_input input;
	struct results results;
	struct string_pool texts;
	struct place place;
	VECTOR(struct place) history;
	unsigned scopes_made;
	struct id_map toggles[2]; /* of each tree: by a node's key, whether the user opened it */
	struct dialog_state dialog;
	char *message;
	bool has_seen_notes;

	/* Of the last drawing. */
	enum browser_effort effort;
	enum browser_effort wanted_effort;
	int page; /* the rows of the pane's list */
	int width; /* of the pane */
	struct function_id pointed; /* under the cursor; its name may be NULL */
};

struct pane_type {
	const char *title;
	const char *hints; /* pairs of a key and its meaning, each word ending in '|' */
	/* `detail` is a row for more about what is under the cursor. */
	void (*draw)(struct browser *browser, struct area area, struct area detail);
	/* Returns false for a key that means nothing here. */
	bool (*press)(struct browser *browser, int key);
	/* Goes to the best match of the search, or with a step of 1 or -1 to the next. Returns
	 * whether there is one. */
	bool (*find)(struct browser *browser, int step);
};

static inline struct position *pane_position(struct browser *browser)
{
	return &browser->place.positions[browser->place.pane];
}

/* Notes the present place, for the way back. */
void remember_place(struct browser *browser);
/* Returns false if there is nowhere to go. */
bool go_back(struct browser *browser);
void go_to_pane(struct browser *browser, enum pane pane);
/* Remembers the place, and gives its scope to be changed. */
struct scope *change_scope(struct browser *browser);

const char *keep_text(struct browser *browser, const char *text);
void point_at(struct browser *browser, const struct table *table, const struct row *row);
/* Whether this drawing may make that effort. If not, another is asked for. */
bool may_spend(struct browser *browser, enum browser_effort effort);
/* The table, or NULL after drawing why there is none. */
struct result *result_to_draw(struct browser *browser, enum result_kind kind, struct area area);
/* Edits a line that is being typed. Returns false for a key that does not. */
bool edit_line(char line[TYPED_SIZE], int key);

/* The function's whole name, and what the figure amounts to. */
void draw_detail(struct area detail, const struct profile_event *event, const char *name,
		 const char *file, const struct figure *figure);
