#include "event_filter.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/events/spec.h"

static const char *without_papi(const char *name)
{
	return strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0 ? name + strlen("PAPI_") : name;
}

static bool event_matches(const struct event_summary *entry, const char *word)
{
	const struct profile_event *event = entry->event;
	const char *pmu_end = strstr(event->requested, "::");
	const char *typed = pmu_end ? pmu_end + 2 : event->requested;
	scoped(string_list) spellings = { 0 };

	string_list_add(&spellings, "%s", event->name);
	string_list_add(&spellings, "%s", entry->label);
	string_list_add(&spellings, "%s", event->requested);
	string_list_add(&spellings, "%.*s", (int)strcspn(typed, ":"), typed);
	string_list_add(&spellings, "%s:%s", event->name, event->mask_name);
	string_list_add(&spellings, "%s:0x%02" PRIx64, event->name, event->unit_mask);
	string_list_add(&spellings, "%s:%" PRIu64, event->name, event->period);
	vector_for_each(spelling, &spellings)
		if (fnmatch(without_papi(word), without_papi(*spelling), FNM_CASEFOLD) == 0)
			return true;
	return event->is_cycles && event_name_means_cycles(word);
}

static struct error *list_events(const struct query *query, struct error *err, bool with_numbers)
{
	scoped(string_list) events = { 0 };

	vector_for_each(entry, &query->summary->events) {
		const struct profile_event *event = entry->event;

		if (with_numbers)
			note_add(&events, "%s (count:%" PRIu64 " unit-mask:0x%02" PRIx64 ")",
				 entry->label, event->period, event->unit_mask);
		else
			note_add(&events, "%s", entry->label);
	}

	autofree char *names = string_list_join(&events, ", ");

	return error_set_cause(err, "the profile holds %s", names);
}

struct error *event_filter_apply(const struct query *query, bool *selected)
{
	const struct selection *selection = query->selection;
	const struct event_summary *events = query->summary->events.items;
	size_t count = query->summary->events.count;
	bool any = false;

	vector_for_each(word, &selection->events) {
		bool found = false;

		for (size_t i = 0; i < count; i++)
			if (event_matches(&events[i], *word))
				found = selected[i] = true;
		if (!found)
			return error_set_remedy(
				list_events(query, error_new("'%s' was not recorded", *word),
					    false),
				"choose from those, or run 'xperf record -e %s'; note that samples "
				"show where events fall, and are not counts of calls",
				*word);
	}
	for (size_t i = 0; i < count; i++) {
		selected[i] =
			(selected[i] || !selection->events.count) &&
			number_list_admits(&selection->periods, events[i].event->period) &&
			number_list_admits(&selection->unit_masks, events[i].event->unit_mask);
		any |= selected[i];
	}
	return any ? NULL
		   : list_events(query, error_new("no event has that count and unit mask"), true);
}
