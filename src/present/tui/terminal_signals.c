#include "terminal_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STOP_WAIT_US 10000
#define MOST_STOP_WAITS 500

static const int passed_on[] = { SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static const int fatal[] = { SIGSEGV, SIGBUS,  SIGFPE,	SIGILL, SIGABRT,
			     SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2 };

/* What the handlers need. */
static struct {
	int pipe[2];
	struct sigaction old[NSIG];
	struct termios modes;
	char text[128];
	volatile sig_atomic_t needs_rescue;
} shared;

static void pass_on(int number)
{
	int errnum = errno;

	/* If the pipe is full, the loop has enough to wake it. */
	(void)!write(shared.pipe[1], &(uint8_t){ (uint8_t)number }, 1);
	errno = errnum;
}

static void rescue(void)
{
	if (!shared.needs_rescue)
		return;
	shared.needs_rescue = false;
	(void)!write(STDOUT_FILENO, shared.text, strlen(shared.text));
	tcsetattr(STDOUT_FILENO, TCSANOW, &shared.modes);
}

static void rescue_and_die(int number)
{
	rescue();
	sigaction(number, &shared.old[number], NULL);
	raise(number);
}

/* One that is ignored, as under nohup, stays so. */
static void handle(int number, void (*handler)(int))
{
	sigaction(number, NULL, &shared.old[number]);
	if (shared.old[number].sa_handler != SIG_IGN)
		sigaction(number,
			  &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
			  NULL);
}

struct error *terminal_signals_begin(int *fd)
{
	if (pipe2(shared.pipe, O_CLOEXEC | O_NONBLOCK) != 0)
		return error_from_errno(errno, "cannot watch for signals");
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		handle(passed_on[i], pass_on);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		handle(fatal[i], rescue_and_die);
	at_quick_exit(rescue);
	*fd = shared.pipe[0];
	return NULL;
}

void terminal_signals_end(void)
{
	shared.needs_rescue = false;
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++)
		sigaction(passed_on[i], &shared.old[passed_on[i]], NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i], &shared.old[fatal[i]], NULL);
	close(shared.pipe[0]);
	close(shared.pipe[1]);
}

void terminal_signals_set_rescue(const struct termios *modes, const char *text)
{
	shared.modes = *modes;
	snprintf(shared.text, sizeof(shared.text), "%s", text);
	shared.needs_rescue = true;
}

int terminal_signals_take(void)
{
	uint8_t number;

	return read(shared.pipe[0], &number, 1) == 1 ? number : 0;
}

static bool is_stop_pending(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGTSTP);
}

void terminal_signals_stop(void)
{
	struct sigaction ours;
	bool is_pending = true;

	sigaction(SIGTSTP, &shared.old[SIGTSTP], &ours);
	kill(getpid(), SIGTSTP);
	/* The ptrace source keeps it blocked, and lets it in on its own thread once it has let go
	 * of the target. The stop reaches this thread a moment later. */
	for (int waits = 0; is_pending && waits < MOST_STOP_WAITS; waits++) {
		is_pending = is_stop_pending();
		usleep(STOP_WAIT_US);
	}
	sigaction(SIGTSTP, &ours, NULL);
}
