#include "xperf/collect/stream/feed.h"

#include "overlap.h"

#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* So many tasks, of so few periods each, are worth the cost of a higher rate. */
enum {
	MANY_TASKS = 20,
	FEW_PERIODS = 3,
};

/* A task that ends while it is throttled is never heard of again. */
#define MOST_THROTTLED 65536

/* The last record, if it was a sample in a file and had no stack. The next is mostly like it, and
 * then needs no search for its task, its mapping or its context. */
struct last_mapping {
	const struct mapping *mapping; /* NULL if there is none */
	struct task *task;
	uint64_t id;
	uint32_t channel;
	uint32_t tid;
	uint32_t cpu;
	uint32_t context;
};

struct feed {
	struct feed_options options;
	struct aggregator *aggregator;
	struct tracker *tracker;
	struct walker *walker;
	struct last_mapping last;
	struct id_map throttled_since; /* by stream id */
	uint32_t loser;

	/* Of the present run. */
	const struct channel_meaning *meanings;
	size_t channel_count;
	uint32_t *events; /* for each channel: the aggregator's number, or NO_INDEX */
	struct race race;
	uint64_t steady_samples;
	uint64_t quick_samples;
	struct overlap *overlap; /* may be NULL */
	uint64_t overlap_channels; /* a bit for each whose samples it takes */
};

struct feed *feed_new(struct aggregator *aggregator, const struct feed_options *options)
{
	struct feed *feed = xmalloc(sizeof(*feed));

	*feed = (struct feed){
		.options = *options,
		.aggregator = aggregator,
		.tracker = aggregator_tracker(aggregator),
		.walker = walker_new(aggregator_resolver(aggregator), &options->walker),
		.loser = NO_INDEX,
	};
	return feed;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	walker_free(feed->walker);
	id_map_clear(&feed->throttled_since);
	overlap_free(feed->overlap);
	free(feed->events);
	free(feed);
}

static bool is_racing(const struct feed *feed)
{
	return feed->race.enough_samples;
}

/* Overlap is measured with the first event that follows CPU time, including its copies for other
 * types of core and sizes of stack. */
static void start_overlap(struct feed *feed)
{
	const struct channel_meaning *first = NULL;

	overlap_free(take(feed->overlap));
	feed->overlap_channels = 0;
	for (uint32_t i = 0; feed->options.measures_overlap && i < feed->channel_count; i++) {
		const struct channel_meaning *channel = &feed->meanings[i];

		if (!first && channel->interval_ns && !channel->unused)
			first = channel;
		if (first && i < 64 && channel->interval_ns == first->interval_ns &&
		    strcmp(channel->event.requested, first->event.requested) == 0)
			feed->overlap_channels |= UINT64_C(1) << i;
	}
	if (first)
		feed->overlap = overlap_new(first->interval_ns, event_is_time(&first->event));
}

static inline void measure_overlap(struct feed *feed, const struct record *sample)
{
	if (feed->overlap && sample->channel < 64 && feed->overlap_channels >> sample->channel & 1)
		overlap_add(feed->overlap, sample->cpu, sample->time_ns);
}

static uint32_t enter_channel(struct feed *feed, uint32_t channel)
{
	const struct channel_meaning *meaning = &feed->meanings[channel];

	if (meaning->is_copy)
		return feed->events[channel - 1];
	if (meaning->only_side_band || meaning->unused)
		return NO_INDEX;
	if (is_racing(feed) && (channel == feed->race.steady || channel == feed->race.quick))
		return aggregator_add_candidate(feed->aggregator, &meaning->event);

	uint32_t event = aggregator_add_event(feed->aggregator, &meaning->event);

	if (meaning->event.kind == EVENT_WALL_TIMER)
		ledger_set_event(feed->options.ledger, event, meaning->event.period);
	return event;
}

void feed_begin_run(struct feed *feed, const struct channel_meaning *meanings, size_t count,
		    struct race race)
{
	feed->meanings = meanings;
	feed->channel_count = count;
	feed->race = race;
	feed->steady_samples = feed->quick_samples = 0;
	feed->last.mapping = NULL;
	start_overlap(feed);
	feed->events = xreallocarray(feed->events, count, sizeof(*feed->events));
	for (uint32_t channel = 0; channel < count; channel++)
		feed->events[channel] = enter_channel(feed, channel);
}

static uint32_t event_of(const struct feed *feed, uint32_t channel)
{
	return channel < feed->channel_count ? feed->events[channel] : NO_INDEX;
}

struct tally *feed_tally(struct feed *feed, uint32_t channel)
{
	return aggregator_tally(feed->aggregator, event_of(feed, channel));
}

static void decide_race(struct feed *feed, bool quick_wins)
{
	struct race *race = &feed->race;

	aggregator_choose(feed->aggregator, feed->events[quick_wins ? race->quick : race->steady]);
	feed->loser = quick_wins ? race->steady : race->quick;
	feed->events[feed->loser] = NO_INDEX;
	race->enough_samples = 0;
}

/* Each task starts a full period, so the steady channel would miss much of a short one. This also
 * brings the run's count of tasks up to date. */
static bool has_short_tasks(struct feed *feed)
{
	const struct channel_meaning *steady = &feed->meanings[feed->race.steady];
	const struct channel_meaning *quick = &feed->meanings[feed->race.quick];
	struct run *run = aggregator_run(feed->aggregator);
	uint64_t cpu_ns = feed->quick_samples * quick->interval_ns;

	run->tasks += tracker_take_task_count(feed->tracker);
	if (quick->event.exclude_kernel)
		cpu_ns = MAX(cpu_ns, run->duration_ns);
	return steady->event.period && run->tasks >= MANY_TASKS &&
	       cpu_ns < run->tasks * FEW_PERIODS * steady->interval_ns;
}

/* With many short tasks, the decision is put off until the first checkpoint. */
static void score_race(struct feed *feed, uint32_t channel)
{
	if (channel == feed->race.quick)
		feed->quick_samples++;
	else if (++feed->steady_samples >= feed->race.enough_samples && !has_short_tasks(feed))
		decide_race(feed, false);
}

uint32_t feed_take_loser(struct feed *feed)
{
	uint32_t loser = feed->loser;

	feed->loser = NO_INDEX;
	return loser;
}

bool feed_wants_larger_copies(const struct feed *feed)
{
	return walker_wants_larger_copies(feed->walker);
}

/* A thread born while we were attaching has both its parent's events and its own. */
static bool is_second_copy(struct task *task, const struct record *sample)
{
	struct id_entry *first =
		id_map_put(&task->event_ids, (uint64_t)sample->channel << 32 | sample->cpu);

	if (!first->number)
		first->number = sample->id;
	return first->number != sample->id;
}

static enum cpu_mode mode_of(const struct record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return MODE_KERNEL;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return MODE_GUEST_KERNEL;
	default:
		return MODE_OTHER;
	}
}

/* The kernel's own events are exact, whatever precision was asked for. */
static bool is_precise(const struct record *sample, const struct profile_event *event)
{
	return sample->misc & PERF_RECORD_MISC_EXACT_IP ||
	       (event->precise && event->type != PERF_TYPE_SOFTWARE &&
		event->type != PERF_TYPE_TRACEPOINT);
}

static uint64_t weight_of(const struct feed *feed, const struct record *sample)
{
	return sample->sample.period ?: feed->meanings[sample->channel].period;
}

/* `deferred_chain` is NULL unless the user frames were recorded apart. */
static void take_sample(struct feed *feed, const struct record *record,
			const struct cursor *deferred_chain)
{
	if (event_of(feed, record->channel) == NO_INDEX)
		return;

	const struct channel_meaning *meaning = &feed->meanings[record->channel];
	const struct sample_fields *fields = &record->sample;

	if (mode_of(record) == MODE_USER ? meaning->drop_user : meaning->drop_kernel)
		return;

	struct sample sample = {
		.time_ns = record->time_ns,
		.weight = weight_of(feed, record),
		.event = feed->events[record->channel],
		.task = tracker_task(feed->tracker, record->pid, record->tid, record->time_ns),
		.cpu = record->cpu,
		.has_stack = meaning->has_stacks,
	};
	struct split_chain chain = record_split_chain(fields->chain);
	struct thread_state state = {
		.mode = mode_of(record),
		.ip = fields->ip,
		.is_precise = is_precise(record, &meaning->event),
		.kernel_chain = chain.kernel,
		.user_chain = deferred_chain ? *deferred_chain : chain.user,
		.has_user_frames = deferred_chain || chain.user.left || fields->register_abi,
		.register_abi = fields->register_abi,
		.registers = fields->registers,
		.stack = fields->stack,
		.wanted_stack_bytes = meaning->stack_copy_bytes,
	};

	if (feed->options.may_sample_twice && is_second_copy(sample.task, record))
		return;
	measure_overlap(feed, record);
	if (feed->options.find_python_stack)
		sample.python_stack =
			feed->options.find_python_stack(feed->options.context, record);

	const struct mapping *mapping = walker_add_frames(feed->walker, &state, &sample);

	if (meaning->event.kind == EVENT_WALL_TIMER) {
		ledger_add_sample(feed->options.ledger, &sample);
		return;
	}

	uint32_t context = aggregator_add(feed->aggregator, &sample);

	if (is_racing(feed))
		score_race(feed, record->channel);
	else if (!sample.has_stack && context != NO_INDEX)
		feed->last = (struct last_mapping){ .mapping = mapping,
						    .task = sample.task,
						    .id = record->id,
						    .channel = record->channel,
						    .tid = record->tid,
						    .cpu = record->cpu,
						    .context = context };
}

/* The fast path. False if the record is not like the last. */
static bool count_in_last_mapping(struct feed *feed, const struct record *sample)
{
	const struct last_mapping *last = &feed->last;
	const struct mapping *mapping = last->mapping;

	if (!mapping || sample->type != PERF_RECORD_SAMPLE || mode_of(sample) != MODE_USER ||
	    sample->tid != last->tid || sample->id != last->id ||
	    sample->channel != last->channel || sample->cpu != last->cpu ||
	    sample->sample.ip < mapping->start || sample->sample.ip >= mapping->end)
		return false;

	struct sample_frame frame = {
		.image = mapping->image,
		.file_offset = sample->sample.ip - mapping->start + mapping->file_offset,
	};

	measure_overlap(feed, sample);
	aggregator_add_flat(feed->aggregator, last->context,
			    &(struct sample){ .time_ns = sample->time_ns,
					      .weight = weight_of(feed, sample),
					      .event = feed->events[sample->channel],
					      .task = last->task,
					      .frames = &(struct sample_frames){ .items = &frame,
										 .count = 1 } });
	return true;
}

static void take_loss(struct feed *feed, const struct record *loss)
{
	/* The quick event's samples would have holes, and the steady one's must be counted. */
	if (is_racing(feed))
		decide_race(feed, false);

	struct tally *tally = feed_tally(feed, loss->channel);
	const struct channel_meaning *channel =
		loss->channel < feed->channel_count ? &feed->meanings[loss->channel] : NULL;

	if (tally)
		tally->lost_samples += loss->lost;
	if (loss->type == PERF_RECORD_LOST &&
	    (!channel || channel->only_side_band || channel->shares_ring)) {
		aggregator_run(feed->aggregator)->lost_mappings += loss->lost;
		tracker_note_loss(feed->tracker);
	}
}

static void take_throttle(struct feed *feed, const struct record *record)
{
	if (is_racing(feed))
		decide_race(feed, false);

	struct tally *tally = feed_tally(feed, record->channel);
	const struct id_entry *since = id_map_find(&feed->throttled_since, record->stream_id);

	if (!tally)
		return;
	if (record->type == PERF_RECORD_THROTTLE) {
		tally->throttles++;
		id_map_put(&feed->throttled_since, record->stream_id)->number = record->time_ns;
	} else if (since) {
		/* The next tick ends it, but a task that is asleep by then says so only later. */
		tally->throttled_ns += MIN(record->time_ns - since->number, LONGEST_TICK_NS);
		id_map_remove(&feed->throttled_since, record->stream_id);
	}
}

void feed_tracker(struct tracker *tracker, const struct record *record)
{
	struct task_id id = { record->pid, record->tid };

	tracker_advance(tracker, record->time_ns);
	if (record->type == PERF_RECORD_FORK)
		tracker_fork(tracker, (struct task_id){ record->parent.pid, record->parent.tid },
			     id);
	else if (record->type == PERF_RECORD_EXIT)
		tracker_exit(tracker, record->tid);
	else if (record->type == PERF_RECORD_COMM)
		tracker_rename(tracker, id, record->comm,
			       record->misc & PERF_RECORD_MISC_COMM_EXEC);
	else if (record->type == PERF_RECORD_MMAP && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		tracker_map(tracker, id, &record->mmap, record->time_ns);
}

static void take_mapping(struct feed *feed, const struct record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL)
		frame_resolver_add_kernel_code(aggregator_resolver(feed->aggregator), &record->mmap,
					       KERNEL_MAPPING);
	else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		feed_tracker(feed->tracker, record);
}

void feed_take(struct feed *feed, const struct record *record)
{
	if (count_in_last_mapping(feed, record))
		return;
	feed->last.mapping = NULL;
	aggregator_advance(feed->aggregator, record->time_ns);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(feed, record, NULL);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		take_loss(feed, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(feed, record);
		break;
	case PERF_RECORD_MMAP:
		take_mapping(feed, record);
		break;
	case RECORD_KSYMBOL:
		frame_resolver_add_kernel_code(aggregator_resolver(feed->aggregator), &record->mmap,
					       KERNEL_FUNCTION);
		break;
	default:
		if (record_is_exec(record) && feed->options.take_command)
			tracker_offer_command(
				feed->tracker,
				feed->options.take_command(feed->options.context, record));
		feed_tracker(feed->tracker, record);
		break;
	}
}

void feed_take_deferred(struct feed *feed, const struct record *sample, struct cursor user_chain)
{
	feed->last.mapping = NULL;
	take_sample(feed, sample, &user_chain);
}

void feed_take_released(struct feed *feed, struct orderer *orderer)
{
	struct record record;

	while (orderer_next(orderer, &record))
		feed_take(feed, &record);
	feed->last.mapping = NULL;
}

void feed_flush(struct feed *feed, struct orderer *orderer, bool has_run_ended)
{
	struct run *run = aggregator_run(feed->aggregator);
	struct disorder disorder = orderer_take_disorder(orderer);

	feed->last.mapping = NULL;
	run->late_records += disorder.late;
	run->bad_records += disorder.bad;
	if (is_racing(feed))
		decide_race(feed, has_short_tasks(feed) ||
					  (has_run_ended &&
					   feed->steady_samples < feed->race.enough_samples));
	if (feed->overlap)
		run->overlap_ns = overlap_ns(feed->overlap);
	if (feed->throttled_since.entries.count > MOST_THROTTLED)
		id_map_clear(&feed->throttled_since);
}
