/* known_calls SCENE: programs that are built to fool an unwinder. test_true_stacks.py has the call
 * graph of each. They run for a third of a second of CPU time. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile long sink;

/* The constant keeps the compiler from merging the copies, and the addition from a tail call. */
#define CALLER(name, call, constant)      \
	void name(void);                  \
	KEPT void name(void)              \
	{                                 \
		call;                     \
		sink = sink + (constant); \
	}

#define SPIN(rounds)                        \
	for (long i = 0; i < (rounds); i++) \
	sink = i

/* Two ways into one frame that is larger than any copy: only one of them takes CPU time. */
CALLER(work, SPIN(1000000), 1)
CALLER(nap, usleep(2000), 2)

KEPT void with_buffer(void (*callee)(void), int size)
{
	volatile char *buffer = __builtin_alloca(size);

	for (int i = 0; i < size; i += 1024)
		buffer[i] = 1;
	callee();
	sink = (unsigned char)buffer[0];
}

KEPT void with_huge_buffer(void (*callee)(void))
{
	volatile char buffer[70000];

	buffer[0] = 1;
	callee();
	sink = (unsigned char)buffer[0];
}

static volatile int buffer_size = 40000;

CALLER(busy, with_huge_buffer(work), 3)
CALLER(idle, with_huge_buffer(nap), 4)
CALLER(huge, (busy(), idle()), 5)
CALLER(large, with_buffer(work, buffer_size), 6)

/* Calls of a few instructions each, made directly and through pointers. */
CALLER(leaf_a, , 7)
CALLER(leaf_b, , 8)
CALLER(leaf_c, , 9)
CALLER(via_a, leaf_a(), 10)
CALLER(via_b, (leaf_b(), via_a()), 11)
CALLER(direct, for (int i = 0; i < 10000; i++)(via_b(), leaf_c()), 12)

static void (*volatile to_a)(void) = leaf_a, (*volatile to_b)(void) = leaf_b;

/* How samples divide among a few instructions depends on the CPU, so one caller has more. */
CALLER(pointer_a, SPIN(8); to_a(), 13)
CALLER(pointer_b, to_b(), 14)
CALLER(pointers, for (int i = 0; i < 10000; i++)(pointer_a(), pointer_b()), 15)

static jmp_buf landing;

CALLER(jumper, longjmp(landing, 1), 16)
CALLER(via_jumper, jumper(), 17)
CALLER(jump_once, if (!setjmp(landing)) via_jumper(), 18)
CALLER(jumps, for (int i = 0; i < 10000; i++) jump_once(), 19)

static ucontext_t own_context, other_context;

CALLER(yield, swapcontext(&other_context, &own_context), 20)
CALLER(coroutine, while (sink != -1) yield(), 21)
CALLER(resume, swapcontext(&own_context, &other_context), 22)
CALLER(resumes, for (int i = 0; i < 1000; i++) resume(), 23)

static void make_coroutine(void)
{
	static char stack[65536];

	getcontext(&other_context);
	other_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&other_context, coroutine, 0);
}

/* The C library lies between two of our functions, and keeps no frame pointer. */
KEPT int compare(const void *left, const void *right)
{
	leaf_c();
	return *(const char *)left - *(const char *)right;
}

static char letters[1000];

CALLER(sorter, qsort(letters, sizeof(letters), 1, compare), 24)
CALLER(sorts, sorter(), 25)

/* The handler's stack is far from that of the code that it interrupts. */
static void on_signal(int number)
{
	work(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
	sink = number;
}

static void handles(void)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "huge", huge },   { "large", large },	   { "direct", direct },
		       { "jumps", jumps }, { "resumes", resumes }, { "pointers", pointers },
		       { "sorts", sorts }, { "handles", handles } };

	make_coroutine();
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		while (clock() < CLOCKS_PER_SEC / 3)
			scenes[i].play();
		return 0;
	}
	return 2;
}
