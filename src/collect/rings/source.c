#include "xperf/collect/rings/source.h"

#include "accounts.h"
#include "prompt.h"
#include "wall.h"
#include "xperf/base/clock.h"
#include "xperf/collect/wall/event.h"
#include "xperf/host/priority.h"
#include "xperf/unwind/unwind.h"

/* How long to fold before the recorder gets to look at its other duties. */
#define LONGEST_STEP_NS (50 * NS_PER_MS)
#define LONGEST_CATCHING_UP_NS NS_PER_SECOND

struct rings {
	struct source base;
	const struct recorder_options *options;
	struct sampling_plan plan;
	struct ring_set set;
	struct record_channels channels;
	struct sampler sampler;
	struct stack_ends stack_ends;
	struct accounts accounts;
	struct drain *drain;
	struct orderer *orderer;
	struct feed *feed;
	struct python_processes *python_processes; /* NULL unless their frames are read */
	struct prompt prompt;
	struct wall *wall; /* NULL without --wall */
	struct aggregator *aggregator;
	struct string_list *findings;
	uint64_t attachments;
	unsigned deepenings;
};

static void free_rings(struct source *source)
{
	struct rings *rings = (struct rings *)source;

	wall_free(rings->wall);
	prompt_stop(&rings->prompt);
	python_processes_free(rings->python_processes);
	sampler_close(&rings->sampler);
	drain_free(rings->drain);
	ring_set_clear(&rings->set);
	orderer_free(rings->orderer);
	feed_free(rings->feed);
	record_channels_clear(&rings->channels);
	free(rings->plan.timer_reason);
	free(rings);
}

static struct error *open_rings(const struct recorder_options *options, struct string_list *notes,
				struct source **source)
{
	struct rings *rings = xcalloc(1, sizeof(*rings));
	struct error *err =
		wall_event_find(options->events) ? wall_open(options, &rings->wall) : NULL;

	err = err ?: sampling_plan_make(&rings->plan, options, &rings->set, notes);
	rings->base.type = &ring_source;
	rings->options = options;
	if (err)
		free_rings(&rings->base);
	else
		*source = &rings->base;
	return err;
}

static void describe(const struct source *source, struct recording *recording,
		     struct aggregator_options *folding)
{
	const struct rings *rings = (const struct rings *)source;
	const struct sampling_plan *plan = &rings->plan;

	source_describe_host(&plan->host, recording);
	recording->stack_mode = plan->stack_mode;
	recording->stack_copy_bytes = plan->stack_copy_bytes;
	recording->ring_bytes = rings->set.sizes.home_bytes;
	folding->marks_exec = plan->features.comm_exec;
	folding->monotonic = plan->monotonic;
}

static char *take_command(void *context, const struct record *exec)
{
	return drain_take_command(((struct rings *)context)->drain, exec);
}

static const struct python_stack *find_python_stack(void *context, const struct record *sample)
{
	struct readers *readers = ((struct rings *)context)->prompt.readers;

	return readers ? readers_find(readers, sample) : NULL;
}

static void connect_prompt(struct rings *rings)
{
	if (rings->plan.has_prompt_copies)
		rings->python_processes = python_processes_new();
	aggregator_resolver(rings->aggregator)->python_processes = rings->python_processes;
	rings->prompt = (struct prompt){
		.plan = &rings->plan,
		.sampler = &rings->sampler,
		.drain = rings->drain,
		.catching = { .channels = &rings->channels,
			      .registers_after_sp =
				      unwind_registers_after_sp(rings->plan.host.machine),
			      .processes = rings->python_processes },
		.queue_limit = rings->options->memory_cap / 8,
		.findings = rings->findings,
	};
}

static struct error *connect_rings(struct source *source, struct aggregator *aggregator,
				   struct string_list *findings)
{
	struct rings *rings = (struct rings *)source;
	struct sampling_plan *plan = &rings->plan;
	const struct target *target = rings->options->target;
	struct feed_options feeding = {
		.walker = { .machine = plan->host.machine,
			    .register_mask = plan->register_mask,
			    .stack_ends = &rings->stack_ends },
		.ledger = wall_connect(rings->wall, aggregator, &rings->stack_ends, findings),
		.take_command = take_command,
		.find_python_stack = plan->has_prompt_copies ? find_python_stack : NULL,
		.context = rings,
		.measures_overlap = !target || target->kind != TARGET_CPUS,
		.may_sample_twice = target && target->kind == TARGET_PROCESSES,
	};

	rings->aggregator = aggregator;
	rings->findings = findings;
	rings->channels.order = ORDER_HOST;
	for (size_t i = 0; i < plan->channel_count; i++) {
		const struct perf_event_attr *attr = &plan->to_open[i].attr;

		vector_push(&rings->channels.layouts, { .sample_type = attr->sample_type,
							.register_mask = attr->sample_regs_user,
							.sample_id_all = attr->sample_id_all });
	}
	rings->sampler = sampler_make(&plan->host, &rings->set, &rings->channels, plan->to_open,
				      plan->channel_count);
	rings->orderer = orderer_new(&rings->channels);

	/* The ledger needs the samples of a thread in order, whichever CPUs it ran on. */
	if (!rings->wall)
		orderer_relax(rings->orderer);
	rings->feed = feed_new(aggregator, &feeding);

	struct trim_policy policy = trim_policy_for(rings->channels.layouts.items,
						    plan->stack_copy_bytes, plan->deep_copy_bytes);

	policy.stack_ends = &rings->stack_ends;
	policy.registers_after_sp = unwind_registers_after_sp(plan->host.machine);
	TRY(drain_start(rings->set.rings.items, rings->set.rings.count, &rings->channels, &policy,
			rings->options->memory_cap / 4, &rings->drain));
	connect_prompt(rings);
	return NULL;
}

static struct error *attach(struct source *source, pid_t held_child, bool sampling)
{
	struct rings *rings = (struct rings *)source;

	sampling_plan_vary(&rings->plan, rings->attachments++);
	/* A later run's command would inherit the priority. */
	if (rings->attachments >= rings->options->runs)
		priority_favour_this_thread();
	id_map_clear(&rings->channels.ids);
	rings->accounts = accounts_make(&rings->plan, &rings->sampler, rings->feed);
	TRY(held_child ? sampler_follow_command(&rings->sampler, held_child, sampling)
		       : sampler_attach(&rings->sampler, rings->options->target, sampling));
	if (rings->sampler.lowered_rate)
		sampling_plan_lower_rate(&rings->plan, rings->sampler.lowered_rate,
					 rings->findings);
	rings->sampler.lowered_rate = 0;
	return wall_attach(rings->wall, held_child, sampling);
}

static void begin_run(struct source *source)
{
	struct rings *rings = (struct rings *)source;
	struct sampling_plan *plan = &rings->plan;

	feed_begin_run(rings->feed, plan->meanings, plan->channel_count, plan->race);
	plan->race.enough_samples = 0;
	wall_begin_run(rings->wall);
}

static void set_sampling(struct source *source, bool sampling)
{
	struct rings *rings = (struct rings *)source;

	sampler_set_sampling(&rings->sampler, sampling);
	wall_set_sampling(rings->wall, sampling);
}

static int ready_fd(const struct source *source)
{
	return drain_fd(((const struct rings *)source)->drain);
}

/* Later runs use only the winner. */
static void retire_loser(struct rings *rings)
{
	const struct race *race = &rings->plan.race;
	uint32_t loser = feed_take_loser(rings->feed);

	if (loser == NO_INDEX)
		return;
	sampler_retire(&rings->sampler, loser);
	rings->plan.meanings[loser].unused = true;
	sampling_plan_announce(&rings->plan, loser == race->quick ? race->steady : race->quick,
			       rings->findings);
}

static void fold_released(struct rings *rings)
{
	struct record record;

	wall_fetch(rings->wall);
	while (rings->wall && orderer_next(rings->orderer, &record)) {
		wall_take_record(rings->wall, &record);
		feed_take(rings->feed, &record);
	}
	feed_take_released(rings->feed, rings->orderer);
	retire_loser(rings);
	if (aggregator_is_urgent(rings->aggregator))
		drain_hurry(rings->drain);
}

/* Returns whether it got to the end. */
static bool fold_queue(struct rings *rings, uint64_t longest_ns)
{
	uint64_t began_ns = clock_monotonic_ns();

	for (struct drain_round *round; (round = drain_take(rings->drain));) {
		vector_for_each(block, &round->blocks) {
			orderer_add(rings->orderer, &block->records);
			if (block->overflowed)
				orderer_suspect_loss(rings->orderer);
		}
		orderer_end_round(rings->orderer);
		accounts_take_round(&rings->accounts, round);
		drain_round_free(round);
		fold_released(rings);
		if (clock_monotonic_ns() - began_ns >= longest_ns)
			return false;
	}
	return true;
}

/* It takes two calls to be sure; see sampler_deepen(). */
static void deepen_if_needed(struct rings *rings)
{
	struct sampling_plan *plan = &rings->plan;
	struct profile *profile = aggregator_profile(rings->aggregator);

	if (!plan->deep_copy_bytes || rings->deepenings == 2 ||
	    !feed_wants_larger_copies(rings->feed))
		return;
	sampler_deepen(&rings->sampler);
	rings->deepenings++;
	plan->stack_copy_bytes = plan->deep_copy_bytes;
	vector_last(&profile->description.recordings)->stack_copy_bytes = plan->deep_copy_bytes;
}

/* Folds all that is in the rings now, unless that takes longer. */
static void fold_rings(struct rings *rings, uint64_t longest_ns, enum fold_extent extent)
{
	uint64_t now_ns = wall_mark_time(rings->wall, extent != FOLD_WAITING);

	drain_sweep_now(rings->drain);
	if (!fold_queue(rings, longest_ns))
		return;
	if (extent == FOLD_TO_THE_END) {
		orderer_release_all(rings->orderer);
		fold_released(rings);
	}
	wall_catch_up(rings->wall, now_ns);
}

static void fold(struct source *source, enum fold_extent extent, bool is_checkpoint_due)
{
	struct rings *rings = (struct rings *)source;
	uint64_t longest_ns = extent == FOLD_TO_THE_END ? UINT64_MAX : LONGEST_CATCHING_UP_NS;

	if (extent == FOLD_WAITING) {
		if (is_checkpoint_due)
			fold_rings(rings, LONGEST_STEP_NS, extent);
		else
			fold_queue(rings, LONGEST_STEP_NS);
		deepen_if_needed(rings);
		prompt_update(&rings->prompt);
		return;
	}
	if (extent == FOLD_TO_THE_END) {
		wall_set_sampling(rings->wall, false);
		sampler_stop(&rings->sampler);
	}

	/* A full queue would keep the drain from reading the rings, so it is emptied first. */
	fold_queue(rings, longest_ns);
	fold_rings(rings, longest_ns, extent);
}

static void flush(struct source *source, bool has_run_ended)
{
	struct rings *rings = (struct rings *)source;
	const struct target *target = rings->options->target;
	struct profile *profile = aggregator_profile(rings->aggregator);
	struct run *run = aggregator_run(rings->aggregator);

	wall_flush(rings->wall);
	feed_flush(rings->feed, rings->orderer, has_run_ended);
	retire_loser(rings);
	if (!has_run_ended) {
		note_error(rings->findings, sampler_follow_hotplug(&rings->sampler));
		return;
	}
	accounts_close(&rings->accounts, run);
	if (!target || target->kind != TARGET_CPUS) {
		run->user_ns = run_time_on_counters(&profile->description, run);
		run->is_accounted = true;
	}
}

static void detach(struct source *source)
{
	struct rings *rings = (struct rings *)source;

	wall_detach(rings->wall);
	prompt_stop(&rings->prompt);
	sampler_close(&rings->sampler);
}

const struct source_type ring_source = {
	.open = open_rings,
	.free = free_rings,
	.describe = describe,
	.connect = connect_rings,
	.attach = attach,
	.begin_run = begin_run,
	.set_sampling = set_sampling,
	.fd = ready_fd,
	.fold = fold,
	.flush = flush,
	.detach = detach,
};
