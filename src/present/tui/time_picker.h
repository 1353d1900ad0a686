/* A chart of the run, on which the user moves the two edges of a range of time, or types them. */
#pragma once

#include "state.h"

void time_picker_open(struct browser *browser);
void time_picker_draw(struct browser *browser, struct area area);
void time_picker_press(struct browser *browser, int key);
