/* Emptying rings that the test fills as the kernel would, and planning their sizes. */
#include "support/stream_script.h"
#include "support/test.h"
#include "xperf/collect/rings/buffer_plan.h"
#include "xperf/collect/rings/ring.h"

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
		       const struct trim_policy *policy, struct buffer *out, struct id_map *dropped)
{
	struct fake_ring fake = { .control = { .data_tail = position,
					       .data_head = (uint32_t)(position +
								       script->bytes.size) } };
	struct ring ring = { &fake.control, fake.data, RING_BYTES };

	for (size_t i = 0; i < script->bytes.size; i++)
		fake.data[(position + i) % RING_BYTES] = script->bytes.bytes[i];
	ring_drain(&ring, policy, out, dropped);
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
				   &(struct trim_policy){ .stack_field_bytes = field }, &out, NULL);
			assert_int_equal(out.size, script.bytes.size);
			assert_memory_equal(out.bytes, script.bytes.bytes, out.size);
		}
	}
}

static void only_the_valid_part_of_a_stack_is_kept(void **state)
{
	static const struct {
		uint64_t valid;
		size_t policy;
		size_t kept;
	} cases[] = {
		{ 64, 64, 64 }, { 20, 64, 20 }, { 0, 64, 0 }, { 64, 16, 16 }, { 9999, 64, 64 }
	};
	scoped(record_channels) channels = { .order = ORDER_HOST };

	(void)state;
	vector_push(&channels.layouts,
		    (struct record_layout){ .sample_type = SCRIPTED_SAMPLE_TYPE |
							   PERF_SAMPLE_STACK_USER });
	record_channels_add_id(&channels, 0, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t tail[] = { STACK_BYTES, 1, 2, 3, 4, 5, 6, 7, 8, cases[i].valid };
		struct trim_policy policy = { .stack_field_bytes = STACK_BYTES,
					      .stack_bytes_kept = cases[i].policy };
		scoped(scripted_ring) script = { 0 };
		scoped(buffer) out = { 0 };
		struct record record;

		put_sample_with(&script, 1, 2, 2, PERF_RECORD_MISC_USER, 0x40, tail,
				ARRAY_SIZE(tail));
		drain_from(RING_BYTES - 56, &script, &policy, &out, NULL);

		struct cursor stream = cursor_over(out.bytes, out.size, ORDER_HOST);

		assert_true(record_decode(&channels, record_next(&stream), &record));
		assert_int_equal(stream.left, 0);
		assert_int_equal(record.sample.stack.left, cases[i].kept);
		assert_true(out.size < script.bytes.size - STACK_BYTES + cases[i].kept + 8);
		if (cases[i].kept)
			assert_memory_equal(record.sample.stack.next, tail + 1, cases[i].kept);
	}
}

static void a_copy_is_cut_only_just_past_its_own_threads_root(void **state)
{
	enum {
		TID = 2,
		ROOT = 0x100000,
		END = ROOT + KIB,
		ALL = 32 * KIB
	};
	autofree struct stack_ends *ends = xcalloc(1, sizeof(*ends));

	(void)state;
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 64, ALL), ALL);
	stack_ends_learn(ends, TID, 1, ROOT);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 64, ALL), 64 + KIB);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 64, 100), 100);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - ALL, ALL), ALL);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT + 8, ALL), ALL);
	assert_int_equal(stack_ends_trim(ends, TID + STACK_END_SLOTS, ROOT - 64, ALL), ALL);

	stack_ends_learn(ends, TID, 1, ROOT - 4096);
	stack_ends_doubt(ends, TID, END - 8);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 8192, ALL), 8192 + KIB);

	stack_ends_doubt(ends, TID, END);
	stack_ends_learn(ends, TID, 1, ROOT);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 64, ALL), ALL);

	stack_ends_learn(ends, TID, 2, ROOT - 4096);
	assert_int_equal(stack_ends_trim(ends, TID, ROOT - 8192, ALL), 4096 + KIB);
}

static void the_drain_finds_a_samples_thread_and_stack_pointer(void **state)
{
	enum {
		TID = 3,
		SP = 0x7000,
		COPY = 2 * KIB,
		FOLLOWING = 2
	};
	static uint8_t data[8 * KIB];
	uint64_t tail[4 + FOLLOWING + COPY / 8] = { PERF_SAMPLE_REGS_ABI_64, SP,
						    [2 + FOLLOWING] = COPY,
						    [3 + FOLLOWING + COPY / 8] = COPY };
	autofree struct stack_ends *ends = xcalloc(1, sizeof(*ends));
	struct record_layout layout = { .sample_type = SCRIPTED_SAMPLE_TYPE |
						       PERF_SAMPLE_REGS_USER |
						       PERF_SAMPLE_STACK_USER };
	struct trim_policy policy = trim_policy_for(&layout, COPY, 0);
	scoped(scripted_ring) script = { 0 };
	scoped(buffer) out = { 0 };

	(void)state;
	put_sample_with(&script, 1, 2, TID, PERF_RECORD_MISC_USER, 0x40, tail, ARRAY_SIZE(tail));
	memcpy(data, script.bytes.bytes, script.bytes.size);
	stack_ends_learn(ends, TID, 1, SP + 64);
	policy.stack_ends = ends;
	policy.registers_after_sp = FOLLOWING;

	struct perf_event_mmap_page control = { .data_head = script.bytes.size };

	ring_drain(&(struct ring){ &control, data, sizeof(data) }, &policy, &out, NULL);
	assert_int_equal(out.size, script.bytes.size - COPY + 64 + KIB);

	/* The offsets follow the layout, and a field behind the copy stops the trimming. */
	assert_int_equal(policy.id_offset, ID_OFFSET);
	layout.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_DATA_SRC;
	policy = trim_policy_for(&layout, COPY, 0);
	assert_int_equal(policy.id_offset, 8);
	assert_int_equal(policy.tid_offset, 28);
	assert_int_equal(policy.stack_field_bytes, 0);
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
		   &(struct trim_policy){ .drop_samples = true, .id_offset = ID_OFFSET }, &out,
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

static uint64_t both_rings(size_t ring_bytes)
{
	return ring_bytes ? ring_bytes + plan_side_band_ring(ring_bytes, 4 * KIB) + 8 * KIB : 0;
}

/* As the kernel accounts: the user's allowance first, then each process's own limit. */
static bool node_has_room(uint64_t limit, struct node_share share, struct ring_sizes sizes)
{
	uint64_t allowance = 516 * KIB * share.cpus;
	uint64_t each = share.home_cpus * both_rings(sizes.home_bytes) +
			(share.cpus - share.home_cpus) * both_rings(sizes.away_bytes);

	for (uint64_t rank = 0; rank < share.ranks; rank++) {
		uint64_t shared = MIN(each, allowance);

		if (each - shared > limit)
			return false;
		allowance -= shared;
	}
	return true;
}

static void every_rank_of_a_node_fits_its_locked_memory(void **state)
{
	static const struct {
		const char *name;
		struct node_share share;
		uint64_t limit;
		size_t wanted;
		struct ring_sizes sizes;
	} cases[] = {
		{ "bound", { 128, 1, 128, false }, 8 * MIB, 256 * KIB, { 256 * KIB, 16 * KIB } },
		{ "bound, -g", { 128, 1, 128, false }, 8 * MIB, 8 * MIB, { 2 * MIB, 16 * KIB } },
		{ "bound, old limit",
		  { 128, 1, 128, false },
		  64 * KIB,
		  256 * KIB,
		  { 256 * KIB, 0 } },
		{ "bound, no limit",
		  { 128, 1, 128, false },
		  UINT64_MAX,
		  8 * MIB,
		  { 8 * MIB, 16 * KIB } },
		{ "hyperthreads",
		  { 256, 2, 128, false },
		  8 * MIB,
		  256 * KIB,
		  { 256 * KIB, 4 * KIB } },
		{ "a socket each",
		  { 128, 64, 128, false },
		  8 * MIB,
		  256 * KIB,
		  { 32 * KIB, 32 * KIB } },
		{ "threaded", { 128, 16, 8, false }, 64 * KIB, 256 * KIB, { 128 * KIB, 16 * KIB } },
		{ "unbound", { 128, 128, 128, false }, 8 * MIB, 256 * KIB, { 32 * KIB, 32 * KIB } },
		{ "unbound, old limit",
		  { 128, 128, 16, false },
		  64 * KIB,
		  256 * KIB,
		  { 16 * KIB, 16 * KIB } },
		{ "unbound, no limit",
		  { 128, 128, 128, false },
		  UINT64_MAX,
		  2 * MIB,
		  { 64 * KIB, 64 * KIB } },
		{ "typed", { 128, 128, 128, true }, UINT64_MAX, 2 * MIB, { 2 * MIB, 512 * KIB } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct host_facts host = { .mlock_bytes_per_cpu = 516 * KIB,
					   .memlock_limit_bytes = cases[i].limit };
		struct node_share share = cases[i].share;
		struct ring_sizes sizes = plan_rank_rings(cases[i].wanted, &host, share, 4 * KIB);

		if (sizes.home_bytes != cases[i].sizes.home_bytes ||
		    sizes.away_bytes != cases[i].sizes.away_bytes ||
		    !node_has_room(cases[i].limit, share, sizes))
			fail_msg("%s: %zu and %zu KiB", cases[i].name, sizes.home_bytes / KIB,
				 sizes.away_bytes / KIB);
	}
	/* What a lone recorder takes would not do. */
	assert_false(node_has_room(8 * MIB, cases[0].share,
				   (struct ring_sizes){ 256 * KIB, 256 * KIB }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_survive_every_wrap),
		cmocka_unit_test(only_the_valid_part_of_a_stack_is_kept),
		cmocka_unit_test(a_copy_is_cut_only_just_past_its_own_threads_root),
		cmocka_unit_test(the_drain_finds_a_samples_thread_and_stack_pointer),
		cmocka_unit_test(overload_drops_samples_but_keeps_mappings),
		cmocka_unit_test(stack_rings_fit_an_ordinary_users_locked_memory),
		cmocka_unit_test(every_rank_of_a_node_fits_its_locked_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
