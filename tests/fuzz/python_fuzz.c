/* The memory of a Python process, from address 0, where _PyRuntime is. A first byte picks the
 * version. */
#include "fuzz/fuzz.h"
#include "support/python_memory.h"

void fuzz_seeds(void)
{
	for (unsigned minor = 11; minor <= 14; minor++) {
		struct made_python made;

		made_python_begin(&made, minor);
		made_python_call(&made, "outer", true);
		made_python_call(&made, "inner", false);
		made_python_call(&made, "callback", true);
		made.bytes[0] = (uint8_t)(minor - 11);
		fuzz_seed(made.bytes, made.size);
	}
}

void fuzz_one(struct cursor input)
{
	struct python_interpreter interpreter = {
		.layout = *python_layout_find(3, 11 + (input.left ? *input.next % 4 : 0))
	};
	struct python_thread thread = { .id = MADE_THREAD_ID };

	/* The second reading starts from what the first remembered. */
	for (int i = 0; i < 2; i++) {
		owned(python_stack) stack = python_stack_read(
			&interpreter, &(struct python_memory){ made_python_read, &input }, &thread);

		if (!stack)
			continue;
		fuzz_require(stack->frames.count <= PYTHON_MOST_FRAMES);
		vector_for_each(frame, &stack->frames)
			fuzz_require(frame->name < stack->text.size &&
				     frame->file < stack->text.size &&
				     !stack->text.bytes[stack->text.size - 1]);
	}
}
