/* Charges samples to source lines: to their own, and to that of each call they were inlined at. */
#pragma once

#include "annotator.h"

/* Adds no lines if none is known. */
void annotate_hot_lines(struct annotator *annotator, const struct row *function,
			struct listing *listing);
/* Adds a listing for each source file that the functions have samples in. */
void annotate_files(struct annotator *annotator, const struct row_list *functions,
		    struct annotation *annotation);
