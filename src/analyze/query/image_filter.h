/* Which images the paths in a selection mean. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* Which of the selection's lists admit an image. */
struct image_verdict {
	bool as_file;
	bool as_application;
	bool as_image;
};

struct image_verdict image_filter_judge(const struct query *query, const struct image *image);
/* Whether the path, as the user typed it, means some image of the profile. */
bool image_filter_names_any(const struct query *query, const char *typed);
