/* Puts a stretch of a thread's elapsed time into the profile, with its labels and its last frame.
 */
#pragma once

#include "xperf/collect/fold/aggregator.h"
#include "xperf/collect/frames/walker.h"
#include "xperf/collect/wall/observation.h"

enum time_state {
	TIME_RUNNING,
	TIME_RUNNABLE,
	TIME_BLOCKED
};

/* Where time was spent. It refers to the profile's tables, and so lasts until the next flush. */
struct site {
	struct placed_stack stack;
	enum wait_kind kind;
	const char *object; /* may be NULL */
	const char *waker; /* likewise */
};

static inline struct site site_without_stack(enum stack_doubt reason)
{
	return (struct site){ .stack.doubt = reason };
}

/* The same site, for time that is only estimated to have been spent there. */
static inline struct site site_estimated(struct site site, enum stack_doubt reason)
{
	site.stack.doubt = MAX(site.stack.doubt, reason);
	return site;
}

/* The thread whose time it is. */
struct payer {
	struct task_id id;
	uint32_t cpu; /* on which it last ran */
	uint64_t carry_ns; /* of its time so far, what does not make a whole sample */
};

/* So much time, spread evenly over a stretch. */
struct amount {
	uint64_t time_ns;
	uint64_t begin_ns, end_ns;
};

struct charger {
	struct aggregator *aggregator;
	const char *machine;
	struct walker *walker;
	uint32_t event; /* the aggregator's number */
	uint64_t period_ns; /* a sample stands for so much */

	/* What the profile's tables have, as of this epoch of the resolver. */
	uint64_t epoch;
	struct id_map marks;
	struct id_map texts; /* the values of labels, by their hash */
	struct id_map locks; /* their names, by address and layout */
};

/* Borrows its arguments. */
struct charger charger_make(struct aggregator *aggregator, const char *machine,
			    struct stack_ends *stack_ends);
void charger_clear(struct charger *charger);

/* The thread's mappings must still be those of the snapshot. */
struct site charger_locate(struct charger *charger, struct task *task,
			   const struct snapshot *snapshot);

/* Text for a site. Past a limit all new ones are the same, so that they cannot fill the profile. */
const char *charger_keep_text(struct charger *charger, const char *text);

void charger_charge(struct charger *charger, struct payer *payer, enum time_state state,
		    struct site site, struct amount amount);
