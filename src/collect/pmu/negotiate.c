#include "xperf/collect/pmu/negotiate.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "groups.h"
#include "xperf/base/vector.h"
#include "xperf/collect/pmu/trial.h"
#include "xperf/events/beat.h"
#include "xperf/host/probe.h"

enum {
	SHORTEST_CONVERTED_NS = 100000,
	ASSUMED_KHZ = 1000000,
};

static void replace_text(char **field, const char *text)
{
	free(*field);
	*field = xstrdup(text);
}

static void rename_event(struct event_spec *event, const char *name, const char *description)
{
	replace_text(&event->name, name);
	replace_text(&event->description, description);
	replace_text(&event->mask_name, "");
	replace_text(&event->mask_description, "");
	event->unit_mask = 0;
}

static uint64_t allowed_frequency(const struct host_facts *host, uint64_t frequency,
				  struct string_list *notes)
{
	if (!host->max_sample_rate || frequency <= host->max_sample_rate)
		return frequency;
	note_add(notes,
		 "sampling at up to %" PRIu64 " Hz, not %" PRIu64
		 ": kernel.perf_event_max_sample_rate allows no more",
		 host->max_sample_rate, frequency);
	return host->max_sample_rate;
}

/* Only time keeps step with a cycle, and the default is known not to. */
static uint64_t frequency_off_beat(const struct event_spec *event)
{
	if (!event->is_cycles || event->frequency == DEFAULT_FREQUENCY)
		return event->frequency;
	return MAX(NS_PER_SECOND / period_off_beat(NS_PER_SECOND / event->frequency), 1);
}

static void choose_rate(const struct negotiation *terms, struct event_spec *event,
			struct string_list *notes)
{
	if (!terms->sampling) {
		event->period = event->frequency = 0;
		return;
	}
	if (event->period)
		event->frequency = 0;
	else if (!event->frequency)
		event->frequency = terms->frequency ? terms->frequency : DEFAULT_FREQUENCY;
	if (!event_is_clock(event)) {
		event->frequency = allowed_frequency(terms->host, event->frequency, notes);
		return;
	}

	uint64_t wanted = event->period ? NS_PER_SECOND / event->period : event->frequency;
	uint64_t allowed = allowed_frequency(terms->host, wanted, notes);

	if (!event->period || allowed < wanted) {
		event->period = NS_PER_SECOND / allowed;
		if (allowed != DEFAULT_FREQUENCY && event->period >= SHORTEST_TIMER_NS)
			event->period = period_off_beat(event->period);
	}
	event->frequency = 0;
	if (event->period < SHORTEST_TIMER_NS) {
		event->period = SHORTEST_TIMER_NS;
		note_add(notes,
			 "sampling %s every 10 microseconds, the least that the kernel allows",
			 event->name);
	}
}

static uint64_t cycles_to_ns(const struct host_facts *host, uint64_t cycles)
{
	double time_ns = (double)cycles * 1e6 / (host->cpu_khz ? host->cpu_khz : ASSUMED_KHZ);

	if (time_ns < SHORTEST_CONVERTED_NS)
		return period_off_beat(SHORTEST_CONVERTED_NS);
	return (uint64_t)MIN(time_ns, (double)(INT64_MAX / 2));
}

void note_timer(uint64_t period_ns, const char *reason, struct string_list *notes)
{
	note_add(notes, "sampling the cpu-clock timer at %.*f Hz %s",
		 period_ns > NS_PER_SECOND / 10 ? 2 : 0, 1e9 / (double)period_ns, reason);
}

static void explain_timer(const struct negotiation *terms, const struct event_spec *timer,
			  const char *wanted, const struct error *refusal,
			  struct string_list *notes)
{
	/* Having no counters at all is common, and nothing that the user is expected to mend. */
	bool mendable = error_errno(refusal) != ENOENT || terms->host->lacks_apic;
	autofree char *reason =
		xasprintf("instead of %s: %s%s%s", wanted, error_cause(refusal),
			  mendable ? "; " : "", mendable ? error_remedy(refusal) : "");

	if (!terms->sampling)
		note_add(notes, "counting cpu-clock nanoseconds %s", reason);
	else if (terms->timer_reason)
		replace_text(terms->timer_reason, reason);
	else
		note_timer(timer->period, reason, notes);
}

static struct error *fall_back_to_timer(const struct negotiation *terms, struct event_spec *event,
					struct perf_event_attr *attr, const struct error *refusal,
					struct string_list *notes)
{
	scoped(string_list) later_notes = { 0 };
	autofree char *wanted = xstrdup(event->name);

	event->type = PERF_TYPE_SOFTWARE;
	event->config = PERF_COUNT_SW_CPU_CLOCK;
	event->config1 = event->config2 = 0;
	event->precise = 0;
	event->exclude_guest = false;
	/* The timer runs on every type of core, so it cannot stay in the group of one. */
	if (event->cpus.count) {
		event->group = 0;
		event->leads_group = false;
	}
	cpu_list_clear(&event->cpus);
	if (event->period)
		event->period = cycles_to_ns(terms->host, event->period);
	choose_rate(terms, event, &later_notes);
	/* If even the timer is refused, that is the cause to give, under the name that was typed.
	 */
	TRY(trial_run(terms, event, attr, &later_notes));
	rename_event(event, "cpu-clock", "CPU time in nanoseconds, by the kernel's timer");
	replace_text(&event->pmu, "");
	explain_timer(terms, event, wanted, refusal, notes);
	vector_for_each(note, &later_notes)
		note_add(notes, "%s", *note);
	return NULL;
}

static struct error *fall_back_to_generic(const struct negotiation *terms, struct event_spec *event,
					  struct perf_event_attr *attr, const struct error *refusal,
					  struct string_list *notes)
{
	event_make_generic_cycles(event);
	TRY(trial_run(terms, event, attr, notes));
	note_add(notes, "using the kernel's generic cycles event instead of %s: %s", event->name,
		 error_cause(refusal));
	rename_event(event, "cycles", "CPU cycles");
	return NULL;
}

/* Only a period that the user typed can be at risk, and that is kept. */
static void note_beat(const struct event_spec *event, struct string_list *notes)
{
	uint64_t cycle_ns = event_is_clock(event) ? period_beats_with(event->period) : 0;
	const char *modes = !event->levels_typed    ? ""
			    : event->exclude_kernel ? ":u"
			    : event->exclude_user   ? ":k"
						    : "";

	if (cycle_ns)
		note_add(notes,
			 "a period of %" PRIu64
			 " ns keeps step with work that repeats every %g ms, "
			 "which would skew its shares; -e %s:%" PRIu64 "%s does not",
			 event->period, (double)cycle_ns / NS_PER_MS, event->name,
			 period_off_beat(event->period), modes);
}

static struct error *negotiate_event(const struct negotiation *terms, struct event_list *events,
				     size_t index, struct perf_event_attr *attr,
				     struct string_list *notes)
{
	struct event_spec *event = &events->items[index];

	choose_rate(terms, event, notes);

	owned(error) refusal = trial_run(terms, event, attr, notes);

	if (!refusal || !event->is_cycles || terms->strict || event->exclude_host)
		return take(refusal);
	if (event->type != PERF_TYPE_HARDWARE) {
		struct error *second = fall_back_to_generic(terms, event, attr, refusal, notes);

		if (!second)
			return NULL;
		error_free(refusal);
		refusal = second;
	}
	/* Nanoseconds in a formula that was written for cycles would give a false figure. */
	if (event_list_feeds_metric(events, index))
		return take(refusal);
	return fall_back_to_timer(terms, event, attr, refusal, notes);
}

/* Whether a profile would take them for one event. */
static bool look_alike(const struct event_spec *a, const struct event_spec *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_user == b->exclude_user && a->precise == b->precise &&
	       a->period == b->period && a->frequency == b->frequency &&
	       strcmp(a->pmu, b->pmu) == 0 && strcmp(a->name, b->name) == 0;
}

/* The timer runs on every type of core, so it also replaces its event's other hybrid entries. */
static bool makes_redundant(const struct event_spec *kept, const struct event_spec *other)
{
	if (kept->is_cycles && event_is_clock(kept) && other->cpus.count)
		return strcmp(kept->requested, other->requested) == 0;
	return look_alike(kept, other) && kept->exclude_host == other->exclude_host &&
	       kept->exclude_guest == other->exclude_guest &&
	       (!other->group || other->group == kept->group);
}

static void remove_redundant(struct event_list *events, struct perf_event_attr *attrs)
{
	for (size_t i = events->count; i-- > 0;) {
		for (size_t kept = 0; kept < events->count; kept++) {
			if (kept == i ||
			    !makes_redundant(&events->items[kept], &events->items[i]) ||
			    (events->items[i].cpus.count && event_list_feeds_metric(events, i)))
				continue;
			event_list_merge(events, i, kept);
			memmove(&attrs[i], &attrs[i + 1], (events->count - i) * sizeof(*attrs));
			break;
		}
	}
}

/* The samples of both would be added up, and so count double. */
static struct error *refuse_lookalikes(const struct event_list *events)
{
	vector_for_each(event, events)
		for (const struct event_spec *other = events->items; other < event; other++)
			if (look_alike(event, other))
				return error_set_remedy(
					error_set_cause(
						error_new("cannot sample %s twice", event->name),
						"a profile could not tell the two apart"),
					"name it once, or give each its own count");
	return NULL;
}

static bool competes_on(const struct event_spec *event, const struct perf_event_attr *attr,
			const char *pmu)
{
	return attr_is_hardware(attr) && !event->cpumask.count && !event->needs_slots &&
	       strcmp(event->pmu, pmu) == 0;
}

/* Looks at the type of core that `first` is on, unless an earlier event is on it too. */
static void note_shared_counters(const struct negotiation *terms, struct event_list *events,
				 size_t first, const struct perf_event_attr *attrs,
				 struct string_list *notes)
{
	const char *pmu = events->items[first].pmu;
	struct perf_event_attr hardware[EVENT_LIMIT];
	size_t count = 0;

	for (size_t i = 0; i < events->count; i++) {
		if (i < first && strcmp(events->items[i].pmu, pmu) == 0)
			return;
		if (competes_on(&events->items[i], &attrs[i], pmu))
			hardware[count++] = attrs[i];
	}

	size_t at_once =
		count > 1 ? probe_simultaneous(hardware, count, &events->items[first].cpus) : count;

	/* We may not be allowed onto those cores. */
	if (*pmu && !at_once)
		return;
	vector_for_each(event, events)
		event->takes_turns |= at_once < count && strcmp(event->pmu, pmu) == 0;
	if (at_once < count)
		note_add(notes,
			 "only %zu of these %zu events fit on the free hardware counters%s%s, so "
			 "they take turns and their totals are estimates%s",
			 at_once, count, *pmu ? " of " : "", pmu,
			 terms->host->nmi_watchdog ? "; the NMI watchdog holds a counter, which "
						     "'sudo sysctl kernel.nmi_watchdog=0' frees"
						   : "");
}

struct error *negotiate_events(const struct negotiation *terms, struct event_list *events,
			       struct perf_event_attr *attrs, struct string_list *notes)
{
	if (terms->whole_cpus && events->count)
		TRY(trial_whole_cpu(terms, events->items[0].name));
	for (size_t i = 0; i < events->count; i++)
		TRY(negotiate_event(terms, events, i, &attrs[i], notes));
	remove_redundant(events, attrs);
	for (size_t i = 0; terms->sampling && i < events->count; i++) {
		struct event_spec *event = &events->items[i];

		if (attrs[i].freq)
			attrs[i].sample_freq = event->frequency = frequency_off_beat(event);
		note_beat(event, notes);
	}
	if (terms->sampling)
		TRY(refuse_lookalikes(events));
	TRY(groups_negotiate(terms->host, events, attrs, notes));
	for (size_t i = 0; i < events->count; i++)
		note_shared_counters(terms, events, i, attrs, notes);
	return NULL;
}
