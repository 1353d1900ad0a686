/* Finds the recorded events that a formula means. */
#pragma once

#include "xperf/analyze/metrics/ratios.h"

/* Gives the ratio a term for each column that its formula needs, with only `input` and `column`
 * set. Fails, with no remedy unless it is a particular one, if they cannot give a true value. */
struct error *inputs_find(const struct query *query, const struct column *columns, size_t count,
			  struct ratio *ratio);

/* As in struct event_summary: the first of the events that the column adds up. */
uint32_t column_group(const struct query *query, const struct column *column);
/* The group of a tally's event. */
uint32_t tally_group(const struct query *query, const struct tally *tally);
