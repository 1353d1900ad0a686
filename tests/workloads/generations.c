/* generations NEXT: spends 40 ms of CPU time in each of five functions. They run in the first
 * thread, in a second thread, in a forked child, after a change of name, and after an exec of NEXT,
 * which is a copy of this program. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void spin(long step)
{
	for (long end = cpu_ms() + 40; cpu_ms() < end;)
		for (int i = 0; i < 200000; i++)
			sink += step;
}

/* Each has its own step, or the compiler would merge them. */
#define STAGE(name)                               \
	__attribute__((noinline)) void name(void) \
	{                                         \
		spin(__LINE__);                   \
	}

STAGE(in_parent)
STAGE(in_thread)
STAGE(in_child)
STAGE(after_rename)
STAGE(after_exec)

static void *run_thread(void *unused)
{
	in_thread();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2) {
		after_exec();
		return 0;
	}
	in_parent();
	if (pthread_create(&thread, NULL, run_thread, NULL) != 0)
		return 1;
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		return 0;
	}
	wait(NULL);
	prctl(PR_SET_NAME, "renamed");
	after_rename();
	execl(argv[1], argv[1], (char *)NULL);
	return 1;
}
