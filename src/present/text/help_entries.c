#include "xperf/present/text/help_entries.h"

#include <inttypes.h>
#include <strings.h>

#include "xperf/base/text.h"

void help_event_aliases(const struct event_entry *event, struct string_list *names)
{
	if (*event->libpfm_name && strcasecmp(event->libpfm_name, event->name) != 0)
		string_list_add(names, "%s", event->libpfm_name);
	if (*event->aliases)
		text_split(event->aliases, ',', names);
}

void help_mask_aliases(const struct mask_entry *mask, struct string_list *names)
{
	if (*mask->aliases)
		text_split(mask->aliases, ',', names);
	if (mask->has_pebs_twin)
		string_list_add(names, "%s_pebs", mask->name);
}

uint32_t help_counter_mask(const struct help_page *page, const struct event_entry *event)
{
	return event->counters ?: (1U << MIN(page->cpu.counter_count, 31)) - 1;
}

static uint64_t all_masks(const struct event_entry *event)
{
	uint64_t value = 0;

	vector_for_each(mask, &event->masks)
		value |= mask->value;
	return value;
}

uint64_t help_default_mask_value(const struct event_entry *event)
{
	uint64_t value = *event->default_mask ? all_masks(event) : 0;

	vector_for_each(mask, &event->masks)
		if (strcasecmp(mask->name, event->default_mask) == 0)
			value = mask->value;
	text_to_u64(event->default_mask, &value);
	return value;
}

char *help_default_mask(const struct event_entry *event, bool in_hex)
{
	uint64_t value = help_default_mask_value(event);
	size_t sharing = 0;

	vector_for_each(mask, &event->masks)
		sharing += mask->value == value;
	if (event->masks.count && !*event->default_mask)
		return xstrdup("none");
	if (sharing > 1)
		return xstrdup(event->default_mask);
	return xasprintf(in_hex ? "0x%" PRIx64 : "%" PRIu64, value);
}
