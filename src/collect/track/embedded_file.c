#include "embedded_file.h"

#include <elf.h>
#include <inttypes.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/collect/track/mapped_file.h"

/* To be mapped at all, it has to start on a page. This is the smallest size of one. */
#define ALIGNMENT (4 * KIB)
#define FURTHEST_HEADER (64 * MIB) /* before the code */
#define LARGEST_FILE (256 * MIB)

struct wanted {
	const struct mapper *mapper;
	const struct mmap_fields *mmap;
	uint64_t start;
	struct elf_file *found;
};

bool file_has_code_at(const struct elf_file *file, uint64_t file_offset, uint64_t size)
{
	struct loaded_segment segment;

	for (size_t i = 0; elf_file_loaded_segment(file, i, &segment); i++)
		if (segment.is_executable && file_offset < segment.file_offset + segment.size &&
		    segment.file_offset < file_offset + size)
			return true;
	return false;
}

/* Linkers put the section headers last, so they tell where the file ends. 0 if no ELF file starts
 * here, and UINT64_MAX if it has no section headers. */
static uint64_t size_of_file_at(int fd, uint64_t start)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];

	if (pread(fd, bytes, sizeof(bytes), (off_t)start) != sizeof(bytes) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return 0;

	struct cursor header = cursor_over(bytes, sizeof(bytes), ORDER_HOST);
	bool is_wide = bytes[EI_CLASS] == ELFCLASS64;

	cursor_bytes(&header,
		     is_wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));

	uint64_t table = is_wide ? cursor_u64(&header) : cursor_u32(&header);

	cursor_bytes(&header, offsetof(Elf32_Ehdr, e_shentsize) - offsetof(Elf32_Ehdr, e_flags));

	uint64_t entry_size = cursor_u16(&header);

	return table ? table + entry_size * cursor_u16(&header) : UINT64_MAX;
}

static void read_file(struct wanted *wanted, int fd, uint64_t size)
{
	const struct mmap_fields *mmap = wanted->mmap;
	autofree char *name = xasprintf("%s+0x%" PRIx64, mmap->path, wanted->start);
	autofree void *bytes = xmalloc(size);
	owned(elf_file) file = NULL;

	if (pread(fd, bytes, size, (off_t)wanted->start) == (ssize_t)size)
		error_free(elf_file_from_memory(bytes, size, name, &file));
	if (file && file_has_code_at(file, mmap->file_offset - wanted->start, mmap->size))
		wanted->found = take(file);
}

static bool search_file(void *context, int candidate)
{
	struct wanted *wanted = context;
	uint64_t offset = wanted->mmap->file_offset / ALIGNMENT * ALIGNMENT, size = 0;
	uint64_t mapped_unix_ns = wanted->mapper->unix_ns;
	autoclose int fd = candidate;
	struct stat status;

	if (fstat(fd, &status) != 0 || !mapped_file_has_inode(wanted->mmap, &status))
		return false;
	for (wanted->start = offset; wanted->start && offset - wanted->start <= FURTHEST_HEADER;
	     wanted->start -= ALIGNMENT)
		if ((size = size_of_file_at(fd, wanted->start)))
			break;
	size = MIN(size, (uint64_t)status.st_size - wanted->start);
	if (size && size <= LARGEST_FILE)
		read_file(wanted, fd, size);
	/* A mapping with no time comes from /proc, so it shows the file as it is now. */
	if (fstat(fd, &status) != 0 ||
	    (mapped_unix_ns && mapped_file_stable_unix_ns(&status) > mapped_unix_ns))
		elf_file_free(take(wanted->found));
	return true;
}

struct elf_file *embedded_file_open(const struct mapper *mapper, const struct mmap_fields *mmap,
				    uint64_t *start)
{
	struct wanted wanted = { .mapper = mapper, .mmap = mmap };

	if (mmap->file_offset && mmap->inode)
		mapped_file_search(mapper, mmap, true, search_file, &wanted);
	*start = wanted.start;
	return wanted.found;
}
