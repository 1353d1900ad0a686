/* page_touchers THREADS PAGES: causes a known number of page faults, on cue.
 * It starts the threads, prints "ready" and waits for input. Each thread then touches PAGES fresh
 * pages, and so do one more thread and one child process, both started by the first worker. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES (256 * 1024)

static pthread_barrier_t cue;
static size_t pages;

static void *touch_pages(void *unused)
{
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, pages * page_bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, pages * page_bytes, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page_bytes] = 1;
	munmap(memory, pages * page_bytes);
	return unused;
}

static void *work(void *starts_others)
{
	pthread_t latecomer;

	pthread_barrier_wait(&cue);
	touch_pages(NULL);
	if (!starts_others)
		return NULL;
	if (pthread_create(&latecomer, NULL, touch_pages, NULL) != 0)
		abort();
	pthread_join(latecomer, NULL);
	if (fork() == 0) {
		touch_pages(NULL);
		_exit(0);
	}
	wait(NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pages = strtoul(argv[2], NULL, 10);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	pthread_barrier_init(&cue, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		if (!threads || pthread_create(&threads[i], &small, work, i ? NULL : threads) != 0)
			abort();
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&cue);
	for (unsigned i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}
