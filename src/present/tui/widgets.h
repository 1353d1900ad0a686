/* What the panes are drawn from. */
#pragma once

#include "xperf/analyze/table/table.h"
#include "xperf/present/tui/canvas.h"

#define SHARE_WIDTH 7 /* "100.0% " */

/* A place in a list. */
struct position {
	uint64_t key; /* of the item, to find it again when the list changes; 0 for none */
	size_t index;
	size_t top; /* the first item that is shown */
};

/* Returns false for a key that does not move through a list. */
bool position_move(struct position *position, int key, size_t count, int page);
/* Keeps the position within the list, and scrolls to it. Returns how many items are shown. */
size_t position_scroll(struct position *position, size_t count, int height);

/* Both return the column after what they drew, and its margin. */
int draw_share(struct area row, int x, const struct figure *figure);
/* The bar is `width` long where the share is `full_percent`. */
int draw_bar(struct area row, int x, int width, double percent, double full_percent);
/* Lets the part that matches the search stand out. */
int draw_matching(struct area row, int x, enum style style, const char *text, const char *search);
/* Names that each fit the width, and still differ. */
void fit_names(const struct canvas *canvas, const struct string_list *names, int width,
	       struct string_list *fitted);

/* Adds the text as lines no wider than the area, broken at spaces. The first begins with `lead`,
 * and the others with as many spaces. */
void wrap_text(struct area area, const char *lead, const char *text, struct string_list *lines);
/* In place of a pane's contents. */
void draw_notice(struct area area, const char *text);
void draw_error(struct area area, const struct error *err);
/* A rule with a title in it. */
void draw_heading(struct area row, const char *title);
/* Clears a framed box in the middle of the area, and returns its inside. */
struct area draw_box(struct area area, const char *title, int width, int height);

struct phrase grouped_number(uint64_t number); /* "12,345" */
/* What a weight of the event comes to: "1.2 s", "12,345". */
struct phrase weight_phrase(const struct profile_event *event, uint64_t weight);
bool name_matches(const char *name, const char *search); /* false if the search is "" */
