/* Where a profile goes while it is being made. The driver adds to `profile`, and has the sink take
 * a checkpoint now and then. After a failure a sink keeps what it took before, and takes no more.
 */
#pragma once

#include "xperf/profile/model/profile.h"

struct sink {
	const struct sink_type *type;
	struct profile *profile; /* the sink's own */
};

struct sink_type {
	/* Whether the profile's tables have grown too large. */
	bool (*is_full)(const struct sink *sink);
	/* Takes what is new, and may empty the counts. If `durable`, it survives a power cut. */
	struct error *(*checkpoint)(struct sink *sink, bool durable);
	/* Straight after a checkpoint: empties all the tables. */
	struct error *(*make_room)(struct sink *sink);
	/* Straight after the last checkpoint. */
	struct error *(*finish)(struct sink *sink);
};

/* A sink that leaves everything in a profile, which it borrows. */
struct sink memory_sink(struct profile *profile);
