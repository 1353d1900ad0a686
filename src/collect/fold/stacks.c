#include "stacks.h"

#include "xperf/base/prefetch.h"
#include "xperf/base/text.h"

#define PREFETCHED_BYTES (8 * KIB)
#define EXPECTED_FRAMES 32

struct placing {
	struct stacker *stacker;
	struct task *task;
	const struct record *sample;
	const struct fold_source *source;
	const struct mapping *last_mapping;
	struct rule_cache *last_rules;
};

static uint32_t user_frame(struct placing *placing, struct code_image *image, uint64_t file_offset)
{
	struct stacker *stacker = placing->stacker;

	if (!image)
		return framer_unknown_frame(stacker->framer, 0);
	if (image->kind != IMAGE_GENERATED)
		return framer_file_frame(stacker->framer, image, file_offset);
	return framer_generated_frame(stacker->framer, placing->task->process, file_offset,
				      stacker->monotonic ? placing->sample->time_ns : 0);
}

static struct leaf sampled_leaf(struct placing *placing, const struct mapping **file_mapping)
{
	struct framer *framer = placing->stacker->framer;
	unsigned mode = placing->sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t ip = placing->sample->sample.ip;

	if (mode == PERF_RECORD_MISC_KERNEL)
		return (struct leaf){ .frame = framer_kernel_frame(framer, ip) };
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return (struct leaf){ .frame = framer_guest_kernel_frame(framer, ip) };

	const struct mapping *mapping =
		mode == PERF_RECORD_MISC_USER
			? tracker_find_mapping(framer->tracker, placing->task, ip)
			: NULL;

	if (!mapping)
		return (struct leaf){ .frame = framer_unknown_frame(framer, ip) };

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
static struct cursor split_chain(struct stacker *stacker, struct cursor chain)
{
	uint64_t context = 0;

	stacker->kernel_chain.count = 0;
	while (chain.left) {
		uint64_t address = cursor_u64(&chain);

		if (address == PERF_CONTEXT_USER)
			break;
		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			vector_push(&stacker->kernel_chain, address);
	}
	return chain;
}

/* What an address in generated code means depends on the process and the time, so that has none.
 * Nor has a gap. */
static uint32_t lasting_image(struct framer *framer, struct code_image *image)
{
	return !image || image->kind == IMAGE_GENERATED ? NO_INDEX : framer_image(framer, image);
}

/* Cuts the last stack back to what this one shares with it. */
static void keep_shared_frames(struct stacker *stacker, const struct code_place *frames,
			       size_t count)
{
	size_t known = stacker->recent_epoch == stacker->framer->epoch ? stacker->recent.count : 0;
	size_t depth = 0;

	for (; depth < MIN(count, known); depth++) {
		const struct code_place *place = &frames[count - 1 - depth];
		const struct recent_frame *recent = &stacker->recent.items[depth];

		if (recent->file_offset != place->file_offset || recent->image == NO_INDEX ||
		    recent->image != lasting_image(stacker->framer, place->image))
			break;
	}
	stacker->recent.count = depth;
	stacker->recent_epoch = stacker->framer->epoch;
}

/* Interns frames[count - 1], the root, down to frames[0]. */
static uint32_t intern_user_frames(struct placing *placing, const struct code_place *frames,
				   size_t count)
{
	struct stacker *stacker = placing->stacker;
	struct framer *framer = stacker->framer;
	struct frame expected[EXPECTED_FRAMES];

	keep_shared_frames(stacker, frames, count);
	count -= stacker->recent.count;
	for (size_t i = 0; i < MIN(count, EXPECTED_FRAMES); i++)
		expected[i] = (struct frame){ frames[i].file_offset,
					      lasting_image(framer, frames[i].image) };
	profile_expect_frames(framer->profile, expected, MIN(count, EXPECTED_FRAMES));

	uint32_t stack = stacker->recent.count ? vector_last(&stacker->recent)->stack : STACK_ROOT;

	while (count-- > 0) {
		const struct code_place *place = &frames[count];

		stack = profile_stack(framer->profile, stack,
				      user_frame(placing, place->image, place->file_offset));
		vector_push(&stacker->recent,
			    (struct recent_frame){ lasting_image(framer, place->image), stack,
						   place->file_offset });
	}
	return stack;
}

static void teach_stack_end(const struct placing *placing, const struct unwound_stack *stack)
{
	struct stack_ends *ends = placing->stacker->stack_ends;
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
	const char *machine = placing->stacker->machine;

	if (skid_is_evident(&placing->stacker->skid))
		return true;
	return (placing->sample->misc & PERF_RECORD_MISC_EXACT_IP ||
		(event->precise && event->type != PERF_TYPE_SOFTWARE &&
		 event->type != PERF_TYPE_TRACEPOINT)) &&
	       (text_starts_with(machine, "x86") || text_ends_with(machine, "86"));
}

static struct unwound_stack unwind_user_frames(struct placing *placing, struct cursor chain,
					       bool leaf_is_user)
{
	struct stacker *stacker = placing->stacker;
	const struct sample_fields *fields = &placing->sample->sample;
	struct unwind_sample input = {
		.arch = fields->register_abi
				? unwind_arch_find(stacker->machine, fields->register_abi)
				: NULL,
		.register_mask = stacker->register_mask,
		.stack = fields->stack,
		.chain = chain,
		.pc_trust = stacker->framer->live ? PC_EXACT : PC_UNCHECKED,
	};
	struct unwind_process process = {
		.context = placing,
		.locate = locate,
		.layout = tracker_layout(stacker->framer->tracker, placing->task->process),
	};

	if (input.arch)
		input.registers = fields->registers;
	if (!stacker->unwinder)
		stacker->unwinder = unwinder_new();

	bool has_skidded =
		leaf_is_user && skid_choose_pc(placing->sample, may_skid(placing), &input);
	struct unwound_stack stack = unwind_stack(stacker->unwinder, &input, &process);
	struct code_place leaf;

	if (!stacker->framer->live && input.pc_trust == PC_UNCHECKED) {
		stacker->skid.stacks++;
		stacker->skid.contradictions += stack.contradicts_pc;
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
	if (copied == TRIMMED_STACK_COPY && copied < asked && placing->stacker->framer->live)
		return CUT_TRIMMED_COPY;
	return stack->doubt;
}

static enum stack_quality count_doubt(struct stacker *stacker, enum stack_doubt doubt,
				      const struct code_image *image)
{
	struct description *description = &stacker->framer->profile->description;

	if (doubt == DOUBT_NONE)
		return STACK_COMPLETE;
	description_count_doubt(description, vector_last(&description->runs)->recording,
				(struct doubt_count){ doubt, image ? image->path : "", 1 });
	stacker->wants_larger_copies |= doubt == CUT_SMALL_COPY;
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
		count_doubt(placing->stacker, refine_doubt(placing, &stack), stack.doubted_image);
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
	struct stacker *stacker = placing->stacker;
	const uint64_t *chain = stacker->kernel_chain.items;
	size_t count = stacker->kernel_chain.count;
	uint64_t ip = placing->sample->sample.ip;
	bool has_skidded = may_skid(placing) && count && chain[0] != ip;
	size_t leaf = has_skidded ? skid_find_in_kernel(stacker->framer, ip, chain, count) : 0;

	if (has_skidded && leaf == count) {
		placed->quality = count_doubt(stacker, CUT_SKID, NULL);
		return;
	}
	if (!lacks_user_frames(placing, user_chain))
		add_user_callers(placing, user_chain, false, placed);
	if (has_skidded && placed->quality == STACK_COMPLETE)
		placed->quality = count_doubt(stacker, DOUBT_LATER_STACK, NULL);

	/* The chain begins with the interrupted address; the rest are return addresses. */
	for (size_t i = count; i > leaf + 1; i--)
		placed->callers =
			profile_stack(stacker->framer->profile, placed->callers,
				      framer_kernel_frame(stacker->framer, chain[i - 1] - 1));
}

struct placed_sample stacker_place(struct stacker *stacker, struct task *task,
				   const struct record *sample, const struct fold_source *source)
{
	/* Another CPU wrote the copy; fetching it can overlap with looking up the sampled address.
	 */
	prefetch_bytes(sample->sample.stack.next, MIN(sample->sample.stack.left, PREFETCHED_BYTES));

	struct placing placing = {
		.stacker = stacker, .task = task, .sample = sample, .source = source
	};
	const struct mapping *mapping = NULL;
	struct leaf leaf = sampled_leaf(&placing, &mapping);
	struct placed_sample placed = { leaf, mapping, STACK_ROOT, STACK_FLAT };

	if (stacker->mode == STACKS_NONE || source->flat)
		return placed;

	unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct cursor user_chain = split_chain(stacker, sample->sample.chain);

	placed.quality = STACK_COMPLETE;
	if (mode == PERF_RECORD_MISC_KERNEL)
		add_callers_of_kernel_code(&placing, user_chain, &placed);
	else if (mode == PERF_RECORD_MISC_USER)
		add_user_callers(&placing, user_chain, true, &placed);
	else /* the registers and the chain are the host's, not those of a guest or the hypervisor
	      */
		placed.quality = count_doubt(stacker, CUT_DEAD_END, NULL);
	return placed;
}

void stacker_clear(struct stacker *stacker)
{
	unwinder_free(take(stacker->unwinder));
	vector_clear(&stacker->recent);
	vector_clear(&stacker->kernel_chain);
}
