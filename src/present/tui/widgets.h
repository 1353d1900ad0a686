/* What the panes are drawn from. */
#pragma once

#include "xperf/analyze/table/table.h"
#include "xperf/present/canvas/figures.h"
#include "xperf/present/canvas/fitting.h"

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

/* Lets the part that matches the search stand out. */
int draw_matching(struct area row, int x, enum style style, const char *text, const char *search);

/* In place of a pane's contents. */
void draw_notice(struct area area, const char *text);
void draw_error(struct area area, const struct error *err);
/* A rule with a title in it. */
void draw_heading(struct area row, const char *title);
/* Clears a framed box in the middle of the area, and returns its inside. */
struct area draw_box(struct area area, const char *title, int width, int height);

bool name_matches(const char *name, const char *search); /* false if the search is "" */
