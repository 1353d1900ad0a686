/* What every source's samples go through on their way to a sink: the aggregator, the notes, and the
 * order of the steps of a checkpoint. The recorder drives it by the clock, and `import` by the
 * number of records. Not thread-safe. */
#pragma once

#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/recorder/sink.h"

struct driver;

/* Borrows the sink and both lists. Whatever anyone adds to `findings` is taken from there, stored
 * with the recording, and passed on to `notes`, though only the first few of each kind. */
NEVER_NULL struct driver *driver_new(struct sink *sink, const struct aggregator_options *options,
				     struct string_list *findings, struct string_list *notes);
void driver_free(struct driver *driver); /* accepts NULL */

struct aggregator *driver_aggregator(struct driver *driver);

/* `standing_notes`, which may be NULL, have been said already and only need to be stored. */
void driver_begin_recording(struct driver *driver, const struct recording *recording,
			    const struct string_list *standing_notes);
struct recording *driver_recording(struct driver *driver);
/* As for aggregator_begin_run(). */
void driver_begin_run(struct driver *driver, uint64_t start_ns);

void driver_pass_on_findings(struct driver *driver);

/* Whether the sink needs a checkpoint now. */
bool driver_is_full(const struct driver *driver);
/* Brings the profile up to date. The source must have been flushed. */
void driver_flush(struct driver *driver, bool has_run_ended);
/* After that, has the sink take a checkpoint, and empties the tables if they were full. */
struct error *driver_checkpoint(struct driver *driver, bool durable);
/* After the last run's flush: marks the recording as finished, and has the sink take it. */
struct error *driver_finish_recording(struct driver *driver);
