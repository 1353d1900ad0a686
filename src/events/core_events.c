#include "core_events.h"

#include "names.h"
#include "native.h"
#include "vendor/published.h"
#include "xperf/base/text.h"

static bool has_numeric_mask(const struct request *request)
{
	uint64_t value;

	vector_for_each(word, &request->words)
		if (text_to_u64(*word, &value))
			return true;
	return false;
}

static bool is_libpfm_name(struct event_catalog *catalog, const char *name)
{
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && name_is(name, pmu->name) && catalog_has_pmu(catalog, pmu))
			return true;
	return false;
}

/* These two leave the encoding without a name if the table lacks the event. */
static struct error *encode_published(struct event_catalog *catalog, const struct core_type *core,
				      const struct request *request, struct encoding *encoding)
{
	size_t taken = 0;

	if (!core->published || (request->pmu && !is_libpfm_name(catalog, request->pmu)))
		return NULL;

	const struct event_entry *event = published_find(core->published, request, &taken);

	return event ? published_encode(core->published, event, request, taken,
					catalog_sysfs(catalog), encoding)
		     : NULL;
}

static struct error *encode_built_in(struct event_catalog *catalog, const struct core_type *core,
				     const struct request *request, struct encoding *encoding)
{
	const struct cpu_table *table = core->table;

	if (!table || (request->pmu && !name_in_list(request->pmu, table->libpfm_pmus)))
		return NULL;

	const struct event_entry *event = native_find(table, request);
	owned(error) refusal = event ? native_encode(table, event, request, encoding) : NULL;

	if (!refusal || core->pmu || (has_numeric_mask(request) && !table->is_partial))
		return take(refusal);

	/* The library may have more masks than the table, and knows more about which combine. */
	const struct libpfm_pmu *pmu = catalog_libpfm_with(catalog, event->libpfm_name);

	if (!pmu && table->is_partial && !core->published)
		return error_set_remedy(
			take(refusal),
			"'xperf help %s' lists the masks that xperf has; " LIBPFM_IS_TOO_OLD
			", but " EVENT_FILES_HINT,
			event->name);
	if (!pmu)
		return take(refusal);
	encoding_clear(encoding);

	owned(error) second = libpfm_encode(pmu, event->libpfm_name, &request->words, encoding);

	if (second ||
	    (table->is_partial && native_contradicts(event, request, encoding->configs[0])))
		return take(refusal);
	encoding->name = event->name;
	encoding->minimum_count = event->minimum_count;
	encoding->counters = event->counters;
	return NULL;
}

struct error *core_encode(struct event_catalog *catalog, const struct core_type *core,
			  const struct request *request, struct encoding *encoding)
{
	owned(error) first = encode_published(catalog, core, request, encoding);

	if (!first && encoding->name)
		return NULL;
	encoding_clear(encoding);

	owned(error) second = encode_built_in(catalog, core, request, encoding);

	if (!second && encoding->name)
		return NULL;
	encoding_clear(encoding);
	return first ? take(first) : take(second);
}

bool core_has_event(const struct core_type *core, const struct request *request)
{
	size_t taken = 0;

	return (core->table && native_find(core->table, request)) ||
	       (core->published && published_find(core->published, request, &taken));
}
