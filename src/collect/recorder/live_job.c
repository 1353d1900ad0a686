#include "xperf/collect/recorder/live_job.h"

#include <signal.h>

#include "xperf/base/clock.h"
#include "xperf/collect/target/signals.h"

/* The first checkpoint is early, so that there is something to see at once. */
#define FIRST_LOOK_NS (300 * NS_PER_MS)
/* A command that writes a little at a time must not wake us for each piece. */
#define OUTPUT_REST_NS (20 * NS_PER_MS)
#define LARGE_OUTPUT (32 * KIB)
#define GRACE_NS (2 * NS_PER_SECOND)
#define NEVER UINT64_MAX

struct live_job {
	const struct target *target;
	struct string_list *notes;
	struct launcher *launcher;
	struct signal_watch *signals;
	struct recorder *recorder; /* NULL once the recording is over */
	struct command_output *output;
	pid_t child; /* 0 once it has ended */
	uint64_t first_look_ns;
	uint64_t rest_until_ns; /* of the output; NEVER while it is being watched */
	struct live_job_status status;
};

struct error *live_job_start(const struct recorder_options *options, const char *const *command,
			     struct string_list *notes, struct live_job **job, bool *in_exec)
{
	owned(live_job) made = xmalloc(sizeof(*made));
	struct recorder_options own = *options;
	pid_t child = 0;

	*made = (struct live_job){ .target = options->target,
				   .notes = notes,
				   .rest_until_ns = NEVER };
	*in_exec = false;
	if (command)
		TRY(launcher_new(command, 1, &made->launcher));
	own.launcher = made->launcher;
	TRY(signal_watch_new(&made->signals));
	TRY(recorder_new(&own, notes, &made->recorder));
	if (command)
		TRY(command_output_hold(made->launcher, &child, &made->output));
	TRY(recorder_open_run(made->recorder, child));
	*in_exec = child;
	if (child)
		TRY(launcher_release(made->launcher));
	made->child = child;
	made->first_look_ns = clock_monotonic_ns() + FIRST_LOOK_NS;
	note_error(notes, recorder_start(made->recorder));
	*job = take(made);
	return NULL;
}

void live_job_free(struct live_job *job)
{
	if (!job)
		return;
	recorder_free(job->recorder);
	launcher_free(job->launcher);
	signal_watch_free(job->signals);
	command_output_free(job->output);
	free(job);
}

void live_job_fds(const struct live_job *job, struct pollfd fds[LIVE_JOB_FDS])
{
	bool watches_output = job->output && job->rest_until_ns == NEVER;

	fds[0] = (struct pollfd){ .fd = signal_watch_fd(job->signals), .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = watches_output ? command_output_fd(job->output) : -1,
				  .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = job->recorder ? recorder_fd(job->recorder) : -1,
				  .events = POLLIN };
}

uint64_t live_job_due_ns(const struct live_job *job)
{
	uint64_t due_ns = job->recorder ? recorder_due_ns(job->recorder) : NEVER;

	due_ns = MIN(due_ns, job->rest_until_ns);
	return job->recorder ? MIN(due_ns, job->first_look_ns) : due_ns;
}

static void finish(struct live_job *job, const struct command_end *end)
{
	if (!job->recorder)
		return;
	recorder_end_run(job->recorder, end);
	note_error(job->notes, recorder_finish(job->recorder));
	job->status.recorder = recorder_status(job->recorder);
	job->status.has_ended = true;
	recorder_free(take(job->recorder));
}

static void take_output(struct live_job *job, uint64_t now_ns)
{
	if (!job->output || (job->rest_until_ns != NEVER && now_ns < job->rest_until_ns))
		return;

	size_t size = command_output_read(job->output);

	job->rest_until_ns = size && size < LARGE_OUTPUT ? now_ns + OUTPUT_REST_NS : NEVER;
}

void live_job_flush(struct live_job *job)
{
	if (job->recorder)
		note_error(job->notes, recorder_save(job->recorder));
}

void live_job_step(struct live_job *job)
{
	uint64_t now_ns = clock_monotonic_ns();

	job->status.is_asked_to_quit = signal_watch_take(job->signals, 0);
	if (job->child && launcher_reap(job->launcher, &job->status.end)) {
		job->child = 0;
		job->rest_until_ns = NEVER;
		finish(job, &job->status.end);
	}
	take_output(job, now_ns);
	if (!job->recorder)
		return;

	bool is_checkpoint_due = now_ns >= recorder_due_ns(job->recorder);

	note_error(job->notes, recorder_step(job->recorder));
	if (now_ns >= job->first_look_ns) {
		job->first_look_ns = NEVER;
		live_job_flush(job);
	}
	job->status.recorder = recorder_status(job->recorder);
	if (is_checkpoint_due && job->target && job->target->pids.count &&
	    target_has_ended(job->target))
		finish(job, NULL);
}

void live_job_signal(const struct live_job *job, int number)
{
	if (job->child)
		kill(-job->child, number);
}

/* Returns whether the command has ended by then. */
static bool await_command(struct live_job *job, uint64_t until_ns)
{
	struct pollfd fds[LIVE_JOB_FDS];
	struct command_end end;

	job->rest_until_ns = NEVER;
	while (!launcher_reap(job->launcher, &end)) {
		if (clock_monotonic_ns() >= until_ns)
			return false;
		live_job_fds(job, fds);
		poll(fds, LIVE_JOB_FDS, 100);
		signal_watch_take(job->signals, 0);
		command_output_read(job->output);
	}
	return true;
}

void live_job_stop(struct live_job *job)
{
	finish(job, NULL);
	live_job_signal(job, SIGTERM);
	live_job_signal(job, SIGCONT);
	if (job->child && !await_command(job, clock_monotonic_ns() + GRACE_NS)) {
		live_job_signal(job, SIGKILL);
		await_command(job, clock_monotonic_ns() + GRACE_NS);
	}
	job->child = 0;
	if (job->output)
		command_output_read(job->output);
}

const struct live_job_status *live_job_status(const struct live_job *job)
{
	return &job->status;
}

const struct command_output *live_job_output(const struct live_job *job)
{
	return job->output;
}
