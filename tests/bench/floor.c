/* The least that any profiler can cost: opens the events that `xperf record` would, runs a command,
 * and throws away what the rings hold.
 * Usage: floor HERTZ STACK_BYTES COMMAND...; with STACK_BYTES 0 there are no stacks. */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "xperf/base/vector.h"
#include "xperf/host/features.h"
#include "xperf/host/system.h"
#include "xperf/unwind/unwind.h"

struct rings {
	VECTOR(struct pollfd) fds;
	VECTOR(struct perf_event_mmap_page *) pages;
};

static struct perf_event_attr common_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
		.disabled = true,
		.enable_on_exec = true,
		.inherit = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
	};
}

static struct perf_event_attr sample_attr(uint64_t hertz, uint32_t stack_bytes)
{
	struct perf_event_attr attr = common_attr();
	struct utsname host;

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.freq = true;
	attr.sample_freq = hertz;
	if (stack_bytes && uname(&host) == 0) {
		attr.sample_type |=
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = unwind_register_mask(host.machine);
		attr.sample_stack_user = stack_bytes;
	}
	return attr;
}

/* Gives up the kernel, then the hardware counter, as xperf does. */
static int open_best(struct perf_event_attr attr, pid_t child, int cpu)
{
	for (int attempt = 0; attempt < 4; attempt++) {
		attr.exclude_kernel = attr.exclude_hv = attempt % 2;
		if (attempt == 2) {
			attr.type = PERF_TYPE_SOFTWARE;
			attr.config = PERF_COUNT_SW_CPU_CLOCK;
		}

		int fd = system_event_open(&attr, child, cpu, -1, 0);

		if (fd >= 0)
			return fd;
	}
	err(EXIT_FAILURE, "cannot open an event");
}

static void add_ring(struct rings *rings, struct perf_event_attr attr, pid_t child, int cpu,
		     size_t bytes)
{
	attr.wakeup_watermark = bytes / 4;

	int fd = open_best(attr, child, cpu);
	void *page = NULL;

	for (; bytes && !page; bytes /= 2)
		page = system_ring_map(fd, (size_t)getpagesize() + bytes);
	if (!page)
		err(EXIT_FAILURE, "cannot map a ring");
	vector_push(&rings->fds, (struct pollfd){ .fd = fd, .events = POLLIN });
	vector_push(&rings->pages, page);
}

static pid_t hold_command(char **command, int *release_fd)
{
	int ends[2];
	pid_t child = pipe(ends) == 0 ? fork() : -1;

	if (child < 0)
		err(EXIT_FAILURE, "cannot start %s", command[0]);
	if (child == 0) {
		close(ends[1]);
		if (read(ends[0], &(char){ 0 }, 1) == 0)
			execvp(command[0], command);
		err(127, "cannot run %s", command[0]);
	}
	*release_fd = ends[1];
	return child;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: floor HERTZ STACK_BYTES COMMAND...");

	uint32_t stack_bytes = strtoul(argv[2], NULL, 10);
	struct perf_event_attr samples = sample_attr(strtoull(argv[1], NULL, 10), stack_bytes);
	struct perf_event_attr side_band = common_attr();
	struct rings rings = { 0 };
	struct kernel_features features;
	sigset_t ending;
	int release_fd;
	int status;
	pid_t child = hold_command(argv + 3, &release_fd);

	side_band.mmap = side_band.mmap2 = side_band.comm = side_band.task = true;
	kernel_features_probe(&features);
	side_band.build_id = features.build_id;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		add_ring(&rings, side_band, child, cpu, 128 * KIB);
		add_ring(&rings, samples, child, cpu, stack_bytes ? 8 * MIB : 256 * KIB);
	}
	sigemptyset(&ending);
	sigaddset(&ending, SIGCHLD);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	vector_push(&rings.fds, (struct pollfd){ signalfd(-1, &ending, 0), POLLIN, 0 });
	close(release_fd);
	while (poll(rings.fds.items, rings.fds.count, -1) > 0 && !vector_last(&rings.fds)->revents)
		vector_for_each(page, &rings.pages)
			(*page)->data_tail = *(volatile __u64 *)&(*page)->data_head;
	return waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
