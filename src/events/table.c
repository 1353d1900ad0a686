#include "xperf/events/table.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "names.h"
#include "request.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

static const char *const table_texts[] = {
#include "event_tables.inc"
};

enum {
	MOST_WORDS = 12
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
		.libpfm_drops_edge = has_flag(line, "libpfm-no-edge"),
		.replaces_code = has_flag(line, "fixed"),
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
	table->title = line->text;
	table->aliases = attribute(line, "also", "");
	table->cycles = attribute(line, "cycles", "");
	table->libpfm_pmus = attribute(line, "libpfm", "");
	table->modifiers = attribute(line, "modifiers", "");
	table->is_x86 = has_flag(line, "x86");
	table->counter_count = (unsigned)number(attribute(line, "counters", "0"));
	table->minimum_count = number(attribute(line, "min", "0"));
}

static void add_line(struct cpu_table *table, char *text)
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

	if (is_mask) {
		assert(table->events.count);
		add_mask(vector_last(&table->events), &line);
	} else if (name_is(line.words[0], "event")) {
		add_event(table, &line);
	} else if (name_is(line.words[0], "preset")) {
		vector_push(&table->presets, { line.words[1], line.words[2] });
	} else if (name_is(line.words[0], "manual")) {
		table->manual = line.text;
	} else {
		assert(name_is(line.words[0], "cpu"));
		describe_cpu(table, &line);
	}
}

size_t table_count(void)
{
	return ARRAY_SIZE(table_texts);
}

struct cpu_table *table_load(size_t index, bool with_events)
{
	struct cpu_table *table = xcalloc(1, sizeof(*table));
	const char *text = table_texts[index];
	const char *end = with_events ? NULL : strstr(text, "\nevent ");
	char *rest;

	table->text = end ? xstrndup(text, (size_t)(end - text)) : xstrdup(text);
	for (char *line = strtok_r(table->text, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		add_line(table, line);
	return table;
}

void cpu_table_free(struct cpu_table *table)
{
	if (!table)
		return;
	event_listing_clear(&table->events);
	vector_clear(&table->presets);
	vector_clear(&table->cpuinfo);
	free(table->text);
	free(table);
}

static struct cpu_table *first_table(bool (*fits)(const struct cpu_table *, const char *),
				     const char *text)
{
	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, false);

		if (fits(table, text))
			return table_load(i, true);
	}
	return NULL;
}

static bool has_type(const struct cpu_table *table, const char *cpu_type)
{
	return name_is(cpu_type, table->name) || name_in_list(cpu_type, table->aliases) ||
	       name_in_list(cpu_type, table->libpfm_pmus);
}

struct cpu_table *table_for_type(const char *cpu_type)
{
	return first_table(has_type, cpu_type);
}

static bool matches_cpuinfo(const struct cpu_table *table, const char *cpuinfo)
{
	vector_for_each(rule, &table->cpuinfo) {
		autofree char *value = pseudo_field(cpuinfo, rule->key);

		if (!value || !name_in_list(value, rule->value))
			return false;
	}
	return true;
}

struct cpu_table *table_for_this_machine(void)
{
	/* Only the first processor: the kernel takes many milliseconds to describe hundreds. */
	autoclose int fd = system_open_pseudo("/proc/cpuinfo");
	char cpuinfo[1024] = "";

	if (fd < 0 || TEMP_FAILURE_RETRY(read(fd, cpuinfo, sizeof(cpuinfo) - 1)) < 0)
		return NULL;
	return first_table(matches_cpuinfo, cpuinfo);
}
