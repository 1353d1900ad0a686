#include "catalog.h"

#include <string.h>

#include "generic.h"
#include "names.h"
#include "vendor/published.h"
#include "vendor/search.h"

/* libpfm4's handful of events that all Intel CPUs share, present beside the model's own. */
#define ARCHITECTURAL_PMU "ix86arch"

const struct core_types *catalog_cores(struct event_catalog *catalog)
{
	if (!catalog->cores.count)
		cores_of_this_machine(catalog_sysfs(catalog), &catalog->cores);
	return &catalog->cores;
}

const struct cpu_table *catalog_table(struct event_catalog *catalog)
{
	const struct core_types *cores = catalog_cores(catalog);

	return cores->count == 1 ? cores->items->table : NULL;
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
	if (table && table->is_partial && table->is_x86 && !catalog->is_foreign &&
	    name_is(pmu->name, ARCHITECTURAL_PMU))
		return pmu->is_present;
	if (table)
		return name_in_list(pmu->name, table->libpfm_pmus) &&
		       pmu == best_fit(catalog, table);
	return catalog->is_foreign ? pmu == catalog->chosen_pmu : pmu->is_present;
}

const struct libpfm_pmu *catalog_libpfm_with(struct event_catalog *catalog, const char *name)
{
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && catalog_has_pmu(catalog, pmu) && libpfm_has_event(pmu, name))
			return pmu;
	return NULL;
}

static bool has_a_table(const struct core_types *cores)
{
	vector_for_each(core, cores)
		if (core->table || core->published)
			return true;
	return false;
}

static struct error *unknown_cpu_type(struct event_catalog *catalog)
{
	struct error *err = error_new("'%s' is not a CPU type", catalog->type);
	scoped(string_list) types = { 0 };

	if (cpu_id_is_known(&catalog->cores.items->id))
		return error_set_remedy(error_set_cause(err, "xperf has no table for that model"),
					"give its vendor's files with --event-files");
	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);

		note_add(&types, "%.*s",
			 (int)strcspn(*table->pmu ? table->aliases : table->name, ","),
			 *table->pmu ? table->aliases : table->name);
	}

	autofree char *tables = string_list_join(&types, ", ");

	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core)
			names_add(&types, pmu->name);

	autofree char *suggestion = names_suggest(catalog->type, &types);

	if (suggestion)
		return error_set_remedy(err, "%s", suggestion);
	return error_set_remedy(
		err,
		"choose from %s, or name a core PMU of libpfm4, or an id such as GenuineIntel-6-8F",
		tables);
}

static struct error *make_catalog(const char *cpu_type, const char *directories,
				  struct event_catalog **catalog)
{
	owned(event_catalog) made = xcalloc(1, sizeof(*made));

	made->is_foreign = cpu_type;
	made->type = string_pool_keep(&made->strings, cpu_type);
	if (cpu_type)
		cores_of_cpu_type(cpu_type, &made->cores);
	if (cpu_type && !has_a_table(&made->cores))
		vector_for_each(pmu, catalog_libpfm(made))
			if (pmu->is_core && name_is(pmu->name, cpu_type))
				made->chosen_pmu = pmu;
	if (directories) {
		catalog_cores(made);
		TRY(vendor_search(directories, cpu_type, catalog_sysfs(made), &made->cores));
	}
	if (cpu_type && !has_a_table(&made->cores) && !made->chosen_pmu)
		return unknown_cpu_type(made);
	*catalog = take(made);
	return NULL;
}

struct error *event_catalog_new(const char *cpu_type, struct event_catalog **catalog)
{
	return make_catalog(cpu_type, NULL, catalog);
}

struct error *event_catalog_open(const char *cpu_type, const char *directories,
				 struct event_catalog **catalog, struct string_list *notes)
{
	directories = directories ?: getenv(EVENT_FILES_VARIABLE);
	if (!directories || !*directories)
		return make_catalog(cpu_type, NULL, catalog);
	TRY(make_catalog(cpu_type, directories, catalog));
	vector_for_each(core, catalog_cores(*catalog)) {
		autofree char *id = cpu_id_text(&core->id);

		if (!core->published)
			note_add(notes, "no file in %s describes %s", directories,
				 cpu_type
					 ?: cpu_id_is_known(&core->id) ? id
								       : "this CPU");
	}
	return NULL;
}

struct event_catalog *catalog_of_no_cpu(void)
{
	struct event_catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->is_foreign = true;
	vector_push(&catalog->cores, { 0 });
	return catalog;
}

void event_catalog_free(struct event_catalog *catalog)
{
	if (!catalog)
		return;
	if (catalog->libpfm_started)
		libpfm_stop(&catalog->libpfm);
	core_types_clear(&catalog->cores);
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
	scoped(string_list) titles = { 0 };

	vector_for_each(core, catalog_cores(catalog))
		if (core->table || core->published)
			note_add(&titles, "%s", (core->table ?: core->published)->title);

	autofree char *joined = string_list_join(&titles, " + ");

	if (titles.count)
		return string_pool_keep(&catalog->strings, joined);

	const struct libpfm_pmu *pmu = core_pmu(catalog);

	return pmu ? pmu->title : NULL;
}

static bool lacks_full_list(struct event_catalog *catalog)
{
	const struct core_type *core = catalog_cores(catalog)->items;

	if (core->published || (core->table && !core->table->is_partial) ||
	    !cpu_id_is_known(&core->id))
		return false;

	const struct libpfm_pmu *pmu = core_pmu(catalog);

	return !pmu || name_is(pmu->name, ARCHITECTURAL_PMU);
}

static const char *type_name(struct event_catalog *catalog)
{
	const struct core_type *core = catalog_cores(catalog)->items;
	const struct cpu_table *table = core->table;

	if (table && !(core->pmu && *table->pmu))
		return table->name;
	if (!table && !core->published)
		return core_pmu(catalog) ? core_pmu(catalog)->name : "generic";

	/* The first alias of a hybrid CPU's table is the name of the whole. */
	autofree char *name = table ? xstrndup(table->aliases, strcspn(table->aliases, ","))
			      : catalog->type ? xstrdup(catalog->type)
					      : cpu_id_text(&core->id);

	return string_pool_keep(&catalog->strings, name);
}

struct cpu_summary event_catalog_cpu(struct event_catalog *catalog)
{
	const struct cpu_table *table = catalog_cores(catalog)->items->table;
	const struct libpfm_pmu *pmu = table ? NULL : core_pmu(catalog);

	return (struct cpu_summary){
		.type = type_name(catalog),
		.title = event_catalog_cpu_title(catalog) ?: "generic",
		.manual = table ? table->manual : "",
		.cycles = table && *table->cycles ? table->cycles : "cycles",
		.counter_count = table ? table->counter_count
				 : pmu ? pmu->counter_count
				       : 0,
		.is_this_machine = !catalog->is_foreign,
		.lacks_full_list = lacks_full_list(catalog),
	};
}

/* The first type of core to have a name is listed under it, and the others as PMU::NAME. */
static void list_table(struct event_catalog *catalog, const struct core_type *core,
		       const struct cpu_table *table, size_t core_start,
		       struct event_listing *listing)
{
	size_t table_start = listing->count;

	if (!table)
		return;
	vector_for_each(event, &table->events) {
		struct event_listing other_cores = { listing->items, core_start, 0 };
		struct event_listing other_table = { listing->items, table_start, 0 };
		bool is_taken = event_listing_find(&other_cores, event->name);

		if ((!is_taken && event_listing_find(&other_table, event->name)) ||
		    !published_has_pmu(event, catalog_sysfs(catalog)))
			continue;

		struct event_entry *copy = vector_push(listing, *event);

		if (is_taken && core->pmu) {
			autofree char *name = xasprintf("%s::%s", core->pmu->name, event->name);

			copy->name = copy->libpfm_name = string_pool_keep(&catalog->strings, name);
		}
		copy->masks = (typeof(copy->masks)){ 0 };
		vector_for_each(mask, &event->masks)
			vector_push(&copy->masks, *mask);
	}
}

void event_listing_gather(struct event_catalog *catalog, struct event_listing *listing)
{
	vector_for_each(core, catalog_cores(catalog)) {
		size_t start = core->pmu ? listing->count : 0;

		list_table(catalog, core, core->table, start, listing);
		list_table(catalog, core, core->published, start, listing);
	}
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && catalog_has_pmu(catalog, pmu))
			libpfm_list(pmu, listing);
	generic_list(listing);
	vector_for_each(pmu, catalog_sysfs(catalog))
		sysfs_list(pmu, &catalog->strings, listing);
}
