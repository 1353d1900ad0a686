/* Binary search. */
#pragma once

#include "xperf/base/macros.h"

/* Of the indexes below `count`, how many satisfy `is_before`: an expression in `index` that holds
 * up to some point, and never after it. */
#define bisect(index, count, is_before)                            \
	({                                                         \
		size_t low_ = 0;                                   \
		for (size_t high_ = (count); low_ < high_;) {      \
			size_t(index) = low_ + (high_ - low_) / 2; \
			if (is_before)                             \
				low_ = (index) + 1;                \
			else                                       \
				high_ = (index);                   \
		}                                                  \
		low_;                                              \
	})
