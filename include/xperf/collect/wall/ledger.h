/* Makes the samples of --wall: it keeps an account for each thread, in which that thread's elapsed
 * time is divided among states and stacks. Any source can feed it, in order of time and in step
 * with the tracker. Not thread-safe. */
#pragma once

#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/frames/stack_ends.h"
#include "xperf/collect/wall/observation.h"

struct ledger;

/* Borrows its arguments. `machine` is as uname -m gives it. */
NEVER_NULL struct ledger *ledger_new(struct aggregator *aggregator, const char *machine,
				     struct stack_ends *stack_ends);
void ledger_free(struct ledger *ledger); /* accepts NULL */

/* At the start of each run: the aggregator's number of the event, and what one sample stands for.
 */
void ledger_set_event(struct ledger *ledger, uint32_t event, uint64_t period_ns);

/* Takes what the observation owns. Nothing is counted before the first restart. */
void ledger_observe(struct ledger *ledger, struct observation *observation);

/* In place of aggregator_add(), for a sample of the timer that runs on the CPU. */
void ledger_add_sample(struct ledger *ledger, struct sample *sample);

/* Call it before each flush of the aggregator, with the time up to which all has been observed.
 * With `awaits_wakers`, the waits of the last few seconds are left for later. */
void ledger_settle(struct ledger *ledger, uint64_t now_ns, bool awaits_wakers);
