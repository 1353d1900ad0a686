#include "support/test.h"

#include "xperf/base/buffer.h"
#include "xperf/base/vector.h"
#include "xperf/events/listing.h"

static const char *const cpu_types[] = { NULL,	      "pentium3",  "k8",
					 "skylake",   "cortex-a9", "sapphirerapids",
					 "alderlake", "zen5",	   "cortex-a53" };

static struct error *parse(struct event_catalog *catalog, const char *text,
			   struct event_list *events)
{
	scoped(string_list) notes = { 0 };

	return event_list_parse(catalog, text, GRAMMAR_WITH_COUNT, events, &notes);
}

static void cycles_are_known_by_any_spelling_on_any_cpu(void **state)
{
	static const char *const spellings[] = {
		"cycles:5000:u",
		"CPU_CYCLES:5000:0:0:1",
		"cpu_clk_unhalted:5000:thread:0:1",
		"cpu_clk_unhalted.thread_p:5000:u",
		"TOT_CYC:period=5000:k=0",
		"papi_tot_cyc:5000::0",
	};

	(void)state;
	for (size_t cpu = 0; cpu < ARRAY_SIZE(cpu_types); cpu++) {
		owned(event_catalog) catalog = NULL;

		assert_ok(event_catalog_new(cpu_types[cpu], &catalog));
		for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
			scoped(event_list) events = { 0 };

			assert_ok(parse(catalog, spellings[i], &events));
			assert_true(events.count > 0);
			vector_for_each(event, &events)
				if (!event->is_cycles || event->period != 5000 ||
				    !event->exclude_kernel || event->exclude_user ||
				    !event->levels_typed)
					fail_msg("%s on CPU %zu", spellings[i], cpu);
		}
	}
}

static void other_clocks_may_not_be_substituted(void **state)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };

	(void)state;
	assert_ok(event_catalog_new("skylake", &catalog));
	assert_ok(parse(catalog, "cpu_clk_unhalted:ref_tsc,cycles:c=1,ref-cycles,r3c", &events));
	assert_int_equal(events.count, 4);
	vector_for_each(event, &events)
		assert_false(event->is_cycles);
}

/* libpfm4 is steered through the environment, which the profiled command inherits. */
static void the_environment_is_left_as_it_was(void **state)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };

	(void)state;
	unsetenv("LIBPFM_ENCODE_INACTIVE");
	assert_ok(event_catalog_new("k8", &catalog));
	assert_ok(parse(catalog, "PERF_COUNT_SW_PAGE_FAULTS", &events));
	assert_int_equal(events.items[0].config, PERF_COUNT_SW_PAGE_FAULTS);
	assert_null(getenv("LIBPFM_ENCODE_INACTIVE"));
}

static void libpfm_serves_cpus_without_a_table(void **state)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };

	(void)state;
#if !defined(__x86_64__) && !defined(__i386__)
	print_message("only an x86 build of libpfm4 knows Haswell\n");
	skip();
#endif
	assert_ok(event_catalog_new("hsw", &catalog));
	assert_ok(parse(catalog, "l2_rqsts:1000:63,cpu_clk_unhalted,BR_MSP", &events));
	assert_int_equal(events.items[0].config, 0x3f24);
	assert_string_equal(events.items[0].mask_name, "MISS");
	assert_int_equal(events.items[1].config, 0x3c);
	assert_true(events.items[1].is_cycles);
	assert_string_equal(events.items[2].name, "branch-misses");
	assert_fails(parse(catalog, "ld_blocks", &events), "needs a unit mask");
	assert_fails(parse(catalog, "l2_rqsts:mis", &events), "did you mean MISS?");
}

static void any_text_gives_sound_events_or_a_reason(void **state)
{
	static const char *const names[] = { "cycles", "l2_rqsts", "skl::idq",
					     "L2_DCM", "r1",	   "OFFCORE_RESPONSE_0",
					     "cs",     "",	   "cpu" };
	static const char *const pieces[] = {
		":",	   ":",	      "::", ".",  ",",	  "/",	   "=",	   ":0", ":1",
		":0x3f",   ":500000", ":u", ":k", ":pp",  ":miss", ":c=2", ":i", ":period=",
		":freq=9", "name=",   "\\", " ",  "\xff", "%s",	   "0x",
	};
	owned(event_catalog) catalog = NULL;
	uint64_t seed = 1;
	size_t accepted = 0;

	(void)state;
	assert_ok(event_catalog_new("skylake", &catalog));
	for (int round = 0; round < 1500; round++) {
		scoped(buffer) text = { 0 };
		scoped(event_list) events = { 0 };

		buffer_printf(&text, "%s", names[random_next(&seed) % ARRAY_SIZE(names)]);
		for (uint64_t left = random_next(&seed) % 6; left; left--)
			buffer_printf(&text, "%s", pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);

		owned(error) err = parse(catalog, buffer_text(&text), &events);

		assert_true(err ? *error_message(err) != '\0' : events.count > 0);
		accepted += !err;
		vector_for_each(event, &events)
			if (!*event->name || (event->period && event->frequency) ||
			    (event->exclude_kernel && event->exclude_user))
				fail_msg("'%s' gave an unsound event", buffer_text(&text));
	}
	assert_in_range(accepted, 100, 1400);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cycles_are_known_by_any_spelling_on_any_cpu),
		cmocka_unit_test(other_clocks_may_not_be_substituted),
		cmocka_unit_test(the_environment_is_left_as_it_was),
		cmocka_unit_test(libpfm_serves_cpus_without_a_table),
		cmocka_unit_test(any_text_gives_sound_events_or_a_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
