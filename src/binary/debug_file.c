#include "xperf/binary/debug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <zlib.h>

#include "debug_file.h"
#include "xperf/base/confined.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define READ_BLOCK (256 * KIB)
#define LARGEST_MINI_DEBUG (256 * MIB)
#define MINI_DEBUG_EXPANSION 100 /* the most that is believed; about 5 is usual */

/* How to know the right file. */
struct wanted {
	const char *name; /* of the binary */
	const struct elf_file *owner; /* may be NULL */
	struct binary_id build_id;
	bool has_checksum;
	uint32_t checksum;
};

static uint32_t checksum_of(const struct elf_file *file)
{
	scoped(buffer) block = { 0 };
	uLong checksum = 0;

	for (uint64_t offset = 0; offset < file->size; offset += READ_BLOCK) {
		elf_file_read(file, offset, MIN(READ_BLOCK, file->size - offset), &block);
		checksum = crc32(checksum, block.bytes, (uInt)block.size);
	}
	return (uint32_t)checksum;
}

/* Build ids outrank the checksum, which packaging tools often leave out of date. */
static const char *why_unfit(const struct elf_file *candidate, const struct wanted *wanted)
{
	if (wanted->owner && file_is_same(&candidate->status, &wanted->owner->status))
		return "it is the binary itself";
	if (!elf_file_section_of_type(candidate, SHT_SYMTAB) &&
	    !elf_file_section(candidate, ".debug_info") &&
	    !elf_file_section(candidate, ".debug_str"))
		return "it has no symbols or debug info";
	if (wanted->build_id.size && candidate->build_id.size)
		return memcmp(&wanted->build_id, &candidate->build_id, sizeof(wanted->build_id)) !=
				       0
			       ? "its build id differs"
			       : NULL;
	if (!wanted->has_checksum)
		return "it has no build id";
	return checksum_of(candidate) != wanted->checksum ? "its checksum differs" : NULL;
}

void debug_search_log(const struct debug_search *search, const char *place, const char *fault)
{
	if (search->log)
		note_add(search->log, "%s: %s", place, fault ?: "used");
}

const char *elf_file_try(const char *place, const char *path, struct elf_file **file)
{
	int fd = file_open_regular(AT_FDCWD, place, 0);

	if (fd < 0)
		return errno == EINVAL ? "it is not a regular file" : strerror(errno);

	owned(error) err = elf_file_open(fd, path, file);

	return err ? "it is not an ELF file, or it is damaged" : NULL;
}

static struct elf_file *try_path(const char *path, const struct wanted *wanted,
				 const struct debug_search *search)
{
	owned(elf_file) candidate = NULL;
	const char *fault = elf_file_try(path, path, &candidate);

	if (candidate)
		fault = why_unfit(candidate, wanted);
	debug_search_log(search, path, fault);
	return fault ? NULL : take(candidate);
}

static struct elf_file *try_under(const char *root, const struct string_list *paths,
				  const struct wanted *wanted, const struct debug_search *search)
{
	struct elf_file *found = NULL;

	for (size_t i = 0; root && !found && i < paths->count; i++) {
		autofree char *confined = path_confine(paths->items[i]);
		autofree char *path = xasprintf("%s%s", root, confined);

		if (paths->items[i][0] == '/')
			found = try_path(path, wanted, search);
	}
	return found;
}

static struct elf_file *try_server(const struct wanted *wanted, const struct debug_search *search)
{
	autofree char *copy =
		debuginfod_fetch(search->server, FETCH_DEBUG_INFO, &wanted->build_id, wanted->name);

	if (!copy && search->log)
		note_add(search->log, "debuginfod, for the debug info of %s: %s", wanted->name,
			 strerror(errno));
	return copy ? try_path(copy, wanted, search) : NULL;
}

static struct elf_file *try_paths(const struct string_list *paths, const struct wanted *wanted,
				  const struct debug_search *search)
{
	static const struct debug_search usual = { 0 };

	search = search ?: &usual;

	struct elf_file *found = try_under(search->archive, paths, wanted, search)
					 ?: try_under(search->root, paths, wanted, search);

	for (size_t i = 0; !found && i < paths->count; i++)
		found = try_path(paths->items[i], wanted, search);
	return found || !search->server ? found : try_server(wanted, search);
}

char *debug_file_path_by_id(const struct binary_id *id)
{
	autofree char *hex = text_hex(id->bytes, id->size);

	return xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, id->size ? hex + 2 : "");
}

static void add_build_id_path(struct string_list *paths, const struct binary_id *id)
{
	autofree char *path = debug_file_path_by_id(id);

	if (id->size)
		string_list_add(paths, "%s", path);
}

/* With its final slash, if any. */
static char *directory_of(const char *path)
{
	return xstrndup(path, (size_t)(path_base_name(path) - path));
}

static void add_linked_paths(struct string_list *paths, const char *binary, const char *name)
{
	autofree char *directory = directory_of(binary);

	string_list_add(paths, "%s%s", directory, name);
	string_list_add(paths, "%s.debug/%s", directory, name);
	if (directory[0] == '/')
		string_list_add(paths, DEBUG_DIRECTORY "%s%s", directory, name);
	/* Packages from before the merge of /usr still say /lib and /bin. */
	if (text_starts_with(directory, "/usr/"))
		string_list_add(paths, DEBUG_DIRECTORY "%s%s", directory + strlen("/usr"), name);
}

/* The name that the file's debug link gives, or else the usual one. Notes the link's checksum. */
static char *linked_name(struct elf_file *file, const char *path, struct wanted *wanted)
{
	struct cursor link = elf_file_contents(file, elf_file_section(file, ".gnu_debuglink"));
	const char *name = cursor_string(&link);

	cursor_bytes(&link, -(strlen(name) + 1) % 4);
	wanted->checksum = cursor_u32(&link);
	wanted->has_checksum = !link.failed && *name;
	return wanted->has_checksum ? xstrdup(path_base_name(name))
				    : xasprintf("%s.debug", path_base_name(path));
}

char *debug_file_path_beside(struct elf_file *file, const char *path)
{
	autofree char *directory = directory_of(path);
	autofree char *name = linked_name(file, path, &(struct wanted){ 0 });

	return xasprintf("%s.debug/%s", directory, name);
}

struct elf_file *elf_file_debug(struct elf_file *file, const struct debug_search *search)
{
	if (file->debug_searched)
		return file->debug;
	file->debug_searched = true;

	struct wanted wanted = { .name = file->path, .owner = file, .build_id = file->build_id };
	autofree char *name = linked_name(file, file->path, &wanted);
	scoped(string_list) paths = { 0 };

	add_build_id_path(&paths, &file->build_id);
	if (wanted.has_checksum || (file->build_id.size && !file->memory))
		add_linked_paths(&paths, file->path, name);
	file->debug = try_paths(&paths, &wanted, search);
	return file->debug;
}

static bool has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

struct elf_file *elf_file_with_dwarf(struct elf_file *file, const struct debug_search *search)
{
	struct elf_file *debug = has_dwarf(file) ? file : elf_file_debug(file, search);

	return debug && has_dwarf(debug) ? debug : NULL;
}

uint64_t elf_file_dwarf_cost(struct elf_file *file, const struct debug_search *search)
{
	const uint64_t inflation_cost = 32;
	const struct elf_file *debug = elf_file_with_dwarf(file, search);
	uint64_t cost = 0;

	if (!debug)
		return 0;
	vector_for_each(section, &debug->sections) {
		uint64_t size = MIN(section->header.sh_size, debug->size);

		if ((section->header.sh_flags & SHF_COMPRESSED) ||
		    text_starts_with(section->name, ".zdebug_"))
			cost += size * inflation_cost;
		else if (text_starts_with(section->name, ".debug_"))
			cost += size;
	}
	return cost;
}

struct elf_file *debug_file_open(const struct binary_id *id, const char *name,
				 const struct debug_search *search)
{
	scoped(string_list) paths = { 0 };

	if (!id->size || id->is_content_hash)
		return NULL;
	add_build_id_path(&paths, id);
	return try_paths(&paths, &(struct wanted){ .name = name, .build_id = *id }, search);
}

struct elf_file *elf_file_open_supplement(struct elf_file *file, const struct debug_search *search)
{
	struct cursor link = elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink"));
	const char *name = cursor_string(&link);
	struct wanted wanted = { .name = name, .owner = file };
	scoped(string_list) paths = { 0 };

	if (!link.left)
		return NULL;
	wanted.build_id.size = MIN(link.left, sizeof(wanted.build_id.bytes));
	memcpy(wanted.build_id.bytes, link.next, wanted.build_id.size);

	/* A relative name counts from the file itself, not from a link in the build-id tree. */
	autofree char *real_path = realpath(file->path, NULL);
	autofree char *directory = directory_of(real_path ? real_path : file->path);

	string_list_add(&paths, "%s%s", name[0] == '/' ? "" : directory, name);
	add_build_id_path(&paths, &wanted.build_id);
	return try_paths(&paths, &wanted, search);
}

static bool inflate_xz(struct cursor packed, struct buffer *bytes)
{
	size_t limit = MIN(LARGEST_MINI_DEBUG, MIB + (uint64_t)packed.left * MINI_DEBUG_EXPANSION);
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG, 0);

	stream.next_in = packed.next;
	stream.avail_in = packed.left;
	while (status == LZMA_OK && bytes->size < limit) {
		stream.next_out = buffer_extend(bytes, READ_BLOCK);
		stream.avail_out = READ_BLOCK;
		status = lzma_code(&stream, LZMA_FINISH);
		bytes->size -= stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct elf_file *elf_file_open_mini_debug(struct elf_file *file)
{
	struct cursor packed = elf_file_contents(file, elf_file_section(file, ".gnu_debugdata"));
	scoped(buffer) bytes = { 0 };
	struct elf_file *mini = NULL;

	if (packed.left && inflate_xz(packed, &bytes))
		error_free(elf_file_from_memory(bytes.bytes, bytes.size, file->path, &mini));
	return mini;
}

uint64_t elf_file_debug_bias(const struct elf_file *file, const struct elf_file *debug)
{
	const GElf_Shdr *text = elf_file_text_header(file);
	const GElf_Shdr *debug_text = elf_file_text_header(debug);

	return text && debug_text ? text->sh_addr - debug_text->sh_addr : 0;
}
