#include "xperf/analyze/names/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "xperf/base/clock.h"
#include "xperf/base/confined.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/kept_builds.h"

#define LARGEST_SOURCE (64 * MIB)
#define LISTED_PATHS 3

struct source_file {
	struct source_text text; /* its path is NULL if it was not found */
	char *bytes;
	size_t size;
	uint64_t mtime_s; /* 0 if it was fetched */
	uint64_t changed_unix_ns;
	uint32_t checked_for; /* the last image to ask; NO_INDEX if the user said where it is */
	bool replaces_another; /* it is a kept copy, and the file now reads otherwise */
};

struct source_files {
	const struct profile *profile;
	struct binaries *binaries;
	const struct file_search *search;
	struct string_list *notes;
	struct string_pool paths; /* numbered as `files` is */
	struct string_pool found_paths;
	VECTOR(struct source_file *) files;
	struct string_pool missing;
	struct string_pool newer;
	struct string_pool edited; /* scripts, since they were recorded */
	struct string_pool replaced; /* by the kept copy */
	struct string_pool ambiguous; /* the builds in the profile may differ in them */
};

struct source_files *source_files_new(const struct profile *profile, struct binaries *binaries,
				      const struct file_search *search, struct string_list *notes)
{
	struct source_files *files = xcalloc(1, sizeof(*files));

	files->profile = profile;
	files->binaries = binaries;
	files->search = search;
	files->notes = notes;
	return files;
}

static void source_file_clear(struct source_file *file)
{
	vector_clear(&file->text.lines);
	free(file->bytes);
}

void source_files_free(struct source_files *files)
{
	if (!files)
		return;
	vector_for_each(file, &files->files) {
		source_file_clear(*file);
		free(*file);
	}
	vector_clear(&files->files);
	string_pool_clear(&files->paths);
	string_pool_clear(&files->found_paths);
	string_pool_clear(&files->missing);
	string_pool_clear(&files->newer);
	string_pool_clear(&files->edited);
	string_pool_clear(&files->replaced);
	string_pool_clear(&files->ambiguous);
	free(files);
}

/* As for compilers, a line ends in LF, CR LF or CR. */
static void split_lines(struct source_file *file)
{
	char *end = file->bytes + file->size;

	for (char *next = file->bytes; next < end; next++) {
		vector_push(&file->text.lines, next);
		for (; next < end && *next != '\n' && *next != '\r'; next++)
			if (!*next)
				*next = ' ';

		bool is_pair = next[0] == '\r' && next[1] == '\n';

		*next = '\0';
		next += is_pair;
	}
}

static bool try_path(struct source_files *files, struct source_file *file, const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	scoped(buffer) bytes = { 0 };
	struct stat status;
	bool is_read =
		fd >= 0 && fstat(fd, &status) == 0 && file_read_all(fd, LARGEST_SOURCE, &bytes);
	size_t size = bytes.size;

	if (files->search->show_search)
		note_add(files->notes, "%s: %s", path,
			 is_read	   ? "used"
			 : errno == EINVAL ? "it is not a regular file"
					   : strerror(errno));
	if (!is_read)
		return false;
	file->text.path = string_pool_keep(&files->found_paths, path);
	file->mtime_s = (uint64_t)status.st_mtime;
	file->bytes = buffer_take_text(&bytes);
	file->size = size;
	file->changed_unix_ns = file_changed_unix_ns(&status);
	split_lines(file);
	return true;
}

/* Of the first prefix that the path has, or 0. */
static size_t prefix_length(const struct string_list *prefixes, const char *path)
{
	vector_for_each(prefix, prefixes)
		if (**prefix && text_starts_with(path, *prefix))
			return strlen(*prefix);
	return 0;
}

/* Unless the user has said which part of the path to drop, ever more of it is. */
static void list_places(const struct file_search *search, const char *path,
			struct string_list *places)
{
	size_t dropped = prefix_length(&search->source_prefixes, path);

	for (const char *tail = path + dropped; *tail; tail = dropped ? "" : strchrnul(tail, '/')) {
		tail += strspn(tail, "/");
		vector_for_each(directory, &search->source_directories)
			string_list_add(places, "%s/%s", *directory, tail);
	}
	if (search->archive && *path == '/')
		string_list_add(places, "%s%s", search->archive, path);
	if (search->root && *path == '/')
		string_list_add(places, "%s%s", search->root, path);
}

static bool try_kept_copy(struct source_files *files, struct source_file *file, uint32_t image,
			  const char *path)
{
	const struct image *build = &files->profile->images.items[image];
	autofree char *tree = files->search->kept_builds && *path == '/'
				      ? kept_build_find(&build->id, build->path)
				      : NULL;
	autofree char *confined = path_confine(path);
	autofree char *copy = tree ? xasprintf("%s%s", tree, confined) : NULL;

	if (!copy || !try_path(files, file, copy))
		return false;
	file->text.path = string_pool_keep(&files->found_paths, path);
	return true;
}

static bool have_same_text(const struct source_file *a, const struct source_file *b)
{
	return a->bytes && b->bytes && a->size == b->size &&
	       memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* The kept copy is what was compiled, so it outranks a file that has changed since the link. */
static bool try_own_place(struct source_files *files, struct source_file *file, uint32_t image,
			  const char *path)
{
	const struct elf_file *binary = binaries_file(files->binaries, image);
	bool is_there = try_path(files, file, path);
	struct source_file kept = { 0 };

	if (!binary ||
	    (is_there && file->changed_unix_ns <= file_written_unix_ns(elf_file_status(binary))) ||
	    !try_kept_copy(files, &kept, image, path))
		return is_there;
	kept.replaces_another = is_there && !have_same_text(file, &kept);
	source_file_clear(file);
	*file = kept;
	return true;
}

/* A profile can hold two builds of one source, but each path is shown only once. */
static void check_other_build(struct source_files *files, struct source_file *file, uint32_t image,
			      const char *path)
{
	scoped(source_file) other = { 0 };

	if (try_own_place(files, &other, image, path) && !have_same_text(file, &other))
		string_pool_keep(&files->ambiguous, path);
	file->checked_for = image;
}

static void seek(struct source_files *files, struct source_file *file, uint32_t image,
		 const char *path)
{
	struct debuginfod *server = binaries_debug_search(files->binaries, image)->server;
	struct elf_file *binary = binaries_file(files->binaries, image);
	scoped(string_list) places = { 0 };

	file->checked_for = NO_INDEX;
	list_places(files->search, path, &places);
	vector_for_each(place, &places)
		if (try_path(files, file, *place))
			return;
	if (try_own_place(files, file, image, path)) {
		file->checked_for = image;
		if (file->replaces_another)
			string_pool_keep(&files->replaced, path);
		return;
	}

	autofree char *copy =
		server && binary && *path == '/'
			? debuginfod_fetch(server, FETCH_SOURCE, elf_file_id(binary), path)
			: NULL;

	if (copy && try_path(files, file, copy)) {
		file->text.path = string_pool_keep(&files->found_paths, path);
		file->mtime_s = 0;
	} else {
		string_pool_keep(&files->missing, path);
	}
}

static bool is_newer_than_recordings(const struct profile *profile, uint64_t mtime_s)
{
	vector_for_each(recording, &profile->description.recordings)
		if (mtime_s > recording->start_unix_ns / NS_PER_SECOND)
			return true;
	return false;
}

const struct source_text *source_files_find(struct source_files *files, uint32_t image,
					    const char *path)
{
	uint32_t number = string_pool_number(&files->paths, path);
	struct elf_file *binary = binaries_file(files->binaries, image);

	if (number == files->files.count) {
		vector_push(&files->files, xcalloc(1, sizeof(struct source_file)));
		seek(files, files->files.items[number], image, path);
	}

	struct source_file *file = files->files.items[number];

	if (file->checked_for != NO_INDEX && file->checked_for != image)
		check_other_build(files, file, image, path);
	if (binary && file->mtime_s > elf_file_mtime_s(binary))
		string_pool_keep(&files->newer, file->text.path);
	if (!binary && is_newer_than_recordings(files->profile, file->mtime_s))
		string_pool_keep(&files->edited, file->text.path);
	return file->text.path ? &file->text : NULL;
}

static char *list_some(const struct string_list *paths)
{
	struct string_list first = { .items = paths->items,
				     .count = MIN(paths->count, LISTED_PATHS) };
	autofree char *listed = string_list_join(&first, ", ");

	if (first.count == paths->count)
		return take(listed);
	return xasprintf("%s and %zu more", listed, paths->count - first.count);
}

void source_files_add_notes(const struct source_files *files)
{
	autofree char *missing = list_some(&files->missing.strings);
	autofree char *newer = list_some(&files->newer.strings);
	autofree char *edited = list_some(&files->edited.strings);
	autofree char *replaced = list_some(&files->replaced.strings);
	autofree char *ambiguous = list_some(&files->ambiguous.strings);

	if (*replaced)
		note_add(files->notes, "%s changed after the recording; the recorded text is shown",
			 replaced);
	if (*ambiguous)
		note_add(
			files->notes,
			"the builds in this profile differ in %s, so some samples are on the wrong "
			"lines",
			ambiguous);
	if (*edited)
		note_add(files->notes,
			 "%s changed after the recording began, so samples may be on the wrong "
			 "lines",
			 edited);
	if (*missing)
		note_add(files->notes,
			 "cannot read the source %s; name other places with --search-dirs",
			 missing);
	if (*newer)
		note_add(files->notes,
			 "%s %s newer than the binary; if edited, its samples are on the wrong "
			 "lines",
			 newer, files->newer.strings.count > 1 ? "are each" : "is");
}
