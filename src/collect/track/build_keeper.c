#include "xperf/collect/track/build_keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/kept_builds.h"

#define MOST_HELD 64
#define AWAITED_BYTES (2 * MIB) /* these take a few milliseconds */
#define LONGEST_WAIT_MS 250

struct build_keeper {
	VECTOR(struct build_to_keep) builds;
	pid_t copier; /* until it has been reaped */
};

struct build_keeper *build_keeper_new(void)
{
	return xcalloc(1, sizeof(struct build_keeper));
}

static void forget_builds(struct build_keeper *keeper)
{
	vector_for_each(build, &keeper->builds) {
		close(build->fd);
		free(build->path);
	}
	vector_clear(&keeper->builds);
}

void build_keeper_free(struct build_keeper *keeper)
{
	if (!keeper)
		return;
	forget_builds(keeper);
	free(keeper);
}

static bool is_held(const struct build_keeper *keeper, const struct binary_id *id, const char *path)
{
	vector_for_each(build, &keeper->builds)
		if (memcmp(&build->id, id, sizeof(*id)) == 0 && strcmp(build->path, path) == 0)
			return true;
	return false;
}

/* The recording needs descriptors for the files that are yet to be mapped. */
static bool can_spare_descriptor(const struct build_keeper *keeper)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       keeper->builds.count < MIN(MOST_HELD, limit.rlim_cur / 64);
}

void build_keeper_offer(struct build_keeper *keeper, struct code_image *image)
{
	if (!keeper || image->kind != IMAGE_FILE || !image->file || image->start_in_file)
		return;

	const struct stat *status = elf_file_status(image->file);
	const struct binary_id *id = code_image_id(image);

	if (!id->size || (uint64_t)status->st_size > KEPT_LIMITS.build_bytes ||
	    !kept_build_is_own(image->path, status) || is_held(keeper, id, image->path) ||
	    kept_build_renew(id, image->path, status) || !can_spare_descriptor(keeper))
		return;

	int fd = elf_file_duplicate_descriptor(image->file);

	if (fd >= 0)
		vector_push(&keeper->builds, { .id = *id,
					       .path = xstrdup(image->path),
					       .fd = fd,
					       .status = *status,
					       .is_foreign = image->root });
}

/* It may outlive the recorder, so it must not hold the session's lock or the user's pipes. */
static bool close_other_descriptors(const struct build_keeper *keeper, int spared)
{
	scoped(string_list) names = { 0 };
	int dir_fd = file_open_directory(AT_FDCWD, "/proc/self/fd", 0);
	uint64_t fd;

	if (dir_fd < 0 || !file_list_directory(dir_fd, &names))
		return false;
	vector_for_each(name, &names) {
		bool is_needed = !text_to_u64(*name, &fd) || (int)fd == spared;

		vector_for_each(build, &keeper->builds)
			is_needed = is_needed || (int)fd == build->fd;
		if (!is_needed)
			close((int)fd);
	}
	return true;
}

/* Writes a byte to `progress` once it holds nothing of the recorder's. */
static _Noreturn void run_copier(const struct build_keeper *keeper, int progress)
{
	sigset_t none;

	setsid();
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (close_other_descriptors(keeper, progress) && file_write_all(progress, "", 1))
		vector_for_each(build, &keeper->builds)
			kept_build_store(build, KEPT_LIMITS);
	_exit(0);
}

static void await_copier(struct build_keeper *keeper, int progress)
{
	struct pollfd end = { .fd = progress, .events = POLLIN };
	uint64_t bytes = 0;
	char byte;

	vector_for_each(build, &keeper->builds)
		bytes += (uint64_t)build->status.st_size;
	if (TEMP_FAILURE_RETRY(read(progress, &byte, 1)) < 0 ||
	    poll(&end, 1, bytes <= AWAITED_BYTES ? LONGEST_WAIT_MS : 0) <= 0)
		return;
	TEMP_FAILURE_RETRY(waitpid(keeper->copier, NULL, 0));
	keeper->copier = 0;
}

void build_keeper_store(struct build_keeper *keeper)
{
	int ends[2];

	/* While the last copier is at work, these builds wait for the next call. */
	if (!keeper || !keeper->builds.count ||
	    (keeper->copier > 0 && waitpid(keeper->copier, NULL, WNOHANG) == 0) ||
	    pipe2(ends, O_CLOEXEC) != 0)
		return;

	autoclose int progress = ends[0];

	keeper->copier = fork();
	if (keeper->copier == 0)
		run_copier(keeper, ends[1]);
	close(ends[1]);
	if (keeper->copier > 0)
		await_copier(keeper, progress);
	forget_builds(keeper);
}
