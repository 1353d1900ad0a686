#include "xperf/collect/target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"
#include "replay.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_BY_SIGNAL = 128,
};

static const int raised_limits[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };

/* Room for the kernel's struct sigaction, which we only hand back. */
struct disposition {
	uint64_t opaque[8];
};

struct launcher {
	const char *const *argv;
	char *path; /* NULL if the command was not found */
	const char **shell_argv; /* for a script with no "#!"; else NULL */
	struct replay *replay; /* NULL for a single run */

	sigset_t mask;
	struct disposition dispositions[NSIG];
	struct rlimit limits[ARRAY_SIZE(raised_limits)];
	bool limit_known[ARRAY_SIZE(raised_limits)];

	pid_t child; /* 0 if there is none */
	int gate_fd; /* -1 unless the child is held */

	bool has_ended; /* atomic; then the next two are set */
	int wait_status;
	struct rusage usage;
};

/* sigaction() hides the signals that the C library takes over when it starts a thread. */
static void exchange_disposition(int number, const struct disposition *wanted,
				 struct disposition *old)
{
	syscall(SYS_rt_sigaction, number, wanted, old, (size_t)NSIG / CHAR_BIT);
}

static void remember_inheritance(struct launcher *launcher)
{
	pthread_sigmask(SIG_BLOCK, NULL, &launcher->mask);
	for (int number = 1; number < NSIG; number++)
		exchange_disposition(number, NULL, &launcher->dispositions[number]);
	for (size_t i = 0; i < ARRAY_SIZE(raised_limits); i++)
		launcher->limit_known[i] = getrlimit(raised_limits[i], &launcher->limits[i]) == 0;
}

static const char **shell_arguments(const char *path, const char *const *argv)
{
	size_t count = 0;

	while (argv[count])
		count++;

	const char **words = xcalloc(count + 2, sizeof(*words));

	memcpy(words + 1, argv, count * sizeof(*words));
	words[0] = "/bin/sh";
	words[1] = path;
	return words;
}

struct error *launcher_new(const char *const *argv, uint64_t runs, struct launcher **launcher)
{
	owned(launcher) it = xcalloc(1, sizeof(*it));

	it->argv = argv;
	it->gate_fd = -1;
	remember_inheritance(it);
	it->path = program_find(argv[0]);
	if (it->path && program_is_text(it->path))
		it->shell_argv = shell_arguments(it->path, argv);
	if (runs > 1)
		TRY(replay_new(&it->replay));
	*launcher = take(it);
	return NULL;
}

void launcher_add_notes(const struct launcher *launcher, struct string_list *notes)
{
	if (launcher->path && program_gains_privileges(launcher->path))
		note_add(notes,
			 "%s is set-uid, set-gid or has capabilities, and the kernel stops "
			 "measuring such a program as it starts; use a plain copy of it, or run "
			 "xperf as its "
			 "owner and group",
			 launcher->path);
}

const char *launcher_program(const struct launcher *launcher)
{
	return launcher->path ? launcher->path : launcher->argv[0];
}

static void discard_child(struct launcher *launcher)
{
	kill(launcher->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(launcher->child, NULL, 0));
	launcher->child = 0;
}

static void discard_held_child(struct launcher *launcher)
{
	if (launcher->gate_fd < 0)
		return;
	discard_child(launcher);
	close(take_fd(&launcher->gate_fd));
}

void launcher_free(struct launcher *launcher)
{
	if (!launcher)
		return;
	discard_held_child(launcher);
	replay_free(launcher->replay);
	free(launcher->shell_argv);
	free(launcher->path);
	free(launcher);
}

/* Other threads may have held locks at the fork: only async-signal-safe calls from here on. */
static _Noreturn void run_child(const struct launcher *launcher, int gate_fd, int input_fd)
{
	int errnum = ENOENT;
	char go;

	if (input_fd != STDIN_FILENO)
		dup2(input_fd, STDIN_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(raised_limits); i++)
		if (launcher->limit_known[i])
			setrlimit(raised_limits[i], &launcher->limits[i]);
	for (int number = 1; number < NSIG; number++)
		exchange_disposition(number, &launcher->dispositions[number], NULL);
	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(EXIT_CANNOT_RUN);
	sigprocmask(SIG_SETMASK, &launcher->mask, NULL);
	if (launcher->path) {
		execv(launcher->path, (char *const *)launcher->argv);
		errnum = errno;
	}
	if (errnum == ENOEXEC && launcher->shell_argv)
		execv(launcher->shell_argv[0], (char *const *)launcher->shell_argv);
	send(gate_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

struct error *launcher_hold(struct launcher *launcher, pid_t *pid)
{
	int input_fd = STDIN_FILENO;
	int ends[2];

	discard_held_child(launcher);
	if (launcher->replay)
		TRY(replay_begin(launcher->replay, &input_fd));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_from_errno(errno, "cannot start '%s'", launcher->argv[0]);

	autoclose int our_end = ends[0];
	autoclose int child_end = ends[1];
	pid_t child = fork();

	if (child < 0)
		return error_from_errno(errno, "cannot start '%s'", launcher->argv[0]);
	if (child == 0) {
		close(our_end);
		run_child(launcher, child_end, input_fd);
	}
	launcher->gate_fd = take_fd(&our_end);
	*pid = launcher->child = child;
	return NULL;
}

struct error *launcher_release(struct launcher *launcher)
{
	autoclose int gate_fd = take_fd(&launcher->gate_fd);
	int errnum;

	/* A child that was killed while held is reaped like one that ran. */
	if (send(gate_fd, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(gate_fd, &errnum, sizeof(errnum))) != sizeof(errnum))
		return NULL;
	discard_child(launcher);
	return program_explain(errnum, launcher->argv[0], launcher->path);
}

int launcher_failure_code(const struct error *err)
{
	return error_errno(err) == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

void launcher_deliver(struct launcher *launcher, int wait_status, const struct rusage *usage)
{
	launcher->wait_status = wait_status;
	launcher->usage = *usage;
	__atomic_store_n(&launcher->has_ended, true, __ATOMIC_RELEASE);
}

/* It only looks at first, because wait() would also take the stops that a tracer is waiting for. */
static void reap_if_ended(struct launcher *launcher)
{
	siginfo_t info = { 0 };
	struct rusage usage;
	int status;

	waitid(P_PID, (id_t)launcher->child, &info, WEXITED | WNOHANG | WNOWAIT);
	if (info.si_pid && info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED &&
	    wait4(launcher->child, &status, WNOHANG, &usage) > 0)
		launcher_deliver(launcher, status, &usage);
}

bool launcher_reap(struct launcher *launcher, struct command_end *end)
{
	if (!launcher->child)
		return false;
	reap_if_ended(launcher);
	if (!__atomic_exchange_n(&launcher->has_ended, false, __ATOMIC_ACQUIRE))
		return false;

	struct rusage usage = launcher->usage;
	int status = launcher->wait_status;

	launcher->child = 0;
	cleanup_descriptor(&launcher->gate_fd);
	launcher->gate_fd = -1;
	end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	end->exit_code = end->signal ? EXIT_BY_SIGNAL + end->signal : WEXITSTATUS(status);
	end->user_ns = timeval_ns(usage.ru_utime);
	end->system_ns = timeval_ns(usage.ru_stime);
	return true;
}
