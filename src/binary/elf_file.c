#include "xperf/binary/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "elf_private.h"
#include "xperf/base/file.h"
#include "xperf/base/hash.h"

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define LARGEST_EXPANSION 1032 /* of a compressed section: the limit of zlib's format */
#define LARGEST_NOTES (64 * KIB)
#define LARGEST_DYNAMIC (64 * KIB)
#define HASH_BLOCK (256 * KIB)

static bool holds(const struct elf_file *file, uint64_t file_offset, uint64_t size)
{
	return file_offset <= file->size && size <= file->size - file_offset && size < SIZE_MAX / 2;
}

/* Does not check that the file is still what was opened. Empty on failure. */
static struct cursor read_unchecked(const struct elf_file *file, uint64_t file_offset,
				    uint64_t size, struct buffer *buffer)
{
	buffer->size = 0;
	if (!size || !holds(file, file_offset, size))
		return cursor_over(NULL, 0, file->order);

	uint8_t *bytes = buffer_extend(buffer, size);

	if (file->memory)
		memcpy(bytes, file->memory + file_offset, size);
	for (size_t done = 0; !file->memory && done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(file->fd, bytes + done, size - done, (off_t)(file_offset + done)));

		if (got <= 0) {
			buffer->size = 0;
			break;
		}
		done += (size_t)got;
	}
	return cursor_over(buffer->bytes, buffer->size, file->order);
}

static void read_segments(struct elf_file *file)
{
	size_t count = 0;
	GElf_Phdr segment;

	elf_getphdrnum(file->elf, &count);
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++)
		vector_push(&file->segments, segment);
}

static void read_sections(struct elf_file *file)
{
	size_t count = 0;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrnum(file->elf, &count);
	elf_getshdrstrndx(file->elf, &names);
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
		const char *name = elf_strptr(file->elf, names, header.sh_name);

		vector_push(&file->sections, { .name = name ? name : "", .header = header });
	}
}

bool build_id_from_notes(struct cursor notes, unsigned int alignment, struct binary_id *id)
{
	const uint8_t *first = notes.next;

	while (notes.left) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, name_size);

		cursor_bytes(&notes, -(size_t)(notes.next - first) % alignment);

		const uint8_t *bytes = cursor_bytes(&notes, size);

		if (!notes.failed && type == NT_GNU_BUILD_ID && size && name_size == 4 &&
		    memcmp(name, "GNU", 4) == 0) {
			*id = (struct binary_id){ .size = MIN(size, sizeof(id->bytes)) };
			memcpy(id->bytes, bytes, id->size);
			return true;
		}
		cursor_bytes(&notes, -(size_t)(notes.next - first) % alignment);
	}
	return false;
}

static bool read_build_id_at(const struct elf_file *file, struct notes_place place,
			     struct binary_id *id)
{
	scoped(buffer) bytes = { 0 };

	return build_id_from_notes(read_unchecked(file, place.file_offset, place.size, &bytes),
				   place.alignment, id);
}

static bool find_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
	file->build_id_place =
		(struct notes_place){ offset, MIN(size, LARGEST_NOTES), alignment == 8 ? 8 : 4 };
	return read_build_id_at(file, file->build_id_place, &file->build_id);
}

/* Sections first, because the segments of a debug file describe the file it was split from. */
static void read_build_id(struct elf_file *file)
{
	vector_for_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_type == SHT_NOTE &&
		    find_build_id(file, header->sh_offset, header->sh_size, header->sh_addralign))
			return;
	}
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_NOTE &&
		    find_build_id(file, segment->p_offset, segment->p_filesz, segment->p_align))
			return;
}

static struct error *read_headers(struct elf_file *file)
{
	elf_version(EV_CURRENT);
	file->elf = file->memory ? elf_memory((char *)file->memory, file->size)
				 : elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return error_set_cause(error_new("cannot read %s", file->path),
				       "it is not an ELF file, or it is damaged");
	file->order = file->header.e_ident[EI_DATA] == ELFDATA2MSB ? ORDER_BIG : ORDER_LITTLE;
	file->word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	read_segments(file);
	read_sections(file);
	read_build_id(file);
	if (elf_file_changed(file))
		return error_set_cause(error_new("cannot read %s", file->path),
				       "it is being rewritten");
	return NULL;
}

struct error *elf_file_open(int fd, const char *path, struct elf_file **file)
{
	owned(elf_file) opened = xcalloc(1, sizeof(*opened));

	opened->fd = fd;
	opened->path = xstrdup(path);
	if (fstat(fd, &opened->status) != 0)
		return error_from_errno(errno, "cannot read %s", path);
	opened->size = (uint64_t)opened->status.st_size;
	TRY(read_headers(opened));
	*file = take(opened);
	return NULL;
}

struct elf_file *elf_file_reopen(const struct elf_file *file)
{
	owned(elf_file) fresh = NULL;

	if (!file->build_id.size)
		return NULL;
	error_free(elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path, &fresh));
	if (!fresh || fresh->size != file->size ||
	    memcmp(&fresh->build_id, &file->build_id, sizeof(file->build_id)) != 0)
		return NULL;
	return take(fresh);
}

struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
				   struct elf_file **file)
{
	owned(elf_file) opened = xcalloc(1, sizeof(*opened));

	opened->fd = -1;
	opened->path = xstrdup(name);
	opened->memory = xmemdup(bytes, size);
	opened->size = size;
	TRY(read_headers(opened));
	*file = take(opened);
	return NULL;
}

void elf_file_free(struct elf_file *file)
{
	while (file) {
		struct elf_file *debug = file->debug;

		elf_end(file->elf);
		vector_for_each(section, &file->sections)
			free(section->inflated);
		vector_clear(&file->sections);
		vector_clear(&file->segments);
		cleanup_descriptor(&file->fd);
		free(file->memory);
		free(file->path);
		free(file);
		file = debug;
	}
}

/* A hash of the blocks' hashes, so that the file is never in memory all at once. */
static void hash_contents(const struct elf_file *file, struct binary_id *id)
{
	scoped(buffer) block = { 0 };
	scoped(buffer) hashes = { 0 };

	for (uint64_t offset = 0; offset < file->size; offset += HASH_BLOCK) {
		if (!read_unchecked(file, offset, MIN(HASH_BLOCK, file->size - offset), &block)
			     .left)
			return;
		buffer_put_le(&hashes, hash_bytes(block.bytes, block.size), 8);
	}

	uint64_t hash = hash_bytes(hashes.bytes, hashes.size);

	for (id->size = 0; id->size < 8; id->size++)
		id->bytes[id->size] = (uint8_t)(hash >> (8 * id->size));
	id->is_content_hash = true;
}

const struct binary_id *elf_file_id(struct elf_file *file)
{
	if (file->build_id.size)
		return &file->build_id;
	if (!file->content_id.size && !elf_file_changed(file)) {
		struct binary_id id = { 0 };

		hash_contents(file, &id);
		if (!elf_file_changed(file))
			file->content_id = id;
	}
	return &file->content_id;
}

const char *elf_file_path(const struct elf_file *file)
{
	return file->path;
}

int elf_file_duplicate_descriptor(const struct elf_file *file)
{
	return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

uint64_t elf_file_mtime_s(const struct elf_file *file)
{
	return (uint64_t)file->status.st_mtim.tv_sec;
}

unsigned int elf_file_word_size(const struct elf_file *file)
{
	return file->word_size;
}

enum byte_order elf_file_order(const struct elf_file *file)
{
	return file->order;
}

const struct stat *elf_file_status(const struct elf_file *file)
{
	return &file->status;
}

void elf_file_verify(struct elf_file *file)
{
	const struct binary_id *known = file->build_id.size ? &file->build_id : &file->content_id;
	struct binary_id id = { 0 };

	if (file->build_id.size)
		read_build_id_at(file, file->build_id_place, &id);
	else if (known->size)
		hash_contents(file, &id);
	file->is_rewritten |=
		id.size != known->size || memcmp(id.bytes, known->bytes, id.size) != 0;
}

/* The change time alone has moved. Either the file was renamed, linked or deleted, which does no
 * harm, or `cp -p` overwrote it with another of the same size and date. */
static void judge_new_change_time(struct elf_file *file, const struct stat *now)
{
	if (file->build_id.size || file->content_id.size)
		elf_file_verify(file);
	else
		file->is_rewritten = now->st_nlink == file->status.st_nlink;
	file->status = *now;
}

bool elf_file_changed(const struct elf_file *file)
{
	struct stat now;

	if (file->memory)
		return false;
	if (file->is_rewritten || fstat(file->fd, &now) != 0 ||
	    file_was_touched(&file->status, &now))
		return true;
	/* The cast only lets the answer be remembered. */
	if (file_changed_unix_ns(&now) != file_changed_unix_ns(&file->status))
		judge_new_change_time((struct elf_file *)file, &now);
	return file->is_rewritten;
}

bool elf_file_dynamic(const struct elf_file *file, uint64_t tag, uint64_t *value)
{
	const GElf_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
	scoped(buffer) bytes = { 0 };

	if (!dynamic)
		return false;

	struct cursor entries = elf_file_read(file, dynamic->p_offset,
					      MIN(dynamic->p_filesz, LARGEST_DYNAMIC), &bytes);

	for (uint64_t next; (next = elf_file_word(file, &entries)) != DT_NULL;) {
		uint64_t content = elf_file_word(file, &entries);

		if (next == tag) {
			*value = content;
			return true;
		}
	}
	return false;
}

bool elf_file_is_program(const struct elf_file *file)
{
	uint64_t value;

	if (file->header.e_type != ET_DYN)
		return file->header.e_type == ET_EXEC;
	if (elf_file_dynamic(file, DT_FLAGS_1, &value) && (value & DF_1_PIE))
		return true;
	/* Older linkers do not set that flag. An interpreter alone proves nothing: libc has one. */
	return elf_file_segment(file, PT_INTERP) && !elf_file_dynamic(file, DT_SONAME, &value);
}

bool elf_file_to_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *vaddr)
{
	vector_for_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && file_offset >= segment->p_offset &&
		    file_offset - segment->p_offset < segment->p_filesz) {
			*vaddr = file_offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_loaded_segment(const struct elf_file *file, size_t index,
			     struct loaded_segment *loaded)
{
	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || index--)
			continue;
		*loaded = (struct loaded_segment){ segment->p_vaddr, segment->p_offset,
						   segment->p_filesz, segment->p_flags & PF_X };
		return true;
	}
	return false;
}

static const GElf_Phdr *segment_at(const struct elf_file *file, uint64_t vaddr)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && vaddr >= segment->p_vaddr &&
		    vaddr - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool elf_file_to_offset(const struct elf_file *file, uint64_t vaddr, uint64_t *file_offset)
{
	const GElf_Phdr *segment = segment_at(file, vaddr);

	if (segment)
		*file_offset = vaddr - segment->p_vaddr + segment->p_offset;
	return segment;
}

uint64_t elf_file_code_after(const struct elf_file *file, uint64_t vaddr)
{
	vector_for_each(section, &file->sections)
		if ((section->header.sh_flags & SHF_EXECINSTR) &&
		    vaddr - section->header.sh_addr < section->header.sh_size)
			return section->header.sh_size - (vaddr - section->header.sh_addr);
	return file->sections.count ? 0 : UINT32_MAX;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	vector_for_each(section, &file->sections)
		if (section->header.sh_type != SHT_NOBITS && strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	vector_for_each(section, &file->sections)
		if (section->header.sh_type == type)
			return section;
	return NULL;
}

const GElf_Shdr *elf_file_text_header(const struct elf_file *file)
{
	vector_for_each(section, &file->sections)
		if (strcmp(section->name, ".text") == 0)
			return &section->header;
	return NULL;
}

bool elf_file_has_code(const struct elf_file *file)
{
	const GElf_Shdr *text = elf_file_text_header(file);

	return !text || text->sh_type != SHT_NOBITS;
}

/* libelf before 0.189 does not know zstd. Afterwards the section looks as if never compressed. */
static bool inflate_zstd(const struct elf_file *file, struct elf_section *section, Elf_Scn *handle,
			 size_t size)
{
	Elf_Data *data = elf_getdata(handle, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	autofree void *bytes = xmalloc(size);
	GElf_Shdr header = section->header;

	if (!data || data->d_size < skipped ||
	    ZSTD_decompress(bytes, size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
		    size)
		return false;
	data->d_buf = section->inflated = take(bytes);
	data->d_size = header.sh_size = size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(handle, &header);
}

static const Elf_Data *load_section(const struct elf_file *file, struct elf_section *section)
{
	Elf_Scn *handle = elf_getscn(file->elf, (size_t)(section - file->sections.items));
	GElf_Shdr header;
	GElf_Chdr packed;

	if (!gelf_getshdr(handle, &header) || header.sh_type == SHT_NOBITS)
		return NULL;
	if (!(header.sh_flags & SHF_COMPRESSED))
		return section->inflated ? elf_getdata(handle, NULL) : elf_rawdata(handle, NULL);
	if (!gelf_getchdr(handle, &packed) || packed.ch_size / LARGEST_EXPANSION > header.sh_size ||
	    packed.ch_size > SIZE_MAX / 2)
		return NULL;

	bool inflated = packed.ch_type == COMPRESSED_WITH_ZSTD
				? inflate_zstd(file, section, handle, packed.ch_size)
				: elf_compress(handle, 0, 0) >= 0;

	return inflated ? elf_getdata(handle, NULL) : NULL;
}

struct cursor elf_file_contents(struct elf_file *file, struct elf_section *section)
{
	if (section && !section->data && !elf_file_changed(file)) {
		const Elf_Data *data = load_section(file, section);

		if (data && data->d_buf && !elf_file_changed(file))
			section->data = data;
	}
	if (!section || !section->data)
		return cursor_over(NULL, 0, file->order);
	return cursor_over(section->data->d_buf, section->data->d_size, file->order);
}

struct cursor elf_file_read(const struct elf_file *file, uint64_t file_offset, uint64_t size,
			    struct buffer *bytes)
{
	if (read_unchecked(file, file_offset, size, bytes).left && elf_file_changed(file))
		bytes->size = 0;
	return cursor_over(bytes->bytes, bytes->size, file->order);
}

struct cursor elf_file_read_at(const struct elf_file *file, uint64_t vaddr, uint64_t limit,
			       struct buffer *bytes)
{
	const GElf_Phdr *segment = segment_at(file, vaddr);

	if (!segment)
		return elf_file_read(file, 0, 0, bytes);

	uint64_t within = vaddr - segment->p_vaddr;

	return elf_file_read(file, segment->p_offset + within,
			     MIN(limit, segment->p_filesz - within), bytes);
}

bool elf_file_read_code(const struct elf_file *file, uint64_t vaddr, uint64_t size,
			struct buffer *bytes)
{
	scoped(buffer) code = { 0 };

	if (!size || !elf_file_has_code(file) ||
	    elf_file_read_at(file, vaddr, size, &code).left != size)
		return false;
	buffer_put(bytes, code.bytes, code.size);
	return true;
}
