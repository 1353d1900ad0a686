/* Why samples have no function name, and what would give them one. */
#pragma once

#include "xperf/analyze/trust/summary.h"

void missing_name_notes(struct profile *profile, const struct summary *summary,
			struct string_list *notes);
