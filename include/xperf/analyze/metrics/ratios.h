/* Metrics worked out from samples. Each event of a formula stands for its weight. */
#pragma once

#include "xperf/analyze/table/table.h"
#include "xperf/events/metric.h"

/* A value is shown if its margin is within this share of it, or within the ratio's `tolerance`. */
#define RATIO_WIDEST_MARGIN 0.4
/* The tolerance is this share of the ratio over all the selected samples, or if that is more, the
 * least tolerance. */
#define RATIO_TOLERATED_SHARE 0.1

/* A column that adds to an input of a formula. */
struct ratio_term {
	uint32_t input;
	uint32_t column;
	double scale; /* above 1 if the event had to take turns on a counter */
	double period; /* its mean */
	double missed; /* the weight of the samples that were lost or throttled, in any row */
};

/* Both are NAN if the formula has no value. */
struct estimate {
	double value;
	double margin; /* how far off it may be, at about 95% confidence */
};

struct ratio {
	const struct metric *metric;
	VECTOR(struct ratio_term) terms;
	bool is_together; /* its events were on the counters together */
	double least_tolerance;
	double tolerance;
	struct estimate overall; /* NAN if it is too uncertain to show */
};

/* All zero is empty. */
struct ratios {
	VECTOR(struct ratio) list;
	struct string_list advice; /* what bounds the program, in sentences */
	struct metric_list metrics;
};

/* `requests` are the values of --metric; with none, the metrics are those that were recorded, as
 * far as the columns allow. Adds notes to the query's. */
struct error *ratios_find(const struct query *query, const struct column *columns, size_t count,
			  const struct string_list *requests, struct ratios *ratios);
/* The same for a finished table, which then borrows them. OProfile's layouts get only those that
 * were asked for. */
struct error *ratios_add_to_table(struct table *table, const struct string_list *requests,
				  struct ratios *ratios);
void ratios_clear(struct ratios *ratios);

/* `figures` has one for each column. */
struct estimate ratio_estimate(const struct ratio *ratio, const struct figure *figures);
/* NAN if it is to be left blank. */
double ratio_value(const struct ratio *ratio, const struct figure *figures);
/* Sets `overall` and `tolerance`, from the totals of the columns. */
void ratio_set_overall(struct ratio *ratio, const struct figure *totals);

/* How many decimals show so many significant digits of a value. */
int ratio_decimals(double value, int digits);

static inline size_t table_ratio_count(const struct table *table)
{
	return table->ratios ? table->ratios->list.count : 0;
}
