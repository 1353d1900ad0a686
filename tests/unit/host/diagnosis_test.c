#include <errno.h>

#include "support/test.h"
#include "xperf/host/diagnosis.h"

#define TIMER .type = PERF_TYPE_SOFTWARE, .sample_period = 1000
#define USER_TIMER TIMER, .exclude_kernel = 1
#define CYCLES .type = PERF_TYPE_HARDWARE, .sample_period = 1000
#define NATIVE .type = PERF_TYPE_RAW, .config = 0x79, .sample_period = 1000
#define WHOLE_CPU .pid = -1, .cpu = 3

/* clang-format off */
static const struct refusal {
	const char *name;
	int errnum;
	const char *cause;
	const char *remedy;
	struct perf_event_attr attr;
	struct host_facts host;
	struct open_attempt attempt;
} refusals[] = {
	{ "Debian", EACCES, "paranoid is 3", "paranoid=2",
	  .attr = { USER_TIMER }, .host = { .paranoid = 3 } },
	{ "Ubuntu", EACCES, "paranoid is 4", "paranoid=2",
	  .attr = { USER_TIMER }, .host = { .paranoid = 4 } },
	{ "Debian ignores CAP_PERFMON", EACCES, "without CAP_SYS_ADMIN", "paranoid=2",
	  .attr = { USER_TIMER }, .host = { .paranoid = 3, .cap_perfmon = true } },
	{ "Debian, kernel only", EACCES, "paranoid is 3", "paranoid=1",
	  .attr = { TIMER, .exclude_user = 1 }, .host = { .paranoid = 3 } },
	{ "Debian, whole CPU", EACCES, "paranoid is 3", "paranoid=0",
	  .attr = { USER_TIMER }, .host = { .paranoid = 3 }, .attempt = { WHOLE_CPU } },
	{ "paranoid, in a container that allows the call", EACCES, "paranoid is 3", "paranoid=2",
	  .attr = { USER_TIMER }, .host = { .paranoid = 3, .seccomp_filter = true } },
	{ "rootless container", EACCES, "user namespace", "on the host",
	  .attr = { USER_TIMER },
	  .host = { .paranoid = 3, .cap_sys_admin = true, .user_namespace = true } },
	{ "root without capabilities", EACCES, "paranoid is 2", "--cap-add PERFMON",
	  .attr = { TIMER }, .host = { .paranoid = 2, .root = true } },
	{ "kernel mode", EACCES, "measuring the kernel", "paranoid=1",
	  .attr = { TIMER }, .host = { .paranoid = 2 } },
	{ "kernel stacks", EACCES, "kernel stacks", "paranoid=1",
	  .attr = { USER_TIMER, .sample_type = PERF_SAMPLE_CALLCHAIN }, .host = { .paranoid = 2 } },
	{ "whole CPU", EACCES, "whole CPUs", "paranoid=0",
	  .attr = { TIMER }, .host = { .paranoid = 1 }, .attempt = { WHOLE_CPU } },
	{ "cgroup", EACCES, "cgroups", "paranoid=0",
	  .attr = { TIMER }, .host = { .paranoid = 1 }, .attempt = { .pid = 5, .cgroup = true } },
	{ "another user's process", EACCES, "process 7 belongs to another user", "as its owner",
	  .attr = { USER_TIMER }, .host = { .paranoid = 2 }, .attempt = { .pid = 7 } },
	{ "the same, where level 3 means 2", EACCES, "another user", "as its owner",
	  .attr = { USER_TIMER }, .host = { .paranoid = 3 }, .attempt = { .pid = 7 } },
	{ "namespaces", EACCES, "CAP_PERFMON", "as root", .attr = { USER_TIMER, .namespaces = 1 } },
	{ "SELinux", EACCES, "SELinux", "ausearch", .attr = { TIMER },
	  .host = { .paranoid = 2, .cap_sys_admin = true, .selinux_enforcing = true } },
	{ "root is never told to lower the level", EACCES, "is not the reason", "audit log",
	  .attr = { TIMER }, .host = { .paranoid = 3, .cap_sys_admin = true } },

	{ "Docker", EPERM, "seccomp", "--cap-add PERFMON",
	  .attr = { TIMER }, .host = { .paranoid = 4, .seccomp_filter = true } },
	{ "raw tracepoint", EPERM, "raw tracepoints", "paranoid=-1",
	  .attr = { .type = PERF_TYPE_TRACEPOINT } },
	{ "lockdown", EPERM, "locked down", ":u",
	  .attr = { TIMER, .sample_type = PERF_SAMPLE_REGS_INTR } },
	{ "no exclusion bits", EPERM, "cannot tell user mode from kernel mode", "both modes",
	  .attr = { CYCLES, .exclude_kernel = 1 } },
	{ "no exclusion bits, no kernel", EOPNOTSUPP, "cannot leave out the kernel", "paranoid=1",
	  .attr = { CYCLES, .exclude_kernel = 1 }, .host = { .paranoid = 2 },
	  .attempt = { .exclusion_refused = true } },
	{ "locked memory", EPERM, "516 KiB a CPU, shared by all the user's profilers, and "
	  "'ulimit -l' 64 KiB", "stop other profilers", .attr = { TIMER },
	  .host = { .mlock_bytes_per_cpu = 516 * KIB, .memlock_limit_bytes = 64 * KIB,
		    .seccomp_filter = true }, .attempt = { .mapping_ring = true } },

	{ "no system call", ENOSYS, "has no perf_event_open", "CONFIG_PERF_EVENTS",
	  .attr = { TIMER }, .host = { .lacks_perf_events = true } },
	{ "no system call, in a container", ENOSYS, "has no perf_event_open", "CONFIG_PERF_EVENTS",
	  .attr = { TIMER }, .host = { .lacks_perf_events = true, .seccomp_filter = true } },
	{ "Podman", ENOSYS, "seccomp", "--cap-add PERFMON",
	  .attr = { TIMER }, .host = { .paranoid = 3, .seccomp_filter = true } },
	{ "qemu-user", ENOSYS, "emulator", "native xperf",
	  .attr = { TIMER }, .host = { .paranoid = 3 } },
	{ "no user stacks", ENOSYS, "user stacks", "--unwind=fp",
	  .attr = { TIMER, .sample_type = PERF_SAMPLE_STACK_USER } },

	{ "cloud", ENOENT, "virtual machine", "cpu-clock",
	  .attr = { NATIVE }, .host = { .lacks_pmu = true, .virtual_machine = true } },
	{ "no driver", ENOENT, "no hardware counters", "dmesg", .attr = { CYCLES } },
	{ "no driver, no APIC", ENOENT, "no local APIC", "'lapic'",
	  .attr = { CYCLES }, .host = { .lacks_apic = true } },
	{ "unknown event", ENOENT, "does not have that event", "xperf help",
	  .attr = { NATIVE }, .host = { .virtual_machine = true }, .attempt = { .cpu = -1 } },
	{ "other core", ENOENT, "type of core", "xperf help",
	  .attr = { NATIVE }, .attempt = { .cpu = 2 } },
	{ "unknown software event", ENOENT, "this kernel does not have", "xperf help",
	  .attr = { TIMER }, .host = { .lacks_pmu = true } },

	{ "no APIC", EOPNOTSUPP, "cannot interrupt", "'lapic'; 'xperf count' still works",
	  .attr = { NATIVE }, .host = { .lacks_apic = true } },
	{ "no interrupt", EOPNOTSUPP, "cannot interrupt", "'xperf count' still works",
	  .attr = { NATIVE } },
	{ "precision", EOPNOTSUPP, "precisely", ":p", .attr = { NATIVE, .precise_ip = 2 } },
	{ "branches", EOPNOTSUPP, "branches", "without branch",
	  .attr = { NATIVE, .sample_type = PERF_SAMPLE_BRANCH_STACK } },
	{ "counting needs no APIC", EOPNOTSUPP, "does not support that event", "xperf help",
	  .attr = { .type = PERF_TYPE_RAW }, .host = { .lacks_apic = true } },

	{ "rate", EINVAL, "max_sample_rate is only 500", "-F 500",
	  .attr = { CYCLES, .freq = 1 }, .host = { .max_sample_rate = 500 } },
	{ "period", EINVAL, "more than the kernel can hold", "smaller count",
	  .attr = { .sample_period = UINT64_MAX } },
	{ "stack size", EINVAL, "multiple of 8", "--unwind=fp",
	  .attr = { TIMER, .sample_stack_user = 12 } },
	{ "old cgroups", EINVAL, "cgroup", "CONFIG_CGROUP_PERF",
	  .attr = { TIMER }, .attempt = { .cgroup = true } },
	{ "a PMU outside the core", EINVAL, "cannot sample", "xperf count",
	  .attr = { .type = 12 }, .host = { .lacks_pmu = true, .virtual_machine = true } },
	{ "unknown bit", EINVAL, "rejects this event", "xperf doctor", .attr = { TIMER } },

	{ "off line", ENODEV, "CPU 3 is off line", "on line",
	  .attr = { TIMER }, .attempt = { WHOLE_CPU } },
	{ "no driver in 2.6.32", ENODEV, "no hardware counters", "cpu-clock", .attr = { CYCLES } },
	{ "watchdog", EBUSY, "NMI watchdog", "kernel.nmi_watchdog=0",
	  .attr = { NATIVE }, .host = { .nmi_watchdog = true } },
	{ "other profiler", EBUSY, "another profiler", "stop the other", .attr = { NATIVE } },
	{ "counters before 3.3", ENOSPC, "more events than", "kernel.nmi_watchdog=0",
	  .attr = { NATIVE }, .host = { .nmi_watchdog = true } },
	{ "breakpoints", ENOSPC, "breakpoint", "fewer", .attr = { .type = PERF_TYPE_BREAKPOINT } },
	{ "long attr", E2BIG, "too old", "newer kernel", .attr = { TIMER } },
	{ "gone", ESRCH, "has ended", "process id", .attr = { TIMER } },
	{ "descriptors", EMFILE, "file descriptors", "ulimit -n", .attr = { TIMER } },
	{ "all descriptors", ENFILE, "whole system", "fs.file-max", .attr = { TIMER } },
	{ "memory", ENOMEM, "out of memory", "smaller buffers",
	  .attr = { TIMER }, .attempt = { .mapping_ring = true } },
	{ "depth", EOVERFLOW, "perf_event_max_stack", "raise", .attr = { TIMER } },
	{ "cgroup2 with no controller enabled", ENOENT, "controller", "subtree_control",
	  .attr = { TIMER }, .attempt = { .cgroup = true } },
	{ "bad cgroup", EBADF, "cgroup", "/sys/fs/cgroup", .attr = { TIMER } },
	{ "bad pointer", EFAULT, "could not read", "bug", .attr = { TIMER } },
	{ "uprobe", EINTR, "ftrace", "try again", .attr = { TIMER } },
	{ "unheard of", EXDEV, "ross-device link", "xperf doctor", .attr = { TIMER } },
};
/* clang-format on */

static struct error *explain(int errnum, const struct refusal *row)
{
	struct open_attempt attempt = row->attempt;

	attempt.event_name = "some_event";
	attempt.attr = &row->attr;
	return explain_open_failure(errnum, &attempt, &row->host);
}

static void refusals_name_their_cause_and_remedy(void **state)
{
	(void)state;
	for (const struct refusal *row = refusals; row < refusals + ARRAY_SIZE(refusals); row++) {
		owned(error) err = explain(row->errnum, row);

		if (!strstr(error_cause(err), row->cause) ||
		    !strstr(error_remedy(err), row->remedy))
			fail_msg("%s: %s", row->name, error_line(err));
	}
}

static void advice_is_given_only_where_it_can_help(void **state)
{
	(void)state;
	for (const struct refusal *row = refusals; row < refusals + ARRAY_SIZE(refusals); row++) {
		for (int errnum = 1; errnum <= EHWPOISON; errnum++) {
			owned(error) err = explain(errnum, row);
			autofree char *line = error_line(err);

			assert_int_equal(error_errno(err), errnum);
			assert_contains(error_message(err), "some_event");
			assert_true(*error_cause(err) && *error_remedy(err));
			assert_true(row->host.lacks_apic || !strstr(line, "lapic"));
			assert_true(row->host.seccomp_filter || !strstr(line, "seccomp"));
			assert_true(row->host.nmi_watchdog || !strstr(line, "watchdog"));
			assert_true(errnum != ENOSYS || row->attempt.exclusion_refused ||
				    !strstr(line, "paranoid"));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refusals_name_their_cause_and_remedy),
		cmocka_unit_test(advice_is_given_only_where_it_can_help),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
