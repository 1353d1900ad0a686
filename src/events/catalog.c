#include "catalog.h"

#include <string.h>

#include "generic.h"
#include "names.h"

/* libpfm4's handful of events that all Intel CPUs share, present beside the model's own. */
#define ARCHITECTURAL_PMU "ix86arch"

const struct cpu_table *catalog_table(struct event_catalog *catalog)
{
	if (!catalog->is_foreign && !catalog->table_sought)
		catalog->table = table_for_this_machine();
	catalog->table_sought = true;
	return catalog->table;
}

const struct sysfs_pmus *catalog_sysfs(struct event_catalog *catalog)
{
	if (!catalog->is_foreign && !catalog->sysfs_read)
		sysfs_pmus_read(&catalog->sysfs);
	catalog->sysfs_read = true;
	return &catalog->sysfs;
}

const struct libpfm_pmus *catalog_libpfm(struct event_catalog *catalog)
{
	if (catalog->libpfm_started)
		return &catalog->libpfm;
	libpfm_start(&catalog->libpfm);
	catalog->libpfm_started = true;

	/* Names are sought in order, and the model's own events are the better ones. */
	vector_for_each(pmu, &catalog->libpfm) {
		if (name_is(pmu->name, ARCHITECTURAL_PMU)) {
			struct libpfm_pmu architectural = *pmu;

			*pmu = *vector_last(&catalog->libpfm);
			*vector_last(&catalog->libpfm) = architectural;
		}
	}
	return &catalog->libpfm;
}

bool catalog_is_hybrid(struct event_catalog *catalog)
{
	size_t core_types = 0;

	vector_for_each(pmu, catalog_sysfs(catalog))
		core_types += pmu->cpus.count > 0;
	return core_types > 1;
}

/* Of the models that share a table, the one in this machine, else the one that it follows. */
static const struct libpfm_pmu *best_fit(struct event_catalog *catalog,
					 const struct cpu_table *table)
{
	autofree char *first = xstrndup(table->libpfm_pmus, strcspn(table->libpfm_pmus, ","));
	const struct libpfm_pmu *followed = NULL;

	vector_for_each(pmu, catalog_libpfm(catalog)) {
		if (pmu->is_present && !catalog->is_foreign &&
		    name_in_list(pmu->name, table->libpfm_pmus))
			return pmu;
		if (name_is(pmu->name, first))
			followed = pmu;
	}
	return followed;
}

bool catalog_has_pmu(struct event_catalog *catalog, const struct libpfm_pmu *pmu)
{
	const struct cpu_table *table = catalog_table(catalog);

	if (!pmu->is_core)
		return pmu->is_present && (!catalog->is_foreign || name_is(pmu->name, "perf"));
	if (table)
		return name_in_list(pmu->name, table->libpfm_pmus) &&
		       pmu == best_fit(catalog, table);
	return catalog->is_foreign ? pmu == catalog->chosen_pmu : pmu->is_present;
}

static struct error *choose_libpfm_pmu(struct event_catalog *catalog, const char *cpu_type)
{
	scoped(string_list) types = { 0 };

	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);

		names_add(&types, table->name);
	}

	autofree char *tables = string_list_join(&types, ", ");

	vector_for_each(pmu, catalog_libpfm(catalog)) {
		if (!pmu->is_core)
			continue;
		names_add(&types, pmu->name);
		if (name_is(pmu->name, cpu_type)) {
			catalog->chosen_pmu = pmu;
			return NULL;
		}
	}

	autofree char *suggestion = names_suggest(cpu_type, &types);
	struct error *err = error_new("'%s' is not a CPU type", cpu_type);

	if (suggestion)
		return error_set_remedy(err, "%s", suggestion);
	return error_set_remedy(err, "choose from %s, or name a core PMU of libpfm4", tables);
}

struct error *event_catalog_new(const char *cpu_type, struct event_catalog **catalog)
{
	owned(event_catalog) made = xcalloc(1, sizeof(*made));

	if (cpu_type) {
		made->is_foreign = true;
		made->table = table_for_type(cpu_type);
		if (!made->table)
			TRY(choose_libpfm_pmu(made, cpu_type));
	}
	*catalog = take(made);
	return NULL;
}

void event_catalog_free(struct event_catalog *catalog)
{
	if (!catalog)
		return;
	if (catalog->libpfm_started)
		libpfm_stop(&catalog->libpfm);
	cpu_table_free(catalog->table);
	sysfs_pmus_clear(&catalog->sysfs);
	string_pool_clear(&catalog->strings);
	free(catalog);
}

static const struct libpfm_pmu *core_pmu(struct event_catalog *catalog)
{
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && catalog_has_pmu(catalog, pmu))
			return pmu;
	return NULL;
}

const char *event_catalog_cpu_title(struct event_catalog *catalog)
{
	const struct cpu_table *table = catalog_table(catalog);

	if (table)
		return table->title;

	const struct libpfm_pmu *pmu = core_pmu(catalog);

	return pmu ? pmu->title : NULL;
}

struct cpu_summary event_catalog_cpu(struct event_catalog *catalog)
{
	const struct cpu_table *table = catalog_table(catalog);
	const struct libpfm_pmu *pmu = table ? NULL : core_pmu(catalog);
	struct cpu_summary cpu = { .type = pmu ? pmu->name : "generic",
				   .title = event_catalog_cpu_title(catalog) ?: "generic",
				   .manual = "",
				   .cycles = "cycles",
				   .counter_count = pmu ? pmu->counter_count : 0,
				   .is_this_machine = !catalog->is_foreign };

	if (table) {
		cpu.type = table->name;
		cpu.manual = table->manual;
		cpu.cycles = table->cycles;
		cpu.counter_count = table->counter_count;
	}
	return cpu;
}

void event_listing_gather(struct event_catalog *catalog, struct event_listing *listing)
{
	const struct cpu_table *table = catalog_table(catalog);

	if (table) {
		vector_for_each(event, &table->events) {
			struct event_entry *copy = vector_push(listing, *event);

			copy->masks = (typeof(copy->masks)){ 0 };
			vector_for_each(mask, &event->masks)
				vector_push(&copy->masks, *mask);
		}
	}
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && catalog_has_pmu(catalog, pmu))
			libpfm_list(pmu, listing);
	generic_list(listing);
	vector_for_each(pmu, catalog_sysfs(catalog))
		sysfs_list(pmu, &catalog->strings, listing);
}
