/* To the kernel, a request to stop is like a signal: it makes a call that would block give up. Most
 * calls then restart by themselves. This mends the two kinds that do not, so that the program sees
 * the result that it would have had: those that fail with EINTR, such as epoll_wait(), and those
 * that have moved part of their data, such as a long write() to a pipe. */
#pragma once

#include "registers.h"

/* The rest of such a transfer, which the thread makes with further calls while it is traced. */
struct transfer;

/* For a thread that we have stopped as it left a call. Returns NULL if it may now be let go. */
struct transfer *repair_call(pid_t tid, const struct registers *registers);

/* Sets the registers for the next of those calls. False if none is left. */
bool transfer_prepare(struct transfer *transfer, pid_t tid);
/* A Unix stream also ends a read where descriptors were passed, and nothing shows whether it did.
 * The thread may then be waiting for data that will never come. */
bool transfer_may_be_needless(const struct transfer *transfer);
/* At the stop that ends one of the calls. Returns whether that moved anything. */
bool transfer_count(struct transfer *transfer, pid_t tid, bool was_interrupted);
/* A signal that the last call may have raised and the program's own would not have, or 0. */
int transfer_stray_signal(const struct transfer *transfer);
/* Puts back the registers of the first stop, with the whole count as the result. True if a call has
 * taken an error from a socket, which is then owed to the thread's next call on that socket. */
bool transfer_finish(struct transfer *transfer, pid_t tid);

/* For the stops at the thread's own calls while an error is owed. False once it no longer is. */
bool transfer_see_call_start(struct transfer *transfer, pid_t tid);
bool transfer_see_call_end(struct transfer *transfer, pid_t tid);

void transfer_free(struct transfer *transfer); /* accepts NULL */
