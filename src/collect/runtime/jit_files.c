#include "jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/collect/track/mapped_file.h"
#include "xperf/collect/track/process_files.h"

/* File times are coarse, and the start of a process that has already gone is only estimated. */
enum {
	START_SLACK_SECONDS = 2
};

/* Of those that have named code. Their loads are numbered on from the child's, in blocks. */
#define MOST_ANCESTORS 64
#define LOADS_PER_PROCESS (UINT32_C(1) << 24)

#define LONGEST_TICK_NS (10 * NS_PER_MS)

struct jit_files {
	struct jit_symbols *symbols;
	unsigned references;
	struct jit_files *parent; /* may be NULL */
	struct jit_moment fork; /* in the life of `parent` */
	unsigned ancestors;
	uint32_t loads_before_fork; /* its own latest */
	uint64_t read_ns;
	uint64_t map_written_unix_ns;
	bool live;
	const struct origin *origin;
	int tmp_fd; /* AT_FDCWD if its /tmp is ours; -1 if there is none to look in */
	char *map_path;
	uid_t owner;
	time_t started;
	time_t ended; /* 0 while it may still write */
	struct string_list refusals;
	size_t refusals_told;
};

static time_t start_time(uint32_t pid)
{
	struct process_status status;
	uint64_t since_boot_ns = clock_read_ns(CLOCK_BOOTTIME);
	uint64_t age_ns = 0;

	if (!since_boot_ns)
		since_boot_ns = clock_monotonic_ns();
	if (process_read_status(pid, pid, &status) && status.start_since_boot_ns < since_boot_ns)
		age_ns = since_boot_ns - status.start_since_boot_ns;
	return time(NULL) - (time_t)(age_ns / NS_PER_SECOND) - START_SLACK_SECONDS;
}

struct jit_files *jit_files_new(uint32_t pid, bool live)
{
	struct jit_files *files = xmalloc(sizeof(*files));

	*files = (struct jit_files){
		.symbols = jit_symbols_new(), .references = 1, .live = live, .tmp_fd = -1
	};
	if (!live)
		return files;

	struct process_identity identity;

	process_read_identity(pid, &identity);
	files->map_path = xasprintf("/tmp/perf-%" PRIu32 ".map", identity.inner_id);
	files->owner = identity.owner;
	files->started = start_time(pid);
	files->tmp_fd = process_open_foreign_tmp(pid);
	return files;
}

struct jit_files *jit_files_recorded(uint32_t pid, const struct origin *origin)
{
	time_t ended = (time_t)(origin->ended_unix_ns / NS_PER_SECOND);
	struct process_status status;
	bool lives_on = origin->same_boot && process_read_status(pid, pid, &status) &&
			start_time(pid) + START_SLACK_SECONDS <= ended;
	struct jit_files *files = jit_files_new(pid, lives_on);

	files->origin = origin;
	if (lives_on)
		return files;
	files->owner = origin->owner;
	if (!origin->same_boot)
		return files;
	files->map_path = xasprintf("/tmp/perf-%" PRIu32 ".map", pid);
	files->started = (time_t)(origin->earliest_unix_ns / NS_PER_SECOND) - START_SLACK_SECONDS;
	files->ended = ended + START_SLACK_SECONDS;
	files->tmp_fd = AT_FDCWD;
	return files;
}

void jit_files_free(struct jit_files *files)
{
	while (files && !--files->references) {
		struct jit_files *parent = files->parent;

		jit_symbols_free(files->symbols);
		cleanup_descriptor(&files->tmp_fd);
		string_list_clear(&files->refusals);
		free(files->map_path);
		free(files);
		files = parent;
	}
}

void jit_files_stop_looking(struct jit_files *files)
{
	if (!files)
		return;
	cleanup_descriptor(&files->tmp_fd);
	files->tmp_fd = -1;
}

static bool is_its_own(struct jit_files *files, const struct stat *status, const char *path)
{
	if (status->st_uid != files->owner)
		note_add(&files->refusals,
			 "ignored %s: it belongs to user %u, but the process runs as user %u", path,
			 (unsigned)status->st_uid, (unsigned)files->owner);
	return status->st_uid == files->owner;
}

struct wanted_dump {
	struct jit_files *files;
	const struct mmap_fields *mmap;
};

static bool accept_dump(void *context, int candidate)
{
	const struct wanted_dump *wanted = context;
	const struct origin *origin = wanted->files->origin;
	autoclose int fd = candidate;
	struct stat status;

	if (fstat(fd, &status) != 0 || !mapped_file_has_inode(wanted->mmap, &status) ||
	    (origin && !mapped_file_is_as_recorded(origin, wanted->mmap, fd, &status)) ||
	    !is_its_own(wanted->files, &status, wanted->mmap->path))
		return false;
	jit_symbols_add_file(wanted->files->symbols, take_fd(&fd), JIT_DUMP, wanted->mmap->path);
	return true;
}

void jit_files_add_dump(struct jit_files *files, const struct mapper *process,
			const struct mmap_fields *mmap)
{
	if (files->live || files->origin)
		mapped_file_search(process, mmap, files->live, accept_dump,
				   &(struct wanted_dump){ files, mmap });
}

static void look_for_map(struct jit_files *files)
{
	const char *path =
		files->tmp_fd == AT_FDCWD ? files->map_path : path_base_name(files->map_path);
	autoclose int fd = file_open_regular(files->tmp_fd, path, O_NOFOLLOW);
	struct stat status;

	if (fd < 0 && errno != ENOENT)
		note_add(&files->refusals, "ignored %s: %s", files->map_path,
			 errno == ELOOP || errno == EINVAL ? "it is not a regular file"
							   : strerror(errno));
	/* An older or a newer file was left by another process with the same pid. */
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_mtime >= files->started &&
	    (!files->ended || status.st_mtime <= files->ended) &&
	    is_its_own(files, &status, files->map_path)) {
		files->map_written_unix_ns = file_written_unix_ns(&status);
		jit_symbols_add_file(files->symbols, take_fd(&fd), JIT_PERF_MAP, files->map_path);
	}
}

bool jit_files_update(struct jit_files *files, bool process_ended, struct string_list *notes)
{
	size_t told = files->refusals_told;

	if (files->tmp_fd != -1)
		look_for_map(files);
	for (; told < files->refusals.count; told++)
		note_add(notes, "%s", files->refusals.items[told]);
	files->refusals_told = told;

	bool has_new_names = jit_symbols_update(files->symbols, process_ended, notes);

	files->read_ns = clock_monotonic_ns();
	return has_new_names;
}

/* A file's time lags by up to a tick of the kernel's clock. */
static bool map_was_written_by(const struct jit_files *files, uint64_t time_ns)
{
	uint64_t age_ns = clock_monotonic_ns() - time_ns;

	return files->map_written_unix_ns + LONGEST_TICK_NS + age_ns <
	       clock_read_ns(CLOCK_REALTIME);
}

void jit_files_inherit(struct jit_files *child, struct jit_files *parent, uint64_t time_ns,
		       struct string_list *notes)
{
	struct jit_moment fork = { .time_ns = time_ns };

	/* A line is surely older than the fork if it was read, or the map last written, by then. */
	if (parent->read_ns <= time_ns)
		parent->loads_before_fork = jit_symbols_count(parent->symbols);
	jit_files_update(parent, false, notes);
	fork.loads_after = jit_symbols_count(parent->symbols);
	if (!time_ns || map_was_written_by(parent, time_ns))
		parent->loads_before_fork = fork.loads_after;
	fork.loads_before = parent->loads_before_fork;
	if (!fork.loads_after) {
		fork = parent->fork;
		parent = parent->parent;
	}
	if (!parent || parent->ancestors == MOST_ANCESTORS)
		return;
	parent->references++;
	child->parent = parent;
	child->fork = fork;
	child->ancestors = parent->ancestors + 1;
}

bool jit_files_find(const struct jit_files *files, uint64_t address, uint64_t time_ns,
		    struct jit_function *function)
{
	if (jit_symbols_find(files->symbols, address, time_ns, function))
		return true;
	for (uint32_t depth = 1; files->parent; files = files->parent, depth++) {
		if (jit_symbols_find_at(files->parent->symbols, address, &files->fork, function)) {
			function->load += depth * LOADS_PER_PROCESS;
			return true;
		}
	}
	return false;
}
