#include "presets.h"

#include <string.h>
#include <strings.h>

#include "catalog.h"
#include "names.h"

#define PREFIX "PAPI_"

/* Each with the event for a CPU that has no table. No generic event is sure to be about L2. */
static const struct event_preset presets[] = {
	{ "TOT_CYC", "Core cycles", "cycles" },
	{ "TOT_INS", "Instructions completed", "instructions" },
	{ "FP_INS", "Floating-point instructions", "" },
	{ "VEC_INS", "Vector (SIMD) instructions", "" },
	{ "BR_INS", "Branches", "branches" },
	{ "BR_MSP", "Mispredicted branches", "branch-misses" },
	{ "L1_DCM", "L1 data cache misses", "L1-dcache-load-misses" },
	{ "L1_DCA", "L1 data cache accesses", "L1-dcache-loads" },
	{ "L1_ICM", "L1 instruction cache misses", "L1-icache-load-misses" },
	{ "L1_ICA", "L1 instruction cache accesses", "L1-icache-loads" },
	{ "L2_DCM", "L2 cache misses for data", "" },
	{ "L2_DCA", "L2 cache accesses for data", "" },
	{ "L2_ICM", "L2 cache misses for instructions", "" },
	{ "L2_ICA", "L2 cache accesses for instructions", "" },
	{ "L2_TCM", "L2 cache misses of all kinds", "" },
};

const char *preset_event(const struct cpu_table *table, const char *name)
{
	if (table) {
		vector_for_each(row, &table->presets)
			if (name_is(row->key, name))
				return row->value;
		return "";
	}
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		if (name_is(name, presets[i].name))
			return presets[i].event;
	return "";
}

/* On a hybrid CPU it is a list, of an event for each type of core that has one. */
bool event_preset_at(struct event_catalog *catalog, size_t index, struct event_preset *preset)
{
	scoped(string_list) events = { 0 };

	if (index >= ARRAY_SIZE(presets))
		return false;
	*preset = presets[index];
	vector_for_each(core, catalog_cores(catalog)) {
		const char *event = preset_event(core->table, preset->name);

		if (*event)
			string_list_add(&events, "%s%s%s", core->pmu ? core->pmu->name : "",
					core->pmu ? "::" : "", event);
	}

	autofree char *joined = string_list_join(&events, ",");

	preset->event = string_pool_keep(&catalog->strings, joined);
	return true;
}

bool preset_find(struct event_catalog *catalog, const char *name, struct event_preset *preset)
{
	if (!strncasecmp(name, PREFIX, strlen(PREFIX)))
		name += strlen(PREFIX);
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		if (name_is(name, presets[i].name))
			return event_preset_at(catalog, i, preset);
	return false;
}
