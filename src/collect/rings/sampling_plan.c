#include "sampling_plan.h"

#include <inttypes.h>
#include <math.h>

#include "xperf/collect/pmu/negotiate.h"
#include "xperf/collect/pmu/trial.h"
#include "xperf/collect/rings/buffer_plan.h"
#include "xperf/collect/runtime/python/processes.h"
#include "xperf/collect/wall/event.h"
#include "xperf/host/limits.h"
#include "xperf/host/pseudo.h"
#include "xperf/unwind/unwind.h"

/* A program that ends within 30 ms of CPU time, or whose tasks are very short, is sampled five
 * times as often. */
enum {
	QUICK_FREQUENCY = 20011,
	ENOUGH_STEADY_SAMPLES = 120
};

/* What may go on larger stack copies that are perhaps never needed. */
#define SPARE_DESCRIPTORS 512

static struct error *choose_stack_mode(struct sampling_plan *plan, enum unwind_choice choice,
				       struct string_list *notes)
{
	uint64_t register_mask = unwind_register_mask(plan->host.machine);
	const char *obstacle = !plan->features.user_stack ? "this kernel cannot copy user stacks"
			       : !register_mask ? "xperf cannot unwind this architecture's stacks"
						: NULL;

	if (choice == UNWIND_NO_STACKS)
		return NULL;
	plan->stack_mode = STACKS_FRAME_POINTER;
	if (choice == UNWIND_FRAME_POINTER)
		return NULL;
	if (obstacle && choice == UNWIND_DWARF)
		return error_set_remedy(
			error_set_cause(error_new("cannot use --unwind=dwarf"), "%s", obstacle),
			"use --unwind=fp, and build with -fno-omit-frame-pointer");
	if (obstacle) {
		note_add(notes,
			 "%s, so stacks follow frame pointers: build with -fno-omit-frame-pointer",
			 obstacle);
		return NULL;
	}
	plan->stack_mode = STACKS_UNWOUND;
	plan->register_mask = register_mask;
	return NULL;
}

static uint64_t samples_per_second(const struct sampling_plan *plan,
				   const struct event_list *events)
{
	uint64_t total = 0;

	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *event = &events->items[i];

		/* The core types of a hybrid machine take turns. */
		if (i && *event->pmu && strcmp(event->requested, event[-1].requested) == 0)
			continue;
		if (event->frequency)
			total += event->frequency;
		else if (event_is_clock(event))
			total += NS_PER_SECOND / event->period;
		else if (event->is_cycles)
			total += plan->host.cpu_khz * UINT64_C(1000) / event->period;
	}
	return total;
}

/* Without a typed rate, the default gives way so that stack copies can stay deep. */
static uint64_t default_frequency(const struct sampling_plan *plan,
				  const struct recorder_options *options, size_t ring_bytes)
{
	if (options->frequency || plan->stack_mode != STACKS_UNWOUND)
		return options->frequency;

	size_t copy = options->stack_copy_bytes ? options->stack_copy_bytes
						: plan_stack_copy(ring_bytes, 0);
	uint64_t rate = plan_sustainable_rate(ring_bytes, copy) / options->events->count;

	/* Odd, so as not to keep step with the timer tick. */
	return rate >= DEFAULT_FREQUENCY ? 0 : MAX(rate, 2) - 1;
}

static void note_small_rings(const struct sampling_plan *plan, size_t wanted, size_t granted,
			     uint64_t rate, struct string_list *notes)
{
	const char *remedy = "raise 'ulimit -l' or kernel.perf_event_mlock_kb";

	if (plan->stack_mode != STACKS_UNWOUND && granted < wanted)
		note_add(notes,
			 "locked memory is short, so each CPU's buffer is %zu KiB instead of %zu; "
			 "%s",
			 granted / KIB, wanted / KIB, remedy);
	else if (granted < wanted)
		note_add(notes,
			 "locked memory is short, so each CPU's buffer is %zu KiB instead of %zu, "
			 "for %" PRIu64 " samples a second with %zu KiB of stack; %s",
			 granted / KIB, wanted / KIB, rate, plan->stack_copy_bytes / KIB, remedy);
}

struct ring_plan {
	struct cpu_list home;
	size_t wanted_bytes; /* were there no limit on locked memory */
	struct ring_sizes allowed;
};

static void ring_plan_clear(struct ring_plan *rings)
{
	cpu_list_clear(&rings->home);
}

static void plan_rings(const struct sampling_plan *plan, const struct recorder_options *options,
		       struct ring_plan *rings, struct string_list *notes)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	scoped(cpu_list) present = { 0 };
	scoped(cpu_list) bound = { 0 };

	cpu_list_present(&present);
	/* A running target is not bound as we are. */
	if (options->rank && !options->target)
		cpu_list_allowed(&bound);
	vector_for_each(cpu, &present)
		if (cpu_list_has(&bound, *cpu))
			vector_push(&rings->home, *cpu);
	if (!rings->home.count)
		cpu_list_present(&rings->home);

	size_t wanted = plan_wanted_ring(options->ring_bytes, plan->stack_mode == STACKS_UNWOUND,
					 options->events->count, rings->home.count, page_bytes);

	if (!options->rank) {
		rings->wanted_bytes = wanted;
		rings->allowed.home_bytes =
			plan_allowed_ring(wanted, &plan->host, present.count, page_bytes);
		return;
	}

	struct node_share share = { .cpus = present.count,
				    .home_cpus = rings->home.count,
				    .ranks = options->rank->ranks_on_node,
				    .typed = options->ring_bytes };

	rings->wanted_bytes = plan_rank_rings(wanted, NULL, share, page_bytes).home_bytes;
	rings->allowed = plan_rank_rings(wanted, &plan->host, share, page_bytes);
	if (!rings->allowed.away_bytes && share.home_cpus < share.cpus)
		note_add(notes,
			 "locked memory is short, so a rank is sampled only on the CPUs that it "
			 "was bound to at its start; raise 'ulimit -l' to follow it elsewhere");
}

/* Whether the rate is ours to choose once we have seen how long the run and its tasks last. */
static bool may_race(const struct sampling_plan *plan, const struct recorder_options *options)
{
	return !options->events_typed && !options->frequency && !options->target &&
	       !options->start_paused && !options->rotate_ns && plan->stack_mode != STACKS_UNWOUND;
}

static struct error *negotiate_and_map(struct sampling_plan *plan,
				       const struct recorder_options *options,
				       struct ring_set *rings, struct perf_event_attr *attrs,
				       struct string_list *notes)
{
	bool copies_stacks = plan->stack_mode == STACKS_UNWOUND;
	scoped(ring_plan) planned = { 0 };

	plan_rings(plan, options, &planned, notes);

	struct negotiation terms = {
		.host = &plan->host,
		.features = &plan->features,
		.sampling = true,
		.strict = options->strict,
		.whole_cpus = target_takes_whole_cpus(options->target),
		.frequency = default_frequency(plan, options, planned.allowed.home_bytes),
		.timer_reason = may_race(plan, options) ? &plan->timer_reason : NULL,
	};

	TRY(negotiate_events(&terms, options->events, attrs, notes));
	TRY(ring_set_map(rings, &plan->host, &plan->features, &planned.home, planned.allowed));

	uint64_t rate = samples_per_second(plan, options->events);

	if (copies_stacks)
		plan->stack_copy_bytes = options->stack_copy_bytes
						 ? options->stack_copy_bytes
						 : plan_stack_copy(rings->sizes.home_bytes, rate);
	/* A ring that takes full copies at the full rate is no departure worth a line. */
	if (copies_stacks && !options->ring_bytes && terms.frequency == options->frequency &&
	    plan->stack_copy_bytes >= DEFAULT_STACK_COPY)
		return NULL;
	note_small_rings(plan, planned.wanted_bytes, rings->sizes.home_bytes, rate, notes);
	return NULL;
}

/* What every channel has in common, so that their records can share rings. */
static void set_stream_format(const struct sampling_plan *plan, struct perf_event_attr *attr)
{
	struct perf_event_attr quiet;

	quiet_event_attr(&plan->features, &quiet);
	attr->use_clockid = quiet.use_clockid;
	attr->clockid = quiet.clockid;
	attr->sample_id_all = plan->features.sample_id_all;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			    PERF_FORMAT_ID | (plan->features.lost_count ? FORMAT_LOST : 0);
}

/* 0 unless the event follows CPU time. */
static uint64_t interval_ns(const struct sampling_plan *plan, const struct profile_event *event)
{
	if (event_is_time(event))
		return event->period;
	if (!event->is_cycles)
		return 0;
	if (event->frequency)
		return NS_PER_SECOND / event->frequency;
	return plan->host.cpu_khz ? (uint64_t)((double)event->period * 1e6 / plan->host.cpu_khz)
				  : 0;
}

static void add_sampled(struct sampling_plan *plan, const struct event_spec *event,
			struct perf_event_attr attr, bool is_wall)
{
	set_stream_format(plan, &attr);
	/* With a fixed period this field makes software events sample every occurrence. Some
	 * tracepoints add an amount each time, and need it for their weight. */
	if (attr.freq || (attr.type == PERF_TYPE_TRACEPOINT && attr.sample_period == 1))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (plan->stack_mode != STACKS_NONE) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_kernel =
			attr.exclude_kernel && plan->features.exclude_callchain;
	}
	if (plan->stack_mode == STACKS_UNWOUND) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = plan->register_mask;
		attr.sample_stack_user = plan->stack_copy_bytes;
	}

	struct profile_event described = {
		.requested = event->requested,
		.name = event->name,
		.description = event->description,
		.mask_name = event->mask_name,
		.mask_description = event->mask_description,
		.pmu = event->pmu,
		.unit_mask = event->unit_mask,
		.type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.period = attr.freq ? 0 : attr.sample_period,
		.frequency = attr.freq ? attr.sample_freq : 0,
		.precise = attr.precise_ip,
		.counter_group = event->group,
		.exclude_kernel = event->exclude_kernel,
		.exclude_user = event->exclude_user,
		.is_cycles = event->is_cycles,
		.unit = event_is_clock(event) ? UNIT_NANOSECONDS : UNIT_OCCURRENCES,
		.kind = event_is_clock(event) ? EVENT_CPU_TIMER : EVENT_COUNTER,
	};

	if (is_wall)
		described = wall_event_describe(attr.sample_period);
	plan->to_open[plan->channel_count] =
		(struct sampler_channel){ .attr = attr, .name = event->name, .cpus = &event->cpus };
	plan->meanings[plan->channel_count++] = (struct channel_meaning){
		.event = described,
		.period = described.period,
		.interval_ns = interval_ns(plan, &described),
		.stack_copy_bytes = plan->stack_copy_bytes,
		.has_stacks = plan->stack_mode != STACKS_NONE,
		.shares_ring = !plan->features.sample_id_all,
		.drop_kernel = event->exclude_kernel && !attr.exclude_kernel,
		.drop_user = event->exclude_user && !attr.exclude_user,
	};
}

/* The size of an open event's copy cannot change, and one that is opened later would miss the
 * threads that exist by then. So the larger one is opened now, and left off. */
static void add_deeper_copy(struct sampling_plan *plan)
{
	struct sampler_channel *to_open = &plan->to_open[plan->channel_count];
	struct channel_meaning *meaning = &plan->meanings[plan->channel_count++];

	*to_open = to_open[-1];
	to_open->standby = true;
	to_open->attr.sample_stack_user = plan->deep_copy_bytes;
	*meaning = meaning[-1];
	meaning->is_copy = true;
	meaning->stack_copy_bytes = plan->deep_copy_bytes;
}

/* It wakes a reader at every sample, and reports the switches by which a reading is certified.
 * Python's stacks are deep, so it has the larger copy. */
static void add_prompt_copy(struct sampling_plan *plan, const struct recorder_options *options)
{
	struct sampler_channel *to_open = &plan->to_open[plan->channel_count];
	struct channel_meaning *meaning = &plan->meanings[plan->channel_count++];
	struct perf_event_attr *attr = &to_open->attr;

	*to_open = to_open[-1];
	to_open->standby = false;
	to_open->is_prompt = true;
	attr->context_switch = true;
	attr->watermark = false;
	attr->wakeup_events = 1;
	*meaning = meaning[-1];
	meaning->is_copy = true;

	uint64_t wanted_ns = NS_PER_SECOND / PROMPT_FREQUENCY;

	if (options->frequency || options->events_typed || !meaning->interval_ns ||
	    meaning->event.kind == EVENT_WALL_TIMER || meaning->interval_ns >= wanted_ns)
		return;
	plan->is_prompt_slower = true;
	if (attr->freq) {
		attr->sample_freq = meaning->event.frequency = PROMPT_FREQUENCY;
	} else {
		attr->sample_period = attr->sample_period * wanted_ns / meaning->interval_ns;
		meaning->period = meaning->event.period = attr->sample_period;
	}
	meaning->interval_ns = wanted_ns;
}

/* Attaching takes a descriptor for each thread, CPU and channel. */
static bool can_afford_copies(const struct recorder_options *options, size_t cpus, size_t copies,
			      size_t most_for_each)
{
	scoped(thread_list) threads = { 0 };

	if (options->target && !target_takes_whole_cpus(options->target))
		target_list_threads(options->target, &threads);

	size_t places = MAX(threads.count, 1) * cpus;
	size_t each = places * options->events->count;

	return each <= most_for_each &&
	       (1 + copies) * each + places + SPARE_DESCRIPTORS <= limit_raise(RLIMIT_NOFILE, 0);
}

/* To read one Python among all that run on a machine, every CPU would have to wake a reader. */
static bool wants_prompt_copies(const struct sampling_plan *plan,
				const struct recorder_options *options, size_t cpus)
{
	size_t most_for_each = options->target ? SPARE_DESCRIPTORS : SIZE_MAX;

	if (options->native_frames_only || plan->stack_mode != STACKS_UNWOUND ||
	    !plan->features.context_switch || target_takes_whole_cpus(options->target) ||
	    !pseudo_has_our_pids())
		return false;
	for (size_t i = 0; options->target && i < options->target->pids.count; i++)
		if (python_may_run_in((uint32_t)options->target->pids.items[i]))
			most_for_each = SIZE_MAX;
	return can_afford_copies(options, cpus, plan->deep_copy_bytes ? 2 : 1, most_for_each);
}

static void add_quick_copy(struct sampling_plan *plan, const struct recorder_options *options,
			   struct perf_event_attr attr)
{
	/* Half the kernel's limit leaves room for the steady event and for varying the period. */
	uint64_t limit = plan->host.max_sample_rate ? plan->host.max_sample_rate / 2 : UINT64_MAX;
	uint64_t frequency = MIN(QUICK_FREQUENCY, limit);
	uint64_t per_second = event_is_clock(&options->events->items[0])
				      ? NS_PER_SECOND
				      : plan->host.cpu_khz * UINT64_C(1000);

	if (!may_race(plan, options) || options->events->count != 1 ||
	    frequency <= DEFAULT_FREQUENCY)
		return;
	/* The kernel would take longer to find the period for a frequency than the program lives.
	 */
	attr.freq = !per_second;
	attr.sample_period = attr.freq ? frequency : per_second / frequency;
	plan->race = (struct race){ .quick = plan->channel_count,
				    .enough_samples = ENOUGH_STEADY_SAMPLES };
	add_sampled(plan, &options->events->items[0], attr, false);
}

static void add_side_band(struct sampling_plan *plan)
{
	struct sampler_channel *channel = &plan->to_open[plan->channel_count];
	struct perf_event_attr *attr = &channel->attr;

	quiet_event_attr(&plan->features, attr);
	set_stream_format(plan, attr);
	attr->mmap = attr->comm = attr->task = true;
	attr->mmap2 = plan->features.mmap2;
	attr->comm_exec = plan->features.comm_exec;
	attr->build_id = plan->features.build_id;
	channel->name = plan->to_open[0].name;
	plan->meanings[plan->channel_count++].only_side_band = true;
}

/* Every event has the same kinds of copy, and the copies of one kind form a group of their own. */
static void link_groups(struct sampling_plan *plan, const struct event_list *events)
{
	size_t each = plan->channel_count / events->count;

	for (size_t i = 0; i < plan->channel_count; i++) {
		plan->to_open[i].leader = event_list_leader(events, i / each) * each + i % each;
		plan->to_open[i].is_member = plan->to_open[i].leader != i;
	}
}

static bool all_have_a_rate(const struct event_list *events)
{
	vector_for_each(event, events)
		if (!event->period && !event->frequency)
			return false;
	return true;
}

struct error *sampling_plan_make(struct sampling_plan *plan, const struct recorder_options *options,
				 struct ring_set *rings, struct string_list *notes)
{
	struct perf_event_attr attrs[EVENT_LIMIT];
	scoped(string_list) stack_notes = { 0 };

	if (options->frequency && all_have_a_rate(options->events))
		note_add(notes, "-F has no effect, since every event names its own count");
	host_facts_gather(&plan->host);
	kernel_features_probe(&plan->features);
	plan->monotonic = plan->features.clockid && !pseudo_clock_shift_ns();

	/* Where nothing can be opened, no feature is found; that is the failure to explain. */
	owned(error) stack_failure = choose_stack_mode(plan, options->unwind, &stack_notes);

	TRY(negotiate_and_map(plan, options, rings, attrs, notes));
	TRY(take(stack_failure));
	vector_for_each(note, &stack_notes)
		note_add(notes, "%s", *note);
	/* The rings are sized to leave room for twice the copy, if at a greater risk of losses. */
	if (!options->stack_copy_bytes &&
	    can_afford_copies(options, rings->cpus.count, 1, SPARE_DESCRIPTORS))
		plan->deep_copy_bytes = MIN(2 * plan->stack_copy_bytes, LARGEST_STACK_COPY);
	plan->has_prompt_copies = wants_prompt_copies(plan, options, rings->cpus.count);
	for (size_t i = 0; i < options->events->count; i++) {
		const struct event_spec *event = &options->events->items[i];

		add_sampled(plan, event, attrs[i], event == wall_event_find(options->events));
		if (plan->deep_copy_bytes)
			add_deeper_copy(plan);
		if (plan->has_prompt_copies)
			add_prompt_copy(plan, options);
	}
	link_groups(plan, options->events);
	add_quick_copy(plan, options, attrs[0]);
	add_side_band(plan);
	if (!plan->race.enough_samples)
		sampling_plan_announce(plan, 0, notes);
	return NULL;
}

void sampling_plan_announce(struct sampling_plan *plan, uint32_t winner, struct string_list *notes)
{
	autofree char *reason = take(plan->timer_reason);

	if (reason)
		note_timer(plan->meanings[winner].event.period, reason, notes);
}

void sampling_plan_lower_rate(struct sampling_plan *plan, uint64_t limit, struct string_list *notes)
{
	for (size_t i = 0; i < plan->channel_count; i++) {
		const struct perf_event_attr *attr = &plan->to_open[i].attr;

		if (attr->freq && plan->meanings[i].interval_ns)
			plan->meanings[i].interval_ns = NS_PER_SECOND / attr->sample_freq;
	}
	note_add(notes,
		 "the kernel has lowered kernel.perf_event_max_sample_rate, so sampling goes on at "
		 "%" PRIu64 " Hz; weights still add up, but numbers of samples do not",
		 limit);
}

void sampling_plan_vary(struct sampling_plan *plan, uint64_t run)
{
	/* Steps of the golden ratio cover a half to one and a half evenly, after any number of
	 * runs. */
	double factor = 0.5 + fmod(0.5 + (double)run * 0.6180339887498949, 1);

	for (size_t i = 0; i < plan->channel_count; i++) {
		struct channel_meaning *channel = &plan->meanings[i];
		uint64_t least = event_is_time(&channel->event) ? SHORTEST_TIMER_NS : 1;

		if (!channel->event.period || !run)
			continue;
		channel->period = MAX((uint64_t)((double)channel->event.period * factor), least);
		plan->to_open[i].attr.sample_period = channel->period;
		channel->interval_ns =
			(uint64_t)((double)interval_ns(plan, &channel->event) *
				   (double)channel->period / (double)channel->event.period);
	}
}
