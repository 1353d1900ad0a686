/* Samples itself from a timer, so that an emulator can stand in for a machine. Link it statically.
 * Each level_N is called only by the one before; level_0 by main(), a thread and a signal handler.
 * Writes records of 64-bit words: 33 registers in perf's order, the image's address, the size of
 * the stack, and then its bytes. */
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

extern const char __executable_start[];
static volatile long sink, taken, rounds;
static __thread uintptr_t stack_top;
static const char *volatile text = "some text";

static uintptr_t copy_registers(const mcontext_t *from, uint64_t *to)
{
#if defined(__aarch64__)
	memcpy(to, from->regs, sizeof(from->regs));
	to[32] = from->pc;
	return to[31] = from->sp;
#elif defined(__arm__)
	for (int i = 0; i < 16; i++)
		to[i] = (&from->arm_r0)[i];
	to[32] = from->arm_pc;
	return from->arm_sp;
#else
	static const int order[] = {
#if defined(__x86_64__)
		REG_RAX,
		REG_RBX,
		REG_RCX,
		REG_RDX,
		REG_RSI,
		REG_RDI,
		REG_RBP,
		REG_RSP,
		REG_RIP
#else
		REG_EAX,
		REG_EBX,
		REG_ECX,
		REG_EDX,
		REG_ESI,
		REG_EDI,
		REG_EBP,
		REG_ESP,
		REG_EIP
#endif
	};

	for (int i = 0; i < 9; i++)
		to[i] = (uintptr_t)from->gregs[order[i]];
	return to[7];
#endif
}

static void snapshot(int number, siginfo_t *info, void *context)
{
	uint64_t words[35] = { [33] = (uintptr_t)__executable_start };
	uintptr_t sp = copy_registers(&((ucontext_t *)context)->uc_mcontext, words);

	(void)number, (void)info;
	words[34] = stack_top - sp;
	if (stack_top && write(1, words, sizeof(words)) > 0 && write(1, (void *)sp, words[34]) > 0)
		taken = taken + 1;
}

KEPT long level_4(long n)
{
	return n * sink + (long)strlen(text);
}

KEPT long level_3(int count, ...)
{
	va_list rest;

	va_start(rest, count);
	long n = va_arg(rest, long);

	va_end(rest);
	return level_4(n) + level_4(count);
}

KEPT long level_2(long n)
{
	volatile char *room = __builtin_alloca((n & 31) + 8);

	room[0] = 1;
	return level_3(1, n) + room[0];
}

KEPT long level_1(long n)
{
	volatile double room[700];

	if (n & 1)
		return sink;
	room[n & 63] = 2;
	return level_2(n) + (room[n & 63] > 1);
}

KEPT void level_0(int number)
{
	for (long i = 0, goal = taken + 100; taken < goal; i++)
		sink = (level_1(i) + number) & 0xff;
	rounds = rounds + 1;
}

/* The usual trampolines of these two are in the vdso, which the records do not hold. */
#if defined(__aarch64__)
__asm__(".text; nop; restorer: mov x8, #139; svc #0");
#elif defined(__i386__)
__asm__(".text; nop; restorer: pop %eax; mov $119, %eax; int $0x80");
#endif

static void handle_by_level_0(int number)
{
#if defined(__aarch64__) || defined(__i386__)
	extern const char restorer[] __attribute__((visibility("hidden")));
	const uintptr_t use_restorer = 0x04000000;
	uintptr_t action[5] = { (uintptr_t)level_0, use_restorer, (uintptr_t)restorer };

	syscall(SYS_rt_sigaction, number, action, NULL, sizeof(uint64_t));
#else
	sigaction(number, &(struct sigaction){ .sa_handler = level_0 }, NULL);
#endif
}

static void *thread(void *signals)
{
	stack_top = (uintptr_t)pthread_self();
	pthread_sigmask(SIG_UNBLOCK, signals, NULL);
	level_0(0);
	pthread_sigmask(SIG_BLOCK, signals, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	sigset_t signals;
	pthread_t other;

	stack_top = (uintptr_t)argv;
	/* level_0() would wait for ever if it interrupted the handler that it waits for. */
	sigfillset(&signals);
	sigaction(SIGPROF,
		  &(struct sigaction){
			  .sa_sigaction = snapshot, .sa_mask = signals, .sa_flags = SA_SIGINFO },
		  NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	level_0(argc);
	handle_by_level_0(SIGALRM);
	ualarm(1000, 0);
	while (rounds < 2)
		sink = 0;
	sigemptyset(&signals);
	sigaddset(&signals, SIGPROF);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return pthread_create(&other, NULL, thread, &signals) || pthread_join(other, NULL);
}
