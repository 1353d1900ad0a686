/* Which opens the scripted kernel turns down, checked in the real one's order. */
#include <errno.h>
#include <string.h>

#include "events.h"
#include "xperf/host/probe.h"

#define ANY_THREAD (UINT64_C(1) << 21)

static uint64_t attr_bits(const struct perf_event_attr *attr)
{
	uint64_t bits;

	memcpy(&bits, (const char *)&attr->read_format + sizeof(attr->read_format), sizeof(bits));
	return bits;
}

static int refusal_by_age(const struct old_linux *version, struct perf_event_attr *attr,
			  unsigned long flags)
{
	if (flags >> version->open_flag_bit)
		return EINVAL;
	for (size_t i = version->attr_size; i < attr->size; i++) {
		if (((const uint8_t *)attr)[i]) {
			attr->size = version->attr_size;
			return E2BIG;
		}
	}
	if (attr_bits(attr) >> version->attr_bit || attr->sample_type >> version->sample_type_bit ||
	    attr->read_format >= PERF_FORMAT_LOST)
		return EINVAL;
	if (version->attr_size == PERF_ATTR_SIZE_VER0 && (attr->bp_type || attr->config1))
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config >= version->software_event)
		return version->unknown_event_errno;
	return 0;
}

static bool is_forbidden(const struct script *script, const struct perf_event_attr *attr, pid_t pid,
			 unsigned long flags)
{
	bool whole_cpu = pid == -1 || (flags & PERF_FLAG_PID_CGROUP);

	return script->paranoid > (whole_cpu ? 0 : attr->exclude_kernel ? 2 : 1);
}

static int refusal_by_driver(const struct script *script, const struct perf_event_attr *attr,
			     const struct served_event *leader)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	if (script->driver == DRIVER_AMD && attr->precise_ip && !attr_is_cycles(attr))
		return ENOENT;
	if (script->driver == DRIVER_ARM && is_generic && attr->config >> 32)
		return ENOENT;
	if (script->driver == DRIVER_APPLE && !attr->exclude_guest)
		return EOPNOTSUPP;
	if (script->driver == DRIVER_INTEL && !is_generic && (attr->config & ANY_THREAD) &&
	    script->paranoid > 0)
		return EACCES;
	if (config_is_slots_part(script, attr->config) &&
	    (attr->sample_period || !leader || leader->config != SLOTS_CONFIG))
		return EINVAL;
	return 0;
}

static int refusal_by_group(const struct script *script, const struct perf_event_attr *attr,
			    int group_fd)
{
	const struct served_event *leader = served_event(group_fd);

	if (leader && leader->pmu_type != attr_pmu_type(attr))
		return EINVAL;
	if (group_fd >= 0 && script->counters >= 0 && attr_takes_counter(script, attr) &&
	    served_group_size(group_fd) >= (uint64_t)script->counters)
		return EINVAL;
	return 0;
}

static int refusal_by_package(const struct perf_event_attr *attr, pid_t pid)
{
	bool excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_guest ||
			attr->exclude_host;

	return pid != -1 || attr->sample_period || excludes ? EINVAL : 0;
}

static int refusal_by_pmu(const struct script *script, const struct perf_event_attr *attr,
			  int group_fd)
{
	uint64_t named_pmu = attr->type == PERF_TYPE_HARDWARE ? attr->config >> 32 : 0;

	if (script->hardware_errno || script->pmu == PMU_REAL)
		return script->hardware_errno;
	if (script->pmu == PMU_NONE ||
	    script->missing_type == (int64_t)(named_pmu ? named_pmu : attr->type))
		return ENOENT;
	if (script->no_exclusion && (attr->exclude_kernel || attr->exclude_user))
		return EOPNOTSUPP;
	if (script->no_guest && attr->exclude_guest)
		return EINVAL;

	int errnum = refusal_by_driver(script, attr, served_event(group_fd))
			     ?: refusal_by_group(script, attr, group_fd);

	if (errnum)
		return errnum;
	if ((attr->precise_ip > script->precise && script->driver != DRIVER_ARM) ||
	    (script->pmu == PMU_NO_INTERRUPT && attr->sample_period))
		return EOPNOTSUPP;
	return 0;
}

int script_refusal(const struct script *script, struct perf_event_attr *attr, pid_t pid,
		   int group_fd, unsigned long flags)
{
	if (script->no_perf_events)
		return ENOSYS;
	if (script->open_errno)
		return script->open_errno;

	int errnum = script->old_linux ? refusal_by_age(script->old_linux, attr, flags) : 0;

	if (errnum)
		return errnum;
	if (is_forbidden(script, attr, pid, flags))
		return EACCES;
	if (attr->freq && script->max_rate >= 0 && attr->sample_freq > (uint64_t)script->max_rate)
		return EINVAL;
	if (attr_is_for_package(script, attr))
		return refusal_by_package(attr, pid);
	return attr_is_hardware(attr) ? refusal_by_pmu(script, attr, group_fd) : 0;
}
