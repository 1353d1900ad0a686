/* Emptying rings that the test fills as the kernel would, and planning their sizes. */
#include "support/stream_script.h"
#include "support/test.h"
#include "xperf/capture/buffer_plan.h"
#include "xperf/capture/ring.h"

enum {
	RING_BYTES = 512,
	STACK_WORDS = 8,
	STACK_BYTES = STACK_WORDS * 8,
	ID_OFFSET = 32
};

struct fake_ring {
	struct perf_event_mmap_page control;
	uint8_t data[RING_BYTES];
};

/* Writes the script's records at `position`, as a 32-bit kernel would, and drains them. */
static void drain_from(uint32_t position, const struct scripted_ring *script,
		       const struct ring_diet *diet, struct buffer *out, struct id_map *dropped)
{
	struct fake_ring fake = { .control = { .data_tail = position,
					       .data_head = (uint32_t)(position +
								       script->bytes.size) } };
	struct ring ring = { &fake.control, fake.data, RING_BYTES };

	for (size_t i = 0; i < script->bytes.size; i++)
		fake.data[(position + i) % RING_BYTES] = script->bytes.bytes[i];
	ring_drain(&ring, diet, out, dropped);
	assert_int_equal(fake.control.data_tail, fake.control.data_head);
}

static void records_survive_every_wrap(void **state)
{
	scoped(scripted_ring) script = { 0 };

	(void)state;
	put_mmap(&script, 1, 2, 3, 4, 5, "/a/path/long/enough/to/straddle/the/end");
	put_sample(&script, 6, 2, 7);
	/* The head passes 4 GiB on the way, too. */
	for (uint32_t position = (uint32_t)-RING_BYTES; position != RING_BYTES; position += 8) {
		for (size_t field = 0; field <= STACK_BYTES; field += STACK_BYTES) {
			scoped(buffer) out = { 0 };

			drain_from(position, &script,
				   &(struct ring_diet){ .stack_field_bytes = field }, &out, NULL);
			assert_int_equal(out.size, script.bytes.size);
			assert_memory_equal(out.bytes, script.bytes.bytes, out.size);
		}
	}
}

static void only_the_valid_part_of_a_stack_is_kept(void **state)
{
	static const struct {
		uint64_t valid;
		size_t diet;
		size_t kept;
	} cases[] = {
		{ 64, 64, 64 }, { 20, 64, 20 }, { 0, 64, 0 }, { 64, 16, 16 }, { 9999, 64, 64 }
	};
	scoped(record_sources) sources = { .order = ORDER_HOST };

	(void)state;
	vector_push(&sources.layouts,
		    (struct record_layout){ .sample_type = SCRIPTED_SAMPLE_TYPE |
							   PERF_SAMPLE_STACK_USER });
	record_sources_add_id(&sources, 0, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t tail[] = { STACK_BYTES, 1, 2, 3, 4, 5, 6, 7, 8, cases[i].valid };
		struct ring_diet diet = { .stack_field_bytes = STACK_BYTES,
					  .stack_bytes_kept = cases[i].diet };
		scoped(scripted_ring) script = { 0 };
		scoped(buffer) out = { 0 };
		struct record record;

		put_sample_with(&script, 1, 2, 2, PERF_RECORD_MISC_USER, 0x40, tail,
				ARRAY_SIZE(tail));
		drain_from(RING_BYTES - 56, &script, &diet, &out, NULL);

		struct cursor stream = cursor_over(out.bytes, out.size, ORDER_HOST);

		assert_true(record_decode(&sources, record_next(&stream), &record));
		assert_int_equal(stream.left, 0);
		assert_int_equal(record.sample.stack.left, cases[i].kept);
		assert_true(out.size < script.bytes.size - STACK_BYTES + cases[i].kept + 8);
		if (cases[i].kept)
			assert_memory_equal(record.sample.stack.next, tail + 1, cases[i].kept);
	}
}

static void overload_drops_samples_but_keeps_mappings(void **state)
{
	scoped(scripted_ring) script = { .id = 77 };
	scoped(scripted_ring) mapping = { .id = 77 };
	scoped(buffer) out = { 0 };
	scoped(id_map) dropped = { 0 };

	(void)state;
	put_sample(&script, 1, 2, 3);
	put_mmap(&script, 2, 2, 3, 4, 5, "/kept");
	put_sample(&script, 3, 2, 3);
	put_mmap(&mapping, 2, 2, 3, 4, 5, "/kept");
	drain_from(RING_BYTES - 16, &script,
		   &(struct ring_diet){ .drop_samples = true, .id_offset = ID_OFFSET }, &out,
		   &dropped);
	assert_int_equal(out.size, mapping.bytes.size);
	assert_memory_equal(out.bytes, mapping.bytes.bytes, out.size);
	assert_int_equal(id_map_put(&dropped, 77)->number, 2);
}

static void stack_rings_fit_an_ordinary_users_locked_memory(void **state)
{
	static const struct {
		size_t cpus;
		uint64_t limit;
		size_t ring;
		size_t copy;
		uint64_t rate;
	} cases[] = {
		{ 2, 8 * MIB, 4 * MIB, 32 * KIB, 4096 },
		{ 8, 8 * MIB, MIB, 32 * KIB, 1024 },
		{ 128, 8 * MIB, 256 * KIB, 8 * KIB, 1024 },
		{ 4, 64 * KIB, 256 * KIB, 8 * KIB, 1024 },
		{ 2, UINT64_MAX, 8 * MIB, 32 * KIB, 8192 },
		{ 256, UINT64_MAX, MIB, 32 * KIB, 1024 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct host_facts host = { .mlock_bytes_per_cpu = 516 * KIB,
					   .memlock_limit_bytes = cases[i].limit };
		size_t wanted = plan_wanted_ring(0, true, 1, cases[i].cpus, 4 * KIB);
		size_t ring = plan_allowed_ring(wanted, &host, cases[i].cpus, 4 * KIB);

		assert_int_equal(ring, cases[i].ring);
		assert_int_equal(plan_stack_copy(ring, 0), cases[i].copy);
		assert_int_equal(plan_sustainable_rate(ring, cases[i].copy), cases[i].rate);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_survive_every_wrap),
		cmocka_unit_test(only_the_valid_part_of_a_stack_is_kept),
		cmocka_unit_test(overload_drops_samples_but_keeps_mappings),
		cmocka_unit_test(stack_rings_fit_an_ordinary_users_locked_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
