#include "account.h"

#include <inttypes.h>
#include <stdio.h>

#include "pool.h"

#define OLD_WAIT_NS (5 * NS_PER_SECOND)

/* The timer's next samples will pay off this much, and the scheduler's totals lag by no more. */
#define SLACK_NS ((int64_t)(10 * NS_PER_MS))

enum activity {
	RUNNING,
	PREEMPTED,
	NEWBORN,
	WAITING
};

/* A wait that was looked at. It may last through many flushes, so it keeps the snapshot. */
struct seen_wait {
	struct snapshot *snapshot; /* NULL if there is no such wait */
	struct site site;
	uint64_t site_epoch; /* the resolver's */
	uint64_t begin_ns; /* of the part that is not charged yet */
	uint64_t seen_ns; /* it was blocked at least until then */
	uint64_t end_ns;
	uint64_t gap_ns; /* of the look that caught it; 0 once it has no claim on the pool */
	uint64_t woken_ns; /* 0 if unknown */
	char waker[32];
};

struct account {
	struct charger *charger;
	struct payer payer;
	bool is_exact; /* it hears of every switch */
	bool is_starting; /* it has had no sample since its exec */
	enum activity activity;
	uint64_t since_ns; /* all earlier time is charged or owed */
	uint64_t settled_ns;

	struct seen_wait wait;
	struct seen_wait ended; /* until the scheduler says how much of it was for a CPU */

	int64_t running_ns; /* owed; without switches, the samples may be ahead */
	struct amount preempted; /* owed */
	struct amount unplaced; /* runnable, and too far from any sample */
	struct placed_stack last_sample; /* since it last blocked */
	struct pool pool;

	/* The scheduler's last totals, and what has happened since. */
	struct schedule schedule;
	bool has_schedule;
	uint64_t known_runnable_ns;
	uint64_t ended_waits;
};

struct account *account_new(struct charger *charger, enum following following,
			    const struct observation *first, uint64_t since_ns)
{
	struct account *account = xcalloc(1, sizeof(*account));
	bool is_newborn = first->kind == OBSERVED_BIRTH;

	account->charger = charger;
	account->payer = (struct payer){ first->id, first->cpu, charger->period_ns / 2 };
	account->is_exact = following == FOLLOW_SWITCHES;
	account->is_starting = first->kind == OBSERVED_EXEC;
	account->activity = is_newborn && account->is_exact ? NEWBORN : RUNNING;
	account->since_ns = account->settled_ns = since_ns;
	account->has_schedule = is_newborn;
	if (first->kind == OBSERVED_LOOK && first->look.snapshot)
		account->activity = WAITING;
	return account;
}

void account_free(struct account *account)
{
	snapshot_free(account->wait.snapshot);
	snapshot_free(account->ended.snapshot);
	pool_clear(&account->pool);
	free(account);
}

uint32_t account_pid(const struct account *account)
{
	return account->payer.id.pid;
}

static uint64_t less(uint64_t from, uint64_t amount)
{
	return from - MIN(from, amount);
}

static void extend(struct amount *amount, struct amount more)
{
	if (!more.time_ns)
		return;
	amount->begin_ns = amount->time_ns ? amount->begin_ns : more.begin_ns;
	amount->end_ns = more.end_ns;
	amount->time_ns += more.time_ns;
}

static struct amount all_between(uint64_t begin_ns, uint64_t end_ns)
{
	return (struct amount){ less(end_ns, begin_ns), begin_ns, end_ns };
}

static void charge(struct account *account, enum time_state state, struct site site,
		   struct amount amount)
{
	charger_charge(account->charger, &account->payer, state, site, amount);
}

static struct task *find_task(const struct account *account, struct task_id id, uint64_t time_ns)
{
	return tracker_task(aggregator_tracker(account->charger->aggregator), id.pid, id.tid,
			    time_ns);
}

static struct site site_of(const struct account *account, struct seen_wait *wait)
{
	uint64_t epoch = aggregator_resolver(account->charger->aggregator)->epoch;

	if (wait->site_epoch != epoch)
		wait->site = charger_locate(account->charger,
					    find_task(account, account->payer.id, wait->seen_ns),
					    wait->snapshot);
	wait->site_epoch = epoch;
	if (*wait->waker)
		wait->site.waker = charger_keep_text(account->charger, wait->waker);
	return wait->site;
}

/* The last `runnable_ns` of it, at most, came after the thread was woken. Returns how much did. */
static uint64_t close_wait(struct account *account, struct seen_wait *wait, uint64_t runnable_ns)
{
	if (!wait->snapshot)
		return 0;

	struct site site = site_of(account, wait);
	uint64_t woken_ns = wait->woken_ns ?: MAX(less(wait->end_ns, runnable_ns), wait->seen_ns);

	woken_ns = MIN(MAX(woken_ns, wait->begin_ns), wait->end_ns);
	charge(account, TIME_BLOCKED, site, all_between(wait->begin_ns, woken_ns));
	charge(account, TIME_RUNNABLE, site, all_between(woken_ns, wait->end_ns));

	/* A wait this short is caught only now and then, so it stands for the rest of the gap too.
	 */
	pool_claim(&account->pool, account->charger, site,
		   less(wait->gap_ns, woken_ns - wait->begin_ns));
	snapshot_free(take(wait->snapshot));
	return wait->end_ns - woken_ns;
}

/* Makes the time up to then owed, by what the thread is doing. A seen wait keeps its own time. */
static void advance(struct account *account, uint64_t time_ns)
{
	struct amount passed = all_between(account->since_ns, time_ns);

	account->since_ns += passed.time_ns;
	if (account->activity == RUNNING) {
		account->running_ns += (int64_t)passed.time_ns;
	} else if (account->activity != WAITING) {
		extend(account->activity == NEWBORN ? &account->unplaced : &account->preempted,
		       passed);
		account->known_runnable_ns += passed.time_ns;
	} else if (!account->wait.snapshot || !account->is_exact) {
		account->pool.blocked_ns += (int64_t)passed.time_ns;
	}
}

static void pay_preemptions(struct account *account)
{
	struct site site = { .stack = account->last_sample };

	if (site.stack.stack == STACK_ROOT)
		extend(&account->unplaced, account->preempted);
	else
		charge(account, TIME_RUNNABLE, site_estimated(site, DOUBT_PREEMPTED),
		       account->preempted);
	account->preempted.time_ns = 0;
}

static void end_wait(struct account *account, uint64_t time_ns)
{
	account->ended_waits++;
	if (!account->wait.snapshot)
		return;
	close_wait(account, &account->ended, 0);
	account->ended = account->wait;
	account->ended.end_ns = MAX(time_ns, account->wait.begin_ns);
	account->wait.snapshot = NULL;
}

static void take_switch(struct account *account, const struct observation *seen)
{
	bool comes_in = seen->kind == OBSERVED_SWITCH_IN;

	/* /proc calls a thread running also while it waits for a CPU. */
	if (comes_in && account->activity == RUNNING)
		account->activity = PREEMPTED;
	advance(account, seen->time_ns);
	if (account->activity == WAITING)
		end_wait(account, seen->time_ns);
	if (seen->kind == OBSERVED_BLOCKING) {
		pay_preemptions(account);
		account->last_sample.stack = STACK_ROOT;
	}
	account->activity = comes_in			      ? RUNNING
			    : seen->kind == OBSERVED_BLOCKING ? WAITING
							      : PREEMPTED;
	account->payer.cpu = seen->cpu;
}

static void take_waking(struct account *account, const struct observation *seen)
{
	struct seen_wait *wait = &account->wait;

	if (!wait->snapshot || wait->woken_ns)
		return;
	wait->woken_ns = seen->time_ns;
	snprintf(wait->waker, sizeof(wait->waker), "%s (%" PRIu32 ")",
		 find_task(account, seen->waker, seen->time_ns)->name, seen->waker.tid);
}

static void open_wait(struct account *account, struct observation *seen)
{
	account->wait = (struct seen_wait){ .snapshot = take(seen->look.snapshot),
					    .begin_ns = account->since_ns,
					    .end_ns = account->since_ns };

	/* Its process may lose these mappings before the wait is charged. */
	site_of(account, &account->wait);
}

/* No record marks a wake-up, so the wait for a CPU that follows one seems part of the blocked time.
 * But the scheduler's total has it, beside the preemptions that we know of. */
static void share_out_wake_ups(struct account *account, const struct schedule *now)
{
	uint64_t total_ns = less(less(now->waiting_ns, account->schedule.waiting_ns),
				 account->known_runnable_ns);

	if (!account->has_schedule)
		total_ns = 0;
	total_ns = less(total_ns, close_wait(account, &account->ended,
					     total_ns / MAX(account->ended_waits, 1)));
	pool_make_runnable(&account->pool, total_ns);
	account->known_runnable_ns = account->ended_waits = 0;
}

static void take_look_between_switches(struct account *account, struct observation *seen)
{
	const struct snapshot *snapshot = seen->look.snapshot;

	share_out_wake_ups(account, &seen->look.schedule);
	if (!snapshot || snapshot->why_no_stack == CUT_NOT_CAUGHT || account->activity != WAITING ||
	    account->wait.snapshot)
		return;
	open_wait(account, seen);
	account->wait.seen_ns = seen->time_ns;
	account->wait.gap_ns = seen->look.gap_ns;
}

/* The time since the last look that the thread spent neither on a CPU nor waiting for one goes into
 * the pool, and a look that finds it blocked has a claim to that. */
static void take_look_alone(struct account *account, struct observation *seen)
{
	const struct schedule *before = &account->schedule;
	const struct schedule *now = &seen->look.schedule;
	struct amount passed = all_between(account->since_ns, seen->time_ns);
	uint64_t ran_ns = less(now->running_ns, before->running_ns);
	uint64_t waited_ns = less(now->waiting_ns, before->waiting_ns);

	/* A thread that is no longer blocked, yet has had no new turn, was woken and waits for a
	 * CPU. Only a kernel that keeps `waiting_ns` counts a turn as it begins. */
	bool awaits_cpu = now->waiting_ns && now->turns == before->turns && !seen->look.snapshot &&
			  !seen->look.is_same_wait;

	if (account->wait.snapshot && (seen->look.is_same_wait || awaits_cpu)) {
		if (awaits_cpu && !account->wait.woken_ns)
			account->wait.woken_ns = seen->time_ns;
		account->since_ns = account->wait.end_ns = MAX(seen->time_ns, account->since_ns);
		return;
	}
	if (account->has_schedule) {
		uint64_t each_ns = waited_ns / MAX(now->turns - before->turns, 1);

		waited_ns = less(waited_ns, close_wait(account, &account->wait, each_ns));
		account->running_ns += (int64_t)ran_ns;
		extend(&account->preempted,
		       (struct amount){ waited_ns, less(passed.end_ns, waited_ns), passed.end_ns });
		account->pool.blocked_ns += (int64_t)passed.time_ns - (int64_t)(ran_ns + waited_ns);
		account->since_ns += passed.time_ns;
	} else {
		advance(account, seen->time_ns);
	}
	account->activity = seen->look.snapshot ? WAITING : RUNNING;
	if (!seen->look.snapshot)
		return;
	open_wait(account, seen);
	pool_claim(&account->pool, account->charger, account->wait.site, passed.time_ns);
}

static void settle_pool(struct account *account, uint64_t now_ns, bool is_final)
{
	struct amount stretch = all_between(account->settled_ns, now_ns);
	struct pool *pool = &account->pool;

	/* Samples that are ahead of the scheduler's total have had their time from the pool. */
	int64_t ahead_ns = MAX(-account->running_ns, 0);

	pool->blocked_ns -= ahead_ns;
	pool_share_out(pool, account->charger, &account->payer, stretch);

	/* With no look to say that the thread blocked, a hypervisor has probably taken its CPU. */
	enum time_state rest = account->is_exact ? TIME_BLOCKED : TIME_RUNNABLE;
	int64_t kept_ns = is_final || account->is_exact ? 0 : SLACK_NS;

	stretch.time_ns = (uint64_t)MAX(pool->blocked_ns - kept_ns, 0);
	charge(account, rest, site_without_stack(CUT_NOT_CAUGHT), stretch);
	pool->blocked_ns += ahead_ns - (int64_t)stretch.time_ns;

	stretch.time_ns = (uint64_t)MAX(
		account->running_ns + MIN(pool->blocked_ns, 0) - (is_final ? 0 : SLACK_NS), 0);
	charge(account, TIME_RUNNING, site_without_stack(CUT_NOT_SAMPLED), stretch);
	account->running_ns -= (int64_t)stretch.time_ns;

	charge(account, TIME_RUNNABLE, site_without_stack(CUT_NOT_CAUGHT), account->unplaced);
	account->unplaced.time_ns = 0;
	account->settled_ns = MAX(account->settled_ns, now_ns);
}

void account_observe(struct account *account, struct observation *observation)
{
	if (observation->kind == OBSERVED_LOOK) {
		if (account->is_exact)
			take_look_between_switches(account, observation);
		else
			take_look_alone(account, observation);
		account->schedule = observation->look.schedule;
		account->has_schedule = true;
		if (observation->cpu != NO_INDEX)
			account->payer.cpu = observation->cpu;
	} else if (account->is_exact && observation->kind == OBSERVED_WAKING) {
		take_waking(account, observation);
	} else if (account->is_exact) {
		take_switch(account, observation);
	}
	if (pool_has_many_claims(&account->pool))
		settle_pool(account, account->since_ns, false);
}

void account_add_sample(struct account *account, struct sample *sample)
{
	uint64_t weight_ns = sample->weight;

	if (account->is_exact && account->activity == RUNNING)
		advance(account, sample->time_ns);
	if (account->is_exact)
		weight_ns = MIN(weight_ns, (uint64_t)account->running_ns);
	account->running_ns -= (int64_t)weight_ns;
	account->payer.cpu = sample->cpu;
	/* A program's first sample says nothing of where it was preempted while being loaded. */
	if (account->is_starting)
		pay_preemptions(account);
	account->is_starting = false;
	account->last_sample = aggregator_place(account->charger->aggregator, sample);
	pay_preemptions(account);
	charge(account, TIME_RUNNING, (struct site){ .stack = account->last_sample },
	       (struct amount){ weight_ns, less(sample->time_ns, weight_ns), sample->time_ns });
}

static void charge_wait_so_far(struct account *account, enum settling extent)
{
	struct seen_wait *wait = &account->wait;
	struct amount so_far =
		all_between(wait->begin_ns, account->is_exact ? account->since_ns : wait->end_ns);

	if (!wait->snapshot || (extent == SETTLE_OLD_WAITS && so_far.time_ns < OLD_WAIT_NS))
		return;
	charge(account, TIME_BLOCKED, site_of(account, wait), so_far);
	wait->begin_ns += so_far.time_ns;
	wait->gap_ns = less(wait->gap_ns, so_far.time_ns);
}

void account_settle(struct account *account, uint64_t now_ns, enum settling extent)
{
	bool is_final = extent == SETTLE_EVERYTHING;

	/* A wait that has only just begun may yet be looked at. */
	if (is_final ||
	    (account->is_exact && (account->activity != WAITING || account->wait.snapshot)))
		advance(account, now_ns);
	close_wait(account, &account->ended, 0);
	charge_wait_so_far(account, extent);
	if (is_final || account->last_sample.stack != STACK_ROOT)
		pay_preemptions(account);
	account->last_sample.stack = STACK_ROOT;
	settle_pool(account, now_ns, is_final);
}
