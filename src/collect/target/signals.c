#include "xperf/collect/target/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "xperf/base/clock.h"

#define ECHO_NS (100 * NS_PER_MS)

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

/* An ignored SIGCHLD would have the kernel discard the command's exit status. */
static const struct {
	int number;
	void (*handler)(int);
} overrides[] = { { SIGPIPE, SIG_IGN }, { SIGXFSZ, SIG_IGN }, { SIGCHLD, SIG_DFL } };

struct signal_watch {
	int fd;
	unsigned stop_requests;
	struct signalfd_siginfo last_request;
	uint64_t last_request_ns;
	sigset_t old_mask;
	struct sigaction old_actions[ARRAY_SIZE(overrides)];
};

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *signal_watch_new(struct signal_watch **watch)
{
	sigset_t watched;

	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaddset(&watched, stop_signals[i]);
	if (is_ignored(SIGHUP)) /* as under nohup */
		sigdelset(&watched, SIGHUP);

	int fd = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "cannot watch for signals");

	struct signal_watch *it = xcalloc(1, sizeof(*it));

	it->fd = fd;
	pthread_sigmask(SIG_BLOCK, &watched, &it->old_mask);
	for (size_t i = 0; i < ARRAY_SIZE(overrides); i++)
		sigaction(overrides[i].number,
			  &(struct sigaction){ .sa_handler = overrides[i].handler },
			  &it->old_actions[i]);
	*watch = it;
	return NULL;
}

void signal_watch_free(struct signal_watch *watch)
{
	if (!watch)
		return;
	/* What is still pending would kill us once it is unblocked. */
	signal_watch_take(watch, 0);
	for (size_t i = 0; i < ARRAY_SIZE(overrides); i++)
		sigaction(overrides[i].number, &watch->old_actions[i], NULL);
	pthread_sigmask(SIG_SETMASK, &watch->old_mask, NULL);
	close(watch->fd);
	free(watch);
}

int signal_watch_fd(const struct signal_watch *watch)
{
	return watch->fd;
}

/* A terminal signals its whole foreground group, but a hang-up only the session's leader. */
static bool reached_command(const struct signalfd_siginfo *info, pid_t command)
{
	return info->ssi_code == SI_KERNEL && getpgid(command) == getpgrp() &&
	       !(info->ssi_signo == SIGHUP && getsid(0) == getpid());
}

/* timeout(1) signals its child, and at once its whole group. */
static bool is_echo(const struct signal_watch *watch, const struct signalfd_siginfo *info)
{
	return info->ssi_code == SI_USER && info->ssi_signo == watch->last_request.ssi_signo &&
	       info->ssi_pid == watch->last_request.ssi_pid &&
	       clock_monotonic_ns() - watch->last_request_ns < ECHO_NS;
}

unsigned signal_watch_take(struct signal_watch *watch, pid_t command)
{
	struct signalfd_siginfo info;

	while (read(watch->fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		/* A script's background job ignores the keyboard, but `kill -INT` is meant. */
		if (number == SIGCHLD || (info.ssi_code == SI_KERNEL && is_ignored(number)) ||
		    is_echo(watch, &info))
			continue;
		watch->last_request = info;
		watch->last_request_ns = clock_monotonic_ns();
		watch->stop_requests++;
		if (command > 0 && !reached_command(&info, command))
			kill(command, number);
	}
	return watch->stop_requests;
}
