#include "tracer.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alarm.h"
#include "intervals.h"
#include "snapshot.h"
#include "waits.h"
#include "weigh.h"
#include "xperf/base/clock.h"
#include "xperf/base/hash.h"
#include "xperf/base/text.h"
#include "xperf/host/cpus.h"
#include "xperf/host/priority.h"
#include "xperf/host/pseudo.h"

/* A thread on another CPU stops sooner than we could go to sleep and be woken. */
#define SPIN_NS (60 * NS_PER_US)
/* A tick that is later than this did not take its CPU from a thread, but waited for its turn. */
#define PROMPT_NS (200 * NS_PER_US)
/* A tick that comes later than this was held up, as by Ctrl-Z, and so were the threads. */
#define LONGEST_DELAY_NS (50 * NS_PER_MS)
#define LONGEST_SLEEP_NS (20 * NS_PER_MS)
/* At the end, how long a transfer may take to finish, and how long a thread to stop at all. */
#define TRANSFER_GRACE_NS (200 * NS_PER_MS)
#define LEAVING_GRACE_NS (2 * NS_PER_SECOND)
#define LONG_IDLE_NS (100 * NS_PER_MS)
#define STUCK_NS (5 * NS_PER_MS)
#define RESCUE_NS (100 * NS_PER_MS)

enum {
	/* Among many threads, one that has long been idle gets a look at one tick in eight, at
	 * random, and that look weighs eight times as much. */
	MANY_THREADS = 32,
	IDLE_ODDS = 8,

	REFUSALS_TO_REPORT = 5, /* one that is ending refuses too, but not for long */
};

struct tracer {
	struct tracer_options options;
	pthread_t thread;
	bool is_running;
	bool has_blocked_suspension; /* in the thread that started it */
	struct tracer_settings settings; /* atomic members */
	bool must_stop; /* atomic */
	pthread_mutex_t lock; /* guards the next */
	struct tracer_times times;
	pid_t busy_with; /* atomic: the process that it is touching, or 0 */

	/* The thread's own. */
	struct family *family;
	struct waits waits;
	struct alarm alarm;
	struct calibration calibration;
	uint64_t ticks;
	uint64_t tick_ns; /* when the last began */
	uint64_t due_ns; /* when the next should */
	struct intervals intervals;
	size_t cpus;
	size_t running; /* threads, at the last tick */
	size_t traced;
	bool by_signal; /* as of a stop */
	size_t stopping_elsewhere; /* traced threads that were asked at this tick and on another CPU
				    */
	uint64_t stops, woken; /* not yet in `times` */
	bool is_late; /* the last tick */
	bool has_asked_late; /* that tick asked a thread on our CPU to stop, and did so late */
	uint64_t dice;
};

static uint64_t roll(struct tracer *tracer)
{
	return hash_mix(hash_mix(0, ++tracer->dice), tracer->tick_ns);
}

static void remove_member(struct tracer *tracer, struct member *member)
{
	struct report report = report_of(member, REPORT_EXIT);

	report.was_unseen = member->is_newborn && !member->was_sampled;
	report_queue_add(tracer->options.queue, &report);
	tracer->traced -= member->stop.phase != STOP_NONE;
	family_remove(tracer->family, member);
}

static struct schedule read_schedule(struct tracer *tracer, struct member *member)
{
	struct schedule schedule = family_read_schedule(tracer->family, member);

	if (!schedule.turns)
		schedule.running_ns = member->status.cpu_ns;
	return schedule;
}

static bool is_far_into_tick(const struct tracer *tracer)
{
	return clock_monotonic_ns() - tracer->tick_ns >
	       MAX(PROMPT_NS, tracer->options.period_ns / 2);
}

static void choose(struct tracer *tracer, struct member *member, uint64_t weight_ns)
{
	struct schedule now = read_schedule(tracer, member);

	/* It has not been on a CPU since we let it go, so there is no need to ask. */
	if (now.turns && now.turns == member->turns_when_stopped)
		return;
	member->is_calibrating = member->asked_ns;
	if (member->is_calibrating && now.running_ns > member->before.running_ns)
		tracer->calibration.counted_ns += now.running_ns - member->before.running_ns;
	/* Without the scheduler's figures, each thread is taken to have its share of the CPUs. */
	if (!now.turns && tracer->running > tracer->cpus)
		weight_ns = weight_ns * tracer->cpus / tracer->running;
	member->is_chosen = true;
	member->before = now;
	member->asked_ns = tracer->tick_ns;
	member->tick = tracer->ticks;
	member->weight_ns = weight_ns;
	member->missed_ns = 0;
	member->shares_our_cpu = member->status.cpu == (uint32_t)sched_getcpu();
	/* Far into a tick, one that is found running may have woken up since its start. */
	member->was_asked_late = tracer->is_late || is_far_into_tick(tracer);
}

static void ask_to_stop(struct tracer *tracer, struct member *member)
{
	struct member_process *process = member->process;

	/* One that has had our CPU since the look is no longer where the tick preempted it. */
	if (member->shares_our_cpu && is_far_into_tick(tracer) &&
	    read_schedule(tracer, member).turns != member->before.turns)
		member->was_asked_late = true;
	tracer->has_asked_late |= member->was_asked_late && member->shares_our_cpu;
	__atomic_store_n(&tracer->busy_with, process->pid, __ATOMIC_RELAXED);

	int errnum = stop_request(&member->stop);

	member->is_chosen = false;
	process->refusals = errnum == EPERM ? process->refusals + 1 : 0;
	if (process->refusals == REFUSALS_TO_REPORT) {
		struct report report = report_of(member, REPORT_REFUSAL);

		report_queue_add(tracer->options.queue, &report);
	}
	if (errnum) {
		member->asked_ns = 0;
		return;
	}
	tracer->by_signal |= member->stop.by_signal;
	tracer->traced++;
	tracer->stopping_elsewhere += !member->shares_our_cpu;
}

static void ask_chosen_to_stop(struct tracer *tracer)
{
	bool is_armed = false;

	id_map_for_each(entry, &tracer->family->members) {
		struct member *member = entry->pointer;

		if (!member->is_chosen)
			continue;
		/* This request might never return; see tracer_rescue(). */
		if (!is_armed && tracer->traced && member->process->threads > 1) {
			alarm_set(&tracer->alarm, clock_monotonic_ns() + STUCK_NS,
				  tracer->options.queue->ready_fd);
			is_armed = true;
		}
		ask_to_stop(tracer, member);
	}
	if (is_armed)
		alarm_set(&tracer->alarm, 0, -1);
	__atomic_store_n(&tracer->busy_with, 0, __ATOMIC_RELAXED);
}

static bool is_long_idle(const struct tracer *tracer, const struct member *member)
{
	return member->idle_since_ns && tracer->tick_ns - member->idle_since_ns >= LONG_IDLE_NS;
}

/* Returns whether it is running. With a weight of 0 it is not chosen. */
static bool visit(struct tracer *tracer, struct member *member, uint64_t weight_ns)
{
	bool is_among_many = tracer->family->members.entries.count > MANY_THREADS;
	unsigned odds = is_among_many && is_long_idle(tracer, member) ? IDLE_ODDS : 1;

	stop_check_deadline(&member->stop, tracer->tick_ns);
	if (odds > 1 && roll(tracer) % odds)
		return false;
	if (!family_look(tracer->family, member)) {
		/* One that is traced may only have changed its id by an exec, and will yet stop. */
		if (member->stop.phase == STOP_NONE)
			remove_member(tracer, member);
		return false;
	}

	bool is_running = member->status.state == 'R';
	bool is_held = family_is_held(tracer->family, member);

	waits_look(&tracer->waits, member);
	member->idle_since_ns = is_running ? 0 : member->idle_since_ns ?: tracer->tick_ns;
	if (member->stop.phase == STOP_REQUESTED)
		member->missed_ns += weight_ns;
	if (!weight_ns)
		member->asked_ns = 0;
	else if (is_running && !is_held && member->stop.phase == STOP_NONE)
		choose(tracer, member, weight_ns * odds);
	return is_running;
}

/* Visits either the long idle threads or the others. Returns how many of them are running. */
static size_t visit_some(struct tracer *tracer, bool are_long_idle, uint64_t weight_ns)
{
	const struct id_map *members = &tracer->family->members;
	size_t running = 0;

	/* Backwards, since a removal moves the last. */
	for (size_t i = members->entries.count; i-- > 0;) {
		struct member *member = members->entries.items[i].pointer;

		if (is_long_idle(tracer, member) == are_long_idle)
			running += visit(tracer, member, weight_ns);
	}
	return running;
}

/* A late look says less, so the threads that are likely to be running come first. */
static size_t visit_all(struct tracer *tracer, uint64_t weight_ns)
{
	size_t running = visit_some(tracer, false, weight_ns);

	return running + visit_some(tracer, true, weight_ns);
}

static void tick(struct tracer *tracer, bool is_sampling)
{
	struct family *family = tracer->family;
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t delay_ns = MIN(now_ns - MIN(now_ns, tracer->due_ns), LONGEST_DELAY_NS);
	uint64_t weight_ns = tracer->intervals.mean_ns + delay_ns;

	tracer->ticks++;
	tracer->is_late = delay_ns > PROMPT_NS;
	tracer->tick_ns = now_ns;
	tracer->has_asked_late = false;
	tracer->stopping_elsewhere = 0;
	family_update(family, now_ns);
	waits_follow(&tracer->waits, is_sampling);

	size_t running = visit_all(tracer, is_sampling ? weight_ns : 0);

	tracer->running = running;
	/* Only now, since each stop gives a CPU to a thread that did not have it at the tick. */
	ask_chosen_to_stop(tracer);
	if (is_sampling) {
		pthread_mutex_lock(&tracer->lock);
		tracer->times.cpu_ns += family->cpu_ns;
		tracer->times.busy_ns += running ? weight_ns : 0;
		if (running && tracer->is_late)
			tracer->times.late_ns += delay_ns;
		else if (tracer->has_asked_late)
			tracer->times.late_ns += weight_ns;
		tracer->times.stops += tracer->stops;
		tracer->times.woken += tracer->woken;
		pthread_mutex_unlock(&tracer->lock);
	}
	family->cpu_ns = tracer->stops = tracer->woken = 0;
}

struct stop_look {
	struct tracer *tracer;
	struct member *member;
	struct report sample; /* its weight is 0 if there is none */
	struct report maps;
	bool needs_maps;
};

/* The thread waits for this, so all that can be done later is. */
static void look_at_stop(void *context, const struct registers *registers, bool follows_call)
{
	struct stop_look *look = context;
	struct tracer *tracer = look->tracer;
	struct member *member = look->member;
	struct stop_facts facts = { .before = member->before,
				    .since_tick_ns = clock_monotonic_ns() - member->asked_ns,
				    .tick_ns = member->weight_ns,
				    .missed_ns = member->missed_ns,
				    .follows_call = follows_call,
				    .shares_our_cpu = member->shares_our_cpu };

	waits_see_stop(&tracer->waits, member, registers);
	if (member->shares_our_cpu) {
		uint64_t before = member->preemptions;

		member->preemptions = family_read_preemptions(member);
		facts.may_be_preempted_by_us =
			member->preemptions != before && !member->was_asked_late;
	}
	facts.after = read_schedule(tracer, member);
	member->turns_when_stopped = facts.after.turns;

	struct weight weight = member->asked_ns ? weigh_stop(&facts) : (struct weight){ 0 };
	bool counts = weight.sampled_ns || weight.measured_ns;

	tracer->stops++;
	tracer->woken += !counts && follows_call;
	if (member->is_calibrating) {
		tracer->calibration.weighed.sampled_ns += weight.sampled_ns;
		tracer->calibration.weighed.measured_ns += weight.measured_ns;
	}
	if (!counts || (follows_call && tracer->options.skips_calls))
		return;
	look->sample = report_of(member, REPORT_SAMPLE);
	look->sample.registers = *registers;
	look->sample.weight_ns =
		calibrated_weight(&tracer->calibration, weight, tracer->options.period_ns);
	snapshot_stack(&look->sample, tracer->options.stack_ends,
		       __atomic_load_n(&tracer->settings.stack_bytes, __ATOMIC_RELAXED));
	look->sample.python_stack =
		python_processes_read(tracer->options.python_processes,
				      (struct task_id){ look->sample.pid, look->sample.tid });
	look->maps = report_of(member, REPORT_MAPS);
	look->needs_maps =
		!snapshot_maps(tracer->family, member, registers_pc(registers), true, &look->maps);
}

static void take_stop(struct tracer *tracer, struct member *member, int status)
{
	struct stop_look look = { .tracer = tracer, .member = member };

	if (member->stop.phase == STOP_REQUESTED && member->tick == tracer->ticks)
		tracer->stopping_elsewhere -= !member->shares_our_cpu;
	tracer->traced -= member->stop.phase != STOP_NONE;
	__atomic_store_n(&tracer->busy_with, member->process->pid, __ATOMIC_RELAXED);
	stop_take(&member->stop, status, look_at_stop, &look);
	tracer->traced += member->stop.phase != STOP_NONE;
	if (look.needs_maps)
		snapshot_maps(tracer->family, member, registers_pc(&look.sample.registers), false,
			      &look.maps);
	__atomic_store_n(&tracer->busy_with, 0, __ATOMIC_RELAXED);
	if (look.maps.maps.text)
		report_queue_add(tracer->options.queue, &look.maps);
	if (!look.sample.weight_ns)
		return;
	look.sample.status = look.maps.status;
	member->was_sampled = true;
	report_queue_add(tracer->options.queue, &look.sample);
}

/* A thread that execs takes its leader's id, and stops under that. Its own id is then gone. */
static void let_go_of_stray(struct tracer *tracer, pid_t tid, struct member *leader, int status)
{
	struct stop stop = { .tid = tid, .phase = STOP_LEAVING, .by_signal = tracer->by_signal };

	stop_take(&stop, status, NULL, NULL);
	if (leader) {
		leader->stop = stop;
		tracer->traced += stop.phase != STOP_NONE;
	}
}

/* False if nothing was heard. */
static bool hear(struct tracer *tracer, int flags)
{
	struct rusage usage;
	int status;
	pid_t tid = wait4(-1, &status, __WALL | __WNOTHREAD | flags, &usage);

	if (tid < 0 && errno == ECHILD) {
		id_map_for_each(entry, &tracer->family->members)
			stop_forget(&((struct member *)entry->pointer)->stop);
		tracer->traced = 0;
	}
	if (tid <= 0)
		return false;

	struct member *member = id_map_pointer(&tracer->family->members, (uint64_t)tid);

	if (WIFSTOPPED(status)) {
		if (member && member->stop.phase != STOP_NONE)
			take_stop(tracer, member, status);
		else
			let_go_of_stray(tracer, tid, member, status);
		return true;
	}
	if (tid == tracer->options.command) {
		launcher_deliver(tracer->options.launcher, status, &usage);
		report_queue_signal(tracer->options.queue);
	}
	if (member)
		remove_member(tracer, member);
	return true;
}

/* Deals with the threads as they stop, until the deadline or until none is traced. */
static void attend(struct tracer *tracer, uint64_t deadline_ns)
{
	uint64_t spin_until_ns = clock_monotonic_ns() + SPIN_NS;
	bool is_armed = false;

	/* With more threads than CPUs, spinning would only keep one of them from its stop. */
	while (tracer->traced && tracer->stopping_elsewhere && tracer->running < tracer->cpus &&
	       clock_monotonic_ns() < spin_until_ns)
		hear(tracer, WNOHANG);
	while (tracer->traced && clock_monotonic_ns() < deadline_ns) {
		if (!is_armed)
			alarm_set(&tracer->alarm, deadline_ns, -1);
		is_armed = true;
		hear(tracer, 0);
	}
	if (is_armed)
		alarm_set(&tracer->alarm, 0, -1);
	while (tracer->traced && hear(tracer, WNOHANG))
		continue;
}

static bool must_stop(const struct tracer *tracer)
{
	return __atomic_load_n(&tracer->must_stop, __ATOMIC_RELAXED);
}

static void let_all_go(struct tracer *tracer)
{
	attend(tracer, clock_monotonic_ns() + TRANSFER_GRACE_NS);
	id_map_for_each(entry, &tracer->family->members)
		stop_hurry(&((struct member *)entry->pointer)->stop);
	attend(tracer, clock_monotonic_ns() + LEAVING_GRACE_NS);
}

/* Returns whether SIGTSTP was blocked before. */
static bool mask_suspension(int how)
{
	sigset_t signals, before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	pthread_sigmask(how, &signals, &before);
	return sigismember(&before, SIGTSTP);
}

/* A traced thread would wait at its next stop for as long as we are suspended. So SIGTSTP is kept
 * blocked, and is let in only when no thread is traced. */
static void suspend_if_asked(struct tracer *tracer)
{
	sigset_t pending;

	if (!tracer->has_blocked_suspension || sigpending(&pending) != 0 ||
	    !sigismember(&pending, SIGTSTP))
		return;
	let_all_go(tracer);
	mask_suspension(SIG_UNBLOCK);
	mask_suspension(SIG_BLOCK);
}

static void wait_until(struct tracer *tracer, uint64_t due_ns)
{
	for (uint64_t now_ns; !must_stop(tracer) && (now_ns = clock_monotonic_ns()) < due_ns;) {
		uint64_t until_ns = MIN(due_ns, now_ns + LONGEST_SLEEP_NS);

		attend(tracer, until_ns);
		if (!tracer->traced)
			alarm_sleep_until(until_ns);
		suspend_if_asked(tracer);
	}
}

static void *run(void *argument)
{
	struct tracer *tracer = argument;

	priority_favour_this_thread();
	prctl(PR_SET_TIMERSLACK, 1UL);
	alarm_open(&tracer->alarm);
	waits_follow(&tracer->waits,
		     __atomic_load_n(&tracer->settings.is_sampling, __ATOMIC_RELAXED));
	tracer->tick_ns = clock_monotonic_ns();
	/* The first tick comes at any point of a period, so that a short run has its fair chance.
	 */
	tracer->due_ns = tracer->tick_ns + roll(tracer) % tracer->intervals.mean_ns;
	wait_until(tracer, tracer->due_ns);
	while (!must_stop(tracer)) {
		tick(tracer, __atomic_load_n(&tracer->settings.is_sampling, __ATOMIC_RELAXED));
		intervals_add_cost(&tracer->intervals, clock_monotonic_ns() - tracer->tick_ns);
		attend(tracer, 0);

		bool is_crowded = tracer->running >= MAX(tracer->cpus, 2);

		tracer->due_ns = tracer->tick_ns +
				 intervals_draw(&tracer->intervals, is_crowded, roll(tracer));
		wait_until(tracer, tracer->due_ns);
	}
	waits_follow(&tracer->waits, false);

	/* The kernel lets go of whatever is still traced when this thread ends. */
	let_all_go(tracer);
	visit_all(tracer, 0);
	alarm_close(&tracer->alarm);
	return NULL;
}

struct error *tracer_start(const struct tracer_options *options, struct tracer_settings settings,
			   struct tracer **tracer)
{
	struct tracer *made = xmalloc(sizeof(*made));
	const struct target *target = options->command ? &(struct target){ 0 } : options->target;
	scoped(cpu_list) allowed = { 0 };

	cpu_list_allowed(&allowed);
	*made = (struct tracer){
		.options = *options,
		.settings = settings,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.family = family_new(options->command, target->pids.items, target->pids.count),
		.has_blocked_suspension = !mask_suspension(SIG_BLOCK),
		.intervals = { .period_ns = options->period_ns,
			       .crowded_period_ns = options->crowded_period_ns,
			       .mean_ns = options->period_ns },
		.cpus = MAX(allowed.count, 1),
	};

	made->waits = (struct waits){ .looker = options->looker,
				      .family = made->family,
				      .queue = options->queue };

	int errnum = pthread_create(&made->thread, NULL, run, made);

	if (errnum) {
		tracer_free(made);
		return error_set_remedy(
			error_from_errno(errnum, "cannot start the thread that samples"),
			"raise the limits on processes and memory ('ulimit -u', -v)");
	}
	made->is_running = true;
	*tracer = made;
	return NULL;
}

void tracer_set(struct tracer *tracer, struct tracer_settings settings)
{
	__atomic_store_n(&tracer->settings.is_sampling, settings.is_sampling, __ATOMIC_RELAXED);
	__atomic_store_n(&tracer->settings.stack_bytes, settings.stack_bytes, __ATOMIC_RELAXED);
}

struct tracer_times tracer_take_times(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);

	struct tracer_times times = tracer->times;

	tracer->times = (struct tracer_times){ 0 };
	pthread_mutex_unlock(&tracer->lock);
	return times;
}

/* An exec waits until the other threads of its process are reaped, which for a traced one is up to
 * us. Meanwhile it holds a lock that the tracer needs to touch that process. Only another thread of
 * ours can then end the deadlock. */
void tracer_rescue(struct tracer *tracer)
{
	pid_t pid = __atomic_load_n(&tracer->busy_with, __ATOMIC_RELAXED);
	scoped(string_list) names = { 0 };
	struct process_status status;
	uint64_t tid;

	if (pid)
		pseudo_list(&names, "/proc/%d/task", pid);
	vector_for_each(name, &names)
		if (text_to_u64(*name, &tid) && tid != (uint64_t)pid &&
		    process_read_status((uint32_t)pid, (uint32_t)tid, &status) &&
		    status.state == 'Z')
			waitpid((pid_t)tid, NULL, __WALL | WNOHANG);
}

void tracer_stop(struct tracer *tracer)
{
	if (!tracer->is_running)
		return;
	__atomic_store_n(&tracer->must_stop, true, __ATOMIC_RELAXED);
	for (uint64_t until_ns = clock_read_ns(CLOCK_REALTIME);; tracer_rescue(tracer)) {
		until_ns += RESCUE_NS;

		struct timespec until = { (time_t)(until_ns / NS_PER_SECOND),
					  (long)(until_ns % NS_PER_SECOND) };

		if (pthread_timedjoin_np(tracer->thread, NULL, &until) != ETIMEDOUT)
			break;
	}
	tracer->is_running = false;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	tracer_stop(tracer);
	if (tracer->has_blocked_suspension)
		mask_suspension(SIG_UNBLOCK);
	family_free(tracer->family);
	free(tracer);
}
