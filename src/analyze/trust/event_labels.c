#include "xperf/analyze/trust/event_labels.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"

/* What was typed, less the type of core that perf or the user put before it. */
static const char *typed_for_any_core(const struct profile_event *event)
{
	const char *rest = event->requested;

	if (text_starts_with(rest, event->pmu))
		rest += strlen(event->pmu);
	return text_starts_with(rest, "::") ? rest + strlen("::") : rest;
}

bool events_are_siblings(const struct profile_event *a, const struct profile_event *b)
{
	if (a == b || !*a->pmu || !*b->pmu || strcmp(a->pmu, b->pmu) == 0)
		return a == b;
	if (!*a->requested && (strcmp(a->name, b->name) != 0 || !events_share_modes(a, b)))
		return false;
	return strcmp(typed_for_any_core(a), typed_for_any_core(b)) == 0;
}

bool events_share_encoding(const struct profile_event *a, const struct profile_event *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2;
}

bool events_share_modes(const struct profile_event *a, const struct profile_event *b)
{
	return a->exclude_kernel == b->exclude_kernel && a->exclude_user == b->exclude_user;
}

/* Software events other than the clocks happen at the very instruction. */
bool event_has_skid(const struct profile_event *event)
{
	return !event->precise && event->type != PERF_TYPE_TRACEPOINT &&
	       (event->type != PERF_TYPE_SOFTWARE || event_is_time(event));
}

static bool same_but_for_rate(const struct profile_event *a, const struct profile_event *b)
{
	return a->name == b->name && a->pmu == b->pmu && events_share_encoding(a, b) &&
	       events_share_modes(a, b) && a->precise == b->precise;
}

static uint64_t run_key(uint64_t run, uint64_t event)
{
	return run << 32 | event;
}

/* `held` has a key for each run and each event or group that occurs in it. */
static bool share_a_run(const struct id_map *held, size_t runs, uint32_t a, uint32_t b)
{
	for (size_t run = 0; run < runs; run++)
		if (id_map_find(held, run_key(run, a)) && id_map_find(held, run_key(run, b)))
			return true;
	return false;
}

static void assign_groups(const struct profile *profile, struct summary *summary)
{
	struct event_summary *events = summary->events.items;
	size_t runs = profile->description.runs.count;
	scoped(id_map) held = { 0 };

	for (size_t run = 0; run < runs; run++)
		vector_for_each(tally, &profile->description.runs.items[run].tallies)
			id_map_put(&held, run_key(run, tally->event));
	vector_for_each(context, &profile->contexts)
		id_map_put(&held, run_key(context->run, context->event));

	for (uint32_t i = 0; i < summary->events.count; i++) {
		uint32_t group = 0;

		while (group < i && (events[group].group != group ||
				     !same_but_for_rate(events[group].event, events[i].event) ||
				     share_a_run(&held, runs, group, i)))
			group++;
		events[i].group = group;
		for (size_t run = 0; run < runs; run++)
			if (id_map_find(&held, run_key(run, i)))
				id_map_put(&held, run_key(run, group));
	}
}

/* The ways in which an event differs from others of its name. */
struct differences {
	bool pmu;
	bool mask;
	bool encoding;
	bool modes;
	bool precision;
	bool rate;
};

static struct differences find_differences(const struct summary *summary, uint32_t group)
{
	const struct profile_event *event = summary->events.items[group].event;
	struct differences found = { 0 };

	vector_for_each(entry, &summary->events) {
		const struct profile_event *other = entry->event;
		bool other_mask = other->unit_mask != event->unit_mask ||
				  other->mask_name != event->mask_name;

		if (entry->group == group || other->name != event->name)
			continue;
		if (other->pmu != event->pmu)
			found.pmu = true;
		else if (!events_share_encoding(other, event))
			*(other_mask ? &found.mask : &found.encoding) = true;
		else if (!events_share_modes(other, event))
			found.modes = true;
		else if (other->precise != event->precise)
			found.precision = true;
		else
			found.rate = true;
	}
	return found;
}

static char *make_label(const struct profile_event *event, struct differences differences)
{
	struct buffer label = { 0 };

	if (differences.pmu && *event->pmu)
		buffer_printf(&label, "%s::", event->pmu);
	buffer_printf(&label, "%s", event->name);
	if (differences.rate && event->period)
		buffer_printf(&label, ":%" PRIu64, event->period);
	else if (differences.rate)
		buffer_printf(&label, ":freq=%" PRIu64, event->frequency);
	if (differences.mask && *event->mask_name)
		buffer_printf(&label, ":%s", event->mask_name);
	else if (differences.mask)
		buffer_printf(&label, ":0x%02" PRIx64, event->unit_mask);
	if (differences.encoding)
		buffer_printf(&label, ":r%" PRIx64, event->config);
	if (differences.encoding && (event->config1 || event->config2))
		buffer_printf(&label, ".%" PRIx64 ".%" PRIx64, event->config1, event->config2);
	if (differences.modes && event->exclude_kernel != event->exclude_user)
		buffer_printf(&label, event->exclude_kernel ? ":u" : ":k");
	if (differences.precision && event->precise)
		buffer_printf(&label, ":%.*s", (int)MIN(event->precise, 3), "ppp");
	return buffer_take_text(&label);
}

void event_labels_assign(const struct profile *profile, struct summary *summary)
{
	scoped(string_list) used = { 0 };

	assign_groups(profile, summary);
	for (uint32_t i = 0; i < summary->events.count; i++) {
		struct event_summary *entry = &summary->events.items[i];

		if (entry->group != i) {
			entry->label = xstrdup(summary->events.items[entry->group].label);
			continue;
		}

		autofree char *label = make_label(entry->event, find_differences(summary, i));

		entry->label = string_list_has(&used, label) ? xasprintf("%s#%u", label, i + 1)
							     : take(label);
		string_list_add(&used, "%s", entry->label);
	}
}
