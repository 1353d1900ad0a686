/* Writes records as the kernel would, for driving the pipeline without one. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/collect/stream/record.h"

#define SCRIPTED_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

/* One ring's contents. All zero is an empty ring of a current kernel. */
struct scripted_ring {
	struct buffer bytes;
	bool untimed; /* as before sample_id_all */
	uint64_t id; /* of the event that writes */
};

void scripted_ring_clear(struct scripted_ring *ring);

/* `tail` is what follows the id, in 64-bit words. */
void put_sample_with(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid,
		     uint16_t mode, uint64_t ip, const uint64_t *tail, size_t tail_words);
void put_sample(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint64_t ip);
void put_mmap(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint64_t start,
	      uint64_t size, uint64_t file_offset, const char *path);
void put_identified_mmap(struct scripted_ring *ring, uint64_t time, uint32_t pid, const char *path,
			 uint64_t build_id);
void put_comm(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid,
	      const char *name, bool exec);
void put_fork(struct scripted_ring *ring, uint64_t time, uint32_t parent, uint32_t pid,
	      uint32_t tid);
void put_exit(struct scripted_ring *ring, uint64_t time, uint32_t pid, uint32_t tid);
void put_lost(struct scripted_ring *ring, uint64_t time, uint64_t count);
void put_throttle(struct scripted_ring *ring, uint64_t time, bool on);
