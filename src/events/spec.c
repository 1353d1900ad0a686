#include "xperf/events/spec.h"

#include <inttypes.h>
#include <string.h>

#include "cycles.h"
#include "resolve.h"
#include "tracepoints/tracepoint_names.h"

/* A decimal number this large after a name is far likelier a sampling count than a mask. */
#define LEAST_PLAIN_COUNT 1000

static void event_spec_clear(struct event_spec *event)
{
	free(event->requested);
	free(event->name);
	free(event->description);
	free(event->mask_name);
	free(event->mask_description);
	free(event->pmu);
	cpu_list_clear(&event->cpus);
}

void event_list_clear(struct event_list *events)
{
	vector_for_each(event, events)
		event_spec_clear(event);
	vector_clear(events);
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
		.precise = request->precise ?: encoding->precise,
		.period = request->period,
		.frequency = request->frequency,
		.minimum_count = encoding->minimum_count,
		.counters = encoding->counters,
		.is_cycles = is_cycles,
		.pmu = xstrdup(placement->core_type ? placement->core_type->name : ""),
	};

	if (placement->core_type)
		vector_for_each(cpu, &placement->core_type->cpus)
			vector_push(&event.cpus, *cpu);
	return event;
}

static bool is_listed(const struct event_list *events, const struct event_spec *event)
{
	vector_for_each(other, events)
		if (other->type == event->type && other->config == event->config &&
		    other->config1 == event->config1 && other->config2 == event->config2 &&
		    other->exclude_kernel == event->exclude_kernel &&
		    other->exclude_user == event->exclude_user &&
		    other->precise == event->precise && other->period == event->period &&
		    other->frequency == event->frequency)
			return true;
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
	vector_for_each(pmu, catalog_sysfs(catalog)) {
		bool covered = !pmu->cpus.count;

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

static struct error *add_event(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, struct event_list *events,
			       struct string_list *notes)
{
	scoped(request) request = { 0 };
	scoped(resolution) resolution = { 0 };

	TRY(find_meaning(catalog, text, grammar, &request, &resolution));
	warn_of_missed_cores(catalog, text, &resolution, notes);
	vector_for_each(placement, &resolution.placements) {
		struct event_spec event =
			make_spec(text, &request, placement, resolution.is_cycles);

		if (is_listed(events, &event)) {
			event_spec_clear(&event);
		} else if (events->count < EVENT_LIMIT) {
			warn_of_low_count(vector_push(events, event), notes);
		} else {
			event_spec_clear(&event);
			return error_set_remedy(
				error_new("there are more than %d events%s", EVENT_LIMIT,
					  placement->core_type ? ", counting each type of core"
							       : ""),
				"spread them over several runs");
		}
	}
	return NULL;
}

struct error *event_list_parse(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, struct event_list *events,
			       struct string_list *notes)
{
	scoped(string_list) parts = { 0 };

	TRY(request_split(text, &parts));
	vector_for_each(part, &parts) {
		owned(error) err = add_event(catalog, *part, grammar, events, notes);

		if (!err)
			continue;
		if (grammar == GRAMMAR_WITH_COUNT || !is_cycles_with_count(*part))
			return take(err);
		TRY(add_event(catalog, *part, GRAMMAR_WITH_COUNT, events, notes));
		note_add(notes, "the count in '%s' is ignored: it is only for sampling", *part);
	}
	return NULL;
}

void event_spec_to_attr(const struct event_spec *event, struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->type = event->type;
	attr->config = event->config;
	attr->config1 = event->config1;
	attr->config2 = event->config2;
	attr->precise_ip = event->precise;
	attr->exclude_kernel = event->exclude_kernel;
	attr->exclude_user = event->exclude_user;
}
