#include "xperf/collect/ptrace/source.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tracer.h"
#include "xperf/base/clock.h"
#include "xperf/collect/frames/walker.h"
#include "xperf/collect/pmu/trial.h"
#include "xperf/collect/ptrace/access.h"
#include "xperf/collect/wall/event.h"
#include "xperf/collect/wall/ledger.h"

enum {
	DEFAULT_HZ = 500,
	FASTEST_HZ = 5000, /* stops then take about a third of the program's time */
	FEWEST_TO_JUDGE = 100,
	FASTEST_CONVERTED_HZ = 1000, /* from a count of cycles, which is meant for a counter */
};

/* A copy ends where the stack does, so a large limit seldom costs anything. But the stack of a
 * coroutine lies in the heap, so the limit is raised only once a stack has needed that. */
#define DEEP_STACK_BYTES MIB

struct ptrace {
	struct source base;
	const struct recorder_options *options;
	struct host_facts host;
	struct profile_event event;
	uint64_t period_ns;
	struct tracer_settings settings;
	struct stack_ends stack_ends;
	struct report_queue queue;
	struct tracer *tracer; /* NULL between runs */

	struct aggregator *aggregator;
	struct string_list *findings;
	struct walker *walker;
	struct python_processes *python_processes; /* NULL unless their frames are read */
	struct looker *looker; /* these two are NULL without --wall */
	struct ledger *ledger;
	uint32_t event_number;

	/* Of the present run. */
	uint64_t weight_ns;
	struct tracer_times times;
};

static struct error *refuse(const char *cause, const char *remedy)
{
	return error_set_remedy(
		error_set_cause(error_new("cannot sample with ptrace"), "%s", cause), "%s", remedy);
}

struct error *ptrace_source_check(const struct recorder_options *options)
{
	const struct event_spec *first = options->events->items;

	if (target_takes_whole_cpus(options->target))
		return refuse("it follows processes, not the whole machine or a cgroup",
			      "give a command or -p, or leave out --sampler");
	if (options->events->metrics && options->events->metrics->count)
		return refuse("it has one timer, and a metric needs the events themselves",
			      "leave out --metric, or --sampler");
	vector_for_each(event, options->events) {
		if (event->exclude_host)
			return refuse("it cannot see into a guest", "leave out :mg, or --sampler");
		if (!event->is_cycles && !event_is_clock(event))
			return refuse("it measures only CPU time, and cannot see other events",
				      "leave out -e, or --sampler");
		if (event->exclude_user)
			return refuse("it cannot see into the kernel",
				      "leave out :k, or --sampler");
		/* A hybrid CPU has an entry for each type of core. */
		if (strcmp(event->requested, first->requested) != 0)
			return refuse("it has one timer, so it takes one event", "name only one");
	}
	return NULL;
}

static uint64_t wanted_frequency(const struct recorder_options *options,
				 const struct host_facts *host)
{
	const struct event_spec *event = options->events->items;

	if (wall_event_find(options->events))
		return options->frequency ?: DEFAULT_HZ;
	if (event->period && event_is_clock(event))
		return NS_PER_SECOND / event->period;
	if (event->period)
		return MIN((host->cpu_khz ?: 1000000) * UINT64_C(1000) / event->period,
			   FASTEST_CONVERTED_HZ);
	return event->frequency ?: options->frequency ?: DEFAULT_HZ;
}

uint64_t ptrace_source_frequency(const struct recorder_options *options,
				 const struct host_facts *host)
{
	return MAX(MIN(wanted_frequency(options, host), FASTEST_HZ), 1);
}

static void free_ptrace(struct source *source)
{
	struct ptrace *it = (struct ptrace *)source;

	tracer_free(it->tracer);
	report_queue_close(&it->queue);
	walker_free(it->walker);
	looker_free(it->looker);
	ledger_free(it->ledger);
	python_processes_free(it->python_processes);
	free(it);
}

static struct error *check_access(const struct recorder_options *options,
				  const struct host_facts *host)
{
	TRY(ptrace_source_check(options));
	TRY(ptrace_check_children(host));
	for (size_t i = 0; options->target && i < options->target->pids.count; i++)
		TRY(ptrace_check_process(host, options->target->pids.items[i]));
	return NULL;
}

static struct error *open_ptrace(const struct recorder_options *options, struct string_list *notes,
				 struct source **source)
{
	const struct event_spec *asked = options->events->items;
	autofree struct ptrace *it = xcalloc(1, sizeof(*it));

	host_facts_gather(&it->host);
	TRY(check_access(options, &it->host));
	if (!report_queue_open(&it->queue, options->memory_cap / 4))
		return error_from_errno(errno, "cannot sample with ptrace");
	it->base.type = &ptrace_source;
	it->options = options;
	it->event = (struct profile_event){
		.requested = asked->requested,
		.name = "cpu-clock",
		.description = "CPU time in nanoseconds, by stopping threads with ptrace",
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.frequency = ptrace_source_frequency(options, &it->host),
		.exclude_kernel = asked->exclude_kernel,
		.is_cycles = asked->is_cycles,
	};
	event_make_cpu_timer(&it->event);
	it->period_ns = NS_PER_SECOND / it->event.frequency;
	if (wall_event_find(options->events))
		it->event = wall_event_describe(it->period_ns);
	if (options->unwind != UNWIND_NO_STACKS)
		it->settings.stack_bytes = options->stack_copy_bytes ?: LARGEST_STACK_COPY;
	if (wanted_frequency(options, &it->host) > FASTEST_HZ)
		note_add(notes, "sampling at %d Hz, the most that ptrace is fit for", FASTEST_HZ);
	if (options->unwind == UNWIND_FRAME_POINTER)
		note_add(notes,
			 "--unwind=fp has no effect with ptrace, which always copies stacks");
	/* Otherwise every stop would wake the recorder with a SIGCHLD. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDSTOP }, NULL);
	/* Orphans then stay our descendants, which is how they are found, and all that Yama allows.
	 */
	if (!options->target)
		prctl(PR_SET_CHILD_SUBREAPER, 1UL);
	*source = &take(it)->base;
	return NULL;
}

static void describe(const struct source *source, struct recording *recording,
		     struct aggregator_options *folding)
{
	const struct ptrace *it = (const struct ptrace *)source;

	source_describe_host(&it->host, recording);
	recording->sampler = "ptrace";
	recording->stack_mode = it->settings.stack_bytes ? STACKS_UNWOUND : STACKS_NONE;
	recording->stack_copy_bytes = it->settings.stack_bytes;
	folding->marks_exec = true;
	folding->monotonic = true;
}

static struct error *connect_ptrace(struct source *source, struct aggregator *aggregator,
				    struct string_list *findings)
{
	struct ptrace *it = (struct ptrace *)source;
	struct walker_options walking = { .machine = it->host.machine,
					  .register_mask = unwind_register_mask(it->host.machine),
					  .stack_ends = &it->stack_ends,
					  .largest_copy_bytes = DEEP_STACK_BYTES,
					  .has_no_chains = true };

	it->aggregator = aggregator;
	it->findings = findings;
	it->walker = walker_new(aggregator_resolver(aggregator), &walking);
	if (it->settings.stack_bytes && !it->options->native_frames_only)
		it->python_processes = python_processes_new();
	aggregator_resolver(aggregator)->python_processes = it->python_processes;
	if (it->event.kind == EVENT_WALL_TIMER) {
		it->looker = looker_new(it->host.machine, &it->stack_ends, it->python_processes,
					it->options->stack_copy_bytes);
		it->ledger = ledger_new(aggregator, it->host.machine, &it->stack_ends);
	}
	return NULL;
}

static bool is_rate_typed(const struct recorder_options *options)
{
	return options->frequency || options->events->items->period ||
	       (options->events->items->frequency && !wall_event_find(options->events));
}

/* When every CPU is busy, all of the tracer's time is taken from the program, so the default rate
 * is halved. */
static struct error *attach(struct source *source, pid_t held_child, bool sampling)
{
	struct ptrace *it = (struct ptrace *)source;
	struct tracer_options options = { .command = held_child,
					  .launcher = it->options->launcher,
					  .target = it->options->target,
					  .period_ns = it->period_ns,
					  .crowded_period_ns = it->period_ns *
							       (is_rate_typed(it->options) ? 1 : 2),
					  .skips_calls = it->event.exclude_kernel,
					  .stack_ends = &it->stack_ends,
					  .python_processes = it->python_processes,
					  .queue = &it->queue,
					  .looker = it->looker };

	it->settings.is_sampling = sampling;
	return tracer_start(&options, it->settings, &it->tracer);
}

static void begin_run(struct source *source)
{
	struct ptrace *it = (struct ptrace *)source;

	it->weight_ns = 0;
	it->times = (struct tracer_times){ 0 };
	it->event_number = aggregator_add_event(it->aggregator, &it->event);
	aggregator_advance(it->aggregator, clock_monotonic_ns());
	if (it->ledger)
		ledger_set_event(it->ledger, it->event_number, it->period_ns);
}

static void set_sampling(struct source *source, bool sampling)
{
	struct ptrace *it = (struct ptrace *)source;

	it->settings.is_sampling = sampling;
	if (it->tracer)
		tracer_set(it->tracer, it->settings);
}

static int ready_fd(const struct source *source)
{
	return ((const struct ptrace *)source)->queue.ready_fd;
}

static void tell_ledger(struct ptrace *it, const struct report *report, enum observation_kind kind)
{
	if (it->ledger)
		ledger_observe(it->ledger,
			       &(struct observation){ .kind = kind,
						      .cpu = report->status.cpu,
						      .time_ns = report->time_ns,
						      .id = { report->pid, report->tid } });
}

/* The thread that a report is of, by the name that it has now. */
static struct task *find_task(struct ptrace *it, const struct report *report)
{
	struct tracker *tracker = aggregator_tracker(it->aggregator);
	struct task *task = tracker_task(tracker, report->pid, report->tid, report->time_ns);

	if (strcmp(task->name, report->status.name) == 0)
		return task;
	tell_ledger(it, report, OBSERVED_RENAMING);
	tracker_rename(tracker, (struct task_id){ report->pid, report->tid }, report->status.name,
		       false);
	return task;
}

static void take_sample(struct ptrace *it, const struct report *report)
{
	const struct registers *registers = &report->registers;
	uint64_t values[PERF_REGISTER_COUNT];
	size_t count =
		registers_for_unwinder(registers, unwind_register_mask(it->host.machine), values);
	struct sample sample = {
		.time_ns = report->time_ns,
		.weight = report->weight_ns,
		.event = it->event_number,
		.task = find_task(it, report),
		.cpu = report->status.cpu,
		.has_stack = it->settings.stack_bytes,
		.python_stack = report->python_stack,
	};
	struct thread_state state = {
		.mode = MODE_USER,
		.ip = registers_pc(registers),
		.has_user_frames = true,
		.register_abi = registers_word_size(registers) == 8 ? PERF_SAMPLE_REGS_ABI_64
								    : PERF_SAMPLE_REGS_ABI_32,
		.registers = cursor_over(values, count * sizeof(*values), ORDER_HOST),
		.stack = cursor_over(report->stack, report->stack_bytes, ORDER_HOST),
		.wanted_stack_bytes = report->wanted_stack_bytes,
	};

	walker_add_frames(it->walker, &state, &sample);
	if (it->ledger)
		ledger_add_sample(it->ledger, &sample);
	else
		aggregator_add(it->aggregator, &sample);
	it->weight_ns += report->weight_ns;
}

static void take_report(struct ptrace *it, struct report *report)
{
	struct tracker *tracker = aggregator_tracker(it->aggregator);

	tracker_advance(tracker, report->time_ns);
	switch (report->kind) {
	case REPORT_SAMPLE:
		take_sample(it, report);
		break;
	case REPORT_OBSERVATION:
		if (report->tid)
			find_task(it, report);
		ledger_observe(it->ledger, &report->observation);
		break;
	case REPORT_MAPS:
		if (report->is_new_program)
			tell_ledger(it, report, OBSERVED_EXEC);
		tracker_take_maps(tracker, (struct task_id){ report->pid, report->tid },
				  report->status.parent_pid, &report->maps, report->is_new_program);

		/* Its command line is read now, while the process is still there. */
		task_command(find_task(it, report));
		break;
	case REPORT_EXIT:
		tell_ledger(it, report, OBSERVED_EXIT);
		tracker_exit(tracker, report->tid);
		aggregator_run(it->aggregator)->tasks += report->was_unseen;
		break;
	case REPORT_REFUSAL:
		note_add(it->findings,
			 "'%s' was not sampled for some or all of its run: ptrace may not stop a "
			 "program that is set-uid, forbids debugging, or has a debugger",
			 report->status.name);
		break;
	}
}

static void deepen_if_needed(struct ptrace *it)
{
	struct profile *profile = aggregator_profile(it->aggregator);

	if (it->options->stack_copy_bytes || !walker_wants_larger_copies(it->walker))
		return;
	it->settings.stack_bytes = DEEP_STACK_BYTES;
	vector_last(&profile->description.recordings)->stack_copy_bytes = DEEP_STACK_BYTES;
	tracer_set(it->tracer, it->settings);
}

static void fold(struct source *source, enum fold_extent extent, bool is_checkpoint_due)
{
	struct ptrace *it = (struct ptrace *)source;
	scoped(report_list) reports = { 0 };

	(void)is_checkpoint_due;
	aggregator_advance(it->aggregator, clock_monotonic_ns());
	if (extent == FOLD_TO_THE_END)
		tracer_stop(it->tracer);
	else
		tracer_rescue(it->tracer);
	aggregator_tally(it->aggregator, it->event_number)->lost_samples +=
		report_queue_take(&it->queue, &reports);
	vector_for_each(report, &reports)
		take_report(it, report);
	deepen_if_needed(it);
}

/* A tracer that has to wait gets its turn when a thread goes to sleep or wakes up, so it sees more
 * of some of that thread's work than of the rest. */
static void note_lateness(const struct tracer_times *times, uint64_t sampled_ns,
			  struct string_list *findings)
{
	/* On a crowded machine, threads are busy for far longer than they run. */
	uint64_t running_ns = MIN(times->busy_ns, sampled_ns);

	if (times->stops >= FEWEST_TO_JUDGE && times->late_ns * 5 > running_ns &&
	    times->woken * 10 > times->stops)
		note_add(findings,
			 "shares may be skewed: xperf had to wait for a CPU among threads that "
			 "often sleep, so its samples did not come at random; run fewer threads, "
			 "or %s",
			 geteuid() == 0 ? "on a quieter machine" : "as root");
}

static void flush(struct source *source, bool has_run_ended)
{
	struct ptrace *it = (struct ptrace *)source;
	struct tally *tally = aggregator_tally(it->aggregator, it->event_number);
	struct run *run = aggregator_run(it->aggregator);
	struct tracer_times times = tracer_take_times(it->tracer);

	if (it->ledger)
		ledger_settle(it->ledger, clock_monotonic_ns(), false);
	tally->running_ns = tally->counted += times.cpu_ns;
	it->times.busy_ns += times.busy_ns;
	it->times.late_ns += times.late_ns;
	it->times.stops += times.stops;
	it->times.woken += times.woken;
	run->overlap_ns = it->weight_ns - MIN(it->weight_ns, it->times.busy_ns);
	if (has_run_ended) {
		run->user_ns = tally->counted;
		run->is_accounted = true;
		note_lateness(&it->times, it->weight_ns, it->findings);
	}
}

static void detach(struct source *source)
{
	struct ptrace *it = (struct ptrace *)source;
	struct tally *tally = aggregator_tally(it->aggregator, it->event_number);
	const struct run *run = aggregator_run(it->aggregator);

	/* /proc counts in whole clock ticks, and misses what ends between two looks. */
	tally->running_ns = tally->counted = MAX(tally->counted, run->user_ns + run->system_ns);
	tracer_free(take(it->tracer));
}

const struct source_type ptrace_source = {
	.open = open_ptrace,
	.free = free_ptrace,
	.describe = describe,
	.connect = connect_ptrace,
	.attach = attach,
	.begin_run = begin_run,
	.set_sampling = set_sampling,
	.fd = ready_fd,
	.fold = fold,
	.flush = flush,
	.detach = detach,
};
