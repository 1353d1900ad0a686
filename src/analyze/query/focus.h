/* --focus: which counts have a stack that passes through the chosen functions. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* A verdict for each of the profile's counts, or NULL if the selection has no focus. The caller
 * frees it. */
bool *focus_judge_counts(const struct query *query);

/* Fails if no sample has a stack. */
struct error *focus_check(const struct query *query);
NEVER_NULL struct error *focus_empty_error(const struct query *query);
/* Says how much was kept. `left_out` counts the samples that only the focus rejected. */
void focus_add_note(const struct query *query, const struct picks *picks, uint64_t left_out);
