#include "xperf/profile/store/jobs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "disk.h"
#include "snapshot.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define JOB_PREFIX "job-"
#define RANK_PREFIX "rank-"
#define SAID_PREFIX ".said-"

enum {
	MOST_RANGES_NAMED = 8
};

static struct error *explain_unusable(int errnum, const char *path)
{
	return error_set_remedy(error_from_errno(errnum, "cannot keep a profile in %s", path),
				"give a directory that every rank can write to with --session-dir");
}

/* It may exist already, since every rank does this. */
static int enter_shared(int dir_fd, const char *name)
{
	if (mkdirat(dir_fd, name, 0700) != 0 && errno != EEXIST)
		return -1;
	return file_open_directory(dir_fd, name, O_NOFOLLOW);
}

struct error *rank_place_claim(const char *session_dir, const char *job_id, uint64_t rank,
			       struct rank_place *place)
{
	autoclose int top_fd = -1;
	bool made;

	TRY(disk_make_top(session_dir, &top_fd, &made));

	autofree char *samples = xasprintf("%s/samples", session_dir);
	autofree char *rank_name = xasprintf(RANK_PREFIX "%" PRIu64, rank);
	autoclose int samples_fd = enter_shared(top_fd, "samples");

	if (samples_fd < 0)
		return explain_unusable(errno, session_dir);
	for (unsigned use = 1;; use++) {
		autofree char *job = use == 1 ? xasprintf(JOB_PREFIX "%s", job_id)
					      : xasprintf(JOB_PREFIX "%s.%u", job_id, use);
		autoclose int job_fd = enter_shared(samples_fd, job);

		if (job_fd >= 0 && mkdirat(job_fd, rank_name, 0700) == 0) {
			place->job_path = xasprintf("%s/%s", samples, job);
			place->job = take(job);
			place->rank_name = take(rank_name);
			place->job_fd = take_fd(&job_fd);
			return NULL;
		}
		if (errno != EEXIST)
			return explain_unusable(errno, session_dir);
	}
}

void rank_place_clear(struct rank_place *place)
{
	if (place->job)
		close(place->job_fd);
	free(take(place->job));
	free(take(place->job_path));
	free(take(place->rank_name));
}

struct error *rank_place_open(const struct rank_place *place, int *dir_fd)
{
	*dir_fd = file_open_directory(place->job_fd, place->rank_name, O_NOFOLLOW);
	return *dir_fd >= 0 ? NULL : explain_unusable(errno, place->job_path);
}

void rank_place_abandon(const struct rank_place *place)
{
	autoclose int fd = file_open_directory(place->job_fd, place->rank_name, O_NOFOLLOW);
	scoped(string_list) entries = { 0 };

	if (fd >= 0)
		file_list_directory(fd, &entries);
	vector_for_each(entry, &entries)
		file_remove_tree(fd, *entry);
}

bool rank_place_is_first_to_say(const struct rank_place *place, const char *text)
{
	scoped(buffer) words = { 0 };

	for (; *text; text++)
		if (!isdigit((unsigned char)*text))
			buffer_put_u8(&words, (uint8_t)*text);

	autofree char *name = xasprintf(SAID_PREFIX "%016" PRIx64, hash_text(buffer_text(&words)));

	return mkdirat(place->job_fd, name, 0700) == 0 || errno != EEXIST;
}

struct rank_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
	size_t claimed; /* those that never began too */
};

static void rank_list_clear(struct rank_list *ranks)
{
	vector_clear(ranks);
}

static int compare_ranks(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static char *rank_path(const char *job_path, uint64_t rank)
{
	return xasprintf("%s/" RANK_PREFIX "%" PRIu64, job_path, rank);
}

/* A rank that was killed at once leaves a journal with nothing in it. */
static bool has_begun(const char *path)
{
	autofree char *manifest = xasprintf("%s/" MANIFEST_NAME, path);
	autofree char *journal = xasprintf("%s/" JOURNAL_PREFIX "0", path);
	struct stat status;

	/* In this order, since compaction writes the manifest before it removes the journal. */
	return (stat(journal, &status) == 0 && status.st_size) || stat(manifest, &status) == 0 ||
	       errno == EACCES;
}

static void list_ranks(const char *path, size_t most, struct rank_list *ranks)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(string_list) entries = { 0 };
	uint64_t rank;

	if (fd >= 0)
		file_list_directory(fd, &entries);
	vector_for_each(entry, &entries) {
		if (ranks->count == most || !text_starts_with(*entry, RANK_PREFIX) ||
		    !text_to_u64(*entry + strlen(RANK_PREFIX), &rank))
			continue;

		autofree char *inside = rank_path(path, rank);

		if (strcmp(path_base_name(inside), *entry) != 0)
			continue;
		ranks->claimed++;
		if (has_begun(inside))
			vector_push(ranks, rank);
	}
	vector_sort(ranks, compare_ranks);
}

struct glimpse {
	uint64_t made_unix_ns;
	uint64_t rank_count;
};

/* The times of files change when they are copied, so they serve only for a session that was
 * imported or merged, or cannot be read. */
static struct glimpse glimpse_session(const char *path, bool is_rank)
{
	autoclose int fd = file_open_directory(AT_FDCWD, path, 0);
	scoped(snapshot) snapshot = { 0 };
	owned(error) err = snapshot_take(fd, &snapshot);
	struct stat status = { 0 };

	if (!err && snapshot.description.recordings.count) {
		const struct recording *last = vector_last(&snapshot.description.recordings);

		if (is_rank || (!*last->source && !*last->job))
			return (struct glimpse){ last->start_unix_ns, last->rank_count };
	}
	stat(path, &status);
	return (struct glimpse){ .made_unix_ns = file_written_unix_ns(&status) };
}

struct dated {
	const char *name;
	uint64_t made_unix_ns;
};

struct history {
	VECTOR(struct dated) entries; /* newest first */
	struct string_list names;
};

static void history_clear(struct history *history)
{
	vector_clear(&history->entries);
	string_list_clear(&history->names);
}

static int newest_first(const void *left, const void *right)
{
	const struct dated *a = left;
	const struct dated *b = right;

	return a->made_unix_ns != b->made_unix_ns ? COMPARE(b->made_unix_ns, a->made_unix_ns)
						  : strcmp(a->name, b->name);
}

static bool abbreviates(const char *start, const char *name)
{
	return text_starts_with(name, start) && strchr("-.", name[strlen(start)]);
}

/* Those whose names begin with `start`, and in which some rank began. */
static void add_jobs(struct history *history, const char *session_dir, const char *start)
{
	vector_for_each(name, &history->names) {
		autofree char *path = xasprintf("%s/samples/%s", session_dir, *name);
		scoped(rank_list) ranks = { 0 };

		if (abbreviates(start, *name))
			list_ranks(path, 1, &ranks);
		if (!ranks.count)
			continue;

		autofree char *first = rank_path(path, ranks.items[0]);

		vector_push(&history->entries,
			    (struct dated){ *name, glimpse_session(first, true).made_unix_ns });
	}
}

static void add_plain_sessions(struct history *history, const char *session_dir)
{
	static const char *const names[] = { "current", "previous" };
	uint64_t latest_ns = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		autofree char *path = xasprintf("%s/samples/%s", session_dir, names[i]);

		if (!string_list_has(&history->names, names[i]))
			continue;

		uint64_t made_ns = glimpse_session(path, false).made_unix_ns;

		latest_ns = MIN(latest_ns, made_ns);
		vector_push(&history->entries, (struct dated){ names[i], latest_ns });
	}
}

static bool is_job(const char *path)
{
	scoped(rank_list) ranks = { 0 };

	list_ranks(path, 1, &ranks);
	return ranks.claimed;
}

struct error *session_or_job_locate(const char *session_dir, const char *name, char **path)
{
	scoped(history) history = { 0 };

	if (*name == '.' || *name == '/') {
		session_dir = name;
		name = "current";
	} else if (!session_dir) {
		session_dir = DEFAULT_SESSION_DIR;
	}

	bool is_current = strcmp(name, "current") == 0;
	size_t age = strcmp(name, "previous") == 0;

	if (is_current && is_job(session_dir)) {
		*path = xstrdup(session_dir);
		return NULL;
	}
	session_list(session_dir, &history.names);
	if (is_current || age) {
		add_jobs(&history, session_dir, "job");
		if (history.entries.count)
			add_plain_sessions(&history, session_dir);
	} else if (text_starts_with(name, JOB_PREFIX) && !string_list_has(&history.names, name)) {
		add_jobs(&history, session_dir, name);
	}
	vector_sort(&history.entries, newest_first);
	return session_locate(session_dir,
			      age < history.entries.count ? history.entries.items[age].name : name,
			      path);
}

static void note_missing(const char *path, const struct rank_list *ranks, uint64_t rank_count,
			 struct string_list *notes)
{
	scoped(string_list) ranges = { 0 };
	uint64_t missing = 0;
	uint64_t next = 0;

	for (size_t i = 0; i <= ranks->count; i++) {
		uint64_t end = i < ranks->count ? ranks->items[i] : rank_count;

		if (end > next) {
			missing += end - next;
			if (ranges.count >= MOST_RANGES_NAMED)
				note_add(&ranges, "...");
			else if (end - next == 1)
				string_list_add(&ranges, "%" PRIu64, next);
			else
				string_list_add(&ranges, "%" PRIu64 "-%" PRIu64, next, end - 1);
		}
		next = end + 1;
	}

	autofree char *listed = string_list_join(&ranges, ", ");

	if (missing)
		note_add(notes,
			 "%s has %zu of %" PRIu64 " ranks: rank%s %s recorded nothing there; if "
			 "every rank ran xperf, check that all nodes share that directory",
			 path, ranks->count, ranks->count + missing, missing > 1 ? "s" : "",
			 listed);
}

struct error *job_expand(const char *path, struct string_list *paths, struct string_list *notes)
{
	scoped(rank_list) ranks = { 0 };

	list_ranks(path, SIZE_MAX, &ranks);
	if (!ranks.claimed) {
		string_list_add(paths, "%s", path);
		return NULL;
	}
	if (!ranks.count)
		return error_set_remedy(error_new("no rank of %s recorded anything", path),
					"see the job's output for the reason");
	vector_for_each(rank, &ranks) {
		autofree char *inside = rank_path(path, *rank);

		string_list_add(paths, "%s", inside);
	}
	note_missing(path, &ranks, glimpse_session(*vector_last(paths), true).rank_count, notes);
	return NULL;
}
