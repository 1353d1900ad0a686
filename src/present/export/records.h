/* A table as flat records, which TSV and JSON share. Their `samples` add up to the total. */
#pragma once

#include "xperf/analyze/metrics/ratios.h"

#define RATIO_DIGITS 6

enum field_type {
	FIELD_TEXT,
	FIELD_NUMBER,
	FIELD_ADDRESS,
	FIELD_PERCENT,
	FIELD_RATIO,
	FIELD_FLAG,
	FIELD_ABSENT
};

struct field {
	const char *title;
	enum field_type type;
	const char *text;
	uint64_t number;
	double real; /* a percentage or a ratio */
};

struct flat_record {
	struct field fields[36 + METRIC_LIMIT];
	size_t count;
	char made_title[32]; /* of the one field whose title depends on --by */
};

/* The fields that each of the table's records has, with blank values. */
void records_blank(const struct table *table, struct flat_record *record);
void records_for_each(const struct table *table,
		      void (*visit)(const struct flat_record *record, void *context),
		      void *context);
