#include "xperf/collect/fold/aggregator.h"

#include "overlap.h"
#include "stack_builder.h"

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
struct last_mapping {
	const struct mapping *mapping; /* NULL if there is none */
	uint64_t id;
	uint32_t source;
	uint32_t tid;
	uint32_t cpu;
	uint32_t context;
};

struct aggregator {
	struct aggregator_options options;
	struct tracker *tracker;
	struct frame_resolver resolver;
	struct stack_builder stack_builder;
	struct batch batch;
	struct last_mapping last;

	struct fold_run run;
	uint32_t *tally_of; /* for each source: an index into the run's tallies, or NO_INDEX */
	uint64_t slice_ms;
	uint64_t steady_samples;
	uint64_t quick_samples;
	struct overlap *overlap; /* may be NULL */
	uint64_t overlap_sources; /* a bit for each whose samples it takes */
	uint32_t loser;
	uint64_t runs;
	uint64_t samples;
	struct id_map contexts; /* a shortcut to those used since the last checkpoint */
	struct id_map throttled_since; /* by stream id */
	VECTOR(struct held_sample) held;
};

static struct run *current_run(struct aggregator *aggregator)
{
	return vector_last(&aggregator->run.profile->description.runs);
}

static bool racing(const struct aggregator *aggregator)
{
	return aggregator->run.race.enough_samples;
}

struct tally *aggregator_tally(struct aggregator *aggregator, uint32_t source)
{
	if (source >= aggregator->run.source_count || aggregator->tally_of[source] == NO_INDEX)
		return NULL;
	return &current_run(aggregator)->tallies.items[aggregator->tally_of[source]];
}

static void enter_source(struct aggregator *aggregator, uint32_t source)
{
	struct description *description = &aggregator->run.profile->description;
	struct tally tally = { .event = description_add_event(
				       description, &aggregator->run.sources[source].event) };

	aggregator->tally_of[source] = current_run(aggregator)->tallies.count;
	vector_push(&current_run(aggregator)->tallies, tally);
}

static void count_held(struct aggregator *aggregator)
{
	size_t kept = 0;

	if (racing(aggregator))
		return;
	vector_for_each(held, &aggregator->held) {
		const struct tally *tally = aggregator_tally(aggregator, held->source);

		if (held->unnamed_process) {
			aggregator->held.items[kept++] = *held;
		} else if (tally) {
			held->context.event = tally->event;
			held->count.context =
				profile_context(aggregator->run.profile, &held->context);
			profile_count(aggregator->run.profile, &held->count);
			aggregator->samples++;
		}
	}
	aggregator->held.count = kept;
}

/* For the held samples of one process, or with NULL of all. */
static void assign_application(struct aggregator *aggregator, const struct process *process)
{
	vector_for_each(held, &aggregator->held) {
		if (!held->unnamed_process || (process && held->unnamed_process != process))
			continue;

		struct code_image *application = take(held->unnamed_process)->application;

		held->context.application =
			application ? frame_resolver_image(&aggregator->resolver, application)
				    : profile_image(aggregator->run.profile, IMAGE_TASK,
						    UNKNOWN_IMAGE, NULL);
	}
	count_held(aggregator);
}

static void on_application_known(void *context, struct process *process)
{
	assign_application(context, process);
}

static void on_process_ending(void *context, struct process *process)
{
	struct aggregator *aggregator = context;

	assign_application(aggregator, process);
	/* Its files may be rewritten from now on. */
	batch_flush(&aggregator->batch, &aggregator->resolver);
	frame_resolver_name_file_frames(&aggregator->resolver);
	frame_resolver_end_process(&aggregator->resolver, process);
}

struct aggregator *aggregator_new(const struct aggregator_options *options,
				  struct string_list *notes)
{
	struct aggregator *aggregator = xcalloc(1, sizeof(*aggregator));

	aggregator->options = *options;
	aggregator->loser = NO_INDEX;
	aggregator->tracker = tracker_new(&(struct tracker_options){
		.live = options->live,
		.origin = options->origin,
		.marks_exec = options->marks_exec,
		.monotonic = options->monotonic,
		.notes = notes,
		.application_known = on_application_known,
		.process_ending = on_process_ending,
		.context = aggregator,
	});
	aggregator->resolver = (struct frame_resolver){ .tracker = aggregator->tracker,
							.notes = notes,
							.vmlinux = options->vmlinux,
							.live = options->live,
							.origin = options->origin };
	aggregator->stack_builder = (struct stack_builder){
		.resolver = &aggregator->resolver,
		.mode = options->stack_mode,
		.machine = options->machine,
		.register_mask = options->register_mask,
		.stack_ends = options->stack_ends,
		.monotonic = options->monotonic,
	};
	return aggregator;
}

void aggregator_free(struct aggregator *aggregator)
{
	if (!aggregator)
		return;
	batch_clear(&aggregator->batch, &aggregator->resolver);
	stack_builder_clear(&aggregator->stack_builder);
	frame_resolver_clear(&aggregator->resolver);
	tracker_free(aggregator->tracker);
	id_map_clear(&aggregator->contexts);
	id_map_clear(&aggregator->throttled_since);
	vector_clear(&aggregator->held);
	overlap_free(aggregator->overlap);
	free(aggregator->tally_of);
	free(aggregator);
}

struct tracker *aggregator_tracker(struct aggregator *aggregator)
{
	aggregator->last.mapping = NULL; /* the caller may change it */
	return aggregator->tracker;
}

/* By the first event that follows CPU time, on every type of core and with any size of copy. */
static void start_overlap(struct aggregator *aggregator)
{
	const struct fold_source *first = NULL;

	overlap_free(take(aggregator->overlap));
	aggregator->overlap_sources = 0;
	for (uint32_t i = 0;
	     aggregator->options.measures_overlap && i < aggregator->run.source_count; i++) {
		const struct fold_source *source = &aggregator->run.sources[i];

		if (!first && source->interval_ns && !source->unused)
			first = source;
		if (first && source->interval_ns == first->interval_ns &&
		    strcmp(source->event.requested, first->event.requested) == 0)
			aggregator->overlap_sources |= UINT64_C(1) << i;
	}
	if (first)
		aggregator->overlap =
			overlap_new(first->interval_ns, event_is_cpu_timer(&first->event));
}

static inline void measure_overlap(struct aggregator *aggregator, const struct record *sample)
{
	if (aggregator->overlap && aggregator->overlap_sources >> sample->source & 1)
		overlap_add(aggregator->overlap, sample->cpu, sample->time_ns);
}

void aggregator_begin_run(struct aggregator *aggregator, const struct fold_run *run)
{
	if (run->profile != aggregator->resolver.profile)
		frame_resolver_start_afresh(&aggregator->resolver, run->profile);
	aggregator->run = *run;
	aggregator->runs++;
	aggregator->slice_ms = 1;
	aggregator->steady_samples = aggregator->quick_samples = 0;
	start_overlap(aggregator);
	id_map_clear(&aggregator->contexts);
	aggregator->tally_of =
		xreallocarray(aggregator->tally_of, run->source_count, sizeof(uint32_t));
	for (uint32_t source = 0; source < run->source_count; source++) {
		aggregator->tally_of[source] = NO_INDEX;
		if (run->sources[source].is_deeper_copy)
			aggregator->tally_of[source] = aggregator->tally_of[source - 1];
		else if (!run->sources[source].only_side_band && !run->sources[source].unused &&
			 !(racing(aggregator) &&
			   (source == run->race.steady || source == run->race.quick)))
			enter_source(aggregator, source);
	}
}

static void decide_race(struct aggregator *aggregator, bool quick_wins)
{
	struct fold_race *race = &aggregator->run.race;

	enter_source(aggregator, quick_wins ? race->quick : race->steady);
	aggregator->loser = quick_wins ? race->steady : race->quick;
	race->enough_samples = 0;
	count_held(aggregator);
}

/* Each task starts a full period, so the steady source would miss much of each of these. */
static bool has_short_tasks(struct aggregator *aggregator)
{
	const struct fold_source *steady = &aggregator->run.sources[aggregator->run.race.steady];
	const struct fold_source *quick = &aggregator->run.sources[aggregator->run.race.quick];
	struct run *run = current_run(aggregator);
	uint64_t cpu_ns = aggregator->quick_samples * quick->interval_ns;

	run->tasks += tracker_take_task_count(aggregator->tracker);
	if (quick->event.exclude_kernel)
		cpu_ns = MAX(cpu_ns, run->duration_ns);
	return steady->event.period && run->tasks >= MANY_TASKS &&
	       cpu_ns < run->tasks * FEW_PERIODS * steady->interval_ns;
}

uint32_t aggregator_take_loser(struct aggregator *aggregator)
{
	uint32_t loser = aggregator->loser;

	aggregator->loser = NO_INDEX;
	return loser;
}

bool aggregator_wants_larger_copies(const struct aggregator *aggregator)
{
	return aggregator->stack_builder.wants_larger_copies;
}

static uint64_t time_into_run(const struct aggregator *aggregator, uint64_t time_ns)
{
	return time_ns > aggregator->run.start_ns ? time_ns - aggregator->run.start_ns : 0;
}

static uint64_t slice_start_ms(struct aggregator *aggregator, uint64_t time_ns)
{
	uint64_t elapsed_ns = time_into_run(aggregator, time_ns);

	if (elapsed_ns >= aggregator->slice_ms * SLICE_LIMIT * NS_PER_MS)
		aggregator->slice_ms = slice_length_ms(elapsed_ns);
	return elapsed_ns / NS_PER_MS & ~(aggregator->slice_ms - 1);
}

/* All but the event and the application. */
static struct context describe_task(const struct aggregator *aggregator, const struct task *task,
				    const struct record *sample, enum stack_quality quality)
{
	bool by_thread = aggregator->options.separate_threads;

	return (struct context){
		.thread_name = string_pool_keep(&aggregator->run.profile->strings, task->name),
		.run = aggregator->run.profile->description.runs.count - 1,
		.quality = quality,
		.pid = by_thread ? sample->pid : NO_INDEX,
		.tid = by_thread ? sample->tid : NO_INDEX,
		.cpu = aggregator->options.separate_cpus ? sample->cpu : NO_INDEX,
	};
}

static uint32_t find_context(struct aggregator *aggregator, const struct task *task,
			     const struct record *sample, enum stack_quality quality)
{
	uint16_t cpu = aggregator->options.separate_cpus ? sample->cpu : 0;
	uint64_t key = (uint64_t)task->identity << 32 | (uint64_t)cpu << 16 | sample->source << 2 |
		       quality;
	const struct id_entry *known = id_map_find(&aggregator->contexts, key);

	if (known)
		return (uint32_t)known->number;

	struct context context = describe_task(aggregator, task, sample, quality);

	context.event = aggregator_tally(aggregator, sample->source)->event;
	context.application =
		frame_resolver_image(&aggregator->resolver, task->process->application);

	uint32_t index = profile_context(aggregator->run.profile, &context);

	id_map_put(&aggregator->contexts, key)->number = index;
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

static bool is_wanted(struct aggregator *aggregator, const struct record *sample)
{
	const struct fold_source *source = &aggregator->run.sources[sample->source];
	bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

	return !(in_user ? source->drop_user : source->drop_kernel) &&
	       (racing(aggregator) || aggregator_tally(aggregator, sample->source));
}

static void hold(struct aggregator *aggregator, struct task *task, const struct record *sample,
		 const struct count *count, enum stack_quality quality)
{
	struct held_sample held = { .count = *count,
				    .context = describe_task(aggregator, task, sample, quality),
				    .source = sample->source };

	if (task->process->application)
		held.context.application =
			frame_resolver_image(&aggregator->resolver, task->process->application);
	else
		held.unnamed_process = task->process;
	vector_push(&aggregator->held, held);
	if (!racing(aggregator))
		return;
	/* Short tasks get until the first checkpoint to show that they are the rule. */
	if (sample->source == aggregator->run.race.quick)
		aggregator->quick_samples++;
	else if (++aggregator->steady_samples >= aggregator->run.race.enough_samples &&
		 !has_short_tasks(aggregator))
		decide_race(aggregator, false);
}

static struct count count_of(struct aggregator *aggregator, const struct record *sample,
			     uint32_t callers)
{
	return (struct count){
		.callers = callers,
		.slice_start_ms = slice_start_ms(aggregator, sample->time_ns),
		.samples = 1,
		.weight = sample->sample.period ?: aggregator->run.sources[sample->source].period,
	};
}

static void take_sample(struct aggregator *aggregator, const struct record *sample)
{
	if (sample->source >= aggregator->run.source_count || !is_wanted(aggregator, sample))
		return;

	struct task *task = tracker_task(aggregator->tracker, sample);

	if (aggregator->options.may_sample_twice && is_second_copy(task, sample))
		return;
	measure_overlap(aggregator, sample);
	current_run(aggregator)->sampled_tasks += task->sampled_in_run != aggregator->runs;
	task->sampled_in_run = aggregator->runs;

	struct placed_sample placed = stack_builder_place(&aggregator->stack_builder, task, sample,
							  &aggregator->run.sources[sample->source]);
	struct count count = count_of(aggregator, sample, placed.callers);

	if (racing(aggregator) || !task->process->application) {
		count.frame = leaf_frame(&aggregator->resolver, placed.leaf);
		hold(aggregator, task, sample, &count, placed.quality);
		return;
	}
	count.context = find_context(aggregator, task, sample, placed.quality);
	batch_add(&aggregator->batch, &aggregator->resolver, &placed.leaf, &count);
	aggregator->samples++;
	if (placed.quality == STACK_FLAT)
		aggregator->last =
			(struct last_mapping){ placed.mapping, sample->id,  sample->source,
					       sample->tid,    sample->cpu, count.context };
}

/* False if the record breaks it. */
static bool count_in_last_mapping(struct aggregator *aggregator, const struct record *sample)
{
	const struct last_mapping *last = &aggregator->last;
	const struct mapping *mapping = last->mapping;

	if (!mapping || sample->type != PERF_RECORD_SAMPLE ||
	    (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER ||
	    sample->tid != last->tid || sample->id != last->id || sample->source != last->source ||
	    sample->cpu != last->cpu || sample->sample.ip < mapping->start ||
	    sample->sample.ip >= mapping->end)
		return false;

	struct count count = count_of(aggregator, sample, STACK_ROOT);
	struct leaf leaf = { .image = mapping->image,
			     .file_offset =
				     sample->sample.ip - mapping->start + mapping->file_offset };

	count.context = last->context;
	measure_overlap(aggregator, sample);
	batch_add(&aggregator->batch, &aggregator->resolver, &leaf, &count);
	aggregator->samples++;
	return true;
}

static void take_loss(struct aggregator *aggregator, const struct record *loss)
{
	/* The quick event's samples would have holes, and the steady one's must be counted. */
	if (racing(aggregator))
		decide_race(aggregator, false);

	struct tally *tally = aggregator_tally(aggregator, loss->source);
	const struct fold_source *source = loss->source < aggregator->run.source_count
						   ? &aggregator->run.sources[loss->source]
						   : NULL;

	if (tally)
		tally->lost_samples += loss->lost;
	if (loss->type == PERF_RECORD_LOST &&
	    (!source || source->only_side_band || source->shares_ring)) {
		current_run(aggregator)->lost_mappings += loss->lost;
		tracker_note_loss(aggregator->tracker);
	}
}

static void take_throttle(struct aggregator *aggregator, const struct record *record)
{
	if (racing(aggregator))
		decide_race(aggregator, false);

	struct tally *tally = aggregator_tally(aggregator, record->source);
	const struct id_entry *since = id_map_find(&aggregator->throttled_since, record->stream_id);

	if (!tally)
		return;
	if (record->type == PERF_RECORD_THROTTLE) {
		tally->throttles++;
		id_map_put(&aggregator->throttled_since, record->stream_id)->number =
			record->time_ns;
	} else if (since) {
		/* The next timer tick ends it, but a task that is asleep by then says so only
		 * later. */
		tally->throttled_ns += MIN(record->time_ns - since->number, LONGEST_TICK_NS);
		id_map_remove(&aggregator->throttled_since, record->stream_id);
	}
}

static void take_mapping(struct aggregator *aggregator, const struct record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL)
		frame_resolver_change_kernel(&aggregator->resolver, record);
	else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		tracker_apply(aggregator->tracker, record);
}

void aggregator_take(struct aggregator *aggregator, const struct record *record)
{
	struct run *run = current_run(aggregator);

	if (!aggregator->run.start_ns)
		aggregator->run.start_ns = record->time_ns;
	run->duration_ns = MAX(run->duration_ns, time_into_run(aggregator, record->time_ns));
	if (count_in_last_mapping(aggregator, record))
		return;
	aggregator->last.mapping = NULL;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(aggregator, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		take_loss(aggregator, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(aggregator, record);
		break;
	case PERF_RECORD_MMAP:
		take_mapping(aggregator, record);
		break;
	case RECORD_KSYMBOL:
		frame_resolver_change_kernel(&aggregator->resolver, record);
		break;
	default:
		tracker_apply(aggregator->tracker, record);
		break;
	}
}

void aggregator_flush(struct aggregator *aggregator, enum flush_reason reason)
{
	aggregator->last.mapping = NULL;
	batch_flush(&aggregator->batch, &aggregator->resolver);
	if (racing(aggregator))
		decide_race(aggregator, has_short_tasks(aggregator) ||
						(reason == FLUSH_RUN &&
						 aggregator->steady_samples <
							 aggregator->run.race.enough_samples));
	if (aggregator->overlap)
		current_run(aggregator)->overlap_ns = overlap_ns(aggregator->overlap);
	/* An exec that is under way can wait for the next checkpoint. */
	if (reason != FLUSH_CHECKPOINT || aggregator->held.count > MOST_HELD)
		assign_application(aggregator, NULL);
	frame_resolver_name_file_frames(&aggregator->resolver);
	frame_resolver_name_generated(&aggregator->resolver);
	frame_resolver_check_kernel(&aggregator->resolver);
	tracker_trim(aggregator->tracker);
	current_run(aggregator)->tasks += tracker_take_task_count(aggregator->tracker);
	id_map_clear(&aggregator->contexts);
	if (aggregator->throttled_since.entries.count > MOST_THROTTLED)
		id_map_clear(&aggregator->throttled_since);
}

void aggregator_forget_tables(struct aggregator *aggregator)
{
	frame_resolver_start_afresh(&aggregator->resolver, aggregator->run.profile);
}

bool aggregator_follows_generated_code(const struct aggregator *aggregator)
{
	return aggregator->resolver.generated.entries.count;
}

uint64_t aggregator_sample_count(const struct aggregator *aggregator)
{
	return aggregator->samples;
}
