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
	STOP_LEAVING, /* it has yet to take our SIGSTOP */
};

/* All zero but for `tid` is a thread that is not traced. */
struct stop {
	pid_t tid;
	enum stop_phase phase;
	bool by_signal; /* the kernel is older than 3.4, and can only be asked with SIGSTOP */
	bool must_end;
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
/* For a thread that has died. */
void stop_forget(struct stop *stop);
