/* Made-up lives of a thread, through the ledger. No nanosecond may be lost or charged twice. */
#include <sys/syscall.h>

#include "../../../src/collect/wall/blocking_calls.h"
#include "support/test.h"
#include "xperf/collect/recorder/driver.h"
#include "xperf/collect/wall/ledger.h"
#include "xperf/collect/wall/pace.h"
#include "xperf/host/facts.h"
#include "xperf/profile/model/waits.h"

#define START_NS NS_PER_SECOND
#define PERIOD_NS NS_PER_MS

static const struct task_id thread = { 7, 7 };

struct life {
	struct profile *profile;
	struct sink sink;
	struct string_list findings, notes;
	struct driver *driver;
	struct aggregator *aggregator;
	struct ledger *ledger;
	bool has_switches;
	uint64_t seed;
	uint64_t now_ns;
	uint64_t tick_ns, last_tick_ns;
	struct schedule schedule;
	uint64_t unsampled_ns;
	uint64_t blocked_ns[WAIT_KIND_COUNT]; /* the truth */
};

static void observe(struct life *life, enum observation_kind kind)
{
	ledger_observe(life->ledger, &(struct observation){
					     .kind = kind, .time_ns = life->now_ns, .id = thread });
}

static void begin(struct life *life)
{
	life->profile = profile_new();
	life->sink = memory_sink(life->profile);
	life->driver = driver_new(&life->sink, &(struct aggregator_options){ .marks_exec = true },
				  &life->findings, &life->notes);
	life->aggregator = driver_aggregator(life->driver);
	life->ledger = ledger_new(life->aggregator, "x86_64", NULL);
	life->now_ns = life->tick_ns = life->last_tick_ns = START_NS;
	driver_begin_recording(life->driver, &(struct recording){ 0 }, NULL);
	driver_begin_run(life->driver, START_NS);
	ledger_set_event(
		life->ledger,
		aggregator_add_event(life->aggregator, &(struct profile_event){ .name = "wall" }),
		PERIOD_NS);

	struct tracker *tracker = aggregator_tracker(life->aggregator);

	tracker_expect_exec(tracker, thread.pid);
	tracker_rename(tracker, thread, "app", true);
	tracker_map(tracker, thread, &(struct mmap_fields){ .size = 0x1000, .path = "/bin/app" },
		    0);
	ledger_observe(life->ledger,
		       &(struct observation){ .kind = OBSERVED_RESTART,
					      .time_ns = START_NS,
					      .following = life->has_switches ? FOLLOW_SWITCHES
									      : FOLLOW_BY_LOOKS });
	observe(life, OBSERVED_BIRTH);
}

static void end(struct life *life)
{
	ledger_free(life->ledger);
	driver_free(life->driver);
	profile_free(life->profile);
	string_list_clear(&life->notes);
}

/* Lets time pass, with a look at each tick. `kind` is NULL unless the thread is blocked. */
static void pass(struct life *life, uint64_t time_ns, const enum wait_kind *kind)
{
	bool was_seen = false;

	for (life->now_ns += time_ns; life->tick_ns < life->now_ns;
	     life->tick_ns = pace_vary(life->tick_ns, PERIOD_NS)) {
		struct look look = { .schedule = life->schedule,
				     .is_same_wait = was_seen,
				     .gap_ns = life->tick_ns - life->last_tick_ns };

		if (kind && !was_seen)
			look.snapshot = xmemdup(
				&(struct snapshot){ .kind = *kind, .why_no_stack = CUT_WITHHELD },
				sizeof(struct snapshot));
		was_seen = kind;
		life->last_tick_ns = life->tick_ns;
		ledger_observe(life->ledger, &(struct observation){ .kind = OBSERVED_LOOK,
								    .time_ns = life->tick_ns,
								    .id = thread,
								    .look = look });
	}
}

static void run_for(struct life *life, uint64_t wait_ns, uint64_t run_ns)
{
	struct task *task = tracker_task(aggregator_tracker(life->aggregator), thread.pid,
					 thread.tid, life->now_ns);

	pass(life, wait_ns, NULL);
	life->schedule.waiting_ns += wait_ns;
	life->schedule.turns++;
	observe(life, OBSERVED_SWITCH_IN);
	pass(life, run_ns, NULL);
	life->schedule.running_ns += run_ns;
	for (life->unsampled_ns += run_ns; life->unsampled_ns >= PERIOD_NS;
	     life->unsampled_ns -= PERIOD_NS) {
		struct sample_frame frame = { .image = task->process->application };

		ledger_add_sample(life->ledger, &(struct sample){ .time_ns = life->now_ns,
								  .weight = PERIOD_NS,
								  .task = task,
								  .has_stack = true,
								  .frames = &(struct sample_frames){
									  &frame, 1, 1 } });
	}
}

/* Sleeps are three times as long as waits for a lock, and as frequent. */
static void live(struct life *life, uint64_t longest_ns)
{
	for (unsigned turn = 0; life->now_ns < START_NS + 20 * NS_PER_SECOND; turn++) {
		enum wait_kind kind = turn % 2 ? WAIT_SLEEP : WAIT_LOCK;
		uint64_t blocked_ns =
			random_next(&life->seed) % longest_ns * (kind == WAIT_SLEEP ? 3 : 1);

		run_for(life, random_next(&life->seed) % (longest_ns / 4),
			random_next(&life->seed) % longest_ns);
		if (turn % 3 == 0) {
			observe(life, OBSERVED_PREEMPTION);
			continue;
		}
		observe(life, OBSERVED_BLOCKING);
		pass(life, blocked_ns, &kind);
		life->blocked_ns[kind] += blocked_ns;
		if (turn % 500 == 1) {
			ledger_settle(life->ledger, life->now_ns, turn % 1000 == 1);
			driver_flush(life->driver, false);
		}
	}
	run_for(life, 0, PERIOD_NS);
	pass(life, 0, NULL);
	observe(life, OBSERVED_EXIT);
	driver_flush(life->driver, true);
}

static uint64_t time_in(const struct profile *profile, const char *state)
{
	uint64_t counted_ns = 0;
	uint64_t by_task_ns = 0;

	vector_for_each(count, &profile->counts)
		if (!state ||
		    strcmp(profile_label_value(profile,
					       profile->contexts.items[count->context].labels,
					       LABEL_STATE),
			   state) == 0)
			counted_ns += count->weight;
	vector_for_each(row, &profile->task_times)
		if (!state ||
		    strcmp(profile_label_value(profile, row->labels, LABEL_STATE), state) == 0)
			by_task_ns += row->weight;
	assert_int_equal(counted_ns, by_task_ns);
	return counted_ns;
}

static void assert_near(uint64_t found_ns, uint64_t true_ns, uint64_t slack_ns)
{
	assert_in_range(found_ns, true_ns - slack_ns, true_ns + slack_ns);
}

static void the_states_are_true_and_add_up(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct life life = { .seed = seed + 1, .has_switches = seed % 2 };

		begin(&life);
		live(&life, 200 * NS_PER_US << (seed / 2 * 2));

		uint64_t elapsed_ns = life.now_ns - START_NS;
		uint64_t point_ns = elapsed_ns / 100;

		assert_near(time_in(life.profile, NULL), elapsed_ns,
			    life.has_switches ? 0 : point_ns / 10);
		assert_near(time_in(life.profile, STATE_RUNNING), life.schedule.running_ns,
			    life.has_switches ? 0 : point_ns / 10);
		assert_near(time_in(life.profile, STATE_RUNNABLE), life.schedule.waiting_ns,
			    point_ns);
		assert_near(time_in(life.profile, STATE_BLOCKED "sleep"),
			    life.blocked_ns[WAIT_SLEEP], point_ns);
		assert_near(time_in(life.profile, STATE_BLOCKED "lock"), life.blocked_ns[WAIT_LOCK],
			    point_ns);
		end(&life);
	}
}

/* Ends the life, and returns how much time went to the stacks of samples as an estimate. */
static uint64_t end_and_sum_estimates(struct life *life)
{
	uint64_t total_ns = 0;

	observe(life, OBSERVED_EXIT);
	driver_flush(life->driver, true);
	vector_for_each(count, &life->profile->counts)
		if (life->profile->contexts.items[count->context].quality == STACK_INFERRED)
			total_ns += count->weight;
	end(life);
	return total_ns;
}

static void the_wait_for_a_cpu_after_a_wake_up_stays_with_its_call(void **state)
{
	struct life life = { .has_switches = false };

	(void)state;
	begin(&life);
	run_for(&life, NS_PER_US, 5 * PERIOD_NS);
	pass(&life, 20 * PERIOD_NS, &(enum wait_kind){ WAIT_SLEEP });
	run_for(&life, 50 * PERIOD_NS, 5 * PERIOD_NS);
	assert_in_range(end_and_sum_estimates(&life), 0, 3 * PERIOD_NS);
}

static void a_preemption_while_loading_does_not_go_to_the_first_sample(void **state)
{
	struct life life = { .has_switches = true };

	(void)state;
	begin(&life);
	observe(&life, OBSERVED_EXEC);
	observe(&life, OBSERVED_PREEMPTION);
	run_for(&life, 50 * PERIOD_NS, 5 * PERIOD_NS);
	observe(&life, OBSERVED_PREEMPTION);
	run_for(&life, 10 * PERIOD_NS, 5 * PERIOD_NS);
	assert_int_equal(end_and_sum_estimates(&life), 10 * PERIOD_NS);
}

static void ticks_slow_down_until_they_are_cheap(void **state)
{
	struct pace pace = pace_make(PERIOD_NS, 0);
	uint64_t cost_ns = 500 * NS_PER_US;
	uint64_t spent_ns = 0;
	uint64_t now_ns = 0;

	(void)state;
	for (; now_ns < 60 * NS_PER_SECOND; spent_ns += cost_ns) {
		pace.missed_ns += PERIOD_NS;
		now_ns = pace_next_tick(&pace, now_ns, cost_ns, 0);
	}
	assert_in_range(spent_ns, now_ns / 100, now_ns / 70);
}

static void the_numbers_of_calls_are_this_machines(void **state)
{
	static const struct {
		int64_t number;
		enum call_class class;
	} known[] = {
		{ SYS_nanosleep, CALL_SLEEP },
		{ SYS_futex, CALL_FUTEX },
		{ SYS_flock, CALL_FILE_LOCK },
		{ SYS_ppoll, CALL_POLL_LIST },
		{ SYS_pselect6, CALL_SELECT },
		{ SYS_epoll_pwait, CALL_POLL },
		{ SYS_wait4, CALL_CHILD },
		{ SYS_waitid, CALL_CHILD },
		{ SYS_read, CALL_DESCRIPTOR },
		{ SYS_pwrite64, CALL_DESCRIPTOR },
		{ SYS_fdatasync, CALL_DESCRIPTOR },
		{ SYS_recvmsg, CALL_DESCRIPTOR },
		{ SYS_msync, CALL_DISK },
		{ SYS_getpid, CALL_UNKNOWN },
		{ -1, CALL_UNKNOWN },
	};
	struct host_facts host;

	(void)state;
	host_facts_gather(&host);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		assert_int_equal(
			blocking_call_class(host.machine, sizeof(long) == 4, known[i].number),
			known[i].class);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_states_are_true_and_add_up),
		cmocka_unit_test(the_wait_for_a_cpu_after_a_wake_up_stays_with_its_call),
		cmocka_unit_test(a_preemption_while_loading_does_not_go_to_the_first_sample),
		cmocka_unit_test(ticks_slow_down_until_they_are_cheap),
		cmocka_unit_test(the_numbers_of_calls_are_this_machines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
