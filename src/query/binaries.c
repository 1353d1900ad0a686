#include "binaries.h"

#include <fcntl.h>
#include <string.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/lone_debug_file.h"

struct binary {
	bool sought;
	bool saw_other_build;
	struct elf_file *file; /* NULL if no copy was found */
	struct symbol_table *symbols; /* NULL until needed */
	bool lines_sought;
	struct elf_file *lone_debug_file; /* sought only if `file` is NULL */
	struct source_map *lines;
};

struct binaries {
	const struct profile *profile;
	const struct file_search *search;
	struct debug_search debug_search;
	struct string_list *notes;
	struct binary *of_image;
	bool directories_helped;
};

struct binaries *binaries_new(const struct profile *profile, const struct file_search *search,
			      struct string_list *notes)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	binaries->profile = profile;
	binaries->search = search;
	binaries->debug_search.root = search->root;
	binaries->notes = notes;
	binaries->of_image = xcalloc(profile->images.count, sizeof(struct binary));
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		source_map_free(binaries->of_image[i].lines);
		symbol_table_free(binaries->of_image[i].symbols);
		elf_file_free(binaries->of_image[i].file);
		elf_file_free(binaries->of_image[i].lone_debug_file);
	}
	free(binaries->of_image);
	free(binaries);
}

static void try_file(struct binary *binary, const char *path, const struct binary_id *id)
{
	int fd = file_open_regular(AT_FDCWD, path, 0);
	owned(elf_file) file = NULL;

	if (fd < 0)
		return;
	error_free(elf_file_open(fd, path, &file));
	if (file && memcmp(elf_file_id(file), id, sizeof(*id)) == 0)
		binary->file = take(file);
	else
		binary->saw_other_build = true;
}

static struct binary *find_binary(struct binaries *binaries, uint32_t index)
{
	const struct image *image = &binaries->profile->images.items[index];
	struct binary *binary = &binaries->of_image[index];
	scoped(string_list) paths = { 0 };

	if (binary->sought || image->kind != IMAGE_FILE || !image->id.size)
		return binary;
	binary->sought = true;
	vector_for_each(directory, &binaries->search->directories)
		string_list_add(&paths, "%s/%s", *directory, path_base_name(image->path));
	if (binaries->search->root)
		string_list_add(&paths, "%s/%s", binaries->search->root, image->path);
	string_list_add(&paths, "%s", image->path);
	for (size_t i = 0; i < paths.count && !binary->file; i++) {
		try_file(binary, paths.items[i], &image->id);
		binaries->directories_helped |=
			binary->file && i < binaries->search->directories.count;
	}
	return binary;
}

bool binaries_find_name(struct binaries *binaries, const struct frame *frame,
			struct function *function)
{
	struct binary *binary = find_binary(binaries, frame->image);

	if (!binary->file)
		return false;
	if (!binary->symbols)
		binary->symbols = symbol_table_new(binary->file, &binaries->debug_search);
	return symbol_table_find(binary->symbols, frame->file_offset, function) && function->name;
}

static void open_lines(struct binaries *binaries, struct binary *binary, const struct image *image)
{
	binary->lines_sought = true;
	if (!binary->file && image->kind == IMAGE_FILE)
		binary->lone_debug_file = lone_debug_file_open(&image->id, &binaries->debug_search);

	struct elf_file *file = binary->file ? binary->file : binary->lone_debug_file;

	if (file)
		binary->lines = source_map_new(file, &binaries->debug_search);
}

size_t binaries_find_source(struct binaries *binaries, const struct frame *frame,
			    const struct function *function, const struct source_frame **frames)
{
	struct binary *binary = find_binary(binaries, frame->image);

	if (!binary->lines_sought)
		open_lines(binaries, binary, &binaries->profile->images.items[frame->image]);
	if (!binary->lines || (!binary->file && !function))
		return 0;
	return source_map_find(binary->lines,
			       binary->file ? frame->file_offset : frame_vaddr(frame, function),
			       frames);
}

static void note_files(struct string_list *notes, struct string_list *names, const char *reason)
{
	string_list_sort(names);

	autofree char *listed = string_list_join(names, ", ");

	if (names->count)
		note_add(notes, "no lines or inlining for %s: %s", listed, reason);
}

static void note_fruitless_directories(const struct binaries *binaries)
{
	scoped(string_list) sought = { 0 };

	if (!binaries->search->directories.count || binaries->directories_helped)
		return;
	for (size_t i = 0; i < binaries->profile->images.count; i++)
		if (binaries->of_image[i].sought)
			note_add(&sought, "%s",
				 path_base_name(binaries->profile->images.items[i].path));

	autofree char *listed = string_list_join(&sought, ", ");

	if (sought.count)
		note_add(binaries->notes,
			 "-p leads to no copy of %.200s; a copy must have the same name, and be of "
			 "the same build",
			 listed);
}

void binaries_note_missing_sources(const struct binaries *binaries)
{
	scoped(string_list) bare = { 0 };
	scoped(string_list) changed = { 0 };
	scoped(string_list) gone = { 0 };

	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		const struct image *image = &binaries->profile->images.items[i];
		const struct binary *binary = &binaries->of_image[i];

		if (!binary->lines_sought || binary->lines || image->kind != IMAGE_FILE)
			continue;
		if (binary->file)
			note_add(&bare, "%s", path_base_name(image->path));
		else
			note_add(binary->saw_other_build ? &changed : &gone, "%s", image->path);
	}
	note_fruitless_directories(binaries);
	note_files(binaries->notes, &bare,
		   "no debug info; build with -g, or install the debug package");
	note_files(binaries->notes, &changed,
		   "changed since the recording; give the recorded build's directory with -p");
	note_files(binaries->notes, &gone,
		   "the recorded file is not there; give the directory of a copy with -p");
}
