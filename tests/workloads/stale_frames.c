/* Writes what /proc would show of a thread that is blocked in each of several scenes: sp, pc and
 * the stack. Each scene is first called by decoy(), and later fills its variables with that return
 * address, so an unwinder that looks in the wrong place finds a call that fits.
 *
 * With -DLIBRARY this is the part that stands for the C library, and keeps no frame pointer. */
#include <alloca.h>
#include <stdint.h>
#include <unistd.h>

/* One scene is about just such an array. */
#pragma GCC diagnostic ignored "-Wvla"

struct snapshot {
	uint64_t sp, pc, base, size;
	unsigned char stack[8192];
};

extern volatile struct snapshot snapshot;
extern char *stack_top;

void block(void);
void block_in_leaf(void);
void fill(void *memory, unsigned size, void *value);
void take_many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j);

#ifdef LIBRARY

#if defined(__x86_64__)
#define WHERE "mov %%rsp, %0; lea 1f(%%rip), %1; 1: nop"
#elif defined(__i386__)
#define WHERE "mov %%esp, %0; mov $1f, %1; 1: nop"
#else
#define WHERE "mov %0, sp; adr %1, 1f; .balign 4; 1: nop"
#endif

static inline __attribute__((always_inline)) void take_snapshot(void)
{
	const char *sp, *pc;

	__asm__ volatile(WHERE : "=r"(sp), "=r"(pc) : : "memory");
	snapshot.sp = (uintptr_t)sp;
	snapshot.pc = (uintptr_t)pc;
	snapshot.size = (uintptr_t)(stack_top - sp);
	for (volatile unsigned char *to = snapshot.stack; sp < stack_top;)
		*to++ = *sp++;
}

void block(void)
{
	take_snapshot();
	getppid();
	__asm__ volatile("");
}

void block_in_leaf(void)
{
	take_snapshot();
}

void fill(void *memory, unsigned size, void *value)
{
	for (unsigned i = 0; i < size / sizeof(value); i++)
		((void **)memory)[i] = value;
}

void take_many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
	if (a + b + c + d + e + f + g + h + i + j)
		block();
	__asm__ volatile("");
}

#else

extern char __executable_start[];

volatile struct snapshot snapshot;
char *stack_top;
static void *stale;
static volatile unsigned size = 256, choice = 3;

#define SCENE(name, ...)                                             \
	static __attribute__((noinline)) void name(void)             \
	{                                                            \
		void *locals[16];                                    \
                                                                     \
		stale = stale ? stale : __builtin_return_address(0); \
		fill(locals, sizeof(locals), stale);                 \
		__VA_ARGS__;                                         \
		fill(locals, 0, 0);                                  \
	}

#define CASES(third)       \
	switch (choice) {  \
	case 0:            \
		getpid();  \
		break;     \
	case 1:            \
		getuid();  \
		break;     \
	case 2:            \
		getgid();  \
		break;     \
	case 3:            \
		(third);   \
		break;     \
	case 4:            \
		geteuid(); \
		break;     \
	case 5:            \
		getegid(); \
		break;     \
	}

SCENE(plain, block())
SCENE(pushes_arguments, take_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10))
SCENE(in_case, CASES(block()))
SCENE(calls_leaf, block_in_leaf())
SCENE(allocates, fill(alloca(size), size, stale); block())
SCENE(has_array, void *array[size / 8]; fill(array, sizeof(array), stale); block())
SCENE(may_allocate, if (choice) fill(alloca(256), 256, stale); block())
SCENE(
	allocates_later, for (unsigned i = 0; i < choice; i++) {
		block();
		fill(alloca(256), 256, stale);
	})
SCENE(allocates_in_case, CASES(fill(alloca(256), 256, stale)); block())
SCENE(realigns, _Alignas(256) void *wide[64]; fill(wide, sizeof(wide), stale); block())

static __attribute__((noinline)) void decoy(void (*scene)(void))
{
	stale = 0;
	scene();
	getpid();
}

static __attribute__((noinline)) void caller(void (*scene)(void))
{
	scene();
	getppid();
}

int main(int argc, char **argv)
{
	static void (*volatile scenes[])(void) = {
		plain,	   pushes_arguments, in_case,	      calls_leaf,	 allocates,
		has_array, may_allocate,     allocates_later, allocates_in_case, realigns,
	};

	stack_top = (char *)(argv + argc);
	snapshot.base = (uintptr_t)__executable_start;
	for (unsigned i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		decoy(scenes[i]);
		caller(scenes[i]);
		if (write(1, (void *)&snapshot, 32 + snapshot.size) < 0)
			return 1;
	}
	return 0;
}

#endif
