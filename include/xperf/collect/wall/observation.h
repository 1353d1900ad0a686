/* What a source has found out about a thread's elapsed time. The ledger adds these up. */
#pragma once

#include "xperf/collect/runtime/python/stack.h"
#include "xperf/collect/track/tracker.h"

/* The offsets of their marks are stored in files: add at the end. */
enum wait_kind {
	WAIT_OTHER,
	WAIT_SLEEP,
	WAIT_LOCK,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_DISK,
	WAIT_POLL,
	WAIT_CHILD,
	WAIT_KIND_COUNT
};

/* A blocked thread as it was at one moment. Owns its members. */
struct snapshot {
	enum wait_kind kind;
	char *object; /* what it waits on; may be NULL */
	uint64_t lock_address; /* or 0 */
	enum stack_doubt why_no_stack; /* DOUBT_NONE if the rest is there */
	bool is_32_bit;
	uint64_t sp, pc;
	uint8_t *stack;
	size_t stack_bytes;
	size_t wanted_stack_bytes;
	struct python_stack *python_stack; /* may be NULL */
};

static inline size_t snapshot_bytes(const struct snapshot *snapshot)
{
	return snapshot->stack_bytes + python_stack_bytes(snapshot->python_stack);
}

static inline void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	free(snapshot->object);
	free(snapshot->stack);
	python_stack_free(snapshot->python_stack);
	free(snapshot);
}
DEFINE_OWNED(snapshot)

/* How a source follows the threads. */
enum following {
	FOLLOW_NOTHING,
	FOLLOW_SWITCHES, /* it hears of each one, so all lengths of time are exact */
	FOLLOW_BY_LOOKS, /* it reads the scheduler's totals now and then */
};

enum observation_kind {
	OBSERVED_RESTART, /* of no thread: they are followed in another way from now on */
	OBSERVED_BIRTH,
	OBSERVED_EXEC, /* these two come before the tracker hears of them */
	OBSERVED_RENAMING,
	OBSERVED_EXIT,
	OBSERVED_SWITCH_IN,
	OBSERVED_PREEMPTION,
	OBSERVED_BLOCKING,
	OBSERVED_WAKING,
	OBSERVED_LOOK,
};

struct look {
	struct schedule schedule;
	struct snapshot *snapshot; /* owned; only if it is in a wait that had not been seen */
	bool is_same_wait; /* it has not run since its last snapshot */
	bool is_first; /* since the restart, at which it was there already */
	uint64_t gap_ns; /* since the last time at which it could have been looked at */
};

struct observation {
	enum observation_kind kind;
	uint32_t cpu; /* NO_INDEX if unknown */
	uint64_t time_ns;
	struct task_id id;
	union {
		enum following following;
		struct task_id waker;
		struct look look;
	};
};

static inline void observation_clear(struct observation *observation)
{
	if (observation->kind == OBSERVED_LOOK)
		snapshot_free(take(observation->look.snapshot));
}
