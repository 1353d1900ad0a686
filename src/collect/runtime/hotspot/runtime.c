#include "xperf/collect/runtime/runtime.h"

static bool recognises(const struct new_mapping *mapping)
{
	(void)mapping;
	return false;
}

const struct runtime hotspot_runtime = { .reads_memory = true, .recognises = recognises };
