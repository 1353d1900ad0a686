#include "image_search.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "xperf/base/confined.h"
#include "xperf/base/text.h"
#include "xperf/binary/kept_builds.h"

struct attempt {
	const struct image *image;
	const struct debug_search *debug;
	bool insists;
	struct found_image found;
};

static const char *why_unfit(const struct attempt *attempt, struct elf_file *file)
{
	const struct image *image = attempt->image;

	if (image->id.size && memcmp(elf_file_id(file), &image->id, sizeof(image->id)) != 0)
		return image->id.is_content_hash ? "its contents differ" : "its build id differs";
	if (image->id.size || attempt->insists)
		return NULL;
	if (!image->mtime_s)
		return "the recording has nothing to check it by";
	return elf_file_mtime_s(file) != image->mtime_s ? "its modification time differs" : NULL;
}

/* Debug files are sought around `known_as`. */
static void try_file(struct attempt *attempt, const char *path, const char *known_as)
{
	if (attempt->found.file)
		return;

	owned(elf_file) file = NULL;

	errno = 0;

	const char *fault = elf_file_try(path, known_as, &file) ?: why_unfit(attempt, file);

	attempt->found.lacked_descriptors |= !file && (errno == EMFILE || errno == ENFILE);
	debug_search_log(attempt->debug, path, fault);
	if (fault) {
		attempt->found.saw_misfit |= access(path, R_OK) == 0;
		return;
	}
	attempt->found.file = take(file);
	attempt->found.place = xstrdup(path);
}

static void try_under(struct attempt *attempt, const char *root, const char *path)
{
	autofree char *confined = path_confine(path);
	autofree char *rooted = root ? xasprintf("%s%s", root, confined) : NULL;

	if (rooted)
		try_file(attempt, rooted, path);
}

static void try_places(struct attempt *attempt, const struct file_search *search)
{
	const struct image *image = attempt->image;
	const char *path = image_archived_path(image);

	if (image->kind == IMAGE_KERNEL && search->vmlinux)
		try_file(attempt, search->vmlinux, search->vmlinux);
	vector_for_each(directory, &search->directories) {
		autofree char *copy = xasprintf("%s/%s", *directory, path_base_name(path));

		if (attempt->found.file)
			return;
		try_file(attempt, copy, copy);
		attempt->found.is_in_directories = attempt->found.file;
	}
	try_under(attempt, search->archive, path);
	if (path != image->path)
		return;
	try_under(attempt, search->root, path);
	try_file(attempt, path, path);
}

static void try_kept_build(struct attempt *attempt)
{
	autofree char *tree = kept_build_find(&attempt->image->id, attempt->image->path);

	try_under(attempt, tree, attempt->image->path);
	if (attempt->found.file)
		attempt->found.kept_tree = take(tree);
}

static void try_server(struct attempt *attempt, struct debuginfod *server)
{
	const struct image *image = attempt->image;
	autofree char *copy = debuginfod_fetch(server, FETCH_BINARY, &image->id, image->path);

	if (copy)
		try_file(attempt, copy, image->path);
	else if (attempt->debug->log)
		note_add(attempt->debug->log, "debuginfod, for %s: %s", image->path,
			 strerror(errno));
}

struct found_image image_search(const struct image *image, const struct file_search *search,
				const struct debug_search *debug)
{
	struct attempt attempt = { .image = image, .debug = debug };

	try_places(&attempt, search);
	if (!attempt.found.file && image->kind == IMAGE_FILE && search->kept_builds)
		try_kept_build(&attempt);
	if (!attempt.found.file && image->kind == IMAGE_FILE && debug->server)
		try_server(&attempt, debug->server);
	if (!attempt.found.file && !image->id.size && search->any_mtime) {
		attempt.insists = true;
		try_places(&attempt, search);
		attempt.found.is_unproven = attempt.found.file;
	}
	return attempt.found;
}
