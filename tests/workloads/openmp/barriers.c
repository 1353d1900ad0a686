/* Two OpenMP threads, in one of these scenes. Each uses a fixed amount of CPU time.
 *
 *   waiting    one works, and the other has nothing to do until a barrier
 *   tasks      both are inside a barrier, but run tasks there
 *   dispatch   one thread asks the library for one iteration at a time, so is busy in its code
 *   own        one thread runs a pause loop of the program's own
 */
#include <string.h>
#include <time.h>

/* Not every compiler that reads this file has omp.h. */
int omp_get_thread_num(void);

static volatile unsigned sink;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static __attribute__((noinline)) void work(long milliseconds)
{
	for (long end = cpu_ms() + milliseconds; cpu_ms() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

static __attribute__((noinline)) void own_barrier_wait(void)
{
	for (long end = cpu_ms() + 100; cpu_ms() < end;)
		for (int i = 0; i < 10000; i++)
			__builtin_ia32_pause();
}

static void waiting(void)
{
#pragma omp parallel num_threads(2)
	{
		if (omp_get_thread_num() == 0)
			work(150);
#pragma omp barrier
		sink++;
	}
}

static void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
	for (int i = 0; i < 40; i++) {
#pragma omp task
		work(5);
	}
}

static void dispatch(void)
{
	for (long end = cpu_ms() + 100; cpu_ms() < end;) {
#pragma omp parallel for schedule(dynamic, 1) num_threads(1)
		for (int i = 0; i < 100000; i++)
			sink++;
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (strcmp(scene, "waiting") == 0)
		waiting();
	else if (strcmp(scene, "tasks") == 0)
		tasks();
	else if (strcmp(scene, "dispatch") == 0)
		dispatch();
	else if (strcmp(scene, "own") == 0)
		own_barrier_wait();
	else
		return 2;
	return 0;
}
