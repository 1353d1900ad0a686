#include "xperf/host/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "xperf/base/file.h"

#define LARGEST_ENTRY (64 * MIB)

/* Under sudo, the variable may name the invoking user's directory. */
static bool is_ours(const char *path)
{
	struct stat status;

	return path && *path == '/' && stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* Not under HOME, which a thousand nodes of a cluster may share. */
static char *cache_path(void)
{
	const char *chosen = getenv("XPERF_CACHE_DIR");
	const char *runtime = getenv("XDG_RUNTIME_DIR");

	if (chosen)
		return xstrdup(chosen);
	if (is_ours(runtime))
		return xasprintf("%s/xperf", runtime);
	return xasprintf("/tmp/xperf-%u", (unsigned)geteuid());
}

static int open_private(const char *path, bool create)
{
	struct stat status;

	if (create)
		mkdir(path, 0700);

	autoclose int fd = file_open_directory(AT_FDCWD, path, O_NOFOLLOW);

	if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IWGRP | S_IWOTH)))
		return -1;
	return take_fd(&fd);
}

static int open_directory(bool create)
{
	autofree char *path = cache_path();

	return open_private(path, create);
}

bool cache_is_wanted(void)
{
	const char *chosen = getenv("XPERF_CACHE_DIR");

	return !chosen || *chosen;
}

static char *lasting_path(bool create)
{
	const char *base = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	autofree char *usual = is_ours(home) ? xasprintf("%s/.cache", home) : NULL;

	if (getenv("XPERF_CACHE_DIR"))
		return cache_path();
	if (!base || *base != '/')
		base = usual;
	if (base && create)
		mkdir(base, 0700);
	return is_ours(base) ? xasprintf("%s/xperf", base) : cache_path();
}

char *cache_lasting_directory(const char *name, bool create)
{
	autofree char *parent = lasting_path(create);
	autofree char *path = xasprintf("%s/%s", parent, name);
	autoclose int parent_fd = open_private(parent, create);
	autoclose int fd = parent_fd < 0 ? -1 : open_private(path, create);

	return fd < 0 ? NULL : take(path);
}

int cache_open(const char *name)
{
	autoclose int dir_fd = open_directory(false);

	return dir_fd < 0 ? -1 : file_open_regular(dir_fd, name, O_NOFOLLOW);
}

/* Writing past the user's limit on files would raise a signal. */
static bool may_write(size_t size)
{
	struct rlimit limit;

	return size <= LARGEST_ENTRY && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	       size <= limit.rlim_cur;
}

void cache_store(const char *name, const struct buffer *contents)
{
	autoclose int dir_fd = may_write(contents->size) ? open_directory(true) : -1;
	autofree char *staged = xasprintf("%s.new", name);

	/* Of many recorders that start together, one writes. */
	if (dir_fd < 0 || flock(dir_fd, LOCK_EX | LOCK_NB) != 0)
		return;
	unlinkat(dir_fd, staged, 0);

	autoclose int fd = openat(dir_fd, staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || !file_write_all(fd, contents->bytes, contents->size) ||
	    renameat(dir_fd, staged, dir_fd, name) != 0)
		unlinkat(dir_fd, staged, 0);
}
