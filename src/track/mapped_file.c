#include "mapped_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/track/process_files.h"

#define LARGEST_VDSO MIB

struct search {
	const struct mmap_fields *mmap;
	bool (*accept)(void *context, int fd);
	void *context;
};

/* Takes `path`. */
static bool offer(const struct search *search, char *path, int flags)
{
	int fd = file_open_regular(AT_FDCWD, path, flags);

	free(path);
	return fd >= 0 && search->accept(search->context, fd);
}

static bool offer_under_root(const struct search *search, uint32_t task)
{
	return offer(search, xasprintf("/proc/%" PRIu32 "/root%s", task, search->mmap->path),
		     O_NOFOLLOW);
}

/* These links show the process as it is now, perhaps after an exec, so they need a check. */
static bool offer_by_link(const struct search *search, uint32_t task)
{
	const struct mmap_fields *mmap = search->mmap;

	return (mmap->inode || mmap->build_id.left) &&
	       (offer(search,
		      xasprintf("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, task,
				mmap->start, mmap->start + mmap->size),
		      0) ||
		offer(search, xasprintf("/proc/%" PRIu32 "/exe", task), 0));
}

static bool offer_from_task(const struct search *search, uint32_t task)
{
	return offer_by_link(search, task) || offer_under_root(search, task);
}

bool mapped_file_search(const struct mapper *mapper, const struct mmap_fields *mmap, bool live,
			bool (*accept)(void *context, int fd), void *context)
{
	struct search search = { mmap, accept, context };

	if (live && (offer_from_task(&search, mapper->pid) ||
		     (mapper->tid != mapper->pid && offer_from_task(&search, mapper->tid)) ||
		     offer_under_root(&search, mapper->parent_pid)))
		return true;
	return offer(&search, xstrdup(mmap->path), O_NOFOLLOW);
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
		    : process_read_memory(mapper->tid, mmap->start, bytes, size);
	error_free(elf_file_from_memory(bytes, size, mmap->path, &file));
	return file;
}
