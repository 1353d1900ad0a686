#include "record_job.h"

#include <unistd.h>

#include "command.h"
#include "daemon.h"
#include "operf.h"
#include "record_messages.h"

struct narrator {
	struct record_request request;
	struct job_rank rank;
	struct rank_place place;
	struct string_list *notes;
	struct string_list gists; /* held back, since the rate is chosen only as a command runs */
	bool shows_status;
	struct status_line line;
	int ready_fd; /* of a daemon */
	bool has_failed;
	int start_failure; /* the exit status for a run that did not start, or 0 */
};

static void narrator_clear(struct narrator *it)
{
	cleanup_descriptor(&it->ready_fd);
	rank_place_clear(&it->place);
	string_list_clear(&it->gists);
}

/* Of all the ranks that have the same to say, one says it. */
static bool is_news(const struct narrator *it, const char *text)
{
	return !it->place.job || rank_place_is_first_to_say(&it->place, text);
}

static int fail_once(const struct narrator *it, struct error *err, int status)
{
	autofree char *line = error_line(err);

	if (is_news(it, line))
		return fail(err, status);
	error_free(err);
	return status;
}

static void tell(void *context)
{
	struct narrator *it = context;

	if (it->notes->count)
		status_line_erase(&it->line);
	if (!it->place.job)
		take_routine_notes(it->notes, &it->gists);
	vector_for_each(note, it->notes)
		if (is_news(it, *note))
			print_note("%s", *note);
	string_list_clear(it->notes);
}

static void started(void *context, const struct recorder *recorder)
{
	struct narrator *it = context;
	const struct recorder_options *options = &it->request.job.recorder;
	autofree char *stop = suggest_command("ctl stop", options->session_dir);

	if (options->target || it->ready_fd >= 0)
		print_gists(&it->gists);
	if (it->request.as_operf && is_news(it, "started"))
		operf_announce_start(options->target && it->ready_fd < 0);
	if (it->ready_fd >= 0) {
		print_note("recording %s in the background, as process %d; '%s' ends it",
			   options->subject, (int)getpid(), stop);
		daemon_ready(&it->ready_fd, recorder_directory(recorder));
	} else if (options->target && !it->place.job) {
		it->shows_status = status_line_is_possible();
		if (!it->shows_status && !it->request.as_operf)
			print_note("recording %s; Ctrl-C or '%s' ends it", options->subject, stop);
	}
}

static void glance(void *context, struct recorder_status status)
{
	struct narrator *it = context;

	if (it->shows_status)
		draw_recorder_status(&it->line, it->request.job.recorder.subject, status);
}

static void command_failed(void *context, const struct command_end *end)
{
	/* The launcher of a parallel job reports the ranks that fail. */
	if (!((struct narrator *)context)->place.job)
		print_command_end(end);
}

static void closed(void *context, const struct recorder *recorder, struct error *err)
{
	struct narrator *it = context;
	const struct recorder_options *options = &it->request.job.recorder;

	status_line_erase(&it->line);
	tell(it);
	print_gists(&it->gists);
	if (err) {
		it->has_failed = true;
		fail_once(it, err, EXIT_XPERF_FAILED);
		note_add(it->notes,
			 "recording has stopped; the session in %s keeps what was saved before",
			 options->session_dir);
	} else if (it->place.job) {
		autofree char *report = suggest_command("report -l", options->session_dir);

		note_add(it->notes, "the ranks' profiles are in %s; to see their sum, run: %s",
			 it->place.job_path, report);
	} else {
		print_recording_summary(options->session_dir, options->memory_cap / 2,
					recorder_whole_profile(recorder));
		if (recorder_status(recorder).rotations)
			note_add(it->notes, "that is the last session; "
					    "'session:rotated-*,current' adds the earlier ones");
	}
}

static void not_started(void *context, struct error *err, bool in_exec)
{
	struct narrator *it = context;
	int status = in_exec ? launcher_failure_code(err) : EXIT_XPERF_FAILED;

	if (it->request.as_operf)
		status = in_exec ? EXIT_FAILURE : OPERF_NOT_RECORDED;
	it->start_failure = fail_once(it, err, status);
}

/* Options that work on "current" make a rank record as any other process does. */
static struct error *join_parallel_job(struct narrator *it)
{
	struct recorder_options *options = &it->request.job.recorder;

	if (!job_rank_detect(&it->rank))
		return NULL;
	options->rank = &it->rank;
	if (options->append || options->rotate_ns || it->request.daemon)
		return NULL;
	TRY(rank_place_claim(options->session_dir, it->rank.job_id, it->rank.rank, &it->place));
	options->place = &it->place;
	return NULL;
}

int record_job_run(const struct record_request *request, struct string_list *notes)
{
	scoped(narrator) it = { .request = *request, .notes = notes, .ready_fd = -1 };
	struct job_listener listener = { &it,	 tell,	     started, glance, command_failed,
					 closed, not_started };
	owned(job) job = NULL;
	int status = EXIT_XPERF_FAILED;
	struct error *err = request->daemon ? daemon_fork(&it.ready_fd, &status) : NULL;

	if (!err && request->daemon && it.ready_fd < 0)
		return status;
	set_out_of_memory_remedy("record with a smaller --memory-cap or --buffer-size");
	it.request.job.needs_control = request->daemon;
	it.request.job.recorder.keeps_builds = !request->as_operf;
	err = err ?: join_parallel_job(&it) ?: job_new(&it.request.job, &listener, notes, &job);
	if (err)
		return fail_once(&it, err,
				 request->as_operf ? operf_failure_code(err) : EXIT_XPERF_FAILED);
	if (job_run(job, &status) && request->as_operf)
		return operf_finish(!it.has_failed, is_news(&it, "done"));
	return it.has_failed ? EXIT_XPERF_FAILED : it.start_failure ?: status;
}
