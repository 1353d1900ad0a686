#include "xperf/collect/rings/ring.h"

#define WORD sizeof(uint64_t)

struct trim_policy trim_policy_for(const struct record_layout *layout, size_t copy_bytes,
				   size_t deep_copy_bytes)
{
	/* A copy is found from the end of its sample, so one that is elsewhere is left whole. */
	bool can_trim = record_ends_with_stack(layout);

	return (struct trim_policy){ .stack_field_bytes = can_trim ? copy_bytes : 0,
				     .deep_field_bytes = can_trim ? deep_copy_bytes : 0,
				     .stack_bytes_kept = LARGEST_STACK_COPY,
				     .id_offset = record_id_offset(layout),
				     .tid_offset = record_tid_offset(layout) };
}

/* Positions run on for ever, and a record may wrap round the end of the ring. */
static void copy_out(const struct ring *ring, uint32_t position, void *to, size_t size)
{
	size_t start = position & (ring->size - 1);
	size_t before_end = MIN(size, ring->size - start);

	memcpy(to, ring->data + start, before_end);
	memcpy((uint8_t *)to + before_end, ring->data, size - before_end);
}

static uint64_t word_at(const struct ring *ring, uint32_t position)
{
	uint64_t word;

	copy_out(ring, position, &word, sizeof(word));
	return word;
}

/* One record in the ring. A sample ends with the size of its stack copy, the copy, and how much of
 * that is valid, unless the kernel granted less or the task has no user stack. */
struct ring_record {
	struct perf_event_header header;
	size_t size; /* in the ring */
	bool dropped;
	size_t stack_at; /* 0 if there is no copy to trim */
	uint64_t valid;
	size_t kept_size;
};

/* How much of a stack copy to keep: what is valid, allowed by the policy, and below the end of that
 * thread's stack. The stack pointer is among the registers, just before the size of the copy. */
static uint64_t useful_bytes(const struct ring *ring, const struct trim_policy *policy,
			     uint32_t position, const struct ring_record *record)
{
	uint64_t valid = MIN(word_at(ring, position + record->size - WORD),
			     MIN(record->size - record->stack_at - WORD, policy->stack_bytes_kept));
	uint32_t sp_at = record->stack_at - (policy->registers_after_sp + 2) * WORD;
	uint32_t tid;

	if (!policy->stack_ends)
		return valid;
	copy_out(ring, position + policy->tid_offset, &tid, sizeof(tid));
	return stack_ends_trim(policy->stack_ends, tid, word_at(ring, position + sp_at), valid);
}

/* Where in a sample its stack copy begins. 0 unless it ends with a copy of `field` bytes. */
static size_t find_stack(const struct ring *ring, uint32_t position, size_t size, size_t field)
{
	bool is_there = field && size >= sizeof(struct perf_event_header) + field + 2 * WORD &&
			word_at(ring, position + size - field - 2 * WORD) == field;

	return is_there ? size - field - WORD : 0;
}

static struct ring_record examine(const struct ring *ring, const struct trim_policy *policy,
				  uint32_t position, uint32_t left)
{
	struct ring_record record = { 0 };

	copy_out(ring, position, &record.header, sizeof(record.header));
	/* An impossible size is passed on with all that follows, for the reader to count. */
	if (record.header.size < sizeof(record.header) || record.header.size > left) {
		record.size = record.kept_size = left;
		return record;
	}
	record.size = record.kept_size = record.header.size;
	if (record.header.type != PERF_RECORD_SAMPLE)
		return record;
	if (policy->drop_samples) {
		record.dropped = true;
		record.kept_size = 0;
		return record;
	}
	record.stack_at =
		find_stack(ring, position, record.size, policy->deep_field_bytes)
			?: find_stack(ring, position, record.size, policy->stack_field_bytes);
	if (record.stack_at) {
		record.valid = useful_bytes(ring, policy, position, &record);
		record.kept_size =
			record.stack_at + (record.valid ? roundup(record.valid, WORD) + WORD : 0);
	}
	return record;
}

/* Rewrites the sizes, so that the result reads as if the kernel had made a shorter copy. */
static void copy_trimmed(const struct ring *ring, uint32_t position, struct ring_record record,
			 uint8_t *to)
{
	uint64_t kept = roundup(record.valid, WORD);

	record.header.size = record.kept_size;
	copy_out(ring, position, to, record.stack_at + kept);
	memcpy(to, &record.header, sizeof(record.header));
	memcpy(to + record.stack_at - WORD, &kept, WORD);
	if (kept)
		memcpy(to + record.stack_at + kept, &record.valid, WORD);
}

static void copy_each(const struct ring *ring, const struct trim_policy *policy, uint32_t tail,
		      uint32_t filled, struct buffer *out, struct id_map *dropped)
{
	VECTOR(struct ring_record) records = { 0 };
	size_t total = 0;

	/* Measured first, since growing the buffer would copy the stacks again and again. */
	for (uint32_t done = 0; done < filled; done += vector_last(&records)->size)
		total += vector_push(&records, examine(ring, policy, tail + done, filled - done))
				 ->kept_size;

	uint8_t *to = buffer_extend(out, total);

	vector_for_each(record, &records) {
		if (record->dropped)
			id_map_put(dropped, word_at(ring, tail + policy->id_offset))->number++;
		else if (record->stack_at)
			copy_trimmed(ring, tail, *record, to);
		else
			copy_out(ring, tail, to, record->size);
		tail += record->size;
		to += record->kept_size;
	}
	vector_clear(&records);
}

/* A 32-bit kernel's head wraps at 4 GiB, so only the low halves count. */
static uint32_t bytes_before(const struct ring *ring, uint64_t head)
{
	return MIN((uint32_t)(head - ring->control->data_tail), ring->size);
}

static uint64_t read_head(const struct ring *ring)
{
	return *(volatile __u64 *)&ring->control->data_head;
}

size_t ring_filled(const struct ring *ring)
{
	return bytes_before(ring, read_head(ring));
}

uint32_t ring_head(const struct ring *ring)
{
	uint64_t head = read_head(ring);

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return (uint32_t)head;
}

struct cursor ring_peek(const struct ring *ring, uint32_t position, struct buffer *spare)
{
	size_t start = position & (ring->size - 1);
	struct perf_event_header header;

	copy_out(ring, position, &header, sizeof(header));

	size_t size = MIN(header.size, ring->size);

	if (size <= ring->size - start)
		return cursor_over(ring->data + start, size, ORDER_HOST);
	spare->size = 0;
	copy_out(ring, position, buffer_extend(spare, size), size);
	return cursor_over(spare->bytes, size, ORDER_HOST);
}

void ring_drain(struct ring *ring, const struct trim_policy *policy, struct buffer *out,
		struct id_map *dropped)
{
	uint64_t head = read_head(ring);
	uint32_t tail = (uint32_t)ring->control->data_tail;
	uint32_t filled = bytes_before(ring, head);

	if (!filled)
		return;
	/* The records must be read after the head that announces them... */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (policy->stack_field_bytes || policy->drop_samples)
		copy_each(ring, policy, tail, filled, out, dropped);
	else
		copy_out(ring, tail, buffer_extend(out, filled), filled);
	/* ...and before the tail tells the kernel that it may overwrite them. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*(volatile __u64 *)&ring->control->data_tail = head;
}
