/* Merging keeps every sample, whatever the order or the grouping. */
#include "xperf/profile/model/merge.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "support/profile_sketch.h"
#include "support/specimen.h"
#include "xperf/base/text.h"
#include "xperf/profile/store/reader.h"
#include "xperf/profile/store/writer.h"

enum {
	PARTS = 5,
	TRIALS = 20
};

static const struct profile_event cycles = { .name = "cycles", .period = 1000, .is_cycles = true };

/* Two builds of one program, each under either of two paths. */
static uint32_t random_frame(struct profile *profile, uint64_t *seed)
{
	struct binary_id id = { .bytes = { 1 + random_next(seed) % 2 }, .size = 20 };
	const char *path = random_next(seed) % 2 ? "/node/app" : "/scratch/app";
	uint32_t image = profile_image(profile, IMAGE_FILE, path, &id);
	uint64_t start = random_next(seed) % 8 * 16;
	autofree char *name = xasprintf("f%d_%" PRIu64, id.bytes[0], start);

	profile_add_function(profile, image, &(struct function){ start, 16, start, name });
	return profile_frame(profile, image, start + random_next(seed) % 2);
}

static void add_random_run(struct profile *profile, uint64_t *seed)
{
	struct profile_event event = cycles;
	struct run run = { .duration_ns = NS_PER_SECOND + random_next(seed) % 1000 };

	event.period += random_next(seed) % 3;

	struct context context = {
		.event = description_add_event(&profile->description, &event),
		.run = description_add_run(&profile->description, &run),
	};

	vector_push(&vector_last(&profile->description.runs)->tallies,
		    (struct tally){ .event = context.event });
	for (int i = 0; i < 30; i++) {
		struct count count = { .frame = random_frame(profile, seed),
				       .samples = 1 + random_next(seed) % 9 };

		count.weight = count.samples * event.period;
		count.slice_start_ms = random_next(seed) % 4 * slice_length_ms(run.duration_ns);
		for (uint64_t depth = random_next(seed) % 4; depth--;)
			count.callers =
				profile_stack(profile, count.callers, random_frame(profile, seed));
		context.application = profile->frames.items[count.frame].image;
		context.quality = random_next(seed) % (STACK_TRUNCATED + 1);
		context.thread_name = random_next(seed) % 2 ? "main" : "worker";
		context.pid = context.tid = context.cpu = random_next(seed) % 2;
		count.context = profile_context(profile, &context);
		profile_count(profile, &count);
	}
}

static struct profile *random_part(uint64_t rank, uint64_t *seed)
{
	struct profile *profile = profile_new();

	description_add_recording(&profile->description,
				  &(struct recording){ .job = "job-1", .rank = rank });
	for (uint64_t runs = 1 + random_next(seed) % 2; runs--;)
		add_random_run(profile, seed);
	return profile;
}

static void put_frame(struct buffer *line, struct profile *profile, uint32_t index, bool with_path)
{
	struct frame frame = profile->frames.items[index];
	const struct image *image = &profile->images.items[frame.image];
	const struct function *function =
		profile_function_at(profile, frame.image, frame.file_offset);

	assert_non_null(function);
	buffer_printf(line, " %s#%d!%s@%" PRIu64, with_path ? image->path : "", image->id.bytes[0],
		      function->name, frame.file_offset);
}

/* Adds a line for each sample, free of any numbering. */
static void spell_out(struct profile *profile, bool with_paths, struct string_list *lines)
{
	const struct description *description = &profile->description;

	vector_for_each(count, &profile->counts) {
		const struct context *context = &profile->contexts.items[count->context];
		const struct run *run = &description->runs.items[context->run];
		scoped(buffer) line = { 0 };

		assert_int_equal(run->tallies.items[0].event, context->event);
		assert_int_equal(count->weight,
				 count->samples * description->events.items[context->event].period);
		buffer_printf(&line, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " #%d %s %u %d",
			      description->recordings.items[run->recording].rank, run->duration_ns,
			      count->slice_start_ms, count->weight / count->samples,
			      profile->images.items[context->application].id.bytes[0],
			      context->thread_name, context->tid, context->quality);
		put_frame(&line, profile, count->frame, with_paths);
		for (uint32_t at = count->callers; at; at = profile->stacks.items[at].caller)
			put_frame(&line, profile, profile->stacks.items[at].frame, with_paths);
		for (uint64_t i = 0; i < count->samples; i++)
			string_list_add(lines, "%s", buffer_text(&line));
	}
}

static char *contents(struct profile **profiles, size_t count, bool with_paths)
{
	scoped(string_list) lines = { 0 };

	for (size_t i = 0; i < count; i++)
		spell_out(profiles[i], with_paths, &lines);
	string_list_sort(&lines);
	return string_list_join(&lines, "\n");
}

static struct profile *merge_all(struct merger *merger, struct profile **parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_ok(merger_add(merger, parts[i], "part"));
	return merger_finish(merger);
}

static void assert_same(char *found, char *expected)
{
	assert_string_equal(found, expected);
	free(found);
	free(expected);
}

static void order_and_grouping_do_not_matter(void **state)
{
	(void)state;
	for (uint64_t trial = 0, seed = 7; trial < TRIALS; trial++) {
		struct profile *parts[PARTS];
		owned(merger) in_order = merger_new();
		owned(merger) inner = merger_new();
		owned(merger) outer = merger_new();

		for (size_t i = 0; i < PARTS; i++)
			parts[i] = random_part(i, &seed);

		struct profile *first = merge_all(in_order, parts, PARTS);

		assert_int_equal(first->images.count, 2);
		assert_same(contents(&first, 1, false), contents(parts, PARTS, false));
		for (size_t i = 1; i < PARTS; i++) {
			size_t other = random_next(&seed) % (i + 1);
			struct profile *moved = parts[i];

			parts[i] = parts[other];
			parts[other] = moved;
		}

		size_t cut = 1 + random_next(&seed) % (PARTS - 1);

		assert_ok(merger_add(outer, merge_all(inner, parts, cut), "merged"));

		struct profile *second = merge_all(outer, parts + cut, PARTS - cut);

		assert_same(contents(&second, 1, true), contents(&first, 1, true));
		for (size_t i = 0; i < PARTS; i++)
			profile_free(parts[i]);
	}
}

static void the_result_reads_back(void **state)
{
	(void)state;
	uint64_t seed = 11;
	owned(profile) one = random_part(0, &seed);
	owned(profile) other = random_part(1, &seed);
	owned(profile) read = profile_new();
	owned(merger) merger = merger_new();

	string_list_add(&other->damage, "x.samples is damaged");

	struct profile *result = merge_all(merger, (struct profile *[]){ one, other }, 2);

	assert_int_equal(mkdir("merged", 0700), 0);

	autoclose int fd = open("merged", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	assert_ok(session_write(fd, result));
	assert_ok(session_read("merged", SESSION_STACKS, read));
	assert_int_equal(read->damage.count, 0);
	assert_same(contents(&read, 1, true), contents(&result, 1, true));
	assert_string_equal(read->images.items[0].path, "/node/app");
	assert_contains(read->description.recordings.items[1].notes.items->text,
			"x.samples is damaged");
}

static void repeated_functions_do_not_pile_up(void **state)
{
	(void)state;
	uint64_t seed = 3;
	owned(profile) part = random_part(0, &seed);
	owned(merger) merger = merger_new();

	for (int i = 0; i < 100; i++)
		assert_ok(merger_add(merger, part, "part"));

	const struct profile *result = merger_finish(merger);

	vector_for_each(image, &result->images)
		assert_in_range(image->functions.count, 8, 16);
}

static void kernels_with_no_build_id_go_by_release(void **state)
{
	(void)state;
	static const char *const releases[] = { "2.6.32", "3.10", "2.6.32" };
	owned(merger) merger = merger_new();

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		owned(profile) part = profile_new();

		description_add_recording(&part->description,
					  &(struct recording){ .kernel_release = releases[i] });
		profile_add_function(part, profile_image(part, IMAGE_KERNEL, "kallsyms", NULL),
				     &(struct function){ .size = 16, .name = releases[i] });
		assert_ok(merger_add(merger, part, "part"));
	}

	struct profile *result = merger_finish(merger);

	assert_int_equal(result->images.count, 2);
	assert_string_equal(profile_function_at(result, 0, 0)->name, "2.6.32");
	assert_string_equal(profile_function_at(result, 1, 0)->name, "3.10");
}

static void events_must_measure_the_same(void **state)
{
	static const struct {
		struct profile_event event;
		const char *refusal;
	} cases[] = {
		{ { .name = "cycles", .frequency = 99, .is_cycles = true }, NULL },
		{ { .name = "CPU_CYCLES", .config = 0xff, .is_cycles = true }, NULL },
		{ { .name = "cpu-clock",
		    .is_cycles = true,
		    .unit = UNIT_NANOSECONDS,
		    .kind = EVENT_CPU_TIMER },
		  "here sampled cycles, but there sampled cpu-clock" },
		{ { .name = "cycles", .is_cycles = true, .exclude_kernel = true },
		  "there sampled cycles in user space only" },
		{ { .name = "l2_rqsts", .unit_mask = 0x3f }, "l2_rqsts with mask 0x3f" },
		{ { .name = "r01c2" }, "r01c2 of Test CPU" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(sketch) here = sketch_begin();
		scoped(sketch) there = sketch_begin();
		owned(merger) merger = merger_new();

		sketch_event(&here, cycles);
		sketch_event(&there, cases[i].event);
		assert_ok(merger_add(merger, here.profile, "here"));
		if (cases[i].refusal)
			assert_fails(merger_add(merger, there.profile, "there"), cases[i].refusal);
		else
			assert_ok(merger_add(merger, there.profile, "there"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(order_and_grouping_do_not_matter),
		cmocka_unit_test(the_result_reads_back),
		cmocka_unit_test(repeated_functions_do_not_pile_up),
		cmocka_unit_test(kernels_with_no_build_id_go_by_release),
		cmocka_unit_test(events_must_measure_the_same),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
