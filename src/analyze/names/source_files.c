#include "xperf/analyze/names/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define LARGEST_SOURCE (64 * MIB)
#define LISTED_PATHS 3

struct source_file {
	struct source_text text; /* its path is NULL if it was not found */
	char *bytes;
	uint64_t mtime_s; /* 0 if it was fetched */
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

void source_files_free(struct source_files *files)
{
	if (!files)
		return;
	vector_for_each(file, &files->files) {
		vector_clear(&(*file)->text.lines);
		free((*file)->bytes);
		free(*file);
	}
	vector_clear(&files->files);
	string_pool_clear(&files->paths);
	string_pool_clear(&files->found_paths);
	string_pool_clear(&files->missing);
	string_pool_clear(&files->newer);
	string_pool_clear(&files->edited);
	free(files);
}

/* As for compilers, a line ends in LF, CR LF or CR. */
static void split_lines(struct source_file *file, size_t size)
{
	char *end = file->bytes + size;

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
	split_lines(file, size);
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
	string_list_add(places, "%s", path);
}

static void seek(struct source_files *files, struct source_file *file, uint32_t image,
		 const char *path)
{
	struct debuginfod *server = binaries_debug_search(files->binaries, image)->server;
	struct elf_file *binary = binaries_file(files->binaries, image);
	scoped(string_list) places = { 0 };

	list_places(files->search, path, &places);
	vector_for_each(place, &places)
		if (try_path(files, file, *place))
			return;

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

	const struct source_file *file = files->files.items[number];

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
