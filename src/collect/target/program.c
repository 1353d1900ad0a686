#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct first_bytes {
	char text[256];
	size_t size;
};

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

char *program_find(const char *name)
{
	const char *path = getenv("PATH");
	autofree char *directories = xstrdup(path ? path : DEFAULT_PATH);
	autofree char *not_executable = NULL;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (char *rest = directories; rest;) {
		const char *directory = strsep(&rest, ":");
		autofree char *candidate = xasprintf("%s/%s", *directory ? directory : ".", name);

		if (!is_file(candidate))
			continue;
		if (access(candidate, X_OK) == 0)
			return take(candidate);
		if (!not_executable)
			not_executable = take(candidate);
	}
	return take(not_executable);
}

static struct first_bytes read_first_bytes(const char *path)
{
	struct first_bytes start = { 0 };
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	ssize_t got = fd < 0 ? 0 : read(fd, start.text, sizeof(start.text) - 1);

	start.size = got > 0 ? (size_t)got : 0;
	return start;
}

bool program_is_text(const char *path)
{
	struct first_bytes start = read_first_bytes(path);

	return strlen(start.text) == start.size;
}

bool program_gains_privileges(const char *path)
{
	struct stat status;
	struct statvfs mount;

	/* The kernel ignores these bits on a script. */
	if (stat(path, &status) != 0 || text_starts_with(read_first_bytes(path).text, "#!") ||
	    (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
		return false;
	return ((status.st_mode & S_ISUID) && status.st_uid != geteuid()) ||
	       ((status.st_mode & S_ISGID) && status.st_gid != getegid()) ||
	       (geteuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static void explain_not_found(struct error *err, const char *name)
{
	uint64_t number;

	if (!strchr(name, '/'))
		error_set_cause(err, "there is no such command in PATH");
	if (is_file(name))
		error_set_remedy(err, "did you mean ./%s?", name);
	else if (strchr(name, ' '))
		error_set_remedy(err, "give the command and its arguments as separate words, or "
				      "put sh -c before it");
	else if (strchr(name, '='))
		error_set_remedy(err, "to set a variable, put env before it");
	else if (text_to_u64(name, &number))
		error_set_remedy(err,
				 "a process id goes after -p, and a sampling period in the "
				 "event, as in -e cycles:%s",
				 name);
}

static void explain_missing_interpreter(struct error *err, const char *path)
{
	struct first_bytes start = read_first_bytes(path);

	if (!text_starts_with(start.text, "#!")) {
		error_set_cause(err,
				"the file exists, but the dynamic loader that it names does not");
		error_set_remedy(err, "install the C library that it was built for");
		return;
	}

	char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");

	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	error_set_cause(err, "its interpreter, %s, does not exist", interpreter);
	error_set_remedy(err, text_ends_with(interpreter, "\r")
				      ? "remove the carriage returns from the script"
				      : "install it, or correct the script's first line");
}

static void explain_denied(struct error *err, const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return;
	if (S_ISDIR(status.st_mode)) {
		error_set_cause(err, "it is a directory");
	} else if (!(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))) {
		error_set_cause(err, "the file is not executable");
		error_set_remedy(err, "run 'chmod +x %s'", path);
	}
}

struct error *program_explain(int errnum, const char *name, const char *path)
{
	struct error *err = error_from_errno(errnum, "cannot run '%s'", name);

	if (errnum == ENOENT && path && is_file(path))
		explain_missing_interpreter(err, path);
	else if (errnum == ENOENT)
		explain_not_found(err, name);
	else if (errnum == EACCES && path)
		explain_denied(err, path);
	else if (errnum == ENOEXEC)
		error_set_cause(err, "it is not a program for this machine");
	return err;
}
