/* The limit on locked memory, and rings as old kernels or precise events write them. The real
 * kernel's records cannot be edited where they lie, so the reader gets a mirror, brought up to date
 * whenever it polls. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events.h"
#include "xperf/base/vector.h"

struct ring {
	struct perf_event_mmap_page *real;
	struct perf_event_mmap_page *shown; /* the real one, or its mirror */
	size_t bytes;
	struct script script;
	uint64_t last_ip;
};

/* Within this many words of a sample's start come its chain and its registers. */
#define SAMPLE_HEAD_WORDS 180

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct ring) rings;

static void age_record(struct perf_event_header *header, const struct old_linux *version)
{
	if (header->type == PERF_RECORD_COMM ||
	    (header->type == PERF_RECORD_MMAP && !version->mappings_have_mode))
		header->misc = 0;
}

/* The address is in the sample three times: by itself, first in the chain, and as a register. */
static void skid_sample(struct ring *ring, uint64_t *words, size_t mask, uint64_t at, size_t count)
{
	uint64_t ip = words[(at + 1) & mask];
	unsigned seen = 0;

	for (size_t i = 1; i < MIN(count, SAMPLE_HEAD_WORDS) && ring->last_ip; i++) {
		uint64_t *word = &words[(at + i) & mask];

		if (*word == ip && (++seen == 1 || (seen == 3 && ring->script.skids_registers)))
			*word = ring->last_ip;
	}
	ring->last_ip = ip;
}

static void update_mirror(struct ring *ring)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	size_t mask = ring->bytes - page_bytes - 1;
	const uint8_t *from = (const uint8_t *)ring->real + page_bytes;
	uint8_t *to = (uint8_t *)ring->shown + page_bytes;
	uint64_t head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t at = ring->shown->data_head; at < head; at += sizeof(uint64_t))
		memcpy(&to[at & mask], &from[at & mask], sizeof(uint64_t));
	for (uint64_t at = ring->shown->data_head; at < head;) {
		struct perf_event_header *header = (void *)&to[at & mask];

		if (ring->script.old_linux)
			age_record(header, ring->script.old_linux);
		if (ring->script.skids_address && precise_event_was_opened() &&
		    header->type == PERF_RECORD_SAMPLE && header->misc == PERF_RECORD_MISC_USER)
			skid_sample(ring, (uint64_t *)to, mask / 8, at / 8, header->size / 8);
		at += header->size;
	}
	__atomic_store_n(&ring->shown->data_head, head, __ATOMIC_RELEASE);
	__atomic_store_n(&ring->real->data_tail,
			 __atomic_load_n(&ring->shown->data_tail, __ATOMIC_ACQUIRE),
			 __ATOMIC_RELEASE);
}

void update_mirrors(void)
{
	pthread_mutex_lock(&lock);
	vector_for_each(ring, &rings)
		if (ring->shown != ring->real)
			update_mirror(ring);
	pthread_mutex_unlock(&lock);
}

static void *map_ring(const struct script *script, void *real, size_t bytes)
{
	struct ring ring = { real, real, bytes, *script, 0 };

	if (script->old_linux || script->skids_address)
		ring.shown = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);
	if (ring.shown == MAP_FAILED)
		die_out_of_memory();
	return vector_push(&rings, ring)->shown;
}

STAND_IN(void *, __wrap_system_ring_map, __real_system_ring_map, int fd, size_t bytes)
{
	struct script script = script_read();
	size_t locked = bytes;
	void *start = NULL;

	pthread_mutex_lock(&lock);
	vector_for_each(ring, &rings)
		locked += ring->bytes;
	if (script.locked_kib >= 0 && locked > (size_t)script.locked_kib * KIB)
		errno = EPERM;
	else
		start = __real_system_ring_map(fd, bytes);
	if (start)
		start = map_ring(&script, start, bytes);
	pthread_mutex_unlock(&lock);
	return start;
}

STAND_IN(int, __wrap_munmap, __real_munmap, void *start, size_t bytes)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < rings.count; i++) {
		if (rings.items[i].shown != start)
			continue;
		if (rings.items[i].real != start)
			__real_munmap(rings.items[i].real, bytes);
		rings.items[i] = rings.items[--rings.count];
	}
	pthread_mutex_unlock(&lock);
	return __real_munmap(start, bytes);
}

STAND_IN(int, __wrap_poll, __real_poll, struct pollfd *fds, nfds_t count, int timeout_ms)
{
	update_mirrors();

	int ready = __real_poll(fds, count, timeout_ms);

	update_mirrors();
	return ready;
}

/* The thread that reads the rings waits here. */
STAND_IN(int, __wrap_epoll_wait, __real_epoll_wait, int fd, struct epoll_event *events, int count,
	 int timeout_ms)
{
	int ready = __real_epoll_wait(fd, events, count, timeout_ms);

	update_mirrors();
	return ready;
}
