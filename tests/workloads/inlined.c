/* All its time goes to step(), which is inlined into mix(), which is inlined into work(). */
#include <stdint.h>

static volatile uint64_t sink;

static inline __attribute__((always_inline)) uint64_t step(uint64_t x)
{
	for (long i = 0; i < 60000000; i++)
		x = (x ^ (x >> 7)) * 31;
	return x;
}

static inline __attribute__((always_inline)) uint64_t mix(uint64_t x)
{
	return step(x + 1) + 1;
}

__attribute__((noinline)) void work(void)
{
	sink = mix(sink);
}

int main(void)
{
	work();
	return sink == 1;
}
