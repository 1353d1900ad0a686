#include "support/specimen.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "xperf/base/file.h"

int specimen_enter(void **state)
{
	autofree char *directory =
		xasprintf("%s/xperf-specimen-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	(void)state;
	return mkdtemp(directory) ? chdir(directory) : -1;
}

int specimen_leave(void **state)
{
	autofree char *directory = getcwd(NULL, 0);

	(void)state;
	if (!directory || !strstr(directory, "/xperf-specimen-"))
		return -1;
	specimen_run("rm -r '%s'", directory);
	return chdir("/");
}

static char *output_of(const char *command)
{
	FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the commands are our own */
	scoped(buffer) output = { 0 };

	assert_non_null(pipe);
	assert_true(file_read_all(fileno(pipe), 64 * MIB, &output));
	if (pclose(pipe) != 0)
		fail_msg("failed: %s", command);
	return buffer_take_text(&output);
}

char *specimen_output(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *command = xvasprintf(format, args);
	va_end(args);
	return output_of(command);
}

void specimen_run(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *command = xvasprintf(format, args);
	va_end(args);
	free(output_of(command));
}

void specimen_need(const char *program)
{
	char *path = specimen_output("command -v %s || true", program);
	bool found = *path;

	free(path);
	if (found)
		return;
	print_message("%s is not installed\n", program);
	if (getenv("XPERF_NO_SKIP"))
		fail();
	skip();
}

void specimen_write(const char *path, const void *bytes, size_t size)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, bytes, size), size);
}

void specimen_write_text(const char *path, const char *text)
{
	specimen_write(path, text, strlen(text));
}

struct elf_file *specimen_open(const char *name)
{
	autofree char *path = realpath(name, NULL);
	struct elf_file *file = NULL;

	assert_non_null(path);
	assert_ok(elf_file_open(open(path, O_RDONLY | O_CLOEXEC), path, &file));
	return file;
}
