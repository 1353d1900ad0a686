#include "xperf/analyze/names/binaries.h"

#include <string.h>
#include <unistd.h>

#include "image_search.h"
#include "xperf/base/text.h"

/* Debug files can be huge, so none is fetched for an image with less than this part of the samples.
 */
#define FETCHED_SHARE 1000

/* What the present query has asked of a binary. */
struct requests {
	bool file;
	bool names;
	bool lines;
};

struct binary {
	struct requests asked;
	bool sought;
	bool is_hot;
	struct debug_search debug_search;
	struct found_image found;
	bool has_code; /* else it is a debug file, whose layout is not the binary's */
	uint64_t kernel_start;
	bool names_sought;
	bool has_private_names;
	struct symbol_table *symbols;
	bool lines_sought;
	struct source_map *lines;
	struct string_list missing_units;
	struct language_marks *marks;
};

struct binaries {
	const struct profile *profile;
	const struct file_search *search;
	struct debuginfod *server;
	struct string_list *notes;
	VECTOR(struct binary *) of_image; /* they must not move, as others point into them */
};

static void mark_hot_images(struct binaries *binaries)
{
	const struct profile *profile = binaries->profile;
	autofree uint64_t *own = xcalloc(profile->images.count, sizeof(*own));
	autofree uint64_t *as_application = xcalloc(profile->images.count, sizeof(*as_application));
	uint64_t total = 0;

	vector_for_each(count, &profile->counts) {
		own[profile->frames.items[count->frame].image] += count->samples;
		as_application[profile->contexts.items[count->context].application] +=
			count->samples;
		total += count->samples;
	}
	for (size_t i = 0; i < profile->images.count; i++)
		binaries->of_image.items[i]->is_hot =
			MAX(own[i], as_application[i]) > total / FETCHED_SHARE;
}

struct binaries *binaries_new(const struct profile *profile, const struct file_search *search,
			      struct string_list *notes)
{
	struct binaries *binaries = xcalloc(1, sizeof(*binaries));

	binaries->profile = profile;
	binaries->search = search;
	binaries->notes = notes;
	if (search->debuginfod)
		note_error(notes, debuginfod_open(search->show_progress, notes, &binaries->server));
	binaries_refresh(binaries);
	return binaries;
}

void binaries_refresh(struct binaries *binaries)
{
	while (binaries->of_image.count < binaries->profile->images.count)
		vector_push(&binaries->of_image, xcalloc(1, sizeof(struct binary)));
	if (binaries->search->debuginfod)
		mark_hot_images(binaries);
}

void binaries_forget_requests(struct binaries *binaries)
{
	vector_for_each(binary, &binaries->of_image)
		(*binary)->asked = (struct requests){ 0 };
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	vector_for_each(binary, &binaries->of_image) {
		source_map_free((*binary)->lines);
		string_list_clear(&(*binary)->missing_units);
		language_marks_free((*binary)->marks);
		symbol_table_free((*binary)->symbols);
		elf_file_free((*binary)->found.file);
		free((*binary)->found.place);
		free((*binary)->found.kept_tree);
		free(*binary);
	}
	debuginfod_free(binaries->server);
	vector_clear(&binaries->of_image);
	free(binaries);
}

/* Where the offsets of a kernel's frames count from. */
static uint64_t kernel_start(const struct image *image, struct elf_file *file)
{
	if (strcmp(image->path, "no-vmlinux") == 0)
		return 0;
	return elf_file_kernel_start(file,
				     image->mtime_s ? KERNEL_TEXT_SECTION : KERNEL_FIRST_BYTE);
}

static struct binary *find_binary(struct binaries *binaries, uint32_t index)
{
	const struct image *image = &binaries->profile->images.items[index];
	const struct file_search *search = binaries->search;
	struct binary *binary = binaries->of_image.items[index];

	binary->asked.file = image->kind == IMAGE_FILE || image->kind == IMAGE_KERNEL;
	if (binary->sought || !binary->asked.file)
		return binary;
	binary->sought = true;
	binary->debug_search = (struct debug_search){
		.root = search->root,
		.archive = search->archive,
		.server = binary->is_hot ? binaries->server : NULL,
		.log = search->show_search ? binaries->notes : NULL,
		.binary_path = image->path,
		.directories = &search->directories,
		.missing_units = &binary->missing_units,
	};
	binary->found = image_search(image, search, &binary->debug_search);
	if (binary->found.kept_tree)
		binary->debug_search.archive = binary->found.kept_tree;
	if (!binary->found.file)
		binary->found.file =
			debug_file_open(&image->id, image->path, &binary->debug_search);
	if (!binary->found.file)
		return binary;
	binary->has_code = elf_file_has_code(binary->found.file);
	if (image->kind == IMAGE_KERNEL)
		binary->kernel_start = kernel_start(image, binary->found.file);
	return binary;
}

struct elf_file *binaries_file(struct binaries *binaries, uint32_t image)
{
	return find_binary(binaries, image)->found.file;
}

const char *binaries_found_at(struct binaries *binaries, uint32_t image)
{
	const struct found_image *found = &find_binary(binaries, image)->found;

	return found->place || !found->file ? found->place : elf_file_path(found->file);
}

const struct debug_search *binaries_debug_search(struct binaries *binaries, uint32_t image)
{
	return &find_binary(binaries, image)->debug_search;
}

struct symbol_table *binaries_symbols(struct binaries *binaries, uint32_t image)
{
	struct binary *binary = find_binary(binaries, image);

	if (binary->found.file && !binary->symbols)
		binary->symbols = symbol_table_new(binary->found.file, &binary->debug_search);
	return binary->symbols;
}

struct source_map *binaries_lines(struct binaries *binaries, uint32_t image)
{
	struct binary *binary = find_binary(binaries, image);

	if (binary->found.file && !binary->lines_sought)
		binary->lines = source_map_new(binary->found.file, &binary->debug_search);
	binary->lines_sought = binary->asked.lines = true;
	return binary->lines;
}

bool binaries_has_cheap_lines(struct binaries *binaries, uint32_t image, uint64_t budget)
{
	struct binary *binary = find_binary(binaries, image);
	uint64_t cost = binary->found.file
				? elf_file_dwarf_cost(binary->found.file, &binary->debug_search)
				: 0;

	return cost && cost <= budget;
}

const struct language_marks *binaries_language_marks(struct binaries *binaries, uint32_t image)
{
	struct binary *binary = find_binary(binaries, image);

	if (binary->found.file && !binary->marks)
		binary->marks = language_marks_read(binary->found.file, &binary->debug_search);
	return binary->marks;
}

bool binaries_find_vaddr(struct binaries *binaries, const struct frame *frame,
			 const struct function *function, uint64_t *vaddr)
{
	const struct binary *binary = find_binary(binaries, frame->image);

	if (!binary->found.file)
		return false;
	if (binaries->profile->images.items[frame->image].kind == IMAGE_KERNEL) {
		*vaddr = binary->kernel_start + frame->file_offset;
		return true;
	}
	if (binary->has_code)
		return elf_file_to_vaddr(binary->found.file, frame->file_offset, vaddr);
	*vaddr = frame_vaddr(frame, function);
	return function;
}

bool binaries_find_name(struct binaries *binaries, const struct frame *frame,
			const struct function *stored, struct function *function)
{
	struct binary *binary = find_binary(binaries, frame->image);
	uint64_t vaddr;

	if (!binary->names_sought && binary->found.file)
		binary->has_private_names =
			symbols_go_beyond_exports(binary->found.file, &binary->debug_search);
	binary->names_sought = binary->asked.names = true;
	/* Whoever stored the function's range had the exports too. */
	if (stored && !binary->has_private_names)
		return false;
	if (!binaries_find_vaddr(binaries, frame, stored, &vaddr) ||
	    !symbol_table_find_vaddr(binaries_symbols(binaries, frame->image), vaddr, function) ||
	    vaddr - function->vaddr > frame->file_offset)
		return false;
	function->file_offset = frame->file_offset - (vaddr - function->vaddr);
	return function->name || !stored;
}

bool binaries_has_private_names(const struct binaries *binaries, uint32_t image)
{
	return binaries->of_image.items[image]->has_private_names;
}

size_t binaries_find_source(struct binaries *binaries, const struct frame *frame,
			    const struct function *function, const struct source_frame **frames)
{
	struct source_map *lines = binaries_lines(binaries, frame->image);
	uint64_t vaddr;

	if (!lines || !binaries_find_vaddr(binaries, frame, function, &vaddr))
		return 0;
	return source_map_find(lines, vaddr, frames);
}

enum absence {
	ABSENCE_CHANGED,
	ABSENCE_OTHER_TIME,
	ABSENCE_UNPROVABLE,
	ABSENCE_GONE,
	ABSENCE_DESCRIPTORS,
	ABSENCE_KERNEL,
	ABSENCE_NO_FILE,
	ABSENCE_COUNT
};

static const struct {
	const char *cause;
	const char *remedy;
} absences[ABSENCE_COUNT] = {
	[ABSENCE_CHANGED] = { "changed since the recording",
			      "record again, or give the recorded build's directory with -p" },
	[ABSENCE_OTHER_TIME] = { "the modification time is not the recorded one",
				 "give the recorded build's directory with -p, or if the file was "
				 "only copied, add --ignore-mtime" },
	[ABSENCE_UNPROVABLE] = { "the recording does not say which build ran",
				 "if it was this one, add --ignore-mtime" },
	[ABSENCE_GONE] = { "the recorded file is not there",
			   "give the directory of a copy with -p" },
	[ABSENCE_DESCRIPTORS] = { UNREAD_DESCRIPTORS, "raise 'ulimit -Hn'" },
	[ABSENCE_KERNEL] = { "the kernel's file is not at hand",
			     "give that of the recorded kernel with --vmlinux" },
	[ABSENCE_NO_FILE] = { "the code came from no program or library", "" },
};

static enum absence absence_of(const struct image *image, const struct binary *binary)
{
	if (!binary->sought)
		return ABSENCE_NO_FILE;
	if (binary->found.lacked_descriptors)
		return ABSENCE_DESCRIPTORS;
	if (!binary->found.saw_misfit)
		return image->kind == IMAGE_KERNEL ? ABSENCE_KERNEL : ABSENCE_GONE;
	if (image->id.size)
		return image->kind == IMAGE_KERNEL ? ABSENCE_KERNEL : ABSENCE_CHANGED;
	return image->mtime_s ? ABSENCE_OTHER_TIME : ABSENCE_UNPROVABLE;
}

bool binaries_found_other_build(struct binaries *binaries, uint32_t image)
{
	const struct binary *binary = find_binary(binaries, image);

	return !binary->has_code &&
	       absence_of(&binaries->profile->images.items[image], binary) <= ABSENCE_UNPROVABLE;
}

struct error *binaries_explain_absence(struct binaries *binaries, uint32_t image, struct error *err)
{
	enum absence absence =
		absence_of(&binaries->profile->images.items[image], find_binary(binaries, image));

	error_set_cause(err, "%s", absences[absence].cause);
	return error_set_remedy(err, "%s", absences[absence].remedy);
}

/* Whether the image was asked for names, of which the profile has none. */
static bool lacks_names(const struct image *image, const struct binary *binary)
{
	return binary->asked.names && !image->functions.count;
}

/* Whether it only holds the samples of a named file that could not be proved to be from it. */
static bool is_remainder(const struct profile *profile, const struct image *image)
{
	if (image->id.size || image->mtime_s)
		return false;
	vector_for_each(other, &profile->images)
		if (other->path == image->path && other->id.size && other->functions.count)
			return true;
	return false;
}

static void note_absence(const struct binaries *binaries, enum absence absence, bool of_names)
{
	scoped(string_list) paths = { 0 };

	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		const struct image *image = &binaries->profile->images.items[i];
		const struct binary *binary = binaries->of_image.items[i];

		if (!binary->found.file && *image->path == '/' &&
		    absence_of(image, binary) == absence &&
		    lacks_names(image, binary) == of_names && (of_names || binary->asked.lines) &&
		    !is_remainder(binaries->profile, image))
			note_add(&paths, "%s", image->path);
	}
	string_list_sort(&paths);

	autofree char *listed = string_list_join(&paths, ", ");

	if (paths.count)
		note_add(binaries->notes, "no %s for %s: %s; %s",
			 of_names ? "names" : "lines or inlining", listed, absences[absence].cause,
			 absences[absence].remedy);
}

static void note_bare_files(const struct binaries *binaries)
{
	scoped(string_list) names = { 0 };

	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		const struct binary *binary = binaries->of_image.items[i];

		if (binary->found.file && binary->asked.lines && !binary->lines)
			note_add(&names, "%s",
				 path_base_name(binaries->profile->images.items[i].path));
	}
	string_list_sort(&names);

	autofree char *listed = string_list_join(&names, ", ");

	if (names.count)
		note_add(binaries->notes,
			 "no lines or inlining for %s: no debug info; build with -g, or install "
			 "the debug package",
			 listed);
}

static void note_missing_units(const struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		const struct binary *binary = binaries->of_image.items[i];
		const char *name = path_base_name(binaries->profile->images.items[i].path);

		if (binary->asked.lines && binary->missing_units.count)
			note_add(
				binaries->notes,
				"no inlining for %s%s: its split DWARF is missing, damaged or from "
				"another build; restore %s%s, or put %s.dwp beside the binary or "
				"in a directory given with -p",
				binary->missing_units.count > 1 ? "parts of " : "a part of ", name,
				binary->missing_units.items[0],
				binary->missing_units.count > 1 ? " and the other .dwo files" : "",
				name);
	}
}

/* Whether -p may have served, though it led to no copy of the binary. */
static bool has_package_in_directories(const struct binaries *binaries, const struct image *image)
{
	vector_for_each(directory, &binaries->search->directories) {
		autofree char *path =
			xasprintf("%s/%s.dwp", *directory, path_base_name(image->path));

		if (access(path, R_OK) == 0)
			return true;
	}
	return false;
}

static void note_fruitless_directories(const struct binaries *binaries)
{
	scoped(string_list) sought = { 0 };

	for (size_t i = 0; i < binaries->profile->images.count; i++) {
		const struct image *image = &binaries->profile->images.items[i];

		if (!binaries->of_image.items[i]->asked.file)
			continue;
		if (binaries->of_image.items[i]->found.is_in_directories ||
		    has_package_in_directories(binaries, image))
			return;
		if (image->kind == IMAGE_FILE)
			note_add(&sought, "%s", path_base_name(image->path));
	}

	autofree char *listed = string_list_join(&sought, ", ");

	if (binaries->search->directories.count && sought.count)
		note_add(binaries->notes,
			 "-p leads to no copy of %.200s; a copy must have the same name, and be of "
			 "the same build",
			 listed);
}

static void note_doubts(const struct binaries *binaries, const struct image *image,
			const struct binary *binary)
{
	const char *vmlinux = binaries->search->vmlinux;

	if (!binary->asked.file)
		return;
	if (binary->found.is_unproven)
		note_add(binaries->notes,
			 "%s may not be the file that was recorded; if not, its names are wrong",
			 binary->found.place);
	if (image->kind != IMAGE_KERNEL || binary->found.file || !vmlinux)
		return;
	if (image->id.size)
		note_add(binaries->notes,
			 "%s is not used: its build id is not that of the recorded kernel",
			 vmlinux);
	else
		note_add(binaries->notes, "%s is not used: %s; %s", vmlinux,
			 absences[absence_of(image, binary)].cause,
			 absences[absence_of(image, binary)].remedy);
}

void binaries_note_doubts(const struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->profile->images.count; i++)
		note_doubts(binaries, &binaries->profile->images.items[i],
			    binaries->of_image.items[i]);
	note_fruitless_directories(binaries);
}

void binaries_note_missing_sources(const struct binaries *binaries)
{
	binaries_note_doubts(binaries);
	note_bare_files(binaries);
	note_missing_units(binaries);
	for (enum absence absence = 0; absence < ABSENCE_NO_FILE; absence++) {
		note_absence(binaries, absence, true);
		note_absence(binaries, absence, false);
	}
}
