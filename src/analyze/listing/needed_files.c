#include "xperf/analyze/listing/needed_files.h"

#include "xperf/analyze/query/picks.h"
#include "xperf/base/confined.h"
#include "xperf/base/text.h"

struct gathering {
	struct query *query;
	struct binaries *binaries;
	struct needed_files *files;
	struct string_pool paths;
};

void needed_files_add(struct needed_files *files, const char *found_at, const char *path)
{
	vector_push(files, { .found_at = xstrdup(found_at), .path = path_confine(path) });
}

void needed_files_clear(struct needed_files *files)
{
	vector_for_each(file, files) {
		free(file->found_at);
		free(file->path);
	}
	vector_clear(files);
}

/* False if the path is taken. */
static bool add(struct gathering *gathering, const char *found_at, const char *path)
{
	size_t taken = gathering->paths.strings.count;
	bool is_free = string_pool_number(&gathering->paths, path) == taken;

	if (is_free)
		needed_files_add(gathering->files, found_at, path);
	return is_free;
}

static void add_by_id(struct gathering *gathering, const char *found_at, struct elf_file *file)
{
	autofree char *path = debug_file_path_by_id(elf_file_id(file));

	add(gathering, found_at, path);
}

static void add_debug_files(struct gathering *gathering, uint32_t image, const char *path)
{
	const struct debug_search *search = binaries_debug_search(gathering->binaries, image);
	struct elf_file *file = binaries_file(gathering->binaries, image);
	struct elf_file *debug = elf_file_with_dwarf(file, search) ?: elf_file_debug(file, search);
	autofree char *beside = debug_file_path_beside(file, path);
	autofree char *package = xasprintf("%s.dwp", path);
	scoped(string_list) found = { 0 };
	scoped(string_list) written = { 0 };

	if (!debug)
		return;
	if (debug != file && !add(gathering, elf_file_path(debug), beside))
		add_by_id(gathering, elf_file_path(debug), file);

	owned(elf_file) supplement = elf_file_open_supplement(debug, search);

	if (supplement)
		add_by_id(gathering, elf_file_path(supplement), supplement);
	source_list_split_files(debug, search, &found, &written);
	for (size_t i = 0; i < found.count; i++)
		if (*found.items[i])
			add(gathering, found.items[i],
			    text_ends_with(found.items[i], ".dwp") ? package : written.items[i]);
		else
			note_add(gathering->query->notes,
				 "some .dwo files of %s are missing, so inlined calls in them are "
				 "unknown",
				 path);
}

static void add_image(struct gathering *gathering, uint32_t index)
{
	const struct image *image = &gathering->query->profile->images.items[index];
	struct elf_file *file = binaries_file(gathering->binaries, index);
	const char *found_at = binaries_found_at(gathering->binaries, index);
	const char *path = image_archived_path(image);

	if (!(file && elf_file_has_code(file)) && *image->path == '/')
		note_error(gathering->query->notes,
			   binaries_explain_absence(gathering->binaries, index,
						    error_new("%s is left out", image->path)));
	if (!file)
		return;
	/* A second build of one path is found by its id, as a debug file is. */
	if (!elf_file_has_code(file) || !add(gathering, found_at, path))
		add_by_id(gathering, found_at, file);
	add_debug_files(gathering, index, path);
}

static void mark_images(const struct query *query, const struct picks *picks, bool *is_needed)
{
	const struct profile *profile = query->profile;
	const struct frame *frames = profile->frames.items;
	bool with_callers = !query->selection->own_image_only;
	autofree bool *is_seen = xcalloc(profile->stacks.count, sizeof(*is_seen));
	autofree bool *is_picked = xcalloc(profile->contexts.count, sizeof(*is_picked));

	vector_for_each(pick, &picks->counts) {
		is_picked[pick->count->context] = true;
		is_needed[frames[pick->count->frame].image] = true;
		for (uint32_t stack = pick->count->callers;
		     with_callers && stack != STACK_ROOT && !is_seen[stack];
		     stack = profile->stacks.items[stack].caller) {
			is_seen[stack] = true;
			is_needed[frames[profile->stacks.items[stack].frame].image] = true;
		}
	}
	vector_for_each(arc, &profile->arcs)
		if (with_callers && is_picked[arc->context])
			is_needed[frames[arc->caller].image] =
				is_needed[frames[arc->callee].image] = true;
}

struct error *query_needed_files(struct analysis *analysis, const struct selection *selection,
				 struct needed_files *files)
{
	const struct query_options options = { 0 };
	owned(query) query = query_new(analysis, selection, &options);
	const struct profile *profile = query->profile;
	scoped(picks) picks = { 0 };
	struct gathering gathering = { .query = query,
				       .binaries = resolver_binaries(query->resolver),
				       .files = files };
	autofree bool *is_needed = xcalloc(profile->images.count, sizeof(*is_needed));
	struct error *err = picks_select(query, true, &picks);

	if (!err) {
		mark_images(query, &picks, is_needed);
		for (uint32_t i = 0; i < profile->images.count; i++)
			if (is_needed[i])
				add_image(&gathering, i);
		resolver_add_notes(query->resolver);
	}
	string_pool_clear(&gathering.paths);
	return err;
}
