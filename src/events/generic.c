#include "generic.h"

#include "names.h"

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, operation, result)                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
				    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* clang-format off */
#define ACCESSES(name, cache, operation, one, many, what, arm_all, arm_misses) \
	{ name "-" many, "", CACHE(cache, operation, ACCESS), arm_all, what " " many }, \
	{ name "-" one "-misses", "", CACHE(cache, operation, MISS), arm_misses, \
	  what " " many " that miss" }
#define LOADS(name, cache, what, arm_all, arm_misses) \
	ACCESSES(name, cache, READ, "load", "loads", what, arm_all, arm_misses)
#define STORES(name, cache, what) ACCESSES(name, cache, WRITE, "store", "stores", what, NULL, NULL)
#define PREFETCHES(name, cache, what) \
	ACCESSES(name, cache, PREFETCH, "prefetch", "prefetches", what, NULL, NULL)
/* clang-format on */

static const struct generic_event {
	const char *name;
	const char *aliases;
	uint32_t type;
	uint64_t config;
	const char *arm_name;
	const char *description;
} generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "cpu_cycles",
	  "Core cycles while not halted" },
	{ "instructions", "", HARDWARE(INSTRUCTIONS), "inst_retired", "Instructions retired" },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES), "l1d_cache",
	  "Cache accesses, on most CPUs at the last level" },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES), "l1d_cache_refill",
	  "Cache misses, on most CPUs at the last level" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "br_retired",
	  "Branches retired" },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES), "br_mis_pred", "Branches mispredicted" },
	{ "bus-cycles", "", HARDWARE(BUS_CYCLES), "bus_cycles", "Bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "stall_frontend", "Cycles in which no instruction was ready to issue" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "stall_backend", "Cycles in which execution could accept no instruction" },
	{ "ref-cycles", "", HARDWARE(REF_CPU_CYCLES), NULL,
	  "Cycles at a constant rate, whatever the core's frequency" },

	LOADS("L1-dcache", L1D, "L1 data cache", "l1d_cache", "l1d_cache_refill"),
	STORES("L1-dcache", L1D, "L1 data cache"),
	PREFETCHES("L1-dcache", L1D, "L1 data cache"),
	LOADS("L1-icache", L1I, "L1 instruction cache", "l1i_cache", "l1i_cache_refill"),
	PREFETCHES("L1-icache", L1I, "L1 instruction cache"),
	LOADS("LLC", LL, "Last-level cache", "ll_cache_rd", "ll_cache_miss_rd"),
	STORES("LLC", LL, "Last-level cache"),
	PREFETCHES("LLC", LL, "Last-level cache"),
	LOADS("dTLB", DTLB, "Data TLB", "l1d_tlb", "l1d_tlb_refill"),
	STORES("dTLB", DTLB, "Data TLB"),
	PREFETCHES("dTLB", DTLB, "Data TLB"),
	LOADS("iTLB", ITLB, "Instruction TLB", "l1i_tlb", "l1i_tlb_refill"),
	LOADS("branch", BPU, "Branch predictor", "br_pred", "br_mis_pred"),
	LOADS("node", NODE, "Local memory", NULL, NULL),
	STORES("node", NODE, "Local memory"),
	PREFETCHES("node", NODE, "Local memory"),

	{ "cpu-clock", "", SOFTWARE(CPU_CLOCK), NULL,
	  "Nanoseconds on a CPU, by the kernel's timer" },
	{ "task-clock", "", SOFTWARE(TASK_CLOCK), NULL,
	  "Nanoseconds on a CPU, by the task's own clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), NULL, "Page faults" },
	{ "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), NULL, "Page faults served from memory" },
	{ "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), NULL, "Page faults that waited for I/O" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), NULL, "Switches to another task" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), NULL, "Moves to another CPU" },
	{ "alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS), NULL,
	  "Unaligned accesses that the kernel completed" },
	{ "emulation-faults", "", SOFTWARE(EMULATION_FAULTS), NULL,
	  "Instructions that the kernel emulated" },
};

#define for_each_generic(event)                                    \
	for (const struct generic_event *(event) = generic_events; \
	     (event) < generic_events + ARRAY_SIZE(generic_events); (event)++)

bool generic_encode(const char *name, struct encoding *encoding)
{
	for_each_generic(event)
	{
		if (!name_is(name, event->name) && !name_in_list(name, event->aliases))
			continue;
		encoding->name = event->name;
		encoding->description = event->description;
		encoding->type = event->type;
		encoding->configs[0] = event->config;
		return true;
	}
	return false;
}

void generic_list(struct event_listing *listing)
{
	for_each_generic(event)
	{
		bool is_software = event->type == PERF_TYPE_SOFTWARE;

		vector_push(listing, { .source = is_software ? SOURCE_SOFTWARE : SOURCE_GENERIC,
				       .name = event->name,
				       .aliases = event->aliases,
				       .description = event->description,
				       .libpfm_name = event->name,
				       .default_mask = "",
				       .libpfm_default_mask = "",
				       .code = event->config });
	}
}

const char *generic_arm_name(const struct encoding *encoding)
{
	for_each_generic(event)
	{
		if (event->type == encoding->type && event->config == encoding->configs[0])
			return event->arm_name;
	}
	return NULL;
}
