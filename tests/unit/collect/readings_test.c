#include "../../../src/collect/pmu/readings.h"

#include "support/test.h"

#define ENABLED_NS 1000

enum {
	EVENTS = 4
};

/* The first two events are on the big cores, and the others on the small. */
static void time_on_other_cores_is_not_time_missed(void **state)
{
	static const struct {
		const char *name;
		const char *requested[EVENTS];
		bool big_turns;
		bool small_turns;
		uint64_t running_ns[EVENTS];
		uint64_t credited_ns[EVENTS];
	} cases[] = {
		{ "room for all",
		  { "a", "b", "a", "c" },
		  false,
		  false,
		  { 900, 900, 100, 100 },
		  { 1000, 1000, 1000, 1000 } },
		{ "another profiler",
		  { "a", "b", "a", "c" },
		  false,
		  false,
		  { 450, 450, 50, 50 },
		  { 500, 500, 500, 500 } },
		{ "turns on the small cores",
		  { "a", "b", "a", "c" },
		  false,
		  true,
		  { 900, 900, 50, 50 },
		  { 1000, 1000, 500, 500 } },
		{ "turns on both, of unlike events",
		  { "a", "b", "c", "d" },
		  true,
		  true,
		  { 450, 450, 50, 50 },
		  { 500, 500, 500, 500 } },
		{ "never on the small cores",
		  { "a", "b", "c", "d" },
		  false,
		  true,
		  { 999, 999, 0, 0 },
		  { 1000, 1000, 1000, 1000 } },
	};
	int cpu = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event_spec specs[EVENTS];
		struct reading readings[EVENTS];

		for (size_t j = 0; j < EVENTS; j++) {
			bool is_big = j < 2;

			specs[j] = (struct event_spec){
				.requested = (char *)cases[i].requested[j],
				.pmu = is_big ? "big" : "small",
				.cpus = { .items = &cpu, .count = 1 },
				.group = is_big ? 1 : 2,
				.leads_group = j % 2 == 0,
				.takes_turns = is_big ? cases[i].big_turns : cases[i].small_turns,
			};
			readings[j] = (struct reading){ 0, ENABLED_NS, cases[i].running_ns[j] };
		}
		readings_credit_other_cores(&(struct event_list){ specs, .count = EVENTS },
					    readings);
		for (size_t j = 0; j < EVENTS; j++)
			if (readings[j].running_ns != cases[i].credited_ns[j])
				fail_msg("%s: event %zu ran for %u", cases[i].name, j,
					 (unsigned)readings[j].running_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_on_other_cores_is_not_time_missed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
