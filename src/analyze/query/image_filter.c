#include "image_filter.h"

#include <fnmatch.h>
#include <string.h>

#include "xperf/base/text.h"

/* `paths` are those by which the user may know one image. */
static bool path_matches(const struct string_list *patterns, const struct string_list *paths)
{
	vector_for_each(pattern, patterns)
		vector_for_each(path, paths)
			if (strcmp(*pattern, *path) == 0 || fnmatch(*pattern, *path, 0) == 0)
				return true;
	return false;
}

static bool path_admitted(const struct string_list *patterns, const struct string_list *paths)
{
	return !patterns->count || path_matches(patterns, paths);
}

static void add_path_under(struct string_list *paths, const char *directory, const char *path)
{
	autofree char *joined = directory ? xasprintf("%s/%s", directory, path) : NULL;
	autofree char *real = joined ? realpath(joined, NULL) : NULL;

	if (real)
		string_list_add(paths, "%s", real);
}

static void list_paths(const struct query *query, const char *path, struct string_list *paths)
{
	const struct file_search *search = query->search;

	string_list_add(paths, "%s", path);
	string_list_add(paths, "%s", path_base_name(path));
	if (!query->selection->typed_paths.count)
		return;
	/* The copy that is at hand stands for the recorded file. */
	add_path_under(paths, search->root, path);
	add_path_under(paths, search->archive, path);
	vector_for_each(directory, &search->directories)
		add_path_under(paths, *directory, path_base_name(path));
}

bool image_filter_names_any(const struct query *query, const char *typed)
{
	scoped(string_list) patterns = { 0 };
	scoped(string_list) paths = { 0 };

	selection_add_path(&patterns, typed);
	vector_for_each(image, &query->profile->images)
		list_paths(query, image->path, &paths);
	return path_matches(&patterns, &paths);
}

struct image_verdict image_filter_judge(const struct query *query, const struct image *image)
{
	const struct selection *selection = query->selection;
	scoped(string_list) paths = { 0 };

	list_paths(query, image->path, &paths);
	if (image->kind == IMAGE_KERNEL && query->options->says_kernel)
		string_list_add(&paths, PLAIN_KERNEL_NAME);

	bool allowed = !path_matches(&selection->excluded_files, &paths);

	return (struct image_verdict){
		.as_file = path_admitted(&selection->files, &paths),
		.as_application = allowed && path_admitted(&selection->applications, &paths),
		.as_image = allowed && path_admitted(&selection->images, &paths),
	};
}
