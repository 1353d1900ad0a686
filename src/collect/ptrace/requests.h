/* The numbers of ptrace's requests, which are the same on every architecture that has them. Older C
 * libraries lack some of the names. */
#pragma once

#include "xperf/host/system.h"

enum trace_request {
	TRACE_WRITE_WORD = 5,
	TRACE_CONTINUE = 7,
	TRACE_GET_REGISTERS = 12,
	TRACE_SET_REGISTERS = 13,
	TRACE_ATTACH = 16,
	TRACE_DETACH = 17,
	TRACE_TO_CALL = 24, /* go on until a system call begins or ends */
	TRACE_SET_OPTIONS = 0x4200,
	TRACE_GET_SIGNAL = 0x4202,
	TRACE_SET_SIGNAL = 0x4203,
	TRACE_GET_SET = 0x4204, /* from Linux 2.6.34 */
	TRACE_SET_SET = 0x4205,
	TRACE_SEIZE = 0x4206, /* from Linux 3.4 */
	TRACE_INTERRUPT = 0x4207,
	TRACE_GET_CALL = 0x420e, /* from Linux 5.3 */
};

/* With this option, a stop at a system call has 0x80 added to its SIGTRAP. */
#define TRACE_MARK_CALLS 1
#define CALL_TRAP (SIGTRAP | 0x80)
