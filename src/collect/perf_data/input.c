#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "xperf/base/file.h"

struct error *perf_input_adopt(struct perf_input *input, int fd, const char *name)
{
	struct stat status;

	*input = (struct perf_input){ .name = name, .fd = fd, .owner = geteuid() };
	if (fd < 0 || fstat(fd, &status) != 0)
		return error_from_errno(errno, "cannot read %s", name);
	input->is_pipe = !S_ISREG(status.st_mode);
	if (input->is_pipe)
		return NULL;
	input->size = (uint64_t)status.st_size;
	input->owner = status.st_uid;
	input->written_unix_ns = file_written_unix_ns(&status);
	return NULL;
}

void perf_input_clear(struct perf_input *input)
{
	cleanup_descriptor(&input->fd);
	input->fd = -1;
}

struct error *perf_input_refuse(const struct perf_input *input, const char *cause)
{
	return error_set_cause(error_new("cannot import %s", input->name), "%s", cause);
}

struct error *perf_input_read(const struct perf_input *input, uint64_t offset, size_t size,
			      struct buffer *bytes)
{
	if (!input->is_pipe)
		size = offset < input->size ? MIN(size, input->size - offset) : 0;
	if (size && input->memory) {
		buffer_put(bytes, input->memory + offset, size);
		return NULL;
	}
	while (size) {
		uint8_t *room = buffer_extend(bytes, size);
		ssize_t got = TEMP_FAILURE_RETRY(
			input->is_pipe ? read(input->fd, room, size)
				       : pread(input->fd, room, size, (off_t)offset));

		size -= (size_t)MAX(got, 0);
		bytes->size -= size;
		if (got <= 0)
			return got ? error_from_errno(errno, "cannot read %s", input->name) : NULL;
		offset += (uint64_t)got;
	}
	return NULL;
}

static struct error *explain_no_room(const struct perf_input *input, const char *directory)
{
	return error_set_remedy(
		error_from_errno(errno, "cannot keep a copy of %s in %s", input->name, directory),
		"name the file instead of piping it, or set TMPDIR");
}

struct error *perf_input_spool(struct perf_input *input, const struct buffer *start)
{
	const char *directory = file_temporary_directory("/var/tmp");
	autoclose int fd = file_open_temporary(directory);
	scoped(buffer) block = { 0 };

	if (fd < 0)
		return explain_no_room(input, directory);
	buffer_put(&block, start->bytes, start->size);
	while (block.size) {
		if (!file_write_all(fd, block.bytes, block.size))
			return explain_no_room(input, directory);
		block.size = 0;
		TRY(perf_input_read(input, 0, MIB, &block));
	}
	perf_input_clear(input);
	return perf_input_adopt(input, take_fd(&fd), input->name);
}
