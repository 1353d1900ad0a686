#include "fast_path.h"

static struct known_call *find_call(const struct walk *walk, struct known_call *known,
				    uint64_t address)
{
	struct known_call *call = &known[hash_mix(0, address) % KNOWN_CALL_COUNT];
	uint64_t layout = walk->process->layout;

	if (call->address == address && call->layout == layout && layout)
		return call;
	*call = (struct known_call){ .address = address };
	if (!walk_locate(walk, address, false, &call->frame))
		return NULL;
	call->layout = layout;
	return call;
}

bool fast_path_run(struct fast_path *fast_path, struct walk *walk, struct known_call *known)
{
	const unsigned word_size = walk->arch->word_size;
	const struct stack_window window = fast_path->window;
	uint64_t sp = fast_path->sp, fp = fast_path->fp;
	size_t first = walk->count;

	while (walk->frame.rule->stride.is_simple && walk->count < UNWIND_FRAME_LIMIT) {
		const struct unwind_rule *rule = walk->frame.rule;
		uint64_t cfa = (rule->stride.from_fp ? fp : sp) + rule->cfa.offset;
		uint64_t fp_slot = cfa + rule->stride.fp_offset;
		uint64_t address, saved_fp = fp;

		if (cfa <= sp ||
		    !stack_window_read(&window, cfa + rule->return_address.offset, word_size,
				       &address) ||
		    (rule->stride.saves_fp &&
		     (fp_slot < sp || !stack_window_read(&window, fp_slot, word_size, &saved_fp))))
			break;

		struct known_call *call = find_call(walk, known, address);

		if (!call)
			break;
		walk_push(walk, &call->frame, cfa);
		sp = cfa;
		fp = saved_fp;
	}
	fast_path->sp = sp;
	fast_path->fp = fp;
	return walk->count > first;
}
