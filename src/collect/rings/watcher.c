#include "watcher.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "xperf/base/clock.h"
#include "xperf/collect/wall/look.h"
#include "xperf/collect/wall/pace.h"
#include "xperf/host/priority.h"

/* The rate of switches is judged over so long: briefly to give them up, longer to take them up
 * again. */
#define GIVING_UP_NS (100 * NS_PER_MS)
#define TAKING_UP_NS NS_PER_SECOND
#define FEW_SWITCHES (MOST_SWITCHES / 5.0)

/* If the main thread falls this far behind, nothing more is looked at until it has caught up. */
#define MOST_QUEUED_BYTES (64 * MIB)

/* A thread is routine once it has been found so many times in a row in the same place. */
#define ROUTINE_LOOKS 3

/* Such threads are looked at in so many groups, each at its own times. Threads of a pool often keep
 * step, and would otherwise all be caught, or all missed, in the same wait. */
#define ROUTINE_ROUNDS 32

struct watched {
	struct looked_at thread;
	struct schedule schedule; /* at the last look */
	uint64_t blocked_ns; /* when it blocked; 0 unless it is known to be */
	uint64_t place; /* a hash of where it last waited */
	unsigned same_places;
	bool is_on_cpu;
	bool is_due; /* for a look at the next tick */
};

/* The threads that are due, or were before they ended. */
struct round {
	struct index_list tids;
	uint64_t last_ns;
	uint64_t due_ns; /* of a routine one */
};

struct watcher {
	struct watcher_options options;
	pthread_t thread;
	bool is_running;
	int stop_fd;
	int epoll_fd; /* of the rings */

	pthread_mutex_t lock; /* guards the rest, and the switches */
	enum following following;
	bool was_overwhelmed;
	bool must_enable_again;
	struct looker *looker;
	struct pace pace;
	struct id_map threads; /* by id */
	struct round due;
	struct round routine[ROUTINE_ROUNDS]; /* these have ticks of their own, so that an idle pool
						 costs little */
	size_t routine_threads;
	size_t on_cpu;
	uint64_t target_cpu_ns; /* since the last tick */
	uint64_t switch_count, counted_since_ns;
	struct observations unsorted;
	struct observations ready;
	size_t queued_bytes;
};

static uint64_t record_time_ns(const struct watcher *watcher)
{
	return clock_monotonic_ns() + watcher->options.clock_offset_ns;
}

static struct watched *find_thread(struct watcher *watcher, struct task_id id)
{
	struct id_entry *entry = id_map_put(&watcher->threads, id.tid);

	if (!entry->pointer)
		entry->pointer = xmemdup(&(struct watched){ .thread = looked_at_make(id) },
					 sizeof(struct watched));
	return entry->pointer;
}

static bool is_routine(const struct watched *watched)
{
	return watched->same_places >= ROUTINE_LOOKS;
}

static void forget_thread(struct watcher *watcher, uint64_t tid)
{
	struct watched *watched = id_map_pointer(&watcher->threads, tid);

	if (!watched)
		return;
	watcher->on_cpu -= watched->is_on_cpu;
	watcher->routine_threads -= is_routine(watched);
	looked_at_clear(&watched->thread);
	id_map_remove(&watcher->threads, tid);
	free(watched);
}

static void make_due(struct watcher *watcher, struct watched *watched)
{
	struct round *round = is_routine(watched)
				      ? &watcher->routine[watched->thread.id.tid % ROUTINE_ROUNDS]
				      : &watcher->due;

	if (!watched->is_due)
		vector_push(&round->tids, watched->thread.id.tid);
	watched->is_due = true;
}

/* A thread is due when it blocks, for its stack, and when it has been woken, for the scheduler's
 * word on how long it then waited for a CPU. */
static void follow_switch(struct watcher *watcher, const struct observation *seen)
{
	struct watched *watched = find_thread(watcher, seen->id);
	bool comes_in = seen->kind == OBSERVED_SWITCH_IN;

	if (watcher->following != FOLLOW_SWITCHES)
		return;
	bool is_left_alone =
		is_routine(watched) && pace_routine_period_ns(watcher->routine_threads);

	if (watched->blocked_ns && !watched->thread.has_snapshot && !is_left_alone)
		watcher->pace.missed_ns += seen->time_ns - MIN(watched->blocked_ns, seen->time_ns);
	if (watched->blocked_ns || seen->kind == OBSERVED_BLOCKING)
		make_due(watcher, watched);
	watched->blocked_ns = seen->kind == OBSERVED_BLOCKING ? seen->time_ns : 0;
	watched->thread.has_snapshot = false;
	watcher->switch_count += comes_in;
	watcher->on_cpu = watcher->on_cpu + comes_in - watched->is_on_cpu;
	watched->is_on_cpu = comes_in;
}

/* Returns whether the ledger needs it. That hears of births from the samples' own side band. */
static bool follow(struct watcher *watcher, const struct observation *seen)
{
	switch (seen->kind) {
	case OBSERVED_BIRTH:
		find_thread(watcher, seen->id);
		return false;
	case OBSERVED_EXIT:
		forget_thread(watcher, seen->id.tid);
		return true;
	case OBSERVED_SWITCH_IN:
	case OBSERVED_PREEMPTION:
	case OBSERVED_BLOCKING:
		follow_switch(watcher, seen);
		return true;
	default:
		return true;
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct observation *a = left;
	const struct observation *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind);
}

/* A thread's records are in the rings of several CPUs. All that came before the rings were read is
 * surely there, so just that is released. Returns false if some were lost. */
static bool release(struct watcher *watcher)
{
	uint64_t horizon_ns = record_time_ns(watcher);
	bool is_whole = switches_read(watcher->options.switches, &watcher->unsorted);

	vector_sort(&watcher->unsorted, compare_times);
	vector_for_each(seen, &watcher->unsorted) {
		if (seen->time_ns > horizon_ns || !follow(watcher, seen))
			continue;
		vector_push(&watcher->ready, *seen);
		watcher->queued_bytes += sizeof(*seen);
	}
	vector_keep_if(seen, &watcher->unsorted, seen->time_ns > horizon_ns);
	return is_whole;
}

static void note_place(struct watcher *watcher, struct watched *watched,
		       const struct snapshot *snapshot)
{
	uint64_t place = hash_mix(hash_mix(snapshot->kind, snapshot->sp), snapshot->pc);

	watcher->routine_threads -= is_routine(watched);
	watched->same_places =
		place == watched->place ? MIN(watched->same_places + 1, ROUTINE_LOOKS) : 1;
	watched->place = place;
	watcher->routine_threads += is_routine(watched);
}

static void look_at(struct watcher *watcher, struct watched *watched, uint64_t gap_ns,
		    bool is_first)
{
	bool has_switches = watcher->following == FOLLOW_SWITCHES;
	struct observation seen = looker_look(watcher->looker, &watched->thread,
					      !has_switches || is_first || watched->blocked_ns);
	const struct schedule *now = &seen.look.schedule;

	seen.time_ns += watcher->options.clock_offset_ns;
	seen.look.gap_ns = gap_ns;
	seen.look.is_first = is_first;
	vector_push(&watcher->unsorted, seen);
	watcher->queued_bytes += seen.look.snapshot ? snapshot_bytes(seen.look.snapshot) : 0;
	if (seen.kind == OBSERVED_EXIT)
		return;
	if (!has_switches && !is_first) {
		watcher->switch_count += now->turns - MIN(watched->schedule.turns, now->turns);
		watcher->target_cpu_ns +=
			now->running_ns - MIN(watched->schedule.running_ns, now->running_ns);
	}
	watched->schedule = *now;
	if (seen.look.snapshot)
		note_place(watcher, watched, seen.look.snapshot);
	if (is_first && seen.look.snapshot)
		watched->blocked_ns = seen.time_ns;

	/* It has been woken, or had not quite gone to sleep. */
	if (has_switches && watched->blocked_ns && !watched->thread.has_snapshot)
		make_due(watcher, watched);
}

static void look_at_round(struct watcher *watcher, struct round *round, uint64_t now_ns)
{
	scoped(index_list) tids = round->tids;

	round->tids = (struct index_list){ 0 };
	vector_for_each(tid, &tids) {
		struct watched *watched = id_map_pointer(&watcher->threads, *tid);

		if (!watched || !watched->is_due)
			continue;
		watched->is_due = false;
		if (watcher->following == FOLLOW_SWITCHES)
			look_at(watcher, watched, now_ns - round->last_ns, false);
	}
	round->last_ns = now_ns;
}

/* If it `is_hurried`, the routine threads do not wait for their turn. */
static void look_at_due(struct watcher *watcher, bool is_hurried)
{
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t gap_ns = now_ns - watcher->due.last_ns;

	watcher->target_cpu_ns += watcher->on_cpu * gap_ns;
	look_at_round(watcher, &watcher->due, now_ns);
	for (size_t i = 0; i < ROUTINE_ROUNDS; i++) {
		struct round *round = &watcher->routine[i];

		if (now_ns < round->due_ns && !is_hurried)
			continue;
		look_at_round(watcher, round, now_ns);
		round->due_ns =
			pace_vary(now_ns + i, pace_routine_period_ns(watcher->routine_threads)) - i;
	}
	if (watcher->following != FOLLOW_BY_LOOKS || watcher->queued_bytes > MOST_QUEUED_BYTES)
		return;
	id_map_for_each(entry, &watcher->threads)
		look_at(watcher, entry->pointer, gap_ns, false);
}

static void add_present_threads(struct watcher *watcher)
{
	scoped(thread_list) threads = { 0 };

	if (watcher->options.target)
		target_list_threads(watcher->options.target, &threads);
	vector_for_each(each, &threads)
		find_thread(watcher, (struct task_id){ (uint32_t)each->pid, (uint32_t)each->tid });
}

/* The ledger starts afresh, from a first look at every thread. That comes after the switches are
 * turned on, so that nothing can happen unseen in between. */
static void restart(struct watcher *watcher, enum following following)
{
	struct sampler *sampler = &watcher->options.switches->sampler;

	/* A last look, for the waits that are still going on. */
	if (watcher->following != FOLLOW_NOTHING)
		look_at_due(watcher, true);
	if (following == FOLLOW_SWITCHES && !sampler->sampling) {
		sampler_set_sampling(sampler, true);
		watcher->must_enable_again = true;
	}
	release(watcher);
	vector_push(&watcher->unsorted, { .kind = OBSERVED_RESTART,
					  .time_ns = record_time_ns(watcher),
					  .following = following });
	watcher->following = following;
	watcher->switch_count = watcher->on_cpu = 0;
	for (size_t i = 0; i < ROUTINE_ROUNDS; i++)
		watcher->routine[i].last_ns = clock_monotonic_ns();
	watcher->due.last_ns = watcher->counted_since_ns = clock_monotonic_ns();
	id_map_for_each(entry, &watcher->threads) {
		struct watched *watched = entry->pointer;

		watched->thread.has_snapshot = watched->is_on_cpu = false;
		watched->blocked_ns = 0;
		if (following != FOLLOW_NOTHING)
			look_at(watcher, watched, 0, true);
	}
	if (following != FOLLOW_SWITCHES && sampler->sampling)
		sampler_set_sampling(sampler, false);
}

static enum following best_following(const struct watcher *watcher)
{
	return watcher->options.switches->features.context_switch ? FOLLOW_SWITCHES
								  : FOLLOW_BY_LOOKS;
}

/* Releases what there is, and gives up the switches or takes them up again as their rate asks. */
static void catch_up(struct watcher *watcher)
{
	bool has_switches = watcher->following == FOLLOW_SWITCHES;
	bool is_overwhelmed = !release(watcher) || watcher->queued_bytes > MOST_QUEUED_BYTES;
	uint64_t counted_ns = clock_monotonic_ns() - watcher->counted_since_ns;
	double rate = (double)watcher->switch_count * NS_PER_SECOND /
		      (double)MAX(counted_ns, GIVING_UP_NS);

	if (has_switches && (is_overwhelmed || rate > MOST_SWITCHES)) {
		watcher->was_overwhelmed = true;
		restart(watcher, FOLLOW_BY_LOOKS);
	} else if (counted_ns >= (has_switches ? GIVING_UP_NS : TAKING_UP_NS)) {
		watcher->switch_count = 0;
		watcher->counted_since_ns += counted_ns;
		if (watcher->following == FOLLOW_BY_LOOKS &&
		    best_following(watcher) == FOLLOW_SWITCHES && rate < FEW_SWITCHES &&
		    !is_overwhelmed)
			restart(watcher, FOLLOW_SWITCHES);
	}
}

/* Returns when the next is due. */
static uint64_t tick(struct watcher *watcher, uint64_t *spent_ns)
{
	uint64_t spent_before_ns = *spent_ns;
	struct sampler *sampler = &watcher->options.switches->sampler;

	/* A thread that was being created may have inherited the events while they were still off.
	 */
	if (watcher->must_enable_again && sampler->sampling)
		sampler_set_sampling(sampler, true);
	watcher->must_enable_again = false;
	look_at_due(watcher, false);
	*spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	/* Looks alone cannot tell what they miss. */
	if (watcher->following == FOLLOW_BY_LOOKS)
		watcher->pace.missed_ns = UINT32_MAX;

	uint64_t due_ns = pace_next_tick(&watcher->pace, watcher->due.last_ns,
					 *spent_ns - spent_before_ns, watcher->target_cpu_ns);

	watcher->target_cpu_ns = 0;
	return due_ns;
}

/* Until then, or until a ring is filling up. False once the thread is to stop. */
static bool sleep_until(const struct watcher *watcher, uint64_t due_ns)
{
	struct pollfd fds[] = { { .fd = watcher->stop_fd, .events = POLLIN },
				{ .fd = watcher->epoll_fd, .events = POLLIN } };
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t left_ns = due_ns - MIN(now_ns, due_ns);
	struct timespec left = { (time_t)(left_ns / NS_PER_SECOND),
				 (long)(left_ns % NS_PER_SECOND) };

	ppoll(fds, ARRAY_SIZE(fds), &left, NULL);
	return !fds[0].revents;
}

static void *run(void *argument)
{
	struct watcher *watcher = argument;
	uint64_t due_ns = 0;
	uint64_t spent_ns = 0;

	priority_favour_this_thread();
	prctl(PR_SET_TIMERSLACK, 1UL);
	while (sleep_until(watcher, due_ns)) {
		pthread_mutex_lock(&watcher->lock);
		catch_up(watcher);
		if (clock_monotonic_ns() >= due_ns)
			due_ns = tick(watcher, &spent_ns);
		pthread_mutex_unlock(&watcher->lock);
	}
	return NULL;
}

/* Returns 0 or an errno. */
static int start_thread(struct watcher *watcher)
{
	if (watcher->stop_fd < 0 || watcher->epoll_fd < 0)
		return errno;
	vector_for_each(ring, &watcher->options.switches->rings.rings)
		if (epoll_ctl(watcher->epoll_fd, EPOLL_CTL_ADD, ring->fd,
			      &(struct epoll_event){ .events = EPOLLIN }) != 0)
			return errno;
	return pthread_create(&watcher->thread, NULL, run, watcher);
}

struct error *watcher_start(const struct watcher_options *options, struct watcher **watcher)
{
	struct watcher *made = xmalloc(sizeof(*made));

	*made = (struct watcher){
		.options = *options,
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.looker = looker_new(options->switches->host.machine, options->stack_ends,
				     options->python_processes, options->stack_bytes),
		.pace = pace_make(options->period_ns, clock_monotonic_ns()),
	};
	add_present_threads(made);
	restart(made, options->is_paused ? FOLLOW_NOTHING : best_following(made));

	int errnum = start_thread(made);

	if (errnum) {
		watcher_free(made);
		return error_set_remedy(
			error_from_errno(errnum, "cannot start the thread that watches for waits"),
			"raise the limits on processes, open files and memory ('ulimit -u', -n, "
			"-v)");
	}
	made->is_running = true;
	*watcher = made;
	return NULL;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->is_running) {
		eventfd_write(watcher->stop_fd, 1);
		pthread_join(watcher->thread, NULL);
	}
	while (watcher->threads.entries.count)
		forget_thread(watcher, vector_last(&watcher->threads.entries)->key);
	id_map_clear(&watcher->threads);
	index_list_clear(&watcher->due.tids);
	for (size_t i = 0; i < ROUTINE_ROUNDS; i++)
		index_list_clear(&watcher->routine[i].tids);
	observations_clear(&watcher->unsorted);
	observations_clear(&watcher->ready);
	looker_free(watcher->looker);
	cleanup_descriptor(&watcher->stop_fd);
	cleanup_descriptor(&watcher->epoll_fd);
	free(watcher);
}

void watcher_take(struct watcher *watcher, struct observations *observations)
{
	pthread_mutex_lock(&watcher->lock);
	catch_up(watcher);
	vector_for_each(seen, &watcher->ready)
		vector_push(observations, *seen);
	watcher->ready.count = watcher->queued_bytes = 0;
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_look_now(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	catch_up(watcher);
	look_at_due(watcher, true);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_set_paused(struct watcher *watcher, bool is_paused)
{
	pthread_mutex_lock(&watcher->lock);
	if (is_paused != (watcher->following == FOLLOW_NOTHING))
		restart(watcher, is_paused ? FOLLOW_NOTHING : best_following(watcher));
	pthread_mutex_unlock(&watcher->lock);
}

bool watcher_was_overwhelmed(struct watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);

	bool was_overwhelmed = watcher->was_overwhelmed;

	pthread_mutex_unlock(&watcher->lock);
	return was_overwhelmed;
}
