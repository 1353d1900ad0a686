/* The rows above and below the pane. */
#pragma once

#include "state.h"

/* What was recorded, and how much of it is chosen. */
void draw_title_bar(struct browser *browser, struct area row);
void draw_tabs(const struct browser *browser, struct area row,
	       const struct pane_type *const *panes);
/* What the user has narrowed the samples to. Returns false, and draws nothing, if they have not. */
bool draw_choices(const struct browser *browser, struct area row);
/* The search that is being typed, a message, or else the hints. */
void draw_bottom_bar(const struct browser *browser, struct area row, const char *hints);
