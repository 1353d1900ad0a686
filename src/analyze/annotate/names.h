/* Finds functions by the names that people type. */
#pragma once

#include "annotator.h"

/* Adds those of the table's functions that the options name, in the table's order. */
struct error *annotate_choose(struct annotator *annotator, struct row_list *functions);
