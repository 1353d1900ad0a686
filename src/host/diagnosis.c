#include "xperf/host/diagnosis.h"

#include <errno.h>
#include <inttypes.h>

#define SET_PARANOID "run 'sudo sysctl kernel.perf_event_paranoid=%d'"
#define STOP_WATCHDOG "'sudo sysctl kernel.nmi_watchdog=0'"
#define USE_TIMER "'-e cpu-clock' needs no hardware counter"
#define COUNT_WORKS "'xperf count' still works"

#define INTEL_ANY_THREAD (UINT64_C(1) << 21)

/* The highest paranoid level at which anyone may do each thing. */
enum {
	LEVEL_RAW_TRACEPOINTS = -1,
	LEVEL_WHOLE_CPUS = 0,
	LEVEL_KERNEL_MODE = 1,
	LEVEL_OWN_TASKS = 2,
};

struct refusal {
	struct error *err;
	const struct open_attempt *attempt;
	const struct perf_event_attr *attr;
	const struct host_facts *host;
};

static void say(const struct refusal *it, const char *cause, const char *remedy)
{
	error_set_cause(it->err, "%s", cause);
	error_set_remedy(it->err, "%s", remedy);
}

static bool is_privileged(const struct host_facts *host)
{
	return (host->cap_sys_admin || host->cap_perfmon) && !host->user_namespace;
}

static void blame_seccomp(const struct refusal *it)
{
	say(it, "a seccomp filter, probably a container's, blocks the perf_event_open system call",
	    "start the container with --cap-add PERFMON (before Linux 5.8, SYS_ADMIN) or with a "
	    "seccomp profile that allows the call, or record from the host with -p");
}

static void blame_level(const struct refusal *it, int needed, const char *forbidden)
{
	const struct host_facts *host = it->host;

	error_set_cause(it->err, "kernel.perf_event_paranoid is %d, which forbids %s%s",
			host->paranoid, forbidden,
			host->user_namespace ? " (root in a user namespace is no exception)" : "");
	if (host->user_namespace)
		error_set_remedy(it->err, SET_PARANOID " on the host", needed);
	else if (host->root)
		error_set_remedy(it->err,
				 SET_PARANOID " on the host, or give this root the capability that "
					      "it lacks (--cap-add %s)",
				 needed,
				 host->paranoid > LEVEL_OWN_TASKS ? "SYS_ADMIN" : "PERFMON");
	else
		error_set_remedy(it->err, SET_PARANOID ", or run xperf as root", needed);
}

/* Above level 2, Debian's and Ubuntu's kernels refuse everything, whatever CAP_PERFMON says. */
static bool blame_paranoid(const struct refusal *it)
{
	const struct host_facts *host = it->host;
	bool admin = host->cap_sys_admin && !host->user_namespace;
	bool kernel_stacks = (it->attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
			     !it->attr->exclude_callchain_kernel;
	bool whole_cpus = it->attempt->pid == -1 || it->attempt->cgroup;
	bool is_tracepoint = it->attr->type == PERF_TYPE_TRACEPOINT;
	bool needs_kernel = it->attr->exclude_user || (is_tracepoint && !it->attr->exclude_kernel);
	bool any_thread = host->is_intel && it->attr->type == PERF_TYPE_RAW &&
			  (it->attr->config & INTEL_ANY_THREAD);
	int needed = whole_cpus || any_thread ? LEVEL_WHOLE_CPUS
		     : needs_kernel	      ? LEVEL_KERNEL_MODE
					      : LEVEL_OWN_TASKS;

	if (host->paranoid > LEVEL_OWN_TASKS && !admin && it->attempt->pid <= 0) {
		blame_level(it, needed,
			    host->cap_perfmon ? "all profiling without CAP_SYS_ADMIN"
					      : "all profiling by ordinary users");
		return true;
	}
	if (is_privileged(host))
		return false;
	if (whole_cpus && host->paranoid > LEVEL_WHOLE_CPUS)
		blame_level(it, LEVEL_WHOLE_CPUS, "watching whole CPUs and cgroups");
	else if (any_thread && host->paranoid > LEVEL_WHOLE_CPUS)
		blame_level(it, LEVEL_WHOLE_CPUS, "counting for both threads of a core");
	else if (!it->attr->exclude_kernel && host->paranoid > LEVEL_KERNEL_MODE)
		blame_level(it, LEVEL_KERNEL_MODE,
			    is_tracepoint ? "measuring the kernel, where tracepoints fire"
					  : "measuring the kernel");
	else if (kernel_stacks && host->paranoid > LEVEL_KERNEL_MODE)
		blame_level(it, LEVEL_KERNEL_MODE, "kernel stacks");
	else
		return false;
	return true;
}

static void blame_exclusion(const struct refusal *it)
{
	if (!is_privileged(it->host) && it->host->paranoid > LEVEL_KERNEL_MODE) {
		blame_level(it, LEVEL_KERNEL_MODE, "measuring the kernel");
		error_set_cause(it->err, "this CPU's counters cannot leave out the kernel, and %s",
				error_cause(it->err));
	} else {
		say(it, "this CPU's counters cannot tell user mode from kernel mode",
		    "ask for both modes");
	}
}

static void blame_policy(const struct refusal *it)
{
	if (it->host->selinux_enforcing)
		say(it, "SELinux is enforcing, and its policy probably denies perf_event",
		    "look for the denial with 'sudo ausearch -m avc -ts recent'");
	else
		say(it, "a security policy denies it; the paranoid level is not the reason",
		    "look in dmesg and the audit log for a denial, or run xperf as root");
}

static void explain_access(const struct refusal *it)
{
	if (blame_paranoid(it))
		return;
	if (it->attr->namespaces || (it->attr->sample_type & PERF_SAMPLE_PHYS_ADDR)) {
		say(it, "namespace records and physical addresses need CAP_PERFMON",
		    "run xperf as root");
	} else if (it->attempt->pid > 0 && !it->attempt->cgroup && !is_privileged(it->host)) {
		error_set_cause(it->err,
				"process %d belongs to another user, or is set-uid or otherwise "
				"protected from debuggers",
				it->attempt->pid);
		error_set_remedy(it->err, "run xperf as its owner or as root");
	} else if (it->host->seccomp_filter && !it->host->selinux_enforcing) {
		blame_seccomp(it);
	} else {
		blame_policy(it);
	}
}

static void explain_permission(const struct refusal *it)
{
	const struct perf_event_attr *attr = it->attr;

	if (attr->type == PERF_TYPE_TRACEPOINT && !is_privileged(it->host) &&
	    (attr->sample_type & PERF_SAMPLE_RAW || !it->host->seccomp_filter))
		blame_level(it, LEVEL_RAW_TRACEPOINTS, "raw tracepoints");
	else if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		say(it, "the kernel is locked down, and keeps its registers to itself",
		    "measure user space only, with :u");
	else if (it->host->seccomp_filter)
		blame_seccomp(it);
	else if (attr_is_hardware(attr) && (attr->exclude_kernel || attr->exclude_user))
		blame_exclusion(it);
	else if (!blame_paranoid(it))
		blame_policy(it);
}

static void explain_missing_call(const struct refusal *it)
{
	if (it->host->lacks_perf_events)
		say(it, "this kernel has no perf_event_open system call",
		    "boot Linux 2.6.32 or later, built with CONFIG_PERF_EVENTS=y; no setting or "
		    "privilege can help");
	else if (it->attr->sample_type & PERF_SAMPLE_STACK_USER)
		say(it, "this kernel cannot copy user stacks on this architecture",
		    "use --unwind=fp");
	else if (it->host->seccomp_filter)
		blame_seccomp(it);
	else
		say(it,
		    "the kernel has perf_event_open, but an emulator or sandbox such as qemu-user "
		    "does not pass the call on",
		    "run a native xperf outside it, or emulate a whole machine");
}

static void explain_missing_event(const struct refusal *it)
{
	const struct host_facts *host = it->host;
	bool plain_cycles = it->attr->type == PERF_TYPE_HARDWARE && !it->attr->config;

	/* An event is tried without the cgroup first, so it is the cgroup that lacks something. */
	if (it->attempt->cgroup)
		say(it, "the perf_event controller is not active in that cgroup",
		    "cgroup2 activates it along with any other: as root, run "
		    "'echo +pids >/sys/fs/cgroup/cgroup.subtree_control'; with version 1, name a "
		    "directory under /sys/fs/cgroup/perf_event");
	else if (!attr_is_hardware(it->attr))
		say(it, "this kernel does not have that event", "'xperf help' lists those it has");
	else if (!host->lacks_pmu && !plain_cycles)
		say(it,
		    it->attempt->cpu < 0
			    ? "this CPU, or the kernel's driver for it, does not have that event"
			    : "that event does not exist on this CPU, or on this type of core",
		    "'xperf help' lists the events that work here");
	else if (host->virtual_machine)
		say(it, "this virtual machine has no hardware counters",
		    "have the hypervisor expose the PMU (QEMU: -cpu host); " USE_TIMER);
	else if (host->lacks_apic)
		say(it, "the kernel found no usable hardware counters, and no local APIC",
		    "boot with the kernel parameter 'lapic'; " USE_TIMER);
	else
		say(it, "the kernel found no hardware counters that it can drive",
		    "'dmesg | grep -i -e pmu -e perf' may say why; " USE_TIMER);
}

static void blame_guest_modifier(const struct refusal *it)
{
	say(it, "the kernel's driver for this CPU cannot tell guests from the host in that way",
	    "leave out :mg or :mh");
}

static void explain_unsupported(const struct refusal *it)
{
	if (it->attr->precise_ip)
		say(it, "this CPU cannot sample that event precisely", "leave out :p");
	else if (it->attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		say(it, "this CPU does not record branches", "sample without branch stacks");
	else if (!it->attr->sample_period)
		say(it, "the kernel's driver for this CPU does not support that event",
		    "'xperf help' lists the events that work here");
	else if (it->host->lacks_apic)
		say(it,
		    "the counters cannot interrupt, because the CPU's local APIC is off or absent",
		    "boot with the kernel parameter 'lapic'; " COUNT_WORKS);
	else
		say(it, "the counters cannot interrupt on this machine, and sampling needs that",
		    COUNT_WORKS ", and " USE_TIMER);
}

static void explain_invalid(const struct refusal *it)
{
	const struct perf_event_attr *attr = it->attr;
	uint64_t limit = it->host->max_sample_rate;

	if (attr->freq && limit && attr->sample_freq > limit) {
		error_set_cause(it->err, "kernel.perf_event_max_sample_rate is only %" PRIu64,
				limit);
		error_set_remedy(it->err, "use -F %" PRIu64 ", or raise that setting", limit);
	} else if (attr->sample_period > INT64_MAX) {
		say(it, "the count is more than the kernel can hold", "use a smaller count");
	} else if (attr->sample_stack_user % 8 || attr->sample_stack_user >= UINT16_MAX) {
		say(it, "the stack copy must be a multiple of 8 bytes, and under 64 KiB",
		    "use --unwind=fp");
	} else if (it->attempt->cgroup) {
		say(it, "this kernel cannot confine events to a cgroup",
		    "that needs Linux 2.6.39 with CONFIG_CGROUP_PERF=y; use -p instead");
	} else if (attr->type >= PERF_TYPE_MAX) {
		say(it,
		    "the event's PMU rejects it; many cannot sample, follow a process, or leave "
		    "out the kernel",
		    "try it with 'xperf count', as root and with no modifier");
	} else if (attr_is_hardware(attr) && it->host->lacks_pmu) {
		explain_missing_event(it);
	} else {
		say(it, "the kernel rejects this event, one of its modifiers, or the CPU's number",
		    "'xperf help' lists the events that work here, and 'xperf doctor' what the "
		    "kernel offers");
	}
}

static void explain_no_device(const struct refusal *it)
{
	if (it->attempt->pid == -1 || it->attempt->cgroup) {
		error_set_cause(it->err, "CPU %d is off line", it->attempt->cpu);
		error_set_remedy(it->err, "leave it out, or bring it on line");
	} else {
		explain_missing_event(it);
	}
}

static void explain_busy(const struct refusal *it)
{
	if (it->host->nmi_watchdog)
		say(it,
		    "the hardware counters are held by something else: the NMI watchdog has one, "
		    "and another profiler may have more",
		    "free the watchdog's with " STOP_WATCHDOG ", and stop any other profiler");
	else
		say(it, "the hardware counters are held by another profiler, or by the firmware",
		    "stop the other profiler (for OProfile's driver: 'opcontrol --deinit')");
}

static void explain_no_space(const struct refusal *it)
{
	if (it->attr->type == PERF_TYPE_BREAKPOINT)
		say(it, "every breakpoint register is in use", "watch fewer addresses");
	else
		say(it, "there are more events than free hardware counters",
		    it->host->nmi_watchdog
			    ? "ask for fewer, or free the NMI watchdog's with " STOP_WATCHDOG
			    : "ask for fewer events");
}

static void explain_locked_memory(const struct refusal *it)
{
	error_set_cause(it->err,
			"this user's locked memory is used up: kernel.perf_event_mlock_kb allows "
			"%" PRIu64 " KiB a CPU, shared by all the user's profilers",
			it->host->mlock_bytes_per_cpu / KIB);
	if (it->host->memlock_limit_bytes != UINT64_MAX)
		error_set_cause(it->err, "%s, and 'ulimit -l' %" PRIu64 " KiB more",
				error_cause(it->err), it->host->memlock_limit_bytes / KIB);
	error_set_remedy(it->err, "stop other profilers, or raise either limit");
}

static const struct {
	int errnum;
	void (*explain)(const struct refusal *it); /* NULL: the texts say it all */
	const char *cause;
	const char *remedy;
} explanations[] = {
	{ EACCES, .explain = explain_access },
	{ EPERM, .explain = explain_permission },
	{ ENOSYS, .explain = explain_missing_call },
	{ ENOENT, .explain = explain_missing_event },
	{ EOPNOTSUPP, .explain = explain_unsupported },
	{ EINVAL, .explain = explain_invalid },
	{ ENODEV, .explain = explain_no_device },
	{ EBUSY, .explain = explain_busy },
	{ ENOSPC, .explain = explain_no_space },
	{ E2BIG, NULL, "the event uses a field that this kernel is too old to know",
	  "leave out its modifiers, or use a newer kernel" },
	{ ESRCH, NULL, "the process has ended", "check the process id" },
	{ EMFILE, NULL, "out of file descriptors: each event needs one for each thread and CPU",
	  "raise 'ulimit -n', or ask for fewer events" },
	{ ENFILE, NULL, "the whole system is out of file descriptors", "raise fs.file-max" },
	{ ENOMEM, NULL, "the kernel is out of memory", "ask for fewer events or smaller buffers" },
	{ EOVERFLOW, NULL, "the stack depth is above kernel.perf_event_max_stack",
	  "raise that setting" },
	{ EBADF, NULL, "the cgroup is gone, or is not one that the perf_event controller manages",
	  "name a directory of the cgroup2 or perf_event hierarchy under /sys/fs/cgroup" },
	{ EFAULT, NULL, "the kernel could not read the event's description",
	  "report this as a bug, with the output of 'xperf doctor'" },
	{ EINTR, NULL, "ftrace is using the same probe", "stop that trace and try again" },
};

static char *describe(const struct open_attempt *attempt)
{
	const char *verb = attempt->attr->sample_period || attempt->attr->mmap ? "sample" : "count";

	if (attempt->mapping_ring)
		return xasprintf("cannot map a sample buffer for %s", attempt->event_name);
	if (attempt->pid == -1 || attempt->cgroup)
		return xasprintf("cannot %s %s on CPU %d", verb, attempt->event_name, attempt->cpu);
	if (attempt->pid > 0)
		return xasprintf("cannot %s %s in process %d", verb, attempt->event_name,
				 attempt->pid);
	return xasprintf("cannot %s %s", verb, attempt->event_name);
}

struct error *explain_open_failure(int errnum, const struct open_attempt *attempt,
				   const struct host_facts *host)
{
	autofree char *message = describe(attempt);
	struct refusal it = { error_from_errno(errnum, "%s", message), attempt, attempt->attr,
			      host };

	error_set_remedy(it.err, "'xperf doctor' shows what works here");
	if (attempt->exclusion_refused) {
		blame_exclusion(&it);
	} else if (attempt->guest_modifier_refused) {
		blame_guest_modifier(&it);
	} else if (attempt->mapping_ring && errnum != ENOMEM) {
		if (errnum == EPERM)
			explain_locked_memory(&it);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(explanations); i++) {
			if (explanations[i].errnum != errnum)
				continue;
			if (explanations[i].explain)
				explanations[i].explain(&it);
			else
				say(&it, explanations[i].cause, explanations[i].remedy);
		}
	}
	return it.err;
}

struct error *explain_counter_fault(enum counter_health health, const struct open_attempt *attempt,
				    const struct host_facts *host)
{
	autofree char *message = describe(attempt);
	struct refusal it = { error_new("%s", message), attempt, attempt->attr, host };

	if (health == COUNTER_HELD)
		explain_busy(&it);
	else if (health == COUNTER_SILENT)
		say(&it, "the hardware counter counts, but its interrupt never arrives",
		    "check the PMU's interrupt in the device tree or firmware; " COUNT_WORKS);
	else
		say(&it, "the hardware counter is dead: it opens, but stays at 0",
		    host->virtual_machine
			    ? "have the hypervisor expose a working PMU"
			    : "an emulator may only pretend to have counters, and on a board the "
			      "firmware must enable them (i.MX6: secure-reg-access in the device "
			      "tree's pmu node)");
	return it.err;
}
