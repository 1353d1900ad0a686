#include "scripts.h"

#include <string.h>

#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/binary/script_names.h"
#include "xperf/profile/model/lines.h"

#define TOP_LEVEL "(top level)"

struct script_file {
	const char *path;
	bool is_in[SIDES];
	uint32_t moved_to; /* itself, if it was not */
};

struct script_function {
	uint32_t name, file;
	int side;
};

struct scripts {
	struct diff_side *const *sides;
	struct string_pool paths, names;
	VECTOR(struct script_file) files; /* numbered as `paths` */
	VECTOR(struct script_function) functions; /* each place once */
	struct id_map places;
	struct id_map namesakes[SIDES]; /* how many there are, by file and name */
	struct id_map homes; /* by name: its file plus one, or SEVERAL_HOMES */
};

#define SEVERAL_HOMES UINT64_MAX

void scripts_free(struct scripts *scripts)
{
	if (!scripts)
		return;
	string_pool_clear(&scripts->paths);
	string_pool_clear(&scripts->names);
	vector_clear(&scripts->files);
	vector_clear(&scripts->functions);
	id_map_clear(&scripts->places);
	id_map_clear(&scripts->namesakes[OLD]);
	id_map_clear(&scripts->namesakes[NEW]);
	id_map_clear(&scripts->homes);
	free(scripts);
}

/* An interpreter's function has its file among the profile's lines, and generated code in its name.
 */
static bool describe(struct profile *profile, uint32_t image, const char *text,
		     uint64_t file_offset, struct script_name *name)
{
	enum image_kind kind = profile->images.items[image].kind;
	const struct stored_line *line = text && kind == IMAGE_INTERPRETED
						 ? profile_line_at(profile, image, file_offset)
						 : NULL;

	if (line) {
		*name = (struct script_name){ .function = xstrdup(text),
					      .file = xstrdup(line->file) };
		return true;
	}
	if (!text || kind != IMAGE_GENERATED || !script_name_parse(text, name))
		return false;
	if (name->line == 1 && name->column == 1 && strcmp(name->function, SCRIPT_ANONYMOUS) == 0) {
		free(name->function);
		name->function = xstrdup(TOP_LEVEL);
	}
	return true;
}

static uint32_t number_file(struct scripts *scripts, const char *path)
{
	uint32_t number = string_pool_number(&scripts->paths, path);

	if (number == scripts->files.count)
		vector_push(&scripts->files,
			    (struct script_file){ .path = scripts->paths.strings.items[number],
						  .moved_to = number });
	return number;
}

static void add_function(struct scripts *scripts, int side, const struct script_name *name)
{
	struct script_function function = { string_pool_number(&scripts->names, name->function),
					    number_file(scripts, name->file), side };
	uint64_t place =
		hash_mix(hash_mix(hash_mix(0, side), (uint64_t)function.file << 32 | function.name),
			 (uint64_t)name->line << 32 | name->column);

	scripts->files.items[function.file].is_in[side] = true;
	if (!id_map_put(&scripts->places, place)->number++)
		vector_push(&scripts->functions, function);
}

static void survey(struct scripts *scripts, int side)
{
	struct profile *profile = scripts->sides[side]->query->profile;

	for (uint32_t i = 0; i < profile->images.count; i++) {
		vector_for_each(function, &profile->images.items[i].functions) {
			scoped(script_name) name = { 0 };

			if (describe(profile, i, function->name, function->file_offset, &name))
				add_function(scripts, side, &name);
		}
	}
}

static bool is_only_in(const struct script_file *file, int side)
{
	return file->is_in[side] && !file->is_in[!side];
}

/* The length of the whole components with which both paths end. */
static size_t common_ending(const char *a, const char *b)
{
	size_t length_a = strlen(a), length_b = strlen(b), whole = 0;

	for (size_t i = 1; i <= MIN(length_a, length_b) && a[length_a - i] == b[length_b - i]; i++)
		if (a[length_a - i] == '/')
			whole = i;
	return whole;
}

/* Of the files that only the other side has, the one whose path ends most alike; NO_INDEX if that
 * is none, or several. */
static uint32_t find_likest(const struct scripts *scripts, uint32_t file, int side)
{
	const struct script_file *files = scripts->files.items;
	uint32_t best = NO_INDEX;
	size_t longest = 0;

	for (uint32_t i = 0; i < scripts->files.count; i++) {
		size_t length = is_only_in(&files[i], !side)
					? common_ending(files[file].path, files[i].path)
					: 0;

		if (length && length >= longest)
			best = length > longest ? i : NO_INDEX;
		longest = MAX(longest, length);
	}
	return best;
}

/* Say that one run sampled app/a/util.js, and the other app/b/util.js. Those are two files of one
 * program, rather than one that has moved, if both runs have a file directly in app/, app/a/ or
 * app/b/. */
static bool are_in_one_program(const struct scripts *scripts, const char *before, const char *after)
{
	size_t ending = common_ending(before, after);
	const char *const paths[] = { before, after };

	vector_for_each(file, &scripts->files) {
		size_t directory = (size_t)(path_base_name(file->path) - file->path);

		for (int side = OLD; side < SIDES && file->is_in[OLD] && file->is_in[NEW]; side++) {
			const char *path = paths[side];
			size_t root = strlen(path) - ending;
			const char *slash = memrchr(path, '/', root);

			if (slash && strncmp(path, file->path, directory) == 0 &&
			    (directory == root + 1 || directory == (size_t)(slash + 1 - path)))
				return true;
		}
	}
	return false;
}

static void pair_files(struct scripts *scripts)
{
	struct script_file *files = scripts->files.items;

	for (uint32_t before = 0; before < scripts->files.count; before++) {
		uint32_t after = is_only_in(&files[before], OLD) ? find_likest(scripts, before, OLD)
								 : NO_INDEX;

		if (after != NO_INDEX && find_likest(scripts, after, NEW) == before &&
		    !are_in_one_program(scripts, files[before].path, files[after].path))
			files[before].moved_to = after;
	}
}

struct scripts *scripts_new(struct diff_side *const sides[SIDES])
{
	struct scripts *scripts = xcalloc(1, sizeof(*scripts));

	scripts->sides = sides;
	survey(scripts, OLD);
	survey(scripts, NEW);
	pair_files(scripts);
	vector_for_each(function, &scripts->functions) {
		uint64_t file = scripts->files.items[function->file].moved_to;
		struct id_entry *home = id_map_put(&scripts->homes, function->name);

		home->number = !home->number || home->number == file + 1 ? file + 1 : SEVERAL_HOMES;
		id_map_put(&scripts->namesakes[function->side], file << 32 | function->name)
			->number++;
	}
	return scripts;
}

static uint64_t number_at(const struct id_map *map, uint64_t key)
{
	const struct id_entry *entry = id_map_find(map, key);

	return entry ? entry->number : 0;
}

char *scripts_lasting_name(struct scripts *scripts, int side, const struct symbol *symbol)
{
	struct profile *profile = scripts->sides[side]->query->profile;
	scoped(script_name) name = { 0 };

	if (!describe(profile, symbol->image, symbol->raw_name, symbol->file_offset, &name))
		return NULL;

	uint32_t own_file = number_file(scripts, name.file);
	uint64_t file = scripts->files.items[own_file].moved_to;
	uint32_t number = string_pool_number(&scripts->names, name.function);
	const char *path = scripts->files.items[file].path;

	if (profile->images.items[symbol->image].kind == IMAGE_INTERPRETED)
		return number_at(&scripts->homes, number) == SEVERAL_HOMES
			       ? xasprintf("%s %s", name.function, path)
			       : xstrdup(name.function);
	if (name.language == SCRIPT_PYTHON)
		return xasprintf("%s:%s", name.function, path);

	/* Even a lone anonymous function may be another than the other side's. */
	bool is_pooled = strcmp(name.function, SCRIPT_ANONYMOUS) == 0 ||
			 number_at(&scripts->namesakes[OLD], file << 32 | number) > 1 ||
			 number_at(&scripts->namesakes[NEW], file << 32 | number) > 1;

	return xasprintf(is_pooled ? "%s, all in %s" : "%s %s", name.function, path);
}
