/* The many spellings of "core cycles", the one event that another may stand in for. */
#pragma once

#include "encoding.h"
#include "request.h"

/* Whether the name and its masks say core cycles on any CPU. The PMU is not looked at. */
bool request_is_cycles(const struct request *request);

/* Whether a default or numeric mask has turned out to be that of core cycles on this CPU. */
bool encoding_is_cycles(const struct encoding *encoding);
