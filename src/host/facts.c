#include "xperf/host/facts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "xperf/base/cursor.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/probe.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define SYSCTL "/proc/sys/kernel/"
#define EVENT_SOURCES "/sys/bus/event_source/devices"
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

enum {
	BIT_IPC_LOCK = 14,
	BIT_SYS_ADMIN = 21,
	BIT_PERFMON = 38,
	DEFAULT_PARANOID = 2,
	DEFAULT_MLOCK_KIB = 516,
	IMPLEMENTER_ARM = 0x41,
};

static const struct {
	unsigned part;
	const char *name;
} arm_cores[] = {
	{ 0xc05, "Cortex-A5" },	  { 0xc07, "Cortex-A7" },   { 0xc08, "Cortex-A8" },
	{ 0xc09, "Cortex-A9" },	  { 0xc0e, "Cortex-A17" },  { 0xc0f, "Cortex-A15" },
	{ 0xd03, "Cortex-A53" },  { 0xd04, "Cortex-A35" },  { 0xd05, "Cortex-A55" },
	{ 0xd07, "Cortex-A57" },  { 0xd08, "Cortex-A72" },  { 0xd09, "Cortex-A73" },
	{ 0xd0b, "Cortex-A76" },  { 0xd0c, "Neoverse-N1" }, { 0xd40, "Neoverse-V1" },
	{ 0xd49, "Neoverse-N2" }, { 0xd4f, "Neoverse-V2" },
};

/* One read, so that a machine with hundreds of CPUs is not made to describe them all. */
static size_t read_start(const char *path, void *bytes, size_t size)
{
	autoclose int fd = system_open_pseudo(path);
	ssize_t got = fd < 0 ? 0 : read(fd, bytes, size);

	return got > 0 ? (size_t)got : 0;
}

static bool exists(const char *path)
{
	autoclose int fd = system_open_pseudo(path);

	return fd >= 0 || errno != ENOENT;
}

static uint64_t field_number(const char *text, const char *key, int base)
{
	autofree char *value = pseudo_field(text, key);

	return value ? strtoull(value, NULL, base) : 0;
}

static bool has_word(const char *words, const char *word)
{
	scoped(string_list) list = { 0 };

	text_split(words, ' ', &list);
	return string_list_has(&list, word);
}

static void name_cpu(const char *cpuinfo, struct host_facts *host)
{
	autofree char *model = pseudo_field(cpuinfo, "model name");
	unsigned implementer = (unsigned)field_number(cpuinfo, "CPU implementer", 16);
	unsigned part = (unsigned)field_number(cpuinfo, "CPU part", 16);

	if (implementer)
		snprintf(host->cpu_name, sizeof(host->cpu_name), "ARM implementer %#x, part %#x",
			 implementer, part);
	else
		COPY_TEXT(host->cpu_name, model ? model : host->machine);
	for (size_t i = 0; implementer == IMPLEMENTER_ARM && i < ARRAY_SIZE(arm_cores); i++)
		if (arm_cores[i].part == part)
			snprintf(host->cpu_name, sizeof(host->cpu_name), "ARM %s",
				 arm_cores[i].name);
}

/* The top speed comes first: that of the moment is low on a machine about to get busy. */
static uint32_t cpu_speed_khz(const char *cpuinfo)
{
	int64_t top = pseudo_number(0, "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
	autofree char *mhz = pseudo_field(cpuinfo, "cpu MHz");
	uint8_t hertz[sizeof(uint32_t)];

	if (top > 0)
		return (uint32_t)top;
	if (mhz)
		return (uint32_t)(strtod(mhz, NULL) * 1000 + 0.5);

	size_t size =
		read_start("/proc/device-tree/cpus/cpu@0/clock-frequency", hertz, sizeof(hertz));
	struct cursor cell = cursor_over(hertz, size, ORDER_BIG);

	return cursor_u32(&cell) / 1000;
}

static bool has_no_cycles(void)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .exclude_kernel = 1 };
	int errnum = probe_open(&cycles, &(struct cpu_list){ 0 });

	return errnum == ENOENT || errnum == ENODEV;
}

/* Before Linux 2.6.38, sysfs does not list the PMUs. */
static bool lacks_pmu(void)
{
	scoped(string_list) sources = { 0 };

	if (!pseudo_list(&sources, EVENT_SOURCES))
		return has_no_cycles();
	vector_for_each(name, &sources) {
		autofree char *cpus = xasprintf(EVENT_SOURCES "/%s/cpus", *name);

		if (text_starts_with(*name, "cpu") || strncasecmp(*name, "armv", 4) == 0 ||
		    exists(cpus))
			return false;
	}
	return true;
}

/* Only x86 has a flag for it. Elsewhere the firmware's name for the machine tells. */
static bool firmware_is_virtual(void)
{
	static const char *const paths[] = { "/sys/class/dmi/id/sys_vendor",
					     "/sys/class/dmi/id/product_name",
					     "/proc/device-tree/compatible",
					     "/proc/device-tree/hypervisor/compatible" };
	static const char *const signs[] = {
		"QEMU",	      "KVM",	   "Virtual",	 "VMware",
		"Parallels",  "OpenStack", "Amazon EC2", "Compute Engine",
		"dummy-virt", "xen,xen",   "apple,virt"
	};
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char name[128] = "";

		read_start(paths[i], name, sizeof(name) - 1);
		/* Clouds rent out whole machines under the same vendor's name. */
		if (strstr(name, ".metal"))
			return false;
		for (size_t j = 0; j < ARRAY_SIZE(signs); j++)
			found |= strstr(name, signs[j]) != NULL;
	}
	return found;
}

static void gather_cpu(struct host_facts *host)
{
	char cpuinfo[4 * KIB] = "";

	read_start("/proc/cpuinfo", cpuinfo, sizeof(cpuinfo) - 1);

	autofree char *flags = pseudo_field(cpuinfo, "flags");

	name_cpu(cpuinfo, host);
	host->cpu_khz = cpu_speed_khz(cpuinfo);
	host->lacks_apic = flags && !has_word(flags, "apic");
	host->is_intel = strstr(cpuinfo, "GenuineIntel");
	host->is_arm = field_number(cpuinfo, "CPU implementer", 16);
	host->virtual_machine = flags ? has_word(flags, "hypervisor") : firmware_is_virtual();
	host->lacks_pmu = lacks_pmu();
}

static bool in_user_namespace(void)
{
	autofree char *map = pseudo_text("/proc/self/uid_map");

	/* Only the first namespace maps every id. */
	return map && !strstr(map, " 4294967295");
}

static void gather_privileges(struct host_facts *host)
{
	autofree char *status = pseudo_text("/proc/self/status");
	uint64_t capabilities = field_number(status, "CapEff", 16);
	struct rlimit memlock = { 0 };

	host->seccomp_filter = field_number(status, "Seccomp", 10) != 0;
	host->selinux_enforcing = pseudo_number(0, "/sys/fs/selinux/enforce") == 1;
	host->user_namespace = in_user_namespace();
	host->root = status ? field_number(status, "Uid", 10) == 0 : getuid() == 0;
	host->cap_sys_admin = capabilities >> BIT_SYS_ADMIN & 1;
	host->cap_perfmon = capabilities >> BIT_PERFMON & 1;

	bool may_lock = (capabilities >> BIT_IPC_LOCK & 1) && !host->user_namespace;

	getrlimit(RLIMIT_MEMLOCK, &memlock);
	host->memlock_limit_bytes = may_lock || host->paranoid < 0 ? UINT64_MAX : memlock.rlim_cur;
}

uint64_t host_max_sample_rate(void)
{
	return (uint64_t)pseudo_number(0, SYSCTL "perf_event_max_sample_rate");
}

static void gather_settings(struct host_facts *host)
{
	host->lacks_perf_events = !exists(SYSCTL "perf_event_paranoid") && exists(SYSCTL);
	host->paranoid = (int)pseudo_number(DEFAULT_PARANOID, SYSCTL "perf_event_paranoid");
	host->max_sample_rate = host_max_sample_rate();
	host->mlock_bytes_per_cpu =
		(uint64_t)pseudo_number(DEFAULT_MLOCK_KIB, SYSCTL "perf_event_mlock_kb") * KIB;
	host->nmi_watchdog = pseudo_number(0, SYSCTL "nmi_watchdog") > 0;
}

/* Under linux32, uname() names a 32-bit machine, but the kernel still gives its own registers. */
static void read_true_names(struct utsname *names)
{
	int persona = personality(UINT32_MAX);
	bool is_lifted =
		(persona & PER_MASK) == PER_LINUX32 && personality(persona & ~PER_MASK) >= 0;

	uname(names);
	if (is_lifted)
		personality(persona);
}

void host_facts_gather(struct host_facts *host)
{
	struct utsname names = { 0 };
	autofree char *release = pseudo_text(SYSCTL "osrelease");

	*host = (struct host_facts){ 0 };
	read_true_names(&names);
	COPY_TEXT(host->hostname, names.nodename);
	COPY_TEXT(host->kernel_release, release ? release : names.release);
	COPY_TEXT(host->machine, names.machine);
	gather_cpu(host);
	gather_settings(host);
	gather_privileges(host);
}
