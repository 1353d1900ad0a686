#include "xperf/collect/recorder/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/host/pseudo.h"

#define SOCKET_NAME ".control"
#define LONGEST_REPLY MIB

enum {
	BACKLOG = 16,
	REQUEST_WAIT_US = 200000,
	CONNECT_WAIT_S = 2,
	ANSWER_WAIT_S = 10,
	WRITING_WAIT_S = 120, /* for requests that are answered once the profile is on the disk */
	LOOK_INTERVAL_MS = 200,
	STOPPED_LOOKS = 3, /* in a row, since a tracer stops its process for a moment at a time */
};

const char *const control_request_names[] = { "status", "flush", "pause", "resume", "stop", NULL };

struct control_socket {
	int fd;
	int samples_fd;
};

/* A socket's path may have only 107 bytes, so it goes by way of the directory's descriptor. */
static struct sockaddr_un address_in(int samples_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 samples_fd);
	return address;
}

struct error *control_listen(int samples_fd, struct control_socket **control)
{
	autoclose int dir_fd = fcntl(samples_fd, F_DUPFD_CLOEXEC, 0);
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(samples_fd);

	if (dir_fd < 0 || fd < 0)
		return error_from_errno(errno, "cannot make the socket for 'xperf ctl'");
	unlinkat(samples_fd, SOCKET_NAME, 0);
	/* The file gets the socket's mode, so it is private from the first moment. */
	if (fchmod(fd, 0600) != 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(fd, BACKLOG) != 0)
		return error_set_remedy(
			error_from_errno(errno, "cannot make the socket for 'xperf ctl'"),
			"mount /proc, or give a directory on a local disk with --session-dir");
	*control = xmalloc(sizeof(**control));
	**control = (struct control_socket){ take_fd(&fd), take_fd(&dir_fd) };
	return NULL;
}

void control_socket_free(struct control_socket *control)
{
	if (!control)
		return;
	unlinkat(control->samples_fd, SOCKET_NAME, 0);
	close(control->fd);
	close(control->samples_fd);
	free(control);
}

int control_fd(const struct control_socket *control)
{
	return control->fd;
}

static bool is_owner(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

int control_accept(struct control_socket *control, enum control_request *request)
{
	/* accept4() came to ARM only with Linux 2.6.36. */
	autoclose int connection = accept(control->fd, NULL, NULL);
	struct timeval patience = { .tv_usec = REQUEST_WAIT_US };
	char word[16] = "";

	if (connection < 0 || !is_owner(connection))
		return -1;
	fcntl(connection, F_SETFD, FD_CLOEXEC);
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (recv(connection, word, sizeof(word) - 1, 0) <= 0)
		return -1;
	/* Whoever gave up waiting has told the user that the request failed. */
	if (poll(&(struct pollfd){ .fd = connection }, 1, 0) > 0)
		return -1;
	for (*request = 0; control_request_names[*request]; ++*request)
		if (strcmp(word, control_request_names[*request]) == 0)
			return take_fd(&connection);
	return -1;
}

void control_reply(int connection, const char *reply)
{
	send(connection, reply, strlen(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static struct error *explain_no_answer(int errnum, const char *session_dir)
{
	if (errnum == ENOENT || errnum == ECONNREFUSED)
		return error_set_remedy(
			error_new("no recorder is running in %s", session_dir),
			"give the recorder's directory with --session-dir; a daemon that has ended "
			"says why in samples/xperf.log there");

	if (errnum == EAGAIN)
		return error_set_remedy(
			error_new("the recorder in %s takes no requests", session_dir),
			"if it is stopped or frozen, let it continue, and ask again");

	struct error *err =
		error_from_errno(errnum, "cannot reach the recorder in %s", session_dir);

	return errnum == EACCES
		       ? error_set_remedy(err, "only the user who started it may control it")
		       : err;
}

/* A link in the socket's place could lead root to any socket. One that is swapped in after the
 * first look gives itself away by its listener's owner. */
static bool connect_to_recorder(int fd, int samples_fd, pid_t *pid)
{
	struct sockaddr_un address = address_in(samples_fd);
	struct timeval patience = { .tv_sec = CONNECT_WAIT_S };
	struct stat status;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fstatat(samples_fd, SOCKET_NAME, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	/* Connecting blocks once the recorder's backlog is full. */
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	errno = ENOENT;
	if (!S_ISSOCK(status.st_mode) || status.st_nlink != 1 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
		return false;
	errno = ENOENT;
	*pid = peer.pid;
	return peer.uid == status.st_uid;
}

static bool is_stopped(pid_t pid)
{
	autofree char *status = pseudo_text("/proc/%d/status", pid);
	autofree char *state = pseudo_field(status, "State");

	return state && (*state == 'T' || *state == 't');
}

static struct error *await_answer(int fd, pid_t pid, enum control_request request,
				  const char *session_dir)
{
	int wait_s = request != CONTROL_STATUS && request != CONTROL_RESUME ? WRITING_WAIT_S
									    : ANSWER_WAIT_S;
	uint64_t deadline_ns = clock_monotonic_ns() + wait_s * NS_PER_SECOND;
	int stopped_looks = 0;

	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LOOK_INTERVAL_MS) <= 0) {
		stopped_looks = is_stopped(pid) ? stopped_looks + 1 : 0;
		if (stopped_looks < STOPPED_LOOKS && clock_monotonic_ns() < deadline_ns)
			continue;

		struct error *err = error_new("the recorder in %s does not answer", session_dir);

		if (!stopped_looks)
			return error_set_remedy(
				error_set_cause(err, "it was given %d seconds", wait_s),
				"it may be frozen, or waiting for its disk; ask again later");
		error_set_cause(err, "process %d is stopped, by Ctrl-Z, a signal or a debugger",
				pid);
		return error_set_remedy(err, "run 'kill -CONT %d', and ask again", pid);
	}
	return NULL;
}

struct error *control_ask(const char *session_dir, enum control_request request, char **reply)
{
	autofree char *samples = xasprintf("%s/samples", session_dir);
	autoclose int samples_fd = file_open_directory(AT_FDCWD, samples, 0);

	if (samples_fd < 0)
		return explain_no_answer(errno, session_dir);

	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const char *word = control_request_names[request];
	scoped(buffer) answer = { 0 };
	pid_t pid;

	if (fd < 0 || !connect_to_recorder(fd, samples_fd, &pid))
		return explain_no_answer(errno, session_dir);
	/* If this fails the recorder has gone, and there is no answer to read. */
	send(fd, word, strlen(word), MSG_NOSIGNAL);
	TRY(await_answer(fd, pid, request, session_dir));
	if (!file_read_all(fd, LONGEST_REPLY, &answer) || !answer.size)
		return error_set_remedy(
			error_new("the recorder in %s ended without answering", session_dir),
			"'xperf info' shows whether its session is finished");
	*reply = buffer_take_text(&answer);
	return NULL;
}
