/* Facts, features and negotiation, on the scripted kernel. */
#include <inttypes.h>

#include "support/test.h"
#include "xperf/base/buffer.h"
#include "xperf/base/vector.h"
#include "xperf/collect/pmu/negotiate.h"

#define MACHINE(name) "machine=tests/scripted/machines/" name " "
#define CYCLES .name = "cycles", .is_cycles = true
#define NATIVE_CYCLES .name = "native", .type = PERF_TYPE_RAW, .config = 0x79, .is_cycles = true
#define BRANCHES .name = "branches", .type = PERF_TYPE_RAW, .config = 0xc4
#define CLOCK .name = "cpu-clock", .type = PERF_TYPE_SOFTWARE
#define CORE_CYCLES NATIVE_CYCLES, .pmu = "cpu_core"
#define ATOM_CYCLES \
	.name = "native", .type = 10, .config = 0x3c, .is_cycles = true, .pmu = "cpu_atom"

/* An outcome lists each event as NAME/PERIOD or NAME@FREQUENCY. Then come :u or :k for the modes
 * wanted, -u or -k for a mode that the attr excludes, and a p for each level of precision. */
/* clang-format off */
static const struct bargain {
	const char *script;
	const char *outcome; /* NULL: refused */
	const char *said; /* in the notes or the error; NULL: nothing */
	struct event_spec events[3];
	struct negotiation terms;
	bool counting;
} bargains[] = {
	{ "pmu=works", "native@3989", NULL, .events = { { NATIVE_CYCLES } } },
	{ "pmu=works", "native/5000", NULL, .events = { { NATIVE_CYCLES, .period = 5000 } } },
	{ "pmu=works no-guest", "native@97", NULL, .events = { { NATIVE_CYCLES } },
	  .terms = { .frequency = 99 } },
	{ "pmu=works missing-type=4", "cycles@3989", "generic cycles event instead of native",
	  .events = { { NATIVE_CYCLES } } },
	{ "pmu=works missing-type=4", NULL, "cannot sample native",
	  .events = { { NATIVE_CYCLES } }, .terms = { .strict = true } },
	{ "pmu=none", "cpu-clock/250689", "timer at 3989 Hz instead of native",
	  .events = { { NATIVE_CYCLES } } },
	{ "pmu=none", NULL, "cannot sample branches", .events = { { BRANCHES } } },
	{ "pmu=none", "cpu-clock/250689", "instead of cycles",
	  .events = { { NATIVE_CYCLES }, { CLOCK }, { CYCLES } } },
	{ MACHINE("k8") "pmu=none", "cpu-clock/500000", "2000 Hz",
	  .events = { { CYCLES, .period = 1000000 } } },
	{ MACHINE("k8") "pmu=none", "cpu-clock/105982", "9436 Hz",
	  .events = { { CYCLES, .period = 6000 } } },
	{ "pmu=none", "cpu-clock/52828", "18929 Hz", .events = { { CYCLES } },
	  .terms = { .frequency = 20000 } },
	{ "", "cpu-clock/20011", NULL, .events = { { CLOCK, .period = 20011 } } },
{ "", "cpu-clock/1000000", "repeats every 1 ms", .events = { { CLOCK, .period = 1000000 } } },
	{ "max-rate=0", "cpu-clock/10000", "every 10 microseconds",
	  .events = { { CLOCK, .period = 7 } } },
	{ "pmu=works max-rate=500", "cycles@489", "500 Hz, not 3989", .events = { { CYCLES } } },
	{ "max-rate=500", "cpu-clock/2043146", "max_sample_rate",
	  .events = { { CLOCK, .period = 20000 } } },

	{ "pmu=works paranoid=2", "cycles@3989:u-k", "user space only", .events = { { CYCLES } } },
	{ "pmu=works paranoid=2", "cycles@3989:u-k", NULL,
	  .events = { { CYCLES, .exclude_kernel = true } } },
	{ "pmu=works paranoid=2", NULL, "paranoid=1",
	  .events = { { CYCLES, .exclude_user = true } } },
	{ "pmu=works paranoid=3", NULL, "paranoid=2", .events = { { CYCLES } } },
	{ "paranoid=2", "cpu-clock-k", NULL, .events = { { CLOCK } }, .counting = true },

	{ "pmu=works precise=1", "cycles@3989p", "precision 1 here, not the 3",
	  .events = { { CYCLES, .precise = 3 } } },
	{ "pmu=works no-exclusion", "branches@3989:u", "taken and dropped",
	  .events = { { BRANCHES, .exclude_kernel = true } } },
	{ "pmu=works no-exclusion", "branches", "both are counted",
	  .events = { { BRANCHES, .exclude_kernel = true } }, .counting = true },
	{ "pmu=works no-exclusion paranoid=2", NULL, "cannot leave out the kernel",
	  .events = { { BRANCHES } } },
	{ "pmu=works no-exclusion paranoid=2", "cpu-clock/250689:u-k",
	  "cannot leave out the kernel", .events = { { CYCLES } } },

	{ "pmu=no-interrupt paranoid=2", NULL, "cannot interrupt", .events = { { BRANCHES } } },
	{ "pmu=no-interrupt", "branches", NULL, .events = { { BRANCHES } }, .counting = true },
	{ "pmu=silent", "cpu-clock/250689", "interrupt never arrives", .events = { { CYCLES } } },
	{ "pmu=silent", NULL, "interrupt never arrives", .events = { { BRANCHES } } },
	{ "pmu=silent", "cycles", NULL, .events = { { CYCLES } }, .counting = true },
	{ "pmu=dead", "cpu-clock/250689", "is dead", .events = { { NATIVE_CYCLES } } },
	{ "pmu=dead", NULL, "is dead", .events = { { BRANCHES } }, .counting = true },
	{ "pmu=works rarity=1000000000000", "branches", NULL, .events = { { BRANCHES } },
	  .counting = true },
	{ MACHINE("k8") "pmu=works counters=1 held=1", "cpu-clock/250689", "nmi_watchdog=0",
	  .events = { { CYCLES } } },
	{ "pmu=works counters=2", "cycles@3989 branches@3989", NULL,
	  .events = { { CYCLES }, { BRANCHES } } },
	{ "pmu=works counters=2 held=1", "cycles@3989 branches@3989", "only 1 of these 2 events",
	  .events = { { CYCLES }, { BRANCHES } } },

	{ MACHINE("hybrid") "pmu=works", "native@3989 native@3989", NULL,
	  .events = { { CORE_CYCLES }, { ATOM_CYCLES } } },
	{ MACHINE("hybrid") "pmu=none", "cpu-clock/250689", "instead of native",
	  .events = { { CORE_CYCLES }, { ATOM_CYCLES } } },
	{ MACHINE("hybrid") "pmu=works missing-type=10", "cpu-clock/250689", "instead of native",
	  .events = { { CORE_CYCLES }, { ATOM_CYCLES } } },
};
/* clang-format on */

static struct event_spec owned_copy(struct event_spec event)
{
	if (event.pmu)
		vector_push(&event.cpus, 0);
	event.requested = xstrdup(event.name);
	event.name = xstrdup(event.name);
	event.pmu = xstrdup(event.pmu ? event.pmu : "");
	event.description = xstrdup("");
	event.mask_name = xstrdup("");
	event.mask_description = xstrdup("");
	return event;
}

static void describe(const struct event_spec *event, const struct perf_event_attr *attr,
		     struct buffer *text)
{
	assert_int_equal(attr->type, event->type);
	assert_int_equal(attr->sample_period, event->period + event->frequency);
	assert_int_equal(attr->freq, event->frequency > 0);
	assert_int_equal(attr->precise_ip, event->precise);
	buffer_printf(text, "%s%s", text->size ? " " : "", event->name);
	if (attr->sample_period)
		buffer_printf(text, "%c%" PRIu64, attr->freq ? '@' : '/',
			      (uint64_t)attr->sample_period);
	buffer_printf(text, "%s%s%s%s%.*s", event->exclude_kernel ? ":u" : "",
		      event->exclude_user ? ":k" : "", attr->exclude_kernel ? "-k" : "",
		      attr->exclude_user ? "-u" : "", event->precise, "ppp");
}

static void check_bargain(const struct bargain *row)
{
	/* The first two words make it the same for every user and machine; later ones win. */
	autofree char *script = xasprintf("paranoid=1 max-rate=100000 %s", row->script);
	scoped(event_list) events = { 0 };
	scoped(string_list) notes = { 0 };
	scoped(buffer) outcome = { 0 };
	struct perf_event_attr attrs[EVENT_LIMIT];
	struct negotiation terms = row->terms;
	struct kernel_features features;
	struct host_facts host;

	setenv("XPERF_SCRIPT", script, true);
	host_facts_gather(&host);
	kernel_features_probe(&features);
	terms.host = &host;
	terms.features = &features;
	terms.sampling = !row->counting;
	for (size_t i = 0; i < ARRAY_SIZE(row->events) && row->events[i].name; i++)
		vector_push(&events, owned_copy(row->events[i]));

	struct error *err = negotiate_events(&terms, &events, attrs, &notes);

	for (size_t i = 0; !err && i < events.count; i++)
		describe(&events.items[i], &attrs[i], &outcome);
	note_error(&notes, err);

	autofree char *said = string_list_join(&notes, "\n");

	if (strcmp(buffer_text(&outcome), row->outcome ? row->outcome : "") != 0 ||
	    (row->said ? !strstr(said, row->said) : notes.count > 0))
		fail_msg("row %td (%s) gave '%s' and said '%s'", row - bargains, row->script,
			 buffer_text(&outcome), said);
}

static void events_take_the_best_form_that_the_machine_allows(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bargains); i++)
		check_bargain(&bargains[i]);
}

static void features_are_found_by_trying(void **state)
{
	static const struct {
		const char *script;
		struct kernel_features features;
	} cases[] = {
		{ "linux=2.6.32", { 0 } },
		{ "linux=3.14",
		  { .sample_id_all = true,
		    .exclude_guest = true,
		    .exclude_callchain = true,
		    .user_stack = true,
		    .dummy_event = true } },
		{ "errno=EACCES", { 0 } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kernel_features found;

		setenv("XPERF_SCRIPT", cases[i].script, true);
		kernel_features_probe(&found);
		assert_memory_equal(&found, &cases[i].features, sizeof(found));
	}
}

static void facts_describe_the_machine(void **state)
{
	static const struct {
		const char *script;
		const char *cpu_name;
		uint32_t cpu_khz;
		bool lacks_apic;
		bool nmi_watchdog;
	} cases[] = {
		{ MACHINE("pentium3") "linux=2.6.32 pmu=no-interrupt", "Pentium III", 800000, true,
		  false },
		{ MACHINE("k8"), "Opteron", 2000000, false, true },
		{ MACHINE("imx6"), "ARM Cortex-A9", 996000, false, false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct host_facts host;

		setenv("XPERF_SCRIPT", cases[i].script, true);
		host_facts_gather(&host);
		assert_contains(host.cpu_name, cases[i].cpu_name);
		assert_int_equal(host.cpu_khz, cases[i].cpu_khz);
		assert_int_equal(host.lacks_apic, cases[i].lacks_apic);
		assert_int_equal(host.nmi_watchdog, cases[i].nmi_watchdog);
		assert_false(host.lacks_pmu || host.lacks_perf_events || host.virtual_machine);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_take_the_best_form_that_the_machine_allows),
		cmocka_unit_test(features_are_found_by_trying),
		cmocka_unit_test(facts_describe_the_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
