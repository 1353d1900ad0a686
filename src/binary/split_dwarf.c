#include "split_dwarf.h"

#include <dwarf.h>

#include "dwarf_package.h"
#include "dwarf_repair.h"
#include "xperf/base/confined.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

static const char *dwo_name(Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
					?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
}

char *split_dwarf_path(Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;
	const char *name = dwo_name(skeleton);
	const char *directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));

	if (!name)
		return NULL;
	return *name == '/' || !directory ? xstrdup(name) : xasprintf("%s/%s", directory, name);
}

static uint64_t id_of(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static bool has_unit(struct elf_file *file, uint64_t id)
{
	if (dwarf_package_is_one(file))
		return dwarf_package_has_unit(file, id);

	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	bool found = false;
	uint8_t type;

	while (!found && dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0)
		found = type == DW_UT_split_compile && id_of(unit) == id;
	dwarf_end(dwarf);
	return found;
}

static void list_places(const struct elf_file *debug, Dwarf_Die *skeleton,
			const struct debug_search *search, struct string_list *places)
{
	autofree char *path = split_dwarf_path(skeleton);
	autofree char *confined = path_confine(path);
	int directory_length = (int)(path_base_name(debug->path) - debug->path);

	if (search->archive)
		note_add(places, "%s%s", search->archive, confined);
	if (search->root)
		note_add(places, "%s%s", search->root, confined);
	note_add(places, "%s", path);
	if (*dwo_name(skeleton) != '/')
		note_add(places, "%.*s%s", directory_length, debug->path, dwo_name(skeleton));
	note_add(places, "%.*s%s", directory_length, debug->path, path_base_name(path));
	if (search->directories)
		vector_for_each(directory, search->directories)
			note_add(places, "%s/%s", *directory, path_base_name(path));
}

static void list_packages(const char *path, const struct debug_search *search,
			  struct string_list *places)
{
	autofree char *confined = path_confine(path);

	if (search->directories)
		vector_for_each(directory, search->directories)
			note_add(places, "%s/%s.dwp", *directory, path_base_name(path));
	if (search->archive)
		note_add(places, "%s%s.dwp", search->archive, confined);
	if (search->root)
		note_add(places, "%s%s.dwp", search->root, confined);
	note_add(places, "%s.dwp", path);
}

struct elf_file *split_dwarf_open(const struct elf_file *debug, Dwarf_Die *skeleton,
				  const struct debug_search *search)
{
	scoped(string_list) places = { 0 };

	if (!dwo_name(skeleton))
		return NULL;
	list_places(debug, skeleton, search, &places);
	if (search->binary_path)
		list_packages(search->binary_path, search, &places);
	list_packages(debug->path, search, &places);
	vector_for_each(place, &places) {
		owned(elf_file) file = NULL;
		const char *fault = elf_file_try(*place, *place, &file);

		if (!fault && !has_unit(file, id_of(skeleton->cu)))
			fault = "it is from another compilation";
		debug_search_log(search, *place, fault);
		if (!fault)
			return take(file);
	}
	return NULL;
}

/* libdw maps a .dwo, so it gets a copy that nobody can truncate. -1 on failure. */
static int private_copy(struct elf_file *file, uint64_t id)
{
	scoped(buffer) bytes = { 0 };
	autoclose int fd = file_open_temporary(file_temporary_directory("/tmp"));

	if (fd < 0)
		return -1;
	if (dwarf_package_is_one(file))
		return dwarf_package_extract(file, id, fd) ? take_fd(&fd) : -1;
	if (!elf_file_read(file, 0, file->size, &bytes).left ||
	    !file_write_all(fd, bytes.bytes, bytes.size))
		return -1;
	return take_fd(&fd);
}

static void link_unit(const struct elf_file *debug, Dwarf_Die *skeleton, struct elf_file *file,
		      Dwarf_Die *full)
{
	autoclose int copy = private_copy(file, id_of(skeleton->cu));
	autofree char *path = xasprintf("/proc/self/fd/%d", copy >= 0 ? copy : file->fd);

	if (copy >= 0 || !dwarf_package_is_one(file))
		dwarf_repair_split_unit(debug, skeleton, dwo_name(skeleton), path, full);
}

bool split_dwarf_link(const struct elf_file *debug, Dwarf_Die *skeleton,
		      const struct debug_search *search, Dwarf_Die *full)
{
	owned(elf_file) file = split_dwarf_open(debug, skeleton, search);
	autofree char *path = split_dwarf_path(skeleton);

	*full = (Dwarf_Die){ 0 };
	if (file)
		link_unit(debug, skeleton, file, full);
	if (!full->addr && path && search->missing_units)
		string_list_add(search->missing_units, "%s", path);
	return full->addr;
}
