#include "xperf/collect/recorder/job.h"

#include <poll.h>
#include <unistd.h>

#include "xperf/base/clock.h"
#include "xperf/base/json.h"
#include "xperf/collect/recorder/control.h"
#include "xperf/collect/target/signals.h"

/* How often the listener gets the status, and a target is checked for having ended. */
#define GLANCE_NS (200 * NS_PER_MS)
#define NEVER UINT64_MAX

struct job {
	const struct job_request *request;
	const struct job_listener *listener;
	struct string_list *notes;
	struct launcher *launcher;
	struct signal_watch *signals;
	struct recorder *recorder; /* NULL once the recording is over */
	struct control_socket *control;
	pid_t child;
	unsigned stop_requests;
	uint64_t resume_ns;
	uint64_t stop_ns;
	uint64_t glance_ns;
};

struct error *job_new(const struct job_request *request, const struct job_listener *listener,
		      struct string_list *notes, struct job **job)
{
	owned(job) made = xmalloc(sizeof(*made));

	*made = (struct job){ .request = request, .listener = listener, .notes = notes };
	if (request->command)
		TRY(launcher_new(request->command, request->recorder.runs, &made->launcher));
	TRY(signal_watch_new(&made->signals));

	struct recorder_options options = request->recorder;

	options.launcher = made->launcher;
	TRY(recorder_new(&options, notes, &made->recorder));

	int directory = recorder_directory(made->recorder);
	struct error *err = directory < 0 ? NULL : control_listen(directory, &made->control);

	if (err && request->needs_control)
		return err;
	note_error(notes, err);
	*job = take(made);
	return NULL;
}

void job_free(struct job *job)
{
	if (!job)
		return;
	control_socket_free(job->control);
	recorder_free(job->recorder);
	launcher_free(job->launcher);
	signal_watch_free(job->signals);
	free(job);
}

static void tell(const struct job *job)
{
	job->listener->tell(job->listener->context);
}

/* Takes the error, which is NULL if all went well. */
static void close_recording(struct job *job, struct error *err)
{
	job->listener->closed(job->listener->context, job->recorder, err);
	control_socket_free(take(job->control));
	recorder_free(take(job->recorder));
	if (job->child)
		note_add(job->notes, "the command goes on unrecorded; waiting for it to end");
	tell(job);
}

static void reply(const struct job *job, int connection, bool stopped, const struct error *err)
{
	struct recorder_status status = recorder_status(job->recorder);
	owned(json_object) document = json_new();

	json_add_text(document, "state",
		      stopped || err  ? "stopped"
		      : status.paused ? "paused"
				      : "recording");
	json_add_u64(document, "pid", (uint64_t)getpid());
	json_add_text(document, "target", job->request->recorder.subject);
	json_add_u64(document, "elapsed_ms", status.elapsed_ns / NS_PER_MS);
	json_add_u64(document, "samples", status.samples);
	json_add_u64(document, "lost_samples", status.lost_samples);
	json_add_u64(document, "rotations", status.rotations);
	if (err) {
		autofree char *line = error_line(err);

		json_add_text(document, "error", line);
	}
	control_reply(connection, json_text(document, false));
}

/* While the command, if there is one, runs on. `connection` asked for it, or is -1. */
static void stop_recording(struct job *job, int connection)
{
	recorder_end_run(job->recorder, NULL);

	struct error *err = recorder_finish(job->recorder);

	if (connection >= 0)
		reply(job, connection, true, err);
	close_recording(job, err);
}

static void serve(struct job *job)
{
	enum control_request request;
	autoclose int connection = control_accept(job->control, &request);
	struct error *err = NULL;

	if (connection < 0)
		return;
	if (request == CONTROL_STOP) {
		stop_recording(job, connection);
		return;
	}
	if (request == CONTROL_PAUSE || request == CONTROL_RESUME) {
		recorder_set_paused(job->recorder, request == CONTROL_PAUSE);
		job->resume_ns = NEVER;
	}
	if (request == CONTROL_PAUSE || request == CONTROL_FLUSH)
		err = recorder_save(job->recorder);
	reply(job, connection, false, err);
	if (err)
		close_recording(job, err);
}

static bool should_stop(struct job *job, uint64_t now_ns)
{
	/* The first request goes to the command, which may take it and carry on. */
	if (job->stop_requests > (job->child ? 1 : 0) || now_ns >= job->stop_ns)
		return true;
	if (job->child || now_ns < job->glance_ns)
		return false;
	job->glance_ns = now_ns + GLANCE_NS;
	job->listener->glance(job->listener->context, recorder_status(job->recorder));
	return job->request->recorder.target->pids.count &&
	       target_has_ended(job->request->recorder.target);
}

static void advance(struct job *job, bool has_request)
{
	struct error *err = recorder_step(job->recorder);
	uint64_t now_ns = clock_monotonic_ns();

	tell(job);
	if (!err && now_ns >= job->resume_ns) {
		recorder_set_paused(job->recorder, false);
		job->resume_ns = NEVER;
	}
	if (err)
		close_recording(job, err);
	else if (should_stop(job, now_ns))
		stop_recording(job, -1);
	else if (has_request)
		serve(job);
}

/* Returns whether a request has come through the socket. */
static bool wait_for_work(struct job *job)
{
	struct pollfd fds[] = {
		{ .fd = job->control ? control_fd(job->control) : -1, .events = POLLIN },
		{ .fd = job->recorder ? recorder_fd(job->recorder) : -1, .events = POLLIN },
		{ .fd = signal_watch_fd(job->signals), .events = POLLIN },
	};
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t due_ns = now_ns + NS_PER_SECOND;

	if (job->recorder)
		due_ns = MIN(MIN(recorder_due_ns(job->recorder), job->resume_ns),
			     MIN(job->stop_ns, job->child ? NEVER : job->glance_ns));
	poll(fds, ARRAY_SIZE(fds), due_ns > now_ns ? (int)((due_ns - now_ns) / NS_PER_MS + 1) : 0);
	if (fds[2].revents)
		job->stop_requests = signal_watch_take(job->signals, job->child);
	return fds[0].revents;
}

/* Until the command has ended or, if there is none, the recording has. */
static void watch(struct job *job, struct command_end *end)
{
	const struct job_request *request = job->request;
	uint64_t sampling_from_ns = clock_monotonic_ns() + request->delay_ns;

	job->resume_ns = request->delay_ns ? sampling_from_ns : NEVER;
	job->stop_ns = request->duration_ns ? sampling_from_ns + request->duration_ns : NEVER;
	while (job->child || job->recorder) {
		bool has_request = wait_for_work(job);

		if (job->child && launcher_reap(job->launcher, end)) {
			job->child = 0;
			return;
		}
		if (job->recorder)
			advance(job, has_request);
	}
}

static bool start_run(struct job *job)
{
	pid_t child = 0;
	struct error *err = job->launcher ? launcher_hold(job->launcher, &child) : NULL;

	if (!err)
		err = recorder_open_run(job->recorder, child);
	tell(job);

	bool is_ready = !err;

	if (is_ready && child)
		err = launcher_release(job->launcher);
	if (err) {
		job->listener->not_started(job->listener->context, err, is_ready);
		return false;
	}
	job->child = child;
	err = recorder_start(job->recorder);
	if (err)
		close_recording(job, err);
	else
		job->listener->started(job->listener->context, job->recorder);
	return true;
}

uint64_t job_run(struct job *job, int *exit_code)
{
	uint64_t runs = 0;

	*exit_code = 0;
	while (start_run(job)) {
		struct command_end end = { 0 };

		watch(job, &end);
		if (job->recorder)
			recorder_end_run(job->recorder, &end);
		if (end.exit_code && !*exit_code) {
			job->listener->command_failed(job->listener->context, &end);
			*exit_code = end.exit_code;
		}
		if (++runs == job->request->recorder.runs || !job->recorder || job->stop_requests ||
		    end.signal)
			break;
	}
	if (runs && job->recorder)
		close_recording(job, recorder_finish(job->recorder));
	return runs;
}
