#include "sysfs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "names.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

#define DEVICES "/sys/bus/event_source/devices"

static const char *const config_names[] = { "config", "config1", "config2" };

void sysfs_pmus_read(struct sysfs_pmus *pmus)
{
	scoped(string_list) names = { 0 };

	pseudo_list(&names, DEVICES);
	vector_for_each(name, &names) {
		int64_t type = pseudo_number(-1, DEVICES "/%s/type", *name);

		if (type < 0 || type > UINT32_MAX)
			continue;

		struct sysfs_pmu *pmu =
			vector_push(pmus, { .name = xstrdup(*name), .type = (uint32_t)type });
		autofree char *cpus = pseudo_text(DEVICES "/%s/cpus", *name);
		autofree char *cpumask = cpus ? NULL : pseudo_text(DEVICES "/%s/cpumask", *name);

		if (cpus && !cpu_list_parse(cpus, &pmu->cpus))
			cpu_list_clear(&pmu->cpus);
		if (cpumask && !cpu_list_parse(cpumask, &pmu->cpumask))
			cpu_list_clear(&pmu->cpumask);
	}
}

void sysfs_pmus_clear(struct sysfs_pmus *pmus)
{
	vector_for_each(pmu, pmus) {
		free(pmu->name);
		cpu_list_clear(&pmu->cpumask);
		cpu_list_clear(&pmu->cpus);
	}
	vector_clear(pmus);
}

const struct sysfs_pmu *sysfs_pmus_find(const struct sysfs_pmus *pmus, const char *name)
{
	vector_for_each(pmu, pmus)
		if (name_is(pmu->name, name))
			return pmu;
	return NULL;
}

/* NAME.scale and NAME.unit describe an event and are not events themselves. */
static void list_part(const struct sysfs_pmu *pmu, const char *part, struct string_list *names)
{
	scoped(string_list) files = { 0 };

	pseudo_list(&files, DEVICES "/%s/%s", pmu->name, part);
	vector_for_each(file, &files)
		if (!strchr(*file, '.'))
			string_list_add(names, "%s", *file);
}

/* Going by the directory's own names ignores case, and keeps typed text out of paths. */
static char *read_part(const struct sysfs_pmu *pmu, const char *part, const char *name)
{
	scoped(string_list) names = { 0 };

	list_part(pmu, part, &names);

	const char *file = name_among(name, &names);

	return file ? pseudo_text(DEVICES "/%s/%s/%s", pmu->name, part, file) : NULL;
}

bool sysfs_has_event(const struct sysfs_pmu *pmu, const char *name)
{
	autofree char *terms = read_part(pmu, "events", name);

	return terms;
}

static char *field_format(const struct sysfs_pmu *pmu, const char *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(config_names); i++)
		if (name_is(field, config_names[i]))
			return xasprintf("%s:0-63", config_names[i]);
	return read_part(pmu, "format", field);
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static struct error *store_field(const char *field, const char *format, uint64_t value,
				 struct encoding *encoding)
{
	const char *colon = strchrnul(format, ':');
	autofree char *config_name = xstrndup(format, (size_t)(colon - format));
	scoped(cpu_list) bits = { 0 };
	uint64_t *config = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(config_names); i++)
		if (name_is(config_name, config_names[i]))
			config = &encoding->configs[i];
	if (!config || !*colon || !cpu_list_parse(colon + 1, &bits) || !bits.count ||
	    *vector_last(&bits) > 63)
		return error_new("the term %s has a format that xperf cannot use, '%s'", field,
				 format);
	vector_for_each(bit, &bits) {
		*config = (*config & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return value ? error_new("the value of %s does not fit in %zu bits", field, bits.count)
		     : NULL;
}

static struct error *unknown_term(const struct sysfs_pmu *pmu, const char *term)
{
	struct error *err = error_new("the PMU %s has no term or event '%s'", pmu->name, term);
	scoped(string_list) names = { 0 };

	list_part(pmu, "format", &names);
	string_list_add(&names, "config");

	autofree char *fields = string_list_join(&names, ", ");

	list_part(pmu, "events", &names);

	autofree char *suggestion = names_suggest(term, &names);

	return suggestion ? error_set_remedy(err, "%s", suggestion)
			  : error_set_remedy(err, "its terms are %s", fields);
}

static struct error *apply_field(const struct sysfs_pmu *pmu, const char *term,
				 struct encoding *encoding)
{
	const char *equals = strchrnul(term, '=');
	autofree char *field = xstrndup(term, (size_t)(equals - term));
	autofree char *format = field_format(pmu, field);
	uint64_t value = 1;

	if (!format)
		return unknown_term(pmu, field);
	if (*equals && !text_to_u64(equals + 1, &value))
		return error_new("the term %s needs a number, not '%s'", field, equals + 1);
	return store_field(field, format, value, encoding);
}

/* An event's "FIELD=?" is for the user to fill in. */
static struct error *apply_event(const struct sysfs_pmu *pmu, const char *definition,
				 const struct string_list *typed, struct encoding *encoding)
{
	scoped(string_list) terms = { 0 };

	names_add(&terms, definition);
	vector_for_each(term, &terms) {
		bool given = false;

		if (text_ends_with(*term, "=?"))
			vector_for_each(other, typed)
				given |= !strncasecmp(*other, *term, strlen(*term) - 1);
		if (!given)
			TRY(apply_field(pmu, *term, encoding));
	}
	return NULL;
}

static struct error *read_scale(const struct sysfs_pmu *pmu, const char *event,
				struct encoding *encoding)
{
	scoped(string_list) names = { 0 };

	list_part(pmu, "events", &names);

	const char *file = name_among(event, &names) ?: "";
	autofree char *scale = pseudo_text(DEVICES "/%s/events/%s.scale", pmu->name, file);
	autofree char *unit = pseudo_text(DEVICES "/%s/events/%s.unit", pmu->name, file);
	char *end;

	snprintf(encoding->unit, sizeof(encoding->unit), "%s", unit ?: "");
	if (!scale)
		return NULL;
	encoding->scale = strtod(scale, &end);
	if (*end || !isfinite(encoding->scale) || encoding->scale <= 0)
		return error_new("the kernel gives it the scale '%s', which xperf cannot use",
				 scale);
	return NULL;
}

struct error *sysfs_encode(const struct sysfs_pmu *pmu, const struct string_list *terms,
			   struct encoding *encoding)
{
	scoped(string_list) fields = { 0 };

	encoding->pmu = pmu;
	encoding->type = pmu->type;
	vector_for_each(term, terms) {
		autofree char *definition = read_part(pmu, "events", *term);

		if (definition)
			TRY(apply_event(pmu, definition, terms, encoding)
				    ?: read_scale(pmu, *term, encoding));
		else
			string_list_add(&fields, "%s", *term);
	}
	vector_for_each(field, &fields)
		TRY(apply_field(pmu, *field, encoding));
	return NULL;
}

void sysfs_list(const struct sysfs_pmu *pmu, struct string_pool *strings,
		struct event_listing *listing)
{
	scoped(string_list) names = { 0 };

	list_part(pmu, "events", &names);
	vector_for_each(name, &names) {
		autofree char *spec = xasprintf("%s/%s/", pmu->name, *name);
		autofree char *definition = pseudo_text(DEVICES "/%s/events/%s", pmu->name, *name);
		scoped(string_list) none = { 0 };
		scoped(encoding) encoding = { 0 };

		if (!definition)
			continue;
		error_free(apply_event(pmu, definition, &none, &encoding));
		vector_push(listing, { .source = SOURCE_SYSFS,
				       .name = string_pool_keep(strings, spec),
				       .aliases = "",
				       .description = string_pool_keep(strings, definition),
				       .libpfm_name = "",
				       .default_mask = "",
				       .libpfm_default_mask = "",
				       .code = encoding.configs[0] });
	}
}
