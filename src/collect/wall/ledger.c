#include "xperf/collect/wall/ledger.h"

#include "account.h"

struct ledger {
	struct charger charger;
	enum following following;
	uint64_t restart_ns;
	struct id_map accounts; /* by thread id */
};

struct ledger *ledger_new(struct aggregator *aggregator, const char *machine,
			  struct stack_ends *stack_ends)
{
	struct ledger *ledger = xmalloc(sizeof(*ledger));

	*ledger = (struct ledger){ .charger = charger_make(aggregator, machine, stack_ends) };
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	id_map_for_each(entry, &ledger->accounts)
		account_free(entry->pointer);
	id_map_clear(&ledger->accounts);
	charger_clear(&ledger->charger);
	free(ledger);
}

void ledger_set_event(struct ledger *ledger, uint32_t event, uint64_t period_ns)
{
	ledger->charger.event = event;
	ledger->charger.period_ns = period_ns;
}

static void close_account(struct ledger *ledger, uint64_t tid, uint64_t time_ns)
{
	struct account *account = id_map_pointer(&ledger->accounts, tid);

	if (!account)
		return;
	account_settle(account, time_ns, SETTLE_EVERYTHING);
	account_free(account);
	id_map_remove(&ledger->accounts, tid);
}

/* Those of one process, or with NO_INDEX all. */
static void close_accounts(struct ledger *ledger, uint32_t pid, uint64_t time_ns)
{
	/* Backwards, since a removal moves the last. */
	for (size_t i = ledger->accounts.entries.count; i-- > 0;) {
		const struct id_entry *entry = &ledger->accounts.entries.items[i];

		if (pid == NO_INDEX || account_pid(entry->pointer) == pid)
			close_account(ledger, entry->key, time_ns);
	}
}

static struct account *open_account(struct ledger *ledger, const struct observation *first)
{
	bool was_there = first->kind == OBSERVED_LOOK && first->look.is_first;

	return id_map_put(&ledger->accounts, first->id.tid)->pointer =
		       account_new(&ledger->charger, ledger->following, first,
				   was_there ? ledger->restart_ns : first->time_ns);
}

/* NULL for a thread that has ended: news of one may come after its exit. */
static struct account *find_account(struct ledger *ledger, const struct observation *seen)
{
	struct account *account = id_map_pointer(&ledger->accounts, seen->id.tid);
	struct tracker *tracker = aggregator_tracker(ledger->charger.aggregator);

	/* A thread that is woken need not be one of ours. */
	if (account || seen->kind == OBSERVED_WAKING ||
	    task_has_ended(tracker_task(tracker, seen->id.pid, seen->id.tid, seen->time_ns)))
		return account;
	return open_account(ledger, seen);
}

static void take_observation(struct ledger *ledger, struct observation *seen)
{
	struct account *account;

	switch (seen->kind) {
	case OBSERVED_EXEC:
		/* The thread that made the call has given up its own id, with no exit. */
		close_accounts(ledger, seen->id.pid, seen->time_ns);
		open_account(ledger, seen);
		break;
	case OBSERVED_BIRTH:
		close_account(ledger, seen->id.tid, seen->time_ns);
		open_account(ledger, seen);
		break;
	case OBSERVED_RENAMING:
		/* The time so far was spent under the old name. */
		account = id_map_pointer(&ledger->accounts, seen->id.tid);
		if (account)
			account_settle(account, seen->time_ns, SETTLE_ALL_WAITS);
		break;
	case OBSERVED_EXIT:
		close_account(ledger, seen->id.tid, seen->time_ns);
		break;
	default:
		account = find_account(ledger, seen);
		if (account)
			account_observe(account, seen);
		break;
	}
}

void ledger_observe(struct ledger *ledger, struct observation *observation)
{
	if (observation->kind == OBSERVED_RESTART) {
		close_accounts(ledger, NO_INDEX, observation->time_ns);
		ledger->following = observation->following;
		ledger->restart_ns = observation->time_ns;
	} else if (ledger->following != FOLLOW_NOTHING) {
		take_observation(ledger, observation);
	}
	observation_clear(observation);
}

void ledger_add_sample(struct ledger *ledger, struct sample *sample)
{
	struct account *account = id_map_pointer(&ledger->accounts, sample->task->tid);

	if (account)
		account_add_sample(account, sample);
}

void ledger_settle(struct ledger *ledger, uint64_t now_ns, bool awaits_wakers)
{
	id_map_for_each(entry, &ledger->accounts)
		account_settle(entry->pointer, now_ns,
			       awaits_wakers ? SETTLE_OLD_WAITS : SETTLE_ALL_WAITS);
}
