#include "xperf/collect/ptrace/access.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stop.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define SET_SCOPE "run 'sudo sysctl kernel.yama.ptrace_scope=%d'"

enum {
	SCOPE_DESCENDANTS = 1,
	SCOPE_ADMINISTRATOR = 2,
	SCOPE_NOBODY = 3
};

int ptrace_scope(void)
{
	return (int)pseudo_number(0, "/proc/sys/kernel/yama/ptrace_scope");
}

static long tracer_of(pid_t pid)
{
	autofree char *status = pseudo_text("/proc/%d/status", pid);
	autofree char *tracer = status ? pseudo_field(status, "TracerPid") : NULL;

	return tracer ? strtol(tracer, NULL, 10) : 0;
}

static struct error *explain(int errnum, const struct host_facts *host)
{
	struct error *err = error_from_errno(errnum, "cannot sample with ptrace");
	int scope = ptrace_scope();

	if (scope >= SCOPE_NOBODY) {
		error_set_cause(err, "kernel.yama.ptrace_scope is %d, which forbids it", scope);
		error_set_remedy(err, "lower that in /etc/sysctl.d, and restart the machine");
	} else if (scope == SCOPE_ADMINISTRATOR) {
		error_set_cause(err, "kernel.yama.ptrace_scope is 2, which leaves it to root");
		error_set_remedy(err, SET_SCOPE, SCOPE_DESCENDANTS);
	} else if (tracer_of(getpid())) {
		error_set_cause(err, "a debugger traces xperf and its children");
		error_set_remedy(err, "run xperf without it");
	} else if (host->seccomp_filter) {
		error_set_cause(err, "a seccomp filter, probably a container's, blocks ptrace");
		error_set_remedy(err, "start the container with --cap-add SYS_PTRACE");
	} else if (errnum == EPERM || errnum == EACCES) {
		error_set_cause(err, "a security policy denies ptrace");
		error_set_remedy(err, "look for its message in the kernel's log");
	}
	return err;
}

static void note_registers(void *context, const struct registers *registers, bool follows_call)
{
	(void)registers;
	(void)follows_call;
	*(bool *)context = true;
}

struct error *ptrace_check_children(const struct host_facts *host)
{
	if (!pseudo_has_our_pids())
		return error_set_remedy(
			error_set_cause(error_new("cannot sample with ptrace"),
					"/proc is missing, or belongs to another pid namespace"),
			"run: mount -t proc proc /proc (or give unshare --mount-proc)");

	int ends[2];

	if (pipe(ends) != 0)
		return explain(errno, host);

	autoclose int read_end = ends[0];
	autoclose int write_end = ends[1];
	struct stop stop = { .tid = fork() };
	bool has_registers = false;
	int status;

	if (stop.tid < 0)
		return error_from_errno(errno, "cannot start a process");
	/* The child ends with us, whatever happens. */
	if (!stop.tid) {
		close(write_end);
		_exit(read(read_end, &status, 1) != 0);
	}

	int errnum = stop_request(&stop);

	if (!errnum && waitpid(stop.tid, &status, 0) > 0 && WIFSTOPPED(status))
		stop_take(&stop, status, note_registers, &has_registers);
	kill(stop.tid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(stop.tid, NULL, 0));
	if (errnum)
		return explain(errnum, host);
	return has_registers
		       ? NULL
		       : error_set_cause(error_new("cannot sample with ptrace"),
					 "xperf does not know the registers of %s", host->machine);
}

struct error *ptrace_check_process(const struct host_facts *host, pid_t pid)
{
	autofree char *path = xasprintf("/proc/%d/mem", pid);
	autoclose int fd = system_open_pseudo(path); /* this takes the same permission */
	int errnum = fd < 0 ? errno : 0;
	long tracer = tracer_of(pid);
	struct stat file;

	if (!tracer && errnum != EACCES && errnum != EPERM)
		return NULL;

	struct error *err = error_from_errno(EPERM, "cannot sample process %d with ptrace", pid);

	if (tracer) {
		error_set_cause(err, "process %ld traces it already", tracer);
		return error_set_remedy(err, "detach that debugger");
	}
	if (stat(path, &file) == 0 && file.st_uid != geteuid()) {
		error_set_cause(err, "it is another user's, or set-uid, or forbids debugging");
		return error_set_remedy(err,
					host->root ? "start the container with --cap-add SYS_PTRACE"
						   : "run xperf as root");
	}
	if (ptrace_scope()) {
		error_set_cause(err,
				"kernel.yama.ptrace_scope is %d, which allows only the programs "
				"that xperf starts",
				ptrace_scope());
		return error_set_remedy(err, "start it with 'xperf record', or " SET_SCOPE, 0);
	}
	return error_set_remedy(error_set_cause(err, "a security policy denies ptrace"),
				"look for its message in the kernel's log");
}
