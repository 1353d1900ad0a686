#include "charge.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "xperf/profile/model/waits.h"
#include "xperf/unwind/unwind.h"

#define MOST_TEXTS 4096

/* A mark's offset is its index here. */
enum {
	MARK_RUNNABLE,
	MARK_NO_STACK,
	MARK_FIRST_KIND
};

#define BLOCKED(kind, name)                                                       \
	[MARK_FIRST_KIND + (kind)] = { WAITING_IMAGE, "[" STATE_BLOCKED name "]", \
				       STATE_BLOCKED name }

static const struct {
	const char *image;
	const char *function;
	const char *state;
} marks[MARK_FIRST_KIND + WAIT_KIND_COUNT] = {
	[MARK_RUNNABLE] = { WAITING_IMAGE, "[" STATE_RUNNABLE "]", STATE_RUNNABLE },
	[MARK_NO_STACK] = { NO_STACK, NO_STACK, NULL },
	BLOCKED(WAIT_OTHER, "other"),
	BLOCKED(WAIT_SLEEP, "sleep"),
	BLOCKED(WAIT_LOCK, "lock"),
	BLOCKED(WAIT_PIPE, "pipe"),
	BLOCKED(WAIT_SOCKET, "socket"),
	BLOCKED(WAIT_DISK, "disk"),
	BLOCKED(WAIT_POLL, "poll"),
	BLOCKED(WAIT_CHILD, "child"),
};

struct charger charger_make(struct aggregator *aggregator, const char *machine,
			    struct stack_ends *stack_ends)
{
	struct walker_options walking = { .machine = machine,
					  .stack_ends = stack_ends,
					  .has_no_chains = true };

	return (struct charger){ .aggregator = aggregator,
				 .machine = machine,
				 .walker = walker_new(aggregator_resolver(aggregator), &walking) };
}

static void forget_tables(struct charger *charger)
{
	id_map_clear(&charger->marks);
	id_map_clear(&charger->texts);
	id_map_clear(&charger->locks);
}

void charger_clear(struct charger *charger)
{
	forget_tables(charger);
	walker_free(take(charger->walker));
}

static struct profile *current_profile(struct charger *charger)
{
	uint64_t epoch = aggregator_resolver(charger->aggregator)->epoch;

	if (charger->epoch != epoch)
		forget_tables(charger);
	charger->epoch = epoch;
	return aggregator_profile(charger->aggregator);
}

const char *charger_keep_text(struct charger *charger, const char *text)
{
	struct profile *profile = current_profile(charger);
	uint64_t hash = hash_text(text);

	if (charger->texts.entries.count == MOST_TEXTS && !id_map_find(&charger->texts, hash))
		return "(others)";
	id_map_put(&charger->texts, hash);
	return string_pool_keep(&profile->strings, text);
}

/* A file's data follows its code, so a variable belongs to the last code below it. */
static char *find_variable(const struct process *process, uint64_t address)
{
	const struct mapping *below = NULL;

	vector_for_each(mapping, &process->space)
		if (mapping->start <= address && mapping->image->kind == IMAGE_FILE)
			below = mapping;
	return below ? code_image_variable(below->image, below->file_offset, address - below->start)
		     : NULL;
}

static const char *name_lock(struct charger *charger, struct process *process, uint64_t address)
{
	uint64_t layout = tracker_layout(aggregator_tracker(charger->aggregator), process);

	current_profile(charger);
	if (charger->locks.entries.count == MOST_TEXTS)
		id_map_clear(&charger->locks);

	struct id_entry *known =
		id_map_put(&charger->locks, hash_mix(hash_mix(0, layout), address));

	if (!known->pointer) {
		autofree char *name =
			find_variable(process, address) ?: xasprintf("%#" PRIx64, address);

		known->pointer = (void *)charger_keep_text(charger, name);
	}
	return known->pointer;
}

static struct placed_stack unwind_snapshot(struct charger *charger, struct task *task,
					   const struct snapshot *snapshot)
{
	uint64_t abi = snapshot->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	const struct unwind_arch *arch = unwind_arch_find(charger->machine, abi);
	uint64_t values[2] = { 0 };
	struct sample sample = { .task = task,
				 .has_stack = true,
				 .python_stack = snapshot->python_stack };
	struct thread_state state = {
		.mode = MODE_USER,
		.ip = snapshot->pc,
		.has_user_frames = true,
		.register_abi = abi,
		.register_mask =
			arch ? unwind_pointer_registers(arch, snapshot->sp, snapshot->pc, values)
			     : 0,
		.registers = cursor_over(values, sizeof(values), ORDER_HOST),
		.stack = cursor_over(snapshot->stack, snapshot->stack_bytes, ORDER_HOST),
		.wanted_stack_bytes = snapshot->wanted_stack_bytes,
	};

	walker_add_frames(charger->walker, &state, &sample);
	return aggregator_place(charger->aggregator, &sample);
}

struct site charger_locate(struct charger *charger, struct task *task,
			   const struct snapshot *snapshot)
{
	struct site site = site_without_stack(snapshot->why_no_stack);

	site.kind = snapshot->kind;
	if (!snapshot->why_no_stack)
		site.stack = unwind_snapshot(charger, task, snapshot);
	if (snapshot->object)
		site.object = charger_keep_text(charger, snapshot->object);
	else if (snapshot->lock_address)
		site.object = name_lock(charger, task->process, snapshot->lock_address);
	return site;
}

static uint32_t add_mark(struct charger *charger, uint32_t stack, unsigned mark)
{
	struct profile *profile = current_profile(charger);
	struct id_entry *known = id_map_put(&charger->marks, mark);

	if (!known->number) {
		uint32_t image = profile_image(profile, IMAGE_MARKS, marks[mark].image, NULL);

		frame_resolver_name(aggregator_resolver(charger->aggregator), image,
				    &(struct function){ .file_offset = mark,
							.size = 1,
							.vaddr = mark,
							.name = marks[mark].function });
		known->number = profile_frame(profile, image, mark) + UINT64_C(1);
	}
	return profile_stack(profile, stack, (uint32_t)known->number - 1);
}

static uint32_t labels_of(struct profile *profile, const char *state, const struct site *wait)
{
	uint32_t labels = profile_label(profile, NO_LABELS, LABEL_STATE, state);

	if (wait && wait->object)
		labels = profile_label(profile, labels, LABEL_WAITS_ON, wait->object);
	if (wait && wait->waker)
		labels = profile_label(profile, labels, LABEL_WOKEN_BY, wait->waker);
	return labels;
}

void charger_charge(struct charger *charger, struct payer *payer, enum time_state state,
		    struct site site, struct amount amount)
{
	unsigned mark = state == TIME_BLOCKED ? MARK_FIRST_KIND + site.kind : MARK_RUNNABLE;

	if (!amount.time_ns)
		return;
	if (site.stack.stack == STACK_ROOT)
		site.stack.stack = add_mark(charger, STACK_ROOT, MARK_NO_STACK);
	if (state != TIME_RUNNING)
		site.stack.stack = add_mark(charger, site.stack.stack, mark);

	struct sample sample = {
		.time_ns = amount.end_ns,
		.span_ns = amount.end_ns - MIN(amount.begin_ns, amount.end_ns),
		.weight = amount.time_ns,
		.event = charger->event,
		.task = tracker_task(aggregator_tracker(charger->aggregator), payer->id.pid,
				     payer->id.tid, amount.end_ns),
		.cpu = payer->cpu,
		.labels = labels_of(current_profile(charger),
				    state == TIME_RUNNING ? STATE_RUNNING : marks[mark].state,
				    state == TIME_BLOCKED ? &site : NULL),
	};

	payer->carry_ns += amount.time_ns;
	aggregator_add_placed(charger->aggregator, sample, site.stack,
			      payer->carry_ns / charger->period_ns);
	payer->carry_ns %= charger->period_ns;
}
