/* Opening, steering and reading events, with a PMU made of the real cpu-clock. */
#include <errno.h>
#include <string.h>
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

uint64_t served_group_size(int leader_fd)
{
	uint64_t count = 0;

	for (int fd = 0; fd <= highest_fd; fd++)
		count += served[fd].open && served[fd].leader_fd == leader_fd &&
			 served[fd].takes_counter;
	return count;
}

bool attr_is_for_package(const struct script *script, const struct perf_event_attr *attr)
{
	return script->package_types >= 0 && attr->type >= script->package_types;
}

bool config_is_slots_part(const struct script *script, uint64_t config)
{
	return script->driver == DRIVER_INTEL && (config & ~UINT64_C(0x700)) == 0x8000;
}

bool attr_takes_counter(const struct script *script, const struct perf_event_attr *attr)
{
	return !attr_is_for_package(script, attr) && !config_is_slots_part(script, attr->config) &&
	       (script->driver != DRIVER_INTEL || attr->config != SLOTS_CONFIG);
}

uint32_t attr_pmu_type(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
		return attr->type;
	return attr->config >> 32 ?: PERF_TYPE_RAW;
}

/* Generic, then Pentium III, K8, Skylake (two codes), Cortex-A9 and other ARM cores. */
bool attr_is_cycles(const struct perf_event_attr *attr)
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
	if (attr->exclude_host)
		return 0;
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
	if (attr->precise_ip && script->driver != DRIVER_ARM)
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
	int refusal = script_refusal(&script, attr, pid, group_fd, flags);

	if (refusal) {
		errno = refusal;
		return -1;
	}

	struct perf_event_attr real = *attr;
	bool by_timer = script.pmu != PMU_REAL && attr_is_hardware(attr);
	uint64_t rarity = attr_is_cycles(attr) ? 1 : (uint64_t)script.rarity;

	if (by_timer)
		serve_by_timer(&script, &real, rarity);
	if (by_timer && attr_is_for_package(&script, attr)) {
		pid = 0;
		cpu = -1;
		real.exclude_kernel = 1;
	}

	int fd = __real_system_event_open(&real, pid, cpu, group_fd, flags);

	/* What the script allows must open for any user, if only with the kernel left out. */
	if (fd < 0 && errno == EACCES && script.paranoid >= 0) {
		real.exclude_kernel = 1;
		real.exclude_callchain_kernel = 1;
		fd = __real_system_event_open(&real, pid, cpu, group_fd, flags);
	}

	unsigned position = fd >= 0 && served_event(group_fd) ? ++served[group_fd].members : 0;

	if (by_timer && fd >= 0 && fd < DESCRIPTOR_LIMIT) {
		served[fd] = (struct served_event){
			.open = true,
			.pid = pid,
			.cpu = cpu,
			.rarity = rarity,
			.read_format = attr->read_format,
			.percent_counted = percent_counted(attr),
			.pmu_type = attr_pmu_type(attr),
			.config = attr->config,
			.takes_counter = attr_takes_counter(&script, attr),
			.leader_fd = group_fd >= 0 ? group_fd : fd,
			.position = position,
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
			 served[fd].cpu == event->cpu && served[fd].takes_counter &&
			 served[fd].pmu_type == event->pmu_type;
	return MAX(count, 1);
}

/* The part of a time or a count for which the event had a counter. */
static uint64_t its_turn(const struct script *script, const struct served_event *event,
			 uint64_t whole)
{
	uint64_t rivals = rivals_of(event);

	if (served_group_size(event->leader_fd) > free_counters(script))
		return 0;
	return whole * MIN(free_counters(script), rivals) / rivals;
}

static uint64_t count_of(const struct script *script, const struct served_event *event,
			 uint64_t time_ns)
{
	uint64_t count = time_ns * event->percent_counted / 100 / event->rarity;

	for (char *next = (char *)script->counts; *next; next += *next == ',') {
		uint64_t config = strtoull(next, &next, 0);
		uint64_t fixed = strtoull(next + 1, &next, 0);

		if (config == event->config)
			count = time_ns ? fixed : 0;
	}
	return script->pmu == PMU_DEAD ? 0 : its_turn(script, event, count);
}

/* The layout is the number of members, the two times, and a value for each. */
static void edit_group_reading(const struct script *script, int leader_fd, uint64_t *values)
{
	values[2] = its_turn(script, &served[leader_fd], values[2]);
	for (int fd = 0; fd <= highest_fd; fd++) {
		if (!served[fd].open || served[fd].leader_fd != leader_fd)
			continue;

		uint64_t *value = &values[3 + served[fd].position];

		*value = count_of(script, &served[fd], *value);
	}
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
	uint64_t *values = buffer;

	if (event->read_format & PERF_FORMAT_GROUP) {
		edit_group_reading(&script, fd, values);
		return got;
	}
	values[0] = config_is_slots_part(&script, event->config)
			    ? 0
			    : count_of(&script, event, values[0]);
	if (event->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING) {
		uint64_t *running =
			&values[event->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 1];

		*running = its_turn(&script, event, *running);
	}
	if (event->read_format & FORMAT_LOST)
		values[got / sizeof(*values) - 1] += MAX(script.withheld, 0);
	return got;
}
