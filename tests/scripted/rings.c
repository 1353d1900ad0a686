/* The limit on locked memory. */
#include <errno.h>
#include <pthread.h>

#include "script.h"
#include "xperf/base/vector.h"

struct ring {
	void *start;
	size_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct ring) rings;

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
		vector_push(&rings, (struct ring){ start, bytes });
	pthread_mutex_unlock(&lock);
	return start;
}

STAND_IN(int, __wrap_munmap, __real_munmap, void *start, size_t bytes)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < rings.count; i++)
		if (rings.items[i].start == start)
			rings.items[i] = rings.items[--rings.count];
	pthread_mutex_unlock(&lock);
	return __real_munmap(start, bytes);
}
