/* A list from which the user chooses an event, a thread, a program or a state; or, while recording,
 * how much of the past to see. */
#pragma once

#include "state.h"

/* `dimension` is NULL for the last of those. */
void menu_open(struct browser *browser, const struct dimension *dimension);
void menu_draw(struct browser *browser, struct area area);
enum browser_request menu_press(struct browser *browser, int key);
