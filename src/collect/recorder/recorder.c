#include "xperf/collect/recorder/recorder.h"

#include "note_log.h"
#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/collect/rings/accounts.h"
#include "xperf/collect/stream/order.h"
#include "xperf/collect/track/tracker.h"
#include "xperf/host/priority.h"
#include "xperf/host/pseudo.h"
#include "xperf/profile/store/writer.h"
#include "xperf/unwind/unwind.h"

#define CHECKPOINT_NS NS_PER_SECOND
/* A checkpoint survives a crash of ours at once, and a power cut once it has been synced. */
#define SYNC_NS (5 * NS_PER_SECOND)
#define LONGEST_STEP_NS (50 * NS_PER_MS)

/* A sample's id follows its header, address, task and time. */
enum {
	SAMPLE_ID_OFFSET = 4 * sizeof(uint64_t)
};

struct recorder {
	struct recorder_options options;
	struct string_list *notes;
	struct string_list findings; /* the aggregator's notes, until they are passed on */
	struct string_list departures; /* from what was asked for; every session stores them */
	struct note_log log; /* the findings of this session */
	struct sampling_plan plan;
	struct ring_set rings;
	struct record_sources sources;
	struct sampler sampler;
	struct stack_ends stack_ends;
	struct drain *drain;
	struct orderer *orderer;
	struct aggregator *aggregator;
	struct session_store *store;
	struct session_writer *writer;
	bool staged;
	bool has_paused;
	unsigned deepenings;

	struct recorder_status status; /* its losses are those of earlier runs */
	uint64_t runs_opened;
	uint64_t started_ns;
	uint64_t run_started_ns;
	uint64_t paused_since_ns; /* or since when the run has been told of that */
	uint64_t session_started_ns;
	uint64_t checkpoint_due_ns;
	uint64_t sync_due_ns;
	struct accounts accounts;
};

static struct description *description_of(const struct recorder *recorder)
{
	return &session_writer_profile(recorder->writer)->description;
}

static struct run *current_run(const struct recorder *recorder)
{
	return vector_last(&description_of(recorder)->runs);
}

static void store_notes(struct recorder *recorder)
{
	struct description *description = description_of(recorder);
	scoped(string_list) lines = { 0 };

	vector_for_each(note, &recorder->departures)
		note_add(&lines, "%s", *note);
	vector_for_each(note, &recorder->log.kept)
		note_add(&lines, "%s", *note);
	note_log_sum_up(&recorder->log, &lines);

	autofree char *text = string_list_join(&lines, "\n");

	vector_last(&description->recordings)->notes =
		string_pool_keep(&description->strings, text);
}

static void pass_on_findings(struct recorder *recorder)
{
	bool has_news = false;

	vector_for_each(finding, &recorder->findings) {
		if (!note_log_add(&recorder->log, *finding))
			continue;
		note_add(recorder->notes, "%s", *finding);
		has_news = true;
	}
	/* The description keeps every text that it is given, so counts alone wait for the end. */
	if (has_news)
		store_notes(recorder);
	string_list_clear(&recorder->findings);
}

/* Adds to "current" if `append` and there is one; else stages a new session. */
static struct error *open_session(struct recorder *recorder, bool append)
{
	const struct sampling_plan *plan = &recorder->plan;
	int dir_fd = -1;

	session_writer_free(take(recorder->writer));
	if (recorder->options.place)
		TRY(rank_place_open(recorder->options.place, &dir_fd));
	else if (append)
		TRY(session_store_current(recorder->store, &dir_fd));
	recorder->staged = dir_fd < 0;
	if (recorder->staged)
		TRY(session_store_stage(recorder->store, &dir_fd));
	TRY(session_writer_open(dir_fd, recorder->options.memory_cap, &recorder->writer));

	struct recording recording = sampling_plan_recording(plan, &recorder->options);

	recording.ring_bytes = recorder->rings.sizes.home_bytes;
	description_add_recording(description_of(recorder), &recording);
	store_notes(recorder);
	recorder->session_started_ns = clock_monotonic_ns();
	/* A disk that takes nothing is found out before the last session is moved aside. */
	return recorder->staged ? session_writer_checkpoint(recorder->writer, false) : NULL;
}

static struct error *build_pipeline(struct recorder *recorder)
{
	struct sampling_plan *plan = &recorder->plan;
	struct trim_policy policy = { .stack_field_bytes = plan->stack_copy_bytes,
				      .deep_field_bytes = plan->deep_copy_bytes,
				      .stack_bytes_kept = LARGEST_STACK_COPY,
				      .id_offset = SAMPLE_ID_OFFSET,
				      .stack_ends = &recorder->stack_ends,
				      .registers_after_sp =
					      unwind_registers_after_sp(plan->host.machine) };
	struct aggregator_options folding = sampling_plan_folding(plan, &recorder->options);

	folding.stack_ends = &recorder->stack_ends;
	recorder->sources.order = ORDER_HOST;
	for (size_t i = 0; i < plan->source_count; i++) {
		const struct perf_event_attr *attr = &plan->to_open[i].attr;

		vector_push(&recorder->sources.layouts,
			    (struct record_layout){ .sample_type = attr->sample_type,
						    .register_mask = attr->sample_regs_user,
						    .sample_id_all = attr->sample_id_all });
	}
	recorder->sampler = (struct sampler){ .host = &plan->host,
					      .rings = &recorder->rings,
					      .ids = &recorder->sources,
					      .sources = plan->to_open,
					      .source_count = plan->source_count };
	recorder->orderer = orderer_new(&recorder->sources);
	orderer_relax(recorder->orderer);
	recorder->aggregator = aggregator_new(&folding, &recorder->findings);
	return drain_start(recorder->rings.rings.items, recorder->rings.rings.count,
			   &recorder->sources, &policy, recorder->options.memory_cap / 4,
			   &recorder->drain);
}

struct error *recorder_new(const struct recorder_options *options, struct string_list *notes,
			   struct recorder **recorder)
{
	owned(recorder) made = xcalloc(1, sizeof(*made));

	if (options->target && !pseudo_has_our_pids())
		return error_set_remedy(
			error_set_cause(error_new("cannot look at running processes"),
					"/proc is missing, or belongs to another pid namespace"),
			"run: mount -t proc proc /proc (or give unshare --mount-proc)");
	made->options = *options;
	made->notes = notes;
	made->status.paused = made->has_paused = options->start_paused;
	TRY(sampling_plan_make(&made->plan, options, &made->rings, notes));
	if (options->target)
		target_note_children(options->target, notes);
	vector_for_each(note, notes)
		note_add(&made->departures, "%s", *note);
	if (!options->place)
		TRY(session_store_open(options->session_dir, &made->store));
	TRY(open_session(made, options->append));
	TRY(build_pipeline(made));
	*recorder = take(made);
	return NULL;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	sampler_close(&recorder->sampler);
	drain_free(recorder->drain);
	ring_set_clear(&recorder->rings);
	orderer_free(recorder->orderer);
	record_sources_clear(&recorder->sources);
	aggregator_free(recorder->aggregator);
	session_writer_free(recorder->writer);
	session_store_free(recorder->store);
	if (recorder->options.place && !recorder->started_ns)
		rank_place_abandon(recorder->options.place);
	string_list_clear(&recorder->findings);
	string_list_clear(&recorder->departures);
	note_log_clear(&recorder->log);
	free(recorder->plan.timer_reason);
	free(recorder);
}

static void begin_run(struct recorder *recorder, bool awaits_exec)
{
	struct sampling_plan *plan = &recorder->plan;
	struct description *description = description_of(recorder);

	description_add_run(description,
			    &(struct run){ .recording = description->recordings.count - 1 });
	recorder->run_started_ns = recorder->paused_since_ns = clock_monotonic_ns();

	struct fold_run run = { .profile = session_writer_profile(recorder->writer),
				.sources = plan->to_fold,
				.source_count = plan->source_count,
				.race = plan->race };

	/* A command's run begins with its first record. */
	if (plan->monotonic && !awaits_exec)
		run.start_ns = recorder->run_started_ns;
	aggregator_begin_run(recorder->aggregator, &run);
	plan->race.enough_samples = 0;
}

/* The events are already open, so whatever changes from now on is reported. */
static void adopt_target(struct recorder *recorder)
{
	const struct target *target = recorder->options.target;
	struct tracker *tracker = aggregator_tracker(recorder->aggregator);
	scoped(string_list) names = { 0 };
	uint64_t pid;

	vector_for_each(each, &target->pids)
		tracker_adopt(tracker, (uint32_t)*each);
	if (!target->pids.count)
		pseudo_list(&names, "/proc");
	vector_for_each(name, &names)
		if (text_to_u64(*name, &pid))
			tracker_adopt(tracker, (uint32_t)pid);
}

struct error *recorder_open_run(struct recorder *recorder, pid_t held_child)
{
	bool sampling = !recorder->status.paused;

	sampling_plan_vary(&recorder->plan, recorder->runs_opened++);
	/* A later run's command would inherit the priority. */
	if (recorder->runs_opened >= recorder->options.runs)
		priority_favour_this_thread();
	id_map_clear(&recorder->sources.ids);
	recorder->accounts = (struct accounts){ .plan = &recorder->plan,
						.sampler = &recorder->sampler,
						.aggregator = recorder->aggregator };
	if (held_child) {
		TRY(sampler_follow_command(&recorder->sampler, held_child, sampling));
		begin_run(recorder, true);
		tracker_expect_exec(aggregator_tracker(recorder->aggregator), (uint32_t)held_child);
		return NULL;
	}
	begin_run(recorder, false);
	TRY(sampler_attach(&recorder->sampler, recorder->options.target, sampling));
	adopt_target(recorder);
	return NULL;
}

struct error *recorder_start(struct recorder *recorder)
{
	if (recorder->started_ns)
		return NULL;
	recorder->started_ns = clock_monotonic_ns();
	recorder->checkpoint_due_ns = recorder->started_ns + CHECKPOINT_NS;
	recorder->sync_due_ns = recorder->started_ns + SYNC_NS;
	/* Nothing hides a rank's session, so it must be whole from the moment that it is seen. */
	if (recorder->options.place)
		return session_writer_checkpoint(recorder->writer, false);
	return recorder->staged ? session_store_promote(recorder->store, "previous") : NULL;
}

/* Later runs use only the winner. */
static void retire_loser(struct recorder *recorder)
{
	uint32_t loser = aggregator_take_loser(recorder->aggregator);

	if (loser == NO_INDEX)
		return;
	sampler_retire(&recorder->sampler, loser);
	recorder->plan.to_fold[loser].unused = true;

	const struct fold_race *race = &recorder->plan.race;
	uint32_t winner = loser == race->quick ? race->steady : race->quick;

	sampling_plan_announce(&recorder->plan, winner, &recorder->findings);
	pass_on_findings(recorder);
}

static void fold_released(struct recorder *recorder)
{
	struct record record;

	while (orderer_next(recorder->orderer, &record))
		aggregator_take(recorder->aggregator, &record);
	retire_loser(recorder);
	if (aggregator_follows_generated_code(recorder->aggregator))
		drain_hurry(recorder->drain);
}

static void fold_queue(struct recorder *recorder, uint64_t until_ns)
{
	for (struct drain_round *round; (round = drain_take(recorder->drain));) {
		vector_for_each(block, &round->blocks) {
			orderer_add(recorder->orderer, &block->records);
			if (block->overflowed)
				orderer_suspect_loss(recorder->orderer);
		}
		orderer_end_round(recorder->orderer);
		accounts_drop(&recorder->accounts, &round->dropped);
		recorder->accounts.ring_was_full |= round->ring_was_full;
		drain_round_free(round);
		fold_released(recorder);
		if (clock_monotonic_ns() >= until_ns)
			return;
	}
}

/* Folds all that has been sampled so far, though more keeps coming. */
static void catch_up(struct recorder *recorder)
{
	fold_queue(recorder, clock_monotonic_ns() + CHECKPOINT_NS);
	drain_flush(recorder->drain);
	fold_queue(recorder, clock_monotonic_ns() + CHECKPOINT_NS);
}

/* For a run that no record of an exit will end. */
static void stretch_run_to_now(struct recorder *recorder)
{
	struct run *run = current_run(recorder);

	run->duration_ns = MAX(run->duration_ns, clock_monotonic_ns() - recorder->run_started_ns);
}

static void flush(struct recorder *recorder, enum flush_reason reason)
{
	struct disorder disorder = orderer_take_disorder(recorder->orderer);

	aggregator_flush(recorder->aggregator, reason);
	retire_loser(recorder);
	pass_on_findings(recorder);

	struct run *run = current_run(recorder);

	run->late_records += disorder.late;
	run->bad_records += disorder.bad;
	if (recorder->options.target)
		stretch_run_to_now(recorder);
}

static struct error *checkpoint(struct recorder *recorder, bool durable)
{
	uint64_t now_ns = clock_monotonic_ns();
	bool full = session_writer_is_full(recorder->writer);
	bool is_sync_due = now_ns >= recorder->sync_due_ns;

	durable |= full;
	if (durable || is_sync_due)
		recorder->sync_due_ns = now_ns + SYNC_NS;
	if (durable && recorder->store)
		TRY(session_store_sync(recorder->store));
	recorder->checkpoint_due_ns = now_ns + CHECKPOINT_NS;
	flush(recorder, full ? FLUSH_TABLES : FLUSH_CHECKPOINT);
	TRY(session_writer_checkpoint(recorder->writer, durable));
	if (is_sync_due && !durable)
		return session_writer_start_sync(
			recorder->writer, recorder->store ? session_store_fd(recorder->store) : -1);
	if (!full)
		return NULL;
	aggregator_forget_tables(recorder->aggregator);
	return session_writer_compact(recorder->writer);
}

static void count_pause(struct recorder *recorder)
{
	uint64_t now_ns = clock_monotonic_ns();

	if (recorder->status.paused)
		current_run(recorder)->paused_ns += now_ns - recorder->paused_since_ns;
	recorder->paused_since_ns = now_ns;
}

static void close_accounts(struct recorder *recorder)
{
	struct run *run = current_run(recorder);

	flush(recorder, FLUSH_RUN);
	accounts_close(&recorder->accounts, run);
	count_pause(recorder);
	/* Until a command's end says better: the time for which the target ran while it was
	 * sampled. */
	if (!recorder->options.target || recorder->options.target->kind != TARGET_CPUS) {
		run->user_ns = run_time_on_counters(description_of(recorder), run);
		run->is_accounted = true;
	}
	recorder->status.lost_samples += run_lost_samples(run);
}

void recorder_end_run(struct recorder *recorder, const struct command_end *end)
{
	sampler_stop(&recorder->sampler);
	fold_queue(recorder, UINT64_MAX);
	drain_flush(recorder->drain);
	fold_queue(recorder, UINT64_MAX);
	orderer_release_all(recorder->orderer);
	fold_released(recorder);

	const struct task *survivor =
		end ? tracker_any_living_task(aggregator_tracker(recorder->aggregator)) : NULL;

	if (survivor)
		note_add(&recorder->findings,
			 "'%s' outlived the command, and is sampled no further; to follow it, "
			 "record with -p",
			 survivor->name);
	close_accounts(recorder);
	sampler_close(&recorder->sampler);
	if (!end) {
		stretch_run_to_now(recorder);
		return;
	}

	struct run *run = current_run(recorder);

	run->exit_code = (uint64_t)end->exit_code;
	/* The command's own figures cover the time that was not sampled too. */
	if (recorder->status.rotations || recorder->has_paused)
		return;
	run->user_ns = end->user_ns;
	run->system_ns = end->system_ns;
}

struct error *recorder_finish(struct recorder *recorder)
{
	vector_last(&description_of(recorder)->recordings)->finished = true;
	store_notes(recorder);
	note_log_sum_up(&recorder->log, recorder->notes);
	note_log_clear(&recorder->log);
	TRY(session_writer_checkpoint(recorder->writer, false));
	aggregator_forget_tables(recorder->aggregator);
	return session_writer_finish(recorder->writer);
}

struct profile *recorder_whole_profile(const struct recorder *recorder)
{
	return session_writer_whole(recorder->writer);
}

static struct error *rotate(struct recorder *recorder)
{
	autofree char *name = session_store_rotated_name(
		recorder->store, vector_last(&description_of(recorder)->recordings)->start_unix_ns);

	catch_up(recorder);
	close_accounts(recorder);
	stretch_run_to_now(recorder);
	TRY(recorder_finish(recorder));
	TRY(open_session(recorder, false));
	begin_run(recorder, false);
	aggregator_forget_tables(recorder->aggregator);
	tracker_recount_tasks(aggregator_tracker(recorder->aggregator));
	TRY(session_store_promote(recorder->store, name));
	if (recorder->options.keep)
		session_store_prune(recorder->store, recorder->options.keep);
	recorder->status.rotations++;
	return NULL;
}

static uint64_t rotation_due_ns(const struct recorder *recorder)
{
	return recorder->options.rotate_ns
		       ? recorder->session_started_ns + recorder->options.rotate_ns
		       : UINT64_MAX;
}

int recorder_fd(const struct recorder *recorder)
{
	return drain_fd(recorder->drain);
}

uint64_t recorder_due_ns(const struct recorder *recorder)
{
	return MIN(recorder->checkpoint_due_ns, rotation_due_ns(recorder));
}

static void deepen_if_needed(struct recorder *recorder)
{
	struct sampling_plan *plan = &recorder->plan;

	if (!plan->deep_copy_bytes || recorder->deepenings == 2 ||
	    !aggregator_wants_larger_copies(recorder->aggregator))
		return;
	sampler_deepen(&recorder->sampler);
	recorder->deepenings++;
	plan->stack_copy_bytes = plan->deep_copy_bytes;
	vector_last(&description_of(recorder)->recordings)->stack_copy_bytes =
		plan->deep_copy_bytes;
}

struct error *recorder_step(struct recorder *recorder)
{
	bool is_due = clock_monotonic_ns() >= recorder->checkpoint_due_ns;

	if (is_due)
		drain_flush(recorder->drain);
	fold_queue(recorder, clock_monotonic_ns() + LONGEST_STEP_NS);
	deepen_if_needed(recorder);
	if (clock_monotonic_ns() >= rotation_due_ns(recorder))
		return rotate(recorder);
	if (!is_due && !session_writer_is_full(recorder->writer))
		return NULL;
	note_error(&recorder->findings, sampler_follow_hotplug(&recorder->sampler));
	return checkpoint(recorder, false);
}

struct error *recorder_flush(struct recorder *recorder)
{
	catch_up(recorder);
	return checkpoint(recorder, true);
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
	count_pause(recorder);
	recorder->status.paused = paused;
	recorder->has_paused |= paused;
	sampler_set_sampling(&recorder->sampler, !paused);
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	struct recorder_status status = recorder->status;

	status.elapsed_ns = clock_monotonic_ns() - recorder->started_ns;
	status.samples = aggregator_sample_count(recorder->aggregator);
	status.lost_samples += run_lost_samples(current_run(recorder));
	return status;
}

const struct session_store *recorder_store(const struct recorder *recorder)
{
	return recorder->store;
}
