#include "top_job.h"

#include <signal.h>
#include <string.h>

#include "command.h"
#include "screen.h"
#include "xperf/analyze/names/spins.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/clock.h"
#include "xperf/collect/recorder/live_job.h"
#include "xperf/collect/recorder/live_sink.h"

#define OUTPUT_LINES 200
/* A refresh that takes long, as of a whole hour, is put off until it is this small a part of the
 * time. */
#define REFRESH_RATIO 100
#define LONGEST_REST_NS (10 * NS_PER_SECOND)
/* An excerpt keeps the stacks of counts that it no longer has, and they slow each query. */
#define SPARE_STACKS 100000

struct top {
	const struct top_request *request;
	struct string_list *warnings;
	struct live_sink *sink;
	struct live_job *job;
	struct browser *browser;
	struct screen screen;
	struct live_view view;
	char ending[32];
	bool was_saved;

	/* What the browser shows. */
	struct excerpt *excerpt;
	struct analysis *analysis;
	struct string_list notes;
	size_t needed_stacks; /* when the excerpt was new */
	uint64_t restarts;
	uint64_t checkpoints;
	uint64_t refresh_due_ns;
};

static void forget_excerpt(struct top *top)
{
	analysis_free(take(top->analysis));
	excerpt_free(take(top->excerpt));
}

static void top_clear(struct top *top)
{
	screen_clear(&top->screen);
	browser_free(top->browser);
	forget_excerpt(top);
	live_job_free(top->job);
	live_sink_free(top->sink);
	string_list_clear(&top->notes);
	string_list_clear(&top->view.output);
}

struct error *top_suggest_record(struct error *err)
{
	return error_set_remedy(err, "run 'xperf record' with the same target, and then "
				     "'xperf report -l'; over ssh, add -t");
}

static void list_output(const struct command_output *output, struct string_list *lines)
{
	size_t size;
	bool is_whole;
	const char *text = command_output_tail(output, &size, &is_whole);
	const char *start = text + size;

	for (size_t count = 0; start > text && count <= OUTPUT_LINES;)
		count += *--start == '\n';
	string_list_clear(lines);
	for (const char *end; start < text + size; start = end + 1) {
		end = memchr(start, '\n', (size_t)(text + size - start)) ?: text + size;
		string_list_add(lines, "%.*s", (int)(end - start), start);
	}
}

static void describe(struct top *top)
{
	const struct live_job_status *status = live_job_status(top->job);

	top->view.elapsed_ns = status->recorder.elapsed_ns;
	top->view.lost_samples = status->recorder.lost_samples;
	if (live_job_output(top->job))
		list_output(live_job_output(top->job), &top->view.output);
	if (!status->has_ended || top->view.ending)
		return;
	snprintf(top->ending, sizeof(top->ending),
		 status->end.exit_code ? "ended with %d" : "ended", status->end.exit_code);
	top->view.ending = top->ending;
	top->view.span_ns = UINT64_MAX;
	browser_say(top->browser, "it has ended, and this is all of it; w saves it, and q quits");
}

/* The analysis stays open, with its binaries and demangled names, while the excerpt changes. */
static void fill_excerpt(struct top *top)
{
	static const struct file_search search;
	uint64_t restarts = live_job_status(top->job)->recorder.rotations;

	browser_show(top->browser, NULL);
	if (restarts != top->restarts)
		note_add(top->warnings,
			 "the earliest samples have been dropped, to stay within --memory-cap");
	if (restarts != top->restarts ||
	    (top->excerpt &&
	     excerpt_profile(top->excerpt)->stacks.count > 2 * top->needed_stacks + SPARE_STACKS))
		forget_excerpt(top);
	top->restarts = restarts;
	top->excerpt = top->excerpt ?: excerpt_new();

	struct profile *profile = excerpt_profile(top->excerpt);

	live_sink_fill(top->sink, top->view.span_ns, top->excerpt);
	spins_mark(profile, &search);
	frame_view_apply(profile, top->request->frames);
	if (!top->analysis) {
		top->analysis = analysis_new(profile, &search, &top->notes);
		top->needed_stacks = profile->stacks.count;
	}
	analysis_profile_grew(top->analysis);
	/* Before the end, the run's totals are not known, and most warnings rest on them. */
	if (top->view.ending)
		trust_notes_from(profile, analysis_summary(top->analysis), top->warnings);
	if (profile->counts.count)
		browser_show(top->browser, top->analysis);
}

static void refresh(struct top *top)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	top->checkpoints = live_sink_checkpoints(top->sink);
	if (!top->view.is_paused) {
		describe(top);
		fill_excerpt(top);
	}
	screen_draw(&top->screen);

	uint64_t rest_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * REFRESH_RATIO;

	/* The first few read binaries, which says nothing of the later ones. */
	top->refresh_due_ns =
		top->checkpoints > 2 ? clock_monotonic_ns() + MIN(rest_ns, LONGEST_REST_NS) : 0;
}

static bool has_news(const struct top *top)
{
	return !top->view.is_paused && live_sink_checkpoints(top->sink) != top->checkpoints &&
	       (clock_monotonic_ns() >= top->refresh_due_ns ||
		live_job_status(top->job)->has_ended);
}

static struct error *save(struct top *top)
{
	live_job_flush(top->job);
	TRY(live_sink_save(top->sink, top->request->recorder.session_dir));
	top->was_saved = true;
	return NULL;
}

static void save_for_user(struct top *top)
{
	owned(error) err = save(top);
	autofree char *failure = err ? error_line(err) : NULL;

	if (err)
		browser_say(top->browser, "%s", failure);
	else
		browser_say(top->browser, "saved in %s", top->request->recorder.session_dir);
	screen_draw(&top->screen);
}

static void watch(struct top *top)
{
	for (;;) {
		struct pollfd fds[LIVE_JOB_FDS];

		live_job_fds(top->job, fds);

		enum screen_event event =
			screen_wait(&top->screen, fds, LIVE_JOB_FDS, live_job_due_ns(top->job));

		if (event == SCREEN_SAVE)
			save_for_user(top);
		if (event == SCREEN_SUSPEND) {
			live_job_signal(top->job, SIGTSTP);
			screen_suspend(&top->screen);
			live_job_signal(top->job, SIGCONT);
		}
		live_job_step(top->job);
		if (event == SCREEN_QUIT || live_job_status(top->job)->is_asked_to_quit)
			return;
		if (event == SCREEN_REFRESH || has_news(top))
			refresh(top);
	}
}

/* It was meant for the terminal, so it goes there as it is. */
static void print_output(const struct command_output *output)
{
	size_t size;
	bool is_whole;
	const char *text = command_output_tail(output, &size, &is_whole);

	if (!is_whole)
		print_note(
			"this is only the end of the command's output; to keep it all, run it as "
			"sh -c 'COMMAND >FILE'");
	fwrite(text, 1, size, stdout);
	fflush(stdout);
}

static int conclude(struct top *top)
{
	screen_clear(&top->screen);
	live_job_stop(top->job);
	if (live_job_output(top->job))
		print_output(live_job_output(top->job));

	struct error *err = top->request->saves_at_end ? save(top) : NULL;
	autofree char *view = suggest_command("view", top->request->recorder.session_dir);

	if (err)
		return fail(err, EXIT_XPERF_FAILED);
	if (top->was_saved)
		print_note("the profile is saved; to see it again, run: %s", view);
	return live_job_status(top->job)->end.exit_code;
}

int top_job_run(const struct top_request *request, struct string_list *notes)
{
	scoped(top) top = { .request = request,
			    .warnings = notes,
			    .sink = live_sink_new(request->recorder.memory_cap),
			    .view = { .subject = request->recorder.subject,
				      .span_ns = request->span_ns } };
	struct recorder_options options = request->recorder;
	bool in_exec;

	options.live = top.sink;

	struct error *err = live_job_start(&options, request->command, notes, &top.job, &in_exec);

	if (err) {
		int status = in_exec ? launcher_failure_code(err) : EXIT_XPERF_FAILED;

		return fail(err, status);
	}
	top.browser = browser_new(&(struct browser_input){ .selection = &request->selection,
							   .options = &request->options,
							   .warnings = notes,
							   .live = &top.view });
	err = screen_open(&top.screen, top.browser);
	if (err) {
		live_job_stop(top.job);
		return fail(top_suggest_record(err), EXIT_XPERF_FAILED);
	}
	watch(&top);
	return conclude(&top);
}
