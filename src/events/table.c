#include "xperf/events/table.h"

#include <assert.h>
#include <string.h>

#include "names.h"
#include "request.h"
#include "xperf/base/text.h"

static const char *const table_texts[] = {
#include "event_tables.inc"
};

static const char *const family_texts[] = {
#include "event_families.inc"
};

#define PORTABLE_METRICS "metrics"

enum {
	MOST_WORDS = 16
};

/* "WORD... | TEXT", cut up in place. The tables are ours, so a fault in one is a failed assertion,
 * which the tests meet first. */
struct line {
	const char *words[MOST_WORDS];
	size_t count;
	const char *text;
};

static struct line cut_line(char *text)
{
	struct line line = { .text = "" };
	char *bar = strstr(text, " | ");
	char *rest;

	if (bar) {
		*bar = '\0';
		line.text = bar + 3;
	}
	for (size_t i = 0; i < MOST_WORDS; i++)
		line.words[i] = "";
	for (char *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
		assert(line.count < MOST_WORDS);
		line.words[line.count++] = word;
	}
	return line;
}

static const char *attribute(const struct line *line, const char *key, const char *fallback)
{
	for (size_t i = 2; i < line->count; i++)
		if (word_value(line->words[i], key))
			return word_value(line->words[i], key);
	return fallback;
}

static bool has_flag(const struct line *line, const char *flag)
{
	for (size_t i = 2; i < line->count; i++)
		if (strcmp(line->words[i], flag) == 0)
			return true;
	return false;
}

static uint64_t number(const char *text)
{
	uint64_t value = 0;

	if (!text_to_u64(text, &value))
		assert(!"an event table has a word where a number belongs");
	return value;
}

static void add_mask(struct event_entry *event, const struct line *line)
{
	struct mask_entry mask = {
		.name = line->words[0],
		.aliases = attribute(line, "also", ""),
		.description = line->text,
		.value = number(line->words[1]),
		.libpfm_value = number(attribute(line, "libpfm", line->words[1])),
		.extra = number(attribute(line, "cmask", "0")) << X86_CMASK_SHIFT |
			 (has_flag(line, "edge") ? X86_EDGE : 0) |
			 (has_flag(line, "any") ? X86_ANY_THREAD : 0) |
			 (has_flag(line, "inv") ? X86_INVERT : 0),
		.oprofile_value = number(attribute(line, "oprofile", "0")),
		.config1 = number(attribute(line, "config1", "0")),
		.code = number(attribute(line, "code", "0")),
		.libpfm_drops_edge = has_flag(line, "libpfm-no-edge"),
		.replaces_code = has_flag(line, "fixed") || attribute(line, "code", NULL),
		.precise = has_flag(line, "precise"),
		.has_pebs_twin = has_flag(line, "pebs"),
	};

	if (!*event->default_mask)
		event->default_mask = event->masks_combine ? "ALL" : mask.name;
	vector_push(&event->masks, mask);
}

static void add_event(struct cpu_table *table, const struct line *line)
{
	const char *minimum = attribute(line, "min", NULL);
	const char *model_name = attribute(line, "masks-of", NULL);
	struct event_entry event = {
		.source = SOURCE_NATIVE,
		.name = line->words[1],
		.aliases = attribute(line, "also", ""),
		.description = line->text,
		.libpfm_name = attribute(line, "libpfm", line->words[1]),
		.default_mask = attribute(line, "default", ""),
		.libpfm_default_mask = attribute(line, "libpfm-default", ""),
		.code = number(line->words[2]),
		.extra = number(attribute(line, "umask", "0")) << X86_MASK_SHIFT,
		.minimum_count = minimum ? number(minimum) : table->minimum_count,
		.counters = (uint32_t)number(attribute(line, "counters", "0")),
		.masks_combine = has_flag(line, "combine"),
	};

	if (model_name) {
		const struct event_entry *model = event_listing_find(&table->events, model_name);

		assert(model);
		vector_for_each(mask, &model->masks)
			vector_push(&event.masks, *mask);
		event.masks_combine = model->masks_combine;
		if (!*event.default_mask) {
			event.default_mask = model->default_mask;
			event.libpfm_default_mask = model->libpfm_default_mask;
		}
	}
	vector_push(&table->events, event);
}

static void describe_cpu(struct cpu_table *table, const struct line *line)
{
	table->name = line->words[1];
	table->tag = attribute(line, "tag", table->name);
	table->pmu = attribute(line, "pmu", "");
	table->has_wide_codes = has_flag(line, "wide-codes");
	table->is_partial = has_flag(line, "partial");
	table->title = line->text;
	table->aliases = attribute(line, "also", "");
	table->cycles = attribute(line, "cycles", "");
	table->libpfm_pmus = attribute(line, "libpfm", "");
	table->modifiers = attribute(line, "modifiers", "");
	table->is_x86 = has_flag(line, "x86");
	table->counter_count = (unsigned)number(attribute(line, "counters", "0"));
	table->group_size = (unsigned)number(attribute(line, "group", "0")) ?: table->counter_count;
	table->minimum_count = number(attribute(line, "min", "0"));
}

static void add_metric_line(struct cpu_table *table, const struct line *line)
{
	if (name_is(line->words[0], "metric")) {
		vector_push(&table->metrics, { .name = line->words[1],
					       .set = attribute(line, "set", ""),
					       .unit = attribute(line, "unit", ""),
					       .description = line->text,
					       .advice = "",
					       .formula = "" });
		return;
	}
	vector_for_each(metric, &table->metrics) {
		if (!name_is(metric->name, line->words[1]))
			continue;
		if (name_is(line->words[0], "advice")) {
			metric->advice = line->text;
		} else if (has_flag(line, "counting")) {
			metric->counting_formula = line->text;
		} else {
			metric->formula = line->text;
			metric->is_portable = !*table->name;
		}
		return;
	}
	assert(!"an event table has a formula for a metric that is not described");
}

static bool applies(const struct cpu_table *table, const struct line *line)
{
	const char *only = attribute(line, "only", NULL);

	return (!only || name_in_list(table->tag, only)) &&
	       !name_in_list(table->tag, attribute(line, "not", ""));
}

/* NOLINTBEGIN(misc-no-recursion): no family includes another. */

/* `event_name` is that of the latest event line, which may have been for other CPUs. */
static void add_line(struct cpu_table *table, char *text, const char **event_name)
{
	bool is_mask = *text == '\t';

	if (text_starts_with(text, "cpuinfo ")) {
		char *colon = strchr(text, ':');

		assert(colon);
		*colon = '\0';
		vector_push(&table->cpuinfo, { text + strlen("cpuinfo "), colon + 2 });
		return;
	}

	struct line line = cut_line(text);
	const char *kind = is_mask ? "" : line.words[0];

	if (name_is(kind, "event"))
		*event_name = line.words[1];
	if (!applies(table, &line))
		return;
	if (is_mask) {
		if (table->events.count && name_is(vector_last(&table->events)->name, *event_name))
			add_mask(vector_last(&table->events), &line);
	} else if (name_is(kind, "event")) {
		add_event(table, &line);
	} else if (name_is(kind, "preset")) {
		vector_push(&table->presets, { line.words[1], line.words[2] });
	} else if (name_is(kind, "define")) {
		vector_push(&table->defines, { line.words[1], line.text });
	} else if (name_in_list(kind, "metric,advice,formula")) {
		add_metric_line(table, &line);
	} else if (name_is(kind, "include")) {
		table_include(table, line.words[1]);
	} else if (name_is(kind, "manual")) {
		table->manual = line.text;
	} else {
		assert(name_is(kind, "cpu"));
		describe_cpu(table, &line);
	}
}

static void add_text(struct cpu_table *table, const char *text, size_t length)
{
	char *copy = *vector_push(&table->texts, xstrndup(text, length));
	const char *event_name = "";
	char *rest;

	for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		add_line(table, line, &event_name);
}

void table_include(struct cpu_table *table, const char *family)
{
	autofree char *heading = xasprintf("family %s\n", family);

	for (size_t i = 0; i < ARRAY_SIZE(family_texts); i++) {
		if (text_starts_with(family_texts[i], heading)) {
			const char *text = family_texts[i] + strlen(heading);

			add_text(table, text, strlen(text));
			return;
		}
	}
	assert(!"an event table includes a family that does not exist");
}

/* NOLINTEND(misc-no-recursion) */

static struct cpu_table *empty_table(void)
{
	struct cpu_table *table = xcalloc(1, sizeof(*table));

	table->name = table->tag = table->pmu = table->aliases = table->title = "";
	table->manual = table->cycles = table->libpfm_pmus = table->modifiers = "";
	return table;
}

struct cpu_table *table_new(void)
{
	struct cpu_table *table = empty_table();

	table_include(table, PORTABLE_METRICS);
	return table;
}

size_t table_count(void)
{
	return ARRAY_SIZE(table_texts);
}

struct cpu_table *table_load(size_t index, bool with_events)
{
	struct cpu_table *table = with_events ? table_new() : empty_table();
	const char *text = table_texts[index];
	const char *end = with_events ? NULL : strstr(text, "\npreset ") ?: strstr(text, "\ninclude ");

	add_text(table, text, end ? (size_t)(end - text) : strlen(text));
	return table;
}

void cpu_table_free(struct cpu_table *table)
{
	if (!table)
		return;
	event_listing_clear(&table->events);
	vector_clear(&table->presets);
	vector_clear(&table->cpuinfo);
	vector_clear(&table->defines);
	vector_clear(&table->metrics);
	string_list_clear(&table->texts);
	string_pool_clear(&table->strings);
	free(table);
}
