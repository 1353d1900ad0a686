/* Real samples with stacks of a known depth, for replaying. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/collect/stream/record.h"

/* Samples this thread in 1,024 different stacks of `depth` frames or a few more, until there are
 * `count` records, trimmed as the recorder would. They begin with SCRIPTED_SAMPLE_TYPE's fields. */
void sample_own_stacks(unsigned depth, size_t count, struct record_layout *layout,
		       struct buffer *records);
