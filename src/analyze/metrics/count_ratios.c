#include "xperf/analyze/metrics/count_ratios.h"

#include <string.h>

enum role {
	ROLE_NONE,
	ROLE_CLOCK,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	ROLE_BRANCHES,
	ROLE_BRANCH_MISSES,
	ROLE_CACHE_REFERENCES,
	ROLE_CACHE_MISSES,
};

static const enum role generic_roles[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = ROLE_CYCLES,
	[PERF_COUNT_HW_INSTRUCTIONS] = ROLE_INSTRUCTIONS,
	[PERF_COUNT_HW_CACHE_REFERENCES] = ROLE_CACHE_REFERENCES,
	[PERF_COUNT_HW_CACHE_MISSES] = ROLE_CACHE_MISSES,
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = ROLE_BRANCHES,
	[PERF_COUNT_HW_BRANCH_MISSES] = ROLE_BRANCH_MISSES,
};

static const struct {
	const char *name;
	enum role role;
} native_roles[] = {
	/* On Arm's hybrid CPUs, the generic events are opened by each core's own codes. */
	{ "instructions", ROLE_INSTRUCTIONS },
	{ "branches", ROLE_BRANCHES },
	{ "branch-misses", ROLE_BRANCH_MISSES },
	{ "cache-references", ROLE_CACHE_REFERENCES },
	{ "cache-misses", ROLE_CACHE_MISSES },
	{ "inst_retired", ROLE_INSTRUCTIONS },
	{ "instruction_retired", ROLE_INSTRUCTIONS },
	{ "instructions_retired", ROLE_INSTRUCTIONS },
	{ "retired_instructions", ROLE_INSTRUCTIONS },
	{ "br_inst_retired", ROLE_BRANCHES },
	{ "retired_branch_instructions", ROLE_BRANCHES },
	{ "br_misp_retired", ROLE_BRANCH_MISSES },
	{ "br_miss_pred_retired", ROLE_BRANCH_MISSES },
	{ "retired_mispredicted_branch_instructions", ROLE_BRANCH_MISSES },
};

/* Any other mask picks out a part of the event. */
static const char *const whole_masks[] = { "", "any", "any_p", "all_branches" };

static const struct relation {
	enum role numerator;
	enum role denominator;
	double factor;
	const char *key;
	const char *words;
} relations[] = {
	{ ROLE_INSTRUCTIONS, ROLE_CYCLES, 1, "instructions_per_cycle", " instructions per cycle" },
	{ ROLE_CYCLES, ROLE_CLOCK, 1, "gigahertz", " GHz" },
	{ ROLE_BRANCH_MISSES, ROLE_BRANCHES, 100, "branch_miss_percent", "% of branches missed" },
	{ ROLE_CACHE_MISSES, ROLE_CACHE_REFERENCES, 100, "cache_miss_percent",
	  "% of cache references missed" },
};

static enum role native_role(const struct event_spec *event)
{
	bool whole = false;

	for (size_t i = 0; i < ARRAY_SIZE(whole_masks); i++)
		whole |= strcasecmp(event->mask_name, whole_masks[i]) == 0;
	for (size_t i = 0; whole && i < ARRAY_SIZE(native_roles); i++)
		if (strcasecmp(event->name, native_roles[i].name) == 0)
			return native_roles[i].role;
	return ROLE_NONE;
}

static enum role role_of(const struct event_spec *event)
{
	uint32_t code = (uint32_t)event->config;

	if (event->cpumask.count)
		return ROLE_NONE;
	if (event->type == PERF_TYPE_SOFTWARE)
		return code <= PERF_COUNT_SW_TASK_CLOCK ? ROLE_CLOCK : ROLE_NONE;
	if (event->type == PERF_TYPE_HARDWARE)
		return code < ARRAY_SIZE(generic_roles) ? generic_roles[code] : ROLE_NONE;
	return event->is_cycles ? ROLE_CYCLES : native_role(event);
}

/* A clock covers both modes, whatever it was told. */
static bool cover_the_same(const struct event_spec *event, const struct event_spec *base)
{
	bool clock = role_of(base) == ROLE_CLOCK;

	return event->exclude_kernel == (base->exclude_kernel && !clock) &&
	       event->exclude_user == (base->exclude_user && !clock) &&
	       event->exclude_host == base->exclude_host && event->cpus.count == base->cpus.count &&
	       (!event->cpus.count || strcmp(event->pmu, base->pmu) == 0);
}

static void relate(const struct count_table *table, const struct count_row *place_rows,
		   const struct count_row *row, const struct relation *relation,
		   struct ratio_list *ratios)
{
	const struct count_row *chosen = NULL;

	if (role_of(row->event) != relation->numerator || !row->runs ||
	    (relation->denominator == ROLE_CLOCK && table->whole_cpus))
		return;
	for (const struct count_row *base = place_rows; base < place_rows + table->events->count;
	     base++) {
		if (role_of(base->event) != relation->denominator || !count_row_mean(base) ||
		    !cover_the_same(row->event, base->event))
			continue;
		if (!chosen ||
		    (count_rows_ran_together(row, base) && !count_rows_ran_together(row, chosen)))
			chosen = base;
	}
	if (!chosen)
		return;

	double value = (double)count_row_mean(row) / (double)count_row_mean(chosen);

	vector_push(ratios, (struct count_ratio){ relation->key, relation->words, row,
						  relation->factor * value,
						  count_rows_ran_together(row, chosen) });
}

static void relate_clock_to_duration(const struct count_table *table,
				     const struct count_row *place_rows, struct ratio_list *ratios)
{
	double duration_ns = (double)count_table_duration_ns(table);

	for (size_t i = 0; !table->whole_cpus && duration_ns > 0 && i < table->events->count; i++) {
		const struct count_row *row = &place_rows[i];

		if (role_of(row->event) == ROLE_CLOCK) {
			vector_push(ratios,
				    (struct count_ratio){ "cpus_busy", " CPUs busy", row,
							  (double)count_row_mean(row) / duration_ns,
							  !count_row_is_scaled(row) });
			return;
		}
	}
}

void count_table_ratios(const struct count_table *table, struct ratio_list *ratios)
{
	for (size_t first = 0; first < table->rows.count; first += table->events->count) {
		const struct count_row *place_rows = &table->rows.items[first];

		for (size_t r = 0; r < ARRAY_SIZE(relations); r++)
			for (size_t i = 0; i < table->events->count; i++)
				relate(table, place_rows, &place_rows[i], &relations[r], ratios);
		relate_clock_to_duration(table, place_rows, ratios);
	}
}

void ratio_list_clear(struct ratio_list *ratios)
{
	vector_clear(ratios);
}
