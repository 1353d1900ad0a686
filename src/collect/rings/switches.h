/* The events that report each time a thread comes onto a CPU or leaves it, and who wakes it. They
 * have small rings of their own, since those are read far more often than the samples'. */
#pragma once

#include "sampler.h"
#include "xperf/collect/recorder/options.h"
#include "xperf/collect/wall/observation.h"

struct observations {
	struct observation *items;
	size_t count;
	size_t capacity;
};

static inline void observations_clear(struct observations *observations)
{
	vector_for_each(each, observations)
		observation_clear(each);
	vector_clear(observations);
}

struct switches {
	struct host_facts host;
	struct kernel_features features;
	struct ring_set rings;
	struct sampler sampler; /* to attach, and to turn all but births and exits on and off */
	bool has_wakers;

	/* The rest is private. */
	struct sampler_channel to_open[3];
	struct record_channels channels;
	size_t woken_offset; /* of the thread's id, in a sample of the tracepoint */
	struct buffer records;
};

/* Fills in an all-zero structure, which must then stay where it is. Clear it even on failure. */
struct error *switches_open(struct switches *switches, const struct recorder_options *options);
void switches_clear(struct switches *switches);

/* Empties the rings, one after another. Returns false if any records were lost. */
bool switches_read(struct switches *switches, struct observations *observations);
