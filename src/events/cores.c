#include "cores.h"

#include <string.h>

#include "names.h"

/* The kernel numbers such PMUs as it boots, so the raw type takes the place of their own. */
static const struct sysfs_pmu foreign_pmus[] = {
	{ .name = (char *)INTEL_LARGE_CORES, .type = PERF_TYPE_RAW },
	{ .name = (char *)INTEL_SMALL_CORES, .type = PERF_TYPE_RAW },
	{ .name = (char *)"cpu_lowpower", .type = PERF_TYPE_RAW },
};

const struct sysfs_pmu *cores_foreign_pmu(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_pmus); i++)
		if (name_is(name, foreign_pmus[i].name))
			return &foreign_pmus[i];
	return NULL;
}

/* `pmu` is the kernel's name for the cores, or NULL to accept any. */
static struct cpu_table *table_for_core(const struct cpu_id *id, const char *pmu)
{
	for (size_t i = 0; cpu_id_is_known(id) && i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);

		if (cpu_id_fits(id, table) && (!pmu || !table->is_x86 || name_is(pmu, table->pmu)))
			return table_load(i, true);
	}
	return NULL;
}

static void put_large_cores_first(struct core_types *cores)
{
	vector_for_each(core, cores) {
		struct core_type moved = *core;

		if (core->pmu && name_is(core->pmu->name, INTEL_LARGE_CORES)) {
			*core = cores->items[0];
			cores->items[0] = moved;
		}
	}
}

void cores_of_this_machine(const struct sysfs_pmus *sysfs, struct core_types *cores)
{
	vector_for_each(pmu, sysfs)
		if (pmu->cpus.count)
			vector_push(cores, { .pmu = pmu });
	if (cores->count > 1) {
		vector_for_each(core, cores) {
			core->id = cpu_id_read(&core->pmu->cpus);
			core->table = table_for_core(&core->id, core->pmu->name);
		}
		put_large_cores_first(cores);
		return;
	}

	/* A hybrid model may have been made, or booted, with one type of core. */
	const char *pmu = cores->count ? cores->items->pmu->name : INTEL_LARGE_CORES;
	struct cpu_id id = cpu_id_read(NULL);

	cores->count = 0;
	vector_push(cores,
		    { .id = id, .table = table_for_core(&id, pmu) ?: table_for_core(&id, NULL) });
}

static bool has_type(const struct cpu_table *table, const char *cpu_type)
{
	return name_is(cpu_type, table->name) || name_in_list(cpu_type, table->aliases) ||
	       name_in_list(cpu_type, table->libpfm_pmus);
}

void cores_of_cpu_type(const char *cpu_type, struct core_types *cores)
{
	struct cpu_id id = { 0 };
	bool is_id = cpu_id_parse(cpu_type, &id);

	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);

		if (is_id ? cpu_id_fits(&id, table) : has_type(table, cpu_type))
			vector_push(cores, { .pmu = cores_foreign_pmu(table->pmu),
					     .id = is_id ? id : cpu_id_of_table(table),
					     .table = table_load(i, true) });
	}
	if (!cores->count)
		vector_push(cores, { .id = id });
	put_large_cores_first(cores);
	if (cores->count == 1)
		cores->items->pmu = NULL;
	vector_for_each(core, cores)
		core->id = cores->items->id;
}

void core_types_clear(struct core_types *cores)
{
	vector_for_each(core, cores) {
		cpu_table_free(core->table);
		cpu_table_free(core->published);
	}
	vector_clear(cores);
}
