#include "xperf/collect/recorder/recorder.h"

#include "choice.h"
#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/collect/recorder/disk_sink.h"
#include "xperf/collect/recorder/driver.h"
#include "xperf/collect/recorder/live_sink.h"
#include "xperf/collect/track/build_keeper.h"
#include "xperf/collect/wall/event.h"
#include "xperf/host/cache.h"
#include "xperf/host/pseudo.h"

#define CHECKPOINT_NS NS_PER_SECOND

struct recorder {
	struct recorder_options options;
	struct string_list findings; /* until the driver passes them on */
	struct string_list departures; /* from what was asked for; every session stores them */
	struct source *source;
	struct disk_sink *disk; /* NULL if the options have a live sink */
	struct driver *driver;
	struct build_keeper *keeper; /* may be NULL */
	bool is_monotonic; /* the source's times are ours */
	bool has_paused;

	struct recorder_status status; /* its losses are those of earlier runs */
	uint64_t closed_run_losses; /* they join those when the next run begins */
	uint64_t started_ns;
	uint64_t run_started_ns;
	uint64_t paused_since_ns; /* or since when the run has been told of that */
	uint64_t session_started_ns;
	uint64_t checkpoint_due_ns;
};

static struct run *current_run(const struct recorder *recorder)
{
	return aggregator_run(driver_aggregator(recorder->driver));
}

static struct tracker *tracker_of(const struct recorder *recorder)
{
	return aggregator_tracker(driver_aggregator(recorder->driver));
}

static struct recording describe(const struct recorder *recorder,
				 struct aggregator_options *folding)
{
	const struct recorder_options *options = &recorder->options;
	struct recording recording = {
		.command = options->subject,
		.start_unix_ns = clock_read_ns(CLOCK_REALTIME),
		.launched = !options->target && !options->rotate_ns,
		.separate_threads = options->separate_threads,
		.separate_cpus = options->separate_cpus,
	};

	/* Borrowed: the description makes its own copy. */
	if (options->events->metrics) {
		recording.metrics.items = options->events->metrics->items;
		recording.metrics.count = options->events->metrics->count;
	}
	if (options->place) {
		recording.job = options->place->job;
		recording.rank = options->rank->rank;
		recording.rank_count = options->rank->rank_count;
	}
	*folding = (struct aggregator_options){ .vmlinux = options->vmlinux,
						.separate_threads = options->separate_threads,
						.separate_cpus = options->separate_cpus,
						.native_frames_only = options->native_frames_only,
						.live = true };
	recorder->source->type->describe(recorder->source, &recording, folding);
	return recording;
}

static struct error *begin_session(struct recorder *recorder, const struct recording *recording)
{
	driver_begin_recording(recorder->driver, recording, &recorder->departures);
	recorder->session_started_ns = clock_monotonic_ns();
	return recorder->disk ? disk_sink_test(recorder->disk) : NULL;
}

static struct error *publish(struct recorder *recorder)
{
	return recorder->disk ? disk_sink_publish(recorder->disk) : NULL;
}

struct error *recorder_new(const struct recorder_options *options, struct string_list *notes,
			   struct recorder **recorder)
{
	owned(recorder) made = xcalloc(1, sizeof(*made));
	struct disk_options storing = { .session_dir = options->session_dir,
					.place = options->place,
					.memory_cap = options->memory_cap,
					.keep = options->keep,
					.append = options->append };
	struct aggregator_options folding;

	if (options->target && !pseudo_has_our_pids())
		return error_set_remedy(
			error_set_cause(error_new("cannot look at running processes"),
					"/proc is missing, or belongs to another pid namespace"),
			"run: mount -t proc proc /proc (or give unshare --mount-proc)");
	made->options = *options;
	made->status.paused = made->has_paused = options->start_paused;
	TRY(open_chosen_source(&made->options, notes, &made->source));
	if (options->target)
		target_note_children(options->target, notes);
	vector_for_each(note, notes)
		note_add(&made->departures, "%s", *note);
	if (!options->live)
		TRY(disk_sink_open(&storing, &made->disk));

	struct sink *sink =
		options->live ? live_sink_base(options->live) : disk_sink_base(made->disk);
	struct recording recording = describe(made, &folding);

	made->is_monotonic = folding.monotonic;
	made->driver = driver_new(sink, &folding, &made->findings, notes);
	/* The ranks of a job mostly run the same binaries, and share a home directory. */
	if (options->keeps_builds && cache_is_wanted() && !(options->rank && options->rank->rank))
		made->keeper = build_keeper_new();
	aggregator_resolver(driver_aggregator(made->driver))->keeper = made->keeper;
	TRY(begin_session(made, &recording));
	TRY(made->source->type->connect(made->source, driver_aggregator(made->driver),
					&made->findings));
	*recorder = take(made);
	return NULL;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->source)
		recorder->source->type->free(recorder->source);
	driver_free(recorder->driver);
	build_keeper_free(recorder->keeper);
	disk_sink_free(recorder->disk);
	if (recorder->options.place && !recorder->started_ns)
		rank_place_abandon(recorder->options.place);
	string_list_clear(&recorder->findings);
	string_list_clear(&recorder->departures);
	free(recorder);
}

static void begin_run(struct recorder *recorder, uint64_t now_ns, bool awaits_exec)
{
	recorder->run_started_ns = recorder->paused_since_ns = now_ns;
	recorder->status.lost_samples += recorder->closed_run_losses;
	recorder->closed_run_losses = 0;
	/* A command's run begins with the first that is heard of it. */
	driver_begin_run(recorder->driver, recorder->is_monotonic && !awaits_exec ? now_ns : 0);
	recorder->source->type->begin_run(recorder->source);
}

/* The source is attached already, so it reports whatever changes from now on. */
static void adopt_target(struct recorder *recorder)
{
	const struct target *target = recorder->options.target;
	scoped(string_list) names = { 0 };
	uint64_t pid;

	vector_for_each(each, &target->pids)
		tracker_adopt(tracker_of(recorder), (uint32_t)*each);
	if (!target->pids.count)
		pseudo_list(&names, "/proc");
	vector_for_each(name, &names)
		if (text_to_u64(*name, &pid))
			tracker_adopt(tracker_of(recorder), (uint32_t)pid);
}

struct error *recorder_open_run(struct recorder *recorder, pid_t held_child)
{
	uint64_t now_ns = clock_monotonic_ns();

	TRY(recorder->source->type->attach(recorder->source, held_child, !recorder->status.paused));

	/* A target's first samples come while we attach, but its elapsed time counts only from now.
	 */
	if (held_child || wall_event_find(recorder->options.events))
		now_ns = clock_monotonic_ns();
	begin_run(recorder, now_ns, held_child);
	if (held_child)
		tracker_expect_exec(tracker_of(recorder), (uint32_t)held_child);
	else
		adopt_target(recorder);
	return NULL;
}

struct error *recorder_start(struct recorder *recorder)
{
	if (recorder->started_ns)
		return NULL;
	recorder->started_ns = clock_monotonic_ns();
	recorder->checkpoint_due_ns = recorder->started_ns + CHECKPOINT_NS;
	return publish(recorder);
}

static void fold(struct recorder *recorder, enum fold_extent extent, bool is_checkpoint_due)
{
	recorder->source->type->fold(recorder->source, extent, is_checkpoint_due);
	driver_pass_on_findings(recorder->driver);
}

/* For a run that no exit of a command will end. */
static void stretch_run_to_now(struct recorder *recorder)
{
	struct run *run = current_run(recorder);

	run->duration_ns = MAX(run->duration_ns, clock_monotonic_ns() - recorder->run_started_ns);
}

static void flush(struct recorder *recorder, bool has_run_ended)
{
	recorder->source->type->flush(recorder->source, has_run_ended);
	driver_flush(recorder->driver, has_run_ended);
	if (recorder->options.target)
		stretch_run_to_now(recorder);
}

static struct error *checkpoint(struct recorder *recorder, bool durable)
{
	recorder->checkpoint_due_ns = clock_monotonic_ns() + CHECKPOINT_NS;
	flush(recorder, false);
	return driver_checkpoint(recorder->driver, durable);
}

static void count_pause(struct recorder *recorder)
{
	uint64_t now_ns = clock_monotonic_ns();

	if (recorder->status.paused)
		current_run(recorder)->paused_ns += now_ns - recorder->paused_since_ns;
	recorder->paused_since_ns = now_ns;
}

static uint64_t lost_samples(const struct run *run)
{
	uint64_t lost = 0;

	vector_for_each(tally, &run->tallies)
		lost += tally->lost_samples;
	return lost;
}

static void close_run(struct recorder *recorder)
{
	flush(recorder, true);
	count_pause(recorder);
	recorder->closed_run_losses = lost_samples(current_run(recorder));
}

void recorder_end_run(struct recorder *recorder, const struct command_end *end)
{
	fold(recorder, FOLD_TO_THE_END, false);

	const struct task *survivor = end ? tracker_any_living_task(tracker_of(recorder)) : NULL;

	if (survivor)
		note_add(&recorder->findings,
			 "'%s' outlived the command, and is sampled no further; to follow it, "
			 "record with -p",
			 survivor->name);
	close_run(recorder);

	struct run *run = current_run(recorder);

	if (end)
		run->exit_code = (uint64_t)end->exit_code;
	else
		stretch_run_to_now(recorder);
	/* The command's own figures cover the time that was not sampled too. */
	if (end && !recorder->status.rotations && !recorder->has_paused) {
		run->user_ns = end->user_ns;
		run->system_ns = end->system_ns;
	}
	recorder->source->type->detach(recorder->source);
}

struct error *recorder_finish(struct recorder *recorder)
{
	TRY(driver_finish_recording(recorder->driver));
	build_keeper_store(recorder->keeper);
	return NULL;
}

struct profile *recorder_whole_profile(const struct recorder *recorder)
{
	return recorder->disk ? disk_sink_whole_profile(recorder->disk) : NULL;
}

static struct error *rotate(struct recorder *recorder)
{
	fold(recorder, FOLD_ALL_SO_FAR, false);
	close_run(recorder);
	stretch_run_to_now(recorder);
	TRY(driver_finish_recording(recorder->driver));
	/* The ptrace source would take a child of ours for part of a running command. */
	if (recorder->options.target)
		build_keeper_store(recorder->keeper);
	if (recorder->disk)
		TRY(disk_sink_next_session(recorder->disk));
	else
		live_sink_restart(recorder->options.live);

	struct recording recording = describe(recorder, &(struct aggregator_options){ 0 });

	TRY(begin_session(recorder, &recording));
	begin_run(recorder, clock_monotonic_ns(), false);
	tracker_recount_tasks(tracker_of(recorder));
	TRY(publish(recorder));
	recorder->status.rotations++;
	return NULL;
}

static uint64_t rotation_due_ns(const struct recorder *recorder)
{
	if (recorder->options.live && live_sink_is_full(recorder->options.live))
		return 0;
	return recorder->options.rotate_ns
		       ? recorder->session_started_ns + recorder->options.rotate_ns
		       : UINT64_MAX;
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->source->type->fd(recorder->source);
}

uint64_t recorder_due_ns(const struct recorder *recorder)
{
	return MIN(recorder->checkpoint_due_ns, rotation_due_ns(recorder));
}

struct error *recorder_step(struct recorder *recorder)
{
	bool is_due = clock_monotonic_ns() >= recorder->checkpoint_due_ns;

	fold(recorder, FOLD_WAITING, is_due);
	if (clock_monotonic_ns() >= rotation_due_ns(recorder))
		return rotate(recorder);
	return is_due || driver_is_full(recorder->driver) ? checkpoint(recorder, false) : NULL;
}

struct error *recorder_save(struct recorder *recorder)
{
	fold(recorder, FOLD_ALL_SO_FAR, false);
	return checkpoint(recorder, true);
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
	count_pause(recorder);
	recorder->status.paused = paused;
	recorder->has_paused |= paused;
	recorder->source->type->set_sampling(recorder->source, !paused);
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	struct recorder_status status = recorder->status;

	status.elapsed_ns = clock_monotonic_ns() - recorder->started_ns;
	status.samples = aggregator_sample_count(driver_aggregator(recorder->driver));
	status.lost_samples += lost_samples(current_run(recorder));
	return status;
}

int recorder_directory(const struct recorder *recorder)
{
	return recorder->disk ? disk_sink_directory(recorder->disk) : -1;
}
