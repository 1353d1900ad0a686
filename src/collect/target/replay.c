#include "replay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "xperf/base/file.h"

#define CHUNK_BYTES (64 * KIB)

enum {
	LONGEST_NAP_MS = 64
};

struct replay {
	off_t file_position; /* -1 unless the input is a file */
	int spool_fd; /* -1 unless the input is a stream */

	/* While there is a relay, these belong to its thread. */
	off_t spooled;
	bool input_ended;
	int spool_errno;
	int feed_fd;
	char chunk[CHUNK_BYTES];

	bool relaying;
	pthread_t relay;
	int command_fd; /* our copy also saves the relay from SIGPIPE */
	int stop_fds[2];
};

static struct error *open_spool(int *fd)
{
	*fd = file_open_temporary(file_temporary_directory("/tmp"));
	if (*fd < 0)
		return error_set_remedy(
			error_from_errno(errno, "cannot keep the standard input for later runs"),
			"set TMPDIR to a writable directory, or redirect the input from a file");
	return NULL;
}

struct error *replay_new(struct replay **replay)
{
	struct stat input = { 0 };
	int spool_fd = -1;

	fstat(STDIN_FILENO, &input);
	if (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode))
		TRY(open_spool(&spool_fd));
	*replay = xcalloc(1, sizeof(**replay));
	(*replay)->spool_fd = spool_fd;
	(*replay)->file_position = S_ISREG(input.st_mode) || S_ISBLK(input.st_mode)
					   ? lseek(STDIN_FILENO, 0, SEEK_CUR)
					   : -1;
	return NULL;
}

/* False once the run is over. */
static bool await(const struct replay *replay, int fd, short events, int timeout_ms)
{
	struct pollfd fds[] = { { replay->stop_fds[0], POLLIN, 0 }, { fd, events, 0 } };

	return TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), timeout_ms)) >= 0 && !fds[0].revents;
}

static void spool_input(struct replay *replay, size_t size)
{
	ssize_t got = read(STDIN_FILENO, replay->chunk, size);

	if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
		replay->input_ended = true;
	if (got <= 0)
		return;
	if (file_write_all(replay->spool_fd, replay->chunk, (size_t)got)) {
		replay->spooled += got;
	} else {
		replay->spool_errno = errno;
		replay->input_ended = true;
	}
}

/* Shows the command the start of a pipe without taking it, so that a command which reads nothing
 * leaves the pipe as it was. Returns the bytes shown, or -1 if the run ended meanwhile. */
static off_t offer_start(struct replay *replay)
{
	if (!await(replay, STDIN_FILENO, POLLIN, -1))
		return -1;

	ssize_t shown = tee(STDIN_FILENO, replay->feed_fd, CHUNK_BYTES, SPLICE_F_NONBLOCK);
	int unread = 0;

	if (shown <= 0)
		return 0;
	for (int nap_ms = 1; ioctl(replay->command_fd, FIONREAD, &unread) == 0 && unread == shown;
	     nap_ms = MIN(2 * nap_ms, LONGEST_NAP_MS))
		if (!await(replay, -1, 0, nap_ms))
			return -1;
	spool_input(replay, (size_t)shown);
	return shown;
}

static void *relay_input(void *context)
{
	struct replay *replay = context;
	off_t sent = replay->spooled || replay->input_ended ? 0 : offer_start(replay);

	while (sent >= 0 && await(replay, replay->feed_fd, POLLOUT, -1)) {
		if (sent < replay->spooled) {
			ssize_t got = pread(replay->spool_fd, replay->chunk, CHUNK_BYTES, sent);

			if (got <= 0) {
				replay->spool_errno = got ? errno : EIO;
				break;
			}

			ssize_t put = write(replay->feed_fd, replay->chunk, (size_t)got);

			sent += MAX(put, 0);
		} else if (!replay->input_ended && await(replay, STDIN_FILENO, POLLIN, -1)) {
			spool_input(replay, CHUNK_BYTES);
		} else {
			break;
		}
	}
	close(replay->feed_fd);
	return NULL;
}

static struct error *start_relay(struct replay *replay)
{
	int ends[2];
	sigset_t all;
	sigset_t mask;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno(errno, "cannot relay the standard input");

	autoclose int command_fd = ends[0];
	autoclose int feed_fd = ends[1];

	if (fcntl(feed_fd, F_SETFL, O_NONBLOCK) != 0 || pipe2(replay->stop_fds, O_CLOEXEC) != 0)
		return error_from_errno(errno, "cannot relay the standard input");
	replay->command_fd = command_fd;
	replay->feed_fd = feed_fd;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);

	int errnum = pthread_create(&replay->relay, NULL, relay_input, replay);

	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (errnum) {
		close(replay->stop_fds[0]);
		close(replay->stop_fds[1]);
		return error_from_errno(errnum, "cannot relay the standard input");
	}
	take_fd(&command_fd);
	take_fd(&feed_fd);
	replay->relaying = true;
	return NULL;
}

static void stop_relay(struct replay *replay)
{
	if (!replay->relaying)
		return;
	close(replay->stop_fds[1]);
	pthread_join(replay->relay, NULL);
	close(replay->stop_fds[0]);
	close(replay->command_fd);
	replay->relaying = false;
}

struct error *replay_begin(struct replay *replay, int *fd)
{
	stop_relay(replay);
	*fd = STDIN_FILENO;
	if (replay->file_position >= 0 && lseek(STDIN_FILENO, replay->file_position, SEEK_SET) < 0)
		return error_from_errno(errno, "cannot rewind the standard input");
	if (replay->spool_errno)
		return error_set_remedy(
			error_from_errno(replay->spool_errno,
					 "the last run's standard input was cut short, as no copy "
					 "could be kept"),
			"set TMPDIR to a directory with room, or redirect the input from a file");
	if (replay->spool_fd >= 0) {
		TRY(start_relay(replay));
		*fd = replay->command_fd;
	}
	return NULL;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	stop_relay(replay);
	cleanup_descriptor(&replay->spool_fd);
	free(replay);
}
