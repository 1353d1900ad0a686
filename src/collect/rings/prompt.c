#include "prompt.h"

#include "xperf/base/clock.h"

/* A script may run one short Python program after another. */
#define LINGER_NS (500 * NS_PER_MS)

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
	drain_leave_wakeups(prompt->drain, false);
	/* The next run starts afresh. */
	prompt->sampler->is_prompt = prompt->must_switch_again = false;
	prompt->needed_ns = 0;
}
