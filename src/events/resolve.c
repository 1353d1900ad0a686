#include "resolve.h"

#include <string.h>

#include "core_events.h"
#include "cycles.h"
#include "generic.h"
#include "names.h"
#include "native.h"
#include "presets.h"
#include "unknown.h"
#include "xperf/base/text.h"

/* Arm's architecture gives the codes below this one meaning on every core. */
#define FIRST_CORE_SPECIFIC_ARM_CODE 0x40

struct resolver {
	struct event_catalog *catalog;
	struct request *request;
	struct resolution *resolution;
	const struct sysfs_pmu *only; /* the one type of core that was asked for, or NULL */
	struct error *refusal; /* why a table that has the name could not encode the request */
};

/* Each step either places the event, fails, or does neither if the name is not its own. */
typedef struct error *resolve_step(struct resolver *resolver);

static struct encoding *place(struct resolver *resolver, const struct sysfs_pmu *core_type)
{
	return &vector_push(&resolver->resolution->placements, { .core_type = core_type })
			->encoding;
}

static bool is_placed(const struct resolver *resolver)
{
	return resolver->resolution->placements.count;
}

static bool wants_core_type(const struct resolver *resolver, const struct sysfs_pmu *pmu)
{
	return pmu->cpus.count && (!resolver->only || resolver->only == pmu);
}

static bool wants_core(const struct resolver *resolver, const struct core_type *core)
{
	return !core->pmu || !resolver->only || resolver->only == core->pmu;
}

static bool has_core_type(const struct resolver *resolver, const struct sysfs_pmu *core_type)
{
	vector_for_each(placement, &resolver->resolution->placements)
		if (placement->core_type == core_type)
			return true;
	return false;
}

static struct error *resolve_request(struct resolver *resolver);
static struct error *try_hybrid_sysfs_name(struct resolver *resolver);

static void rename_request(struct request *request, const char *name)
{
	char *copy = xstrdup(name);

	free(request->name);
	request->name = copy;
}

static struct error *encode_sysfs_name(const struct sysfs_pmu *pmu, const char *name,
				       struct encoding *encoding)
{
	scoped(string_list) terms = { 0 };

	names_add(&terms, name);
	return sysfs_encode(pmu, &terms, encoding);
}

/* `model` is a generic or raw event with no masks. */
static struct error *place_on_each_core_type(struct resolver *resolver,
					     const struct encoding *model)
{
	if (model->type == PERF_TYPE_SOFTWARE || !catalog_is_hybrid(resolver->catalog)) {
		/* Another CPU's types of core are told apart only if one was asked for. */
		bool is_kept_apart = resolver->only && resolver->catalog->is_foreign &&
				     model->type != PERF_TYPE_SOFTWARE;

		*place(resolver, is_kept_apart ? resolver->only : NULL) = *model;
		return NULL;
	}
	vector_for_each(pmu, catalog_sysfs(resolver->catalog)) {
		if (!wants_core_type(resolver, pmu))
			continue;

		struct encoding *encoding = place(resolver, pmu);
		const char *arm_name = generic_arm_name(model);

		*encoding = *model;
		if (model->type == PERF_TYPE_RAW) {
			encoding->type = pmu->type;
		} else if (arm_name && sysfs_has_event(pmu, arm_name)) {
			/* Arm's driver takes a PMU in the config only since Linux 6.6. */
			encoding->configs[0] = 0;
			TRY(encode_sysfs_name(pmu, arm_name, encoding));
		} else {
			encoding->configs[0] |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
		}
	}
	return NULL;
}

/* Memory controllers and other units outside the cores have "cycles" too, of their own clocks. */
static bool is_core_pmu(struct event_catalog *catalog, const char *name)
{
	const struct cpu_table *table = catalog_table(catalog);

	if (name_is(name, "perf") || (table && name_in_list(name, table->libpfm_pmus)))
		return true;
	vector_for_each(pmu, catalog_libpfm(catalog))
		if (pmu->is_core && name_is(name, pmu->name))
			return true;
	return false;
}

static bool is_in_every_table(const struct resolver *resolver)
{
	vector_for_each(core, catalog_cores(resolver->catalog)) {
		scoped(encoding) encoding = { 0 };

		if (!wants_core(resolver, core))
			continue;
		error_free(core_encode(resolver->catalog, core, resolver->request, &encoding));
		if (!encoding.name)
			return false;
	}
	return true;
}

/* Turns any spelling into the one that this CPU has. */
static struct error *respell_cycles(struct resolver *resolver)
{
	struct event_catalog *catalog = resolver->catalog;
	const struct cpu_table *table = catalog_table(catalog);
	struct request *request = resolver->request;
	scoped(encoding) generic = { 0 };

	resolver->resolution->is_cycles =
		request_is_cycles(request) && (!request->pmu || is_core_pmu(catalog, request->pmu));
	if (request->pmu || !event_name_means_cycles(request->name))
		return NULL;
	if (!(table && *table->cycles) && is_in_every_table(resolver))
		return NULL;
	if (resolver->resolution->is_cycles)
		string_list_clear(&request->words);
	if (table && *table->cycles)
		rename_request(request, table->cycles);
	else if (resolver->resolution->is_cycles &&
		 (generic_encode(request->name, &generic) || catalog_is_hybrid(catalog) ||
		  !((table && native_find(table, request)) ||
		    catalog_libpfm_with(catalog, request->name))))
		rename_request(request, "cycles");
	return NULL;
}

/* Each type of core has its own event for a preset, or none. */
static struct error *try_preset(struct resolver *resolver)
{
	struct event_catalog *catalog = resolver->catalog;
	struct event_preset preset;

	if (resolver->request->pmu || !preset_find(catalog, resolver->request->name, &preset))
		return NULL;
	TRY(request_refuse_masks(resolver->request, preset.name));
	vector_for_each(core, catalog_cores(catalog)) {
		const char *event = preset_event(core->table, preset.name);
		scoped(request) native = { 0 };
		scoped(resolution) found = { 0 };
		struct resolver one_core = { catalog, &native, &found, core->pmu, NULL };

		if (!*event || !wants_core(resolver, core))
			continue;
		TRY(request_parse(event, GRAMMAR_WITHOUT_COUNT, &native));
		TRY(resolve_request(&one_core));
		vector_for_each(placement, &found.placements)
			vector_push(&resolver->resolution->placements, *placement);
		found.placements.count = 0;
	}
	if (is_placed(resolver))
		return NULL;
	return error_set_remedy(error_new("no single event of %s is known to count %s",
					  event_catalog_cpu_title(catalog) ?: "this CPU",
					  preset.name),
				"'xperf help --presets' shows the presets that are available");
}

static struct error *try_generic(struct resolver *resolver)
{
	const struct request *request = resolver->request;
	struct encoding model = { 0 };

	if ((request->pmu && !name_is(request->pmu, "perf")) ||
	    !generic_encode(request->name, &model))
		return NULL;
	TRY(request_refuse_masks(request, model.name));
	return place_on_each_core_type(resolver, &model);
}

static struct error *try_raw(struct resolver *resolver)
{
	const struct request *request = resolver->request;
	struct encoding model = { .name = request->name,
				  .description = "Raw event code",
				  .type = PERF_TYPE_RAW };
	const char *digits = request->name + 1;

	if (request->pmu || (*request->name != 'r' && *request->name != 'R'))
		return NULL;

	autofree char *hex = xasprintf("0x%s", digits + (strncasecmp(digits, "0x", 2) ? 0 : 2));

	if (!text_to_u64(hex, &model.configs[0]))
		return NULL;
	TRY(request_refuse_masks(request, model.name));
	return place_on_each_core_type(resolver, &model);
}

static void place_on_core(struct resolver *resolver, const struct core_type *core)
{
	scoped(encoding) encoding = { 0 };
	owned(error) refusal = core_encode(resolver->catalog, core, resolver->request, &encoding);

	if (refusal && !resolver->refusal)
		resolver->refusal = take(refusal);
	if (!encoding.name)
		return;

	/* An uncore event has a PMU of its own, and belongs to no type of core. */
	const struct sysfs_pmu *core_type = encoding.pmu ? NULL : core->pmu;

	if (core_type)
		encoding.type = core_type->type;
	*place(resolver, core_type) = encoding;
	encoding = (struct encoding){ 0 };
}

static struct error *try_tables(struct resolver *resolver)
{
	const struct core_types *cores = catalog_cores(resolver->catalog);

	vector_for_each(core, cores)
		if (wants_core(resolver, core))
			place_on_core(resolver, core);
	/* The kernel may know the name on a type of core that has no table. */
	if (is_placed(resolver))
		return has_core_type(resolver, NULL) ? NULL : try_hybrid_sysfs_name(resolver);
	return cores->count == 1 ? take(resolver->refusal) : NULL;
}

/* Events that the kernel names for the cores, which on a hybrid machine it knows best. */
static struct error *try_sysfs_name(struct resolver *resolver)
{
	const struct request *request = resolver->request;
	bool hybrid = catalog_is_hybrid(resolver->catalog);

	vector_for_each(pmu, catalog_sysfs(resolver->catalog)) {
		bool fits = request->pmu
				    ? name_is(request->pmu, pmu->name)
				    : wants_core_type(resolver, pmu) || name_is(pmu->name, "cpu");

		if (!fits || has_core_type(resolver, pmu) || !sysfs_has_event(pmu, request->name))
			continue;

		struct encoding *encoding = place(resolver, hybrid && pmu->cpus.count ? pmu : NULL);

		encoding->name = string_pool_keep(&resolver->catalog->strings, request->name);
		encoding->description = "";
		TRY(request_refuse_masks(request, request->name));
		TRY(encode_sysfs_name(pmu, request->name, encoding));
	}
	return NULL;
}

static struct error *try_hybrid_sysfs_name(struct resolver *resolver)
{
	bool fits = catalog_is_hybrid(resolver->catalog) && !resolver->request->words.count;

	return fits ? try_sysfs_name(resolver) : NULL;
}

/* libpfm4 gives the type of the core's PMU if it knows it. For Arm it gives a raw event of the
 * first processor, which other cores share only if the architecture defines it. */
static bool belongs_to(struct event_catalog *catalog, const struct encoding *encoding,
		       const struct sysfs_pmu *core_type)
{
	vector_for_each(pmu, catalog_sysfs(catalog))
		if (pmu->type == encoding->type)
			return pmu == core_type;
	return encoding->configs[0] < FIRST_CORE_SPECIFIC_ARM_CODE ||
	       cpu_list_has(&core_type->cpus, 0);
}

static struct error *encode_by_libpfm(const struct resolver *resolver, const struct libpfm_pmu *pmu,
				      struct encoding *encoding)
{
	const struct request *request = resolver->request;

	return resolver->resolution->is_cycles
		       ? libpfm_encode_cycles(pmu, request->name, &request->words, encoding)
		       : libpfm_encode(pmu, request->name, &request->words, encoding);
}

static struct error *place_libpfm_on_hybrid(struct resolver *resolver, const struct libpfm_pmu *pmu)
{
	vector_for_each(core_type, catalog_sysfs(resolver->catalog)) {
		scoped(encoding) encoding = { 0 };

		if (!wants_core_type(resolver, core_type) || has_core_type(resolver, core_type))
			continue;
		TRY(encode_by_libpfm(resolver, pmu, &encoding));
		if (!belongs_to(resolver->catalog, &encoding, core_type))
			continue;
		encoding.type = core_type->type;
		*place(resolver, core_type) = encoding;
		encoding = (struct encoding){ 0 };
	}
	return NULL;
}

static struct error *try_libpfm(struct resolver *resolver)
{
	struct event_catalog *catalog = resolver->catalog;
	const struct request *request = resolver->request;

	vector_for_each(pmu, catalog_libpfm(catalog)) {
		if (!catalog_has_pmu(catalog, pmu) ||
		    (request->pmu && !name_is(request->pmu, pmu->name)) ||
		    !libpfm_has_event(pmu, request->name))
			continue;
		if (pmu->is_core && catalog_is_hybrid(catalog)) {
			TRY(place_libpfm_on_hybrid(resolver, pmu));
		} else if (!is_placed(resolver)) {
			scoped(encoding) encoding = { 0 };

			TRY(encode_by_libpfm(resolver, pmu, &encoding));
			if (encoding.type == PERF_TYPE_HARDWARE ||
			    encoding.type == PERF_TYPE_HW_CACHE) {
				string_list_clear(&encoding.mask_names);
				string_list_clear(&encoding.mask_descriptions);
				return place_on_each_core_type(resolver, &encoding);
			}
			*place(resolver, NULL) = encoding;
			encoding = (struct encoding){ 0 };
		}
	}
	return NULL;
}

/* Whether the PMU is NAME_0, NAME_1 or so on: one of several like units outside the cores. */
static bool is_box_of(const struct sysfs_pmu *pmu, const char *name)
{
	size_t length = strlen(name);
	uint64_t number;

	return pmu->cpumask.count && !strncasecmp(pmu->name, name, length) &&
	       pmu->name[length] == '_' && text_to_u64(pmu->name + length + 1, &number);
}

/* PMU/TERMS/. On a hybrid machine, `cpu` stands for every type of core. A name without its number
 * stands for all its boxes. */
static struct error *resolve_terms(struct resolver *resolver)
{
	struct event_catalog *catalog = resolver->catalog;
	const struct request *request = resolver->request;
	bool hybrid = catalog_is_hybrid(catalog);

	TRY(request_refuse_masks(request, request->name));
	vector_for_each(pmu, catalog_sysfs(catalog)) {
		bool is_box = is_box_of(pmu, request->name) &&
			      !sysfs_pmus_find(catalog_sysfs(catalog), request->name);

		if (is_box && is_placed(resolver)) {
			vector_push(&resolver->resolution->placements.items->encoding.other_types,
				    pmu->type);
			continue;
		}
		if (!is_box && !name_is(request->name, pmu->name) &&
		    !(pmu->cpus.count && name_is(request->name, "cpu")))
			continue;

		struct encoding *encoding = place(resolver, hybrid && pmu->cpus.count ? pmu : NULL);
		autofree char *terms = string_list_join(&request->terms, ",");
		autofree char *name = xasprintf("%s/%s/", request->name, terms);

		encoding->name = string_pool_keep(&catalog->strings, name);
		encoding->description = "";
		TRY(sysfs_encode(pmu, &request->terms, encoding));
	}
	return is_placed(resolver) ? NULL : explain_unknown_event(catalog, request);
}

/* Whether the only thing between the slashes is a spelling of cycles, as NAME or NAME.MASK. */
static bool has_cycles_term(const struct request *request)
{
	scoped(request) term = { 0 };

	if (request->terms.count != 1 || strpbrk(request->terms.items[0], ":/"))
		return false;

	owned(error) err = request_parse(request->terms.items[0], GRAMMAR_WITHOUT_COUNT, &term);

	return !err && request_is_cycles(&term);
}

/* The PMU of one of the catalog's types of core, or NULL. */
static const struct sysfs_pmu *find_core_type(struct event_catalog *catalog, const char *name)
{
	const struct sysfs_pmu *pmu = sysfs_pmus_find(catalog_sysfs(catalog), name);

	vector_for_each(core, catalog_cores(catalog))
		if (core->pmu && name_is(core->pmu->name, name))
			return core->pmu;
	return pmu && pmu->cpus.count ? pmu : NULL;
}

/* Whether the only thing between the slashes is an event of a table, which the kernel does not
 * name itself. If so it is parsed into `term`. */
static bool has_table_term(struct event_catalog *catalog, const struct request *request,
			   struct request *term)
{
	if (request->terms.count != 1 || strpbrk(request->terms.items[0], ":/="))
		return false;
	vector_for_each(pmu, catalog_sysfs(catalog))
		if (sysfs_has_event(pmu, request->terms.items[0]))
			return false;

	owned(error) err = request_parse(request->terms.items[0], GRAMMAR_WITHOUT_COUNT, term);

	vector_for_each(core, catalog_cores(catalog))
		if (!err && core_has_event(core, term))
			return true;
	return false;
}

/* cpu_atom::NAME and cpu_atom/NAME/ are ordinary events, kept to one type of core. */
static void choose_core_type(struct resolver *resolver)
{
	struct request *request = resolver->request;
	const char *name = request->pmu ?: request->name;
	scoped(encoding) generic = { 0 };
	scoped(request) term = { 0 };

	if (!request->pmu && request->terms.count != 1)
		return;

	const struct sysfs_pmu *pmu = find_core_type(resolver->catalog, name);

	if (!pmu && !name_is(name, "cpu"))
		return;

	bool one_generic =
		request->terms.count == 1 && generic_encode(request->terms.items[0], &generic);
	bool one_native = !one_generic && !request->words.count &&
			  has_table_term(resolver->catalog, request, &term);

	if (!request->pmu && !one_generic && !one_native && !has_cycles_term(request))
		return;
	resolver->only = pmu;
	resolver->resolution->is_cycles = has_cycles_term(request) && !request->words.count;
	free(take(request->pmu));
	if (!one_generic && !one_native)
		return;
	rename_request(request, one_native ? term.name : request->terms.items[0]);
	string_list_clear(&request->terms);
	vector_for_each(word, &term.words)
		string_list_add(&request->words, "%s", *word);
}

static struct error *resolve_request(struct resolver *resolver)
{
	static resolve_step *const steps[] = {
		respell_cycles,	       try_preset, try_generic,	   try_raw, try_tables,
		try_hybrid_sysfs_name, try_libpfm, try_sysfs_name,
	};
	struct error *err = NULL;

	if (resolver->request->terms.count)
		return resolve_terms(resolver);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && !err && !is_placed(resolver); i++)
		err = steps[i](resolver);

	owned(error) refusal = take(resolver->refusal);

	/* libpfm4 has Intel's offcore events, but under masks of its own. */
	if (err && name_is(resolver->request->name, "OCR") &&
	    !catalog_cores(resolver->catalog)->items->published)
		error_set_remedy(err, "'xperf help OFFCORE_RESPONSE_0' lists libpfm4's masks, "
				      "and " EVENT_FILES_HINT);
	if (err || is_placed(resolver))
		return err;
	return refusal ? take(refusal)
		       : explain_unknown_event(resolver->catalog, resolver->request);
}

struct error *resolve(struct event_catalog *catalog, struct request *request,
		      struct resolution *resolution)
{
	struct resolver resolver = { .catalog = catalog,
				     .request = request,
				     .resolution = resolution };

	choose_core_type(&resolver);

	owned(error) refusal = resolve_request(&resolver);

	if (!refusal) {
		resolution->is_cycles |=
			encoding_is_cycles(&resolution->placements.items->encoding);
		return NULL;
	}
	if (!resolution->is_cycles)
		return take(refusal);

	/* It is how another CPU or another tool spells cycles, which every CPU can count. */
	resolution_clear(resolution);
	free(take(request->pmu));
	string_list_clear(&request->terms);
	string_list_clear(&request->words);
	rename_request(request, "cycles");
	return resolve_request(&resolver);
}

void resolution_clear(struct resolution *resolution)
{
	vector_for_each(placement, &resolution->placements)
		encoding_clear(&placement->encoding);
	vector_clear(&resolution->placements);
}
