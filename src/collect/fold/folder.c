#include "xperf/collect/fold/folder.h"

#include "overlap.h"
#include "stacks.h"

#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* So many tasks, of so few periods each, are worth the cost of a higher rate. */
enum {
	MANY_TASKS = 20,
	FEW_PERIODS = 3,
};

enum {
	MOST_THROTTLED = 65536, /* a task that ends while it is throttled is never heard of again */
	MOST_HELD = 65536 /* a recording from a file may never say what a process runs */
};

/* A sample that is placed, but cannot be counted yet: its process is in the middle of an exec, or
 * the race has not been decided. */
struct held_sample {
	struct count count;
	struct context context;
	uint32_t source;
	struct process *unnamed_process; /* until its application is known */
};

/* What the last record came to, if it was a flat sample in a file. The next is mostly alike. */
struct streak {
	const struct mapping *mapping; /* NULL if there is no streak */
	uint64_t id;
	uint32_t source;
	uint32_t tid;
	uint32_t cpu;
	uint32_t context;
};

struct folder {
	struct folder_options options;
	struct tracker *tracker;
	struct framer framer;
	struct stacker stacker;
	struct backlog backlog;
	struct streak streak;

	struct fold_run run;
	uint32_t *tally_of; /* for each source: an index into the run's tallies, or NO_INDEX */
	uint64_t slice_ms;
	uint64_t steady_samples;
	uint64_t quick_samples;
	struct overlap *overlap; /* may be NULL */
	uint64_t overlap_sources; /* a bit for each whose samples it takes */
	uint32_t loser;
	uint64_t samples;
	struct id_map contexts; /* a shortcut to those used since the last checkpoint */
	struct id_map throttled_since; /* by stream id */
	VECTOR(struct held_sample) held;
};

static struct run *current_run(struct folder *folder)
{
	return vector_last(&folder->run.profile->description.runs);
}

static bool racing(const struct folder *folder)
{
	return folder->run.race.enough_samples;
}

struct tally *folder_tally(struct folder *folder, uint32_t source)
{
	if (source >= folder->run.source_count || folder->tally_of[source] == NO_INDEX)
		return NULL;
	return &current_run(folder)->tallies.items[folder->tally_of[source]];
}

static void enter_source(struct folder *folder, uint32_t source)
{
	struct description *description = &folder->run.profile->description;
	struct tally tally = { .event = description_add_event(description,
							      &folder->run.sources[source].event) };

	folder->tally_of[source] = current_run(folder)->tallies.count;
	vector_push(&current_run(folder)->tallies, tally);
}

static void count_held(struct folder *folder)
{
	size_t kept = 0;

	if (racing(folder))
		return;
	vector_for_each(held, &folder->held) {
		const struct tally *tally = folder_tally(folder, held->source);

		if (held->unnamed_process) {
			folder->held.items[kept++] = *held;
		} else if (tally) {
			held->context.event = tally->event;
			held->count.context = profile_context(folder->run.profile, &held->context);
			profile_count(folder->run.profile, &held->count);
			folder->samples++;
		}
	}
	folder->held.count = kept;
}

/* For the held samples of one process, or with NULL of all. */
static void assign_application(struct folder *folder, const struct process *process)
{
	vector_for_each(held, &folder->held) {
		if (!held->unnamed_process || (process && held->unnamed_process != process))
			continue;

		struct code_image *application = take(held->unnamed_process)->application;

		held->context.application = application
						    ? framer_image(&folder->framer, application)
						    : profile_image(folder->run.profile, IMAGE_TASK,
								    UNKNOWN_IMAGE, NULL);
	}
	count_held(folder);
}

static void on_application_known(void *context, struct process *process)
{
	assign_application(context, process);
}

static void on_process_ending(void *context, struct process *process)
{
	struct folder *folder = context;

	assign_application(folder, process);
	/* Its files may be rewritten from now on. */
	backlog_flush(&folder->backlog, &folder->framer);
	framer_name_file_frames(&folder->framer);
	framer_end_process(&folder->framer, process);
}

struct folder *folder_new(const struct folder_options *options, struct string_list *notes)
{
	struct folder *folder = xcalloc(1, sizeof(*folder));

	folder->options = *options;
	folder->loser = NO_INDEX;
	folder->tracker = tracker_new(&(struct tracker_options){
		.live = options->live,
		.origin = options->origin,
		.marks_exec = options->marks_exec,
		.monotonic = options->monotonic,
		.notes = notes,
		.application_known = on_application_known,
		.process_ending = on_process_ending,
		.context = folder,
	});
	folder->framer = (struct framer){ .tracker = folder->tracker,
					  .notes = notes,
					  .vmlinux = options->vmlinux,
					  .live = options->live,
					  .origin = options->origin };
	folder->stacker = (struct stacker){
		.framer = &folder->framer,
		.mode = options->stack_mode,
		.machine = options->machine,
		.register_mask = options->register_mask,
		.stack_ends = options->stack_ends,
		.monotonic = options->monotonic,
	};
	return folder;
}

void folder_free(struct folder *folder)
{
	if (!folder)
		return;
	backlog_clear(&folder->backlog, &folder->framer);
	stacker_clear(&folder->stacker);
	framer_clear(&folder->framer);
	tracker_free(folder->tracker);
	id_map_clear(&folder->contexts);
	id_map_clear(&folder->throttled_since);
	vector_clear(&folder->held);
	overlap_free(folder->overlap);
	free(folder->tally_of);
	free(folder);
}

struct tracker *folder_tracker(struct folder *folder)
{
	folder->streak.mapping = NULL; /* the caller may change it */
	return folder->tracker;
}

/* By the first event that follows CPU time, on every type of core and with any size of copy. */
static void start_overlap(struct folder *folder)
{
	const struct fold_source *first = NULL;

	overlap_free(take(folder->overlap));
	folder->overlap_sources = 0;
	for (uint32_t i = 0; folder->options.measures_overlap && i < folder->run.source_count;
	     i++) {
		const struct fold_source *source = &folder->run.sources[i];

		if (!first && source->interval_ns && !source->unused)
			first = source;
		if (first && source->interval_ns == first->interval_ns &&
		    strcmp(source->event.requested, first->event.requested) == 0)
			folder->overlap_sources |= UINT64_C(1) << i;
	}
	if (first)
		folder->overlap = overlap_new(first->interval_ns, first->event.is_clock);
}

static inline void measure_overlap(struct folder *folder, const struct record *sample)
{
	if (folder->overlap && folder->overlap_sources >> sample->source & 1)
		overlap_add(folder->overlap, sample->cpu, sample->time_ns);
}

void folder_begin_run(struct folder *folder, const struct fold_run *run)
{
	if (run->profile != folder->framer.profile)
		framer_start_afresh(&folder->framer, run->profile);
	folder->run = *run;
	folder->slice_ms = 1;
	folder->steady_samples = folder->quick_samples = 0;
	start_overlap(folder);
	id_map_clear(&folder->contexts);
	folder->tally_of = xreallocarray(folder->tally_of, run->source_count, sizeof(uint32_t));
	for (uint32_t source = 0; source < run->source_count; source++) {
		folder->tally_of[source] = NO_INDEX;
		if (run->sources[source].is_deeper_copy)
			folder->tally_of[source] = folder->tally_of[source - 1];
		else if (!run->sources[source].only_side_band && !run->sources[source].unused &&
			 !(racing(folder) &&
			   (source == run->race.steady || source == run->race.quick)))
			enter_source(folder, source);
	}
}

static void decide_race(struct folder *folder, bool quick_wins)
{
	struct fold_race *race = &folder->run.race;

	enter_source(folder, quick_wins ? race->quick : race->steady);
	folder->loser = quick_wins ? race->steady : race->quick;
	race->enough_samples = 0;
	count_held(folder);
}

/* Each task starts a full period, so the steady source would miss much of each of these. */
static bool has_short_tasks(struct folder *folder)
{
	const struct fold_source *steady = &folder->run.sources[folder->run.race.steady];
	const struct fold_source *quick = &folder->run.sources[folder->run.race.quick];
	struct run *run = current_run(folder);
	uint64_t cpu_ns = folder->quick_samples * quick->interval_ns;

	run->tasks += tracker_take_task_count(folder->tracker);
	if (quick->event.exclude_kernel)
		cpu_ns = MAX(cpu_ns, run->duration_ns);
	return steady->event.period && run->tasks >= MANY_TASKS &&
	       cpu_ns < run->tasks * FEW_PERIODS * steady->interval_ns;
}

uint32_t folder_take_loser(struct folder *folder)
{
	uint32_t loser = folder->loser;

	folder->loser = NO_INDEX;
	return loser;
}

bool folder_wants_larger_copies(const struct folder *folder)
{
	return folder->stacker.wants_larger_copies;
}

static uint64_t time_into_run(const struct folder *folder, uint64_t time_ns)
{
	return time_ns > folder->run.start_ns ? time_ns - folder->run.start_ns : 0;
}

static uint64_t slice_start_ms(struct folder *folder, uint64_t time_ns)
{
	uint64_t elapsed_ns = time_into_run(folder, time_ns);

	if (elapsed_ns >= folder->slice_ms * SLICE_LIMIT * NS_PER_MS)
		folder->slice_ms = slice_length_ms(elapsed_ns);
	return elapsed_ns / NS_PER_MS & ~(folder->slice_ms - 1);
}

/* All but the event and the application. */
static struct context describe_task(const struct folder *folder, const struct task *task,
				    const struct record *sample, enum stack_quality quality)
{
	bool by_thread = folder->options.separate_threads;

	return (struct context){
		.thread_name = string_pool_keep(&folder->run.profile->strings, task->name),
		.run = folder->run.profile->description.runs.count - 1,
		.quality = quality,
		.pid = by_thread ? sample->pid : NO_INDEX,
		.tid = by_thread ? sample->tid : NO_INDEX,
		.cpu = folder->options.separate_cpus ? sample->cpu : NO_INDEX,
	};
}

static uint32_t find_context(struct folder *folder, const struct task *task,
			     const struct record *sample, enum stack_quality quality)
{
	uint16_t cpu = folder->options.separate_cpus ? sample->cpu : 0;
	uint64_t key = (uint64_t)task->identity << 32 | (uint64_t)cpu << 16 | sample->source << 2 |
		       quality;
	const struct id_entry *known = id_map_find(&folder->contexts, key);

	if (known)
		return (uint32_t)known->number;

	struct context context = describe_task(folder, task, sample, quality);

	context.event = folder_tally(folder, sample->source)->event;
	context.application = framer_image(&folder->framer, task->process->application);

	uint32_t index = profile_context(folder->run.profile, &context);

	id_map_put(&folder->contexts, key)->number = index;
	return index;
}

/* A thread born while we were attaching has both its parent's events and its own. */
static bool is_second_copy(struct task *task, const struct record *sample)
{
	struct id_entry *first =
		id_map_put(&task->event_ids, (uint64_t)sample->source << 32 | sample->cpu);

	if (!first->number)
		first->number = sample->id;
	return first->number != sample->id;
}

static bool is_wanted(struct folder *folder, const struct record *sample)
{
	const struct fold_source *source = &folder->run.sources[sample->source];
	bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

	return !(in_user ? source->drop_user : source->drop_kernel) &&
	       (racing(folder) || folder_tally(folder, sample->source));
}

static void hold(struct folder *folder, struct task *task, const struct record *sample,
		 const struct count *count, enum stack_quality quality)
{
	struct held_sample held = { .count = *count,
				    .context = describe_task(folder, task, sample, quality),
				    .source = sample->source };

	if (task->process->application)
		held.context.application =
			framer_image(&folder->framer, task->process->application);
	else
		held.unnamed_process = task->process;
	vector_push(&folder->held, held);
	if (!racing(folder))
		return;
	/* Short tasks get until the first checkpoint to show that they are the rule. */
	if (sample->source == folder->run.race.quick)
		folder->quick_samples++;
	else if (++folder->steady_samples >= folder->run.race.enough_samples &&
		 !has_short_tasks(folder))
		decide_race(folder, false);
}

static struct count count_of(struct folder *folder, const struct record *sample, uint32_t callers)
{
	return (struct count){
		.callers = callers,
		.slice_start_ms = slice_start_ms(folder, sample->time_ns),
		.samples = 1,
		.weight = sample->sample.period ?: folder->run.sources[sample->source].period,
	};
}

static void take_sample(struct folder *folder, const struct record *sample)
{
	if (sample->source >= folder->run.source_count || !is_wanted(folder, sample))
		return;

	struct task *task = tracker_task(folder->tracker, sample);

	if (folder->options.may_sample_twice && is_second_copy(task, sample))
		return;
	measure_overlap(folder, sample);

	struct placed_sample placed =
		stacker_place(&folder->stacker, task, sample, &folder->run.sources[sample->source]);
	struct count count = count_of(folder, sample, placed.callers);

	if (racing(folder) || !task->process->application) {
		count.frame = leaf_frame(&folder->framer, placed.leaf);
		hold(folder, task, sample, &count, placed.quality);
		return;
	}
	count.context = find_context(folder, task, sample, placed.quality);
	backlog_add(&folder->backlog, &folder->framer, &placed.leaf, &count);
	folder->samples++;
	if (placed.quality == STACK_FLAT)
		folder->streak = (struct streak){ placed.mapping, sample->id,  sample->source,
						  sample->tid,	  sample->cpu, count.context };
}

/* False if the record breaks it. */
static bool continue_streak(struct folder *folder, const struct record *sample)
{
	const struct streak *streak = &folder->streak;
	const struct mapping *mapping = streak->mapping;

	if (!mapping || sample->type != PERF_RECORD_SAMPLE ||
	    (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    sample->tid != streak->tid || sample->id != streak->id ||
	    sample->source != streak->source || sample->cpu != streak->cpu ||
	    sample->sample.ip < mapping->start || sample->sample.ip >= mapping->end)
		return false;

	struct count count = count_of(folder, sample, STACK_ROOT);
	struct leaf leaf = { .image = mapping->image,
			     .file_offset =
				     sample->sample.ip - mapping->start + mapping->file_offset };

	count.context = streak->context;
	measure_overlap(folder, sample);
	backlog_add(&folder->backlog, &folder->framer, &leaf, &count);
	folder->samples++;
	return true;
}

static void take_loss(struct folder *folder, const struct record *loss)
{
	/* The quick event's samples would have holes, and the steady one's must be counted. */
	if (racing(folder))
		decide_race(folder, false);

	struct tally *tally = folder_tally(folder, loss->source);
	const struct fold_source *source =
		loss->source < folder->run.source_count ? &folder->run.sources[loss->source] : NULL;

	if (tally)
		tally->lost_samples += loss->lost;
	if (loss->type == PERF_RECORD_LOST &&
	    (!source || source->only_side_band || source->shares_ring)) {
		current_run(folder)->lost_mappings += loss->lost;
		tracker_note_loss(folder->tracker);
	}
}

static void take_throttle(struct folder *folder, const struct record *record)
{
	if (racing(folder))
		decide_race(folder, false);

	struct tally *tally = folder_tally(folder, record->source);
	const struct id_entry *since = id_map_find(&folder->throttled_since, record->stream_id);

	if (!tally)
		return;
	if (record->type == PERF_RECORD_THROTTLE) {
		tally->throttles++;
		id_map_put(&folder->throttled_since, record->stream_id)->number = record->time_ns;
	} else if (since) {
		/* The next timer tick ends it, but a task that is asleep by then says so only
		 * later. */
		tally->throttled_ns += MIN(record->time_ns - since->number, LONGEST_TICK_NS);
		id_map_remove(&folder->throttled_since, record->stream_id);
	}
}

static void take_mapping(struct folder *folder, const struct record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL)
		framer_change_kernel(&folder->framer, record);
	else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		tracker_apply(folder->tracker, record);
}

void folder_take(struct folder *folder, const struct record *record)
{
	struct run *run = current_run(folder);

	if (!folder->run.start_ns)
		folder->run.start_ns = record->time_ns;
	run->duration_ns = MAX(run->duration_ns, time_into_run(folder, record->time_ns));
	if (continue_streak(folder, record))
		return;
	folder->streak.mapping = NULL;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(folder, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		take_loss(folder, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(folder, record);
		break;
	case PERF_RECORD_MMAP:
		take_mapping(folder, record);
		break;
	case RECORD_KSYMBOL:
		framer_change_kernel(&folder->framer, record);
		break;
	default:
		tracker_apply(folder->tracker, record);
		break;
	}
}

void folder_settle(struct folder *folder, enum settlement reason)
{
	folder->streak.mapping = NULL;
	backlog_flush(&folder->backlog, &folder->framer);
	if (racing(folder))
		decide_race(folder,
			    has_short_tasks(folder) ||
				    (reason == SETTLE_RUN &&
				     folder->steady_samples < folder->run.race.enough_samples));
	if (folder->overlap)
		current_run(folder)->overlap_ns = overlap_ns(folder->overlap);
	/* An exec that is under way can wait for the next checkpoint. */
	if (reason != SETTLE_CHECKPOINT || folder->held.count > MOST_HELD)
		assign_application(folder, NULL);
	framer_name_file_frames(&folder->framer);
	framer_name_generated(&folder->framer);
	framer_check_kernel(&folder->framer);
	tracker_trim(folder->tracker);
	current_run(folder)->tasks += tracker_take_task_count(folder->tracker);
	id_map_clear(&folder->contexts);
	if (folder->throttled_since.entries.count > MOST_THROTTLED)
		id_map_clear(&folder->throttled_since);
}

void folder_forget_tables(struct folder *folder)
{
	framer_start_afresh(&folder->framer, folder->run.profile);
}

bool folder_follows_generated_code(const struct folder *folder)
{
	return folder->framer.generated.entries.count;
}

uint64_t folder_sample_count(const struct folder *folder)
{
	return folder->samples;
}
