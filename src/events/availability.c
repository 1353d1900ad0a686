#include "xperf/events/availability.h"

#include <errno.h>
#include <string.h>

#include "xperf/events/table.h"
#include "xperf/events/tracepoint.h"
#include "xperf/host/diagnosis.h"

#define TRIAL_PERIOD 10000000

static int try_open(struct perf_event_attr *attr)
{
	return probe_open_host_or_all(attr, &(struct cpu_list){ 0 });
}

/* User mode needs the least permission, but some PMUs cannot leave the kernel out. */
static struct error *try_event(const struct event_spec *event, uint64_t period,
			       const struct host_facts *host)
{
	struct perf_event_attr attr = { .disabled = 1, .sample_period = period };
	struct open_attempt attempt = { .event_name = "the event", .attr = &attr, .cpu = -1 };

	event_spec_to_attr(event, &attr);
	if (event->cpumask.count) {
		attempt.pid = -1;
		attempt.cpu = event->cpumask.items[0];

		int errnum = probe_open_package(&attr, attempt.cpu);

		return errnum ? explain_open_failure(errnum, &attempt, host) : NULL;
	}
	attr.exclude_guest = attr_is_hardware(&attr);
	if (event->type == PERF_TYPE_TRACEPOINT && !tracepoint_fires_in_user_mode(event->name)) {
		int errnum = try_open(&attr);

		return errnum ? explain_open_failure(errnum, &attempt, host) : NULL;
	}
	attr.exclude_kernel = 1;

	int user_errno = try_open(&attr);

	if (!user_errno)
		return NULL;
	attr.exclude_kernel = 0;

	int both_errno = try_open(&attr);

	if (!both_errno)
		return NULL;
	attr.exclude_kernel = both_errno == EACCES || both_errno == EPERM;
	return explain_open_failure(attr.exclude_kernel ? user_errno : both_errno, &attempt, host);
}

static char *reason_for(const char *opening, const struct error *err)
{
	/* Whoever reads this is looking at the listing already. */
	bool helps = *error_remedy(err) && !strstr(error_remedy(err), "xperf help");

	return xasprintf("%s%s%s%s", opening,
			 *error_cause(err) ? error_cause(err) : error_message(err),
			 helps ? "; " : "", helps ? error_remedy(err) : "");
}

static struct error *encode_any_form(struct event_catalog *catalog, const struct event_entry *event,
				     struct event_list *events)
{
	scoped(string_list) notes = { 0 };
	struct error *err =
		event_list_parse(catalog, event->name, GRAMMAR_WITH_COUNT, events, &notes);

	vector_for_each(mask, &event->masks) {
		if (!err)
			break;

		autofree char *text = xasprintf("%s:%s", event->name, mask->name);

		error_free(err);
		err = event_list_parse(catalog, text, GRAMMAR_WITH_COUNT, events, &notes);
	}
	return err;
}

/* For an event that no PMU samples. */
static bool can_be_counted(const struct event_spec *event, const struct host_facts *host,
			   const char *limit, char **reason)
{
	owned(error) refusal = try_event(event, 0, host);

	*reason = refusal ? reason_for("", refusal) : xstrdup(limit);
	return !refusal;
}

bool event_is_available(struct event_catalog *catalog, const struct event_entry *event,
			const struct host_facts *host, char **reason)
{
	scoped(event_list) events = { 0 };
	owned(error) unencodable = encode_any_form(catalog, event, &events);

	*reason = NULL;
	if (unencodable) {
		*reason = reason_for("", unencodable);
		return false;
	}

	/* The parts of the slots open only behind them, so the slots answer for them. */
	if (events.items->needs_slots) {
		events.items->config = INTEL_SLOTS_CONFIG;
		return can_be_counted(events.items, host,
				      "they are only counted, in a group that slots leads; use "
				      "'xperf count --metric topdown'",
				      reason);
	}
	if (events.items->cpumask.count)
		return can_be_counted(
			events.items, host,
			"their PMU only counts, and for the whole machine; use 'xperf count'",
			reason);

	owned(error) unsampled = try_event(events.items, TRIAL_PERIOD, host);

	if (!unsampled)
		return true;

	owned(error) uncounted = try_event(events.items, 0, host);

	/* A PMU outside the cores answers EINVAL to what it cannot do. */
	if (uncounted)
		*reason = reason_for("", uncounted);
	else if (event->source == SOURCE_SYSFS && error_errno(unsampled) == EINVAL)
		*reason = xstrdup("their PMU counts but does not sample; use 'xperf count'");
	else
		*reason = reason_for("they can be counted but not sampled: ", unsampled);
	return !uncounted;
}
