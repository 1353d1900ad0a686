/* Scripted record streams, through ordering, tracking and folding into a profile. */
#include <inttypes.h>

#include "support/stream_script.h"
#include "support/test.h"
#include "xperf/collect/stream/feed.h"

enum {
	CPUS = 3,
	SHELL = 100,
	CHILD = 101,
	PERIOD = 1000
};
enum {
	CLOCK_SOURCE,
	FAULT_SOURCE,
	SIDE_BAND_SOURCE,
	SOURCES
};

struct rig {
	struct scripted_ring cpu[CPUS];
	struct record_channels channels;
	struct channel_meaning meanings[SOURCES];
	struct string_list notes;
	struct orderer *orderer;
	struct aggregator *aggregator;
	struct feed *feed;
	struct profile *profile;
};

struct rig_options {
	bool old_kernel;
	bool may_sample_twice;
	struct race race;
};

/* The id of each channel is its number. A shell has just been started. */
static void rig_start(struct rig *rig, struct rig_options options)
{
	rig->channels.order = ORDER_HOST;
	for (uint32_t channel = 0; channel < SOURCES; channel++) {
		vector_push(&rig->channels.layouts,
			    (struct record_layout){ .sample_type = SCRIPTED_SAMPLE_TYPE,
						    .sample_id_all = !options.old_kernel });
		record_channels_add_id(&rig->channels, channel, channel, 0);
	}
	for (size_t i = 0; i < CPUS; i++)
		rig->cpu[i].untimed = options.old_kernel;
	rig->meanings[CLOCK_SOURCE] =
		(struct channel_meaning){ .event.name = "clock", .period = PERIOD };
	rig->meanings[FAULT_SOURCE] =
		(struct channel_meaning){ .event.name = "faults", .period = 7 };
	rig->meanings[SIDE_BAND_SOURCE].only_side_band = true;
	rig->orderer = orderer_new(&rig->channels);
	rig->aggregator = aggregator_new(
		&(struct aggregator_options){ .marks_exec = !options.old_kernel }, &rig->notes);
	rig->feed =
		feed_new(rig->aggregator,
			 &(struct feed_options){ .may_sample_twice = options.may_sample_twice });
	rig->profile = profile_new();
	description_add_recording(&rig->profile->description, &(struct recording){ 0 });
	description_add_run(&rig->profile->description, &(struct run){ 0 });
	aggregator_begin_run(rig->aggregator, rig->profile, 0);
	feed_begin_run(rig->feed, rig->meanings, SOURCES, options.race);
	feed_take(rig->feed, &(struct record){ .type = PERF_RECORD_MMAP,
					       .misc = PERF_RECORD_MISC_KERNEL,
					       .mmap = { .size = UINT64_MAX,
							 .path = "[kernel.kallsyms]_text" } });
	tracker_expect_exec(aggregator_tracker(rig->aggregator), SHELL);
	put_comm(&rig->cpu[0], 10, SHELL, SHELL, "sh", true);
	put_mmap(&rig->cpu[0], 11, SHELL, 0x1000, 0x1000, 0, "/bin/sh");
	put_mmap(&rig->cpu[0], 12, SHELL, 0x7000, 0x1000, 0x500, "/lib/libc.so");
}

static void rig_clear(struct rig *rig)
{
	for (size_t i = 0; i < CPUS; i++)
		scripted_ring_clear(&rig->cpu[i]);
	feed_free(rig->feed);
	aggregator_free(rig->aggregator);
	orderer_free(rig->orderer);
	profile_free(rig->profile);
	record_channels_clear(&rig->channels);
	string_list_clear(&rig->notes);
}

/* The last CPU is read first, so that only times can give the right order. */
static void read_rings(struct rig *rig)
{
	for (size_t i = CPUS; i-- > 0;)
		orderer_add(rig->orderer, &rig->cpu[i].bytes);
	orderer_end_round(rig->orderer);
	feed_take_released(rig->feed, rig->orderer);
}

/* Ends the run, and compares its counts, sorted, with "application/thread image+offset event N". */
static void assert_counts(struct rig *rig, const char *expected)
{
	const struct profile *profile = rig->profile;
	scoped(string_list) lines = { 0 };

	read_rings(rig);
	orderer_release_all(rig->orderer);
	feed_take_released(rig->feed, rig->orderer);
	feed_flush(rig->feed, rig->orderer, true);
	aggregator_flush(rig->aggregator, FLUSH_RUN);
	vector_for_each(count, &profile->counts) {
		const struct context *context = &profile->contexts.items[count->context];
		const struct frame *frame = &profile->frames.items[count->frame];

		string_list_add(
			&lines, "%s/%s %s+%" PRIx64 " %s %" PRIu64 "\n",
			profile->images.items[context->application].path, context->thread_name,
			profile->images.items[frame->image].path, frame->file_offset,
			profile->description.events.items[context->event].name, count->weight);
	}
	string_list_sort(&lines);

	autofree char *found = string_list_join(&lines, "");

	assert_string_equal(found, expected);
}

static void write_fork_and_exec(struct rig *rig)
{
	put_fork(&rig->cpu[0], 20, SHELL, CHILD, CHILD);
	put_sample(&rig->cpu[1], 21, CHILD, 0x1010);
	put_comm(&rig->cpu[2], 30, CHILD, CHILD, "ls", true);
	put_mmap(&rig->cpu[2], 31, CHILD, 0x1000, 0x1000, 0x2000, "/bin/ls");
	put_sample(&rig->cpu[2], 32, CHILD, 0x1010);
	put_sample(&rig->cpu[1], 33, CHILD, 0x7010);
	put_sample(&rig->cpu[0], 34, SHELL, 0x7010);
}

static const char fork_and_exec_counts[] = "/bin/ls/ls /bin/ls+2010 clock 1000\n"
					   "/bin/ls/ls [unknown]+7010 clock 1000\n"
					   "/bin/sh/sh /bin/sh+10 clock 1000\n"
					   "/bin/sh/sh /lib/libc.so+510 clock 1000\n";

static void a_fork_inherits_and_an_exec_forgets(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	write_fork_and_exec(&rig);
	assert_counts(&rig, fork_and_exec_counts);
}

static void an_old_kernel_gives_the_same_without_times_or_marks(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ .old_kernel = true });
	write_fork_and_exec(&rig);
	assert_counts(&rig, fork_and_exec_counts);
}

static void a_rename_is_no_exec(void **state)
{
	(void)state;
	for (int old_kernel = 0; old_kernel < 2; old_kernel++) {
		scoped(rig) rig = { 0 };

		rig_start(&rig, (struct rig_options){ .old_kernel = old_kernel });
		put_comm(&rig.cpu[0], 20, SHELL, SHELL, "worker", false);
		put_mmap(&rig.cpu[0], 21, SHELL, 0x9000, 0x1000, 0, "/lib/plugin.so");
		put_sample(&rig.cpu[0], 22, SHELL, 0x1004);
		assert_counts(&rig, "/bin/sh/worker /bin/sh+4 clock 1000\n");
	}
}

static void a_mapping_read_one_round_late_still_comes_first(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_sample(&rig.cpu[1], 51, SHELL, 0x9004);
	read_rings(&rig);
	put_mmap(&rig.cpu[0], 50, SHELL, 0x9000, 0x1000, 0, "/lib/plugin.so");
	assert_counts(&rig, "/bin/sh/sh /lib/plugin.so+4 clock 1000\n");
	assert_int_equal(orderer_take_disorder(rig.orderer).late, 0);
}

static void a_new_mapping_splits_the_one_that_it_overlaps(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_sample(&rig.cpu[1], 19, SHELL, 0x7400);
	put_mmap(&rig.cpu[0], 20, SHELL, 0x7400, 0x100, 0, "/lib/patch.so");
	put_sample(&rig.cpu[1], 21, SHELL, 0x73ff);
	put_sample(&rig.cpu[1], 22, SHELL, 0x7400);
	put_sample(&rig.cpu[1], 23, SHELL, 0x7500);
	assert_counts(&rig, "/bin/sh/sh /lib/libc.so+8ff clock 1000\n"
			    "/bin/sh/sh /lib/libc.so+900 clock 1000\n"
			    "/bin/sh/sh /lib/libc.so+a00 clock 1000\n"
			    "/bin/sh/sh /lib/patch.so+0 clock 1000\n");
}

static void a_reused_pid_starts_afresh(void **state)
{
	(void)state;
	for (int exit_was_lost = 0; exit_was_lost < 2; exit_was_lost++) {
		scoped(rig) rig = { 0 };

		rig_start(&rig, (struct rig_options){ 0 });
		put_fork(&rig.cpu[0], 20, SHELL, CHILD, CHILD);
		put_comm(&rig.cpu[1], 21, CHILD, CHILD, "ls", true);
		put_mmap(&rig.cpu[1], 22, CHILD, 0x1000, 0x1000, 0, "/bin/ls");
		if (!exit_was_lost)
			put_exit(&rig.cpu[1], 23, CHILD, CHILD);
		put_sample(&rig.cpu[1], 24, CHILD, 0x1001);
		put_fork(&rig.cpu[0], 30, SHELL, CHILD, CHILD);
		put_sample(&rig.cpu[2], 31, CHILD, 0x1002);
		assert_counts(&rig,
			      "/bin/ls/ls /bin/ls+1 clock 1000\n/bin/sh/sh /bin/sh+2 clock 1000\n");
	}
}

static void a_thread_outlives_its_leader(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_fork(&rig.cpu[0], 20, SHELL, SHELL, CHILD);
	put_exit(&rig.cpu[0], 21, SHELL, SHELL);
	put_comm(&rig.cpu[1], 60 * NS_PER_SECOND, SHELL, CHILD, "pool", false);
	read_rings(&rig);
	read_rings(&rig);
	feed_flush(rig.feed, rig.orderer, false);
	aggregator_flush(rig.aggregator, FLUSH_CHECKPOINT);
	put_sample_with(&rig.cpu[1], 61 * NS_PER_SECOND, SHELL, CHILD, PERF_RECORD_MISC_USER,
			0x1008, NULL, 0);
	assert_counts(&rig, "/bin/sh/pool /bin/sh+8 clock 1000\n");
}

static void kernel_samples_during_an_exec_go_to_the_new_program(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_comm(&rig.cpu[0], 20, SHELL, SHELL, "ls", true);
	put_sample_with(&rig.cpu[0], 21, SHELL, SHELL, PERF_RECORD_MISC_KERNEL, 0xc000, NULL, 0);
	put_mmap(&rig.cpu[0], 22, SHELL, 0x1000, 0x1000, 0, "/bin/ls");
	put_mmap(&rig.cpu[0], 23, SHELL, 0x5000, 0x1000, 0, "/lib/ld.so");
	assert_counts(&rig, "/bin/ls/ls no-vmlinux+c000 clock 1000\n");
}

static void tasks_without_a_pid_have_rows_of_their_own(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_sample_with(&rig.cpu[0], 20, UINT32_MAX, UINT32_MAX, PERF_RECORD_MISC_KERNEL, 0xc000,
			NULL, 0);
	put_sample_with(&rig.cpu[0], 21, 0, 0, PERF_RECORD_MISC_KERNEL, 0xc000, NULL, 0);
	put_sample(&rig.cpu[0], 22, 555, 0x1000);
	assert_counts(&rig, "[exiting]/exiting no-vmlinux+c000 clock 1000\n"
			    "[idle]/idle no-vmlinux+c000 clock 1000\n"
			    "[unknown]/ [unknown]+1000 clock 1000\n");
}

static void samples_losses_and_throttling_go_by_event_id(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	rig.cpu[1].id = FAULT_SOURCE;
	rig.cpu[2].id = SIDE_BAND_SOURCE;
	put_sample(&rig.cpu[0], 20, SHELL, 0x1000);
	put_sample(&rig.cpu[1], 21, SHELL, 0x1000);
	put_lost(&rig.cpu[1], 22, 5);
	put_lost(&rig.cpu[2], 23, 3);
	put_throttle(&rig.cpu[0], 100, true);
	put_throttle(&rig.cpu[0], 350, false);
	assert_counts(&rig, "/bin/sh/sh /bin/sh+0 clock 1000\n/bin/sh/sh /bin/sh+0 faults 7\n");

	const struct run *run = &rig.profile->description.runs.items[0];

	assert_int_equal(run->tallies.items[0].lost_samples, 0);
	assert_int_equal(run->tallies.items[0].throttles, 1);
	assert_int_equal(run->tallies.items[0].throttled_ns, 250);
	assert_int_equal(run->tallies.items[1].lost_samples, 5);
	assert_int_equal(run->lost_mappings, 3);
}

static void a_thread_with_two_copies_of_an_event_counts_once(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ .may_sample_twice = true });
	record_channels_add_id(&rig.channels, 50, CLOCK_SOURCE, 1);
	record_channels_add_id(&rig.channels, 51, CLOCK_SOURCE, 1);
	put_sample(&rig.cpu[0], 20, SHELL, 0x1000);
	for (uint64_t i = 0; i < 6; i++) {
		rig.cpu[1].id = 50 + i % 2;
		put_sample(&rig.cpu[1], 30 + i, SHELL, 0x1000);
	}
	assert_counts(&rig, "/bin/sh/sh /bin/sh+0 clock 4000\n");
}

static void only_the_winner_of_a_race_is_kept(void **state)
{
	(void)state;
	for (uint64_t steady = 2; steady <= 3; steady++) {
		scoped(rig) rig = { 0 };

		rig_start(&rig, (struct rig_options){ .race = { CLOCK_SOURCE, FAULT_SOURCE, 3 } });
		rig.cpu[1].id = FAULT_SOURCE;
		for (uint64_t i = 0; i < 10; i++)
			put_sample(&rig.cpu[1], 20 + 2 * i, SHELL, 0x1000);
		for (uint64_t i = 0; i < steady; i++)
			put_sample(&rig.cpu[0], 21 + 2 * i, SHELL, 0x1000);
		assert_counts(&rig, steady == 3 ? "/bin/sh/sh /bin/sh+0 clock 3000\n"
						: "/bin/sh/sh /bin/sh+0 faults 70\n");
		assert_int_equal(rig.profile->description.events.count, 1);
		assert_int_equal(feed_take_loser(rig.feed),
				 steady == 3 ? FAULT_SOURCE : CLOCK_SOURCE);
	}
}

static void stragglers_and_malformed_records_are_counted(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	put_sample(&rig.cpu[0], 90, SHELL, 0x1000);
	read_rings(&rig);
	read_rings(&rig);
	put_sample(&rig.cpu[0], 80, SHELL, 0x1000);
	rig.cpu[1].id = 999;
	put_sample(&rig.cpu[1], 95, SHELL, 0x1000);
	put_sample(&rig.cpu[2], 96, SHELL, 0x1000);
	rig.cpu[2].bytes.size -= 8;
	assert_counts(&rig, "/bin/sh/sh /bin/sh+0 clock 2000\n");
	assert_int_equal(aggregator_run(rig.aggregator)->late_records, 1);
	assert_int_equal(aggregator_run(rig.aggregator)->bad_records, 2);
}

/* Each ring is read up to a moment of its own within the round, and neighbours are swapped. */
static void any_interleaving_comes_out_in_order(void **state)
{
	enum {
		ROUNDS = 50,
		PER_ROUND = 200
	};
	scoped(rig) rig = { 0 };
	uint64_t seed = 1;
	uint64_t expected = 100;
	struct scripted_ring next[CPUS] = { 0 };
	struct record record;

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	for (uint64_t round = 0; round <= ROUNDS + 1; round++) {
		for (uint64_t i = 0; round < ROUNDS && i < PER_ROUND; i++) {
			size_t cpu = random_next(&seed) % CPUS;
			bool in_time = i / 2 * 2 < PER_ROUND * (cpu + 1) / CPUS;

			put_sample(in_time ? &rig.cpu[cpu] : &next[cpu],
				   100 + round * PER_ROUND + (i ^ 1), SHELL, 0);
		}
		for (size_t cpu = 0; cpu < CPUS; cpu++) {
			orderer_add(rig.orderer, &rig.cpu[cpu].bytes);
			rig.cpu[cpu] = next[cpu];
			next[cpu] = (struct scripted_ring){ 0 };
		}
		orderer_end_round(rig.orderer);
		while (orderer_next(rig.orderer, &record))
			if (record.type == PERF_RECORD_SAMPLE)
				assert_int_equal(record.time_ns, expected++);
	}
	assert_int_equal(expected, 100 + ROUNDS * PER_ROUND);
}

/* Every tenth record or so is a rename, in the last ring or, more rarely, among the samples. */
static void relaxed_samples_still_fall_between_the_same_records(void **state)
{
	enum {
		ROUNDS = 50,
		PER_ROUND = 200
	};
	scoped(rig) rig = { 0 };
	uint64_t seed = 2;
	uint64_t newest = 0, newest_other = 0, delivered = 0, overtaken = 0;
	struct record record;

	(void)state;
	rig_start(&rig, (struct rig_options){ 0 });
	orderer_relax(rig.orderer);
	for (uint64_t round = 0; round <= ROUNDS; round++) {
		for (uint64_t i = 0; round < ROUNDS && i < PER_ROUND; i++) {
			uint64_t time = 100 + round * PER_ROUND + i;
			struct scripted_ring *ring = &rig.cpu[random_next(&seed) % (CPUS - 1)];

			if (random_next(&seed) % 10)
				put_sample(ring, time, SHELL, 0);
			else
				put_comm(random_next(&seed) % 30 ? &rig.cpu[CPUS - 1] : ring, time,
					 SHELL, SHELL, "sh", false);
		}
		for (size_t cpu = 0; cpu < CPUS; cpu++)
			orderer_add(rig.orderer, &rig.cpu[cpu].bytes);
		orderer_end_round(rig.orderer);
		while (orderer_next(rig.orderer, &record)) {
			bool is_sample = record.type == PERF_RECORD_SAMPLE;

			assert_true(record.time_ns > (is_sample ? newest_other : newest));
			overtaken += record.time_ns < newest;
			delivered += record.time_ns >= 100;
			newest = MAX(newest, record.time_ns);
			newest_other = is_sample ? newest_other : record.time_ns;
		}
	}
	assert_int_equal(delivered, ROUNDS * PER_ROUND);
	assert_true(overtaken > 0);
	assert_int_equal(orderer_take_disorder(rig.orderer).late, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fork_inherits_and_an_exec_forgets),
		cmocka_unit_test(an_old_kernel_gives_the_same_without_times_or_marks),
		cmocka_unit_test(a_rename_is_no_exec),
		cmocka_unit_test(a_mapping_read_one_round_late_still_comes_first),
		cmocka_unit_test(a_new_mapping_splits_the_one_that_it_overlaps),
		cmocka_unit_test(a_reused_pid_starts_afresh),
		cmocka_unit_test(a_thread_outlives_its_leader),
		cmocka_unit_test(kernel_samples_during_an_exec_go_to_the_new_program),
		cmocka_unit_test(tasks_without_a_pid_have_rows_of_their_own),
		cmocka_unit_test(samples_losses_and_throttling_go_by_event_id),
		cmocka_unit_test(a_thread_with_two_copies_of_an_event_counts_once),
		cmocka_unit_test(only_the_winner_of_a_race_is_kept),
		cmocka_unit_test(stragglers_and_malformed_records_are_counted),
		cmocka_unit_test(any_interleaving_comes_out_in_order),
		cmocka_unit_test(relaxed_samples_still_fall_between_the_same_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
