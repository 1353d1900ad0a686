/* Charges samples to instructions. */
#pragma once

#include "annotator.h"

/* Fails, with the reason, if the function's code cannot be listed. */
struct error *annotate_assembly(struct annotator *annotator, const struct row *function,
				struct listing *listing);
