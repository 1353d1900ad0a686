#include "mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/track/process_files.h"

#define LARGEST_VDSO MIB

bool mapped_file_search(const struct mapper *mapper, const struct mmap_fields *mmap, bool live,
			bool (*accept)(void *context, int fd), void *context)
{
	scoped(string_list) places = { 0 };
	size_t links = 0; /* the kernel's own links, which come first and have to be followed */

	if (live) {
		string_list_add(&places, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
				mapper->pid, mmap->start, mmap->start + mmap->size);
		/* Only something to check it by can tell whether the executable is this mapping. */
		if (mmap->inode || mmap->build_id.left)
			string_list_add(&places, "/proc/%" PRIu32 "/exe", mapper->pid);
		links = places.count;
		string_list_add(&places, "/proc/%" PRIu32 "/root%s", mapper->pid, mmap->path);
		string_list_add(&places, "/proc/%" PRIu32 "/root%s", mapper->parent_pid,
				mmap->path);
	}
	string_list_add(&places, "%s", mmap->path);
	for (size_t i = 0; i < places.count; i++) {
		int fd = file_open_regular(AT_FDCWD, places.items[i], i < links ? 0 : O_NOFOLLOW);

		if (fd >= 0 && accept(context, fd))
			return true;
	}
	return false;
}

struct wanted_file {
	const struct mapper *mapper;
	const struct mmap_fields *mmap;
	const char *path;
	struct elf_file *found;
};

/* Device numbers, and the high bits of inode numbers, differ between views of overlayfs and btrfs.
 */
bool mapped_file_has_inode(const struct mmap_fields *mmap, const struct stat *status)
{
	return !mmap->inode || (uint32_t)status->st_ino == (uint32_t)mmap->inode;
}

/* An inode number is soon reused, so a file written since it was mapped is not the one. */
static bool is_same_file(const struct wanted_file *wanted, int fd)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || !mapped_file_has_inode(wanted->mmap, &status))
		return false;

	uint64_t written_ns =
		(uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;

	return !wanted->mapper->unix_ns || written_ns <= wanted->mapper->unix_ns ||
	       written_ns > clock_read_ns(CLOCK_REALTIME);
}

static bool has_the_build_id(struct elf_file *file, struct cursor build_id)
{
	const struct binary_id *id = elf_file_id(file);

	return !id->is_content_hash && id->size == build_id.left &&
	       memcmp(id->bytes, build_id.next, id->size) == 0;
}

static bool accept_elf(void *context, int candidate)
{
	struct wanted_file *wanted = context;
	struct cursor build_id = wanted->mmap->build_id;
	autoclose int fd = candidate;
	owned(elf_file) file = NULL;

	if (!build_id.left && !is_same_file(wanted, fd))
		return false;

	owned(error) err = elf_file_open(take_fd(&fd), wanted->path, &file);

	if (err || (build_id.left && !has_the_build_id(file, build_id)))
		return false;
	wanted->found = take(file);
	return true;
}

struct elf_file *mapped_file_open(const struct mapper *mapper, const struct mmap_fields *mmap,
				  const char *path, bool live)
{
	struct wanted_file wanted = { .mapper = mapper, .mmap = mmap, .path = path };

	/* Elsewhere or at another time, an inode number proves nothing. */
	if (live || mmap->build_id.left)
		mapped_file_search(mapper, mmap, live, accept_elf, &wanted);
	return wanted.found;
}

bool vdso_is_like_ours(const struct mmap_fields *mmap)
{
	return (mmap->start > UINT32_MAX) == (sizeof(void *) == sizeof(uint64_t));
}

struct elf_file *mapped_vdso_open(const struct mapper *mapper, const struct mmap_fields *mmap)
{
	uint64_t ours = vdso_is_like_ours(mmap) ? getauxval(AT_SYSINFO_EHDR) : 0;
	size_t size = MIN(mmap->size, LARGEST_VDSO);
	autofree void *bytes = xmalloc(size);
	struct elf_file *file = NULL;

	size = ours ? process_read_memory(getpid(), ours, bytes, size)
		    : process_read_memory(mapper->pid, mmap->start, bytes, size);
	error_free(elf_file_from_memory(bytes, size, mmap->path, &file));
	return file;
}
