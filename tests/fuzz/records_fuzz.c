/* The kernel's records, through the decoder, the orderer, the tracker and the aggregator. The input
 * is a byte of options, a sample type, and then what rings held, each after its length. */
#include "fuzz/fuzz.h"
#include "support/stream_script.h"
#include "xperf/collect/stream/feed.h"
#include "xperf/unwind/unwind.h"

enum {
	OLD_KERNEL = 1 << 0,
	SEPARATE = 1 << 1,
	SAMPLES_TWICE = 1 << 2,
	RACE = 1 << 3,
	BIG_ENDIAN_RECORDS = 1 << 4,
	STACKS = 3 << 5,
};

static void put_ring(struct buffer *seed, struct scripted_ring *ring)
{
	buffer_put_le(seed, ring->bytes.size, 2);
	buffer_put(seed, ring->bytes.bytes, ring->bytes.size);
	ring->bytes.size = 0;
}

static void add_seed(uint8_t options, uint64_t more_fields, const uint64_t *tail, size_t words)
{
	scoped(scripted_ring) ring = { .untimed = options & OLD_KERNEL };
	scoped(buffer) seed = { 0 };

	buffer_put_u8(&seed, options);
	buffer_put_le(&seed, SCRIPTED_SAMPLE_TYPE | more_fields, 4);
	put_comm(&ring, 10, 100, 100, "sh", true);
	put_mmap(&ring, 11, 100, 0x1000, 0x1000, 0, "/none/sh");
	put_mmap(&ring, 12, 100, 0x1800, 0x1000, 0, "//anon");
	put_fork(&ring, 20, 100, 101, 101);
	put_fork(&ring, 21, 100, 100, 102);
	put_ring(&seed, &ring);
	put_sample_with(&ring, 13, 100, 100, PERF_RECORD_MISC_USER, 0x1010, tail, words);
	put_sample_with(&ring, 22, 101, 101, PERF_RECORD_MISC_KERNEL, UINT64_MAX - 9, tail, words);
	put_lost(&ring, 23, 5);
	put_throttle(&ring, 24, true);
	put_throttle(&ring, 25, false);
	put_ring(&seed, &ring);
	put_comm(&ring, 30, 101, 101, "ls", true);
	put_mmap(&ring, 31, 101, 0x1000, 0x1000, 0, "[vdso]");
	put_exit(&ring, 40, 101, 101);
	put_sample_with(&ring, 41, 100, 102, PERF_RECORD_MISC_USER, 0x1900, tail, words);
	put_ring(&seed, &ring);
	fuzz_seed(seed.bytes, seed.size);
}

void fuzz_seeds(void)
{
	static const uint64_t chain[] = {
		5, PERF_CONTEXT_KERNEL, UINT64_MAX - 9, PERF_CONTEXT_USER, 0x1010, 0x1900
	};
	uint64_t copy[64] = { 0, PERF_SAMPLE_REGS_ABI_64 };
	size_t words = 2;

	for (int i = __builtin_popcountll(unwind_register_mask("x86_64")); i > 0; i--)
		copy[words++] = 0x1010;
	copy[words++] = 8;
	copy[words++] = 0x1020;
	copy[words++] = 8;
	add_seed(0, 0, NULL, 0);
	add_seed(OLD_KERNEL | SEPARATE | RACE, PERF_SAMPLE_PERIOD, chain, 1);
	add_seed(STACKS, PERF_SAMPLE_CALLCHAIN, chain, ARRAY_SIZE(chain));
	add_seed(STACKS | SAMPLES_TWICE,
		 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER, copy,
		 words);
}

static void fold_rings(struct cursor input, struct orderer *orderer, struct feed *feed,
		       struct aggregator *aggregator, struct profile *profile)
{
	for (unsigned round = 1; input.left; round++) {
		struct cursor bytes = fuzz_field(&input);
		scoped(buffer) ring = { 0 };

		buffer_put(&ring, bytes.next, bytes.left);
		orderer_add(orderer, &ring);
		if (round % 5 == 0)
			orderer_suspect_loss(orderer);
		if (round % 2)
			continue;
		orderer_end_round(orderer);
		feed_take_released(feed, orderer);
		feed_flush(feed, orderer, false);
		feed_take_loser(feed);
		aggregator_flush(aggregator, round % 4 ? FLUSH_CHECKPOINT : FLUSH_TABLES);
		if (round % 4 == 0) {
			profile_clear_tables(profile);
			aggregator_forget_tables(aggregator);
		}
	}
	orderer_release_all(orderer);
	feed_take_released(feed, orderer);
	feed_flush(feed, orderer, true);
	aggregator_flush(aggregator, FLUSH_RUN);
}

void fuzz_one(struct cursor input)
{
	uint8_t bits = cursor_u8(&input);
	struct record_layout layout = { .sample_type = cursor_u32(&input),
					.register_mask = unwind_register_mask("x86_64"),
					.sample_id_all = !(bits & OLD_KERNEL) };
	struct aggregator_options options = {
		.separate_threads = bits & SEPARATE,
		.separate_cpus = bits & SEPARATE,
		.marks_exec = !(bits & OLD_KERNEL),
	};
	struct feed_options feeding = {
		.walker = { .machine = "x86_64", .register_mask = layout.register_mask },
		.may_sample_twice = bits & SAMPLES_TWICE,
	};
	const struct channel_meaning meanings[] = {
		{ .event.name = "steady", .period = 1000, .has_stacks = bits & STACKS },
		{ .event.name = "quick", .period = 10, .drop_kernel = true },
		{ .only_side_band = true },
	};
	scoped(record_channels)
		channels = { .order = bits & BIG_ENDIAN_RECORDS ? ORDER_BIG : ORDER_LITTLE };
	scoped(string_list) notes = { 0 };
	owned(profile) profile = profile_new();

	for (uint32_t channel = 0; channel < ARRAY_SIZE(meanings); channel++) {
		vector_push(&channels.layouts, layout);
		record_channels_add_id(&channels, channel, channel, 0);
	}
	description_add_recording(&profile->description, &(struct recording){ 0 });
	description_add_run(&profile->description, &(struct run){ 0 });

	owned(orderer) orderer = orderer_new(&channels);
	owned(aggregator) aggregator = aggregator_new(&options, &notes);
	owned(feed) feed = feed_new(aggregator, &feeding);

	aggregator_begin_run(aggregator, profile, 0);
	feed_begin_run(feed, meanings, ARRAY_SIZE(meanings),
		       (struct race){ 0, 1, bits & RACE ? 2 : 0 });
	fold_rings(input, orderer, feed, aggregator, profile);
	vector_for_each(count, &profile->counts)
		fuzz_require(count->context < profile->contexts.count &&
			     count->frame < profile->frames.count &&
			     count->callers < profile->stacks.count);
	vector_for_each(context, &profile->contexts)
		fuzz_require(context->application < profile->images.count);
}
