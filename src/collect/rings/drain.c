#include "drain.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "early_commands.h"
#include "recent_mappings.h"
#include "xperf/base/clock.h"
#include "xperf/base/heap.h"
#include "xperf/host/priority.h"
#include "xperf/host/pseudo.h"

enum {
	/* How often the thread looks at the rings: a mapped file must be opened before it can be
	 * deleted, so it looks more often while mappings keep coming. */
	SIDE_BAND_WAIT_MS = 10,
	LONGEST_WAIT_MS = 40,

	/* With less room than this, a ring may have refused a mapping, or a sample's call chain. */
	LONG_RECORD_BYTES = 512,
	LONG_CHAIN_BYTES = 8 * KIB,
};

/* The longest that samples are batched. Without stacks, the next checkpoint comes sooner. */
#define FLAT_BATCH_NS (2 * NS_PER_SECOND)
#define STACK_BATCH_NS (100 * NS_PER_MS)
/* Mappings of files that were seen lately can wait this long, since those are still open. */
#define KNOWN_MAPPINGS_NS ((LONGEST_WAIT_MS - SIDE_BAND_WAIT_MS) * NS_PER_MS)
#define LARGEST_BATCH_BYTES (2 * MIB)
/* For how long stack copies are shortened after a ring has run out of room. */
#define SHORT_COPIES_NS (500 * NS_PER_MS)

struct drain {
	struct drained_ring *rings;
	size_t ring_count;
	struct trim_policy policy;
	size_t queue_limit;
	bool is_hurried; /* atomic: the reader wants no batching */
	int ready_fd;
	int stop_fd;
	int wake_fd;
	int epoll_fd; /* of the rings and the last two */
	pthread_t thread;
	bool started;
	bool has_proc; /* /proc shows the processes of the records */
	struct early_commands commands;

	pthread_mutex_t sweeping; /* guards the rings, and these: */
	struct recent_mappings recent_mappings;
	uint64_t short_copies_until_ns;
	uint64_t side_band_ns; /* when the last side-band record was found */
	uint64_t new_mappings_ns; /* when a file was last mapped that had not been seen lately */
	uint64_t delivered_ns; /* when the reader was last woken, or came by itself */

	pthread_mutex_t queueing; /* guards what follows */
	struct drain_round *first;
	struct drain_round **end;
	size_t queued_bytes;
	bool last_had_records;
};

/* What kinds of record a sweep found. */
struct sweep_result {
	bool side_band;
	bool new_mappings;
};

static void enqueue(struct drain *drain, struct drain_round *round)
{
	bool has_records = round->blocks.count || round->dropped.entries.count;

	pthread_mutex_lock(&drain->queueing);
	/* An empty round makes the orderer release the one before. A second would do nothing. */
	if (has_records || drain->last_had_records) {
		drain->queued_bytes += round->bytes;
		*drain->end = round;
		drain->end = &round->next;
		round = NULL;
	}
	drain->last_had_records = has_records;
	pthread_mutex_unlock(&drain->queueing);
	drain_round_free(round);
}

static size_t queued_bytes(struct drain *drain)
{
	pthread_mutex_lock(&drain->queueing);

	size_t bytes = drain->queued_bytes;

	pthread_mutex_unlock(&drain->queueing);
	return bytes;
}

/* The most that a sample's stack takes in a ring. */
static size_t copy_bytes(const struct drain *drain)
{
	return MAX(drain->policy.stack_field_bytes, drain->policy.deep_field_bytes);
}

/* Whether the next sample would not fit. That shows that this thread is not getting enough CPU time
 * to copy whole stacks. */
static bool is_out_of_room(const struct drain *drain, const struct drained_ring *ring)
{
	size_t sample_bytes = copy_bytes(drain);

	return sample_bytes && !ring->only_side_band && !ring->is_away &&
	       ring_filled(&ring->ring) + sample_bytes + LONG_RECORD_BYTES > ring->ring.size;
}

/* Whether the kernel may have lost a sample for lack of room. It goes on writing while the ring is
 * emptied, so what was taken since `old_tail` and what is there now may have been there together.
 */
static bool may_have_been_full(const struct drain *drain, const struct drained_ring *drained,
			       uint64_t old_tail)
{
	const struct ring *ring = &drained->ring;
	uint32_t taken = (uint32_t)(ring->control->data_tail - old_tail);

	return taken && !drained->only_side_band &&
	       taken + ring_filled(ring) + copy_bytes(drain) + LONG_CHAIN_BYTES > ring->size;
}

/* Empties every ring once, and queues the round. The fuller the queue, the less it keeps. */
static void sweep(struct drain *drain, struct sweep_result *result)
{
	size_t queued = queued_bytes(drain);

	/* Past the limit the rings fill up, and the kernel counts what it loses. */
	if (queued > drain->queue_limit)
		return;

	struct drain_round *round = xcalloc(1, sizeof(*round));
	uint64_t now_ns = clock_monotonic_ns();

	round->bytes = sizeof(*round);
	for (size_t i = 0; i < drain->ring_count; i++) {
		size_t pressure = queued + round->bytes;
		struct trim_policy policy = drain->policy;
		struct buffer block = { 0 };
		uint64_t old_tail = drain->rings[i].ring.control->data_tail;

		if (is_out_of_room(drain, &drain->rings[i]))
			drain->short_copies_until_ns = now_ns + SHORT_COPIES_NS;
		if (pressure > drain->queue_limit / 2 || now_ns < drain->short_copies_until_ns)
			policy.stack_bytes_kept = TRIMMED_STACK_COPY;
		policy.drop_samples = pressure > drain->queue_limit / 4 * 3;
		ring_drain(&drain->rings[i].ring, &policy, &block, &round->dropped);
		round->ring_was_full |= may_have_been_full(drain, &drain->rings[i], old_tail);
		if (!block.size) {
			buffer_clear(&block);
			continue;
		}

		bool is_side_band = drain->rings[i].only_side_band;
		bool was_full = block.size + LONG_RECORD_BYTES > drain->rings[i].ring.size;

		vector_push(&round->blocks,
			    (struct drained_block){ block, is_side_band && was_full });
		round->bytes += block.capacity;
		result->side_band |= is_side_band;
		if (is_side_band && drain->has_proc)
			early_commands_see(&drain->commands,
					   cursor_over(block.bytes, block.size, ORDER_HOST));
		if (is_side_band)
			result->new_mappings |=
				was_full |
				recent_mappings_finds_new(
					&drain->recent_mappings,
					cursor_over(block.bytes, block.size, ORDER_HOST));
	}
	early_commands_end_sweep(&drain->commands);
	enqueue(drain, round);
}

/* The orderer holds a round back until it has the next one. With a second sweep, the reader can use
 * what the first found at once. */
static struct sweep_result sweep_twice(struct drain *drain, uint64_t now_ns)
{
	struct sweep_result result = { 0 };

	sweep(drain, &result);
	sweep(drain, &result);
	if (result.side_band)
		drain->side_band_ns = now_ns;
	if (result.new_mappings)
		drain->new_mappings_ns = now_ns;
	return result;
}

/* Samples are batched, because the reader starts each wake-up with cold caches. But a file that has
 * just been mapped must be opened before it can vanish. So a batch lasts for half the time since
 * the last side-band record. If no new file has been mapped lately it lasts at least
 * KNOWN_MAPPINGS_NS, and it never exceeds the longest. */
static bool is_reader_due(const struct drain *drain, uint64_t now_ns)
{
	uint64_t longest_ns = drain->policy.stack_field_bytes ? STACK_BATCH_NS : FLAT_BATCH_NS;
	uint64_t shortest_ns = MIN((now_ns - drain->new_mappings_ns) / 2, KNOWN_MAPPINGS_NS);
	uint64_t batch_ns = MIN(MAX((now_ns - drain->side_band_ns) / 2, shortest_ns), longest_ns);

	return __atomic_load_n(&drain->is_hurried, __ATOMIC_RELAXED) ||
	       now_ns - drain->delivered_ns >= batch_ns;
}

static void wake_reader(struct drain *drain, uint64_t now_ns)
{
	eventfd_write(drain->ready_fd, 1);
	drain->delivered_ns = now_ns;
}

/* A sweep costs about the same however little it finds, so samples without stacks stay in their
 * ring until it is an eighth full. Anything else is taken at once. */
static bool rings_can_wait(const struct drain *drain)
{
	for (size_t i = 0; i < drain->ring_count; i++) {
		const struct drained_ring *each = &drain->rings[i];
		bool is_flat = !each->only_side_band && !drain->policy.stack_field_bytes;

		if (ring_filled(&each->ring) > (is_flat ? each->ring.size / 8 : 0))
			return false;
	}
	return true;
}

static struct sweep_result tend_rings(struct drain *drain)
{
	uint64_t now_ns = clock_monotonic_ns();

	if (!is_reader_due(drain, now_ns) && rings_can_wait(drain))
		return (struct sweep_result){ 0 };

	struct sweep_result found = sweep_twice(drain, now_ns);
	size_t queued = queued_bytes(drain);

	if (queued && (is_reader_due(drain, now_ns) ||
		       queued >= MIN(drain->queue_limit / 8, LARGEST_BATCH_BYTES)))
		wake_reader(drain, now_ns);
	return found;
}

/* False once the thread is to stop. Which rings woke it does not matter, since all are read. */
static bool await_records(const struct drain *drain, struct epoll_event *events, int wait_ms)
{
	int count = epoll_wait(drain->epoll_fd, events, (int)drain->ring_count + 2, wait_ms);

	for (int i = 0; i < count; i++) {
		if (events[i].data.fd == drain->stop_fd)
			return false;
		if (events[i].data.fd == drain->wake_fd)
			eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
	}
	return true;
}

static void *run(void *argument)
{
	struct drain *drain = argument;
	autofree struct epoll_event *events = xcalloc(drain->ring_count + 2, sizeof(*events));
	int wait_ms = SIDE_BAND_WAIT_MS / 2;

	priority_favour_this_thread();
	while (await_records(drain, events, wait_ms)) {
		pthread_mutex_lock(&drain->sweeping);

		struct sweep_result found = tend_rings(drain);

		pthread_mutex_unlock(&drain->sweeping);
		wait_ms = MIN(wait_ms + wait_ms / 2,
			      found.side_band ? SIDE_BAND_WAIT_MS : LONGEST_WAIT_MS);
	}
	return NULL;
}

static bool watch(const struct drain *drain, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Returns 0 or an errno. */
static int start_thread(struct drain *drain)
{
	if (drain->ready_fd < 0 || drain->stop_fd < 0 || drain->wake_fd < 0 ||
	    drain->epoll_fd < 0 || !watch(drain, drain->stop_fd) || !watch(drain, drain->wake_fd))
		return errno;
	/* On an old kernel mappings have no ring of their own. Any round may then hold one, so none
	 * can wait in a batch. */
	drain->is_hurried = true;
	for (size_t i = 0; i < drain->ring_count; i++) {
		if (!watch(drain, drain->rings[i].fd))
			return errno;
		drain->is_hurried &= !drain->rings[i].only_side_band;
	}
	return pthread_create(&drain->thread, NULL, run, drain);
}

struct error *drain_start(struct drained_ring *rings, size_t count,
			  const struct record_channels *channels, const struct trim_policy *policy,
			  size_t queue_limit, struct drain **drain)
{
	struct drain *made = xmalloc(sizeof(*made));

	*made = (struct drain){
		.rings = rings,
		.ring_count = count,
		.policy = *policy,
		.has_proc = pseudo_has_our_pids(),
		.commands = { .channels = channels, .lock = PTHREAD_MUTEX_INITIALIZER },
		.recent_mappings.channels = channels,
		.side_band_ns = clock_monotonic_ns(),
		.new_mappings_ns = clock_monotonic_ns(),
		.queue_limit = queue_limit,
		.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.sweeping = PTHREAD_MUTEX_INITIALIZER,
		.queueing = PTHREAD_MUTEX_INITIALIZER,
		.end = &made->first,
	};

	heap_keep_freed_memory();

	int errnum = start_thread(made);

	if (errnum) {
		drain_free(made);
		return error_set_remedy(
			error_from_errno(errnum, "cannot start the thread that empties the rings"),
			"raise the limits on processes, open files and memory ('ulimit -u', -n, "
			"-v)");
	}
	made->started = true;
	*drain = made;
	return NULL;
}

void drain_free(struct drain *drain)
{
	if (!drain)
		return;
	if (drain->started) {
		eventfd_write(drain->stop_fd, 1);
		pthread_join(drain->thread, NULL);
	}
	while (drain->first)
		drain_round_free(drain_take(drain));
	recent_mappings_clear(&drain->recent_mappings);
	early_commands_clear(&drain->commands);
	cleanup_descriptor(&drain->ready_fd);
	cleanup_descriptor(&drain->stop_fd);
	cleanup_descriptor(&drain->wake_fd);
	cleanup_descriptor(&drain->epoll_fd);
	free(drain);
}

int drain_fd(const struct drain *drain)
{
	return drain->ready_fd;
}

struct drain_round *drain_take(struct drain *drain)
{
	pthread_mutex_lock(&drain->queueing);

	struct drain_round *round = drain->first;

	if (round) {
		drain->first = round->next;
		drain->queued_bytes -= round->bytes;
	} else {
		/* Clearing the signal here loses no wake-up: the drain signals a round only after
		 * it has queued it, and the lock keeps it from queueing one now. */
		eventfd_read(drain->ready_fd, &(eventfd_t){ 0 });
	}
	if (!drain->first)
		drain->end = &drain->first;
	pthread_mutex_unlock(&drain->queueing);
	return round;
}

void drain_round_free(struct drain_round *round)
{
	if (!round)
		return;
	vector_for_each(block, &round->blocks)
		buffer_clear(&block->records);
	vector_clear(&round->blocks);
	id_map_clear(&round->dropped);
	free(round);
}

char *drain_take_command(struct drain *drain, const struct record *exec)
{
	return early_commands_take(&drain->commands, exec);
}

void drain_hurry(struct drain *drain)
{
	__atomic_store_n(&drain->is_hurried, true, __ATOMIC_RELAXED);
}

void drain_leave_wakeups(struct drain *drain, bool is_left)
{
	for (size_t i = 0; i < drain->ring_count; i++) {
		if (drain->rings[i].only_side_band || drain->rings[i].is_away)
			continue;
		if (is_left)
			epoll_ctl(drain->epoll_fd, EPOLL_CTL_DEL, drain->rings[i].fd, NULL);
		else
			watch(drain, drain->rings[i].fd);
	}
}

void drain_wake(struct drain *drain)
{
	eventfd_write(drain->wake_fd, 1);
}

void drain_sweep_now(struct drain *drain)
{
	pthread_mutex_lock(&drain->sweeping);

	uint64_t now_ns = clock_monotonic_ns();

	sweep_twice(drain, now_ns);
	wake_reader(drain, now_ns);
	pthread_mutex_unlock(&drain->sweeping);
}
