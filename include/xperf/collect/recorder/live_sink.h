/* The sink that keeps a recording in memory, to be looked at while it goes on. It remembers which
 * counts came with which checkpoint, so it can give the last few seconds at any age of the run. */
#pragma once

#include "xperf/collect/recorder/sink.h"
#include "xperf/profile/model/excerpt.h"

#define LONGEST_LIVE_SPAN_NS (60 * NS_PER_SECOND)

struct live_sink;

NEVER_NULL struct live_sink *live_sink_new(uint64_t memory_cap);
void live_sink_free(struct live_sink *live); /* accepts NULL */
DEFINE_OWNED(live_sink)

/* It lasts as long as `live`, but gets another profile at a restart. */
struct sink *live_sink_base(struct live_sink *live);

/* Whether it holds so much that it should be restarted. */
bool live_sink_is_full(const struct live_sink *live);
/* After a recording is finished: forgets it. Excerpts of it stay valid, but cannot be refilled. */
void live_sink_restart(struct live_sink *live);

/* How many it has taken; it changes when there is something new to see. */
uint64_t live_sink_checkpoints(const struct live_sink *live);
/* Fills the excerpt with the counts of the checkpoints that best cover the last `span_ns`. A span
 * beyond the longest gives all that it holds. */
void live_sink_fill(const struct live_sink *live, uint64_t span_ns, struct excerpt *excerpt);

/* Stores all that it holds as the current session of the directory, as `record` would have. */
struct error *live_sink_save(const struct live_sink *live, const char *session_dir);
