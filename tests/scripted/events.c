/* Opening, steering and reading events, with a PMU made of the real cpu-clock. */
#include <errno.h>
#include <sys/ioctl.h>

#include "events.h"
#include "xperf/collect/stream/record.h"
#include "xperf/host/probe.h"

#define NEVER_NS (UINT64_C(1) << 50)
#define KERNEL_PERCENT 1

/* By descriptor, and without a lock, since close() is also called between fork and exec. */
static struct served_event served[DESCRIPTOR_LIMIT];
static int highest_fd;
static bool has_served_precise; /* atomic */

bool precise_event_was_opened(void)
{
	return __atomic_load_n(&has_served_precise, __ATOMIC_RELAXED);
}

const struct served_event *served_event(int fd)
{
	return fd >= 0 && fd < DESCRIPTOR_LIMIT && served[fd].open ? &served[fd] : NULL;
}

/* Generic, then Pentium III, K8, Skylake (two codes), Cortex-A9 and other ARM cores. */
static bool is_cycles(const struct perf_event_attr *attr)
{
	static const uint16_t codes[] = { 0x79, 0x76, 0x3c, 0x200, 0xff, 0x11 };

	if (attr->type == PERF_TYPE_HARDWARE)
		return (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	for (size_t i = 0; attr->type != PERF_TYPE_HW_CACHE && i < ARRAY_SIZE(codes); i++)
		if ((uint16_t)attr->config == codes[i])
			return true;
	return false;
}

/* A PMU's counts for the two modes add up to its total, whereas cpu-clock counts both regardless.
 */
static uint64_t percent_counted(const struct perf_event_attr *attr)
{
	return attr->exclude_user     ? KERNEL_PERCENT
	       : attr->exclude_kernel ? 100 - KERNEL_PERCENT
				      : 100;
}

static uint64_t free_counters(const struct script *script)
{
	return script->counters < 0 ? UINT32_MAX : (uint64_t)(script->counters - script->held);
}

static uint64_t timer_period(const struct script *script, uint64_t period, uint64_t rarity)
{
	bool interrupts = script->pmu == PMU_WORKS && free_counters(script);

	rarity *= (uint64_t)script->delivered;
	return interrupts && period < NEVER_NS / rarity ? period * rarity : NEVER_NS;
}

static void serve_by_timer(const struct script *script, struct perf_event_attr *attr,
			   uint64_t rarity)
{
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->config1 = attr->config2 = 0;
	if (attr->precise_ip)
		__atomic_store_n(&has_served_precise, true, __ATOMIC_RELAXED);
	attr->precise_ip = 0;
	if (attr->freq && attr->sample_freq)
		attr->sample_period = MAX(NS_PER_SECOND / attr->sample_freq / rarity, 1);
	attr->freq = 0;
	if (attr->sample_period)
		attr->sample_period = timer_period(script, attr->sample_period, rarity);
}

STAND_IN(int, __wrap_system_event_open, __real_system_event_open, struct perf_event_attr *attr,
	 pid_t pid, int cpu, int group_fd, unsigned long flags)
{
	struct script script = script_read();
	int refusal = script_refusal(&script, attr, pid, flags);

	if (refusal) {
		errno = refusal;
		return -1;
	}

	struct perf_event_attr real = *attr;
	bool by_timer = script.pmu != PMU_REAL && attr_is_hardware(attr);
	uint64_t rarity = is_cycles(attr) ? 1 : (uint64_t)script.rarity;

	if (by_timer)
		serve_by_timer(&script, &real, rarity);

	int fd = __real_system_event_open(&real, pid, cpu, group_fd, flags);

	/* What the script allows must open for any user, if only with the kernel left out. */
	if (fd < 0 && errno == EACCES && script.paranoid >= 0) {
		real.exclude_kernel = 1;
		real.exclude_callchain_kernel = 1;
		fd = __real_system_event_open(&real, pid, cpu, group_fd, flags);
	}
	if (by_timer && fd >= 0 && fd < DESCRIPTOR_LIMIT) {
		served[fd] = (struct served_event){
			true, pid, cpu, rarity, attr->read_format, percent_counted(attr)
		};
		highest_fd = MAX(highest_fd, fd);
	}
	return fd;
}

STAND_IN(int, __wrap_close, __real_close, int fd)
{
	if (served_event(fd))
		served[fd].open = false;
	return __real_close(fd);
}

STAND_IN(int, __wrap_system_event_ioctl, __real_system_event_ioctl, int fd, unsigned long request,
	 unsigned long argument)
{
	struct script script = script_read();
	const struct served_event *event = served_event(fd);
	uint64_t period;

	if (script.old_linux && _IOC_NR(request) >= script.old_linux->ioctl_number) {
		errno = ENOTTY;
		return -1;
	}
	if (event && request == PERF_EVENT_IOC_PERIOD) {
		period = timer_period(&script, *(const uint64_t *)argument, event->rarity);
		argument = (unsigned long)&period;
	}

	int result = __real_system_event_ioctl(fd, request, argument);

	update_mirrors();
	return result;
}

static uint64_t rivals_of(const struct served_event *event)
{
	uint64_t count = 0;

	for (int fd = 0; fd <= highest_fd; fd++)
		count += served[fd].open && served[fd].pid == event->pid &&
			 served[fd].cpu == event->cpu;
	return MAX(count, 1);
}

STAND_IN(ssize_t, __wrap_system_event_read, __real_system_event_read, int fd, void *buffer,
	 size_t size)
{
	ssize_t got = __real_system_event_read(fd, buffer, size);
	const struct served_event *event = served_event(fd);

	update_mirrors();
	if (got <= 0 || !event)
		return got;

	struct script script = script_read();
	uint64_t rivals = rivals_of(event);
	uint64_t turns = MIN(free_counters(&script), rivals);
	uint64_t *values = buffer;

	values[0] = values[0] * event->percent_counted / 100;
	values[0] = script.pmu == PMU_DEAD ? 0 : values[0] / event->rarity * turns / rivals;
	if (event->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING) {
		uint64_t *running =
			&values[event->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 1];

		*running = *running * turns / rivals;
	}
	if (event->read_format & FORMAT_LOST)
		values[got / sizeof(*values) - 1] += MAX(script.withheld, 0);
	return got;
}
