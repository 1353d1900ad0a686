#include "copies.h"

#include "xperf/base/confined.h"
#include "xperf/base/text.h"
#include "xperf/binary/debug_file.h"
#include "xperf/collect/track/mapped_file.h"

static bool is_copy(const char *place, struct cursor build_id)
{
	owned(elf_file) file = NULL;

	if (elf_file_try(place, place, &file) || !elf_file_has_code(file))
		return false;

	const struct binary_id *id = elf_file_id(file);

	return !id->is_content_hash && id->size == build_id.left &&
	       memcmp(id->bytes, build_id.next, id->size) == 0;
}

void copies_seek(struct copies *copies, const struct mmap_fields *mmap)
{
	const struct perf_import_options *options = copies->options;

	if (!mmap->build_id.left || *mmap->path != '/' || !(options->root || options->directories))
		return;

	uint64_t key = hash_bytes(mmap->build_id.next, mmap->build_id.left);

	if (id_map_find(&copies->paths, key) ||
	    id_map_put(&copies->sought, hash_mix(key, hash_text(mmap->path)))->number++)
		return;

	autofree char *path = path_confine(mmap->path);
	scoped(string_list) places = { 0 };

	if (text_ends_with(path, DELETED_SUFFIX))
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
	if (options->directories)
		vector_for_each(directory, options->directories)
			string_list_add(&places, "%s/%s", *directory, path_base_name(path));
	if (options->root)
		string_list_add(&places, "%s%s", options->root, path);
	vector_for_each(place, &places) {
		if (is_copy(*place, mmap->build_id)) {
			id_map_put(&copies->paths, key)->pointer = xstrdup(*place);
			return;
		}
	}
}

void copies_clear(struct copies *copies)
{
	id_map_for_each(path, &copies->paths)
		free(path->pointer);
	id_map_clear(&copies->paths);
	id_map_clear(&copies->sought);
}
