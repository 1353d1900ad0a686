#include "xperf/profile/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "disk.h"
#include "snapshot.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/profile/store/reader.h"

#define LOCK_NAME ".lock"
#define STAGED_PREFIX ".staged-"
#define DISCARDED_PREFIX ".discarded-"
#define ROTATED_PATTERN "rotated-[0-9]*T[0-9]*Z-[0-9][0-9][0-9]"

struct session_store {
	char *path;
	int top_fd;
	int samples_fd;
	int lock_fd;
	bool made_top;
	bool made_samples;
	bool unsynced;
	char *staged;
};

static struct error *explain_unusable(int errnum, const struct session_store *store)
{
	struct error *err = error_from_errno(errnum, "cannot keep a profile in %s", store->path);
	struct stat status;

	if (errnum == EACCES && fstat(store->top_fd, &status) == 0 && status.st_uid != geteuid())
		error_set_cause(err, "it belongs to another user, as after recording with sudo");
	return error_set_remedy(err, "give a directory that you can write to with --session-dir");
}

static struct error *open_directories(struct session_store *store)
{
	TRY(disk_make_top(store->path, &store->top_fd, &store->made_top));
	store->made_samples = mkdirat(store->top_fd, "samples", 0700) == 0;
	if (!store->made_samples && errno != EEXIST)
		return explain_unusable(errno, store);
	store->samples_fd = file_open_directory(store->top_fd, "samples", O_NOFOLLOW);
	if (store->samples_fd >= 0)
		return NULL;
	if (errno == ELOOP || errno == ENOTDIR)
		return error_set_cause(explain_unusable(errno, store),
				       "its 'samples' is a link or a file, not a directory");
	return explain_unusable(errno, store);
}

static struct error *lock(struct session_store *store)
{
	/* NFS locks only what is open for writing. */
	autoclose int fd = openat(store->samples_fd, LOCK_NAME,
				  O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

	if (fd < 0 && errno == ELOOP)
		return error_set_cause(explain_unusable(errno, store),
				       "its samples/" LOCK_NAME " is a link");
	if (fd < 0)
		return explain_unusable(errno, store);
	/* A file system with no locks is no reason to refuse. */
	if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return error_set_remedy(
			error_new("another xperf is recording into %s", store->path),
			"stop it with 'xperf ctl stop', or give another directory with "
			"--session-dir");
	store->lock_fd = take_fd(&fd);
	return NULL;
}

static void remove_leftovers(const struct session_store *store)
{
	scoped(string_list) entries = { 0 };

	file_list_directory(store->samples_fd, &entries);
	vector_for_each(entry, &entries)
		if (text_starts_with(*entry, STAGED_PREFIX) ||
		    text_starts_with(*entry, DISCARDED_PREFIX))
			file_remove_tree(store->samples_fd, *entry);
}

struct error *session_store_open(const char *session_dir, struct session_store **store)
{
	owned(session_store) opened = xmalloc(sizeof(*opened));

	*opened = (struct session_store){
		.path = xstrdup(session_dir ? session_dir : DEFAULT_SESSION_DIR),
		.top_fd = -1,
		.samples_fd = -1,
		.lock_fd = -1,
	};
	TRY(open_directories(opened));
	TRY(lock(opened));
	remove_leftovers(opened);
	*store = take(opened);
	return NULL;
}

void session_store_free(struct session_store *store)
{
	if (!store)
		return;
	if (store->staged)
		file_remove_tree(store->samples_fd, store->staged);
	if (store->made_samples && store->lock_fd >= 0) {
		unlinkat(store->samples_fd, LOCK_NAME, 0);
		unlinkat(store->top_fd, "samples", AT_REMOVEDIR);
		if (store->made_top)
			rmdir(store->path);
	}
	cleanup_descriptor(&store->lock_fd);
	cleanup_descriptor(&store->samples_fd);
	cleanup_descriptor(&store->top_fd);
	free(store->staged);
	free(store->path);
	free(store);
}

static struct error *refuse_append(const struct session_store *store, const char *cause)
{
	struct error *err = error_new("cannot add to %s/samples/current", store->path);

	error_set_cause(err, "%s", cause);
	return error_set_remedy(err, "record without --append, which keeps it as 'previous'");
}

struct error *session_store_current(struct session_store *store, int *dir_fd)
{
	autoclose int fd = file_open_directory(store->samples_fd, "current", O_NOFOLLOW);
	scoped(string_list) entries = { 0 };

	if (fd < 0 && (errno == ELOOP || errno == ENOTDIR))
		return refuse_append(store, "it is a link or a file, not a directory");
	if (fd < 0 && errno != ENOENT)
		return explain_unusable(errno, store);
	if (fd >= 0 && !snapshot_is_possible(fd) && file_list_directory(fd, &entries) &&
	    entries.count)
		return refuse_append(store, string_list_has(&entries, "{root}") ||
							    string_list_has(&entries, "{kern}")
						    ? "OProfile wrote it"
						    : "it is not an xperf session");
	*dir_fd = take_fd(&fd);
	return NULL;
}

struct error *session_store_stage(struct session_store *store, int *dir_fd)
{
	autofree char *name = xasprintf(STAGED_PREFIX "%d", (int)getpid());

	if (mkdirat(store->samples_fd, name, 0700) != 0)
		return explain_unusable(errno, store);
	store->staged = take(name);
	*dir_fd = file_open_directory(store->samples_fd, store->staged, O_NOFOLLOW);
	return *dir_fd >= 0 ? NULL : explain_unusable(errno, store);
}

static bool exists(const struct session_store *store, const char *name)
{
	struct stat status;

	return fstatat(store->samples_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Hides it at once, so that no reader sees half a session. */
static struct error *discard(struct session_store *store, const char *name)
{
	autofree char *hidden = xasprintf(DISCARDED_PREFIX "%d-%s", (int)getpid(), name);

	TRY(disk_rename(store->samples_fd, name, hidden));
	file_remove_tree(store->samples_fd, hidden);
	return NULL;
}

struct error *session_store_promote(struct session_store *store, const char *old_name)
{
	if (exists(store, "current")) {
		if (exists(store, old_name))
			TRY(discard(store, old_name));
		TRY(disk_rename(store->samples_fd, "current", old_name));
	}
	TRY(disk_rename(store->samples_fd, store->staged, "current"));
	free(take(store->staged));
	store->made_samples = false;
	store->unsynced = true;
	return NULL;
}

struct error *session_store_sync(struct session_store *store)
{
	bool needed = store->unsynced;

	store->unsynced = false;
	return needed ? disk_sync(store->samples_fd, "directory") : NULL;
}

char *session_store_rotated_name(struct session_store *store, uint64_t start_unix_ns)
{
	for (uint64_t ms = start_unix_ns / NS_PER_MS;; ms++) {
		time_t seconds = (time_t)(ms / 1000);
		struct tm utc = { 0 };
		char stamp[32];

		gmtime_r(&seconds, &utc);
		strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", &utc);

		autofree char *name = xasprintf("rotated-%s-%03d", stamp, (int)(ms % 1000));

		if (!exists(store, name))
			return take(name);
	}
}

void session_store_prune(struct session_store *store, uint64_t keep)
{
	scoped(string_list) entries = { 0 };
	uint64_t seen = 0;

	file_list_directory(store->samples_fd, &entries);
	for (size_t i = entries.count; i-- > 0;)
		if (fnmatch(ROTATED_PATTERN, entries.items[i], 0) == 0 && ++seen > keep)
			error_free(discard(store, entries.items[i]));
}

int session_store_fd(const struct session_store *store)
{
	return store->samples_fd;
}
