#include "daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

#define RESERVED_LOG_BYTES (16 * KIB)

struct error *daemon_fork(int *ready_fd, int *status)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_from_errno(errno, "cannot go into the background");

	autoclose int parent_end = ends[0];
	autoclose int child_end = ends[1];
	pid_t child = fork();
	int how = 0;
	char ready;

	if (child < 0)
		return error_from_errno(errno, "cannot go into the background");
	if (child == 0) {
		setsid();
		*ready_fd = take_fd(&child_end);
		return NULL;
	}
	close(take_fd(&child_end));
	if (TEMP_FAILURE_RETRY(read(parent_end, &ready, 1)) == 1)
		*status = EXIT_SUCCESS;
	else if (waitpid(child, &how, 0) == child && WIFEXITED(how) && WEXITSTATUS(how))
		*status = WEXITSTATUS(how);
	else
		*status = EXIT_XPERF_FAILED;
	return NULL;
}

void daemon_ready(int *ready_fd, int log_dir_fd)
{
	autoclose int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	autoclose int parent_fd = take_fd(ready_fd);

	unlinkat(log_dir_fd, DAEMON_LOG, 0);

	autoclose int log_fd = openat(log_dir_fd, DAEMON_LOG,
				      O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

	/* Set aside now, so that there is room to say that the disk is full. */
	fallocate(log_fd, FALLOC_FL_KEEP_SIZE, 0, RESERVED_LOG_BYTES);
	dup2(null_fd, STDIN_FILENO);
	dup2(null_fd, STDOUT_FILENO);
	dup2(log_fd >= 0 ? log_fd : null_fd, STDERR_FILENO);
	send(parent_fd, "", 1, MSG_NOSIGNAL);
}
