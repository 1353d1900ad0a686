/* Stopping one thread for a moment. It is traced only from the request until it is let go, so its
 * signals, job control and children are the kernel's business as ever, and it runs on if we die.
 * All calls for one thread must come from one thread of ours. */
#pragma once

#include "repair.h"

enum stop_phase {
	STOP_NONE, /* it is not traced */
	STOP_REQUESTED,
	STOP_BEFORE_CALL, /* it is about to move more of a transfer... */
	STOP_IN_CALL, /* ...or is doing so */
	STOP_BEFORE_SIGNAL, /* it is about to take a signal that such a call has raised */
	STOP_OWED, /* it runs its own code, and is owed an error that such a call has taken... */
	STOP_OWED_IN_CALL, /* ...or is in a call of its own */
	STOP_LEAVING, /* it has yet to take our SIGSTOP */
};

/* All zero but for `tid` is a thread that is not traced. */
struct stop {
	pid_t tid;
	enum stop_phase phase;
	bool by_signal; /* the kernel is older than 3.4, and can only be asked with SIGSTOP */
	bool must_end;
	bool is_overdue; /* that is the only reason why it must end */
	uint64_t deadline_ns; /* for a wait that might never end, or 0 */
	bool has_transferred; /* since the request, so the count in its registers is final */
	int stray_signal;
	struct transfer *transfer;
};

/* Returns 0 or an errno. Then each status that wait() gives for it must go to stop_take(). */
int stop_request(struct stop *stop);

/* Moves it on from a stop. At the first, `look` is called with its registers, and with whether they
 * are those of a system call's end. */
void stop_take(struct stop *stop, int status,
	       void (*look)(void *context, const struct registers *registers, bool follows_call),
	       void *context);

/* Has a transfer end with what it has moved so far. */
void stop_hurry(struct stop *stop);
/* Call it at each tick. It ends the waits that have lasted too long. */
void stop_check_deadline(struct stop *stop, uint64_t now_ns);
/* For a thread that has died. */
void stop_forget(struct stop *stop);
