#include "prompt.h"

#include <unistd.h>

#include "xperf/base/clock.h"
#include "xperf/host/system.h"

/* A script may run one short Python program after another. */
#define LINGER_NS (500 * NS_PER_MS)
#define MOST_IDLE_EVENTS 256

static void start_readers(struct prompt *prompt)
{
	drain_leave_wakeups(prompt->drain, true);
	prompt->readers = readers_start(prompt->sampler->rings, prompt->drain, &prompt->catching,
					prompt->queue_limit);
	if (prompt->plan->is_prompt_slower)
		note_add(prompt->findings,
			 "while Python runs, the rate is %d samples a second, since each has its "
			 "frames read; -F sets another",
			 PROMPT_FREQUENCY);
}

static void close_idle_events(struct prompt *prompt, const struct id_map *except)
{
	for (size_t i = prompt->idle_events.entries.count; i-- > 0;) {
		struct id_entry entry = prompt->idle_events.entries.items[i];

		if (id_map_find(except, entry.key))
			continue;
		if ((int)entry.number >= 0)
			close((int)entry.number);
		id_map_remove(&prompt->idle_events, entry.key);
	}
}

/* Between tasks that inherited the same events, the kernel passes the running period on at a
 * switch. Our readers make the scheduler choose anew at each sample, so on a crowded CPU one task
 * could mostly run between the samples of another. A task with an event of its own, even one that
 * is off, keeps its own period, and so do the threads and processes that it starts. */
static void keep_apart(struct prompt *prompt)
{
	struct perf_event_attr attr = prompt->sampler->channels[0].attr;
	scoped(id_map) pids = { 0 };

	attr.disabled = true;
	attr.inherit = attr.enable_on_exec = false;
	python_processes_list(prompt->catching.processes, &pids);
	close_idle_events(prompt, &pids);
	id_map_for_each(pid, &pids)
		if (prompt->idle_events.entries.count < MOST_IDLE_EVENTS &&
		    !id_map_find(&prompt->idle_events, pid->key))
			id_map_put(&prompt->idle_events, pid->key)->number =
				(uint64_t)system_event_open(&attr, (pid_t)pid->key, -1, -1, 0);
}

void prompt_update(struct prompt *prompt)
{
	struct sampler *sampler = prompt->sampler;

	if (!prompt->plan->has_prompt_copies || !sampler->events.count)
		return;
	if (python_processes_exist(prompt->catching.processes))
		prompt->needed_ns = clock_monotonic_ns();

	bool is_needed = prompt->needed_ns && clock_monotonic_ns() - prompt->needed_ns < LINGER_NS;
	bool is_change = is_needed != sampler->is_prompt;

	if (is_needed && !prompt->readers)
		start_readers(prompt);
	if (prompt->readers && !sampler->cpu_target)
		keep_apart(prompt);
	/* A thread that is being created at that moment can inherit the events as they were. */
	if (is_change || prompt->must_switch_again)
		sampler_set_prompt(sampler, is_needed);
	prompt->must_switch_again = is_change;
}

void prompt_stop(struct prompt *prompt)
{
	if (!prompt->readers)
		return;
	readers_free(take(prompt->readers));
	close_idle_events(prompt, &(struct id_map){ 0 });
	id_map_clear(&prompt->idle_events);
	drain_leave_wakeups(prompt->drain, false);
	/* The next run starts afresh. */
	prompt->sampler->is_prompt = prompt->must_switch_again = false;
	prompt->needed_ns = 0;
}
