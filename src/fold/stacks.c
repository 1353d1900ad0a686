#include "stacks.h"

#include "xperf/base/prefetch.h"
#include "xperf/track/process_files.h"

#define PREFETCHED_BYTES (8 * KIB)
#define EXPECTED_FRAMES 32

struct placing {
	struct stacker *stacker;
	struct task *task;
	const struct record *sample;
	const struct mapping *last_mapping;
	struct rule_cache *last_rules;
};

static uint32_t user_frame(struct placing *placing, struct code_image *image, uint64_t file_offset)
{
	struct stacker *stacker = placing->stacker;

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

static size_t read_live(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct placing *placing = context;

	return process_read_memory(placing->task->tid, address, bytes, size);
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

/* What an address in generated code means depends on the process and the time, so that has none. */
static uint32_t lasting_image(struct framer *framer, struct code_image *image)
{
	return image->kind == IMAGE_GENERATED ? NO_INDEX : framer_image(framer, image);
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

static void add_user_callers(struct placing *placing, struct cursor chain, bool leaf_is_user,
			     struct placed_sample *placed)
{
	static const enum stack_quality qualities[] = {
		[UNWIND_COMPLETE] = STACK_COMPLETE,
		[UNWIND_INFERRED] = STACK_INFERRED,
		[UNWIND_TRUNCATED] = STACK_TRUNCATED,
	};
	struct stacker *stacker = placing->stacker;
	const struct sample_fields *fields = &placing->sample->sample;
	struct unwind_sample input = {
		.arch = fields->register_abi
				? unwind_arch_find(stacker->machine, fields->register_abi)
				: NULL,
		.register_mask = stacker->register_mask,
		.stack = fields->stack,
		.chain = chain,
	};
	struct unwind_process process = {
		.context = placing,
		.locate = locate,
		.read_live = stacker->framer->live ? read_live : NULL,
		.layout = tracker_layout(stacker->framer->tracker, placing->task->process),
	};

	if (input.arch)
		input.registers = fields->registers;
	if (!stacker->unwinder)
		stacker->unwinder = unwinder_new();

	struct unwound_stack stack = unwind_stack(stacker->unwinder, &input, &process);
	size_t skipped = leaf_is_user && stack.count;

	if (stack.count)
		placed->callers =
			intern_user_frames(placing, stack.frames + skipped, stack.count - skipped);
	placed->quality = qualities[stack.outcome];
	teach_stack_end(placing, &stack);

	/* Until an exec returns, the user registers are still the old program's. */
	if (stack.count)
		placing->task->process->is_starting = false;
	else if (!leaf_is_user && placing->task->process->is_starting)
		placed->quality = STACK_COMPLETE;
}

/* A kernel thread has no user frames, nor has a process that is between programs or is ending. */
static bool lacks_user_frames(const struct placing *placing, struct cursor user_chain)
{
	const struct process *process = placing->task->process;

	return (!user_chain.left && !placing->sample->sample.register_abi) ||
	       !process->application || process->application->kind == IMAGE_TASK ||
	       task_has_ended(placing->task);
}

struct placed_sample stacker_place(struct stacker *stacker, struct task *task,
				   const struct record *sample, bool flat)
{
	/* Another CPU wrote the copy; fetching it can overlap with looking up the sampled address.
	 */
	prefetch_bytes(sample->sample.stack.next, MIN(sample->sample.stack.left, PREFETCHED_BYTES));

	struct placing placing = { .stacker = stacker, .task = task, .sample = sample };
	const struct mapping *mapping = NULL;
	struct leaf leaf = sampled_leaf(&placing, &mapping);
	struct placed_sample placed = { leaf, mapping, STACK_ROOT, STACK_FLAT };

	if (stacker->mode == STACKS_NONE || flat)
		return placed;

	unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;

	/* The registers and the chain are the host's, not those of a guest or the hypervisor. */
	if (!in_kernel && mode != PERF_RECORD_MISC_USER) {
		placed.quality = STACK_TRUNCATED;
		return placed;
	}

	struct cursor user_chain = split_chain(stacker, sample->sample.chain);

	if (in_kernel && lacks_user_frames(&placing, user_chain))
		placed.quality = STACK_COMPLETE;
	else
		add_user_callers(&placing, user_chain, !in_kernel, &placed);

	/* The chain begins with the sampled address; the rest are return addresses. */
	for (size_t i = in_kernel ? stacker->kernel_chain.count : 0; i > 1; i--) {
		uint32_t frame = framer_kernel_frame(stacker->framer,
						     stacker->kernel_chain.items[i - 1] - 1);

		placed.callers = profile_stack(stacker->framer->profile, placed.callers, frame);
	}
	return placed;
}

void stacker_clear(struct stacker *stacker)
{
	unwinder_free(take(stacker->unwinder));
	vector_clear(&stacker->recent);
	vector_clear(&stacker->kernel_chain);
}
