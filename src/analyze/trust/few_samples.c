#include "few_samples.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/events/beat.h"

/* Less than any program takes from its exec to its exit. */
#define INSTANT_NS (50 * NS_PER_US)

enum {
	FEW_SAMPLES = 100, /* with fewer, a share can be ten points out */
	WANTED_SAMPLES = 1000,
	WANTED_PER_TASK = 5,
	SAFE_FREQUENCY = 20000, /* kernels seldom throttle this rate */
	REPEAT_LIMIT = 1000,
	MISSED_OVERFLOWS = 20, /* so many periods cannot pass unsampled by chance */
};

/* An event that costs no interrupt, so that any period will do. */
static bool is_counted_by_kernel(const struct profile_event *event)
{
	return !event_is_cpu_timer(event) &&
	       (event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_TRACEPOINT);
}

static uint64_t busy_ns(const struct event_summary *entry)
{
	if (entry->time.cpu_ns)
		return entry->time.cpu_ns;
	return event_is_cpu_timer(entry->event) ? entry->counted : entry->running_ns;
}

/* Down to 1, 2 or 5 times a power of ten. */
static uint64_t round_down(uint64_t value)
{
	uint64_t scale = 1;

	while (value / scale >= 10)
		scale *= 10;
	value /= scale;
	return scale * (value >= 5 ? 5 : value >= 2 ? 2 : 1);
}

static uint64_t shortest_period(const struct event_summary *entry)
{
	uint64_t interval_ns = NS_PER_SECOND / SAFE_FREQUENCY;

	/* A timer that has a frequency is ptrace's, and each of its samples stops the program. */
	if (event_is_cpu_timer(entry->event))
		return entry->event->frequency ? 4 * interval_ns : interval_ns;
	if (is_counted_by_kernel(entry->event))
		return 1;
	return entry->counted / MAX(busy_ns(entry) / interval_ns, 1);
}

static uint64_t better_period(const struct event_summary *entry)
{
	uint64_t period = entry->counted / MAX(entry->time.runs, 1) / WANTED_SAMPLES;

	period = MIN(period, entry->counted / MAX(entry->time.tasks, 1) / WANTED_PER_TASK);
	return round_down(MAX(period, shortest_period(entry)));
}

/* The event as it was typed, masks and modes included, with another count. */
static void put_event_option(struct buffer *note, const struct profile_event *event,
			     uint64_t period)
{
	bool as_typed = *event->requested && !(event_is_cpu_timer(event) && event->is_cycles);
	const char *spec = as_typed ? event->requested : event->name;
	const char *prefix_end = strstr(spec, "::");
	const char *name = prefix_end ? prefix_end + 2 : spec;
	scoped(string_list) fields = { 0 };
	uint64_t number;

	text_split(name, ':', &fields);
	buffer_printf(note, "-e %.*s%s:%" PRIu64, (int)(name - spec), spec, fields.items[0],
		      period);
	for (size_t i = 1; i < fields.count; i++) {
		const char *field = fields.items[i];
		bool is_rate = (i == 1 && text_to_u64(field, &number)) ||
			       text_starts_with(field, "period=") ||
			       text_starts_with(field, "freq=");

		if (!is_rate)
			buffer_printf(note, ":%s", field);
	}
}

static void put_advice(struct buffer *note, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	uint64_t period = better_period(entry);
	bool faster = !event->period || period <= event->period / 2;
	uint64_t per_run = entry->counted / MAX(entry->time.runs, 1);
	uint64_t samples = per_run / (faster ? period : event->period);
	bool repeat = entry->time.launched && (!faster || samples < WANTED_SAMPLES / 2);

	if (!faster && !repeat) {
		buffer_printf(note, "; record for longer, or under more load");
		return;
	}
	buffer_printf(note, "; record with ");
	if (faster && strchr(event->requested, '/'))
		buffer_printf(note, "-F %d and no period in the event", SAFE_FREQUENCY);
	else if (faster)
		put_event_option(note, event,
				 event_is_cpu_timer(event) ? period_off_beat(period) : period);
	if (repeat) {
		uint64_t runs = MAX(WANTED_SAMPLES / MAX(samples, 1), 2 * entry->time.runs);

		buffer_printf(note, "%s--repeat %" PRIu64, faster ? " " : "",
			      round_down(MIN(runs, REPEAT_LIMIT)));
	}
}

static void put_amount(struct buffer *note, const struct event_summary *entry, uint64_t amount)
{
	buffer_printf(note, "%s",
		      event_is_cpu_timer(entry->event) ? phrase_time(amount).text
						       : phrase_count(amount, "event").text);
}

static void explain_no_events(struct buffer *note, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	bool on_counter = !event_is_cpu_timer(event) && !is_counted_by_kernel(event);

	if (entry->time.launched && !entry->running_ns && !on_counter)
		buffer_printf(note, "the command ran only while sampling was off; record with a "
				    "shorter --delay, and do not pause");
	else if (!busy_ns(entry) || event_is_cpu_timer(event))
		buffer_printf(note, "the target was asleep throughout, and only running code is "
				    "sampled; to see where it waits, record with --wall");
	else if (on_counter && !entry->running_ns)
		buffer_printf(note, "it never got a counter, so something else holds them; record "
				    "fewer events at once, and see 'xperf doctor'");
	else if (event->is_cycles)
		buffer_printf(
			note,
			"the counter is dead, for the program used %s of CPU time; record with "
			"-e cpu-clock, and see 'xperf doctor'",
			phrase_time(busy_ns(entry)).text);
	else if (event->exclude_kernel)
		buffer_printf(note,
			      "it never occurred in user space, and the kernel was left out; "
			      "that takes root or 'sudo sysctl kernel.perf_event_paranoid=1'");
	else
		buffer_printf(note, "it never occurred%s",
			      on_counter ? ", or this CPU does not count it" : "");
}

/* Whether most of the time went where the event was not looking, and was enough to matter. */
static bool explain_other_mode(struct buffer *note, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	uint64_t unseen_ns = event->exclude_kernel ? entry->time.system_ns
			     : event->exclude_user ? entry->time.user_ns
						   : 0;

	if (!(event_is_cpu_timer(event) || event->is_cycles) || unseen_ns < 20 * NS_PER_MS ||
	    percent_of(unseen_ns, entry->time.cpu_ns) < 66)
		return false;
	buffer_printf(note, "about %s of the CPU time went to %s, which was not sampled; %s",
		      phrase_share(unseen_ns, entry->time.cpu_ns).text,
		      event->exclude_kernel ? "the kernel" : "user space",
		      event->exclude_kernel ? "sample it too, as root or after 'sudo sysctl "
					      "kernel.perf_event_paranoid=1'"
					    : "record the event in both modes");
	return true;
}

static bool was_asleep(const struct event_summary *entry)
{
	return entry->time.duration_ns / MAX(entry->time.runs, 1) >= 50 * NS_PER_MS &&
	       percent_of(busy_ns(entry), entry->time.duration_ns) < 10 &&
	       !is_counted_by_kernel(entry->event);
}

/* On a busy machine any short program waits, so that must not hide a period that is too long. */
static void explain_shortfall(struct buffer *note, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	bool is_too_long = event->period && better_period(entry) <= event->period / 2;

	if (is_too_long) {
		buffer_printf(note, "the period of ");
		put_amount(note, entry, event->period);
		buffer_printf(note, " is too long for that");
	}
	if (was_asleep(entry))
		buffer_printf(note,
			      "%sthe program was asleep or waiting for a CPU for most of its %s, "
			      "and only running code is sampled",
			      is_too_long ? "; also, " : "",
			      phrase_time(entry->time.duration_ns).text);
	else if (!event->period && is_counted_by_kernel(event))
		buffer_printf(note, "a frequency skips most of so few");
	else if (!is_too_long)
		buffer_printf(note, "the run was too short");
}

static void explain(struct buffer *note, const struct summary *summary,
		    const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	uint64_t periods = event->period ? entry->counted / event->period
					 : busy_ns(entry) / NS_PER_MS * event->frequency / 1000;
	uint64_t tasks = MAX(entry->time.tasks, 1);

	if (explain_other_mode(note, entry))
		return;
	if (tasks > entry->time.runs && periods < 2 * tasks && periods > 2 * entry->samples) {
		buffer_printf(note,
			      "it was spread over %" PRIu64 " processes and threads, most of them "
			      "shorter than a period",
			      tasks);
		/* Then the note on skewed shares has the better remedy. */
		if (summary->uncovered.tasks)
			return;
	} else if (!entry->samples && periods >= MISSED_OVERFLOWS && !event_is_cpu_timer(event) &&
		   !is_counted_by_kernel(event)) {
		buffer_printf(note, "the counter counts but its interrupt is dead; record with -e "
				    "cpu-clock, and see 'xperf doctor'");
		return;
	} else {
		explain_shortfall(note, entry);
	}
	put_advice(note, entry);
}

/* Whether the event was on for a mere instant of a command that ran much longer. */
static bool was_let_go(const struct event_summary *entry)
{
	uint64_t enabled_ns = entry->running_ns / MAX(entry->time.runs, 1);
	uint64_t cpu_ns = entry->time.cpu_ns / MAX(entry->time.runs, 1);

	return entry->time.launched && !entry->samples && enabled_ns && enabled_ns < INSTANT_NS &&
	       cpu_ns > 10 * enabled_ns;
}

/* Counts what the same event gave at other rates and on other core types. */
static bool is_scarce(const struct summary *summary, const struct event_summary *entry)
{
	uint64_t taken = 0;

	vector_for_each(other, &summary->events) {
		if (other->group != entry->group &&
		    !events_are_siblings(other->event, entry->event))
			continue;
		if (other->counted > entry->counted)
			return false; /* the note is that one's */
		taken += other->samples + other->lost_samples;
	}
	/* A sample of every occurrence is exact, however few there were. */
	return taken < FEW_SAMPLES &&
	       !(taken && (entry->event->period == 1 || taken == entry->counted));
}

static void put_reason(struct buffer *note, const struct summary *summary,
		       const struct event_summary *entry)
{
	/* The kernel's totals are missing from unfinished recordings. */
	if (event_is_wall_timer(entry->event) && !was_let_go(entry)) {
		buffer_printf(note, ": the threads lived for %s in all; record %s",
			      phrase_time(entry->weight).text,
			      entry->time.launched ? "a longer run, or more runs with --repeat"
						   : "for longer");
	} else if (was_let_go(entry)) {
		buffer_printf(note, ": measuring stopped as the program started, which the kernel "
				    "does if it is set-uid, set-gid or has capabilities; record a "
				    "plain copy of it, or run xperf as its owner and group");
	} else if (entry->counted || (!entry->samples && summary->finished)) {
		buffer_printf(note, ": it counted ");
		put_amount(note, entry, entry->counted);
		buffer_printf(note, "; ");
		if (entry->counted)
			explain(note, summary, entry);
		else
			explain_no_events(note, entry);
	}
}

/* How many samples the count calls for; 0 where it does not say. A clock counts both modes, and
 * the kernel's own events need no interrupt. */
static uint64_t due_samples(const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;

	if (is_counted_by_kernel(event) || event_is_wall_timer(event) ||
	    (event_is_cpu_timer(event) && (event->exclude_kernel || event->exclude_user)))
		return 0;
	/* For a frequency, a rare event's last period may be far longer than the others. */
	return event->period || event->is_cycles ? entry->counted / MAX(entry->mean_period, 1) : 0;
}

/* Each task keeps back the part of a period that it has counted on each CPU. */
static bool note_starvation(const struct event_summary *entry, struct string_list *notes)
{
	uint64_t due = due_samples(entry);
	uint64_t explained = entry->samples + entry->lost_samples + 2 * entry->time.tasks;

	if (!entry->samples || entry->throttles || due < 2 * explained + MISSED_OVERFLOWS)
		return false;
	note_add(notes,
		 "only %" PRIu64 " of the %" PRIu64 " samples that the count of %s calls for "
		 "arrived, so its total is too low and shares may be skewed: %s",
		 entry->samples, due, entry->label,
		 event_is_cpu_timer(entry->event)
			 ? "the timer cannot keep up that rate here; record with a lower one"
			 : "most of the counter's interrupts go missing; record with -e cpu-clock");
	return true;
}

void few_samples_notes(const struct summary *summary, struct string_list *notes)
{
	vector_for_each(entry, &summary->events) {
		scoped(buffer) note = { 0 };

		if (note_starvation(entry, notes) || !is_scarce(summary, entry))
			continue;
		if (entry->samples)
			buffer_printf(&note, "only %s of %s, so shares are rough",
				      phrase_count(entry->samples, "sample").text, entry->label);
		else
			buffer_printf(&note, "no samples of %s", entry->label);

		if (!entry->time.imported)
			put_reason(&note, summary, entry);
		note_add(notes, "%s", buffer_text(&note));
	}
}
