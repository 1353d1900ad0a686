#include "stream_script.h"

void scripted_ring_clear(struct scripted_ring *ring)
{
	buffer_clear(&ring->bytes);
}

static void put_word(struct scripted_ring *ring, uint64_t word)
{
	buffer_put(&ring->bytes, &word, sizeof(word));
}

static void put_pair(struct scripted_ring *ring, uint32_t first, uint32_t second)
{
	buffer_put(&ring->bytes, (uint32_t[]){ first, second }, 2 * sizeof(first));
}

static void put_padded(struct scripted_ring *ring, const char *text)
{
	buffer_put_string(&ring->bytes, text);
	while (ring->bytes.size % sizeof(uint64_t))
		buffer_put_u8(&ring->bytes, 0);
}

static size_t begin(struct scripted_ring *ring)
{
	put_word(ring, 0);
	return ring->bytes.size - sizeof(uint64_t);
}

static void put_identity(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid)
{
	put_pair(ring, pid, tid);
	put_word(ring, time);
	put_word(ring, ring->id);
}

static void end(struct scripted_ring *ring, size_t start, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, ring->bytes.size - start };

	memcpy(ring->bytes.bytes + start, &header, sizeof(header));
}

static void end_side_band(struct scripted_ring *ring, size_t start, uint32_t type, uint16_t misc,
			  uint64_t time, uint32_t pid)
{
	if (!ring->untimed)
		put_identity(ring, time, pid, pid);
	end(ring, start, type, misc);
}

void put_sample_with(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid,
		     uint16_t mode, uint64_t ip, const uint64_t *tail, size_t tail_words)
{
	size_t start = begin(ring);

	put_word(ring, ip);
	put_identity(ring, time, pid, tid);
	buffer_put(&ring->bytes, tail, tail_words * sizeof(*tail));
	end(ring, start, PERF_RECORD_SAMPLE, mode);
}

void put_sample(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint64_t ip)
{
	put_sample_with(ring, time, pid, pid, PERF_RECORD_MISC_USER, ip, NULL, 0);
}

void put_mmap(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint64_t start,
	      uint64_t size, uint64_t file_offset, const char *path)
{
	size_t first = begin(ring);

	put_pair(ring, pid, pid);
	put_word(ring, start);
	put_word(ring, size);
	put_word(ring, file_offset);
	put_padded(ring, path);
	end_side_band(ring, first, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, time, pid);
}

void put_identified_mmap(struct scripted_ring *ring, uint64_t time, uint32_t pid, const char *path,
			 uint64_t build_id)
{
	size_t first = begin(ring);
	uint8_t identity[24] = { sizeof(build_id) };

	memcpy(identity + 4, &build_id, sizeof(build_id));
	put_pair(ring, pid, pid);
	put_word(ring, 0x1000);
	put_word(ring, 0x1000);
	put_word(ring, 0);
	buffer_put(&ring->bytes, identity, sizeof(identity));
	put_word(ring, 0);
	put_padded(ring, path);
	end_side_band(ring, first, PERF_RECORD_MMAP2,
		      PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, time, pid);
}

void put_comm(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid,
	      const char *name, bool exec)
{
	size_t start = begin(ring);

	put_pair(ring, pid, tid);
	put_padded(ring, name);
	end_side_band(ring, start, PERF_RECORD_COMM,
		      exec && !ring->untimed ? PERF_RECORD_MISC_COMM_EXEC : 0, time, pid);
}

static void put_task(struct scripted_ring *ring, uint32_t type, uint64_t time, uint32_t parent,
		     uint32_t pid, uint32_t tid)
{
	size_t start = begin(ring);

	put_pair(ring, pid, parent);
	put_pair(ring, tid, parent);
	put_word(ring, time);
	end_side_band(ring, start, type, 0, time, parent);
}

void put_fork(struct scripted_ring *ring, uint64_t time, uint32_t parent, uint32_t pid,
	      uint32_t tid)
{
	put_task(ring, PERF_RECORD_FORK, time, parent, pid, tid);
}

void put_exit(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid)
{
	put_task(ring, PERF_RECORD_EXIT, time, pid, pid, tid);
}

void put_lost(struct scripted_ring *ring, uint64_t time, uint64_t count)
{
	size_t start = begin(ring);

	put_word(ring, ring->id);
	put_word(ring, count);
	end_side_band(ring, start, PERF_RECORD_LOST, 0, time, 0);
}

void put_throttle(struct scripted_ring *ring, uint64_t time, bool on)
{
	size_t start = begin(ring);

	put_word(ring, time);
	put_word(ring, ring->id);
	put_word(ring, ring->id);
	end_side_band(ring, start, on ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE, 0, time, 0);
}
