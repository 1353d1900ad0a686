/* Takes the kernel's records as perf stored them, and has them ordered and folded. */
#pragma once

#include "header.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/collect/track/origin.h"

struct perf_pipeline;

/* Adds a recording and its run to the profile. Borrows all its arguments; `origin` may be NULL. */
NEVER_NULL struct perf_pipeline *
perf_pipeline_new(struct perf_header *header, const struct perf_import_options *options,
		  const struct origin *origin, struct profile *profile, struct string_list *notes);
void perf_pipeline_free(struct perf_pipeline *pipeline); /* accepts NULL */

void perf_pipeline_take(struct perf_pipeline *pipeline, struct cursor bytes);
/* perf had read every ring once more. */
void perf_pipeline_end_round(struct perf_pipeline *pipeline);

/* Folds one of the records that are ready. False if there is none. */
bool perf_pipeline_step(struct perf_pipeline *pipeline);
/* No more will be taken, so all are ready. */
void perf_pipeline_release_all(struct perf_pipeline *pipeline);

/* Brings the profile up to date for a checkpoint. With `emptying`, its tables must be emptied
 * before the next step. */
void perf_pipeline_flush(struct perf_pipeline *pipeline, bool emptying);
/* Flushes for the last time, and returns how many samples there were. */
uint64_t perf_pipeline_finish(struct perf_pipeline *pipeline);
