#include "xperf/base/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "xperf/base/file.h"

/* A kernel too old for O_PATH ignores it, and then asks for leave to read. */
#define STEP_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

enum {
	MOST_LINKS = 40
};

/* Links are followed by hand, so that each can be judged and none can be swapped in later. */
struct walk {
	const char *path;
	int fd;
	char *rest;
	unsigned links;
	char *foreign_link; /* the first that a user other than root controls */
	uid_t stranger;
};

static void walk_clear(struct walk *walk)
{
	cleanup_descriptor(&walk->fd);
	free(walk->rest);
	free(walk->foreign_link);
}

static struct error *explain_failure(int errnum, const struct walk *walk)
{
	return error_from_errno(errnum, "cannot write in '%s'", walk->path);
}

static struct error *explain_foreign_link(const struct walk *walk)
{
	struct error *err = explain_failure(EPERM, walk);

	error_set_cause(err,
			"the link '%s' is under the control of user %u, and leads to a directory "
			"that is not",
			walk->foreign_link, (unsigned)walk->stranger);
	return error_set_remedy(err, "if that is the place that you mean, give its real path");
}

static struct error *check_writable_by_stranger(const struct walk *walk)
{
	struct stat status;

	if (!walk->foreign_link || (fstatat(walk->fd, ".", &status, 0) == 0 &&
				    (status.st_uid == walk->stranger || status.st_mode & S_IWOTH)))
		return NULL;
	return explain_foreign_link(walk);
}

static bool enter(struct walk *walk, const char *name, int flags)
{
	int fd = openat(walk->fd, name, STEP_FLAGS | flags);

	if (fd < 0)
		return false;
	cleanup_descriptor(&walk->fd);
	walk->fd = fd;
	return true;
}

/* There, a link such as /proc/PID/root leads into another namespace, whatever its text says. */
static bool is_in_proc(const struct walk *walk)
{
	autoclose int fd = file_open_directory(walk->fd, ".", 0);
	struct statfs status;

	return fd >= 0 && fstatfs(fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

static struct error *follow(struct walk *walk, const char *name, uid_t owner)
{
	char target[PATH_MAX];
	struct stat parent;
	ssize_t length = readlinkat(walk->fd, name, target, sizeof(target));

	if (length < 0 || fstatat(walk->fd, ".", &parent, 0) != 0)
		return explain_failure(errno, walk);
	if (++walk->links > MOST_LINKS)
		return explain_failure(ELOOP, walk);

	uid_t controller = owner ? owner : parent.st_uid;

	if (geteuid() == 0 && controller) {
		if (walk->foreign_link && controller != walk->stranger)
			return explain_foreign_link(walk);
		if (!walk->foreign_link)
			walk->foreign_link = xstrdup(name);
		walk->stranger = controller;
	}

	if (is_in_proc(walk))
		return enter(walk, name, 0) ? NULL : explain_failure(errno, walk);

	autofree char *rest = walk->rest;

	walk->rest = xasprintf("%.*s/%s", (int)length, target, rest);
	return NULL;
}

/* Takes the first name off the rest of the path; a leading slash is one. */
static char *take_name(struct walk *walk)
{
	size_t length = MAX(strcspn(walk->rest, "/"), 1);
	char *name = xstrndup(walk->rest, length);
	const char *next = walk->rest + length + strspn(walk->rest + length, "/");

	memmove(walk->rest, next, strlen(next) + 1);
	return name;
}

static struct error *step(struct walk *walk, bool *made)
{
	autofree char *name = take_name(walk);
	struct stat status;

	*made = false;
	if (fstatat(walk->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (S_ISLNK(status.st_mode))
			return follow(walk, name, status.st_uid);
	} else {
		TRY(check_writable_by_stranger(walk));
		*made = mkdirat(walk->fd, name, 0777) == 0;
		if (!*made && errno != EEXIST)
			return explain_failure(errno, walk);
		if (*made && !strstr(walk->rest, ".."))
			free(take(walk->foreign_link));
	}
	return enter(walk, name, O_NOFOLLOW) ? NULL : explain_failure(errno, walk);
}

struct error *directory_make(const char *path, int *fd, bool *made)
{
	scoped(walk) walk = { .path = path, .fd = AT_FDCWD, .rest = xstrdup(path) };

	if (!*path)
		return explain_failure(ENOENT, &walk);
	while (*walk.rest)
		TRY(step(&walk, made));
	TRY(check_writable_by_stranger(&walk));
	*fd = file_open_directory(walk.fd, ".", 0);
	return *fd >= 0 ? NULL : explain_failure(errno, &walk);
}
