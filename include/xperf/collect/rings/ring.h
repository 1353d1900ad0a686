/* Emptying one of the kernel's ring buffers. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/collect/frames/stack_ends.h"
#include "xperf/collect/stream/record.h"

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
	size_t id_offset; /* within a sample */
	size_t tid_offset;
	const struct stack_ends *stack_ends; /* may be NULL */
	unsigned registers_after_sp; /* in a sample */
};

/* Keeps as much as is of use, of samples that have this layout and ask for copies of one of these
 * sizes. It knows of no stack's end. */
struct trim_policy trim_policy_for(const struct record_layout *layout, size_t copy_bytes,
				   size_t deep_copy_bytes);

size_t ring_filled(const struct ring *ring);

/* For one who only looks. Positions run on for ever, modulo 2^32. The record at one that is more
 * than the ring's size behind the head may have been written over. `spare` gets a record that
 * wraps round the end. */
uint32_t ring_head(const struct ring *ring);
struct cursor ring_peek(const struct ring *ring, uint32_t position, struct buffer *spare);

/* Appends the ring's records to `out`, less the unused room in their stack copies, and frees their
 * space. Samples that are dropped are counted in `dropped`, by id. */
void ring_drain(struct ring *ring, const struct trim_policy *policy, struct buffer *out,
		struct id_map *dropped);
