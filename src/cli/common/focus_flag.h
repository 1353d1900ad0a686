/* The popt row of --focus, which fills a list for a selection's `focus`. */
#pragma once

#include "arguments.h"

#define FOCUS_OPTION(list)                                                   \
	{                                                                    \
		"focus", 0, POPT_ARG_STRING, (list), OPTION_REPEATS,         \
			"only stacks through a matching function", "PATTERN" \
	}
