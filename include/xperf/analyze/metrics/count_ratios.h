/* Ratios between counts, such as instructions per cycle. */
#pragma once

#include "xperf/analyze/metrics/counts.h"

struct count_ratio {
	const char *key; /* "instructions_per_cycle" */
	const char *words; /* what follows the number: " instructions per cycle" */
	const struct count_row *row; /* the numerator */
	double value;
	bool is_together; /* else its terms are estimates from different times */
};

struct ratio_list {
	struct count_ratio *items;
	size_t count;
	size_t capacity;
};

/* Relates only counts from the same place, modes and type of core. */
void count_table_ratios(const struct count_table *table, struct ratio_list *ratios);
void ratio_list_clear(struct ratio_list *ratios);
