/* The registers of a stopped thread, and the system call that they show. Each architecture is a
 * table, chosen by the size of what the kernel gives, so a 32-bit thread works on a 64-bit kernel.
 */
#pragma once

#include <sys/types.h>

#include "xperf/base/macros.h"

#define PERF_REGISTER_COUNT 33
#define CALL_ARGUMENTS 6

/* The system calls that need more than a restart when a stop has cut them short. */
enum call {
	CALL_CLOSE,
	CALL_READ,
	CALL_WRITE,
	CALL_WRITEV,
	CALL_SENDTO,
	CALL_SENDMSG,
	CALL_RECVFROM,
	CALL_GETRANDOM,
	CALL_SEND, /* these two on 32-bit ARM alone */
	CALL_RECV,
	CALL_SOCKETCALL, /* i386's older way to make any of the calls on sockets */
	CALL_READV,
	CALL_RECVMSG,
	CALL_PREAD,
	CALL_PWRITE,
	CALL_PREADV,
	CALL_PWRITEV,
	CALL_PREADV2,
	CALL_PWRITEV2,
	CALL_SENDFILE,
	CALL_COPY_FILE_RANGE,
	CALL_SENDMMSG,
	CALL_RECVMMSG,
	CALL_SENDFILE64, /* these two on 32 bits alone */
	CALL_RECVMMSG_TIME64,
	CALL_OTHER
};

struct registers {
	const struct register_table *table;
	union {
		uint32_t narrow[34 * 2];
		uint64_t wide[34];
	};
};

bool registers_read(pid_t tid, struct registers *registers);
bool registers_write(pid_t tid, const struct registers *registers);

unsigned registers_word_size(const struct registers *registers);
uint64_t registers_pc(const struct registers *registers);
uint64_t registers_sp(const struct registers *registers);
/* As perf_event would give those of `mask`, on a kernel of the same kind. Returns their number. */
size_t registers_for_unwinder(const struct registers *registers, uint64_t mask,
			      uint64_t values[PERF_REGISTER_COUNT]);

/* If the stop may have interrupted a system call, the address at which that ends; otherwise 0. */
uint64_t registers_after_interrupted_call(pid_t tid, const struct registers *registers);
int64_t registers_call_number(const struct registers *registers);

/* Whether the thread stopped on its way out of a system call. Only then do the rest apply. */
bool registers_follow_call(pid_t tid, const struct registers *registers);
enum call registers_call(const struct registers *registers);
int64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, int64_t result);
/* False unless they are surely those of the call that has just ended. */
bool registers_call_arguments(pid_t tid, const struct registers *registers,
			      uint64_t arguments[CALL_ARGUMENTS]);

/* Whether the kernel would restart a call if its result were ERESTARTNOHAND at a stop. On ARM it
 * has decided that before the stop. */
bool registers_can_ask_restart(const struct registers *registers);
/* Has the thread make the call that it has just left again, with these arguments. */
void registers_prepare_call(struct registers *registers, const uint64_t arguments[CALL_ARGUMENTS]);

/* For a stop at the start of a call. */
uint64_t registers_argument(const struct registers *registers, unsigned index);
void registers_set_argument(struct registers *registers, unsigned index, uint64_t value);
