#include "profile_input.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "xperf/base/file.h"
#include "xperf/base/heap.h"
#include "xperf/base/text.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/host/limits.h"
#include "xperf/oprofile/session/reader.h"
#include "xperf/profile/model/anonymous.h"
#include "xperf/profile/store/jobs.h"

#define ARCHIVE_TAG "archive:"
#define SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define MOST_ATTEMPTS 5 /* at reading sessions that a recorder is rotating */

/* As opposed to the name of a session. */
static bool is_path(const char *word)
{
	return *word == '.' || *word == '/';
}

bool profile_input_add_directory(struct profile_input *input, const char *word)
{
	bool is_tagged = text_starts_with(word, ARCHIVE_TAG) && word[strlen(ARCHIVE_TAG)];
	const char *path = is_tagged ? word + strlen(ARCHIVE_TAG) : word;
	autofree char *archived = xasprintf("%s" SYSTEM_SESSION_DIR "/samples", path);

	if (!input->selection.archive && (is_tagged || file_is_directory(AT_FDCWD, archived))) {
		input->selection.archive = xstrdup(path);
		return true;
	}
	if (!file_is_directory(AT_FDCWD, word))
		return false;

	int length = (int)strlen(word);

	/* Completion in a shell leaves a slash. */
	while (length > 1 && word[length - 1] == '/')
		length--;
	string_list_add(&input->directories, "%s%.*s", is_path(word) ? "" : "./", length, word);
	return true;
}

bool profile_input_add_name(struct profile_input *input, const char *word)
{
	bool has_one_directory = !input->session_dir && input->directories.count == 1;
	const char *place = has_one_directory ? input->directories.items[0] : input->session_dir;
	autofree char *path = NULL;

	if (input->as_oprofile || is_path(word) || strpbrk(word, ":/"))
		return false;

	owned(error) absence = session_or_job_locate(place, word, &path);

	if (absence && strcmp(word, "current") != 0 && strcmp(word, "previous") != 0)
		return false;
	string_list_add(&input->selection.sessions, "%s", word);
	return true;
}

struct error *profile_input_add_word(struct profile_input *input, const char *word)
{
	if (profile_input_add_directory(input, word) || profile_input_add_name(input, word))
		return NULL;
	if (text_ends_with(word, "/") && !strchr(word, ':'))
		return error_new("there is no directory %s", word);
	return selection_add_word(&input->selection, word);
}

bool holds_sessions(const char *directory)
{
	autofree char *path = NULL;
	owned(error) absence = session_or_job_locate(directory, "current", &path);

	return !absence;
}

struct error *profile_input_select(struct profile_input *input, const struct arguments *arguments)
{
	input->as_oprofile = arguments->as_oprofile;
	for (size_t i = 0; i < arguments->operand_count; i++)
		TRY(profile_input_add_word(input, arguments->operands[i]));
	return NULL;
}

static bool is_excluded(const struct selection *selection, const char *name)
{
	vector_for_each(pattern, &selection->excluded_sessions)
		if (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, 0) == 0)
			return true;
	return false;
}

/* Session names beside one directory are of that directory. Otherwise each is a session's path. */
static void place_directories(struct profile_input *input)
{
	bool has_names = false;

	vector_for_each(name, &input->selection.sessions)
		has_names |= !is_path(*name);
	if (has_names && input->directories.count == 1 && !input->session_dir) {
		input->session_dir = input->directories.items[0];
		return;
	}
	vector_for_each(directory, &input->directories)
		string_list_add(&input->selection.sessions, "%s", *directory);
}

static struct error *enter_archive(struct profile_input *input)
{
	const char *archive = input->selection.archive;
	autofree char *given =
		xasprintf("%s/%s/samples", archive, input->session_dir ? input->session_dir : "");

	input->found_dir = input->session_dir && file_is_directory(AT_FDCWD, given)
				   ? xasprintf("%s/%s", archive, input->session_dir)
				   : xasprintf("%s" SYSTEM_SESSION_DIR, archive);
	input->session_dir = input->found_dir;
	if (file_is_directory(AT_FDCWD, input->session_dir))
		return NULL;

	struct error *err = error_new("%s is not an archive", archive);

	error_set_cause(err, "there is no directory %s", input->session_dir);
	return error_set_remedy(err, "give a directory that 'xperf archive' or oparchive wrote");
}

static bool names_only_paths(const struct selection *selection)
{
	vector_for_each(name, &selection->sessions)
		if (!is_path(*name))
			return false;
	return selection->sessions.count;
}

static struct error *choose_directory(struct profile_input *input)
{
	bool was_given = input->session_dir;

	if (input->selection.archive)
		TRY(enter_archive(input));
	if (!input->as_oprofile || was_given || names_only_paths(&input->selection))
		return NULL;
	if (!input->session_dir) {
		input->found_dir = realpath(DEFAULT_SESSION_DIR, NULL);
		input->session_dir = input->found_dir ? input->found_dir : SYSTEM_SESSION_DIR;
	}

	autofree char *shown = text_printable(input->session_dir);

	if (!input->is_quiet)
		fprintf(stderr, "Using %s/samples/ for %s\n", shown,
			input->using_ending ? input->using_ending : "samples directory.");
	return NULL;
}

/* The real paths of the sessions so far, since one that is named twice counts once. */
struct search {
	struct profile_input *input;
	struct string_pool seen;
	struct string_list notes;
};

static void search_clear(struct search *search)
{
	string_pool_clear(&search->seen);
	string_list_clear(&search->notes);
}

static struct error *add_path(struct search *search, const char *path)
{
	struct profile_input *input = search->input;
	scoped(string_list) sessions = { 0 };
	size_t before = input->paths.count;

	TRY(job_expand(path, &sessions, &search->notes));
	vector_for_each(session, &sessions) {
		autofree char *real_path = realpath(*session, NULL);

		if (string_pool_number(&search->seen, real_path ? real_path : *session) ==
		    input->paths.count)
			string_list_add(&input->paths, "%s", *session);
	}
	if (input->paths.count > before)
		string_list_add(&input->chosen, "%s", path);
	return NULL;
}

/* As typed, "current" may mean a job; as the match of a pattern, it is the directory. */
static struct error *add_name(struct search *search, const char *name, bool as_typed)
{
	autofree char *path = NULL;

	if (is_excluded(&search->input->selection, name))
		return NULL;
	if (is_path(name) && oprofile_is_session(name))
		return add_path(search, name);
	TRY((as_typed ? session_or_job_locate : session_locate)(search->input->session_dir, name,
								&path));
	return add_path(search, path);
}

/* A recorder may rename or remove the session at any moment. */
static struct error *add_match(struct search *search, const char *name)
{
	struct profile_input *input = search->input;
	autofree char *path =
		xasprintf("%s/samples/%s", input->session_dir ?: DEFAULT_SESSION_DIR, name);
	size_t before = input->chosen.count;
	owned(error) err = add_name(search, name, false);

	if (input->chosen.count > before)
		string_list_add(&input->matched, "%s", *vector_last(&input->chosen));
	return err && file_is_directory(AT_FDCWD, path) ? add_name(search, name, false) : NULL;
}

/* What matches no session is taken as a name, so that locating it says which there are. */
static struct error *add_pattern(struct search *search, const char *pattern)
{
	scoped(string_list) existing = { 0 };
	bool matched = false;

	if (strpbrk(pattern, "*?["))
		session_list(search->input->session_dir, &existing);
	vector_for_each(name, &existing) {
		if (fnmatch(pattern, *name, 0) != 0)
			continue;
		matched = true;
		TRY(add_match(search, *name));
	}
	return matched ? NULL : add_name(search, pattern, true);
}

static struct error *refuse_perf_files(const struct string_list *words)
{
	vector_for_each(word, words)
		if (perf_is_recording(*word))
			return error_set_remedy(
				error_new("%s is perf's, and must be imported first", *word),
				"give it to 'xperf import', and leave it out here");
	return NULL;
}

static struct error *add_default(struct search *search)
{
	struct error *err = add_name(search, "current", true);

	if (err && !search->input->session_dir && perf_is_recording("perf.data"))
		error_set_remedy(err, "to read the perf.data here, run 'xperf import' first");
	return err;
}

static void note_idle_exclusions(struct search *search)
{
	const struct string_list *patterns = &search->input->selection.excluded_sessions;
	scoped(string_list) existing = { 0 };

	if (patterns->count)
		session_list(search->input->session_dir, &existing);
	vector_for_each(pattern, patterns) {
		bool matches = string_list_has(&search->input->selection.sessions, *pattern);

		vector_for_each(name, &existing)
			matches |= strcmp(*pattern, *name) == 0 || fnmatch(*pattern, *name, 0) == 0;
		if (!matches)
			note_add(&search->notes, "session-exclude: no session matches '%s'",
				 *pattern);
	}
}

static struct error *find_sessions(struct profile_input *input)
{
	scoped(search) search = { .input = input };

	string_list_clear(&input->chosen);
	string_list_clear(&input->paths);
	string_list_clear(&input->matched);
	if (!input->selection.sessions.count)
		TRY(add_default(&search));
	vector_for_each(pattern, &input->selection.sessions)
		TRY(add_pattern(&search, *pattern));
	note_idle_exclusions(&search);
	print_notes(&search.notes);
	return NULL;
}

struct error *profile_input_locate(struct profile_input *input)
{
	TRY(refuse_perf_files(&input->selection.files));
	TRY(refuse_perf_files(&input->selection.sessions));

	place_directories(input);
	TRY(choose_directory(input));
	/* All that a pattern matched may have been removed, and others have taken their place. */
	for (int attempt = 0; attempt < MOST_ATTEMPTS && !input->paths.count; attempt++)
		TRY(find_sessions(input));
	if (!input->paths.count)
		return error_set_remedy(error_new("session-exclude: leaves no session"),
					"choose some with session:NAME, or all with 'session:*'");
	return NULL;
}

static struct error *read_session(const char *path, enum session_detail detail,
				  struct profile *profile)
{
	return oprofile_is_session(path) ? oprofile_session_read(path, profile)
					 : session_read(path, detail, profile);
}

struct error *profile_input_read(const struct profile_input *input, const char *path,
				 enum session_detail detail, struct profile *profile)
{
	for (int attempt = 1;; attempt++) {
		owned(error) err = read_session(path, detail, profile);

		if (!err || error_errno(err) != ENOENT || attempt == MOST_ATTEMPTS)
			return take(err);
		/* After a rotation, "current" is there again. */
		if (string_list_has(&input->matched, path) && !file_is_directory(AT_FDCWD, path)) {
			print_note("%s was removed while it was being read, and is left out", path);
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

static struct error *read_sessions(struct profile_input *input, enum session_detail detail)
{
	const struct description *description = &input->profile->description;
	scoped(string_list) removed = { 0 };

	vector_for_each(path, &input->paths) {
		size_t before = description->recordings.count;
		owned(error) err = profile_input_read(input, *path, detail, input->profile);

		if (!err && description->recordings.count == before &&
		    !file_is_directory(AT_FDCWD, *path))
			string_list_add(&removed, "%s", *path);
		if (!err)
			continue;

		/* One rank that cannot be read leaves the others worth seeing. */
		bool is_rank = !string_list_has(&input->chosen, *path);
		bool is_last_chance = path == vector_last(&input->paths) && !before;

		if (!is_rank || is_last_chance)
			return take(err);
		note_error(&input->profile->damage, take(err));
	}
	drop_paths(&input->chosen, &removed);
	drop_paths(&input->paths, &removed);
	return NULL;
}

struct error *profile_input_load(struct profile_input *input, enum session_detail detail)
{
	TRY(profile_input_locate(input));
	heap_prefer_huge_pages();
	/* A query keeps every binary that it reads open. */
	limit_raise(RLIMIT_NOFILE, 0);
	input->profile = profile_new();
	TRY(read_sessions(input, detail));
	for (int attempt = 1; attempt < MOST_ATTEMPTS && !input->paths.count; attempt++) {
		TRY(find_sessions(input));
		TRY(read_sessions(input, detail));
	}
	if (!input->paths.count)
		return error_set_remedy(
			error_new("the sessions were removed before they could be read"),
			"record with a greater --keep");
	if (input->as_oprofile)
		anonymous_split_by_mapping(input->profile);
	return NULL;
}

struct analysis *profile_input_analysis(const struct profile_input *input,
					const struct file_search *search, struct string_list *notes)
{
	struct file_search with_archive = *search;

	with_archive.archive = input->selection.archive ?: search->archive;
	return analysis_new(input->profile, &with_archive, notes);
}

void profile_input_clear(struct profile_input *input)
{
	selection_clear(&input->selection);
	string_list_clear(&input->directories);
	string_list_clear(&input->chosen);
	string_list_clear(&input->paths);
	string_list_clear(&input->matched);
	profile_free(take(input->profile));
	free(take(input->found_dir));
}
