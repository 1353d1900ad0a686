/* Carries out what the options of `xperf count` asked for. */
#pragma once

#include "output_file.h"
#include "xperf/collect/pmu/counters.h"
#include "xperf/collect/target/launch.h"
#include "xperf/events/metric.h"
#include "xperf/present/text/counts.h"

struct count_job {
	struct counting_plan plan;
	struct metric_list metrics;
	struct launcher *launcher; /* NULL: count `target` */
	struct target target;
	uint64_t runs;
	uint64_t interval_limit; /* 0: none */
	enum count_split split;
	bool as_ocount;

	struct count_heading heading;
	void (*render)(FILE *out, const struct count_table *table,
		       const struct count_heading *heading);
	struct output_file output;
};

/* Prints the results and any error, and returns the exit status. With no results, an existing
 * output file stays as it was. */
int count_job_run(struct count_job *job);
