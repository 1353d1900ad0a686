/* uneven SCENE [ARGUMENT]: programs whose time is easily shared out wrongly, or not seen at all.
 * Where first() and second() both run, they cost the same. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)

static volatile uint64_t sink;

static int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Each runs for some rounds, and then until the time on the wall, if that is later. */
#define WORKER(name, seed)                                               \
	void name(long rounds, int64_t end_ns);                          \
	__attribute__((noinline)) void name(long rounds, int64_t end_ns) \
	{                                                                \
		uint64_t x = (seed);                                     \
                                                                         \
		do {                                                     \
			for (long i = 0; i < rounds; i++)                \
				x ^= x << 13, x ^= x >> 7, x ^= x << 17; \
			sink = x;                                        \
		} while (end_ns && now_ns(CLOCK_MONOTONIC) < end_ns);    \
	}

WORKER(first, 1)
WORKER(second, 2)

/* A cycle of so many microseconds, as in audio or a control loop. */
static void *periodic(void *argument)
{
	int64_t cycle_ns = 1000 * strtol(argument, NULL, 10);

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 1500 * MS) {
		for (int64_t i = 0, start_ns = now_ns(CLOCK_MONOTONIC) / cycle_ns * cycle_ns;
		     i < 50; i++, start_ns += cycle_ns) {
			first(500, start_ns + cycle_ns / 2);
			second(500, start_ns + cycle_ns);
		}
	}
	return NULL;
}

static void in_threads(void *(*function)(void *), void *argument, int count)
{
	pthread_t threads[16];

	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, function, argument) != 0)
			exit(1);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void *brief(void *unused)
{
	first(70000, 0);
	second(70000, 0);
	return unused;
}

/* It seldom reads the clock. On a busy machine that call is where a task is preempted, so one that
 * makes it often is missed by the ticks from which the kernel estimates user and system time. */
static void *for_200_ms(void *unused)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 200 * MS)
		first(4000000, 0);
	return unused;
}

/* Two threads that take turns never overlap, though each is always between two samples. */
static int pipes[2][2];

static void *take_turns(void *unused)
{
	static int arrivals;
	int self = __atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED);
	char token = 0;

	for (int i = 0; i < 4000; i++) {
		if ((self || i) && read(pipes[self][0], &token, 1) != 1)
			exit(1);
		first(30000, 0);
		if (write(pipes[!self][1], &token, 1) != 1)
			exit(1);
	}
	return unused;
}

static void touch_pages(void)
{
	const size_t size = 16 << 20;

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 500 * MS) {
		volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

		munmap((void *)pages, size);
	}
}

static void *nap_and_work(void *unused)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 100 * MS) {
		first(300000, 0);
		second(300000, 0);
		usleep(100);
	}
	return unused;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void start_idlers(long count)
{
	for (pthread_t thread; count--;)
		pthread_create(&thread, NULL, idle, NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (strcmp(scene, "periodic") == 0 && count > 0) {
		in_threads(periodic, argv[2], 1);
	} else if (strcmp(scene, "threads") == 0) {
		while (count--)
			in_threads(brief, NULL, 1);
	} else if (strcmp(scene, "forks") == 0) {
		while (count--) {
			if (!fork())
				_exit(brief(NULL) != NULL);
			wait(NULL);
		}
	} else if (strcmp(scene, "naps") == 0) {
		start_idlers(argc > 3 ? strtol(argv[3], NULL, 10) : 0);
		in_threads(nap_and_work, NULL, (int)count);
	} else if (strcmp(scene, "pool") == 0) {
		start_idlers(count);
		for_200_ms(NULL);
	} else if (strcmp(scene, "unwaited") == 0) {
		signal(SIGCHLD, SIG_IGN);
		if (!fork())
			touch_pages();
		wait(NULL);
	} else if (strcmp(scene, "kernel") == 0) {
		for_200_ms(NULL);
		touch_pages();
	} else if (strcmp(scene, "together") == 0) {
		in_threads(for_200_ms, NULL, 2);
		usleep(300000);
	} else if (strcmp(scene, "turns") == 0 && !pipe(pipes[0]) && !pipe(pipes[1])) {
		in_threads(take_turns, NULL, 2);
	} else {
		return 2;
	}
	return 0;
}
