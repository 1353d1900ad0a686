#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>

#include "requests.h"
#include "xperf/base/alloc.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

#define NONE UINT8_MAX
#define THUMB_BIT 0x20
#define ARM_STATUS 16
#define ARM64_CALL_NUMBER_SET 0x404 /* NT_ARM_SYSTEM_CALL */
#define SECCOMP_STOP_CODE (SIGTRAP | 7 << 8)
#define ARM64_SVC 0xd4000001U
#define ARM_SVC 0xef000000U
#define THUMB_SVC 0xdf00U
#define X86_SYSCALL 0x050fU
#define X86_INT_80 0x80cdU
#define X86_JUMP_TO_SYSENTER 0xf3ebU /* in an old vDSO, before the place where a call returns */

/* A signal's frame lies within this distance below the stack pointer that it restores. */
#define SIGNAL_FRAME_BYTES (16 * KIB)

/* Registers go by their position in the kernel's general set. */
struct register_table {
	uint16_t set_bytes;
	uint8_t word_size;
	uint8_t pc, sp, result, number;
	uint8_t entered_number; /* x86 keeps the call's number here, and -1 outside a call */
	uint8_t first_argument; /* 32-bit ARM keeps it here, since the result replaces it */
	uint8_t arguments[CALL_ARGUMENTS];
	uint8_t by_perf_number[PERF_REGISTER_COUNT];
	int16_t calls[CALL_OTHER];
};

static const struct register_table tables[] = {
	{ /* x86-64 */
	  .set_bytes = 27 * 8,
	  .word_size = 8,
	  .pc = 16,
	  .sp = 19,
	  .result = 10,
	  .number = 10,
	  .entered_number = 15,
	  .first_argument = 14,
	  .arguments = { 14, 13, 12, 7, 9, 8 },
	  .by_perf_number = { 10, 5, 11, 12, 13, 14, 4, 19, 16, [16] = 9, 8, 7, 6, 3, 2, 1, 0 },
	  .calls = { 3,	 0,  1,	  20,  44,  46,	 45, 318, -1,  -1,  -1, 19, 47,
		     17, 18, 295, 296, 327, 328, 40, 326, 307, 299, -1, -1 } },
	{ /* i386 */
	  .set_bytes = 17 * 4,
	  .word_size = 4,
	  .pc = 12,
	  .sp = 15,
	  .result = 6,
	  .number = 6,
	  .entered_number = 11,
	  .first_argument = 0,
	  .arguments = { 0, 1, 2, 3, 4, 5 },
	  .by_perf_number = { 6, 0, 1, 2, 3, 4, 5, 15, 12 },
	  .calls = { 6,	  3,   4,   146, 369, 370, 371, 355, -1,  -1,  102, 145, 372,
		     180, 181, 333, 334, 378, 379, 187, 377, 345, 337, 239, 417 } },
	{ /* arm64 */
	  .set_bytes = 34 * 8,
	  .word_size = 8,
	  .pc = 32,
	  .sp = 31,
	  .result = 0,
	  .number = 8,
	  .entered_number = NONE,
	  .first_argument = NONE,
	  .arguments = { 0, 1, 2, 3, 4, 5 },
	  .by_perf_number = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	  .calls = { 57, 63, 64, 66, 206, 211, 207, 278, -1,  -1,  -1, 65, 212,
		     67, 68, 69, 70, 286, 287, 71,  285, 269, 243, -1, -1 } },
	{ /* 32-bit ARM, whose pc an arm64 kernel gives as number 32 */
	  .set_bytes = 18 * 4,
	  .word_size = 4,
	  .pc = 15,
	  .sp = 13,
	  .result = 0,
	  .number = 7,
	  .entered_number = NONE,
	  .first_argument = 17,
	  .arguments = { 0, 1, 2, 3, 4, 5 },
	  .by_perf_number = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, [32] = 15 },
	  .calls = { 6,	  3,   4,   146, 290, 296, 292, 384, 289, 291, -1,  145, 297,
		     180, 181, 361, 362, 392, 393, 187, 391, 374, 365, 239, 417 } },
};

/* What PTRACE_GETREGS gives, where Linux is older than 2.6.34 and has nothing else. */
#if defined(__x86_64__)
#define OWN_SET_BYTES (27 * 8)
#elif defined(__i386__)
#define OWN_SET_BYTES (17 * 4)
#else
#define OWN_SET_BYTES (18 * 4)
#endif

static uint64_t get(const struct registers *registers, unsigned position)
{
	return registers->table->word_size == 8 ? registers->wide[position]
						: registers->narrow[position];
}

static int64_t get_signed(const struct registers *registers, unsigned position)
{
	return registers->table->word_size == 8 ? (int64_t)registers->wide[position]
						: (int32_t)registers->narrow[position];
}

static void set(struct registers *registers, unsigned position, uint64_t value)
{
	if (registers->table->word_size == 8)
		registers->wide[position] = value;
	else
		registers->narrow[position] = (uint32_t)value;
}

bool registers_read(pid_t tid, struct registers *registers)
{
	struct iovec space = { registers->wide, sizeof(registers->wide) };

	if (system_ptrace(TRACE_GET_SET, tid, NT_PRSTATUS, (uintptr_t)&space) != 0) {
		if (errno != EIO ||
		    system_ptrace(TRACE_GET_REGISTERS, tid, 0, (uintptr_t)registers->wide) != 0)
			return false;
		space.iov_len = OWN_SET_BYTES;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		registers->table = &tables[i];
		if (tables[i].set_bytes == space.iov_len)
			return true;
	}
	return false;
}

bool registers_write(pid_t tid, const struct registers *registers)
{
	struct iovec space = { (void *)registers->wide, registers->table->set_bytes };

	return system_ptrace(TRACE_SET_SET, tid, NT_PRSTATUS, (uintptr_t)&space) == 0 ||
	       (errno == EIO &&
		system_ptrace(TRACE_SET_REGISTERS, tid, 0, (uintptr_t)registers->wide) == 0);
}

unsigned registers_word_size(const struct registers *registers)
{
	return registers->table->word_size;
}

uint64_t registers_pc(const struct registers *registers)
{
	return get(registers, registers->table->pc);
}

uint64_t registers_sp(const struct registers *registers)
{
	return get(registers, registers->table->sp);
}

size_t registers_for_unwinder(const struct registers *registers, uint64_t mask,
			      uint64_t values[PERF_REGISTER_COUNT])
{
	size_t count = 0;

	for (unsigned number = 0; number < PERF_REGISTER_COUNT; number++)
		if (mask >> number & 1)
			values[count++] = get(registers, registers->table->by_perf_number[number]);
	return count;
}

static bool is_arm(const struct registers *registers)
{
	return registers->table->entered_number == NONE;
}

/* The length of the instruction that makes a system call. */
static unsigned call_bytes(const struct registers *registers)
{
	if (!is_arm(registers))
		return 2;
	return registers->table->word_size == 4 && get(registers, ARM_STATUS) & THUMB_BIT ? 2 : 4;
}

static bool is_call_at(pid_t tid, const struct registers *registers, uint64_t address)
{
	unsigned size = call_bytes(registers);
	uint32_t instruction = 0;

	process_read_memory((uint32_t)tid, address, &instruction, size);
	if (!is_arm(registers))
		return instruction == X86_SYSCALL || instruction == X86_INT_80 ||
		       instruction == X86_JUMP_TO_SYSENTER;
	if (registers->table->word_size == 8)
		return instruction == ARM64_SVC;
	return instruction == (size == 2 ? THUMB_SVC : ARM_SVC);
}

bool registers_follow_call(pid_t tid, const struct registers *registers)
{
	if (!is_arm(registers))
		return get_signed(registers, registers->table->entered_number) >= 0;
	return is_call_at(tid, registers, registers_pc(registers) - call_bytes(registers));
}

uint64_t registers_after_interrupted_call(pid_t tid, const struct registers *registers)
{
	uint64_t pc = registers_pc(registers);

	if (!is_arm(registers))
		return registers_follow_call(tid, registers) ? pc : 0;
	/* The kernel has moved the thread back to the call before the stop. */
	return is_call_at(tid, registers, pc) ? pc + call_bytes(registers) : 0;
}

int64_t registers_call_number(const struct registers *registers)
{
	const struct register_table *table = registers->table;

	return get_signed(registers, is_arm(registers) ? table->number : table->entered_number);
}

enum call registers_call(const struct registers *registers)
{
	enum call call = 0;

	while (call < CALL_OTHER &&
	       registers->table->calls[call] != registers_call_number(registers))
		call++;
	return call;
}

int64_t registers_result(const struct registers *registers)
{
	return get_signed(registers, registers->table->result);
}

void registers_set_result(struct registers *registers, int64_t result)
{
	set(registers, registers->table->result, (uint64_t)result);
}

/* On ARM, a thread that returns from a signal's handler to the end of a call looks just like one
 * that leaves the call. What tells them apart is the handler's frame, which is still below the
 * stack pointer and has the saved sp, and then the pc. */
static bool may_return_from_signal(pid_t tid, const struct registers *registers)
{
	unsigned word = registers->table->word_size;
	unsigned pc_distance = (registers->table->pc - registers->table->sp) * word;
	uint64_t sp = registers_sp(registers), pc = registers_pc(registers);
	uint8_t below[SIGNAL_FRAME_BYTES];
	size_t size = sizeof(below);

	/* The stack may not reach that far down. */
	while (size && process_read_memory((uint32_t)tid, sp - size, below, size) != size)
		size -= KIB;
	for (size_t at = 0; at + pc_distance + word <= size; at += word)
		if (memcmp(below + at, &sp, word) == 0 &&
		    memcmp(below + at + pc_distance, &pc, word) == 0)
			return true;
	return false;
}

/* On x86, a thread stays marked as being in a call after the kernel has set it up to repeat that
 * call or to enter a signal's handler. If it stops again before it has run, the number of the call
 * or of the signal is where the result would be. */
static bool has_been_redirected(pid_t tid, const struct registers *registers)
{
	uint64_t pc = registers_pc(registers);

	return !is_call_at(tid, registers, pc - call_bytes(registers)) ||
	       (registers_result(registers) == registers_call_number(registers) &&
		is_call_at(tid, registers, pc));
}

/* On arm64 the result replaces the first argument. The kernel keeps that, but gives a call's
 * arguments only for a stop at its start, so this stop is described as one for a moment. */
static bool ask_for_first_argument(pid_t tid, uint64_t *argument)
{
	struct {
		uint64_t kind, pc, sp, number, arguments[CALL_ARGUMENTS];
	} call = { 0 };
	siginfo_t info;

	if (system_ptrace(TRACE_GET_SIGNAL, tid, 0, (uintptr_t)&info) != 0)
		return false;

	siginfo_t at_start = info;

	at_start.si_code = SECCOMP_STOP_CODE;
	system_ptrace(TRACE_SET_SIGNAL, tid, 0, (uintptr_t)&at_start);

	int size = system_ptrace(TRACE_GET_CALL, tid, sizeof(call), (uintptr_t)&call);

	system_ptrace(TRACE_SET_SIGNAL, tid, 0, (uintptr_t)&info);
	*argument = call.arguments[0];
	return size >= (int)sizeof(call);
}

/* Before Linux 5.3 it shows only in /proc, and only for a thread that is marked as being in a call.
 * The mark is cleared before a stop, so it is put back for a moment. Later kernels take that for a
 * new call, and overwrite the argument with the result. */
static bool read_first_argument(pid_t tid, const struct registers *registers, uint64_t *argument)
{
	int number = (int)registers_call_number(registers);
	struct iovec mark = { &number, sizeof(number) };

	if (system_ptrace(TRACE_SET_SET, tid, ARM64_CALL_NUMBER_SET, (uintptr_t)&mark) != 0)
		return false;

	autofree char *text = pseudo_text("/proc/%d/syscall", tid);
	const char *after_number = text ? strchr(text, ' ') : NULL;

	number = -1;
	system_ptrace(TRACE_SET_SET, tid, ARM64_CALL_NUMBER_SET, (uintptr_t)&mark);
	if (after_number)
		*argument = strtoull(after_number, NULL, 16);
	return after_number && (int64_t)*argument != registers_result(registers);
}

bool registers_call_arguments(pid_t tid, const struct registers *registers,
			      uint64_t arguments[CALL_ARGUMENTS])
{
	const struct register_table *table = registers->table;

	for (unsigned i = 1; i < CALL_ARGUMENTS; i++)
		arguments[i] = get(registers, table->arguments[i]);
	if (is_arm(registers) ? may_return_from_signal(tid, registers)
			      : has_been_redirected(tid, registers))
		return false;
	if (table->first_argument == NONE)
		return ask_for_first_argument(tid, &arguments[0]) ||
		       read_first_argument(tid, registers, &arguments[0]);
	arguments[0] = get(registers, table->first_argument);
	/* A 32-bit ARM kernel has -1 there after an interrupt. */
	return !is_arm(registers) || get_signed(registers, table->first_argument) != -1;
}

bool registers_can_ask_restart(const struct registers *registers)
{
	return !is_arm(registers);
}

void registers_prepare_call(struct registers *registers, const uint64_t arguments[CALL_ARGUMENTS])
{
	const struct register_table *table = registers->table;

	set(registers, table->number, (uint64_t)registers_call_number(registers));
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		set(registers, table->arguments[i], arguments[i]);
	set(registers, table->pc, registers_pc(registers) - call_bytes(registers));
}

uint64_t registers_argument(const struct registers *registers, unsigned index)
{
	return get(registers, registers->table->arguments[index]);
}

void registers_set_argument(struct registers *registers, unsigned index, uint64_t value)
{
	set(registers, registers->table->arguments[index], value);
}
