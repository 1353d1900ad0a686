#include "stack_builder.h"

#include "xperf/base/prefetch.h"
#include "xperf/base/text.h"

#define PREFETCHED_BYTES (8 * KIB)
#define EXPECTED_FRAMES 32

struct placing {
	struct stack_builder *builder;
	struct task *task;
	const struct record *sample;
	const struct fold_source *source;
	const struct mapping *last_mapping;
	struct rule_cache *last_rules;
};

static uint32_t user_frame(struct placing *placing, struct code_image *image, uint64_t file_offset)
{
	struct stack_builder *builder = placing->builder;

	if (!image)
		return frame_resolver_unknown_frame(builder->resolver, 0);
	if (image->kind != IMAGE_GENERATED)
		return frame_resolver_file_frame(builder->resolver, image, file_offset);
	return frame_resolver_generated_frame(builder->resolver, placing->task->process,
					      file_offset,
					      builder->monotonic ? placing->sample->time_ns : 0);
}

static struct leaf sampled_leaf(struct placing *placing, const struct mapping **file_mapping)
{
	struct frame_resolver *resolver = placing->builder->resolver;
	unsigned mode = placing->sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t ip = placing->sample->sample.ip;

	if (mode == PERF_RECORD_MISC_KERNEL)
		return (struct leaf){ .frame = frame_resolver_kernel_frame(resolver, ip) };
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return (struct leaf){ .frame = frame_resolver_guest_kernel_frame(resolver, ip) };

	const struct mapping *mapping =
		mode == PERF_RECORD_MISC_USER
			? tracker_find_mapping(resolver->tracker, placing->task, ip)
			: NULL;

	if (!mapping)
		return (struct leaf){ .frame = frame_resolver_unknown_frame(resolver, ip) };

	uint64_t file_offset = ip - mapping->start + mapping->file_offset;

	if (mapping->image->kind == IMAGE_GENERATED)
		return (struct leaf){ .frame = user_frame(placing, mapping->image, file_offset) };
	*file_mapping = mapping;
	return (struct leaf){ .image = mapping->image, .file_offset = file_offset };
}

static bool locate(void *context, uint64_t ip, struct code_place *place)
{
	struct placing *placing = context;
	const struct mapping *mapping = placing->last_mapping;

	if (!mapping || ip < mapping->start || ip >= mapping->end) {
		mapping = address_space_find(&placing->task->process->space, ip);
		if (!mapping)
			return false;
		placing->last_mapping = mapping;
		placing->last_rules = code_image_rules(mapping->image);
	}
	*place = (struct code_place){ .image = mapping->image,
				      .file_offset = ip - mapping->start + mapping->file_offset,
				      .rules = placing->last_rules };
	return true;
}

/* Collects the kernel's addresses, and returns the part of the chain that is in user space. */
static struct cursor split_chain(struct stack_builder *builder, struct cursor chain)
{
	uint64_t context = 0;

	builder->kernel_chain.count = 0;
	while (chain.left) {
		uint64_t address = cursor_u64(&chain);

		if (address == PERF_CONTEXT_USER)
			break;
		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			vector_push(&builder->kernel_chain, address);
	}
	return chain;
}

/* What an address in generated code means depends on the process and the time, so that has none.
 * Nor has a gap. */
static uint32_t lasting_image(struct frame_resolver *resolver, struct code_image *image)
{
	return !image || image->kind == IMAGE_GENERATED ? NO_INDEX
							: frame_resolver_image(resolver, image);
}

/* Cuts the last stack back to what this one shares with it. */
static void keep_shared_frames(struct stack_builder *builder, const struct code_place *frames,
			       size_t count)
{
	size_t known =
		builder->recent_epoch == builder->resolver->epoch ? builder->recent.count : 0;
	size_t depth = 0;

	for (; depth < MIN(count, known); depth++) {
		const struct code_place *place = &frames[count - 1 - depth];
		const struct recent_frame *recent = &builder->recent.items[depth];

		if (recent->file_offset != place->file_offset || recent->image == NO_INDEX ||
		    recent->image != lasting_image(builder->resolver, place->image))
			break;
	}
	builder->recent.count = depth;
	builder->recent_epoch = builder->resolver->epoch;
}

/* Interns frames[count - 1], the root, down to frames[0]. */
static uint32_t intern_user_frames(struct placing *placing, const struct code_place *frames,
				   size_t count)
{
	struct stack_builder *builder = placing->builder;
	struct frame_resolver *resolver = builder->resolver;
	struct frame expected[EXPECTED_FRAMES];

	keep_shared_frames(builder, frames, count);
	count -= builder->recent.count;
	for (size_t i = 0; i < MIN(count, EXPECTED_FRAMES); i++)
		expected[i] = (struct frame){ frames[i].file_offset,
					      lasting_image(resolver, frames[i].image) };
	profile_expect_frames(resolver->profile, expected, MIN(count, EXPECTED_FRAMES));

	uint32_t stack = builder->recent.count ? vector_last(&builder->recent)->stack : STACK_ROOT;

	while (count-- > 0) {
		const struct code_place *place = &frames[count];

		stack = profile_stack(resolver->profile, stack,
				      user_frame(placing, place->image, place->file_offset));
		vector_push(&builder->recent,
			    (struct recent_frame){ lasting_image(resolver, place->image), stack,
						   place->file_offset });
	}
	return stack;
}

static void teach_stack_end(const struct placing *placing, const struct unwound_stack *stack)
{
	struct stack_ends *ends = placing->builder->stack_ends;
	const struct task *task = placing->task;

	if (ends && stack->root_sp)
		stack_ends_learn(ends, task->tid, task->identity, stack->root_sp);
	else if (ends && stack->outrun_copy_end)
		stack_ends_doubt(ends, task->tid, stack->outrun_copy_end);
}

/* Arm's drivers ignore the precision, and the kernel's own events are exact. */
static bool may_skid(const struct placing *placing)
{
	const struct profile_event *event = &placing->source->event;
	const char *machine = placing->builder->machine;

	if (skid_is_evident(&placing->builder->skid))
		return true;
	return (placing->sample->misc & PERF_RECORD_MISC_EXACT_IP ||
		(event->precise && event->type != PERF_TYPE_SOFTWARE &&
		 event->type != PERF_TYPE_TRACEPOINT)) &&
	       (text_starts_with(machine, "x86") || text_ends_with(machine, "86"));
}

static struct unwound_stack unwind_user_frames(struct placing *placing, struct cursor chain,
					       bool leaf_is_user)
{
	struct stack_builder *builder = placing->builder;
	const struct sample_fields *fields = &placing->sample->sample;
	struct unwind_sample input = {
		.arch = fields->register_abi
				? unwind_arch_find(builder->machine, fields->register_abi)
				: NULL,
		.register_mask = builder->register_mask,
		.stack = fields->stack,
		.chain = chain,
		.pc_trust = builder->resolver->live ? PC_EXACT : PC_UNCHECKED,
	};
	struct unwind_process process = {
		.context = placing,
		.locate = locate,
		.layout = tracker_layout(builder->resolver->tracker, placing->task->process),
	};

	if (input.arch)
		input.registers = fields->registers;
	if (!builder->unwinder)
		builder->unwinder = unwinder_new();

	bool has_skidded =
		leaf_is_user && skid_choose_pc(placing->sample, may_skid(placing), &input);
	struct unwound_stack stack = unwind_stack(builder->unwinder, &input, &process);
	struct code_place leaf;

	if (!builder->resolver->live && input.pc_trust == PC_UNCHECKED) {
		builder->skid.stacks++;
		builder->skid.contradictions += stack.contradicts_pc;
	}
	teach_stack_end(placing, &stack);
	if (has_skidded)
		skid_rebase(locate(placing, fields->ip, &leaf) ? &leaf : NULL, &stack);
	else if (input.pc_trust == PC_MAY_NOT_FIT && stack.doubt == DOUBT_NONE)
		stack.doubt = DOUBT_LATER_STACK;
	return stack;
}

/* The unwinder knows neither what was asked of the kernel, nor why some code has no rules. */
static enum stack_doubt refine_doubt(const struct placing *placing,
				     const struct unwound_stack *stack)
{
	const struct code_image *image = stack->doubted_image;
	uint64_t asked = placing->source->stack_copy_bytes;
	uint64_t copied = placing->sample->sample.stack.left;

	if (stack->doubt == CUT_NO_FILE && image && image->kind == IMAGE_GENERATED)
		return CUT_GENERATED_CODE;
	if (!stack->outrun_copy_end || !doubt_is_cut(stack->doubt))
		return stack->doubt;
	if (copied == asked && asked < LARGEST_STACK_COPY &&
	    stack->needed_copy_bytes < LARGEST_STACK_COPY)
		return CUT_SMALL_COPY;
	if (copied == TRIMMED_STACK_COPY && copied < asked && placing->builder->resolver->live)
		return CUT_TRIMMED_COPY;
	return stack->doubt;
}

static enum stack_quality count_doubt(struct stack_builder *builder, enum stack_doubt doubt,
				      const struct code_image *image)
{
	struct description *description = &builder->resolver->profile->description;

	if (doubt == DOUBT_NONE)
		return STACK_COMPLETE;
	description_count_doubt(description, vector_last(&description->runs)->recording,
				(struct doubt_count){ doubt, image ? image->path : "", 1 });
	builder->wants_larger_copies |= doubt == CUT_SMALL_COPY;
	return doubt_is_cut(doubt) ? STACK_TRUNCATED : STACK_INFERRED;
}

static void add_user_callers(struct placing *placing, struct cursor chain, bool leaf_is_user,
			     struct placed_sample *placed)
{
	struct unwound_stack stack = unwind_user_frames(placing, chain, leaf_is_user);
	struct process *process = placing->task->process;

	/* Until an exec returns, the user registers are still the old program's. */
	if (!stack.count && !leaf_is_user && process->is_starting)
		return;
	if (stack.count) {
		process->is_starting = false;
		placed->callers = intern_user_frames(placing, stack.frames + leaf_is_user,
						     stack.count - leaf_is_user);
	}
	placed->quality =
		count_doubt(placing->builder, refine_doubt(placing, &stack), stack.doubted_image);
}

/* A kernel thread has no user frames, nor has a process that is between programs or is ending. */
static bool lacks_user_frames(const struct placing *placing, struct cursor user_chain)
{
	const struct process *process = placing->task->process;

	return (!user_chain.left && !placing->sample->sample.register_abi) ||
	       !process->application || process->application->kind == IMAGE_TASK ||
	       task_has_ended(placing->task);
}

static void add_callers_of_kernel_code(struct placing *placing, struct cursor user_chain,
				       struct placed_sample *placed)
{
	struct stack_builder *builder = placing->builder;
	const uint64_t *chain = builder->kernel_chain.items;
	size_t count = builder->kernel_chain.count;
	uint64_t ip = placing->sample->sample.ip;
	bool has_skidded = may_skid(placing) && count && chain[0] != ip;
	size_t leaf = has_skidded ? skid_find_in_kernel(builder->resolver, ip, chain, count) : 0;

	if (has_skidded && leaf == count) {
		placed->quality = count_doubt(builder, CUT_SKID, NULL);
		return;
	}
	if (!lacks_user_frames(placing, user_chain))
		add_user_callers(placing, user_chain, false, placed);
	if (has_skidded && placed->quality == STACK_COMPLETE)
		placed->quality = count_doubt(builder, DOUBT_LATER_STACK, NULL);

	/* The chain begins with the interrupted address; the rest are return addresses. */
	for (size_t i = count; i > leaf + 1; i--)
		placed->callers = profile_stack(
			builder->resolver->profile, placed->callers,
			frame_resolver_kernel_frame(builder->resolver, chain[i - 1] - 1));
}

struct placed_sample stack_builder_place(struct stack_builder *builder, struct task *task,
					 const struct record *sample,
					 const struct fold_source *source)
{
	/* Another CPU wrote the copy; fetching it can overlap with looking up the sampled address.
	 */
	prefetch_bytes(sample->sample.stack.next, MIN(sample->sample.stack.left, PREFETCHED_BYTES));

	struct placing placing = {
		.builder = builder, .task = task, .sample = sample, .source = source
	};
	const struct mapping *mapping = NULL;
	struct leaf leaf = sampled_leaf(&placing, &mapping);
	struct placed_sample placed = { leaf, mapping, STACK_ROOT, STACK_FLAT };

	if (builder->mode == STACKS_NONE || source->flat)
		return placed;

	unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct cursor user_chain = split_chain(builder, sample->sample.chain);

	placed.quality = STACK_COMPLETE;
	if (mode == PERF_RECORD_MISC_KERNEL)
		add_callers_of_kernel_code(&placing, user_chain, &placed);
	else if (mode == PERF_RECORD_MISC_USER)
		add_user_callers(&placing, user_chain, true, &placed);
	else /* the registers and the chain are the host's, not those of a guest or the hypervisor
	      */
		placed.quality = count_doubt(builder, CUT_DEAD_END, NULL);
	return placed;
}

void stack_builder_clear(struct stack_builder *builder)
{
	unwinder_free(take(builder->unwinder));
	vector_clear(&builder->recent);
	vector_clear(&builder->kernel_chain);
}
