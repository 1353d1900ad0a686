#include "profile_input.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "xperf/analyze/names/spins.h"
#include "xperf/base/file.h"
#include "xperf/base/heap.h"
#include "xperf/base/text.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/host/limits.h"
#include "xperf/profile/model/anonymous.h"
#include "xperf/profile/store/jobs.h"

#define ARCHIVE_TAG "archive:"
#define SYSTEM_SESSION_DIR "/var/lib/oprofile"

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
	string_list_add(&input->directories, "%s%.*s", session_name_is_path(word) ? "" : "./",
			length, word);
	return true;
}

bool profile_input_add_name(struct profile_input *input, const char *word)
{
	bool has_one_directory = !input->session_dir && input->directories.count == 1;
	const char *place = has_one_directory ? input->directories.items[0] : input->session_dir;
	autofree char *path = NULL;

	if (input->as_oprofile || session_name_is_path(word) || strpbrk(word, ":/"))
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

/* Session names beside one directory are of that directory. Otherwise each is a session's path. */
static void place_directories(struct profile_input *input)
{
	bool has_names = false;

	vector_for_each(name, &input->selection.sessions)
		has_names |= !session_name_is_path(*name);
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
		if (!session_name_is_path(*name))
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

static struct error *refuse_perf_files(const struct string_list *words)
{
	vector_for_each(word, words)
		if (perf_is_recording(*word))
			return error_set_remedy(
				error_new("%s is perf's, and must be imported first", *word),
				"give it to 'xperf import', and leave it out here");
	return NULL;
}

static struct session_search search_of(const struct profile_input *input, struct string_list *notes)
{
	return (struct session_search){ .directory = input->session_dir,
					.names = &input->selection.sessions,
					.excluded = &input->selection.excluded_sessions,
					.notes = notes };
}

struct error *profile_input_locate(struct profile_input *input)
{
	scoped(string_list) notes = { 0 };

	TRY(refuse_perf_files(&input->selection.files));
	TRY(refuse_perf_files(&input->selection.sessions));

	place_directories(input);
	TRY(choose_directory(input));

	struct session_search search = search_of(input, &notes);
	struct error *err = session_search_find(&search, &input->sessions);

	print_notes(&notes);
	if (err && !search.names->count && !search.directory && perf_is_recording("perf.data"))
		error_set_remedy(err, "to read the perf.data here, run 'xperf import' first");
	TRY(err);
	if (!input->sessions.paths.count)
		return error_set_remedy(error_new("session-exclude: leaves no session"),
					"choose some with session:NAME, or all with 'session:*'");
	return NULL;
}

struct error *profile_input_read(const struct profile_input *input, const char *path,
				 enum session_detail detail, struct profile *profile)
{
	scoped(string_list) notes = { 0 };
	struct error *err =
		found_sessions_read_one(&input->sessions, path, detail, profile, &notes);

	print_notes(&notes);
	return err;
}

/* What would need less memory, while the sessions are read and afterwards. */
#define WITHOUT_STACKS \
	"'xperf report -l' reads no stacks; for those, record for less time or with a lower -F"
#define FEWER_SESSIONS "name fewer sessions, or record without -t and -c"
#define FEWER_STACKS                                                                             \
	"choose fewer stacks with --time or --focus, give --tree a threshold with -t 1, or use " \
	"'xperf report -l'"
#define FEWER_ROWS "choose fewer samples with --time, or leave out -d, -g and --inline"

static struct error *read_sessions(struct profile_input *input, enum session_detail detail,
				   struct string_list *notes)
{
	struct session_search search = search_of(input, notes);

	profile_free(input->profile);
	input->profile = profile_new();
	set_out_of_memory_remedy(detail == SESSION_STACKS ? WITHOUT_STACKS : FEWER_SESSIONS);
	TRY(session_search_read(&search, &input->sessions, detail, input->profile));
	set_out_of_memory_remedy(detail == SESSION_STACKS ? FEWER_STACKS : FEWER_ROWS);
	return NULL;
}

static bool has_waits(const struct profile *profile)
{
	vector_for_each(event, &profile->description.events)
		if (event_is_wall_timer(event))
			return true;
	return false;
}

static struct error *load(struct profile_input *input, enum session_detail detail,
			  bool finds_waiters)
{
	scoped(string_list) notes = { 0 };

	if (input->selection.focus.count)
		detail = SESSION_STACKS;
	TRY(profile_input_locate(input));
	heap_prefer_huge_pages();
	/* A query keeps every binary that it reads open. */
	limit_raise(RLIMIT_NOFILE, 0);

	struct error *err = read_sessions(input, detail, &notes);

	print_notes(&notes);
	TRY(err);
	if (input->as_oprofile) {
		anonymous_split_by_mapping(input->profile);
		return NULL;
	}
	/* Only the profile can tell whether its stacks are needed after all. */
	if (detail != SESSION_STACKS &&
	    ((finds_waiters && has_waits(input->profile)) || spins_need_stacks(input->profile) ||
	     frame_view_needs_stacks(input->profile, input->frames)))
		return read_sessions(input, SESSION_STACKS, &notes);
	return NULL;
}

struct error *profile_input_load(struct profile_input *input, enum session_detail detail)
{
	return load(input, detail, false);
}

struct error *profile_input_load_waits(struct profile_input *input)
{
	return load(input, SESSION_LEAVES, true);
}

struct analysis *profile_input_analysis(const struct profile_input *input,
					const struct file_search *search, struct string_list *notes)
{
	struct file_search with_archive = *search;

	with_archive.archive = input->selection.archive ?: search->archive;
	with_archive.kept_builds = !input->as_oprofile;
	if (!input->as_oprofile)
		spins_mark(input->profile, &with_archive);
	frame_view_apply(input->profile, input->frames);
	return analysis_new(input->profile, &with_archive, notes);
}

void profile_input_clear(struct profile_input *input)
{
	selection_clear(&input->selection);
	string_list_clear(&input->directories);
	found_sessions_clear(&input->sessions);
	profile_free(take(input->profile));
	free(take(input->found_dir));
}
