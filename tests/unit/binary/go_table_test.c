#include "../../../src/binary/go/rules.h"
#include "support/go_specimen.h"
#include "support/test.h"

#define TEXT GO_SPECIMEN_TEXT

static struct elf_file *specimen(unsigned release)
{
	scoped(buffer) segment = { 0 };

	go_specimen_segment(&segment, release);
	return go_specimen_file(cursor_over(segment.bytes, segment.size, ORDER_LITTLE));
}

static void every_layout_gives_names_lines_and_inlined_calls(void **state)
{
	(void)state;
	for (unsigned release = 16; release <= 20; release += 2) {
		owned(elf_file) file = specimen(release);
		owned(symbol_table) symbols = symbol_table_new(file, NULL);
		owned(source_map) sources = source_map_new(file, NULL);
		const struct source_frame *frames;
		struct function function;

		assert_true(symbol_table_find(symbols, TEXT + 39, &function));
		assert_string_equal(function.name, "main.leaf");
		assert_int_equal(function.vaddr, TEXT + 32);
		assert_false(symbol_table_find(symbols, TEXT + 40, &function));

		assert_int_equal(source_map_find(sources, TEXT + 15, &frames), 1);
		assert_int_equal(source_map_find(sources, TEXT + 16, &frames), 2);
		assert_string_equal(frames[0].function, "main.inlined");
		assert_string_equal(frames[0].file, "app.go");
		assert_int_equal(frames[0].line, 3);
		assert_string_equal(frames[1].function, "main.outer");
		assert_int_equal(frames[1].line, 10);
	}
}

static void frame_sizes_give_each_machines_rule(void **state)
{
	static const struct {
		unsigned machine, word_size, within;
		int32_t cfa, return_slot; /* 0: the return address is in its register */
	} cases[] = {
		{ EM_X86_64, 8, 3, 8, -8 },    { EM_X86_64, 8, 4, 32, -8 },
		{ EM_386, 4, 4, 28, -4 },      { EM_AARCH64, 8, 3, 0, 0 },
		{ EM_AARCH64, 8, 4, 24, -24 }, { EM_ARM, 4, 4, 24, -24 },
	};
	owned(elf_file) file = specimen(20);
	struct go_table *table = go_table_new(file);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct unwind_rule rule = { 0 };

		assert_true(unwind_rule_from_go(table, unwind_arch_for_elf(cases[i].machine),
						cases[i].word_size, TEXT + cases[i].within, &rule));
		assert_int_equal(rule.cfa.offset, cases[i].cfa);
		assert_int_equal(rule.return_address.offset, cases[i].return_slot);
		assert_int_equal(rule.return_address.loads, cases[i].return_slot != 0);
	}
	go_table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_gives_names_lines_and_inlined_calls),
		cmocka_unit_test(frame_sizes_give_each_machines_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
