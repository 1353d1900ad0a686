#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/profile_input.h"
#include "xperf/analyze/listing/needed_files.h"
#include "xperf/base/confined.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define ARCHIVED_SAMPLES "/var/lib/oprofile/samples"

extern const struct command archive_command;

/* All zero is empty. */
struct archive {
	struct needed_files files;
	struct string_list sessions; /* their names in the archive */
	struct string_list originals; /* the real path of each */
};

static void archive_clear(struct archive *archive)
{
	needed_files_clear(&archive->files);
	string_list_clear(&archive->sessions);
	string_list_clear(&archive->originals);
}

/* Only regular files and directories belong to a session; a link could lead anywhere. */
static struct error *add_tree(struct archive *archive, const char *original, const char *name)
{
	scoped(string_list) pending = { 0 };
	struct stat status;

	string_list_add(&pending, "%s", original);
	for (size_t i = 0; i < pending.count; i++) {
		const char *found_at = pending.items[i];
		autofree char *path =
			xasprintf(ARCHIVED_SAMPLES "/%s%s", name, found_at + strlen(original));
		scoped(string_list) names = { 0 };

		if (lstat(found_at, &status) != 0)
			return error_from_errno(errno, "cannot read %s", found_at);
		if (S_ISREG(status.st_mode))
			needed_files_add(&archive->files, found_at, path);
		if (!S_ISDIR(status.st_mode))
			continue;

		autoclose int fd = file_open_directory(AT_FDCWD, found_at, O_NOFOLLOW);

		if (fd < 0 || !file_list_directory(fd, &names))
			return error_from_errno(errno, "cannot read %s", found_at);
		vector_for_each(entry, &names)
			string_list_add(&pending, "%s/%s", found_at, *entry);
	}
	return NULL;
}

/* What OProfile keeps outside a session's own directory, by the way there from `samples`. */
static void add_companions(struct archive *archive, const char *original)
{
	static const char *const ways[] = { "operf.log", "../abi", "../../../../proc/kallsyms" };
	autofree char *samples = xstrndup(original, (size_t)(path_base_name(original) - original));
	/* A list of symbols counts only in another archive: the running kernel may be another. */
	bool is_archived = text_ends_with(samples, ARCHIVED_SAMPLES "/") &&
			   strcmp(samples, ARCHIVED_SAMPLES "/") != 0;
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(ways) - !is_archived; i++) {
		autofree char *way = xasprintf("%s%s", samples, ways[i]);
		autofree char *found_at = path_confine(way);
		autofree char *path = xasprintf(ARCHIVED_SAMPLES "/%s", ways[i]);

		if (lstat(found_at, &status) == 0 && S_ISREG(status.st_mode))
			needed_files_add(&archive->files, found_at, path);
	}
}

static struct error *add_session(struct archive *archive, const char *path)
{
	autofree char *original = realpath(path, NULL);

	if (!original)
		return error_from_errno(errno, "cannot read the session %s", path);
	string_list_add(&archive->originals, "%s", original);
	note_add(&archive->sessions, "%s", path_base_name(original));
	for (int number = 2; archive->sessions.count < archive->originals.count; number++)
		note_add(&archive->sessions, "%s-%d", path_base_name(original), number);
	if (archive->sessions.count == 1)
		add_companions(archive, original);
	return add_tree(archive, original, *vector_last(&archive->sessions));
}

static struct error *gather(struct profile_input *input, const struct file_search *search,
			    struct archive *archive)
{
	scoped(string_list) notes = { 0 };

	/* That view has every frame that is in a file. */
	input->frames = FRAMES_NATIVE;
	TRY(profile_input_load(input, SESSION_STACKS));
	vector_for_each(line, &input->profile->damage)
		print_note("the profile is partial: %s", *line);

	owned(analysis) analysis = profile_input_analysis(input, search, &notes);
	struct error *err = query_needed_files(analysis, &input->selection, &archive->files);

	print_notes(&notes);
	vector_for_each(path, &input->sessions.chosen)
		err = err ?: add_session(archive, *path);
	return err;
}

static struct error *refuse_own_sessions(const struct archive *archive, const char *directory)
{
	autofree char *real_directory = realpath(directory, NULL);
	autofree char *samples = xasprintf("%s" ARCHIVED_SAMPLES "/", real_directory ?: directory);

	vector_for_each(original, &archive->originals)
		if (text_starts_with(*original, samples))
			return error_set_remedy(
				error_new("%s is in that archive already", *original),
				"give -o another directory");
	return NULL;
}

/* Lists the paths of the files that it has copied to under `stage`. */
static struct error *stage_files(const struct archive *archive, const struct confined *tree,
				 const char *stage, struct string_list *staged, uint64_t *bytes)
{
	struct stat status;

	vector_for_each(file, &archive->files) {
		autoclose int fd = file_open_regular(AT_FDCWD, file->found_at, 0);
		autofree char *copy = xasprintf("%s/%zu", stage, staged->count);

		if (fd < 0 || fstat(fd, &status) != 0)
			return error_from_errno(errno, "cannot read %s", file->found_at);
		*bytes += (uint64_t)status.st_size;
		if (confined_holds(tree, file->path, fd))
			continue;
		TRY(confined_copy(tree, copy, fd));
		string_list_add(staged, "%s", file->path);
	}
	return NULL;
}

static struct error *place_files(const struct archive *archive, const struct confined *tree,
				 const char *stage, const struct string_list *staged)
{
	/* What is left of an earlier session of the same name would be mixed with the new one. */
	vector_for_each(name, &archive->sessions) {
		autofree char *path = xasprintf(ARCHIVED_SAMPLES "/%s", *name);

		TRY(confined_remove(tree, path));
	}
	for (size_t i = 0; i < staged->count; i++) {
		autofree char *copy = xasprintf("%s/%zu", stage, i);

		TRY(confined_move(tree, copy, staged->items[i]));
	}
	return NULL;
}

/* All is copied before anything is replaced, so a full disk leaves an earlier archive whole. */
static struct error *write_archive(const struct archive *archive, const char *directory,
				   uint64_t *bytes)
{
	autofree char *stage = xasprintf("/.staged-%d", getpid());
	scoped(string_list) staged = { 0 };
	owned(confined) tree = NULL;

	TRY(confined_open(directory, &tree));
	TRY(refuse_own_sessions(archive, directory));

	struct error *err = stage_files(archive, tree, stage, &staged, bytes)
				    ?: place_files(archive, tree, stage, &staged);

	error_free(confined_remove(tree, stage));
	return err;
}

static void say_how_to_read(const struct archive *archive, const char *directory, uint64_t bytes)
{
	autofree char *names = string_list_join(&archive->sessions, ",");
	autofree char *place = xasprintf("archive:%s", directory);
	autofree char *sessions = xasprintf("session:%s", names);
	const char *const words[] = { "xperf", "annotate", place,
				      strcmp(names, "current") == 0 ? NULL : sessions, NULL };
	autofree char *command = text_command_line(words);

	print_note("archived %zu files, %.*f MiB, without the sources; try: %s",
		   archive->files.count, bytes < MIB ? 3 : 1, (double)bytes / MIB, command);
}

static int list_files(const struct archive *archive)
{
	vector_for_each(file, &archive->files) {
		autofree char *safe = text_printable(file->found_at);

		puts(safe);
	}
	return finish_output(stdout, "the list");
}

static int make_archive(struct profile_input *input, const struct file_search *search,
			const char *directory)
{
	scoped(archive) archive = { 0 };
	struct error *err = gather(input, search, &archive);
	uint64_t bytes = 0;

	if (!err && !directory)
		return list_files(&archive);
	err = err ?: write_archive(&archive, directory, &bytes);
	if (err)
		return fail(err, EXIT_FAILURE);
	if (!input->as_oprofile)
		say_how_to_read(&archive, directory, bytes);
	return EXIT_SUCCESS;
}

static int run_archive(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(search_flags) flags = { 0 };
	scoped(file_search) places = { 0 };
	scoped(profile_input) input = { .using_ending = "session-dir" };
	const char *directory = NULL;
	int only_list = 0;
	int exclude_dependent = 0;
	struct poptOption search[SEARCH_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "output-directory", 'o', POPT_ARG_STRING, &directory, 0, "write the archive here",
		  "DIR" },
		{ "list-files", 'l', POPT_ARG_NONE, &only_list, 0,
		  "only list the files that would be copied", NULL },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &exclude_dependent, 0,
		  "leave out libraries and the kernel", NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, search, 0, NULL, NULL },
		POPT_TABLEEND,
	};
	int status;

	search_flags_table(&flags, search);
	if (!arguments_parse(&archive_command, table, argc, argv, &arguments, &status))
		return status;
	if (!directory && !only_list)
		return fail_usage(&archive_command,
				  error_set_remedy(error_new("the archive needs a directory"),
						   "give one with -o DIR"));
	input.selection.own_image_only = exclude_dependent;

	struct error *err =
		search_flags_apply(&flags, &places) ?: profile_input_select(&input, &arguments);

	return err ? fail_usage(&archive_command, err)
		   : make_archive(&input, &places, only_list ? NULL : directory);
}

const struct command archive_command = {
	.name = "archive",
	.oprofile_name = "oparchive",
	.summary = "Gather a profile with its binaries and debug files",
	.operands = "[PATH] [session:NAME] ...",
	.example = "xperf archive -o run1         # then, on any machine:\n"
		   "xperf annotate archive:run1",
	.run = run_archive,
};
