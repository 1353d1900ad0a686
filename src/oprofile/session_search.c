#include "xperf/oprofile/session_search.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "xperf/base/file.h"
#include "xperf/oprofile/session/reader.h"
#include "xperf/profile/store/jobs.h"

#define MOST_ATTEMPTS 5 /* at reading sessions that a recorder is rotating */

static bool is_excluded(const struct session_search *search, const char *name)
{
	vector_for_each(pattern, search->excluded)
		if (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

/* The real paths of the sessions so far, since one that is named twice counts once. */
struct finder {
	const struct session_search *search;
	struct found_sessions *found;
	struct string_pool seen;
	struct string_list notes;
};

static void finder_clear(struct finder *finder)
{
	string_pool_clear(&finder->seen);
	string_list_clear(&finder->notes);
}

static struct error *add_path(struct finder *finder, const char *path)
{
	struct found_sessions *found = finder->found;
	scoped(string_list) sessions = { 0 };
	size_t before = found->paths.count;

	TRY(job_expand(path, &sessions, &finder->notes));
	vector_for_each(session, &sessions) {
		autofree char *real_path = realpath(*session, NULL);

		if (string_pool_number(&finder->seen, real_path ? real_path : *session) ==
		    found->paths.count)
			string_list_add(&found->paths, "%s", *session);
	}
	if (found->paths.count > before)
		string_list_add(&found->chosen, "%s", path);
	return NULL;
}

/* As typed, "current" may mean a job; as the match of a pattern, it is the directory. */
static struct error *add_name(struct finder *finder, const char *name, bool as_typed)
{
	autofree char *path = NULL;

	if (is_excluded(finder->search, name))
		return NULL;
	if (session_name_is_path(name) && oprofile_is_session(name))
		return add_path(finder, name);
	TRY((as_typed ? session_or_job_locate : session_locate)(finder->search->directory, name,
								&path));
	return add_path(finder, path);
}

/* A recorder may rename or remove the session at any moment. */
static struct error *add_match(struct finder *finder, const char *name)
{
	struct found_sessions *found = finder->found;
	autofree char *path =
		xasprintf("%s/samples/%s", finder->search->directory ?: DEFAULT_SESSION_DIR, name);
	size_t before = found->chosen.count;
	owned(error) err = add_name(finder, name, false);

	if (found->chosen.count > before)
		string_list_add(&found->matched, "%s", *vector_last(&found->chosen));
	return err && file_is_directory(AT_FDCWD, path) ? add_name(finder, name, false) : NULL;
}

/* What matches no session is taken as a name, so that locating it says which there are. */
static struct error *add_pattern(struct finder *finder, const char *pattern)
{
	scoped(string_list) existing = { 0 };
	bool matched = false;

	if (strpbrk(pattern, "*?["))
		session_list(finder->search->directory, &existing);
	vector_for_each(name, &existing) {
		if (fnmatch(pattern, *name, 0) != 0)
			continue;
		matched = true;
		TRY(add_match(finder, *name));
	}
	return matched ? NULL : add_name(finder, pattern, true);
}

static void note_idle_exclusions(struct finder *finder)
{
	const struct string_list *patterns = finder->search->excluded;
	scoped(string_list) existing = { 0 };

	if (patterns->count)
		session_list(finder->search->directory, &existing);
	vector_for_each(pattern, patterns) {
		bool matches = string_list_has(finder->search->names, *pattern);

		vector_for_each(name, &existing)
			matches |= strcmp(*pattern, *name) == 0 || fnmatch(*pattern, *name, 0) == 0;
		if (!matches)
			note_add(&finder->notes, "session-exclude: no session matches '%s'",
				 *pattern);
	}
}

static struct error *find_once(const struct session_search *search, struct found_sessions *found)
{
	scoped(finder) finder = { .search = search, .found = found };

	found_sessions_clear(found);
	if (!search->names->count)
		TRY(add_name(&finder, "current", true));
	vector_for_each(pattern, search->names)
		TRY(add_pattern(&finder, *pattern));
	note_idle_exclusions(&finder);
	vector_for_each(note, &finder.notes)
		string_list_add(search->notes, "%s", *note);
	return NULL;
}

struct error *session_search_find(const struct session_search *search, struct found_sessions *found)
{
	/* All that a pattern matched may have been removed, and others have taken their place. */
	for (int attempt = 0; attempt < MOST_ATTEMPTS && !found->paths.count; attempt++)
		TRY(find_once(search, found));
	return NULL;
}

void found_sessions_clear(struct found_sessions *found)
{
	string_list_clear(&found->chosen);
	string_list_clear(&found->paths);
	string_list_clear(&found->matched);
}

static struct error *read_session(const char *path, enum session_detail detail,
				  struct profile *profile)
{
	return oprofile_is_session(path) ? oprofile_session_read(path, profile)
					 : session_read(path, detail, profile);
}

struct error *found_sessions_read_one(const struct found_sessions *found, const char *path,
				      enum session_detail detail, struct profile *profile,
				      struct string_list *notes)
{
	for (int attempt = 1;; attempt++) {
		owned(error) err = read_session(path, detail, profile);

		if (!err || error_errno(err) != ENOENT || attempt == MOST_ATTEMPTS)
			return take(err);
		/* After a rotation, "current" is there again. */
		if (string_list_has(&found->matched, path) && !file_is_directory(AT_FDCWD, path)) {
			string_list_add(notes,
					"%s was removed while it was being read, and is left out",
					path);
			return NULL;
		}
	}
}

static void drop_paths(struct string_list *paths, const struct string_list *dropped)
{
	vector_for_each(path, paths)
		if (string_list_has(dropped, *path))
			free(take(*path));
	vector_keep_if(path, paths, *path);
}

static struct error *read_sessions(struct found_sessions *found, enum session_detail detail,
				   struct profile *profile, struct string_list *notes)
{
	const struct description *description = &profile->description;
	scoped(string_list) removed = { 0 };

	vector_for_each(path, &found->paths) {
		size_t before = description->recordings.count;
		owned(error) err = found_sessions_read_one(found, *path, detail, profile, notes);

		if (!err && description->recordings.count == before &&
		    !file_is_directory(AT_FDCWD, *path))
			string_list_add(&removed, "%s", *path);
		if (!err)
			continue;

		/* One rank that cannot be read leaves the others worth seeing. */
		bool is_rank = !string_list_has(&found->chosen, *path);
		bool is_last_chance = path == vector_last(&found->paths) && !before;

		if (!is_rank || is_last_chance)
			return take(err);
		note_error(&profile->damage, take(err));
	}
	drop_paths(&found->chosen, &removed);
	drop_paths(&found->paths, &removed);
	return NULL;
}

struct error *session_search_read(const struct session_search *search, struct found_sessions *found,
				  enum session_detail detail, struct profile *profile)
{
	TRY(read_sessions(found, detail, profile, search->notes));
	for (int attempt = 1; attempt < MOST_ATTEMPTS && !found->paths.count; attempt++) {
		TRY(find_once(search, found));
		TRY(read_sessions(found, detail, profile, search->notes));
	}
	if (!found->paths.count)
		return error_set_remedy(
			error_new("the sessions were removed before they could be read"),
			"record with a greater --keep");
	return NULL;
}
