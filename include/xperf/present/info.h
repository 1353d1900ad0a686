/* What `xperf info` shows, in any format. */
#pragma once

#include "xperf/analyze/trust/summary.h"

struct session_info {
	const struct string_list *sessions; /* their paths */
	const struct description *description;
	const struct summary *summary;
	const struct string_list *warnings;
};
