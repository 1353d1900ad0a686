#include "xperf/collect/track/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

#define LARGEST_VDSO MIB
#define DESCRIPTORS_SEARCHED ((size_t)256)

struct search {
	const struct mmap_fields *mmap;
	bool (*accept)(void *context, int fd);
	void *context;
	int *errnum; /* gets the most telling failure to open; may be NULL */
};

/* Takes `path`. */
static bool offer(const struct search *search, char *path, int flags)
{
	int fd = file_open_regular(AT_FDCWD, path, flags);

	if (fd < 0 && search->errnum && (errno == EMFILE || errno == ENFILE))
		*search->errnum = EMFILE;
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

/* Only root may follow map_files, but a process often keeps open a file that has no name. */
static bool offer_by_descriptor(const struct search *search, uint32_t task)
{
	const struct mmap_fields *mmap = search->mmap;
	scoped(string_list) names = { 0 };

	if (!text_ends_with(mmap->path, DELETED_SUFFIX) || !(mmap->inode || mmap->build_id.left))
		return false;
	pseudo_list(&names, "/proc/%" PRIu32 "/fd", task);
	for (size_t i = 0; i < MIN(names.count, DESCRIPTORS_SEARCHED); i++) {
		autofree char *link = xasprintf("/proc/%" PRIu32 "/fd/%s", task, names.items[i]);
		char target[PATH_MAX] = "";

		if (readlink(link, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, mmap->path) == 0 && offer(search, take(link), 0))
			return true;
	}
	return false;
}

static bool offer_from_task(const struct search *search, uint32_t task)
{
	return offer_by_link(search, task) || offer_under_root(search, task) ||
	       offer_by_descriptor(search, task);
}

static bool offer_all(const struct search *search, const struct mapper *mapper, bool live)
{
	if (live && (offer_from_task(search, mapper->pid) ||
		     (mapper->tid != mapper->pid && offer_from_task(search, mapper->tid)) ||
		     offer_under_root(search, mapper->parent_pid)))
		return true;
	return offer(search, xstrdup(search->mmap->path), O_NOFOLLOW);
}

bool mapped_file_search(const struct mapper *mapper, const struct mmap_fields *mmap, bool live,
			bool (*accept)(void *context, int fd), void *context)
{
	return offer_all(&(struct search){ mmap, accept, context, NULL }, mapper, live);
}

struct wanted_file {
	const struct mapper *mapper;
	const struct mmap_fields *mmap;
	const char *path;
	struct elf_file *found;
	int errnum;
};

/* Device numbers, and the high bits of inode numbers, differ between views of overlayfs and btrfs.
 */
bool mapped_file_has_inode(const struct mmap_fields *mmap, const struct stat *status)
{
	return !mmap->inode || (uint32_t)status->st_ino == (uint32_t)mmap->inode;
}

/* An inode number is soon reused, but with another generation. True if that cannot be told. */
static bool has_generation(const struct mmap_fields *mmap, int fd)
{
	long generation = 0; /* the call is declared for a long, and stores an int */
	uint32_t stored;

	if (!mmap->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0)
		return true;
	memcpy(&stored, &generation, sizeof(stored));
	return stored == (uint32_t)mmap->inode_generation;
}

bool mapped_file_is_as_recorded(const struct origin *origin, const struct mmap_fields *mmap, int fd,
				const struct stat *status)
{
	uint64_t device = (uint64_t)major(status->st_dev) << 32 | minor(status->st_dev);

	if (!mmap->inode || !mapped_file_has_inode(mmap, status) || origin->host == HOST_OTHER ||
	    (origin->host == HOST_UNNAMED && device != mmap->device))
		return false;
	return has_generation(mmap, fd);
}

uint64_t mapped_file_stable_unix_ns(const struct stat *status)
{
	uint64_t changed_ns = file_changed_unix_ns(status);
	struct timespec tick = { 0 };

	if (changed_ns > clock_read_ns(CLOCK_REALTIME))
		return 0;
	/* Files are stamped from a clock that lags by up to two timer ticks. */
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	changed_ns += 2 * (uint64_t)tick.tv_nsec;
	/* Some file systems keep only whole seconds, and FAT only even ones. */
	if (!status->st_ctim.tv_nsec)
		changed_ns += (status->st_ctim.tv_sec % 2 ? 1 : 2) * NS_PER_SECOND;
	return changed_ns;
}

bool mapped_file_is_running(const struct mapper *mapper, const struct stat *status)
{
	autofree char *link = xasprintf("/proc/%" PRIu32 "/exe", mapper->pid);
	struct stat program;

	/* With a later change time, the process may have run another program in between. */
	return file_changed_unix_ns(status) <= mapper->unix_ns + mapper->margin_ns &&
	       stat(link, &program) == 0 && file_is_same(&program, status);
}

bool mapped_file_is_still_mapped(const struct mapper *mapper, const struct mmap_fields *mmap,
				 const struct stat *status)
{
	scoped(process_maps) maps = { 0 };

	process_maps_read(mapper->tid, &maps);
	vector_for_each(now, &maps.mappings)
		if (now->start - mmap->start < mmap->size && now->inode &&
		    mapped_file_has_inode(now, status))
			return true;
	return false;
}

static bool is_same_inode(const struct wanted_file *wanted, int fd)
{
	const struct origin *origin = wanted->mapper->origin;
	struct stat status;

	if (fstat(fd, &status) != 0 || !mapped_file_has_inode(wanted->mmap, &status))
		return false;
	if (!origin)
		return has_generation(wanted->mmap, fd);
	return mapped_file_is_as_recorded(origin, wanted->mmap, fd, &status) &&
	       file_changed_unix_ns(&status) <= origin->ended_unix_ns &&
	       file_written_unix_ns(&status) <=
		       MIN(origin->ended_unix_ns, wanted->mapper->unix_ns ?: UINT64_MAX);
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

	if (!build_id.left && !is_same_inode(wanted, fd))
		return false;

	struct stat status;
	bool was_stable = fstat(fd, &status) == 0 &&
			  mapped_file_stable_unix_ns(&status) <= wanted->mapper->unix_ns;
	owned(error) err = elf_file_open(take_fd(&fd), wanted->path, &file);

	/* Only then is it known to be the right file, and not one that was being rewritten. */
	if (err && !build_id.left && wanted->mmap->inode && was_stable)
		wanted->errnum = ENOEXEC;
	if (err || (build_id.left && !has_the_build_id(file, build_id)))
		return false;
	wanted->found = take(file);
	return true;
}

static void search_cache(struct wanted_file *wanted, const char *name)
{
	struct cursor id = wanted->mmap->build_id;
	int fd = origin_open_cached(wanted->mapper->origin, id.next, id.left, name);

	if (fd >= 0)
		accept_elf(wanted, fd);
}

struct elf_file *mapped_file_open(const struct mapper *mapper, const struct mmap_fields *mmap,
				  const char *path, bool live, int *errnum)
{
	struct wanted_file wanted = {
		.mapper = mapper, .mmap = mmap, .path = path, .errnum = ENOENT
	};
	struct search search = { mmap, accept_elf, &wanted, &wanted.errnum };

	if (live)
		offer_all(&search, mapper, true);
	else if (mapper->origin && (mmap->build_id.left || mmap->inode) &&
		 !offer(&search, xstrdup(path), 0))
		search_cache(&wanted, "elf");
	/* The links in /proc are often refused, so only the path itself tells. */
	if (!wanted.found && wanted.errnum == ENOENT && access(path, R_OK) != 0 && errno == EACCES)
		wanted.errnum = EACCES;
	*errnum = wanted.errnum;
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

struct elf_file *recorded_vdso_open(const struct mapper *mapper, const struct mmap_fields *mmap)
{
	struct wanted_file wanted = { .mapper = mapper, .mmap = mmap, .path = mmap->path };
	owned(elf_file) ours = vdso_is_like_ours(mmap) && getauxval(AT_SYSINFO_EHDR)
				       ? mapped_vdso_open(mapper, mmap)
				       : NULL;

	if (ours && (mmap->build_id.left ? has_the_build_id(ours, mmap->build_id)
					 : mapper->origin->same_boot))
		return take(ours);
	search_cache(&wanted, "vdso");
	return wanted.found;
}

bool mapped_file_is_jitdump(const char *path)
{
	return fnmatch("jit-[0-9]*.dump*", path_base_name(path), 0) == 0;
}
