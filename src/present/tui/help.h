/* The list of keys that ? shows. */
#pragma once

#include "state.h"

void help_draw(struct browser *browser, struct area area);
void help_press(struct browser *browser, int key);
