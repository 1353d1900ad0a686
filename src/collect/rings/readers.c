#include "readers.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "xperf/host/priority.h"

#define THREAD_STACK_BYTES (256 * KIB)

struct reader {
	struct readers *all;
	const struct drained_ring *ring;
	int cpu;
	pthread_t thread;
	struct catcher *catcher;

	pthread_mutex_t lock; /* guards `queue`, and is held while a sample is being read */
	struct caught_stacks queue;

	/* The main thread's. */
	struct caught_stacks taken;
	size_t next;
};

struct readers {
	struct drain *drain;
	int stop_fd;
	size_t queue_limit;
	size_t queued_bytes; /* atomic */
	struct id_map by_cpu;
};

static bool bind_to(int cpu)
{
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	autofree cpu_set_t *set = xcalloc(1, size);

	CPU_SET_S(cpu, size, set);
	return sched_setaffinity(0, size, set) == 0;
}

static void catch_samples(struct reader *reader)
{
	struct readers *all = reader->all;

	if (__atomic_load_n(&all->queued_bytes, __ATOMIC_RELAXED) > all->queue_limit)
		return;
	/* The kernel unbinds a thread whose CPU goes off line or leaves its cpuset. */
	if (sched_getcpu() != reader->cpu) {
		bind_to(reader->cpu);
		return;
	}
	pthread_mutex_lock(&reader->lock);

	size_t before = reader->queue.count;

	catcher_catch(reader->catcher, &reader->queue);
	for (size_t i = before; i < reader->queue.count; i++)
		__atomic_add_fetch(&all->queued_bytes,
				   python_stack_bytes(reader->queue.items[i].stack),
				   __ATOMIC_RELAXED);
	pthread_mutex_unlock(&reader->lock);
}

static void *run(void *argument)
{
	struct reader *reader = argument;
	const struct ring *ring = &reader->ring->ring;
	struct pollfd fds[] = { { .fd = reader->all->stop_fd, .events = POLLIN },
				{ .fd = reader->ring->fd, .events = POLLIN } };
	uint32_t announced = ring_head(ring);

	bind_to(reader->cpu);
	priority_preempt_others();
	for (;;) {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			return NULL;
		if (fds[0].revents || fds[1].revents & ~POLLIN)
			return NULL;
		catch_samples(reader);
		/* We get the wake-ups that would have told the drain. */
		if (ring_head(ring) - announced >= ring->size / 4) {
			announced = ring_head(ring);
			drain_wake(reader->all->drain);
		}
	}
}

static void reader_free(struct reader *reader)
{
	catcher_free(reader->catcher);
	caught_stacks_clear(&reader->queue);
	caught_stacks_clear(&reader->taken);
	free(reader);
}

static void start_reader(struct readers *readers, const struct drained_ring *ring,
			 const struct catcher_options *options)
{
	struct reader *reader = xmalloc(sizeof(*reader));
	pthread_attr_t attributes;

	*reader = (struct reader){ .all = readers,
				   .ring = ring,
				   .cpu = ring->cpu,
				   .catcher = catcher_new(options, &ring->ring, ring->cpu),
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	if (pthread_create(&reader->thread, &attributes, run, reader) == 0)
		id_map_put(&readers->by_cpu, (uint64_t)ring->cpu)->pointer = reader;
	else
		reader_free(reader);
	pthread_attr_destroy(&attributes);
}

struct readers *readers_start(const struct ring_set *rings, struct drain *drain,
			      const struct catcher_options *options, size_t queue_limit)
{
	struct readers *readers = xmalloc(sizeof(*readers));

	*readers = (struct readers){ .drain = drain,
				     .stop_fd = eventfd(0, EFD_CLOEXEC),
				     .queue_limit = queue_limit };
	vector_for_each(ring, &rings->rings)
		if (readers->stop_fd >= 0 && !ring->only_side_band && !ring->is_away)
			start_reader(readers, ring, options);
	return readers;
}

void readers_free(struct readers *readers)
{
	if (!readers)
		return;
	eventfd_write(readers->stop_fd, 1);
	id_map_for_each(entry, &readers->by_cpu) {
		pthread_join(((struct reader *)entry->pointer)->thread, NULL);
		reader_free(entry->pointer);
	}
	id_map_clear(&readers->by_cpu);
	cleanup_descriptor(&readers->stop_fd);
	free(readers);
}

/* The oldest reading that is left, or NULL. */
static struct caught_stack *oldest(struct reader *reader)
{
	if (reader->next == reader->taken.count) {
		struct caught_stacks empty = reader->taken;

		empty.count = reader->next = 0;
		pthread_mutex_lock(&reader->lock);
		reader->taken = reader->queue;
		reader->queue = empty;
		pthread_mutex_unlock(&reader->lock);
	}
	return reader->next < reader->taken.count ? &reader->taken.items[reader->next] : NULL;
}

const struct python_stack *readers_find(struct readers *readers, const struct record *sample)
{
	struct reader *reader = id_map_pointer(&readers->by_cpu, sample->cpu);
	struct caught_stack *caught;

	if (!reader)
		return NULL;
	for (; (caught = oldest(reader)) && caught->time_ns < sample->time_ns; reader->next++) {
		__atomic_sub_fetch(&readers->queued_bytes, python_stack_bytes(caught->stack),
				   __ATOMIC_RELAXED);
		python_stack_free(take(caught->stack));
	}
	return caught && caught->time_ns == sample->time_ns && caught->tid == sample->tid
		       ? caught->stack
		       : NULL;
}
