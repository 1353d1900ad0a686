#include "coverage.h"

#include <inttypes.h>

#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"

#define NOTABLE_PERCENT 10
#define NOTABLE_NS (5 * NS_PER_MS) /* the kernel's own figures are no finer */
#define NOTABLE_PART_PERCENT 2

/* Faster, and a virtual machine spends its time on the interrupts. */
#define FASTEST_FREQUENCY 20000
#define LEAST_SHORT_TASKS 20
#define WANTED_PER_TASK 20
#define ENOUGH_RUNS 10

/* What the kernel spends on a process before its events start and after they end, at most. */
#define TASK_OVERHEAD_NS (500 * NS_PER_US)

static uint64_t less(uint64_t from, uint64_t amount)
{
	return from - MIN(from, amount);
}

static uint64_t scaled(uint64_t time_ns, uint64_t part, uint64_t whole)
{
	return part >= whole ? time_ns : (uint64_t)((double)time_ns * (double)part / (double)whole);
}

/* What one event, on every type of core and in both modes, saw of a run. */
struct view {
	uint64_t covered_ns;
	uint64_t running_ns; /* for how long it was counted */
	uint64_t missed_ns; /* its samples were lost or throttled */
	uint64_t interval_ns; /* between samples; 0 if the kernel starts each task at a short one */
	bool is_time;
	bool sees_user;
	bool sees_kernel;
};

/* A clock's weights are time. Another event covers the time that it spent on a counter, less the
 * share of its samples that was lost; cycles, only as far as its samples add up to its count. */
static void add_tally(struct view *view, const struct profile_event *event, const struct run *run,
		      const struct tally *tally, uint64_t weight, uint64_t samples)
{
	uint64_t active_ns = less(tally->running_ns, tally->throttled_ns);
	uint64_t taken = samples + tally->lost_samples;
	uint64_t covered_ns = taken ? scaled(active_ns, samples, taken) : 0;
	uint64_t mode_ns = event->exclude_user ? run->system_ns : run->user_ns;

	if (event->is_cycles && tally->counted)
		covered_ns = MIN(covered_ns, scaled(tally->running_ns, weight, tally->counted));
	if (event->is_cycles && event->exclude_kernel != event->exclude_user)
		covered_ns = MIN(covered_ns,
				 scaled(tally->running_ns, mode_ns, run->user_ns + run->system_ns));
	if (event_is_time(event))
		covered_ns = weight;

	uint64_t interval_ns = samples			   ? covered_ns / samples
			       : event_is_cpu_timer(event) ? event->period
							   : 0;

	view->covered_ns += covered_ns;
	view->missed_ns += tally->throttled_ns + tally->lost_samples * interval_ns;
	view->interval_ns = MAX(view->interval_ns, event->period ? interval_ns : 0);
	view->sees_user |= !event->exclude_user;
	view->sees_kernel |= !event->exclude_kernel;
}

static bool are_halves_of_a_clock(const struct profile_event *a, const struct profile_event *b)
{
	return event_is_cpu_timer(a) && event_is_cpu_timer(b) && a->exclude_kernel &&
	       b->exclude_user;
}

/* Whether `other` ran longest on a type of core that `event` is not for, as with top-down. */
static bool fills_in_for(const struct profile_event *events, const struct run *run,
			 const struct profile_event *event, const struct tally *other)
{
	const char *pmu = events[other->event].pmu;

	if (!*event->pmu || !*pmu)
		return false;
	vector_for_each(rival, &run->tallies)
		if (events[rival->event].pmu == pmu &&
		    (events_are_siblings(event, &events[rival->event]) ||
		     (COMPARE(rival->running_ns, other->running_ns) ?: COMPARE(rival, other)) > 0))
			return false;
	return true;
}

/* That of the event that covers most, and if possible of one that measures time. */
static struct view best_view(const struct description *description, const struct run *run,
			     const uint64_t *weights, const uint64_t *samples)
{
	const struct profile_event *events = description->events.items;
	struct view best = { 0 };

	vector_for_each(tally, &run->tallies) {
		const struct profile_event *event = &events[tally->event];
		struct view view = { .is_time = event_is_time(event) || event->is_cycles };

		for (size_t i = 0; i < run->tallies.count; i++) {
			const struct tally *other = &run->tallies.items[i];
			bool is_part = events_are_siblings(event, &events[other->event]) ||
				       fills_in_for(events, run, event, other);

			if (is_part || are_halves_of_a_clock(event, &events[other->event]))
				add_tally(&view, &events[other->event], run, other, weights[i],
					  samples[i]);
			if (is_part)
				view.running_ns += other->running_ns;
		}
		if (view.is_time != best.is_time ? view.is_time
						 : view.covered_ns >= best.covered_ns)
			best = view;
	}
	return best;
}

static uint64_t take_up_to(uint64_t *rest_ns, uint64_t most_ns)
{
	uint64_t taken_ns = MIN(*rest_ns, most_ns);

	*rest_ns -= taken_ns;
	return taken_ns;
}

/* The total is measured. Its parts are the most that each cause can explain, the surest first. */
static void share_out(const struct view *view, const struct run *run, uint64_t rest_ns,
		      struct uncovered_time *uncovered)
{
	uncovered->missed_ns += take_up_to(&rest_ns, view->missed_ns);
	if (!view->sees_kernel)
		uncovered->kernel_ns += take_up_to(&rest_ns, run->system_ns);
	if (!view->sees_user)
		uncovered->user_ns += take_up_to(&rest_ns, run->user_ns);
	if (view->sees_kernel)
		uncovered->short_tasks_ns +=
			take_up_to(&rest_ns, run->tasks * (view->interval_ns + TASK_OVERHEAD_NS));
	else
		uncovered->short_tasks_ns +=
			take_up_to(&rest_ns, run->tasks * view->interval_ns / 2);
	/* The split into user and system time is rough, and for a running target unknown. */
	*(view->sees_kernel ? &uncovered->other_ns : &uncovered->kernel_ns) += rest_ns;
}

static bool has_wall_time(const struct description *description, const struct run *run)
{
	vector_for_each(tally, &run->tallies)
		if (event_is_wall_timer(&description->events.items[tally->event]))
			return true;
	return false;
}

void coverage_add_run(const struct description *description, const struct run *run,
		      const uint64_t *weights, const uint64_t *samples, struct summary *summary)
{
	struct uncovered_time *uncovered = &summary->uncovered;
	struct view view = best_view(description, run, weights, samples);
	uint64_t cpu_ns = run->user_ns + run->system_ns;

	summary->covered_ns += view.covered_ns;
	/* In early sessions, only system time shows that a command was timed with no pause. */
	if (!run->is_accounted && !run->system_ns)
		return;

	/* A child that nobody waited for is sampled, but is not in its parent's CPU time. */
	cpu_ns = MAX(cpu_ns, MAX(view.covered_ns, view.running_ns));

	uint64_t off_cpu_ns =
		less(less(run->duration_ns, run->paused_ns), less(cpu_ns, run->overlap_ns));

	uncovered->runs++;
	uncovered->cpu_ns += cpu_ns - view.covered_ns;
	uncovered->off_cpu_ns += off_cpu_ns;
	/* Elapsed time leaves nothing out: what has no sample is shown under a mark. */
	if (!view.is_time || has_wall_time(description, run))
		return;
	uncovered->judged_ns += cpu_ns + off_cpu_ns;
	uncovered->waiting_ns += off_cpu_ns;

	uint64_t unexplained_ns =
		less(cpu_ns - view.covered_ns, view.sees_kernel ? 0 : run->system_ns);

	share_out(&view, run, cpu_ns - view.covered_ns, uncovered);
	if (run->tasks >= LEAST_SHORT_TASKS && view.interval_ns) {
		uncovered->tasks += run->tasks;
		uncovered->tasks_cpu_ns += cpu_ns;
		uncovered->periods_ns += run->tasks * view.interval_ns;
		/* An idle thread has no sample either, but nor does it leave time unsampled. */
		uncovered->first_periods_ns +=
			MIN(run->tasks * view.interval_ns,
			    run->sampled_tasks * view.interval_ns + unexplained_ns);
	}
}

static void note_uncovered(const struct uncovered_time *time, struct string_list *notes)
{
	const struct {
		uint64_t time_ns;
		const char *where;
	} parts[] = {
		{ time->waiting_ns, "off the CPU (asleep, blocked or waiting for one)" },
		{ time->kernel_ns, "in the kernel, which was not sampled" },
		{ time->user_ns, "in user space, which was not sampled" },
		{ time->short_tasks_ns, "in tasks too short to sample" },
		{ time->missed_ns, "in samples that were lost or throttled" },
		{ time->other_ns, "on the CPU with no sample" },
	};
	scoped(string_list) listed = { 0 };
	uint64_t total_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		total_ns += parts[i].time_ns;
		if (percent_of(parts[i].time_ns, time->judged_ns) >= NOTABLE_PART_PERCENT)
			note_add(&listed, "%s %s", phrase_time(parts[i].time_ns).text,
				 parts[i].where);
	}
	if (total_ns < NOTABLE_NS || percent_of(total_ns, time->judged_ns) <= NOTABLE_PERCENT)
		return;

	autofree char *list = string_list_join(&listed, "; ");
	bool is_kernel_notable =
		percent_of(time->kernel_ns, time->judged_ns) > NOTABLE_PERCENT / 2.0;
	bool is_waiting_notable = percent_of(time->waiting_ns, time->judged_ns) > NOTABLE_PERCENT;

	note_add(notes, "%s of the time (%s of %s) is not covered by samples: %s%s%s",
		 phrase_share(total_ns, time->judged_ns).text, phrase_time(total_ns).text,
		 phrase_time(time->judged_ns).text, list,
		 is_waiting_notable ? "; to see where it waits, record with --wall" : "",
		 is_kernel_notable
			 ? "; to sample the kernel, record an event with no :u, as root or "
			   "after 'sudo sysctl kernel.perf_event_paranoid=1'"
			 : "");
}

/* Each task starts a full period, so it is always sampled at the same ages, and never before the
 * first. A higher rate gets closer to its start, and repeated runs vary the period. */
static void note_skew(const struct summary *summary, struct string_list *notes)
{
	const struct uncovered_time *time = &summary->uncovered;
	bool may_repeat = summary->time.launched && summary->time.runs < ENOUGH_RUNS;

	/* Each task's shares are out by up to one sample; over many periods, by half of one. */
	if (percent_of(time->first_periods_ns / (may_repeat ? 1 : 2), time->tasks_cpu_ns) <=
	    NOTABLE_PERCENT)
		return;

	uint64_t life_ns = MAX(time->tasks_cpu_ns / time->tasks, 1);
	uint64_t interval_ns = time->periods_ns / time->tasks;
	uint64_t wanted = MIN(WANTED_PER_TASK * NS_PER_SECOND / life_ns, FASTEST_FREQUENCY);
	bool is_faster = NS_PER_SECOND / MAX(wanted, 1) < interval_ns * 2 / 3;
	scoped(buffer) remedy = { 0 };

	/* The rate is named even if it stays, since it may have been our own choice. */
	if (is_faster || may_repeat)
		buffer_printf(&remedy, "; record with -F %" PRIu64, roundup(wanted, 100));
	if (may_repeat)
		buffer_printf(&remedy, " --repeat %d", ENOUGH_RUNS);
	note_add(notes,
		 "shares may be skewed: %" PRIu64 " processes and threads ran for %s on average, "
		 "and none is sampled in its first %s%s",
		 time->tasks, phrase_time(life_ns).text, phrase_time(interval_ns).text,
		 buffer_text(&remedy));
}

void coverage_notes(const struct summary *summary, struct string_list *notes)
{
	note_uncovered(&summary->uncovered, notes);
	note_skew(summary, notes);
}
