/* Why an event gave few samples or none, and what to ask for instead. */
#pragma once

#include "xperf/analyze/trust/summary.h"

/* Adds a note for each such event. */
void few_samples_notes(const struct summary *summary, struct string_list *notes);
