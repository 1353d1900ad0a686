/* page_scene PAGES...: each of four functions touches that many new pages, so page faults give an
 * exact profile. The first recurses; the last runs in a thread of its own, after a pause. Tests
 * rename the functions and the thread. */
#define _GNU_SOURCE 1

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile long sink;

static volatile char *new_pages(long count)
{
	size_t size = (size_t)(count + 1) * (size_t)getpagesize();
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		exit(1);
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

#define TOUCHER(name, constant)                                \
	void name(long count);                                 \
	__attribute__((noinline)) void name(long count)        \
	{                                                      \
		volatile char *pages = new_pages(count);       \
		for (long i = 0; i < count; i++)               \
			pages[i * getpagesize()] = (constant); \
	}

TOUCHER(first, 1) /* </script><!-- */
TOUCHER(second, 2)
TOUCHER(third, 3)
TOUCHER(fourth, 4)

void descend(int depth, long count);
__attribute__((noinline)) void descend(int depth, long count) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(depth - 1, count);
	else
		first(count);
	sink = depth;
}

static void *late_thread(void *count)
{
	prctl(PR_SET_NAME, getenv("THREAD_NAME"));
	usleep(100000);
	fourth(strtol(count, NULL, 10));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 5)
		return 2;
	descend(3, strtol(argv[1], NULL, 10));
	second(strtol(argv[2], NULL, 10));
	third(strtol(argv[3], NULL, 10));
	return pthread_create(&thread, NULL, late_thread, argv[4]) || pthread_join(thread, NULL);
}
