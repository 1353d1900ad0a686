/* Which records the recorder must be woken for. */
#include "../../../src/collect/rings/recent_mappings.h"
#include "support/stream_script.h"
#include "support/test.h"

static struct record_layout layout = { .sample_type = SCRIPTED_SAMPLE_TYPE, .sample_id_all = true };
static const struct record_channels channels = { .layouts = { &layout, 1, 1 },
						 .order = ORDER_HOST };

/* Empties the script. */
static bool is_urgent(struct recent_mappings *recent_mappings, struct scripted_ring *script)
{
	struct cursor records = cursor_over(script->bytes.bytes, script->bytes.size, ORDER_HOST);

	script->bytes.size = 0;
	return recent_mappings_finds_new(recent_mappings, records);
}

static void only_a_known_build_at_a_known_path_can_wait(void **state)
{
	static const struct {
		const char *path;
		uint64_t build_id;
		bool is_urgent;
	} steps[] = {
		{ "/bin/sh", 1, true },	 { "/bin/sh", 1, false }, { "/bin/sh", 2, true },
		{ "/tmp/sh", 1, true },	 { "/bin/sh", 1, false }, { "[vdso]", 0, false },
		{ "/bin/old", 0, true }, { "/bin/old", 0, true }, { "//anon", 0, true },
		{ "//anon", 0, true },
	};
	scoped(recent_mappings) recent_mappings = { .channels = &channels };
	scoped(scripted_ring) script = { 0 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		put_fork(&script, 1, 2, 3, 3);
		put_comm(&script, 2, 3, 3, "sh", true);
		if (steps[i].build_id)
			put_identified_mmap(&script, 3, 3, steps[i].path, steps[i].build_id);
		else
			put_mmap(&script, 3, 3, 0x1000, 0x1000, 0, steps[i].path);
		put_exit(&script, 4, 3, 3);
		if (is_urgent(&recent_mappings, &script) != steps[i].is_urgent)
			fail_msg("step %zu, %s", i, steps[i].path);
	}
	put_lost(&script, 5, 1);
	assert_true(is_urgent(&recent_mappings, &script));
}

static void files_are_forgotten_as_the_tracker_closes_them(void **state)
{
	scoped(recent_mappings) recent_mappings = { .channels = &channels };
	scoped(scripted_ring) script = { 0 };

	(void)state;
	for (uint64_t build = 1; build <= 100; build++)
		put_identified_mmap(&script, 1, 2, "/tmp/conftest", build);
	assert_true(is_urgent(&recent_mappings, &script));
	put_identified_mmap(&script, 1, 2, "/tmp/conftest", 100);
	assert_false(is_urgent(&recent_mappings, &script));
	put_identified_mmap(&script, 1, 2, "/tmp/conftest", 1);
	assert_true(is_urgent(&recent_mappings, &script));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_known_build_at_a_known_path_can_wait),
		cmocka_unit_test(files_are_forgotten_as_the_tracker_closes_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
