#include "xperf/collect/fold/aggregator.h"

#include "batch.h"
#include "stack_builder.h"
#include "task_times.h"
#include "xperf/collect/runtime/runtimes.h"

enum {
	MOST_HELD = 65536 /* a recording from a file may never say what a process runs */
};

/* A sample that cannot be counted yet: its process is in the middle of an exec, or its event is a
 * candidate. */
struct held_sample {
	struct count count;
	struct context context;
	struct doubt_count doubt;
	uint32_t event;
	struct process *unnamed_process; /* until its application is known */
};

struct run_event {
	const struct profile_event *candidate; /* until one of them is chosen */
	uint32_t tally; /* an index into the run's, or NO_INDEX */
};

struct aggregator {
	struct aggregator_options options;
	struct tracker *tracker;
	struct frame_resolver *resolver;
	struct runtimes *runtimes;
	struct stack_builder stack_builder;
	struct batch batch;
	uint64_t samples;
	uint64_t runs;

	/* Of the present run. */
	struct profile *profile;
	uint64_t start_ns;
	uint64_t slice_ms;
	VECTOR(struct run_event) events;
	struct id_map contexts; /* a shortcut to those used since the last flush */
	VECTOR(struct held_sample) held;
	struct task_times task_times; /* since the last flush */
};

struct run *aggregator_run(struct aggregator *aggregator)
{
	return vector_last(&aggregator->profile->description.runs);
}

struct tally *aggregator_tally(struct aggregator *aggregator, uint32_t event)
{
	if (event >= aggregator->events.count || aggregator->events.items[event].tally == NO_INDEX)
		return NULL;
	return &aggregator_run(aggregator)->tallies.items[aggregator->events.items[event].tally];
}

static void count_doubt(struct aggregator *aggregator, struct doubt_count doubt)
{
	if (doubt.doubt != DOUBT_NONE && doubt.samples)
		description_count_doubt(&aggregator->profile->description,
					aggregator_run(aggregator)->recording, doubt);
}

static void count_held(struct aggregator *aggregator)
{
	size_t kept = 0;

	vector_for_each(held, &aggregator->held) {
		const struct tally *tally = aggregator_tally(aggregator, held->event);

		if (held->unnamed_process || aggregator->events.items[held->event].candidate) {
			aggregator->held.items[kept++] = *held;
		} else if (tally) {
			held->context.event = tally->event;
			held->count.context = profile_context(aggregator->profile, &held->context);
			profile_count(aggregator->profile, &held->count);
			count_doubt(aggregator, held->doubt);
			aggregator->samples += held->count.samples;
		}
	}
	aggregator->held.count = kept;
}

/* For the held samples of one process, or with NULL of all. */
static void assign_application(struct aggregator *aggregator, const struct process *process)
{
	bool has_assigned = false;

	vector_for_each(held, &aggregator->held) {
		if (!held->unnamed_process || (process && held->unnamed_process != process))
			continue;

		struct code_image *application = take(held->unnamed_process)->application;

		held->context.application =
			application ? frame_resolver_image(aggregator->resolver, application)
				    : profile_image(aggregator->profile, IMAGE_TASK, UNKNOWN_IMAGE,
						    NULL);
		has_assigned = true;
	}
	if (has_assigned)
		count_held(aggregator);
}

static void on_mapped(void *context, struct process *process, const struct new_mapping *mapping)
{
	runtimes_see_mapping(((struct aggregator *)context)->runtimes, process, mapping);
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
	batch_flush(&aggregator->batch, aggregator->resolver);
	frame_resolver_name_file_frames(aggregator->resolver);
	runtimes_end_process(aggregator->runtimes, process);
}

static void on_forked(void *context, struct process *child, struct process *parent,
		      uint64_t time_ns)
{
	runtimes_see_fork(((struct aggregator *)context)->runtimes, child, parent, time_ns);
}

static void on_process_forgotten(void *context, struct process *process)
{
	runtimes_forget_process(((struct aggregator *)context)->runtimes, process);
}

struct aggregator *aggregator_new(const struct aggregator_options *options,
				  struct string_list *notes)
{
	struct aggregator *aggregator = xcalloc(1, sizeof(*aggregator));

	aggregator->options = *options;
	aggregator->tracker = tracker_new(&(struct tracker_options){
		.live = options->live,
		.origin = options->origin,
		.marks_exec = options->marks_exec,
		.monotonic = options->monotonic,
		.notes = notes,
		.mapped = on_mapped,
		.forked = on_forked,
		.application_known = on_application_known,
		.process_ending = on_process_ending,
		.process_forgotten = on_process_forgotten,
		.context = aggregator,
	});
	aggregator->resolver = frame_resolver_new(aggregator->tracker, options->vmlinux, notes);
	aggregator->runtimes = runtimes_new(aggregator->resolver, options->native_frames_only);
	return aggregator;
}

void aggregator_free(struct aggregator *aggregator)
{
	if (!aggregator)
		return;
	batch_clear(&aggregator->batch, aggregator->resolver);
	stack_builder_clear(&aggregator->stack_builder);
	runtimes_free(aggregator->runtimes);
	frame_resolver_free(aggregator->resolver);
	tracker_free(aggregator->tracker);
	id_map_clear(&aggregator->contexts);
	vector_clear(&aggregator->events);
	vector_clear(&aggregator->held);
	task_times_clear(&aggregator->task_times);
	free(aggregator);
}

struct profile *aggregator_profile(struct aggregator *aggregator)
{
	return aggregator->profile;
}

struct tracker *aggregator_tracker(struct aggregator *aggregator)
{
	return aggregator->tracker;
}

struct frame_resolver *aggregator_resolver(struct aggregator *aggregator)
{
	return aggregator->resolver;
}

void aggregator_begin_run(struct aggregator *aggregator, struct profile *profile, uint64_t start_ns)
{
	if (profile != aggregator->profile)
		frame_resolver_start_afresh(aggregator->resolver, profile);
	aggregator->runs++;
	aggregator->profile = profile;
	aggregator->start_ns = start_ns;
	aggregator->slice_ms = 1;
	aggregator->events.count = 0;
	id_map_clear(&aggregator->contexts);
}

static uint32_t add_tally(struct aggregator *aggregator, const struct profile_event *event)
{
	struct run *run = aggregator_run(aggregator);

	vector_push(&run->tallies,
		    { .event = description_add_event(&aggregator->profile->description, event) });
	return run->tallies.count - 1;
}

uint32_t aggregator_add_event(struct aggregator *aggregator, const struct profile_event *event)
{
	vector_push(&aggregator->events, { .tally = add_tally(aggregator, event) });
	return aggregator->events.count - 1;
}

uint32_t aggregator_add_candidate(struct aggregator *aggregator, const struct profile_event *event)
{
	vector_push(&aggregator->events, { .candidate = event, .tally = NO_INDEX });
	return aggregator->events.count - 1;
}

void aggregator_choose(struct aggregator *aggregator, uint32_t event)
{
	struct run_event *chosen = &aggregator->events.items[event];

	chosen->tally = add_tally(aggregator, chosen->candidate);
	vector_for_each(each, &aggregator->events)
		each->candidate = NULL;
	count_held(aggregator);
}

static uint64_t time_into_run(const struct aggregator *aggregator, uint64_t time_ns)
{
	return time_ns > aggregator->start_ns ? time_ns - aggregator->start_ns : 0;
}

void aggregator_advance(struct aggregator *aggregator, uint64_t time_ns)
{
	struct run *run = aggregator_run(aggregator);

	if (!aggregator->start_ns)
		aggregator->start_ns = time_ns;
	run->duration_ns = MAX(run->duration_ns, time_into_run(aggregator, time_ns));
}

static uint64_t slice_start_ms(struct aggregator *aggregator, uint64_t time_ns)
{
	uint64_t elapsed_ns = time_into_run(aggregator, time_ns);

	if (elapsed_ns >= aggregator->slice_ms * SLICE_LIMIT * NS_PER_MS)
		aggregator->slice_ms = slice_length_ms(elapsed_ns);
	return elapsed_ns / NS_PER_MS & ~(aggregator->slice_ms - 1);
}

/* All but the event and the application. */
static struct context describe_task(const struct aggregator *aggregator,
				    const struct sample *sample)
{
	bool by_thread = aggregator->options.separate_threads;

	return (struct context){
		.thread_name = string_pool_keep(&aggregator->profile->strings, sample->task->name),
		.run = aggregator->profile->description.runs.count - 1,
		.quality = sample_quality(sample),
		.labels = sample->labels,
		.pid = by_thread ? sample->task->process->pid : NO_INDEX,
		.tid = by_thread ? sample->task->tid : NO_INDEX,
		.cpu = aggregator->options.separate_cpus ? sample->cpu : NO_INDEX,
	};
}

static uint32_t find_context(struct aggregator *aggregator, const struct sample *sample)
{
	uint16_t cpu = aggregator->options.separate_cpus ? sample->cpu : 0;
	uint64_t key = (uint64_t)sample->task->identity << 32 | (uint64_t)cpu << 16 |
		       sample->event << 2 | sample_quality(sample);

	if (sample->labels != NO_LABELS)
		key = hash_mix(hash_mix(0, key), sample->labels);

	const struct id_entry *known = id_map_find(&aggregator->contexts, key);

	if (known)
		return (uint32_t)known->number;

	struct context context = describe_task(aggregator, sample);

	context.event = aggregator_tally(aggregator, sample->event)->event;
	context.application =
		frame_resolver_image(aggregator->resolver, sample->task->process->application);

	uint32_t index = profile_context(aggregator->profile, &context);

	id_map_put(&aggregator->contexts, key)->number = index;
	return index;
}

static void hold(struct aggregator *aggregator, const struct sample *sample, struct count count,
		 struct doubt_count doubt)
{
	struct process *process = sample->task->process;
	struct held_sample held = { .count = count,
				    .context = describe_task(aggregator, sample),
				    .doubt = doubt,
				    .event = sample->event };

	held.count.frame = frame_resolver_frame(aggregator->resolver, sample->frames->items);
	held.doubt.place = string_pool_keep(&aggregator->profile->strings, doubt.place);
	if (process->application)
		held.context.application =
			frame_resolver_image(aggregator->resolver, process->application);
	else
		held.unnamed_process = process;
	vector_push(&aggregator->held, held);
}

static uint32_t add_count(struct aggregator *aggregator, const struct sample *sample,
			  struct count count, const char *doubted_place)
{
	struct doubt_count doubt = { sample->doubt, doubted_place ?: "", count.samples };

	if (aggregator->events.items[sample->event].candidate ||
	    !sample->task->process->application) {
		hold(aggregator, sample, count, doubt);
		return NO_INDEX;
	}
	count.context = find_context(aggregator, sample);
	batch_add(&aggregator->batch, aggregator->resolver, sample->frames->items, &count);
	count_doubt(aggregator, doubt);
	aggregator->samples += count.samples;
	return count.context;
}

static uint64_t part_of(uint64_t whole, double share)
{
	return MIN((uint64_t)((double)whole * share), whole);
}

/* A sample that spans several slices gives each its part. Leaves `last` with what is left. */
static void spread_over_earlier_slices(struct aggregator *aggregator, const struct sample *sample,
				       struct count *last, const char *doubted_place)
{
	uint64_t end_ns = time_into_run(aggregator, sample->time_ns);
	uint64_t begin_ns = end_ns - MIN(sample->span_ns, end_ns);
	const struct count whole = *last;

	for (uint64_t start_ms = begin_ns / NS_PER_MS & ~(aggregator->slice_ms - 1);
	     start_ms < last->slice_start_ms; start_ms += aggregator->slice_ms) {
		uint64_t so_far_ns = (start_ms + aggregator->slice_ms) * NS_PER_MS - begin_ns;
		double share = (double)so_far_ns / (double)(end_ns - begin_ns);
		struct count part = {
			.callers = whole.callers,
			.slice_start_ms = start_ms,
			.samples = part_of(whole.samples, share) - (whole.samples - last->samples),
			.weight = part_of(whole.weight, share) - (whole.weight - last->weight),
		};

		add_count(aggregator, sample, part, doubted_place);
		last->samples -= part.samples;
		last->weight -= part.weight;
	}
}

static inline void add_task_time(struct aggregator *aggregator, const struct sample *sample,
				 uint64_t samples)
{
	task_times_add(&aggregator->task_times, aggregator->profile, sample,
		       time_into_run(aggregator, sample->time_ns), samples);
}

/* `count` has the callers and the number of samples. */
static uint32_t count_sample(struct aggregator *aggregator, const struct sample *sample,
			     struct count count, const char *doubted_place)
{
	struct task *task = sample->task;

	aggregator_advance(aggregator, sample->time_ns);
	aggregator_run(aggregator)->sampled_tasks += task->sampled_in_run != aggregator->runs;
	task->sampled_in_run = aggregator->runs;
	add_task_time(aggregator, sample, count.samples);
	count.slice_start_ms = slice_start_ms(aggregator, sample->time_ns);
	count.weight = sample->weight;
	if (sample->span_ns)
		spread_over_earlier_slices(aggregator, sample, &count, doubted_place);
	return add_count(aggregator, sample, count, doubted_place);
}

static uint32_t intern_callers(struct aggregator *aggregator, struct sample *sample)
{
	if (sample->task->process->runtimes)
		runtimes_edit(aggregator->runtimes, sample);
	return stack_builder_intern(&aggregator->stack_builder, aggregator->resolver,
				    sample->frames);
}

uint32_t aggregator_add(struct aggregator *aggregator, struct sample *sample)
{
	struct count count = { .callers = intern_callers(aggregator, sample), .samples = 1 };
	uint32_t context = count_sample(aggregator, sample, count,
					sample->doubted_image ? sample->doubted_image->path : NULL);

	return sample->task->process->runtimes ? NO_INDEX : context;
}

struct placed_stack aggregator_place(struct aggregator *aggregator, struct sample *sample)
{
	struct profile *profile = aggregator->profile;
	uint32_t callers = intern_callers(aggregator, sample);
	uint32_t leaf = frame_resolver_frame(aggregator->resolver, sample->frames->items);
	struct placed_stack placed = { .stack = profile_stack(profile, callers, leaf),
				       .doubt = sample->doubt };

	if (sample->doubted_image)
		placed.doubted_place =
			string_pool_keep(&profile->strings, sample->doubted_image->path);
	return placed;
}

void aggregator_add_placed(struct aggregator *aggregator, struct sample sample,
			   struct placed_stack placed, uint64_t samples)
{
	struct stack_node node = aggregator->profile->stacks.items[placed.stack];
	struct sample_frame leaf = { .in_profile = node.frame };

	sample.frames = &(struct sample_frames){ .items = &leaf, .count = 1 };
	sample.has_stack = true;
	sample.doubt = placed.doubt;
	count_sample(aggregator, &sample,
		     (struct count){ .callers = node.caller, .samples = samples },
		     placed.doubted_place);
}

void aggregator_add_flat(struct aggregator *aggregator, uint32_t context,
			 const struct sample *sample)
{
	aggregator_advance(aggregator, sample->time_ns);
	add_task_time(aggregator, sample, 1);
	batch_add(&aggregator->batch, aggregator->resolver, sample->frames->items,
		  &(struct count){ .context = context,
				   .slice_start_ms = slice_start_ms(aggregator, sample->time_ns),
				   .samples = 1,
				   .weight = sample->weight });
	aggregator->samples++;
}

/* Those of a candidate that was not chosen are dropped. */
static void hand_over_task_times(struct aggregator *aggregator)
{
	struct profile *profile = aggregator->profile;

	vector_for_each(row, &aggregator->task_times.rows) {
		const struct tally *tally = aggregator_tally(aggregator, row->event);

		if (!tally)
			continue;
		row->run = profile->description.runs.count - 1;
		row->event = tally->event;
		vector_push(&profile->task_times, *row);
	}
	task_times_clear(&aggregator->task_times);
}

void aggregator_flush(struct aggregator *aggregator, enum flush_reason reason)
{
	batch_flush(&aggregator->batch, aggregator->resolver);
	/* An exec that is under way can wait for the next checkpoint. */
	if (reason != FLUSH_CHECKPOINT || aggregator->held.count > MOST_HELD)
		assign_application(aggregator, NULL);
	frame_resolver_name_file_frames(aggregator->resolver);
	runtimes_flush(aggregator->runtimes);
	hand_over_task_times(aggregator);
	frame_resolver_check_kernel(aggregator->resolver);
	tracker_trim(aggregator->tracker);
	aggregator_run(aggregator)->tasks += tracker_take_task_count(aggregator->tracker);
	id_map_clear(&aggregator->contexts);
}

void aggregator_forget_tables(struct aggregator *aggregator)
{
	frame_resolver_start_afresh(aggregator->resolver, aggregator->profile);
}

bool aggregator_is_urgent(const struct aggregator *aggregator)
{
	return runtimes_are_urgent(aggregator->runtimes);
}

uint64_t aggregator_sample_count(const struct aggregator *aggregator)
{
	return aggregator->samples;
}
