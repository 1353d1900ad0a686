/* Emptying one of the kernel's ring buffers. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/collect/stream/record.h"
#include "xperf/collect/stream/stack_ends.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size; /* a power of two */
};

/* How much to keep of each sample. Other records are always kept whole. */
struct trim_policy {
	size_t stack_field_bytes; /* the size of copy asked of the kernel; 0 if there is none */
	size_t deep_field_bytes; /* the larger size to which the recorder may switch, or 0 */
	size_t stack_bytes_kept;
	bool drop_samples;
	size_t id_offset; /* of a sample's id */
	const struct stack_ends *stack_ends; /* may be NULL */
	unsigned registers_after_sp; /* in a sample */
};

size_t ring_filled(const struct ring *ring);

/* Appends the ring's records to `out`, less the unused room in their stack copies, and frees their
 * space. Samples that are dropped are counted in `dropped`, by id. */
void ring_drain(struct ring *ring, const struct trim_policy *policy, struct buffer *out,
		struct id_map *dropped);
