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
/* At the stop that ends one of them. */
void transfer_count(struct transfer *transfer, pid_t tid);
/* Puts back the registers of the first stop, with the whole count as the result, and frees it. */
void transfer_finish(struct transfer *transfer, pid_t tid);
void transfer_free(struct transfer *transfer); /* accepts NULL */
