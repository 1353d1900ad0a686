/* A program whose true profile is known: 50% half(), 30% three_tenths(), 20% fifth().
 * The three loops have the same body, so only their trip counts differ.
 * Usage: split [ROUNDS [THREADS]]; a round is about 10 ms of CPU. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum {
	STEPS_PER_TENTH = 700000,
	MAX_THREADS = 4096
};

static volatile uint64_t sink;

#define LEAF(name, tenths)                                                    \
	__attribute__((noinline)) void name(void)                             \
	{                                                                     \
		uint64_t x = 88172645463325252u + (tenths);                   \
		for (long i = 0; i < (long)STEPS_PER_TENTH * (tenths); i++) { \
			x ^= x << 13;                                         \
			x ^= x >> 7;                                          \
			x ^= x << 17;                                         \
		}                                                             \
		sink = x;                                                     \
	}

LEAF(half, 5)
LEAF(three_tenths, 3)
LEAF(fifth, 2)

__attribute__((noinline)) void inner(void)
{
	three_tenths();
	fifth();
	sink = 1;
}

__attribute__((noinline)) void *outer(void *rounds)
{
	for (long i = 0; i < *(long *)rounds; i++) {
		half();
		inner();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
	long extra = argc > 2 ? strtol(argv[2], NULL, 10) - 1 : 0;

	if (extra < 0 || extra > MAX_THREADS)
		return 2;
	for (long i = 0; i < extra; i++)
		if (pthread_create(&threads[i], NULL, outer, &rounds))
			return 1;
	outer(&rounds);
	for (long i = 0; i < extra; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
