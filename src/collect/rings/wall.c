#include "wall.h"

#include "record_clock.h"
#include "watcher.h"
#include "xperf/base/clock.h"
#include "xperf/collect/wall/event.h"
#include "xperf/host/pseudo.h"

struct wall {
	const struct recorder_options *options;
	struct switches switches;
	uint64_t clock_offset_ns;
	struct aggregator *aggregator;
	struct stack_ends *stack_ends;
	struct string_list *findings;
	struct ledger *ledger;
	struct watcher *watcher; /* NULL between runs */
	struct observations waiting;
	size_t taken; /* of those */
	uint64_t known_ns; /* the ledger has everything up to then */
	bool starts_with_run; /* so that no time from before it is counted */
	bool is_wanted_whole;
	bool has_noted_rate;
};

struct error *wall_open(const struct recorder_options *options, struct wall **wall)
{
	struct wall *made = xcalloc(1, sizeof(*made));
	struct error *err = switches_open(&made->switches, options);

	if (err) {
		wall_free(made);
		return err;
	}
	made->options = options;
	if (made->switches.features.clockid)
		made->clock_offset_ns = -(uint64_t)pseudo_clock_shift_ns();
	else
		made->clock_offset_ns = record_clock_offset_ns(&made->switches.features);
	*wall = made;
	return NULL;
}

void wall_free(struct wall *wall)
{
	if (!wall)
		return;
	wall_detach(wall);
	switches_clear(&wall->switches);
	ledger_free(wall->ledger);
	free(wall);
}

struct ledger *wall_connect(struct wall *wall, struct aggregator *aggregator,
			    struct stack_ends *stack_ends, struct string_list *findings)
{
	if (!wall)
		return NULL;
	if (!wall->switches.features.context_switch)
		note_add(findings,
			 "this kernel does not report switches between threads (Linux 4.3 does), "
			 "so the lengths of waits are estimated from looks at each thread");
	wall->aggregator = aggregator;
	wall->stack_ends = stack_ends;
	wall->findings = findings;
	return wall->ledger = ledger_new(aggregator, wall->switches.host.machine, stack_ends);
}

struct error *wall_attach(struct wall *wall, pid_t held_child, bool sampling)
{
	if (!wall)
		return NULL;

	struct sampler *sampler = &wall->switches.sampler;
	struct watcher_options watching = {
		.switches = &wall->switches,
		.target = wall->options->target,
		.stack_ends = wall->stack_ends,
		.python_processes = aggregator_resolver(wall->aggregator)->python_processes,
		.stack_bytes = wall->options->stack_copy_bytes,
		.period_ns = wall_event_find(wall->options->events)->period,
		.clock_offset_ns = wall->clock_offset_ns,
		.is_paused = !sampling || !held_child
	};

	wall->starts_with_run = sampling && !held_child;
	id_map_clear(&sampler->ids->ids);
	TRY(held_child ? sampler_follow_command(sampler, held_child, sampling)
		       : sampler_attach(sampler, watching.target, false));
	return watcher_start(&watching, &wall->watcher);
}

void wall_begin_run(struct wall *wall)
{
	if (!wall || !wall->starts_with_run)
		return;
	wall->starts_with_run = false;
	watcher_set_paused(wall->watcher, false);
}

void wall_set_sampling(struct wall *wall, bool sampling)
{
	if (wall && wall->watcher)
		watcher_set_paused(wall->watcher, !sampling);
}

void wall_detach(struct wall *wall)
{
	if (!wall)
		return;
	watcher_free(take(wall->watcher));
	sampler_close(&wall->switches.sampler);

	/* What is left in the rings is no part of the next run. */
	switches_read(&wall->switches, &wall->waiting);
	observations_clear(&wall->waiting);
	wall->taken = 0;
}

uint64_t wall_mark_time(struct wall *wall, bool is_wanted_whole)
{
	if (!wall)
		return 0;
	if (is_wanted_whole)
		watcher_look_now(wall->watcher);
	wall->is_wanted_whole = is_wanted_whole;
	return clock_monotonic_ns() + wall->clock_offset_ns;
}

void wall_fetch(struct wall *wall)
{
	if (!wall)
		return;

	vector_keep_if(seen, &wall->waiting, seen >= wall->waiting.items + wall->taken);
	wall->taken = 0;
	watcher_take(wall->watcher, &wall->waiting);
}

static void observe_until(struct wall *wall, uint64_t time_ns)
{
	for (; wall->taken < wall->waiting.count; wall->taken++) {
		struct observation *seen = &wall->waiting.items[wall->taken];

		if (seen->time_ns > time_ns)
			break;

		/* A command's run begins with its exec, which comes after the first restart. */
		if (seen->kind != OBSERVED_RESTART)
			aggregator_advance(wall->aggregator, seen->time_ns);
		ledger_observe(wall->ledger, seen);
	}
	wall->known_ns = MAX(wall->known_ns, time_ns);
}

void wall_take_record(struct wall *wall, const struct record *record)
{
	if (!wall)
		return;

	struct observation seen = { .cpu = record->cpu,
				    .time_ns = record->time_ns,
				    .id = { record->pid, record->tid } };

	observe_until(wall, record->time_ns);
	if (record->type == PERF_RECORD_FORK)
		seen.kind = OBSERVED_BIRTH;
	else if (record->type == PERF_RECORD_EXIT)
		seen.kind = OBSERVED_EXIT;
	else if (record->type == PERF_RECORD_COMM)
		seen.kind = record_is_exec(record) ? OBSERVED_EXEC : OBSERVED_RENAMING;
	else
		return;
	ledger_observe(wall->ledger, &seen);
}

void wall_catch_up(struct wall *wall, uint64_t time_ns)
{
	if (!wall)
		return;
	wall_fetch(wall);
	observe_until(wall, time_ns);
}

void wall_flush(struct wall *wall)
{
	if (!wall)
		return;
	ledger_settle(wall->ledger, wall->known_ns,
		      wall->switches.has_wakers && !wall->is_wanted_whole);
	if (wall->has_noted_rate || !watcher_was_overwhelmed(wall->watcher))
		return;
	wall->has_noted_rate = true;
	note_add(wall->findings,
		 "threads were switched more than %d times a second, or faster than xperf could "
		 "read; meanwhile it followed no switches, and estimated the waits from looks at "
		 "each thread",
		 MOST_SWITCHES);
}
