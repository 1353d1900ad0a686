/* What every format of `xperf report` is given. Each makes names harmless in its own way. The
 * caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/table/table.h"

#define PERCENT_DECIMALS 4 /* in the formats that programs read */

struct report {
	const struct table *table;
	bool with_header;
	const struct string_list *sessions; /* their paths */
	const struct string_list *notes;
};
