/* Takes the kernel's records as perf stored them, puts them in order, and hands them to the feed.
 */
#pragma once

#include "copies.h"
#include "header.h"
#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/perf_data/import.h"

/* Fills in what the header says of the recording, which borrows from it, and how to fold it. */
void perf_pipeline_describe(const struct perf_header *header,
			    const struct perf_import_options *options, struct recording *recording,
			    struct aggregator_options *folding, struct string_list *notes);

struct perf_pipeline;

/* Gives the aggregator's run its events. Borrows all its arguments. */
NEVER_NULL struct perf_pipeline *perf_pipeline_new(struct perf_header *header,
						   struct aggregator *aggregator,
						   struct copies *copies,
						   struct string_list *notes);
void perf_pipeline_free(struct perf_pipeline *pipeline); /* accepts NULL */

void perf_pipeline_take(struct perf_pipeline *pipeline, struct cursor bytes);
/* perf had read every ring once more. */
void perf_pipeline_end_round(struct perf_pipeline *pipeline);

/* Folds one of the records that are ready. False if there is none. */
bool perf_pipeline_step(struct perf_pipeline *pipeline);
/* No more will be taken, so all are ready. */
void perf_pipeline_release_all(struct perf_pipeline *pipeline);

/* Call it before each flush of the aggregator. */
void perf_pipeline_flush(struct perf_pipeline *pipeline, bool has_run_ended);

/* Whether any mapping so far had one. */
bool perf_pipeline_has_build_ids(const struct perf_pipeline *pipeline);
