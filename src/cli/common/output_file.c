#include "output_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "xperf/base/file.h"

/* Does nothing unless renaming a new file would come to the same as writing the old one. */
static void stage(struct output_file *output)
{
	struct stat old;
	bool exists = lstat(output->path, &old) == 0;

	if (exists && (!S_ISREG(old.st_mode) || old.st_nlink > 1 || old.st_uid != geteuid() ||
		       access(output->path, W_OK) != 0))
		return;

	autofree char *staged = xasprintf("%s.%d.part", output->path, (int)getpid());
	int fd = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);

	if (fd < 0)
		return;
	if (exists)
		fchmod(fd, old.st_mode & 0777);
	output->stream = fdopen(fd, "w");
	if (!output->stream)
		die_out_of_memory();
	output->staged = take(staged);
}

static bool is_a_binary(const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	char magic[SELFMAG];

	return fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

struct error *output_file_open(const char *path, struct output_file *output)
{
	if (!path || strcmp(path, "-") == 0) {
		*output = (struct output_file){ .stream = stdout };
		return NULL;
	}
	if (is_a_binary(path))
		return error_set_remedy(
			error_new("will not write over %s, which is a program or a library", path),
			"give another name for the output");
	*output = (struct output_file){ .path = path };
	stage(output);
	if (!output->stream)
		output->stream = fopen(path, "we");
	return output->stream ? NULL : error_from_errno(errno, "cannot write %s", path);
}

void output_file_publish(struct output_file *output)
{
	if (output->staged && rename(output->staged, output->path) == 0)
		free(take(output->staged));
}

int output_file_finish(struct output_file *output)
{
	int status =
		finish_output(take(output->stream), output->path ? output->path : "the output");

	if (status == EXIT_SUCCESS)
		output_file_publish(output);
	if (status == EXIT_SUCCESS && output->staged)
		status = fail(error_from_errno(errno, "cannot write %s", output->path),
			      EXIT_FAILURE);
	return status;
}

void output_file_clear(struct output_file *output)
{
	if (output->stream && output->path)
		fclose(output->stream);
	if (output->staged)
		unlink(output->staged);
	free(output->staged);
	*output = (struct output_file){ 0 };
}
