/* From an encoding back to a name, for recordings that give none. */
#pragma once

#include "xperf/base/macros.h"

/* The strings last for ever. */
struct generic_identity {
	const char *name;
	const char *description;
};

/* Both are NULL unless the kernel itself names the event. */
struct generic_identity event_identify(uint32_t type, uint64_t config);
