#include "xperf/collect/pmu/trial.h"

#include <errno.h>

#include "xperf/events/table.h"
#include "xperf/events/tracepoint.h"
#include "xperf/host/diagnosis.h"
#include "xperf/host/pseudo.h"

struct trial {
	const struct negotiation *terms;
	const struct event_spec *event;
	struct perf_event_attr attr;
	bool kernel_forbidden;
	bool exclusion_refused;
};

bool event_is_clock(const struct event_spec *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

void event_make_generic_cycles(struct event_spec *event)
{
	int64_t pmu_type = 0;

	if (event->cpus.count)
		pmu_type = pseudo_number(0, "/sys/bus/event_source/devices/%s/type", event->pmu);
	event->type = PERF_TYPE_HARDWARE;
	event->config = PERF_COUNT_HW_CPU_CYCLES | (uint64_t)pmu_type << PMU_TYPE_SHIFT;
	event->config1 = event->config2 = 0;
}

static bool names_guest_or_host(const struct event_spec *event)
{
	return event->exclude_host || event->exclude_guest;
}

static int open_most_precise(const struct trial *trial, struct perf_event_attr *attr)
{
	const struct cpu_list *cpus = &trial->event->cpus;

	for (;; attr->precise_ip--) {
		int errnum = names_guest_or_host(trial->event) ? probe_open(attr, cpus)
							       : probe_open_host_or_all(attr, cpus);

		/* To AMD's driver, a precise event that IBS cannot serve does not exist. */
		if (!attr->precise_ip || (!errno_is_about_form(errnum) && errnum != ENOENT))
			return errnum;
	}
}

static bool opens_without_guest_modifier(const struct trial *trial)
{
	struct perf_event_attr attr = trial->attr;

	attr.exclude_host = 0;
	attr.exclude_guest = 1;
	return names_guest_or_host(trial->event) &&
	       !probe_open_host_or_all(&attr, &trial->event->cpus);
}

/* Whether the exclusion bits can be what a refused event fails on. One that opens when it is merely
 * counted fails on its interrupt instead, and where no software event opens, nothing does. */
static bool exclusion_is_suspect(const struct trial *trial)
{
	struct perf_event_attr counted = trial->attr;
	struct perf_event_attr timer = { .size = sizeof(timer),
					 .type = PERF_TYPE_SOFTWARE,
					 .exclude_kernel = 1 };
	struct perf_event_attr cycles = { .size = sizeof(cycles), .exclude_kernel = 1 };

	counted.freq = 0;
	counted.sample_period = 0;
	cycles.exclude_guest = trial->terms->features->exclude_guest;
	return !trial->terms->host->lacks_pmu &&
	       probe_open_host_or_all(&counted, &trial->event->cpus) &&
	       errno_is_about_form(probe_open_host_or_all(&cycles, &trial->event->cpus)) &&
	       !probe_open(&timer, &trial->event->cpus);
}

static bool is_silent_without_kernel(const struct event_spec *event)
{
	return event->type == PERF_TYPE_TRACEPOINT && !tracepoint_fires_in_user_mode(event->name);
}

static struct error *refuse(const struct event_spec *event, const char *cause, const char *remedy)
{
	struct error *err = error_new("cannot use the event '%s'", event->requested);

	return error_set_remedy(error_set_cause(err, "%s", cause), "%s", remedy);
}

static struct error *refuse_user_mode(const struct event_spec *event)
{
	autofree char *remedy = xasprintf("write it as %s", event->name);

	return refuse(event, "this tracepoint fires in kernel mode, so user mode would show none",
		      remedy);
}

static int open_in_some_form(struct trial *trial)
{
	struct perf_event_attr *attr = &trial->attr;
	struct perf_event_attr both_modes = *attr;
	int errnum = open_most_precise(trial, attr);

	if (errnum == EACCES && !attr->exclude_kernel && !attr->exclude_user &&
	    !is_silent_without_kernel(trial->event)) {
		trial->kernel_forbidden = true;
		attr->exclude_kernel = 1;
		errnum = open_most_precise(trial, attr);
	}
	if (!errno_is_about_form(errnum) || !attr_is_hardware(attr) ||
	    (!attr->exclude_kernel && !attr->exclude_user))
		return errnum;

	both_modes.exclude_kernel = both_modes.exclude_user = 0;

	int without_exclusion = open_most_precise(trial, &both_modes);

	if (without_exclusion == EACCES) {
		trial->exclusion_refused = exclusion_is_suspect(trial);
		return errnum;
	}
	*attr = both_modes;
	return without_exclusion;
}

/* Most events need not occur in a test loop, so cycles test the PMU. */
static enum counter_health check_health(const struct trial *trial)
{
	const struct cpu_list *cpus = &trial->event->cpus;
	struct event_spec cycles = *trial->event;
	struct perf_event_attr attr = trial->attr;

	/* Our test loop runs in no guest. */
	if (!attr_is_hardware(&attr) || attr.exclude_host)
		return COUNTER_WORKS;
	if (trial->event->is_cycles || (attr.type == PERF_TYPE_HARDWARE &&
					(uint32_t)attr.config == PERF_COUNT_HW_INSTRUCTIONS))
		return probe_counter(&attr, cpus);
	if (attr.type >= PERF_TYPE_MAX && !cpus->count)
		return COUNTER_WORKS; /* perhaps no part of the core */
	event_make_generic_cycles(&cycles);
	attr.type = cycles.type;
	attr.config = cycles.config;
	attr.config1 = attr.config2 = 0;

	enum counter_health health = probe_counter(&attr, cpus);

	if (health == COUNTER_WORKS || health == COUNTER_SILENT)
		return health;
	return probe_counter(&trial->attr, cpus);
}

static void note_user_space_only(const struct negotiation *terms, struct string_list *notes)
{
	const char *doing = terms->sampling ? "sampling" : "counting";

	if (terms->host->paranoid > 1)
		note_add(notes,
			 "%s user space only, as kernel.perf_event_paranoid is %d; for the kernel "
			 "too, set it to 1%s",
			 doing, terms->host->paranoid, terms->host->root ? "" : " or run as root");
	else
		note_add(notes, "%s user space only, as a security policy protects the kernel",
			 doing);
}

static void accept_form(const struct trial *trial, struct event_spec *event,
			struct string_list *notes)
{
	const struct perf_event_attr *attr = &trial->attr;
	bool sampling = trial->terms->sampling;

	/* A clock that is only counted runs on in the kernel, whatever it is told. */
	if (trial->kernel_forbidden && (sampling || !event_is_clock(event))) {
		event->exclude_kernel = true;
		/* A system call's tracepoint misses nothing by it. */
		if (event->type != PERF_TYPE_TRACEPOINT)
			note_user_space_only(trial->terms, notes);
	}
	if (attr->precise_ip < event->precise && !event->precise_is_greatest)
		note_add(notes, "%s has precision %u here, not the %u asked for", event->name,
			 (unsigned)attr->precise_ip, event->precise);
	event->precise = attr->precise_ip;
	if (event->exclude_kernel > attr->exclude_kernel ||
	    event->exclude_user > attr->exclude_user) {
		note_add(notes, "this CPU's counters cannot tell user mode from kernel mode, so %s",
			 sampling ? "the other mode's samples are taken and dropped"
				  : "both are counted");
		if (!sampling)
			event->exclude_kernel = event->exclude_user = false;
	}
}

static struct error *try_package_event(const struct negotiation *terms,
				       const struct event_spec *event, struct perf_event_attr *attr)
{
	struct open_attempt attempt = { event->name, attr, -1, .cpu = event->cpumask.items[0] };

	if (terms->sampling)
		return refuse(
			event,
			"it counts for a whole package, so no sample could say what caused it",
			"use 'xperf count'");
	if (event->exclude_kernel || event->exclude_user || event->precise ||
	    names_guest_or_host(event))
		return refuse(event, "it counts for a whole package, whatever runs there",
			      "leave out its modifiers");
	*attr = (struct perf_event_attr){ 0 };
	event_spec_to_attr(event, attr);

	int errnum = probe_open_package(attr, attempt.cpu);

	return errnum ? explain_open_failure(errnum, &attempt, terms->host) : NULL;
}

static struct perf_event_attr first_form(const struct negotiation *terms,
					 const struct event_spec *event)
{
	struct perf_event_attr attr = { 0 };

	event_spec_to_attr(event, &attr);
	if (!names_guest_or_host(event))
		attr.exclude_guest = terms->features->exclude_guest && attr_is_hardware(&attr);
	/* Arm's drivers accept any precision, and ignore it. */
	if (terms->host->is_arm && attr_is_hardware(&attr))
		attr.precise_ip = 0;
	/* A part of the slots does not open alone, so the slots are tried in its place. */
	if (event->needs_slots)
		attr.config = INTEL_SLOTS_CONFIG;
	if (terms->sampling) {
		attr.freq = !event->period;
		attr.sample_period = event->period ? event->period : event->frequency;
	}
	return attr;
}

struct error *trial_run(const struct negotiation *terms, struct event_spec *event,
			struct perf_event_attr *attr, struct string_list *notes)
{
	struct trial trial = { .terms = terms, .event = event, .attr = first_form(terms, event) };

	if (event->cpumask.count)
		return try_package_event(terms, event, attr);
	if (event->needs_slots && terms->sampling)
		return refuse(event, "the parts of the slots can be counted but not sampled",
			      "use --metric topdown, which samples other events");
	if (event->exclude_host && !attr_is_hardware(&trial.attr))
		return refuse(event, "only the CPU's counters can count inside a guest",
			      "leave out :mg");

	int errnum = open_in_some_form(&trial);
	struct open_attempt attempt = {
		.event_name = event->name,
		.attr = &trial.attr,
		.cpu = event->cpus.count ? event->cpus.items[0] : -1,
		.exclusion_refused = trial.exclusion_refused,
		.guest_modifier_refused = errnum && opens_without_guest_modifier(&trial),
	};

	if (errnum)
		return explain_open_failure(errnum, &attempt, terms->host);
	if (event->exclude_kernel && is_silent_without_kernel(event))
		return refuse_user_mode(event);

	enum counter_health health = check_health(&trial);

	if (health != COUNTER_WORKS)
		return explain_counter_fault(health, &attempt, terms->host);
	accept_form(&trial, event, notes);
	*attr = trial.attr;
	attr->config = event->config;
	return NULL;
}

struct error *trial_whole_cpu(const struct negotiation *terms, const char *event_name)
{
	struct perf_event_attr timer = { .size = sizeof(timer),
					 .type = PERF_TYPE_SOFTWARE,
					 .sample_period = terms->sampling ? NS_PER_SECOND : 0,
					 .disabled = 1,
					 .exclude_kernel = 1 };
	struct open_attempt attempt = { .event_name = event_name, .attr = &timer, .pid = -1 };
	autoclose int fd = system_event_open(&timer, attempt.pid, attempt.cpu, -1, 0);

	return fd < 0 && errno == EACCES ? explain_open_failure(EACCES, &attempt, terms->host)
					 : NULL;
}
