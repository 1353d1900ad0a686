/* Assemblers leave the labels inside a routine in the symbol table. They name no function. */
#pragma once

#include "../frame_index.h"

/* Removes them from a sorted list, so that a routine with no size extends over them. */
void drop_inner_labels(struct span_list *symbols, struct frame_index *frames);
