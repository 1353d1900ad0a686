#include "groups.h"

#include <errno.h>
#include <string.h>

#include "xperf/host/diagnosis.h"

/* The leader comes first. */
struct group {
	size_t count;
	struct event_spec *members[EVENT_LIMIT];
	struct perf_event_attr attrs[EVENT_LIMIT];
};

/* A leader may have been merged into another event, or have become the timer. */
static void replace_lost_leaders(struct event_list *events)
{
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].group && event_list_leader(events, i) == i)
			events->items[i].leads_group = true;
}

static void gather(struct event_list *events, const struct perf_event_attr *attrs, size_t leader,
		   struct group *group)
{
	*group = (struct group){ 1, { &events->items[leader] }, { attrs[leader] } };
	for (size_t i = 0; i < events->count; i++) {
		if (i == leader || event_list_leader(events, i) != leader)
			continue;
		group->members[group->count] = &events->items[i];
		group->attrs[group->count++] = attrs[i];
	}
}

static struct error *group_error(const struct group *group)
{
	scoped(string_list) names = { 0 };
	const char *pmu = group->members[0]->pmu;

	for (size_t i = 0; i < group->count; i++)
		string_list_add(&names, "%s", group->members[i]->requested);

	autofree char *text = string_list_join(&names, ",");

	return error_new("cannot schedule the group {%s}%s%s", text, *pmu ? " on " : "", pmu);
}

/* The kernel judges a group within one package's unit when it is opened there. */
static struct error *check_package_group(const struct group *group)
{
	const struct event_spec *leader = group->members[0];

	for (size_t i = 1; i < group->count; i++) {
		const struct event_spec *member = group->members[i];

		if (member->type != leader->type || !member->cpumask.count ||
		    !leader->cpumask.count ||
		    member->other_types.count != leader->other_types.count)
			return error_set_remedy(
				error_set_cause(group_error(group),
						"%s and %s are counted by different units",
						leader->name, member->name),
				"take the events of the whole package out of the braces");
	}
	return NULL;
}

static struct error *explain_misfit(const struct host_facts *host, const struct group *group,
				    const struct group_probe *found)
{
	if (found->never_runs)
		return error_set_remedy(
			error_set_cause(group_error(group),
					"that many counters are never free at once: %s",
					host->nmi_watchdog ? "the NMI watchdog holds one"
							   : "something else holds some"),
			"make smaller groups, or %s",
			host->nmi_watchdog ? "run 'sudo sysctl kernel.nmi_watchdog=0'"
					   : "stop any other profiler");

	const char *name = group->members[found->opened]->requested;
	struct open_attempt attempt = { name, &group->attrs[found->opened], .cpu = -1 };

	if (!found->opened || (found->errnum != EINVAL && found->errnum != ENOSPC))
		return explain_open_failure(found->errnum, &attempt, host);
	return error_set_remedy(
		error_set_cause(group_error(group),
				"the kernel has no counter for %s beside the %zu before it", name,
				found->opened),
		"make smaller groups, each with the events of one PMU");
}

/* Takes out the last member that a metric put in. */
static bool shed_member(struct group *group, struct string_list *notes)
{
	for (size_t i = group->count; --i > 0;) {
		struct event_spec *member = group->members[i];

		if (!member->may_leave_group || !attr_is_hardware(&group->attrs[i]))
			continue;
		member->group = 0;
		note_add(notes,
			 "%s does not fit on the counters together with %s, so metrics of both "
			 "are estimates",
			 member->requested, group->members[0]->requested);
		return true;
	}
	return false;
}

static struct error *fit_group(const struct host_facts *host, struct event_list *events,
			       const struct perf_event_attr *attrs, size_t leader,
			       struct string_list *notes)
{
	struct group group = { 0 };

	for (;;) {
		gather(events, attrs, leader, &group);
		if (group.count <= 1)
			return NULL;
		for (size_t i = 0; i < group.count; i++)
			if (group.members[i]->cpumask.count)
				return check_package_group(&group);

		struct group_probe found =
			probe_group(group.attrs, group.count, &events->items[leader].cpus);

		if (!found.errnum && !found.never_runs)
			return NULL;
		if (!shed_member(&group, notes))
			return explain_misfit(host, &group, &found);
	}
}

struct error *groups_negotiate(const struct host_facts *host, struct event_list *events,
			       const struct perf_event_attr *attrs, struct string_list *notes)
{
	replace_lost_leaders(events);
	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *event = &events->items[i];

		if (event->needs_slots && !events->items[event_list_leader(events, i)].is_slots)
			return error_set_remedy(
				error_set_cause(error_new("cannot count %s", event->requested),
						"it is counted only in a group that slots leads"),
				"write '{slots,%s}', or use --metric topdown", event->requested);
		if (event->leads_group)
			TRY(fit_group(host, events, attrs, i, notes));
	}
	return NULL;
}
