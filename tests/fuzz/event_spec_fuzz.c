/* Event lists in all three grammars. The first byte chooses the CPU and the grammar. */
#include "../../src/events/request.h"
#include "fuzz/fuzz.h"
#include "xperf/base/hash.h"
#include "xperf/base/vector.h"
#include "xperf/events/spec.h"

static const char *const cpu_types[] = { NULL,	      "skylake",   "k8",  "pentium3",
					 "cortex-a9", "alderlake", "zen4" };

void fuzz_seeds(void)
{
	static const char *const specs[] = {
		"cycles,page-faults:u,cpu-clock:100000:0:1:1",
		"CPU_CLK_UNHALTED:100000:0x00:0:1,INST_RETIRED:6000",
		"l2_rqsts:200003:all_demand_data_rd,branch-misses:ppk",
		"DATA_CACHE_REFILLS_FROM_L2_OR_SYSTEM:500:0x1f",
		"{cycles:P,L1_DCM:mg}:u,{topdown-retiring,slots},cpu_atom/icache.misses/",
		"r01c2:u,L1-dcache-load-misses,PAPI_TOT_INS",
		"cpu/event=0x3c,umask=0,cmask=1,inv,edge,period=1000,name=mine/uk",
		"software/config=2,freq=99/,skl::UOPS_RETIRED:ALL:c=1:i:e=0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		for (size_t cpu = 0; cpu < ARRAY_SIZE(cpu_types); cpu++) {
			autofree char *seed = xasprintf("%c%s", (int)(2 + 2 * cpu), specs[i]);

			fuzz_seed_text(seed);
		}
}

static void parse_syntax(const char *text, enum event_grammar grammar)
{
	scoped(string_list) parts = { 0 };

	if (!fuzz_succeeds(request_split(text, &parts)))
		return;
	vector_for_each(part, &parts) {
		scoped(request) request = { 0 };

		fuzz_succeeds(request_parse(*part, grammar, &request));
	}
}

static void resolve_names(const char *text, enum event_grammar grammar, const char *cpu_type)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) events = { 0 };
	scoped(string_list) notes = { 0 };

	fuzz_require(fuzz_succeeds(event_catalog_new(cpu_type, &catalog)));
	if (!fuzz_succeeds(event_list_parse(catalog, text, grammar, &events, &notes)))
		return;
	fuzz_require(events.count);
	vector_for_each(event, &events) {
		struct perf_event_attr attr = { 0 };

		event_spec_to_attr(event, &attr);
		fuzz_require(!attr.exclude_kernel || !attr.exclude_user);
	}
}

void fuzz_one(struct cursor input)
{
	uint8_t choice = cursor_u8(&input);
	autofree char *text = fuzz_text(input);

	parse_syntax(text, choice % 2);
	/* Suggestions for an unknown name take a thousand times as long as its syntax. */
	if (hash_text(text) % 16 == 0)
		resolve_names(text, choice % 2, cpu_types[choice / 2 % ARRAY_SIZE(cpu_types)]);
}
