/* Cuts a function's listing down to the lines around those that matter. */
#pragma once

#include "annotator.h"

/* With `only_hottest`, lines with few samples go too. */
void annotate_abridge(struct annotator *annotator, struct listing *listing);
