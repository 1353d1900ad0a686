/* For which moments something that was read from a VM holds. Samples are looked at a little after
 * they were taken, and by then another method may have the address of one that was unloaded. */
#pragma once

#include "layout.h"

struct sighting {
	uint64_t first_ns; /* it was there all the time from this until `last_ns` */
	uint64_t last_ns;
	uint64_t calm_from_ns; /* no class was unloaded from this until `first_ns` */
	uint64_t gone_ns; /* by when it had gone; 0 if it may still be there */
};

struct unloading {
	struct vm_memory *memory;
	uint64_t counter; /* the address of a number that changes before any class is freed */
	uint32_t count;
	uint64_t calm_from_ns;
};

struct unloading unloading_find(const struct vm_layout *layout, struct vm_memory *memory);

/* For something that has just been read. Later reads are newer than this. */
struct sighting sighting_now(struct unloading *unloading);

/* For what was last seen before `time_ns`: whether it is known never to have gone, because the VM
 * has ended since, and classes were not being unloaded. */
bool sighting_outlasts_vm(const struct unloading *unloading, const struct sighting *seen,
			  uint64_t time_ns);
