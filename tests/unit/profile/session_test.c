/* What is written is read back: through checkpoints, compaction, segments, appending and damage. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "support/specimen.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/profile/store/reader.h"
#include "xperf/profile/store/writer.h"

#define LARGE_CAP (256 * MIB)
#define TINY_CAP (64 * KIB)
#define RUN_NS (8 * NS_PER_SECOND)

/* Every sample spelt out, so that profiles compare whatever their numbering. */
struct ledger {
	struct string_pool keys;
	VECTOR(uint64_t) weights;
};

static void ledger_clear(struct ledger *ledger)
{
	string_pool_clear(&ledger->keys);
	vector_clear(&ledger->weights);
}

static void put_frame(struct buffer *key, struct profile *profile, uint32_t index)
{
	struct frame frame = profile->frames.items[index];
	const struct image *image = &profile->images.items[frame.image];

	buffer_printf(key, " %s#%d+%" PRIx64, image->path, image->id.bytes[0], frame.file_offset);
}

static void ledger_add(struct ledger *ledger, struct profile *profile, const struct count *count)
{
	const struct context *context = &profile->contexts.items[count->context];
	scoped(buffer) key = { 0 };

	buffer_printf(&key, "run %u %s %s %s %u %u %u %d at %" PRIu64, context->run,
		      profile->description.events.items[context->event].name,
		      profile->images.items[context->application].path, context->thread_name,
		      context->pid, context->tid, context->cpu, context->quality,
		      count->slice_start_ms / slice_length_ms(RUN_NS));
	put_frame(&key, profile, count->frame);
	for (uint32_t stack = count->callers; stack; stack = profile->stacks.items[stack].caller)
		put_frame(&key, profile, profile->stacks.items[stack].frame);

	uint32_t row = string_pool_number(&ledger->keys, buffer_text(&key));

	if (row == ledger->weights.count)
		vector_push(&ledger->weights, 0);
	ledger->weights.items[row] += count->weight + (count->samples << 48);
}

static uint32_t random_image(struct profile *profile, uint64_t *seed)
{
	static const char *const paths[] = { "/bin/a", "/copy/of/a", "/lib/\x1b[2J ü/..",
					     "/bin/a" };
	size_t choice = random_next(seed) % ARRAY_SIZE(paths);
	struct binary_id id = { .bytes = { choice < 2 ? 1 : choice }, .size = 20 };

	return profile_image(profile, IMAGE_FILE, paths[choice], &id);
}

/* Functions are 16 bytes long, and named after their offset; every fourth has no name. */
static uint32_t random_frame(struct profile *profile, uint64_t *seed)
{
	uint32_t image = random_image(profile, seed);
	uint64_t offset = random_next(seed) % 100 + (random_next(seed) % 2 ? UINT64_MAX - 1023 : 0);
	autofree char *name = xasprintf("f%" PRIx64, offset / 16);
	struct function function = { offset / 16 * 16, 16, offset / 16 * 16 + 0x400,
				     offset / 16 % 4 ? name : NULL };

	profile_add_function(profile, image, &function);
	return profile_frame(profile, image, offset);
}

static void add_random_counts(struct profile *profile, uint64_t *seed, struct ledger *ledger)
{
	for (int i = 0; i < 300; i++) {
		struct context context = {
			.thread_name = random_next(seed) % 2 ? "main" : "",
			.run = profile->description.runs.count - 1,
			.event = vector_last(&profile->description.runs)->tallies.items[0].event,
			.application = random_image(profile, seed),
			.quality = random_next(seed) % 4,
			.pid = NO_INDEX,
			.tid = random_next(seed) % 2,
			.cpu = random_next(seed) % 2 - 1,
		};
		struct count count = { .context = profile_context(profile, &context),
				       .frame = random_frame(profile, seed),
				       .slice_start_ms = random_next(seed) % (RUN_NS / NS_PER_MS),
				       .samples = 1 + random_next(seed) % 3,
				       .weight = random_next(seed) >> 24 };

		for (uint64_t depth = random_next(seed) % 5; depth; depth--)
			count.callers =
				profile_stack(profile, count.callers, random_frame(profile, seed));
		profile_count(profile, &count);
		ledger_add(ledger, profile, &count);
	}
}

static struct session_writer *begin_recording(const char *path, uint64_t cap, const char *event)
{
	struct session_writer *writer = NULL;

	mkdir(path, 0700);
	assert_ok(session_writer_open(open(path, O_RDONLY | O_DIRECTORY), cap, &writer));

	struct description *description = &session_writer_profile(writer)->description;
	struct tally tally = { .event = description_add_event(
				       description, &(struct profile_event){ .name = event }),
			       .counted = UINT64_MAX };
	struct run run = { .recording = description_add_recording(
				   description, &(struct recording){ .command = event }),
			   .duration_ns = RUN_NS,
			   .tallies = { &tally, 1, 1 } };

	description_add_run(description, &run);
	return writer;
}

static void assert_holds(const char *path, struct ledger *expected)
{
	owned(profile) profile = profile_new();
	scoped(ledger) found = { 0 };

	assert_ok(session_read(path, SESSION_STACKS, profile));
	assert_int_equal(profile->damage.count, 0);
	vector_for_each(count, &profile->counts)
		ledger_add(&found, profile, count);
	assert_int_equal(found.weights.count, expected->weights.count);
	for (size_t i = 0; i < found.weights.count; i++) {
		uint32_t row = string_pool_number(&expected->keys, found.keys.strings.items[i]);

		assert_true(row < expected->weights.count);
		assert_int_equal(found.weights.items[i], expected->weights.items[row]);
	}
	vector_for_each(frame, &profile->frames) {
		const struct function *function =
			profile_function_at(profile, frame->image, frame->file_offset);
		autofree char *name = xasprintf("f%" PRIx64, frame->file_offset / 16);

		assert_non_null(function);
		assert_int_equal(function->vaddr, frame->file_offset / 16 * 16 + 0x400);
		assert_string_equal(function->name ? function->name : "",
				    frame->file_offset / 16 % 4 ? name : "");
	}
	vector_for_each(run, &profile->description.runs)
		assert_int_equal(run->tallies.items[0].counted, UINT64_MAX);
}

static size_t files_ending(const char *path, const char *suffix)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY);
	scoped(string_list) names = { 0 };
	size_t count = 0;

	assert_true(file_list_directory(fd, &names));
	vector_for_each(name, &names)
		count += text_ends_with(*name, suffix);
	return count;
}

static void every_checkpoint_and_compaction_reads_back(void **state)
{
	static const struct {
		const char *path;
		uint64_t cap;
		size_t segments;
	} cases[] = { { "merged", LARGE_CAP, 1 }, { "segmented", TINY_CAP, 3 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		owned(session_writer) writer =
			begin_recording(cases[i].path, cases[i].cap, "cycles");
		scoped(ledger) ledger = { 0 };
		uint64_t seed = i;

		for (int step = 1; step <= 6; step++) {
			add_random_counts(session_writer_profile(writer), &seed, &ledger);
			assert_ok(session_writer_checkpoint(writer, false));
			assert_int_equal(session_writer_is_full(writer), cases[i].cap == TINY_CAP);
			if (step % 2 == 0)
				assert_ok(session_writer_compact(writer));
			assert_holds(cases[i].path, &ledger);
		}
		assert_int_equal(files_ending(cases[i].path, ".stacks"), cases[i].segments);
		/* Two of the four images are copies of one binary. */
		assert_int_equal(files_ending(cases[i].path, ".samples"), 3 * cases[i].segments);
		assert_int_equal(files_ending(cases[i].path, ""), 4 * cases[i].segments + 2);
	}
}

static void appending_keeps_what_a_killed_recorder_committed(void **state)
{
	scoped(ledger) ledger = { 0 };
	uint64_t seed = 3;

	(void)state;
	for (int recording = 0; recording < 3; recording++) {
		owned(session_writer) writer =
			begin_recording("appended", LARGE_CAP, recording % 2 ? "odd" : "even");

		add_random_counts(session_writer_profile(writer), &seed, &ledger);
		assert_ok(session_writer_checkpoint(writer, false));
		assert_holds("appended", &ledger);
	}
}

static uint64_t samples_in(const char *path, size_t *damage)
{
	owned(profile) profile = profile_new();
	uint64_t samples = 0;

	assert_ok(session_read(path, SESSION_STACKS, profile));
	vector_for_each(count, &profile->counts)
		samples += count->samples;
	*damage = profile->damage.count;
	return samples;
}

static void make_finished(const char *path)
{
	owned(session_writer) writer = begin_recording(path, LARGE_CAP, "cycles");
	scoped(ledger) ledger = { 0 };

	add_random_counts(session_writer_profile(writer), &(uint64_t){ 5 }, &ledger);
	assert_ok(session_writer_checkpoint(writer, false));
	assert_ok(session_writer_compact(writer));
}

/* On the scripted kernel, no sync ends before the gate exists. */
static void a_compaction_syncs_on_another_thread(void **state)
{
	owned(session_writer) writer = begin_recording("slow", LARGE_CAP, "cycles");
	scoped(ledger) ledger = { 0 };
	size_t damage;

	(void)state;
	add_random_counts(session_writer_profile(writer), &(uint64_t){ 5 }, &ledger);
	assert_ok(session_writer_checkpoint(writer, false));

	uint64_t before = samples_in("slow", &damage);

	setenv("XPERF_SCRIPT", "sync-gate=gate", true);
	assert_ok(session_writer_start_compaction(writer, true));
	assert_true(session_writer_is_compacting(writer));
	add_random_counts(session_writer_profile(writer), &(uint64_t){ 5 }, &ledger);
	assert_int_equal(samples_in("slow", &damage), before);
	assert_int_equal(damage, 0);
	assert_int_equal(mkdir("gate", 0700), 0);
	assert_ok(session_writer_checkpoint(writer, false));
	unsetenv("XPERF_SCRIPT");
	assert_int_equal(samples_in("slow", &damage), 2 * before);
	assert_int_equal(damage, 0);
}

static void damage_is_named_and_the_rest_is_read(void **state)
{
	struct session_writer *writer = NULL;
	size_t damage;

	(void)state;
	make_finished("damaged");

	uint64_t whole = samples_in("damaged", &damage);

	specimen_run("printf x | dd of=damaged/1.stacks bs=1 seek=300 conv=notrunc 2>&1");
	assert_int_equal(samples_in("damaged", &damage), whole);
	assert_int_equal(damage, 1);
	specimen_run("rm damaged/a.03*.samples");
	assert_in_range(samples_in("damaged", &damage), whole / 2, whole - 1);
	assert_int_equal(damage, 2);
	assert_fails(
		session_writer_compact(writer = begin_recording("damaged", LARGE_CAP, "cycles")),
		"1.stacks is damaged");
	session_writer_free(writer);
}

static void a_run_never_has_more_than_64_slices(void **state)
{
	(void)state;
	for (uint64_t duration_ns = 1; duration_ns < UINT64_C(1) << 60;
	     duration_ns += duration_ns / 3 + 1) {
		uint64_t last_slice = duration_ns / NS_PER_MS / slice_length_ms(duration_ns);

		assert_in_range(last_slice, duration_ns < 64 * NS_PER_MS ? 0 : 32, 63);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_checkpoint_and_compaction_reads_back),
		cmocka_unit_test(appending_keeps_what_a_killed_recorder_committed),
		cmocka_unit_test(a_compaction_syncs_on_another_thread),
		cmocka_unit_test(damage_is_named_and_the_rest_is_read),
		cmocka_unit_test(a_run_never_has_more_than_64_slices),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
