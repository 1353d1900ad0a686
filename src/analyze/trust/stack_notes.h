/* Why stacks are truncated or inferred, and what would help. */
#pragma once

#include "xperf/analyze/trust/summary.h"

void stack_notes(const struct profile *profile, const struct summary *summary,
		 struct string_list *notes);
