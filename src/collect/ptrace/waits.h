/* --wall without perf_event: looks at each thread at the tracer's ticks, for the ledger. */
#pragma once

#include "family.h"
#include "reports.h"

/* Borrows all that it points to. */
struct waits {
	struct looker *looker; /* NULL without --wall, and then these functions do nothing */
	struct family *family;
	struct report_queue *queue;
	bool is_following;
};

/* The member's status must be fresh. */
void waits_look(struct waits *waits, struct member *member);

/* Starts or stops following all the members, unless that is how it is already. */
void waits_follow(struct waits *waits, bool should_follow);
/* Call it at each stop, which may have interrupted a wait. */
void waits_see_stop(struct waits *waits, struct member *member, const struct registers *registers);
