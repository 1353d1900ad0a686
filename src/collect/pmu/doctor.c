#include "xperf/collect/pmu/doctor.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "xperf/base/buffer.h"
#include "xperf/collect/pmu/trial.h"
#include "xperf/collect/ptrace/access.h"
#include "xperf/host/diagnosis.h"
#include "xperf/host/pseudo.h"

#define USUAL_RING_BYTES (512 * KIB)

enum {
	MOST_COUNTERS = 32
};

struct examination {
	struct doctor_report *report;
	const struct host_facts *host;
	struct kernel_features features;
	struct event_list cycles; /* an entry for each type of core */
	struct buffer detail; /* of a check that passes */
};

static const struct cpu_list any_cpu;

static struct perf_event_attr user_timer(uint64_t period_ns)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = period_ns,
					 .disabled = 1,
					 .exclude_kernel = 1 };
}

/* The event is never enabled, so nothing is measured. */
static struct error *try_open(const struct examination *it, struct perf_event_attr attr, pid_t pid,
			      int cpu)
{
	struct open_attempt attempt = { "cpu-clock", &attr, pid, .cpu = cpu };
	autoclose int fd = system_event_open(&attr, pid, cpu, -1, 0);

	return fd < 0 ? explain_open_failure(errno, &attempt, it->host) : NULL;
}

static struct error *check_kernel_support(struct examination *it)
{
	owned(error) err = try_open(it, user_timer(0), 0, -1);
	bool filtered = it->host->seccomp_filter && !it->host->lacks_perf_events;

	if (err && error_errno(err) == ENOSYS && !filtered)
		return take(err);
	buffer_printf(&it->detail, "the kernel has perf_event_open");
	return NULL;
}

static struct error *check_permission(struct examination *it)
{
	TRY(try_open(it, user_timer(0), 0, -1));
	buffer_printf(&it->detail, "your own programs (kernel.perf_event_paranoid is %d)",
		      it->host->paranoid);
	it->report->can_count = true;
	return NULL;
}

static struct error *check_kernel_mode(struct examination *it)
{
	struct perf_event_attr attr = user_timer(0);

	attr.exclude_kernel = 0;
	buffer_printf(&it->detail, "time in the kernel can be measured");
	return try_open(it, attr, 0, -1);
}

static struct error *check_whole_machine(struct examination *it)
{
	scoped(cpu_list) online = { 0 };

	cpu_list_online(&online);
	buffer_printf(&it->detail, "-s and --cgroup are allowed");
	return try_open(it, user_timer(0), -1, online.items[0]);
}

static struct error *check_timer(struct examination *it)
{
	struct perf_event_attr attr = user_timer(NS_PER_MS);

	TRY(try_open(it, attr, 0, -1));
	if (probe_counter(&attr, &any_cpu) != COUNTER_WORKS)
		return error_set_remedy(error_new("cpu-clock opens, but gives no samples"),
					"update the kernel, or the sandbox that stands in for it");
	buffer_printf(&it->detail, "cpu-clock gives samples");
	if (it->host->max_sample_rate)
		buffer_printf(&it->detail, "; the kernel allows %" PRIu64 " a second",
			      it->host->max_sample_rate);
	it->report->can_record = true;
	return NULL;
}

static struct error *try_cycles(struct examination *it, struct event_spec *cycles, bool sampling,
				struct perf_event_attr *attr)
{
	struct negotiation terms = { it->host, &it->features, .sampling = sampling };
	scoped(string_list) notes = { 0 };

	cycles->frequency = 1;
	return trial_run(&terms, cycles, attr, &notes);
}

static struct error *try_every_core(struct examination *it, bool sampling)
{
	struct perf_event_attr attr;

	vector_for_each(cycles, &it->cycles)
		TRY(try_cycles(it, cycles, sampling, &attr));
	return NULL;
}

static struct error *check_pmu(struct examination *it)
{
	owned(event_catalog) catalog = NULL;
	scoped(string_list) notes = { 0 };

	TRY(event_catalog_new(NULL, &catalog));
	TRY(event_list_parse(catalog, "cycles", GRAMMAR_WITHOUT_COUNT, &it->cycles, &notes));

	owned(error) err = try_every_core(it, false);

	/* A counter that opens but is at fault has no errno, and is the next check's finding. */
	if (err && error_errno(err) && error_errno(err) != EBUSY)
		return take(err);
	buffer_printf(&it->detail, "the kernel drives the CPU's counters");
	vector_for_each(cycles, &it->cycles)
		if (cycles->cpus.count)
			buffer_printf(&it->detail, "%s%s", cycles == it->cycles.items ? ": " : ", ",
				      cycles->pmu);
	return NULL;
}

static struct error *check_counting(struct examination *it)
{
	buffer_printf(&it->detail, "the cycle counter advances");
	return try_every_core(it, false);
}

static struct error *check_interrupts(struct examination *it)
{
	TRY(try_every_core(it, true));
	buffer_printf(&it->detail, "the cycle counter gives samples");
	it->report->samples_hardware = true;
	return NULL;
}

static struct error *check_free_counters(struct examination *it)
{
	vector_for_each(cycles, &it->cycles) {
		struct perf_event_attr attrs[MOST_COUNTERS];

		TRY(try_cycles(it, cycles, false, &attrs[0]));

		/* Cycles may have a counter of their own, which would flatter the number. */
		struct perf_event_attr branches = attrs[0];

		branches.config |= PERF_COUNT_HW_BRANCH_MISSES;
		if (branches.type == PERF_TYPE_HARDWARE && !probe_open(&branches, &cycles->cpus))
			attrs[0] = branches;
		for (size_t i = 1; i < MOST_COUNTERS; i++)
			attrs[i] = attrs[0];
		buffer_printf(&it->detail, "%s%zu%s%s", it->detail.size ? ", " : "",
			      probe_simultaneous(attrs, MOST_COUNTERS, &cycles->cpus),
			      cycles->cpus.count ? " on " : "",
			      cycles->cpus.count ? cycles->pmu : "");
	}
	buffer_printf(&it->detail, "; the NMI watchdog %s",
		      it->host->nmi_watchdog
			      ? "holds another, which 'sudo sysctl kernel.nmi_watchdog=0' frees"
			      : "is off");
	return NULL;
}

/* 0, or the errno of the first ring that cannot be had. */
static int try_rings(size_t count, size_t data_bytes)
{
	size_t bytes = data_bytes + (size_t)sysconf(_SC_PAGESIZE);
	autofree void **rings = xcalloc(count, sizeof(*rings));
	int errnum = 0;

	for (size_t i = 0; !errnum && i < count; i++) {
		struct perf_event_attr attr = user_timer(NS_PER_MS);
		autoclose int fd = system_event_open(&attr, 0, -1, -1, 0);

		rings[i] = fd < 0 ? NULL : system_ring_map(fd, bytes);
		errnum = rings[i] ? 0 : errno;
	}
	for (size_t i = 0; i < count && rings[i]; i++)
		munmap(rings[i], bytes);
	return errnum;
}

static struct error *check_locked_memory(struct examination *it)
{
	scoped(cpu_list) online = { 0 };
	struct perf_event_attr attr = user_timer(NS_PER_MS);
	struct open_attempt attempt = { "cpu-clock", &attr, .mapping_ring = true };
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	size_t bytes = USUAL_RING_BYTES;
	int errnum;

	cpu_list_online(&online);
	while ((errnum = try_rings(online.count, bytes)) && bytes > page_bytes)
		bytes /= 2;
	if (errnum) {
		it->report->can_record = false;
		return explain_open_failure(errnum, &attempt, it->host);
	}
	buffer_printf(&it->detail, "%s%zu KiB of sample buffer for each CPU",
		      bytes < USUAL_RING_BYTES ? "only " : "", bytes / KIB);
	if (bytes < USUAL_RING_BYTES)
		buffer_printf(&it->detail, "; raise kernel.perf_event_mlock_kb or 'ulimit -l'");
	return NULL;
}

static struct error *check_kernel_symbols(struct examination *it)
{
	char start[4 * KIB] = "";
	autoclose int fd = system_open_pseudo("/proc/kallsyms");

	if (fd < 0 || read(fd, start, sizeof(start) - 1) <= 0)
		return error_set_remedy(error_new("/proc/kallsyms cannot be read"),
					"give 'xperf record' the kernel's file with --vmlinux");
	buffer_printf(&it->detail, "/proc/kallsyms shows addresses");
	for (char *rest = start; rest;)
		if (strtoull(strsep(&rest, "\n"), NULL, 16))
			return NULL;
	return error_set_remedy(
		error_new("/proc/kallsyms hides its addresses from this user"),
		"run 'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
}

static struct error *check_kernel_features(struct examination *it)
{
	scoped(string_list) missing = { 0 };

	kernel_features_list_missing(&it->features, &missing);

	autofree char *names = string_list_join(&missing, ", ");

	buffer_printf(&it->detail, "%s%s", *names ? "xperf does without " : "all that xperf uses",
		      names);
	return NULL;
}

static struct error *check_ptrace(struct examination *it)
{
	TRY(ptrace_check_children(it->host));
	buffer_printf(&it->detail, "--sampler=ptrace can stop your own programs%s",
		      ptrace_scope() && !it->host->root ? ", if xperf starts them" : "");
	it->report->can_trace = true;
	return NULL;
}

static const struct {
	const char *key;
	const char *needs;
	struct error *(*run)(struct examination *it);
} checks[] = {
	{ "kernel_support", NULL, check_kernel_support },
	{ "permission", "kernel_support", check_permission },
	{ "kernel_mode", "permission", check_kernel_mode },
	{ "whole_machine", "permission", check_whole_machine },
	{ "timer_sampling", "permission", check_timer },
	{ "hardware_counters", "permission", check_pmu },
	{ "counting", "hardware_counters", check_counting },
	{ "overflow_interrupts", "counting", check_interrupts },
	{ "free_counters", "counting", check_free_counters },
	{ "locked_memory", "permission", check_locked_memory },
	{ "kernel_symbols", NULL, check_kernel_symbols },
	{ "kernel_features", "permission", check_kernel_features },
	{ "ptrace", NULL, check_ptrace },
};

static bool has_passed(const struct doctor_report *report, const char *key)
{
	vector_for_each(finding, &report->findings)
		if (strcmp(finding->key, key) == 0)
			return finding->verdict == VERDICT_YES;
	return false;
}

static struct finding run_check(struct examination *it, size_t index)
{
	const char *key = checks[index].key;

	if (checks[index].needs && !has_passed(it->report, checks[index].needs))
		return (struct finding){ key, VERDICT_UNTRIED, xstrdup(""), xstrdup("") };

	owned(error) err = checks[index].run(it);
	autofree char *detail = buffer_take_text(&it->detail);

	if (!err)
		return (struct finding){ key, VERDICT_YES, take(detail), xstrdup("") };
	return (struct finding){ key, VERDICT_NO,
				 xstrdup(*error_cause(err) ? error_cause(err) : error_message(err)),
				 xstrdup(error_remedy(err)) };
}

void doctor_examine(struct doctor_report *report)
{
	struct examination it = { .report = report, .host = &report->host };

	host_facts_gather(&report->host);
	kernel_features_probe(&it.features);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		vector_push(&report->findings, run_check(&it, i));
	event_list_clear(&it.cycles);
}

void doctor_report_clear(struct doctor_report *report)
{
	vector_for_each(finding, &report->findings) {
		free(finding->detail);
		free(finding->remedy);
	}
	vector_clear(&report->findings);
}
