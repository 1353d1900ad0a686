/* Finds the files that hold what was stripped from a binary. Only the local disk is searched. */
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <zlib.h>

#include "elf_private.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define READ_BLOCK (256 * KIB)
#define LARGEST_MINI_DEBUG (256 * MIB)

/* How to know the right file. */
struct wanted {
	const struct elf_file *owner;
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
	if (candidate->status.st_ino == wanted->owner->status.st_ino &&
	    candidate->status.st_dev == wanted->owner->status.st_dev)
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

static struct elf_file *try_path(const char *path, const struct wanted *wanted,
				 struct string_list *log)
{
	int fd = file_open_regular(AT_FDCWD, path, 0);
	owned(elf_file) candidate = NULL;
	owned(error) err = NULL;
	const char *fault;

	if (fd < 0)
		fault = errno == EINVAL ? "it is not a regular file" : strerror(errno);
	else if ((err = elf_file_open(fd, path, &candidate)))
		fault = error_cause(err);
	else
		fault = why_unfit(candidate, wanted);
	if (log)
		string_list_add(log, "%s: %s", path, fault ? fault : "used");
	return fault ? NULL : take(candidate);
}

static struct elf_file *try_paths(const struct string_list *paths, const struct wanted *wanted,
				  const struct debug_search *search)
{
	struct string_list *log = search ? search->log : NULL;
	struct elf_file *found = NULL;

	for (size_t i = 0; search && search->root && !found && i < paths->count; i++) {
		autofree char *path = xasprintf("%s%s", search->root, paths->items[i]);

		if (paths->items[i][0] == '/')
			found = try_path(path, wanted, log);
	}
	for (size_t i = 0; !found && i < paths->count; i++)
		found = try_path(paths->items[i], wanted, log);
	return found;
}

static void add_build_id_path(struct string_list *paths, const struct binary_id *id)
{
	autofree char *hex = text_hex(id->bytes, id->size);

	if (id->size)
		string_list_add(paths, DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2);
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

struct elf_file *elf_file_debug(struct elf_file *file, const struct debug_search *search)
{
	if (file->debug_searched)
		return file->debug;
	file->debug_searched = true;

	struct wanted wanted = { .owner = file, .build_id = file->build_id };
	struct cursor link = elf_file_contents(file, elf_file_section(file, ".gnu_debuglink"));
	const char *name = cursor_string(&link);
	autofree char *usual_name = xasprintf("%s.debug", path_base_name(file->path));
	scoped(string_list) paths = { 0 };

	cursor_bytes(&link, -(strlen(name) + 1) % 4);
	wanted.checksum = cursor_u32(&link);
	wanted.has_checksum = !link.failed && *name;

	add_build_id_path(&paths, &file->build_id);
	if (wanted.has_checksum)
		add_linked_paths(&paths, file->path, path_base_name(name));
	else if (file->build_id.size && !file->memory)
		add_linked_paths(&paths, file->path, usual_name);
	file->debug = try_paths(&paths, &wanted, search);
	return file->debug;
}

struct elf_file *elf_file_open_supplement(struct elf_file *file, const struct debug_search *search)
{
	struct cursor link = elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink"));
	const char *name = cursor_string(&link);
	struct wanted wanted = { .owner = file };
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
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG, 0);

	stream.next_in = packed.next;
	stream.avail_in = packed.left;
	while (status == LZMA_OK && bytes->size < LARGEST_MINI_DEBUG) {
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

/* In a debug file the section has an address but no bytes. */
static const GElf_Shdr *text_header(const struct elf_file *file)
{
	vector_for_each(section, &file->sections)
		if (strcmp(section->name, ".text") == 0)
			return &section->header;
	return NULL;
}

uint64_t elf_file_debug_bias(const struct elf_file *file, const struct elf_file *debug)
{
	const GElf_Shdr *text = text_header(file);
	const GElf_Shdr *debug_text = text_header(debug);

	return text && debug_text ? text->sh_addr - debug_text->sh_addr : 0;
}
