/* One observation of a thread, in a form that does not tell where it came from. A source makes it,
 * the language runtimes edit its frames, and the aggregator counts it. */
#pragma once

#include "xperf/collect/track/tracker.h"

/* A place in a mapped image or, if `image` is NULL, a frame that the profile already has. */
struct sample_frame {
	struct code_image *image; /* borrowed from the process's mappings */
	uint64_t file_offset;
	uint64_t sp; /* the stack pointer while it ran; 0 if unknown */
	uint32_t in_profile;
};

struct sample_frames {
	struct sample_frame *items;
	size_t count;
	size_t capacity;
};

struct python_stack;

/* It borrows all that it points to, and lasts only until the tracker is next changed. */
struct sample {
	uint64_t time_ns;
	uint64_t span_ns; /* it stands for so long up to that time; 0 for an instant */
	uint64_t weight; /* in the event's unit */
	uint32_t event; /* from aggregator_add_event(); not an index into the description */
	struct task *task;
	uint32_t cpu; /* NO_INDEX if unknown */
	uint32_t labels; /* from profile_label(), or NO_LABELS */

	struct sample_frames *frames; /* the sampled one, then its callers; never empty */
	bool has_stack; /* callers were looked for */
	enum stack_doubt doubt; /* why they may be wrong or incomplete */
	const struct code_image *doubted_image; /* may be NULL */

	/* NULL unless the source has read it, and shown that it is of this very moment. */
	const struct python_stack *python_stack;
};

static inline enum stack_quality sample_quality(const struct sample *sample)
{
	if (!sample->has_stack)
		return STACK_FLAT;
	if (sample->doubt == DOUBT_NONE)
		return STACK_COMPLETE;
	return doubt_is_cut(sample->doubt) ? STACK_TRUNCATED : STACK_INFERRED;
}
