#include "xperf/capture/ring.h"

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

/* A sample ends with the size of its stack copy, the copy, and how much of that is valid. Returns
 * false if it does not, as when the kernel granted less or the task has no user stack. */
static bool copy_trimmed(const struct ring *ring, const struct ring_diet *diet, uint32_t position,
			 struct perf_event_header header, struct buffer *out)
{
	size_t field = diet->stack_field_bytes;
	const size_t word = sizeof(uint64_t);

	if (!field || header.size < sizeof(header) + field + 2 * word)
		return false;

	size_t before = header.size - field - 2 * word;

	if (word_at(ring, position + before) != field)
		return false;

	uint64_t valid = MIN(word_at(ring, position + header.size - word),
			     MIN(field, diet->stack_bytes_kept));
	uint64_t kept = roundup(valid, word);

	header.size = before + word + (kept ? kept + word : 0);

	uint8_t *to = buffer_extend(out, header.size);

	copy_out(ring, position, to, before + word + kept);
	memcpy(to, &header, sizeof(header));
	memcpy(to + before, &kept, word);
	if (kept)
		memcpy(to + before + word + kept, &valid, word);
	return true;
}

static void copy_each(const struct ring *ring, const struct ring_diet *diet, uint32_t position,
		      uint32_t left, struct buffer *out, struct id_map *dropped)
{
	for (struct perf_event_header header; left; position += header.size, left -= header.size) {
		copy_out(ring, position, &header, sizeof(header));
		/* Passed on as it is, for the reader to count as malformed. */
		if (header.size < sizeof(header) || header.size > left) {
			copy_out(ring, position, buffer_extend(out, left), left);
			return;
		}
		if (header.type == PERF_RECORD_SAMPLE && diet->drop_samples)
			id_map_put(dropped, word_at(ring, position + diet->id_offset))->number++;
		else if (header.type != PERF_RECORD_SAMPLE ||
			 !copy_trimmed(ring, diet, position, header, out))
			copy_out(ring, position, buffer_extend(out, header.size), header.size);
	}
}

void ring_drain(struct ring *ring, const struct ring_diet *diet, struct buffer *out,
		struct id_map *dropped)
{
	/* A 32-bit kernel's head wraps at 4 GiB, so only the low halves count. */
	uint64_t head = *(volatile __u64 *)&ring->control->data_head;
	uint32_t tail = (uint32_t)ring->control->data_tail;
	uint32_t filled = MIN((uint32_t)head - tail, ring->size);

	if (!filled)
		return;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (diet->stack_field_bytes || diet->drop_samples)
		copy_each(ring, diet, tail, filled, out, dropped);
	else
		copy_out(ring, tail, buffer_extend(out, filled), filled);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*(volatile __u64 *)&ring->control->data_tail = head;
}
