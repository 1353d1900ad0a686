/* The panes, each of which has a file. */
#pragma once

#include "state.h"

extern const struct pane_type functions_pane;
extern const struct pane_type top_down_pane;
extern const struct pane_type bottom_up_pane;
extern const struct pane_type flame_pane;
extern const struct pane_type calls_pane;
extern const struct pane_type source_pane;
extern const struct pane_type notes_pane;

/* Smaller forms of two of them, for the side of a large window. */
void draw_calls_preview(struct browser *browser, struct area area,
			const struct function_id *function);
void draw_source_preview(struct browser *browser, struct area area,
			 const struct function_id *function);
