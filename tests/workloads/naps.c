/* A rest and then some work, each of a fixed length. With the argument "sleep" the work also
 * sleeps, and with "lock" a second thread waits for a mutex during the rest. */
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>

static volatile unsigned sink;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;

static void nap(long milliseconds)
{
	nanosleep(&(struct timespec){ .tv_nsec = milliseconds * 1000000 }, NULL);
}

static __attribute__((noinline)) void compute(int sleeps)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
	if (sleeps)
		nanosleep(&(struct timespec){ .tv_nsec = 400000000 }, NULL);
	sink++;
}

static __attribute__((noinline)) void rest(void)
{
	nap(100);
	sink++;
}

static void *enter(void *unused)
{
	sem_post(&started);
	pthread_mutex_lock(&gate);
	pthread_mutex_unlock(&gate);
	return unused;
}

static void rest_with_lock(void)
{
	pthread_t other;

	sem_init(&started, 0, 0);
	pthread_mutex_lock(&gate);
	pthread_create(&other, NULL, enter, NULL);
	sem_wait(&started);
	rest();
	pthread_mutex_unlock(&gate);
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (strcmp(scene, "lock") == 0)
		rest_with_lock();
	else
		rest();
	compute(strcmp(scene, "sleep") == 0);
	return 0;
}
