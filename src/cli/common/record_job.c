#include "record_job.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>

#include "command.h"
#include "daemon.h"
#include "operf.h"
#include "record_messages.h"
#include "xperf/base/clock.h"
#include "xperf/collect/recorder/control.h"
#include "xperf/collect/target/signals.h"

/* How often the status line is drawn, and a target is checked for having ended. */
#define GLANCE_NS (200 * NS_PER_MS)
#define NEVER UINT64_MAX

struct job {
	struct record_request *request;
	struct job_rank rank;
	struct rank_place place;
	struct string_list *notes;
	struct launcher *launcher;
	struct signal_watch *signals;
	struct recorder *recorder; /* NULL once the recording is over */
	struct control_socket *control;
	bool shows_status;
	struct status_line line;
	int ready_fd;
	pid_t child;
	unsigned stop_requests;
	bool failed;
	uint64_t resume_ns;
	uint64_t stop_ns;
	uint64_t glance_ns;
};

static void job_clear(struct job *job)
{
	control_socket_free(job->control);
	launcher_free(job->launcher);
	recorder_free(job->recorder);
	signal_watch_free(job->signals);
	cleanup_descriptor(&job->ready_fd);
	rank_place_clear(&job->place);
}

/* Of all the ranks that have the same to say, one says it. */
static bool is_news(const struct job *job, const char *text)
{
	return !job->place.job || rank_place_is_first_to_say(&job->place, text);
}

static int fail_once(const struct job *job, struct error *err, int status)
{
	autofree char *line = error_line(err);

	if (is_news(job, line))
		return fail(err, status);
	error_free(err);
	return status;
}

static void tell(struct job *job)
{
	if (job->notes->count)
		status_line_erase(&job->line);
	vector_for_each(note, job->notes)
		if (is_news(job, *note))
			print_note("%s", *note);
	string_list_clear(job->notes);
}

/* Takes the error, which is NULL if all went well. */
static void close_recording(struct job *job, struct error *err)
{
	const char *session_dir = job->request->recorder.session_dir;

	status_line_erase(&job->line);
	tell(job);
	if (err) {
		job->failed = true;
		fail_once(job, err, EXIT_XPERF_FAILED);
		note_add(job->notes,
			 "recording has stopped; the session in %s keeps what was saved before",
			 session_dir);
	} else if (job->place.job) {
		autofree char *report = suggest_command("report -l", session_dir);

		note_add(job->notes, "the ranks' profiles are in %s; to see their sum, run: %s",
			 job->place.job_path, report);
	} else {
		print_recording_summary(session_dir, job->request->recorder.memory_cap / 2,
					recorder_whole_profile(job->recorder));
		if (recorder_status(job->recorder).rotations)
			note_add(job->notes, "that is the last session; "
					     "'session:rotated-*,current' adds the earlier ones");
	}
	control_socket_free(take(job->control));
	recorder_free(take(job->recorder));
	if (job->child)
		note_add(job->notes, "the command goes on unrecorded; waiting for it to end");
	tell(job);
}

/* While the command, if there is one, runs on. `connection` asked for it, or is -1. */
static void stop_recording(struct job *job, int connection)
{
	recorder_end_run(job->recorder, NULL);

	struct error *err = recorder_finish(job->recorder);

	reply_with_status(connection, &job->request->recorder, recorder_status(job->recorder), true,
			  err);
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
		err = recorder_flush(job->recorder);
	reply_with_status(connection, &job->request->recorder, recorder_status(job->recorder),
			  false, err);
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
	if (job->shows_status)
		draw_recorder_status(&job->line, job->request->recorder.subject,
				     recorder_status(job->recorder));
	return job->request->recorder.target->pids.count &&
	       target_has_ended(job->request->recorder.target);
}

static void advance(struct job *job, bool has_request)
{
	struct error *err = recorder_step(job->recorder);
	uint64_t now_ns = clock_monotonic_ns();

	tell(job);
	if (now_ns >= job->resume_ns) {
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
	const struct record_request *request = job->request;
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

static void announce_start(struct job *job)
{
	const struct recorder_options *options = &job->request->recorder;
	autofree char *stop = suggest_command("ctl stop", options->session_dir);

	if (job->request->as_operf && is_news(job, "started"))
		operf_announce_start(!job->launcher && job->ready_fd < 0);
	if (job->ready_fd >= 0) {
		print_note("recording %s in the background, as process %d; '%s' ends it",
			   options->subject, (int)getpid(), stop);
		daemon_ready(&job->ready_fd, session_store_fd(recorder_store(job->recorder)));
	} else if (!job->launcher && !job->place.job) {
		job->shows_status = status_line_is_possible();
		if (!job->shows_status && !job->request->as_operf)
			print_note("recording %s; Ctrl-C or '%s' ends it", options->subject, stop);
	}
}

/* Returns false, with the exit status, if the run could not be started. */
static bool start_run(struct job *job, int *status)
{
	pid_t child = 0;
	struct error *err = job->launcher ? launcher_hold(job->launcher, &child) : NULL;

	if (!err)
		err = recorder_open_run(job->recorder, child);
	tell(job);
	if (err) {
		*status = fail_once(
			job, err, job->request->as_operf ? OPERF_NOT_RECORDED : EXIT_XPERF_FAILED);
		return false;
	}
	err = child ? launcher_release(job->launcher) : NULL;
	if (err) {
		*status = fail_once(job, err,
				    job->request->as_operf ? EXIT_FAILURE
							   : launcher_failure_code(err));
		return false;
	}
	job->child = child;
	err = recorder_start(job->recorder);
	if (err)
		close_recording(job, err);
	else
		announce_start(job);
	return true;
}

static int run_all(struct job *job)
{
	uint64_t runs = 0;
	int status = EXIT_SUCCESS;

	while (start_run(job, &status)) {
		struct command_end end = { 0 };

		watch(job, &end);
		if (job->recorder)
			recorder_end_run(job->recorder, &end);
		/* The launcher of a parallel job reports the ranks that fail. */
		if (end.exit_code && !status && !job->place.job)
			print_command_end(&end);
		if (!status)
			status = end.exit_code;
		if (++runs == job->request->recorder.runs || !job->recorder || job->stop_requests ||
		    end.signal)
			break;
	}
	if (runs && job->recorder)
		close_recording(job, recorder_finish(job->recorder));
	if (job->request->as_operf && runs)
		return operf_finish(!job->failed, is_news(job, "done"));
	return job->failed ? EXIT_XPERF_FAILED : status;
}

/* Options that work on "current" make a rank record as any other process does. */
static struct error *join_parallel_job(struct job *job)
{
	struct recorder_options *options = &job->request->recorder;

	if (!job_rank_detect(&job->rank))
		return NULL;
	options->rank = &job->rank;
	if (options->append || options->rotate_ns || job->request->daemon)
		return NULL;
	TRY(rank_place_claim(options->session_dir, job->rank.job_id, job->rank.rank, &job->place));
	options->place = &job->place;
	return NULL;
}

static struct error *prepare(struct job *job)
{
	const struct record_request *request = job->request;

	TRY(join_parallel_job(job));
	if (request->command)
		TRY(launcher_new(request->command, request->recorder.runs, &job->launcher));
	TRY(signal_watch_new(&job->signals));
	TRY(recorder_new(&request->recorder, job->notes, &job->recorder));
	if (job->place.job)
		return NULL;

	struct error *err =
		control_listen(session_store_fd(recorder_store(job->recorder)), &job->control);

	if (request->daemon)
		return err;
	note_error(job->notes, err);
	return NULL;
}

int record_job_run(const struct record_request *request, struct string_list *notes)
{
	struct record_request own = *request;
	scoped(job) job = { .request = &own, .notes = notes, .ready_fd = -1 };
	int status = EXIT_XPERF_FAILED;
	struct error *err = request->daemon ? daemon_fork(&job.ready_fd, &status) : NULL;

	if (!err && request->daemon && job.ready_fd < 0)
		return status;
	if (!err)
		err = prepare(&job);
	return err ? fail_once(&job, err,
			       request->as_operf ? operf_failure_code(err) : EXIT_XPERF_FAILED)
		   : run_all(&job);
}
