#include "xperf/collect/runtime/python/stack.h"

#include "code.h"

enum {
	SMALLEST_PAGE = 4096,
	WINDOW_BYTES = 2048,
	FRAME_BYTES = 80, /* as far as the last member that any version needs */
	THREAD_BYTES = 168,
	CFRAME_BYTES = 24,
	MOST_THREADS = 8192, /* and interpreters */
	REFERENCE_TAG = 1, /* from 3.14, in a frame's pointer to its code */
};

/* A caller's frame mostly lies just below its callee's, so one read brings many. */
struct window {
	uint64_t start;
	size_t size;
	uint8_t bytes[WINDOW_BYTES];
};

struct walk {
	const struct python_layout *layout;
	const struct python_memory *memory;
	VECTOR(struct raw_frame) frames;
	size_t anchored; /* so many of them */
	size_t steps;
	bool is_cut;
	struct window window;
};

static void walk_clear(struct walk *walk)
{
	vector_clear(&walk->frames);
}

void python_stack_free(struct python_stack *stack)
{
	if (!stack)
		return;
	vector_clear(&stack->frames);
	buffer_clear(&stack->text);
	free(stack);
}

size_t python_stack_bytes(const struct python_stack *stack)
{
	return stack ? sizeof(*stack) + stack->frames.capacity * sizeof(struct python_frame) +
			       stack->text.capacity
		     : 0;
}

static bool read_bytes(const struct walk *walk, uint64_t address, void *to, size_t size)
{
	return walk->memory->read(walk->memory->context,
				  &(struct memory_piece){ address, size, to }, 1);
}

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
	return read_bytes(walk, address, word, sizeof(*word));
}

/* Lasts until the next call. NULL if it cannot be read. */
static const uint8_t *read_frame(struct walk *walk, uint64_t address)
{
	struct window *window = &walk->window;

	if (!window->size || address - window->start > window->size - FRAME_BYTES) {
		size_t below = MIN(address % SMALLEST_PAGE, WINDOW_BYTES - FRAME_BYTES);

		window->start = address - below;
		window->size = below + FRAME_BYTES;
		if (!read_bytes(walk, window->start, window->bytes, window->size))
			return NULL;
	}
	return window->bytes + (address - window->start);
}

static void anchor_run(struct walk *walk, uint64_t anchor)
{
	for (; walk->anchored < walk->frames.count; walk->anchored++)
		walk->frames.items[walk->anchored].anchor = anchor;
}

/* Adds the frames that one call of the evaluator runs, and leaves `*address` at the next run's. The
 * run ends at a structure in the evaluator's own native frame: 3.11's `cframe`, or an entry frame.
 */
static bool add_run(struct walk *walk, uint64_t *address, uint64_t cframe)
{
	const struct python_layout *layout = walk->layout;

	while (walk->frames.count < PYTHON_MOST_FRAMES) {
		uint64_t here = *address;
		const uint8_t *frame = here && walk->steps++ < 2 * PYTHON_MOST_FRAMES
					       ? read_frame(walk, here)
					       : NULL;

		if (!frame)
			return false;
		*address = python_word(frame, layout->frame_previous);
		if (frame[layout->frame_owner] >= PYTHON_OWNED_BY_EVALUATOR) {
			anchor_run(walk, here);
			return !layout->frame_is_entry;
		}
		vector_push(
			&walk->frames,
			{ .code = python_word(frame, layout->frame_code) & ~(uint64_t)REFERENCE_TAG,
			  .instruction = python_word(frame, layout->frame_instruction),
			  .is_in_generator =
				  frame[layout->frame_owner] == PYTHON_OWNED_BY_GENERATOR });
		if (layout->frame_is_entry && frame[layout->frame_is_entry]) {
			anchor_run(walk, cframe);
			return true;
		}
	}
	anchor_run(walk, cframe);
	walk->is_cut = true;
	return true;
}

/* Each call of 3.11's evaluator has a _PyCFrame, and the last of them has no frame. */
static bool add_runs_by_cframes(struct walk *walk, uint64_t cframe)
{
	const struct python_layout *layout = walk->layout;
	uint64_t expected = 0;

	for (bool is_first = true; !walk->is_cut; is_first = false) {
		uint8_t bytes[CFRAME_BYTES];

		if (!read_bytes(walk, cframe, bytes, sizeof(bytes)))
			return false;

		uint64_t frame = python_word(bytes, layout->cframe_frame);

		if (!is_first && frame != expected)
			return false;
		if (!frame)
			break;
		if (!add_run(walk, &frame, cframe))
			return false;
		expected = frame;
		cframe = python_word(bytes, layout->cframe_previous);
	}
	return true;
}

static bool add_frames_of(struct walk *walk, const uint8_t *state)
{
	const struct python_layout *layout = walk->layout;
	uint64_t next = python_word(state, layout->thread_frame);

	if (layout->frame_is_entry)
		return add_runs_by_cframes(walk, next);
	if (layout->cframe_previous && !read_word(walk, next + layout->cframe_frame, &next))
		return false;
	while (next && !walk->is_cut)
		if (!add_run(walk, &next, 0))
			return false;
	return true;
}

/* A thread has a state in each interpreter that it has entered. Before 3.12, one that is being
 * started also has its parent's id for a moment, but no frames. */
static bool search_threads(struct walk *walk, uint64_t interpreter, struct python_thread *thread)
{
	const struct python_layout *layout = walk->layout;
	uint64_t first_interpreter = interpreter;
	size_t seen = 0;

	thread->state = 0;
	while (interpreter) {
		uint64_t address;
		uint8_t state[THREAD_BYTES];

		if (seen++ >= MOST_THREADS ||
		    !read_word(walk, interpreter + layout->threads, &address) ||
		    !read_word(walk, interpreter + layout->next_interpreter, &interpreter))
			return false;
		for (; address; address = python_word(state, layout->next_thread)) {
			size_t before = walk->frames.count;

			if (seen++ >= MOST_THREADS ||
			    !read_bytes(walk, address, state, sizeof(state)))
				return false;
			if (python_word(state, layout->thread_id) != thread->id)
				continue;
			if (!add_frames_of(walk, state))
				return false;
			if (walk->frames.count > before)
				break;
		}
		/* A new interpreter goes to the head of the list, so this holds while the head
		 * does. */
		if (address && !interpreter && first_interpreter)
			*thread = (struct python_thread){ thread->id, first_interpreter, address };
		first_interpreter = 0;
	}
	return true;
}

static bool find_frames(struct walk *walk, uint64_t runtime, struct python_thread *thread)
{
	uint64_t interpreter;
	uint8_t state[THREAD_BYTES];
	struct memory_piece pieces[] = {
		{ runtime + walk->layout->interpreters, sizeof(interpreter), &interpreter },
		{ thread->state, sizeof(state), state },
	};

	if (thread->state &&
	    walk->memory->read(walk->memory->context, pieces, ARRAY_SIZE(pieces)) &&
	    interpreter == thread->interpreter &&
	    python_word(state, walk->layout->thread_id) == thread->id &&
	    add_frames_of(walk, state) && walk->frames.count)
		return true;

	/* That state may have been freed, and the thread given another. */
	walk->frames.count = walk->anchored = walk->steps = walk->window.size = 0;
	walk->is_cut = false;
	return read_word(walk, pieces[0].address, &interpreter) &&
	       search_threads(walk, interpreter, thread);
}

struct python_stack *python_stack_read(const struct python_interpreter *interpreter,
				       const struct python_memory *memory,
				       struct python_thread *thread)
{
	scoped(walk) walk = { .layout = &interpreter->layout, .memory = memory };
	owned(python_stack) stack = xcalloc(1, sizeof(*stack));

	if (!find_frames(&walk, interpreter->runtime, thread) ||
	    !python_code_describe(walk.layout, memory, walk.frames.items, walk.frames.count, stack))
		return NULL;
	stack->is_cut = walk.is_cut;
	return take(stack);
}
