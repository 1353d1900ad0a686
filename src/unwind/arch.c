#include "arch.h"

#include <elf.h>
#include <linux/perf_event.h>

#include "decode/arm.h"
#include "decode/arm64.h"
#include "decode/x86.h"
#include "xperf/base/text.h"

#define CODE(text) text, sizeof(text) - 1
#define REGISTER_RANGE(first, last) (REGISTER_BIT((last) + 1) - REGISTER_BIT(first))

static const uint8_t in_order[UNWIND_REGISTER_LIMIT] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

static const struct landmark x86_64_landmarks[] = {
	/* mov $rt_sigreturn, %rax; syscall */
	{ CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 7, RULE_SIGNAL, 40 },
	/* mov %eax, %edi; xor %eax, %eax; mov $exit, %al; syscall, as musl's clone() ends a thread
	 */
	{ CODE("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"), 6, RULE_ROOT, 0 },
	{ 0 },
};

/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip */
static const struct unwind_arch x86_64_arch = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.registers = { .count = 17, .sp = 7, .fp = 6, .pc = 16, .link = 16 },
	.preserved = REGISTER_BIT(3) | REGISTER_BIT(6) | REGISTER_RANGE(12, 15),
	.perf_numbers =
		(const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.signal_slots =
		(const uint8_t[]){ 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 },
	.landmarks = x86_64_landmarks,
	.call_sizes = { 5, 2, 3, 6, 4, 7 },
	.kernel_follows_records = true,
	.record_ends_frame = true,
	.decode = decode_x86_64,
};

static const struct landmark i386_landmarks[] = {
	/* mov $rt_sigreturn, %eax; int $0x80 */
	{ CODE("\xb8\xad\0\0\0\xcd\x80"), 5, RULE_SIGNAL, 160 },
	/* pop %eax; mov $sigreturn, %eax; int $0x80, before and after the pop */
	{ CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 0, RULE_SIGNAL, 4 },
	{ CODE("\xb8\x77\0\0\0\xcd\x80"), 5, RULE_SIGNAL, 0 },
	/* mov %eax, %ebx; xor %eax, %eax; inc %eax; int $0x80, as musl's clone() ends a thread */
	{ CODE("\x89\xc3\x31\xc0\x40\xcd\x80"), 5, RULE_ROOT, 0 },
	{ 0 },
};

/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
static const struct unwind_arch i386_arch = {
	.elf_machine = EM_386,
	.word_size = 4,
	.registers = { .count = 9, .sp = 4, .fp = 5, .pc = 8, .link = 8 },
	.preserved = REGISTER_BIT(3) | REGISTER_RANGE(5, 7),
	.perf_numbers = (const uint8_t[]){ 0, 2, 3, 1, 7, 6, 4, 5, 8 },
	.signal_slots = (const uint8_t[]){ 11, 10, 9, 8, 7, 6, 5, 4, 14 },
	.landmarks = i386_landmarks,
	.call_sizes = { 5, 2, 3, 6, 4, 7 },
	.kernel_follows_records = true,
	.record_ends_frame = true,
	.decode = decode_i386,
};

static const struct landmark arm64_landmarks[] = {
	/* mov x8, #rt_sigreturn; svc #0 */
	{ CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 4, RULE_SIGNAL, 312 },
	/* mov x8, #exit; svc #0, to which musl's clone() has a thread's function return */
	{ CODE("\xa8\x0b\x80\xd2\x01\0\0\xd4"), 4, RULE_ROOT, 0 },
	{ 0 },
};

/* x0 to x30, sp, pc */
static const struct unwind_arch arm64_arch = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.registers = { .count = 33, .sp = 31, .fp = 29, .pc = 32, .link = 30 },
	.preserved = REGISTER_RANGE(19, 29),
	.perf_numbers = in_order,
	.signal_slots = in_order,
	.landmarks = arm64_landmarks,
	.call_sizes = { 4 },
	.address_widths = { 48, 47, 42, 39 },
	.kernel_follows_records = true,
	.decode = decode_arm64,
};

static const struct landmark arm_landmarks[] = {
	/* mov r7, #sigreturn or #rt_sigreturn; svc #0, in ARM, Thumb-2 and Thumb */
	{ CODE("\x77\x70\xa0\xe3\0\0\0\xef"), 4, RULE_SIGNAL, 32 },
	{ CODE("\xad\x70\xa0\xe3\0\0\0\xef"), 4, RULE_SIGNAL, 160 },
	{ CODE("\x4f\xf0\x77\x07\0\xdf"), 4, RULE_SIGNAL, 32 },
	{ CODE("\x4f\xf0\xad\x07\0\xdf"), 4, RULE_SIGNAL, 160 },
	{ CODE("\x77\x27\0\xdf"), 2, RULE_SIGNAL, 32 },
	{ CODE("\xad\x27\0\xdf"), 2, RULE_SIGNAL, 160 },
	/* mov r7, #exit; svc #0, to which clone() has a thread's function return */
	{ CODE("\x01\x70\xa0\xe3\0\0\0\xef"), 4, RULE_ROOT, 0 },
	{ CODE("\x4f\xf0\x01\x07\0\xdf"), 4, RULE_ROOT, 0 },
	{ 0 },
};

/* r0 to r15 */
#define ARM_ARCH(numbers)                                                                     \
	{                                                                                     \
		.elf_machine = EM_ARM, .word_size = 4,                                        \
		.registers = { .count = 16, .sp = 13, .fp = 11, .pc = 15, .link = 14 },       \
		.preserved = REGISTER_RANGE(4, 11), .perf_numbers = (numbers),                \
		.signal_slots = in_order, .landmarks = arm_landmarks, .call_sizes = { 4, 2 }, \
		.decode = decode_arm, .decode_thumb = decode_thumb,                           \
	}

/* Only recent arm64 kernels also put a 32-bit task's pc at 15. */
static const uint8_t arm_on_arm64_numbers[] = {
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 32
};

static const struct unwind_arch arm_arch = ARM_ARCH(in_order);
static const struct unwind_arch arm_on_arm64_arch = ARM_ARCH(arm_on_arm64_numbers);

static const struct kernel {
	const char *prefix;
	const struct unwind_arch *tasks_32, *tasks_64;
} kernels[] = {
	{ "x86_64", &i386_arch, &x86_64_arch },
	{ "i386", &i386_arch, NULL },
	{ "i486", &i386_arch, NULL },
	{ "i586", &i386_arch, NULL },
	{ "i686", &i386_arch, NULL },
	{ "aarch64", &arm_on_arm64_arch, &arm64_arch },
	{ "arm64", &arm_on_arm64_arch, &arm64_arch },
	{ "arm", &arm_arch, NULL },
};

static const struct kernel *find_kernel(const char *machine)
{
	if (text_ends_with(machine, "b") || text_ends_with(machine, "_be"))
		return NULL; /* big-endian ARM */
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		if (text_starts_with(machine, kernels[i].prefix))
			return &kernels[i];
	return NULL;
}

const struct unwind_arch *unwind_arch_find(const char *machine, uint64_t abi)
{
	const struct kernel *kernel = find_kernel(machine);

	if (kernel && abi == PERF_SAMPLE_REGS_ABI_32)
		return kernel->tasks_32;
	return kernel && abi == PERF_SAMPLE_REGS_ABI_64 ? kernel->tasks_64 : NULL;
}

/* The kernel lays out every task's registers as this one's. May be NULL. */
static const struct unwind_arch *widest_arch(const char *machine)
{
	const struct kernel *kernel = find_kernel(machine);

	return kernel ? kernel->tasks_64 ?: kernel->tasks_32 : NULL;
}

uint64_t unwind_register_mask(const char *machine)
{
	const struct unwind_arch *widest = widest_arch(machine);
	uint64_t mask = 0;

	for (unsigned i = 0; widest && i < widest->registers.count; i++)
		mask |= REGISTER_BIT(widest->perf_numbers[i]);
	return mask;
}

const struct unwind_arch *unwind_arch_for_elf(unsigned machine)
{
	static const struct unwind_arch *const all[] = { &x86_64_arch, &i386_arch, &arm64_arch,
							 &arm_arch };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i]->elf_machine == machine)
			return all[i];
	return NULL;
}

const struct register_roles *unwind_arch_registers(const struct unwind_arch *arch)
{
	return &arch->registers;
}

unsigned unwind_registers_after_sp(const char *machine)
{
	const struct unwind_arch *widest = widest_arch(machine);

	if (!widest)
		return 0;
	return __builtin_popcountll(unwind_register_mask(machine) >>
				    widest->perf_numbers[widest->registers.sp]) -
	       1;
}

uint64_t unwind_pointer_registers(const struct unwind_arch *arch, uint64_t sp, uint64_t pc,
				  uint64_t values[2])
{
	unsigned sp_number = arch->perf_numbers[arch->registers.sp];
	unsigned pc_number = arch->perf_numbers[arch->registers.pc];

	values[sp_number > pc_number] = sp;
	values[pc_number > sp_number] = pc;
	return REGISTER_BIT(sp_number) | REGISTER_BIT(pc_number);
}
