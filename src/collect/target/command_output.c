#include "xperf/collect/target/command_output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define KEPT_BYTES (64 * KIB)
#define STREAMS 3

struct command_output {
	int fd;
	bool is_whole;
	size_t size;
	char bytes[2 * KEPT_BYTES];
};

/* The child inherits our own streams, so those are exchanged for the moment of the fork. */
static struct error *hold_with(struct launcher *launcher, const int *streams, pid_t *child)
{
	int saved[STREAMS];

	for (int fd = 0; fd < STREAMS; fd++) {
		saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (saved[fd] >= 0)
			dup2(streams[fd], fd);
	}

	struct error *err = launcher_hold(launcher, child);

	for (int fd = 0; fd < STREAMS; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		cleanup_descriptor(&saved[fd]);
	}
	return err;
}

struct error *command_output_hold(struct launcher *launcher, pid_t *child,
				  struct command_output **output)
{
	autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int ends[2];

	if (nothing < 0 || pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno(errno, "cannot take the command's output");

	autoclose int reading = ends[0];
	autoclose int writing = ends[1];

	fcntl(reading, F_SETFL, O_NONBLOCK);
	TRY(hold_with(launcher, (int[]){ nothing, writing, writing }, child));
	setpgid(*child, *child);
	*output = xcalloc(1, sizeof(**output));
	(*output)->fd = take_fd(&reading);
	(*output)->is_whole = true;
	return NULL;
}

void command_output_free(struct command_output *output)
{
	if (output)
		cleanup_descriptor(&output->fd);
	free(output);
}

int command_output_fd(const struct command_output *output)
{
	return output->fd;
}

size_t command_output_read(struct command_output *output)
{
	if (output->fd < 0)
		return 0;
	if (output->size > KEPT_BYTES) {
		memmove(output->bytes, output->bytes + output->size - KEPT_BYTES, KEPT_BYTES);
		output->size = KEPT_BYTES;
		output->is_whole = false;
	}

	ssize_t size = read(output->fd, output->bytes + output->size, KEPT_BYTES);

	if (size == 0)
		close(take_fd(&output->fd));
	output->size += (size_t)MAX(size, 0);
	return (size_t)MAX(size, 0);
}

const char *command_output_tail(const struct command_output *output, size_t *size, bool *is_whole)
{
	const char *end_of_line =
		output->is_whole ? NULL : memchr(output->bytes, '\n', output->size);
	const char *start = end_of_line ? end_of_line + 1 : output->bytes;

	*size = output->size - (size_t)(start - output->bytes);
	*is_whole = output->is_whole;
	return start;
}
