/* Stacks of known shapes that are hard to unwind.
 * Usage: shapes wide|deep|signal|alternate|fork|clock|library|realigned */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile long sink;
static const char *volatile text = "a";

KEPT void spin(void)
{
	for (long i = 0; i < 60000000; i++)
		sink = sink + 1;
}

KEPT void wide(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[1024];

	room[depth] = 1;
	depth > 1 ? wide(depth - 1) : spin();
	sink = room[depth] != 0;
}

KEPT void deep(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile long room[2] = { depth };

	depth > 1 ? deep(depth - 1) : spin();
	sink = room[0];
}

KEPT void handler(int number)
{
	spin();
	sink = number;
}

KEPT void interrupted(int flags)
{
	static char room[65536];

	sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	sink = raise(SIGUSR1);
}

KEPT void forked(void)
{
	if (!fork())
		spin();
	sink = wait(NULL);
}

KEPT void read_clock(void)
{
	struct timespec now;

	for (long i = 0; i < 2000000; i++)
		sink = clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void call_library(void)
{
	for (long i = 0; i < 30000000; i++)
		sink = (long)strlen(text);
}

KEPT void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *room = __builtin_alloca(size);

	aligned[size] = room[0] = 1;
	spin();
	sink = aligned[size] + room[0];
}

int main(int argc, char **argv)
{
	const char *shape = argc == 2 ? argv[1] : "";

	if (!strcmp(shape, "wide"))
		wide(argc * 50);
	else if (!strcmp(shape, "deep"))
		deep(argc * 1000);
	else if (!strcmp(shape, "signal") || !strcmp(shape, "alternate"))
		interrupted(*shape == 'a' ? SA_ONSTACK | SA_SIGINFO : 0);
	else if (!strcmp(shape, "fork"))
		forked();
	else if (!strcmp(shape, "clock"))
		read_clock();
	else if (!strcmp(shape, "library"))
		call_library();
	else if (!strcmp(shape, "realigned"))
		realigned(argc);
	else
		return 2;
	return 0;
}
