/* Numbers and lists as people type them, and what a selection makes of them. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/listing/sample_listing.h"
#include "xperf/base/text.h"

#define SYMBOLS ((struct query_options){ .view = VIEW_SYMBOLS })
#define THREADS ((struct query_options){ .view = VIEW_SYMBOLS, .by = DIMENSION(THREAD) })
#define REFUSED UINT64_MAX

static const struct profile_event cpu_clock = {
	.name = "cpu-clock", .period = NS_PER_MS, .unit = UNIT_NANOSECONDS, .kind = EVENT_CPU_TIMER
};

static void amounts_take_units(void **state)
{
	static const struct {
		bool (*parse)(const char *, uint64_t *);
		const char *text;
		uint64_t value;
	} cases[] = {
		{ text_to_frequency, "1k", 1000 },
		{ text_to_frequency, "1000Hz", 1000 },
		{ text_to_frequency, "1.1 kHz", 1100 },
		{ text_to_frequency, "99/s", 99 },
		{ text_to_frequency, "Hz", REFUSED },
		{ text_to_frequency, "0.5", REFUSED },
		{ text_to_count, "1e6", 1000000 },
		{ text_to_count, "10,000", 10000 },
		{ text_to_count, "010", 10 },
		{ text_to_count, "1,5", REFUSED },
		{ text_to_count, "-1", REFUSED },
		{ text_to_count, "1e99", REFUSED },
		{ text_to_count, "", REFUSED },
		{ text_to_duration, "2sec", 2 * NS_PER_SECOND },
		{ text_to_duration, "1h30m", 5400 * NS_PER_SECOND },
		{ text_to_duration, "1 minute 0.5 s", 60500 * NS_PER_MS },
		{ text_to_duration, "1h30", REFUSED },
		{ text_to_duration, "1 2", REFUSED },
		{ text_to_duration, "ms", REFUSED },
		{ text_to_size, "1.5 MiB", 1536 * KIB },
		{ text_to_size, "64Ki", 64 * KIB },
		{ text_to_size, "4k4", REFUSED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value = 0;

		if ((cases[i].parse(cases[i].text, &value) ? value : REFUSED) != cases[i].value)
			fail_msg("'%s' gave %llu", cases[i].text, (unsigned long long)value);
	}
}

static void lists_split_outside_brackets(void **state)
{
	static const char *const cases[][2] = {
		{ " half, fifth ,", "half|fifth" },
		{ "add(int, int), map<a, b>::at(c, d)", "add(int, int)|map<a, b>::at(c, d)" },
		{ "operator<(a, b),operator,(a, b),x::operator>>",
		  "operator<(a, b)|operator,(a, b)|x::operator>>" },
		{ "f<x::operator->, y>,g", "f<x::operator->, y>|g" },
		{ "vector<*,list<*", "vector<*|list<*" },
		{ "a\\,b,c", "a,b|c" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(string_list) names = { 0 };

		selection_split_symbols(cases[i][0], &names);

		autofree char *joined = string_list_join(&names, "|");

		assert_string_equal(joined, cases[i][1]);
	}
}

static void what_matches_nothing_is_noted(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, cpu_clock);
	sketch.context.cpu = 0;
	sketch_samples(&sketch, "half", 3);
	sketch_samples(&sketch, "fifth", 1);
	sketch_samples(&sketch, "other", 9);
	assert_ok(selection_add_word(&sketch.selection, "cpu:0, 7"));
	assert_ok(selection_add_word(&sketch.selection, "image:nothing, app"));
	selection_add_symbols(&sketch.selection.symbols, "half, fifth, sixth");
	selection_add_symbols(&sketch.selection.excluded_symbols, "f(int, int)");
	assert_string_equal(sketch_rows(&sketch, SYMBOLS),
			    "3        75.0000  half\n1        25.0000  fifth\n");
	assert_string_equal(sketch_notes(&sketch),
			    "-i: no function with samples is called 'sixth'\n"
			    "-e: no function with samples is called 'f(int, int)'\n"
			    "no samples match cpu:7\n"
			    "no program or library in the profile matches 'nothing'\n");
}

/* Two recordings of ten seconds, one after the other, each with a thread 7. */
static void record_twice(struct sketch *sketch, bool launched)
{
	struct description *description = &sketch->profile->description;

	description->recordings.items->launched = launched;
	description->recordings.items->start_unix_ns = 100 * NS_PER_SECOND;
	description->runs.items->duration_ns = 10 * NS_PER_SECOND;
	sketch_event(sketch, cpu_clock);
	sketch->context.pid = sketch->context.tid = 7;
	sketch->context.thread_name = "app";
	sketch->time_ms = 2048;
	sketch_samples(sketch, "first", 2);

	struct recording second = *description->recordings.items;

	second.start_unix_ns = 110 * NS_PER_SECOND;
	description_add_recording(description, &second);

	struct run *run = sketch_run(sketch);

	run->recording = 1;
	run->duration_ns = 10 * NS_PER_SECOND;
	sketch_samples(sketch, "second", 1);
}

static void threads_of_two_commands_stay_apart(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	record_twice(&sketch, true);
	assert_contains(sketch_rows(&sketch, THREADS), "Thread app/7#1: 2 samples");
	assert_contains(sketch_rows(&sketch, THREADS), "Thread app/7#2: 1 sample");
	assert_contains(sketch_text(&sketch, SYMBOLS), "tgid:7#2");
}

static void a_thread_lasts_through_a_rotation(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	record_twice(&sketch, false);
	assert_contains(sketch_rows(&sketch, THREADS), "Thread app/7: 3 samples");
	sketch.profile->description.recordings.items[1].hostname = "elsewhere";
	assert_contains(sketch_rows(&sketch, THREADS), "Thread app/7#1: 2 samples");
}

static void an_export_spans_the_chosen_time(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	owned(analysis) analysis = sketch_analysis(&sketch);
	scoped(sample_listing) listing = { 0 };

	(void)state;
	record_twice(&sketch, true);
	assert_ok(selection_set_time(&sketch.selection, "2.048:4.096"));
	assert_ok(query_samples(analysis, &sketch.selection, &SYMBOLS, &listing));
	assert_int_equal(listing.start_unix_ns, 102048 * NS_PER_MS);
	assert_int_equal(listing.duration_ns, 12048 * NS_PER_MS);
}

static void long_image_names_leave_a_tree_straight(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	scoped(string_list) lines = { 0 };

	(void)state;
	sketch_event(&sketch, cpu_clock);
	sketch.context.quality = STACK_COMPLETE;
	sketch_samples(&sketch, "main;/lib/liba_name_that_is_far_too_long_to_fit.so!far", 2);
	sketch_samples(&sketch, "main;near", 1);
	text_split(sketch_rows(&sketch, (struct query_options){ .view = VIEW_TREE }), '\n', &lines);
	assert_contains(lines.items[2], "|- far");
	assert_int_equal(strcspn(lines.items[2], "|"), strcspn(lines.items[3], "`"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amounts_take_units),
		cmocka_unit_test(lists_split_outside_brackets),
		cmocka_unit_test(what_matches_nothing_is_noted),
		cmocka_unit_test(threads_of_two_commands_stay_apart),
		cmocka_unit_test(a_thread_lasts_through_a_rotation),
		cmocka_unit_test(long_image_names_leave_a_tree_straight),
		cmocka_unit_test(an_export_spans_the_chosen_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
