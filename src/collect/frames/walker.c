#include "xperf/collect/frames/walker.h"

#include "skid.h"
#include "xperf/base/prefetch.h"
#include "xperf/base/text.h"

#define PREFETCHED_BYTES (8 * KIB)

struct walker {
	struct frame_resolver *resolver;
	struct walker_options options;
	struct unwinder *unwinder;
	struct skid_evidence skid;
	bool wants_larger_copies;
	struct sample_frames frames;
	VECTOR(uint64_t) kernel_chain;

	/* Of the sample in hand. */
	const struct thread_state *state;
	struct sample *sample;
	const struct mapping *last_mapping;
	struct rule_cache *last_rules;
};

struct walker *walker_new(struct frame_resolver *resolver, const struct walker_options *options)
{
	struct walker *walker = xmalloc(sizeof(*walker));

	*walker = (struct walker){ .resolver = resolver, .options = *options };
	return walker;
}

void walker_free(struct walker *walker)
{
	if (!walker)
		return;
	unwinder_free(walker->unwinder);
	vector_clear(&walker->frames);
	vector_clear(&walker->kernel_chain);
	free(walker);
}

bool walker_wants_larger_copies(const struct walker *walker)
{
	return walker->wants_larger_copies;
}

static void add_resolved(struct walker *walker, uint32_t frame)
{
	vector_push(&walker->frames, (struct sample_frame){ .in_profile = frame });
}

static const struct mapping *add_sampled_frame(struct walker *walker)
{
	struct frame_resolver *resolver = walker->resolver;
	enum cpu_mode mode = walker->state->mode;
	uint64_t ip = walker->state->ip;
	const struct mapping *mapping =
		mode == MODE_USER
			? tracker_find_mapping(resolver->tracker, walker->sample->task, ip)
			: NULL;

	if (mapping) {
		vector_push(&walker->frames,
			    { .image = mapping->image,
			      .file_offset = ip - mapping->start + mapping->file_offset });
		return mapping->image->kind == IMAGE_GENERATED ? NULL : mapping;
	}
	if (mode == MODE_KERNEL)
		add_resolved(walker, frame_resolver_kernel_frame(resolver, ip));
	else if (mode == MODE_GUEST_KERNEL)
		add_resolved(walker, frame_resolver_guest_kernel_frame(resolver, ip));
	else
		add_resolved(walker, frame_resolver_unknown_frame(resolver, ip));
	return NULL;
}

static bool locate(void *context, uint64_t ip, struct code_place *place)
{
	struct walker *walker = context;
	const struct mapping *mapping = walker->last_mapping;

	if (!mapping || ip < mapping->start || ip >= mapping->end) {
		mapping = address_space_find(&walker->sample->task->process->space, ip);
		if (!mapping)
			return false;
		walker->last_mapping = mapping;
		walker->last_rules = code_image_rules(mapping->image);
	}
	*place = (struct code_place){ .image = mapping->image,
				      .file_offset = ip - mapping->start + mapping->file_offset,
				      .rules = walker->last_rules };
	return true;
}

static bool find_generated_rule(void *context, const struct generated_frame *frame,
				struct unwind_rule *rule)
{
	const struct walker *walker = context;
	const struct generated_rules *rules = &walker->resolver->generated_rules;
	const struct mapping *mapping =
		address_space_find(&walker->sample->task->process->space, frame->ip);

	return rules->find && mapping && mapping->image->kind == IMAGE_GENERATED &&
	       rules->find(rules->context, walker->sample, frame, rule);
}

static void teach_stack_end(const struct walker *walker, const struct unwound_stack *stack)
{
	struct stack_ends *ends = walker->options.stack_ends;
	const struct task *task = walker->sample->task;

	if (ends && stack->root_sp)
		stack_ends_learn(ends, task->tid, task->identity, stack->root_sp);
	else if (ends && stack->outrun_copy_end)
		stack_ends_doubt(ends, task->tid, stack->outrun_copy_end);
}

/* Arm's drivers ignore the precision. */
static bool may_skid(const struct walker *walker)
{
	const char *machine = walker->options.machine;

	return skid_is_evident(&walker->skid) ||
	       (walker->state->is_precise &&
		(text_starts_with(machine, "x86") || text_ends_with(machine, "86")));
}

static struct unwound_stack unwind_user_frames(struct walker *walker)
{
	const struct thread_state *state = walker->state;
	struct unwind_sample input = {
		.arch = state->register_abi
				? unwind_arch_find(walker->options.machine, state->register_abi)
				: NULL,
		.register_mask = state->register_mask ?: walker->options.register_mask,
		.stack = state->stack,
		.chain = state->user_chain,
		.pc_trust = walker->resolver->live ? PC_EXACT : PC_UNCHECKED,
	};
	struct unwind_process process = {
		.context = walker,
		.locate = locate,
		.generated_rule = find_generated_rule,
		.layout = tracker_layout(walker->resolver->tracker, walker->sample->task->process),
	};

	if (input.arch)
		input.registers = state->registers;
	if (!walker->unwinder)
		walker->unwinder = unwinder_new();

	bool has_skidded =
		state->mode == MODE_USER && skid_choose_pc(state->ip, may_skid(walker), &input);
	struct unwound_stack stack = unwind_stack(walker->unwinder, &input, &process);
	struct code_place leaf;

	if (!walker->resolver->live && input.pc_trust == PC_UNCHECKED) {
		walker->skid.stacks++;
		walker->skid.contradictions += stack.contradicts_pc;
	}
	teach_stack_end(walker, &stack);
	if (has_skidded)
		skid_rebase(locate(walker, state->ip, &leaf) ? &leaf : NULL, &stack);
	else if (input.pc_trust == PC_MAY_NOT_FIT && stack.doubt == DOUBT_NONE)
		stack.doubt = DOUBT_LATER_STACK;
	return stack;
}

/* The unwinder knows neither how large a copy was asked for, nor why some code has no rules. */
static enum stack_doubt refine_doubt(const struct walker *walker, const struct unwound_stack *stack)
{
	const struct code_image *image = stack->doubted_image;
	uint64_t asked = walker->state->wanted_stack_bytes;
	uint64_t copied = walker->state->stack.left;
	uint64_t largest = walker->options.largest_copy_bytes ?: LARGEST_STACK_COPY;

	if (stack->doubt == CUT_NO_FILE && image && image->kind == IMAGE_GENERATED)
		return CUT_GENERATED_CODE;
	if (!stack->outrun_copy_end || !doubt_is_cut(stack->doubt))
		return stack->doubt;
	if (copied == asked && asked < largest && stack->needed_copy_bytes < largest)
		return CUT_SMALL_COPY;
	if (walker->options.has_no_chains)
		return CUT_TOO_DEEP;
	if (copied == TRIMMED_STACK_COPY && copied < asked && walker->resolver->live)
		return CUT_TRIMMED_COPY;
	return stack->doubt;
}

static void add_user_callers(struct walker *walker)
{
	struct unwound_stack stack = unwind_user_frames(walker);
	struct process *process = walker->sample->task->process;
	struct sample_frames *frames = &walker->frames;
	bool leaf_is_user = walker->state->mode == MODE_USER;

	/* Until an exec returns, the user registers are still the old program's. */
	if (!stack.count && !leaf_is_user && process->is_starting)
		return;
	process->is_starting &= !stack.count;
	if (stack.count && leaf_is_user)
		frames->items->sp = stack.frames->sp;
	vector_reserve(frames, frames->count + stack.count);
	for (size_t i = leaf_is_user; i < stack.count; i++) {
		const struct code_place *place = &stack.frames[i];

		/* A place with no image is a gap. */
		frames->items[frames->count++] = (struct sample_frame){
			place->image, place->file_offset, place->sp,
			place->image ? 0 : frame_resolver_unknown_frame(walker->resolver, 0)
		};
	}
	walker->sample->doubt = refine_doubt(walker, &stack);
	walker->sample->doubted_image = stack.doubted_image;
	walker->wants_larger_copies |= walker->sample->doubt == CUT_SMALL_COPY;
}

/* A kernel thread has no user frames, nor has a process that is between programs or is ending. */
static bool lacks_user_frames(const struct walker *walker)
{
	const struct task *task = walker->sample->task;
	const struct code_image *application = task->process->application;

	return !walker->state->has_user_frames || !application || application->kind == IMAGE_TASK ||
	       task_has_ended(task);
}

static void add_callers_of_kernel_code(struct walker *walker)
{
	struct sample *sample = walker->sample;
	uint64_t ip = walker->state->ip;

	walker->kernel_chain.count = 0;
	for (struct cursor rest = walker->state->kernel_chain; rest.left;)
		vector_push(&walker->kernel_chain, cursor_u64(&rest));

	const uint64_t *chain = walker->kernel_chain.items;
	size_t count = walker->kernel_chain.count;
	bool has_skidded = may_skid(walker) && count && chain[0] != ip;
	size_t leaf = has_skidded ? skid_find_in_kernel(walker->resolver, ip, chain, count) : 0;

	if (has_skidded && leaf == count) {
		sample->doubt = CUT_SKID;
		return;
	}
	/* One less than a return address lies inside the call. */
	for (size_t i = leaf + 1; i < count; i++)
		add_resolved(walker, frame_resolver_kernel_frame(walker->resolver, chain[i] - 1));
	if (!lacks_user_frames(walker))
		add_user_callers(walker);
	if (has_skidded && sample->doubt == DOUBT_NONE) {
		sample->doubt = DOUBT_LATER_STACK;
		sample->doubted_image = NULL;
	}
}

const struct mapping *walker_add_frames(struct walker *walker, const struct thread_state *state,
					struct sample *sample)
{
	/* Another CPU wrote the copy. Fetching it can overlap with looking up the address. */
	prefetch_bytes(state->stack.next, MIN(state->stack.left, PREFETCHED_BYTES));
	walker->state = state;
	walker->sample = sample;
	walker->last_mapping = NULL;
	walker->frames.count = 0;
	sample->frames = &walker->frames;
	sample->doubt = DOUBT_NONE;
	sample->doubted_image = NULL;

	const struct mapping *mapping = add_sampled_frame(walker);

	if (!sample->has_stack)
		return mapping;
	if (state->mode == MODE_KERNEL)
		add_callers_of_kernel_code(walker);
	else if (state->mode == MODE_USER)
		add_user_callers(walker);
	else /* the registers and the chains are the host's, not the guest's */
		sample->doubt = CUT_DEAD_END;
	return mapping;
}
