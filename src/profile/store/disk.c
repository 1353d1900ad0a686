#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "xperf/base/directory.h"
#include "xperf/base/file.h"
#include "xperf/host/system.h"

int disk_read(int dir_fd, const char *name, size_t limit, struct buffer *contents)
{
	autoclose int fd = file_open_regular(dir_fd, name, 0);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return errno;
	/* A link into /proc claims to be empty, and reading it could have effects. */
	return !status.st_size || file_read_all(fd, limit, contents) ? 0 : errno;
}

struct error *disk_explain_unread(int errnum, const char *name, uint64_t limit)
{
	struct error *err = error_from_errno(errnum, "cannot read %s", name);

	if (errnum == EINVAL)
		error_set_cause(err, "it is not a regular file");
	else if (errnum == EFBIG)
		error_set_cause(err, "it has more than %" PRIu64 " bytes", limit);
	return err;
}

static struct error *explain_write_failure(int errnum, const char *name)
{
	struct error *err = error_from_errno(errnum, "cannot write the session's %s", name);

	if (errnum == ENOSPC || errnum == EDQUOT)
		error_set_remedy(err,
				 "free some space, or record on another disk with --session-dir");
	else if (errnum == EFBIG)
		error_set_remedy(err, "raise the limit on file size ('ulimit -f')");
	else
		error_set_remedy(err, "record somewhere else with --session-dir");
	return err;
}

struct error *disk_make_top(const char *path, int *fd, bool *made)
{
	struct error *err = directory_make(path, fd, made);

	if (err && !*error_remedy(err))
		error_set_remedy(err, "give a directory that you can write to with --session-dir");
	return err;
}

struct error *disk_create(int dir_fd, const char *name, int *fd)
{
	unlinkat(dir_fd, name, 0);
	*fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *fd < 0 ? explain_write_failure(errno, name) : NULL;
}

struct error *disk_write(int fd, const char *name, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = system_write(fd, (const uint8_t *)bytes + done, size - done);

		if (written <= 0)
			return explain_write_failure(written ? errno : ENOSPC, name);
		done += (size_t)written;
	}
	return NULL;
}

struct error *disk_sync(int fd, const char *name)
{
	/* Some file systems cannot sync a directory. */
	return system_sync(fd) == 0 || errno == EINVAL ? NULL : explain_write_failure(errno, name);
}

struct error *disk_sync_named(int dir_fd, const char *name)
{
	autoclose int fd = file_open_regular(dir_fd, name, 0);

	return fd < 0 ? explain_write_failure(errno, name) : disk_sync(fd, name);
}

struct error *disk_rename(int dir_fd, const char *from, const char *to)
{
	return system_rename(dir_fd, from, dir_fd, to) == 0 ? NULL
							    : explain_write_failure(errno, to);
}

struct error *disk_store(int dir_fd, const char *name, const void *bytes, size_t size, bool durable)
{
	autoclose int fd = -1;

	TRY(disk_create(dir_fd, name, &fd));
	TRY(disk_write(fd, name, bytes, size));
	if (durable)
		TRY(disk_sync(fd, name));
	/* NFS reports a full disk only now. */
	return close(take_fd(&fd)) == 0 ? NULL : explain_write_failure(errno, name);
}
