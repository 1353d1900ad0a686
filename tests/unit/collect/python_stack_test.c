/* Reading Python's frames from memory that is sound, and from memory that is not. */
#include "support/python_memory.h"
#include "support/test.h"

static struct python_stack *read_made(const struct made_python *made, struct python_thread *thread)
{
	struct cursor bytes = cursor_over(made->bytes, made->size, ORDER_HOST);

	return python_stack_read(&(struct python_interpreter){ .layout = *made->layout },
				 &(struct python_memory){ made_python_read, &bytes },
				 thread ?: &(struct python_thread){ .id = MADE_THREAD_ID });
}

static const char *name_at(const struct python_stack *stack, size_t depth)
{
	return (const char *)stack->text.bytes + stack->frames.items[depth].name;
}

static void each_run_has_its_evaluator(void **state)
{
	(void)state;
	for (unsigned minor = 11; minor <= 14; minor++) {
		struct made_python made;

		made_python_begin(&made, minor);
		made_python_call(&made, "outer", true);
		made_python_call(&made, "inner", false);

		uint64_t first_anchor = made.anchor;

		made_python_call(&made, "callback", true);

		owned(python_stack) stack = read_made(&made, NULL);

		assert_int_equal(stack->frames.count, 3);
		assert_string_equal(name_at(stack, 0), "callback");
		assert_string_equal(name_at(stack, 2), "outer");
		assert_int_equal(stack->frames.items[0].anchor, made.anchor);
		assert_int_equal(stack->frames.items[1].anchor, first_anchor);
		assert_int_equal(stack->frames.items[2].anchor, first_anchor);
	}
}

static void lines_follow_the_table(void **state)
{
	static const uint32_t lines[] = { 0, 11, 11, 13, 13, 13, 13, 13, 13, 13, 13 };
	struct made_python made;

	(void)state;
	made_python_begin(&made, 13);
	made_python_call(&made, "f", true);
	for (size_t i = 0; i <= ARRAY_SIZE(lines); i++) {
		made_python_put(&made, made.frame + made.layout->frame_instruction,
				made.code + made.layout->code_instructions + 2 * i);

		owned(python_stack) stack = read_made(&made, NULL);

		if (i < ARRAY_SIZE(lines))
			assert_int_equal(stack->frames.items->line, lines[i]);
		else
			assert_null(stack);
	}
}

static void a_name_at_a_reused_address_is_read_again(void **state)
{
	struct python_thread thread = { .id = MADE_THREAD_ID };
	struct made_python made;

	(void)state;
	made_python_begin(&made, 11);
	made_python_call(&made, "old", true);
	python_stack_free(read_made(&made, &thread));
	assert_int_equal(thread.state, made.thread);
	memcpy(made.bytes + made.name + made.layout->ascii_data, "new", 3);

	owned(python_stack) stack = read_made(&made, &thread);

	assert_string_equal(name_at(stack, 0), "new");
}

static void a_state_that_passed_to_another_thread_is_not_used(void **state)
{
	struct python_thread thread = { .id = MADE_THREAD_ID };
	struct made_python made;

	(void)state;
	made_python_begin(&made, 14);
	made_python_call(&made, "f", true);
	python_stack_free(read_made(&made, &thread));
	made_python_put(&made, made.thread + made.layout->thread_id, MADE_THREAD_ID + 1);

	owned(python_stack) stack = read_made(&made, &thread);

	assert_int_equal(stack->frames.count, 0);
}

static void loops_end(void **state)
{
	(void)state;
	for (unsigned minor = 11; minor <= 14; minor++) {
		struct made_python made;

		made_python_begin(&made, minor);
		made_python_call(&made, "outer", true);
		made_python_call(&made, "inner", false);
		made_python_put(&made, made.frame + made.layout->frame_previous, made.frame);

		owned(python_stack) stack = read_made(&made, NULL);

		assert_true(stack->is_cut);
		assert_int_equal(stack->frames.count, PYTHON_MOST_FRAMES);
		made_python_put(&made, made.thread + made.layout->next_thread, made.thread);
		assert_null(read_made(&made, &(struct python_thread){ .id = 1 }));
	}
}

/* As while a generator is yielding. */
static void a_run_that_breaks_off_is_refused(void **state)
{
	(void)state;
	for (unsigned minor = 11; minor <= 14; minor++) {
		struct made_python made;

		made_python_begin(&made, minor);
		made_python_call(&made, "outer", true);
		made_python_call(&made, "inner", true);
		made_python_put(&made, made.frame + made.layout->frame_previous, 0);
		assert_null(read_made(&made, NULL));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_run_has_its_evaluator),
		cmocka_unit_test(lines_follow_the_table),
		cmocka_unit_test(a_name_at_a_reused_address_is_read_again),
		cmocka_unit_test(a_state_that_passed_to_another_thread_is_not_used),
		cmocka_unit_test(loops_end),
		cmocka_unit_test(a_run_that_breaks_off_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
