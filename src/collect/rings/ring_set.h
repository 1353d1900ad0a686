/* The rings of every CPU. They belong to idle events on ourselves, into which the real events are
 * redirected, so they outlast any thread, run or CPU that comes and goes. */
#pragma once

#include "drain.h"
#include "xperf/collect/rings/buffer_plan.h"
#include "xperf/host/cpus.h"
#include "xperf/host/facts.h"
#include "xperf/host/features.h"

struct cpu_rings {
	int cpu;
	bool is_away;
	int samples_fd;
	int side_band_fd; /* the same, where only their order in one ring can place the mappings */
};

/* All zero is empty. */
struct ring_set {
	VECTOR(struct cpu_rings) cpus;
	VECTOR(struct drained_ring) rings;
	struct ring_sizes sizes;
};

/* An event that never fires, with the clock that all events of these rings must have. */
void quiet_event_attr(const struct kernel_features *features, struct perf_event_attr *attr);

/* Halves the sizes until the kernel agrees. */
struct error *ring_set_map(struct ring_set *set, const struct host_facts *host,
			   const struct kernel_features *features, const struct cpu_list *home,
			   struct ring_sizes sizes);
void ring_set_clear(struct ring_set *set);
