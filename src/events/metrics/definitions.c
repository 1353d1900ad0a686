#include "definitions.h"

#include <ctype.h>
#include <string.h>

#include "../names.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

struct expansion {
	const struct cpu_table *table;
	const char *pmu; /* the type of core to which the events are kept, or NULL */
	bool smt_on;
};

static const char *constant_text(const struct expansion *how, const char *name)
{
	if (name_is(name, "smt_on"))
		return how->smt_on ? "1" : "0";
	vector_for_each(define, &how->table->defines)
		if (name_is(name, define->key))
			return define->value;
	return NULL;
}

/* Only our own tables have defines, so the recursion is as shallow as they are. A constant that
 * is unknown stays, for the formula's parser to report. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void expand(const struct expansion *how, const char *text, struct buffer *out)
{
	while (*text) {
		size_t length = 1;

		while (*text == '#' &&
		       (isalnum((unsigned char)text[length]) || text[length] == '_'))
			length++;

		autofree char *name = length > 1 ? xstrndup(text + 1, length - 1) : NULL;
		const char *value = name ? constant_text(how, name) : NULL;

		if (value) {
			buffer_put_u8(out, '(');
			expand(how, value, out);
			buffer_put_u8(out, ')');
		} else {
			buffer_put(out, text, length);
		}
		if (*text == '{' && how->pmu && !text_starts_with(text + 1, METRIC_DURATION) &&
		    !text_starts_with(text + 1, "UNC_") && text[strcspn(text, "/}")] != '/')
			buffer_printf(out, "%s::", how->pmu);
		text += length;
	}
}

static const char *expanded(struct event_catalog *catalog, const struct expansion *how,
			    const char *formula)
{
	scoped(buffer) text = { 0 };

	expand(how, formula, &text);
	return string_pool_keep(&catalog->strings, buffer_text(&text));
}

static bool is_listed(const struct metric_listing *listing, const char *name)
{
	vector_for_each(entry, listing)
		if (name_is(entry->definition.name, name))
			return true;
	return false;
}

static void add_table(struct event_catalog *catalog, const struct expansion *how,
		      struct metric_listing *listing)
{
	struct string_pool *strings = &catalog->strings;

	vector_for_each(metric, &how->table->metrics) {
		/* The portable ones are listed once, for all the cores together. */
		const char *pmu = metric->is_portable ? NULL : how->pmu;
		struct expansion own = { how->table, pmu, how->smt_on };
		autofree char *name = xasprintf("%s%s%s", metric->name, pmu ? "." : "", pmu ?: "");

		if (!*metric->formula || is_listed(listing, name))
			continue;
		vector_push(
			listing,
			{ .definition = { string_pool_keep(strings, name),
					  string_pool_keep(strings, metric->set),
					  string_pool_keep(strings, metric->unit),
					  string_pool_keep(strings, metric->description),
					  string_pool_keep(strings, metric->advice),
					  expanded(catalog, &own,
						   metric->counting_formula ?: metric->formula) },
			  .sampling_formula = expanded(catalog, &own, metric->formula) });
	}
}

void definitions_gather(struct event_catalog *catalog, struct metric_listing *listing)
{
	const struct core_types *cores = catalog_cores(catalog);
	owned(cpu_table) portable = table_new();
	struct expansion how = {
		.smt_on = !catalog->is_foreign &&
			  pseudo_number(0, "/sys/devices/system/cpu/smt/active") > 0,
	};

	vector_for_each(core, cores) {
		how.pmu = core->pmu ? core->pmu->name : NULL;
		if ((how.table = core->table))
			add_table(catalog, &how, listing);
		if ((how.table = core->published))
			add_table(catalog, &how, listing);
	}
	add_table(catalog, &(struct expansion){ .table = portable }, listing);
}
