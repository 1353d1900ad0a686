/* Compares the elapsed time of a run, in which waiting shows. */
#pragma once

#include "side.h"

/* Fills in `elapsed`, once the total is known. */
void diff_compare_elapsed(struct diff_side *const sides[SIDES], struct diff *diff,
			  struct string_list *notes);
