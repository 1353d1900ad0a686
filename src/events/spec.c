#include "xperf/events/spec.h"

#include <inttypes.h>
#include <string.h>

#include "cycles.h"
#include "event_list.h"
#include "resolve.h"
#include "tracepoints/tracepoint_names.h"

/* A decimal number this large after a name is far likelier a sampling count than a mask. */
#define LEAST_PLAIN_COUNT 1000

/* The configs of the parts into which Intel's cores divide their slots. */
#define SLOTS_PART_BITS 0x700
#define FIRST_SLOTS_PART 0x8000

static void copy_cpus(const struct cpu_list *from, struct cpu_list *to)
{
	vector_for_each(cpu, from)
		vector_push(to, *cpu);
}

/* Other vendors have other events with the same numbers, so the name is asked too. */
static void mark_slots(struct event_spec *event, const char *name)
{
	bool is_topdown = strcasestr(name, "topdown");

	event->is_slots =
		event->config == INTEL_SLOTS_CONFIG && (is_topdown || strcasestr(name, "slots"));
	event->needs_slots =
		is_topdown && (event->config & ~(uint64_t)SLOTS_PART_BITS) == FIRST_SLOTS_PART;
}

static struct event_spec make_spec(const char *text, const struct request *request,
				   const struct placement *placement, bool is_cycles)
{
	const struct encoding *encoding = &placement->encoding;
	struct event_spec event = {
		.requested = xstrdup(text),
		.name = xstrdup(request->label ?: encoding->name),
		.description = xstrdup(encoding->description),
		.mask_name = string_list_join(&encoding->mask_names, ":"),
		.mask_description = string_list_join(&encoding->mask_descriptions, "; "),
		.unit_mask = encoding->unit_mask,
		.type = encoding->type,
		.config = encoding->configs[0],
		.config1 = encoding->configs[1],
		.config2 = encoding->configs[2],
		.exclude_kernel = request->exclude_kernel,
		.exclude_user = request->exclude_user,
		.levels_typed = request->levels_typed,
		.exclude_host = request->exclude_host,
		.exclude_guest = request->exclude_guest,
		.precise = request->precise ?: encoding->precise,
		.precise_is_greatest = request->precise_is_greatest,
		.scale = encoding->scale,
		.period = request->period,
		.frequency = request->frequency,
		.minimum_count = encoding->minimum_count,
		.counters = encoding->counters,
		.is_cycles = is_cycles,
		.pmu = xstrdup(placement->core_type ? placement->core_type->name : ""),
	};

	memcpy(event.unit, encoding->unit, sizeof(event.unit));
	if (placement->core_type)
		copy_cpus(&placement->core_type->cpus, &event.cpus);
	if (encoding->pmu)
		copy_cpus(&encoding->pmu->cpumask, &event.cpumask);
	vector_for_each(type, &encoding->other_types)
		vector_push(&event.other_types, *type);
	mark_slots(&event, encoding->name);
	return event;
}

/* Looks at the events from `first` on. */
static bool is_listed(const struct event_list *events, size_t first, const struct event_spec *event)
{
	for (size_t i = first; i < events->count; i++) {
		const struct event_spec *other = &events->items[i];

		if (event_counts_the_same(other, event) && other->precise == event->precise &&
		    other->period == event->period && other->frequency == event->frequency)
			return true;
	}
	return false;
}

static void warn_of_low_count(const struct event_spec *event, struct string_list *notes)
{
	if (event->period && event->period < event->minimum_count && !event->is_cycles)
		note_add(notes,
			 "%s: a count of %" PRIu64 " is below the advised minimum of %" PRIu64
			 ", so the kernel may throttle the event where it is frequent",
			 event->name, event->period, event->minimum_count);
}

static void warn_of_missed_cores(struct event_catalog *catalog, const char *text,
				 const struct resolution *resolution, struct string_list *notes)
{
	if (!resolution->placements.items[0].core_type)
		return;
	vector_for_each(core, catalog_cores(catalog)) {
		const struct sysfs_pmu *pmu = core->pmu;
		bool covered = false;

		vector_for_each(placement, &resolution->placements)
			covered |= placement->core_type == pmu;
		if (!covered)
			note_add(notes, "%s does not count while the program is on %s cores", text,
				 pmu->name);
	}
}

/* Some masks begin with a digit, so "100k" is known to be a bad count only once it has failed. */
static bool looks_like_count(const struct request *request, enum event_grammar grammar)
{
	const char *word = request->words.count ? request->words.items[0] : "";
	size_t digits = strspn(word, "+-0123456789._");

	return grammar == GRAMMAR_WITH_COUNT && !request->period && digits &&
	       word[strspn(word, "0123456789")] &&
	       !word[digits + strspn(word + digits, "0123456789eEkKmMgG")];
}

static struct error *name_failure(const char *text, struct error *reason, bool bad_count)
{
	struct error *err = error_new("cannot use the event '%s'", text);

	error_set_cause(err, "%s", error_message(reason));
	if (bad_count)
		error_set_remedy(err, "write a count in plain digits, such as 100000");
	else if (*error_remedy(reason))
		error_set_remedy(err, "%s", error_remedy(reason));
	error_free(reason);
	return err;
}

/* Whether this is cycles as they are written for sampling, such as what 'ophelp -d' prints. */
static bool is_cycles_with_count(const char *text)
{
	scoped(request) request = { 0 };
	owned(error) err = request_parse(text, GRAMMAR_WITH_COUNT, &request);
	autofree char *in_decimal = xasprintf(":%" PRIu64, request.period);

	return !err && request_is_cycles(&request) && request.period >= LEAST_PLAIN_COUNT &&
	       strstr(text, in_decimal);
}

/* GROUP:NAME has the form of NAME:MASK, so it is a tracepoint only if it is nothing else. */
static struct error *find_meaning(struct event_catalog *catalog, const char *text,
				  enum event_grammar grammar, struct request *request,
				  struct resolution *resolution)
{
	owned(error) refusal =
		request_parse(text, grammar, request) ?: resolve(catalog, request, resolution);

	if (!refusal)
		return NULL;

	bool bad_count = looks_like_count(request, grammar);

	request_clear(request);
	resolution_clear(resolution);
	*request = (struct request){ 0 };
	*resolution = (struct resolution){ 0 };

	struct error *err = resolve_tracepoint(catalog, text, grammar, request, resolution);

	if (err)
		return name_failure(text, err, looks_like_count(request, grammar));
	return resolution->placements.count ? NULL : name_failure(text, take(refusal), bad_count);
}

/* An event is a repeat only if it is among those from `first` on. */
static struct error *add_event(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, size_t first, struct event_list *events,
			       struct string_list *notes)
{
	scoped(request) request = { 0 };
	scoped(resolution) resolution = { 0 };

	TRY(find_meaning(catalog, text, grammar, &request, &resolution));
	warn_of_missed_cores(catalog, text, &resolution, notes);
	vector_for_each(placement, &resolution.placements) {
		scoped(event_spec) event =
			make_spec(text, &request, placement, resolution.is_cycles);

		if (is_listed(events, first, &event))
			continue;
		TRY(event_list_take(events, &event));
		warn_of_low_count(vector_last(events), notes);
	}
	return NULL;
}

static struct error *add_in_either_grammar(struct event_catalog *catalog, const char *text,
					   enum event_grammar grammar, size_t first,
					   struct event_list *events, struct string_list *notes)
{
	owned(error) err = add_event(catalog, text, grammar, first, events, notes);

	if (!err || grammar == GRAMMAR_WITH_COUNT || !is_cycles_with_count(text))
		return take(err);
	TRY(add_event(catalog, text, GRAMMAR_WITH_COUNT, first, events, notes));
	note_add(notes, "the count in '%s' is ignored: it is only for sampling", text);
	return NULL;
}

/* The kernel cannot group the events of two types of core, so each type gets a group. The first
 * member leads it, unless there are slots, which must. */
static void form_groups(struct event_list *events, size_t first)
{
	for (size_t i = first; i < events->count; i++) {
		struct event_spec *leader = &events->items[i];

		if (leader->group)
			continue;
		event_list_start_group(events, leader);
		for (size_t j = i + 1; j < events->count; j++) {
			struct event_spec *member = &events->items[j];

			if (strcmp(member->pmu, leader->pmu) != 0)
				continue;
			member->group = leader->group;
			if (member->is_slots && !leader->is_slots) {
				leader->leads_group = false;
				leader = member;
				leader->leads_group = true;
			}
		}
	}
}

/* A group keeps a member that an earlier group has too, since each needs its own count of it. */
static struct error *add_group(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, struct event_list *events,
			       struct string_list *notes)
{
	scoped(string_list) members = { 0 };
	size_t first = events->count;

	TRY(request_split_group(text, &members));
	vector_for_each(member, &members)
		TRY(add_in_either_grammar(catalog, *member, grammar, first, events, notes));
	form_groups(events, first);
	return NULL;
}

struct error *event_list_parse(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, struct event_list *events,
			       struct string_list *notes)
{
	scoped(string_list) parts = { 0 };

	TRY(request_split(text, &parts));
	vector_for_each(part, &parts)
		TRY(strpbrk(*part, "{}")
			    ? add_group(catalog, *part, grammar, events, notes)
			    : add_in_either_grammar(catalog, *part, grammar, 0, events, notes));
	return NULL;
}
