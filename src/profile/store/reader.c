#include "xperf/profile/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "snapshot.h"
#include "xperf/base/file.h"

void session_list(const char *session_dir, struct string_list *names)
{
	autofree char *path =
		xasprintf("%s/samples", session_dir ? session_dir : DEFAULT_SESSION_DIR);
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(string_list) entries = { 0 };

	if (fd < 0 || !file_list_directory(fd, &entries))
		return;
	vector_for_each(entry, &entries)
		if (**entry != '.' && file_is_directory(fd, *entry))
			string_list_add(names, "%s", *entry);
}

static struct error *explain_unreadable(int errnum, const char *path)
{
	struct error *err = error_from_errno(errnum, "cannot read the session %s", path);

	if (errnum == EACCES)
		error_set_remedy(err,
				 "a session is private to the user who recorded it: read it as "
				 "that user (with sudo, if you recorded with sudo)");
	return err;
}

static struct error *explain_missing(const char *session_dir, const char *name)
{
	scoped(string_list) names = { 0 };

	session_list(session_dir, &names);
	if (!names.count)
		return error_set_remedy(
			error_new("there is no profile in %s", session_dir),
			"record one with 'xperf record PROGRAM', or give the directory "
			"that has one with --session-dir");

	autofree char *listed = string_list_join(&names, ", ");
	struct error *err = error_new("there is no session '%s' in %s", name, session_dir);

	error_set_cause(err, "the sessions there are: %s", listed);
	return error_set_remedy(err, "choose one with session:%s", names.items[0]);
}

/* Whether it holds a session's files, as a session that was moved out of samples/ does. */
static bool is_session(const char *path)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);

	return fd >= 0 && snapshot_is_possible(fd);
}

struct error *session_locate(const char *session_dir, const char *name, char **path)
{
	if (*name == '.' || *name == '/') {
		session_dir = name;
		name = "current";
	} else if (!session_dir) {
		session_dir = DEFAULT_SESSION_DIR;
	}
	if (strcmp(name, "current") == 0 && is_session(session_dir)) {
		*path = xstrdup(session_dir);
		return NULL;
	}

	autofree char *inside = xasprintf("%s/samples/%s", session_dir, name);

	errno = ENOENT;
	if (!*name || !file_is_directory(AT_FDCWD, inside))
		return errno == EACCES ? explain_unreadable(errno, inside)
				       : explain_missing(session_dir, name);
	*path = take(inside);
	return NULL;
}

uint64_t session_memory_bytes(const char *path)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(snapshot) snapshot = { 0 };
	uint64_t bytes = 0;

	error_free(snapshot_take(fd, &snapshot));
	vector_for_each(segment, &snapshot.manifest.segments)
		bytes += segment->memory_bytes;
	return bytes;
}

/* A session is renamed before it is removed, so its path tells even while files are left. */
static bool has_left(int dir_fd, const char *path)
{
	struct stat held;
	struct stat named;

	return fstat(dir_fd, &held) == 0 &&
	       (stat(path, &named) != 0 || !file_is_same(&held, &named));
}

static bool lacks_files(const struct snapshot *snapshot)
{
	vector_for_each(segment, &snapshot->manifest.segments)
		vector_for_each(file, &segment->files)
			if (file->read_errno)
				return true;
	return snapshot->damage.count;
}

struct error *session_read(const char *path, enum session_detail detail, struct profile *profile)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(snapshot) snapshot = { 0 };

	if (fd < 0)
		return explain_unreadable(errno, path);
	do {
		snapshot_clear(&snapshot);

		owned(error) err = snapshot_take(fd, &snapshot);

		if (err && has_left(fd, path))
			return explain_unreadable(ENOENT, path);
		if (err) {
			struct error *outer = explain_unreadable(error_errno(err), path);

			if (*error_remedy(err))
				error_set_remedy(outer, "%s", error_remedy(err));
			return error_set_cause(outer, "%s%s%s", error_message(err),
					       *error_cause(err) ? ": " : "", error_cause(err));
		}
	} while (!snapshot_fetch(&snapshot, fd, 0));

	if (lacks_files(&snapshot) && has_left(fd, path))
		return explain_unreadable(ENOENT, path);
	if (snapshot.journal_is_cut)
		string_list_add(&snapshot.damage, JOURNAL_PREFIX "%" PRIu64 " is cut short",
				snapshot.manifest.generation);
	snapshot_decode(&snapshot, 0, detail, profile);
	vector_for_each(line, &snapshot.damage)
		string_list_add(&profile->damage, "%s: %s", path, *line);
	return NULL;
}
