/* Divides one thread's elapsed time among states and stacks. Each nanosecond is charged once.
 *
 * A wait that was looked at is charged as it was. Other time is owed until a stack turns up for it:
 *   - time on a CPU is paid off by the timer's samples;
 *   - time after a preemption goes to the nearest of those samples;
 *   - waits that no look caught make a pool, which is shared among the short waits that were
 * caught. The last two are marked as estimates. What is still owed at the end is charged with no
 * stack. */
#pragma once

#include "charge.h"

struct account;

/* Borrows the charger. `following` holds for the account's whole life. The thread is taken to be
 * running, or if it is newborn, to be waiting for its first turn. */
NEVER_NULL struct account *account_new(struct charger *charger, enum following following,
				       const struct observation *first, uint64_t since_ns);
void account_free(struct account *account); /* charges nothing */

uint32_t account_pid(const struct account *account);

/* For a switch, a waking or a look, whose snapshot it may take. */
void account_observe(struct account *account, struct observation *observation);

/* For a sample of the CPU timer. */
void account_add_sample(struct account *account, struct sample *sample);

enum settling {
	SETTLE_OLD_WAITS, /* a recent one is left until it is known who ends it */
	SETTLE_ALL_WAITS,
	SETTLE_EVERYTHING,
};

/* Charges what is due by that time. Afterwards nothing refers to the profile's tables. */
void account_settle(struct account *account, uint64_t now_ns, enum settling extent);
