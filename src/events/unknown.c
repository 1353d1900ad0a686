#include "unknown.h"

#include <ctype.h>
#include <string.h>

#include "names.h"
#include "native.h"

static char *suggest_event(struct event_catalog *catalog, const char *name)
{
	scoped(event_listing) listing = { 0 };
	scoped(string_list) names = { 0 };
	struct event_preset preset;

	event_listing_gather(catalog, &listing);
	vector_for_each(event, &listing) {
		names_add(&names, event->name);
		names_add(&names, event->libpfm_name);
		names_add(&names, event->aliases);
	}
	names_add(&names, "cpu_clk_unhalted,CPU_CYCLES");
	for (size_t i = 0; event_preset_at(catalog, i, &preset); i++)
		string_list_add(&names, "%s%s", strncasecmp(name, "PAPI", 4) ? "" : "PAPI_",
				preset.name);
	return names_suggest(name, &names);
}

static struct error *foreign_event(struct event_catalog *catalog, const char *title,
				   const char *cpu_type, const char *name)
{
	struct error *err = error_new("it is an event of %s, and %s is %s", title,
				      catalog->is_foreign ? "the chosen CPU" : "this CPU",
				      event_catalog_cpu_title(catalog) ?: "another kind");
	autofree char *suggestion = suggest_event(catalog, name);

	if (suggestion && !strcasestr(suggestion, name))
		return error_set_remedy(err, "%s", suggestion);
	return error_set_remedy(err,
				"'xperf help' lists the events here, 'xperf help --presets' "
				"portable names, and 'xperf help --cpu-type %s' that CPU's",
				cpu_type);
}

static bool is_own_table(struct event_catalog *catalog, const struct cpu_table *table)
{
	vector_for_each(core, catalog_cores(catalog))
		if (core->table && name_is(core->table->name, table->name))
			return true;
	return false;
}

/* NULL unless another CPU has the event. */
static struct error *seek_elsewhere(struct event_catalog *catalog, const struct request *request)
{
	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, true);

		if (!is_own_table(catalog, table) && native_find(table, request) &&
		    (!request->pmu || name_in_list(request->pmu, table->libpfm_pmus)))
			return foreign_event(catalog, table->title, table->name, request->name);
	}
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && !catalog_has_pmu(catalog, pmu) &&
		    (!request->pmu || name_is(request->pmu, pmu->name)) &&
		    libpfm_has_event(pmu, request->name))
			return foreign_event(catalog, pmu->title, pmu->name, request->name);
	return NULL;
}

static bool is_own_pmu(struct event_catalog *catalog, const char *name)
{
	const struct cpu_table *table = catalog_table(catalog);

	vector_for_each(pmu, catalog_libpfm(catalog))
		if (name_is(name, pmu->name) && catalog_has_pmu(catalog, pmu))
			return true;
	return (table && name_in_list(name, table->libpfm_pmus)) ||
	       sysfs_pmus_find(catalog_sysfs(catalog), name);
}

static struct error *unknown_pmu(struct event_catalog *catalog, const char *name)
{
	scoped(string_list) names = { 0 };

	if (catalog->is_foreign)
		return error_set_remedy(error_new("the chosen CPU has no PMU '%s' to ask", name),
					"use the event's name, or its raw code as rNNNN");
	vector_for_each(pmu, catalog_sysfs(catalog))
		names_add(&names, pmu->name);

	autofree char *listed = string_list_join(&names, ", ");
	struct error *err = error_new("the kernel has no PMU '%s'", name);

	if (name_is(name, "cpu"))
		return error_set_remedy(err,
					"'xperf doctor' says whether there are hardware counters");
	return names.count ? error_set_remedy(err, "it has %s", listed) : err;
}

struct error *explain_unknown_event(struct event_catalog *catalog, const struct request *request)
{
	if (request->terms.count)
		return unknown_pmu(catalog, request->name);
	if (isdigit((unsigned char)*request->name))
		return error_set_remedy(
			error_new("a number is not an event"),
			"a comma starts a new event, so write counts without commas; "
			"a raw code is written rNNNN");

	autofree char *words = string_list_join(&request->words, ".");
	autofree char *whole = xasprintf("%s%s%s", request->name, *words ? "." : "", words);

	if (catalog->skips_suggestions)
		return error_new("this CPU has no such event");

	/* Where our list is not the whole one, another CPU's name may be this one's too. */
	bool is_short = event_catalog_cpu(catalog).lacks_full_list && !request->pmu;
	const struct cpu_table *published = catalog_cores(catalog)->items->published;

	if (!is_short && !published)
		TRY(seek_elsewhere(catalog, request));
	if (request->pmu && !is_own_pmu(catalog, request->pmu))
		return unknown_pmu(catalog, request->pmu);

	const char *name = published ? whole : request->name;
	autofree char *suggestion = suggest_event(catalog, name);
	struct error *err = error_new("there is no event named '%s'%s", name,
				      is_short ? " in xperf's list, and " LIBPFM_IS_TOO_OLD : "");

	if (is_short && !suggestion)
		return error_set_remedy(err,
					"'xperf help' lists the events, and " EVENT_FILES_HINT);
	return error_set_remedy(err, "%s", suggestion ?: "'xperf help' lists the events");
}
