#include "libpfm.h"

#include <inttypes.h>
#include <string.h>

/* After the kernel's perf_event.h, which libpfm4's own copy would otherwise break. */
#include <perfmon/pfmlib.h>

#include "names.h"
#include "native.h"
#include "xperf/base/text.h"

#define ENCODE_ABSENT_PMUS "LIBPFM_ENCODE_INACTIVE"
/* Intel's architectural event, which takes no mask and has one code on every model. */
#define INTEL_CYCLES "UNHALTED_CORE_CYCLES"

/* pfm_perf_encode_arg_t, whose header brings a second struct perf_event_attr with it. */
struct encode_call {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int event;
	int cpu;
	int flags;
	int padding;
};

void libpfm_start(struct libpfm_pmus *pmus)
{
	/* The library reads this once. The profiled command must not inherit it. */
	bool lend_variable = !getenv(ENCODE_ABSENT_PMUS);
	pfm_pmu_t id;

	if (lend_variable)
		setenv(ENCODE_ABSENT_PMUS, "1", 0);

	bool started = pfm_initialize() == PFM_SUCCESS;

	if (lend_variable)
		unsetenv(ENCODE_ABSENT_PMUS);
	for (id = PFM_PMU_NONE; started && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm_get_pmu_info(id, &info) == PFM_SUCCESS)
			vector_push(pmus, { .name = info.name,
					    .title = info.desc,
					    .counter_count = (unsigned)MAX(info.num_cntrs, 0),
					    .first_event = info.first_event,
					    .is_core = info.type == PFM_PMU_TYPE_CORE,
					    .is_present = info.is_present });
	}
}

void libpfm_stop(struct libpfm_pmus *pmus)
{
	vector_clear(pmus);
	pfm_terminate();
}

static bool read_event(int index, pfm_event_info_t *info)
{
	*info = (pfm_event_info_t){ .size = sizeof(*info) };
	return index >= 0 && pfm_get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

static bool find_event(const struct libpfm_pmu *pmu, const char *name, pfm_event_info_t *info)
{
	autofree char *text = xasprintf("%s::%s", pmu->name, name);

	return read_event(pfm_find_event(text), info);
}

bool libpfm_has_event(const struct libpfm_pmu *pmu, const char *name)
{
	pfm_event_info_t info;

	return find_event(pmu, name, &info);
}

static void add_entry(const pfm_event_info_t *info, struct event_listing *listing)
{
	struct event_entry *event = vector_push(listing, { .source = SOURCE_NATIVE,
							   .name = info->name,
							   .aliases = "",
							   .description = info->desc ?: "",
							   .libpfm_name = info->name,
							   .default_mask = "",
							   .libpfm_default_mask = "",
							   .code = info->code });

	for (int i = 0; i < info->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(info->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		vector_push(&event->masks, { .name = mask.name,
					     .aliases = "",
					     .description = mask.desc ?: "",
					     .value = mask.code,
					     .libpfm_value = mask.code });
		if (mask.is_dfl && !*event->default_mask)
			event->default_mask = mask.name;
	}
}

void libpfm_list(const struct libpfm_pmu *pmu, struct event_listing *listing)
{
	pfm_event_info_t info;

	for (int index = pmu->first_event; read_event(index, &info);
	     index = pfm_get_event_next(index))
		if (!event_listing_find(listing, info.name))
			add_entry(&info, listing);
}

static const struct mask_entry *find_mask(const struct event_entry *event, const char *word)
{
	uint64_t value;
	bool is_number = text_to_u64(word, &value);

	vector_for_each(mask, &event->masks)
		if (is_number ? mask->value == value : name_is(word, mask->name))
			return mask;
	return NULL;
}

/* The word as libpfm4 wants it, which takes numeric masks only in hex. NULL if it says nothing. */
static char *spell_word(const struct event_entry *event, const char *word)
{
	const struct mask_entry *mask = find_mask(event, word);
	uint64_t value;

	if (mask)
		return xstrdup(mask->name);
	if (!text_to_u64(word, &value))
		return xstrdup(word);
	return value ? xasprintf("0x%" PRIx64, value) : NULL;
}

static int call_library(const struct libpfm_pmu *pmu, const char *name, const char *words,
			struct perf_event_attr *attr)
{
	autofree char *text = xasprintf("%s::%s%s%s", pmu->name, name, *words ? ":" : "", words);
	/* The library writes the fields of its own idea of the struct, which may be newer. */
	union {
		struct perf_event_attr attr;
		uint8_t room[512];
	} result = { .room = { 0 } };
	struct encode_call call = { .attr = &result.attr, .size = sizeof(call) };
	int code = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &call);

	*attr = result.attr;
	return code;
}

static struct error *explain(const struct libpfm_pmu *pmu, const struct event_entry *event,
			     const struct string_list *words, int code)
{
	struct perf_event_attr attr;
	struct error *err;

	vector_for_each(word, words)
		if (call_library(pmu, event->name, *word, &attr) == PFM_ERR_ATTR)
			return unknown_mask(event, *word);
	if (code == PFM_ERR_UMASK && event->masks.count)
		err = error_new("%s needs a unit mask, such as %s:%s", event->name, event->name,
				event->masks.items[0].name);
	else
		err = error_new("libpfm4 cannot encode it (%s)", pfm_strerror(code));
	return error_set_remedy(err, "'xperf help %s' lists its masks", event->name);
}

static void describe_masks(const struct event_entry *event, struct encoding *encoding)
{
	bool has_mask = false;

	vector_for_each(word, &encoding->mask_names) {
		const struct mask_entry *mask = find_mask(event, *word);
		uint64_t value = mask ? mask->value : 0;

		has_mask |= mask || text_to_u64(*word, &value);
		encoding->unit_mask |= value;
		if (mask)
			string_list_add(&encoding->mask_descriptions, "%s", mask->description);
	}

	const struct mask_entry *implied = has_mask ? NULL : find_mask(event, event->default_mask);

	if (implied) {
		encoding->unit_mask = implied->value;
		string_list_add(&encoding->mask_names, "%s", implied->name);
		string_list_add(&encoding->mask_descriptions, "%s", implied->description);
	}
}

struct error *libpfm_encode(const struct libpfm_pmu *pmu, const char *name,
			    const struct string_list *words, struct encoding *encoding)
{
	scoped(event_listing) one = { 0 };
	struct perf_event_attr attr;
	pfm_event_info_t info;

	if (!find_event(pmu, name, &info))
		return error_new("libpfm4 has no event %s::%s", pmu->name, name);
	add_entry(&info, &one);
	vector_for_each(word, words) {
		char *spelt = spell_word(one.items, *word);

		if (spelt)
			vector_push(&encoding->mask_names, spelt);
	}

	autofree char *joined = string_list_join(&encoding->mask_names, ":");
	int code = call_library(pmu, name, joined, &attr);

	if (code != PFM_SUCCESS)
		return explain(pmu, one.items, &encoding->mask_names, code);
	describe_masks(one.items, encoding);
	encoding->name = one.items->name;
	encoding->description = one.items->description;
	encoding->type = attr.type;
	encoding->configs[0] = attr.config;
	encoding->configs[1] = attr.config1;
	encoding->configs[2] = attr.config2;
	encoding->precise = attr.precise_ip;
	return NULL;
}

/* libpfm4 4.13 cannot be trusted with CPU_CLK_UNHALTED. It has no default mask on Westmere, Tremont
 * and every server since Ice Lake, and on Goldmont it has the code 0, which counts nothing. */
struct error *libpfm_encode_cycles(const struct libpfm_pmu *pmu, const char *name,
				   const struct string_list *words, struct encoding *encoding)
{
	owned(error) refusal = libpfm_encode(pmu, name, words, encoding);
	struct perf_event_attr attr;
	pfm_event_info_t info;

	if (!find_event(pmu, name, &info) ||
	    call_library(pmu, INTEL_CYCLES, "", &attr) != PFM_SUCCESS)
		return take(refusal);
	if (refusal)
		encoding_clear(encoding);
	encoding->name = info.name;
	encoding->description = info.desc ?: "";
	encoding->type = attr.type;
	encoding->configs[0] = attr.config;
	return NULL;
}
