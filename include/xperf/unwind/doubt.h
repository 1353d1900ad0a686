/* Why a stack is not complete. Each reason has a remedy of its own, or none. */
#pragma once

#include <stdbool.h>

enum stack_doubt {
	DOUBT_NONE,

	/* The stack reaches its root, but a link in it is not proved: it is inferred. */
	DOUBT_FRAME_POINTER, /* code that cannot be read was taken to keep one */
	DOUBT_SKIPPED_CALLER, /* a function without one hid its caller */
	DOUBT_LATER_STACK, /* a precise event's stack is from a moment after its address */

	/* The stack is true, but that this time was spent in it is an estimate. */
	DOUBT_SHORT_WAITS, /* it was caught in a short wait, and stands for those that were not */
	DOUBT_PREEMPTED, /* it was sampled just before or after the thread had to give up its CPU */

	/* The stack is truncated. */
	CUT_SMALL_COPY, /* it goes on past the copy, which could have been larger */
	CUT_TRIMMED_COPY, /* the recorder was short of time, and kept little of the copy */
	CUT_BEYOND_COPY, /* no copy gets that far, but frame pointers would */
	CUT_LONG_CHAIN, /* frame pointers were followed for as long as the kernel allows */
	CUT_TOO_DEEP, /* nothing gets that far */
	CUT_BROKEN_CHAIN, /* there was no copy, and some code keeps no frame pointer */
	CUT_GENERATED_CODE, /* it has neither tables nor a frame pointer */
	CUT_NO_FILE, /* the binary could not be read */
	CUT_NO_TABLES, /* the binary has none for this function */
	CUT_STRIPPED_GO, /* and its function table cannot be read */
	CUT_SWITCHING, /* an exception or a longjmp was replacing the registers */
	CUT_SIGNAL_STACK, /* the copy is of a signal handler's own stack */
	CUT_SKID, /* a precise event's address does not fit the stack of a moment later */
	CUT_DEAD_END, /* the tables lead to no code, as at the base of a coroutine */

	CUT_UNKNOWN_REGISTER, /* /proc shows only two registers of a blocked thread */
	CUT_RED_ZONE, /* the tables need a word from below the stack pointer, where no copy begins
		       */
	CUT_GO_STACK, /* it goes on in a goroutine's stack, to which nothing in the sample leads */
	CUT_CGO_CHAIN, /* likewise, because C code has broken the chain of frame pointers */

	/* There is no stack for this time. */
	CUT_NOT_CAUGHT, /* the wait was over before it could be looked at */
	CUT_NOT_SAMPLED, /* the thread ran where the timer takes no samples, or too briefly */
	CUT_WITHHELD, /* we may not look at the thread */
	STACK_DOUBT_COUNT
};

static inline bool doubt_is_cut(enum stack_doubt doubt)
{
	return doubt >= CUT_SMALL_COPY;
}
