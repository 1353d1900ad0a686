/* The system calls in which threads wait, on each architecture. */
#pragma once

#include "xperf/base/macros.h"

/* What a call says of the wait. */
enum call_class {
	CALL_UNKNOWN,
	CALL_SLEEP,
	CALL_LOCK,
	CALL_POLL,
	CALL_CHILD,
	CALL_DISK,
	CALL_RESTART, /* of one of the others */

	/* With these the first arguments say more. */
	CALL_FUTEX, /* an address */
	CALL_DESCRIPTOR,
	CALL_FILE_LOCK, /* a descriptor */
	CALL_POLL_LIST, /* an array of struct pollfd, and its length */
	CALL_SELECT, /* how many descriptors */
	CALL_SOCKETCALL, /* which call, and the address of its arguments */
};

/* `machine` names the kernel, as uname -m does. */
enum call_class blocking_call_class(const char *machine, bool is_32_bit, int64_t number);
