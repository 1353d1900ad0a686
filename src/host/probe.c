#include "xperf/host/probe.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "xperf/base/vector.h"
#include "xperf/host/reading.h"

/* A verdict needs both time on the CPU and work done, since the clock of a virtual machine runs on
 * while its host is busy elsewhere. Emulators deliver interrupts several milliseconds late. */
#define PATIENCE_FOR_COUNT_NS (5 * NS_PER_MS)
#define PATIENCE_FOR_INTERRUPT_NS (25 * NS_PER_MS)
#define PATIENCE_FOR_COUNTER_NS (40 * NS_PER_MS)

#define CPU_SET_BYTES CPU_ALLOC_SIZE(CPU_NUMBER_LIMIT)

enum {
	PROBE_PERIOD = 100000,
	STEPS_PER_ROUND = 20000,
	FEWEST_ROUNDS = 100,
	MOST_ROUNDS = 20000,
};

/* Keeps this thread on some CPUs until it is cleared. */
struct confinement {
	cpu_set_t *before; /* NULL: nothing to undo */
};

bool attr_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

int probe_open(const struct perf_event_attr *attr, const struct cpu_list *cpus)
{
	struct perf_event_attr trial = *attr;

	trial.disabled = 1;

	autoclose int fd = system_event_open(&trial, 0, cpus->count ? cpus->items[0] : -1, -1, 0);

	return fd < 0 ? errno : 0;
}

bool errno_is_about_form(int errnum)
{
	return errnum == EINVAL || errnum == EOPNOTSUPP || errnum == EPERM;
}

int probe_open_host_or_all(struct perf_event_attr *attr, const struct cpu_list *cpus)
{
	int errnum = probe_open(attr, cpus);

	if (!errno_is_about_form(errnum) || !attr->exclude_guest)
		return errnum;

	struct perf_event_attr with_guest = *attr;

	with_guest.exclude_guest = 0;

	int second = probe_open(&with_guest, cpus);

	if (!second)
		*attr = with_guest;
	/* If that too is refused for its form, the flag may be needed: keep the first answer. */
	return errnum != EINVAL && errno_is_about_form(second) ? errnum : second;
}

int probe_open_package(const struct perf_event_attr *attr, int cpu)
{
	struct perf_event_attr trial = *attr;

	trial.disabled = 1;

	autoclose int fd = system_event_open(&trial, -1, cpu, -1, 0);

	return fd < 0 ? errno : 0;
}

static void work_a_little(void)
{
	for (volatile unsigned step = 0; step < STEPS_PER_ROUND; step++)
		;
}

static int open_running(const struct perf_event_attr *attr, uint64_t period)
{
	struct perf_event_attr trial = *attr;

	trial.disabled = 0;
	trial.exclude_user = 0;
	trial.freq = 0;
	trial.precise_ip = 0;
	trial.sample_period = period;
	trial.sample_type = PERF_SAMPLE_IP;
	trial.read_format = READING_FORMAT;
	return system_event_open(&trial, 0, -1, -1, 0);
}

/* `ring` is NULL if no interrupt is expected. */
static enum counter_health watch_counter(int fd, const struct perf_event_mmap_page *ring)
{
	struct reading now;

	for (unsigned round = 0; round < MOST_ROUNDS; round++) {
		work_a_little();
		if (!reading_take(fd, &now))
			break;
		if (ring ? __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) : now.count)
			break;
		if (round < FEWEST_ROUNDS)
			continue;
		if (!now.running_ns && now.enabled_ns > PATIENCE_FOR_COUNTER_NS)
			return COUNTER_HELD;
		if (!now.count && now.running_ns > PATIENCE_FOR_COUNT_NS)
			return COUNTER_DEAD;
		if (now.count > UINT64_C(10) * PROBE_PERIOD &&
		    now.running_ns > PATIENCE_FOR_INTERRUPT_NS)
			return COUNTER_SILENT;
	}
	return COUNTER_WORKS;
}

static bool confine(const struct cpu_list *cpus, struct confinement *confinement)
{
	if (!cpus->count)
		return true;

	autofree cpu_set_t *before = xcalloc(1, CPU_SET_BYTES);
	autofree cpu_set_t *wanted = xcalloc(1, CPU_SET_BYTES);

	vector_for_each(cpu, cpus)
		CPU_SET_S(*cpu, CPU_SET_BYTES, wanted);
	if (sched_getaffinity(0, CPU_SET_BYTES, before) != 0 ||
	    sched_setaffinity(0, CPU_SET_BYTES, wanted) != 0)
		return false;
	confinement->before = take(before);
	return true;
}

static void confinement_clear(struct confinement *confinement)
{
	if (confinement->before)
		sched_setaffinity(0, CPU_SET_BYTES, confinement->before);
	free(confinement->before);
}

enum counter_health probe_counter(const struct perf_event_attr *attr, const struct cpu_list *cpus)
{
	scoped(confinement) confinement = { 0 };
	size_t ring_bytes = 2 * (size_t)sysconf(_SC_PAGESIZE);

	if (!confine(cpus, &confinement))
		return COUNTER_WORKS;

	autoclose int fd = open_running(attr, attr->sample_period ? PROBE_PERIOD : 0);

	if (fd < 0)
		return COUNTER_WORKS;

	void *ring = attr->sample_period ? system_ring_map(fd, ring_bytes) : NULL;
	enum counter_health health = watch_counter(fd, ring);

	if (ring)
		munmap(ring, ring_bytes);
	return health;
}

static bool stays_off_counters(int leader_fd)
{
	struct reading now;

	if (system_event_ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
		return false;
	for (unsigned round = 0; round < MOST_ROUNDS; round++) {
		if (!reading_take(leader_fd, &now) || now.running_ns)
			break;
		if (round >= FEWEST_ROUNDS && now.enabled_ns > PATIENCE_FOR_COUNTER_NS)
			return true;
		work_a_little();
	}
	return false;
}

struct group_probe probe_group(const struct perf_event_attr *attrs, size_t count,
			       const struct cpu_list *cpus)
{
	scoped(confinement) confinement = { 0 };
	autofree int *fds = xcalloc(count, sizeof(*fds));
	bool may_run = confine(cpus, &confinement);
	struct group_probe found = { 0 };

	for (; found.opened < count; found.opened++) {
		struct perf_event_attr attr = attrs[found.opened];

		/* Arm's driver counts a disabled leader in only if an exec will start it. */
		attr.disabled = attr.enable_on_exec = !found.opened;
		attr.read_format = READING_FORMAT;
		fds[found.opened] = system_event_open(&attr, 0, -1, found.opened ? fds[0] : -1, 0);
		if (fds[found.opened] < 0) {
			found.errnum = errno;
			break;
		}
	}
	found.never_runs = !found.errnum && may_run && stays_off_counters(fds[0]);
	for (size_t i = found.opened; i-- > 0;)
		close(fds[i]);
	return found;
}

size_t probe_simultaneous(const struct perf_event_attr *attrs, size_t count,
			  const struct cpu_list *cpus)
{
	scoped(confinement) confinement = { 0 };
	autofree int *fds = xcalloc(count, sizeof(*fds));
	size_t running = 0;

	if (!confine(cpus, &confinement))
		return 0;
	/* The kernel serves the newest event last, so it is the one that has to wait. */
	for (; running < count; running++) {
		struct reading first;
		struct reading second;
		autoclose int fd = open_running(&attrs[running], 0);

		if (fd < 0 || !reading_take(fd, &first) || !reading_take(fd, &second) ||
		    second.running_ns - first.running_ns < second.enabled_ns - first.enabled_ns)
			break;
		fds[running] = take_fd(&fd);
	}
	for (size_t i = 0; i < running; i++)
		close(fds[i]);
	return running;
}
