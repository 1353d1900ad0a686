#include "readings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	MOST_READ_TRIES = 200,
	RETRY_MICROSECONDS = 500
};

struct group_reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t values[EVENT_LIMIT];
};

/* The parts of Intel's slots share one register, which each read clears. Other groups are read
 * member by member, since old kernels cannot read an inherited group at once. */
static bool is_read_at_once(const struct event_spec *leader)
{
	return leader->is_slots && leader->leads_group;
}

uint64_t readings_format(const struct event_spec *event)
{
	return READING_FORMAT | (is_read_at_once(event) ? PERF_FORMAT_GROUP : 0);
}

static bool take_group(const struct event_list *events, size_t leader, int fd,
		       struct reading *readings)
{
	struct group_reading all = { 0 };
	size_t next = 1;

	/* The kernel refuses while a thread that is ending has only part of the group left. */
	for (unsigned tries = 1; system_event_read(fd, &all, sizeof(all)) <= 0; tries++) {
		if (errno != ECHILD || tries == MOST_READ_TRIES)
			return false;
		usleep(RETRY_MICROSECONDS);
	}
	for (size_t i = 0; i < events->count; i++)
		if (event_list_leader(events, i) == leader)
			readings[i] = (struct reading){ all.values[i == leader ? 0 : next++],
							all.enabled_ns, all.running_ns };
	return true;
}

struct error *readings_take(const struct event_list *events, const int *fds,
			    struct reading *readings)
{
	for (size_t i = 0; i < events->count; i++) {
		size_t leader = event_list_leader(events, i);
		bool at_once = is_read_at_once(&events->items[leader]);

		if (fds[i] < 0 || (at_once && i != leader))
			continue;
		if (at_once ? !take_group(events, i, fds[i], readings)
			    : !reading_take(fds[i], &readings[i]))
			return error_from_errno(errno, "cannot read %s", events->items[i].name);
	}
	return NULL;
}

/* One event may be in several groups. This is how often it has come before, on its type of core. */
static size_t repeats_before(const struct event_list *events, const struct event_spec *event)
{
	size_t count = 0;

	for (const struct event_spec *other = events->items; other < event; other++)
		count += strcmp(other->requested, event->requested) == 0 &&
			 strcmp(other->pmu, event->pmu) == 0;
	return count;
}

/* How long the event ran on any type of core. */
static uint64_t pooled_ns(const struct event_list *events, const struct reading *readings,
			  size_t index)
{
	const struct event_spec *event = &events->items[index];
	uint64_t total_ns = 0;
	size_t core_types = 0;

	vector_for_each(other, events) {
		if (strcmp(other->requested, event->requested) != 0 ||
		    repeats_before(events, other) != repeats_before(events, event))
			continue;
		total_ns += readings[other - events->items].running_ns;
		core_types++;
	}
	/* Nothing timed the other cores, but an event with its own counter has missed nothing. */
	return core_types == 1 ? UINT64_MAX : total_ns;
}

/* Time that no type of core accounts for went to another profiler. */
static void credit_by_siblings(const struct event_list *events, struct reading *readings)
{
	uint64_t running_ns[EVENT_LIMIT] = { 0 };

	for (size_t i = 0; i < events->count; i++)
		running_ns[i] = events->items[i].cpus.count ? pooled_ns(events, readings, i)
							    : readings[i].running_ns;
	/* A group is scaled as a whole, or the ratios within it would change. */
	for (size_t i = 0; i < events->count; i++) {
		size_t leader = event_list_leader(events, i);

		running_ns[leader] = MIN(running_ns[leader], running_ns[i]);
	}
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].cpus.count)
			readings[i].running_ns = MIN(running_ns[event_list_leader(events, i)],
						     readings[i].enabled_ns);
}

/* The longest that an event ran on this one's type of core. */
static uint64_t longest_on_type(const struct event_list *events, const struct reading *readings,
				const struct event_spec *event)
{
	uint64_t longest_ns = 0;

	for (size_t i = 0; i < events->count; i++)
		if (strcmp(events->items[i].pmu, event->pmu) == 0)
			longest_ns = MAX(longest_ns, readings[i].running_ns);
	return longest_ns;
}

static bool is_first_of_type(const struct event_list *events, const struct event_spec *event)
{
	for (const struct event_spec *other = events->items; other < event; other++)
		if (strcmp(other->pmu, event->pmu) == 0)
			return false;
	return event->cpus.count;
}

/* The time on a type of core is known if its events take no turns. The rest is divided among the
 * other types, in proportion to how long their events ran. */
static void credit_with_turns(const struct event_list *events, struct reading *readings)
{
	uint64_t longest_ns[EVENT_LIMIT] = { 0 };
	uint64_t known_ns = 0;
	uint64_t in_turns_ns = 0;

	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *event = &events->items[i];

		longest_ns[i] = longest_on_type(events, readings, event);
		if (is_first_of_type(events, event))
			*(event->takes_turns ? &in_turns_ns : &known_ns) += longest_ns[i];
	}
	for (size_t i = 0; i < events->count; i++) {
		struct reading *it = &readings[i];
		double rest_ns = (double)it->enabled_ns - (double)known_ns;
		double on_type_ns = 0;

		if (!events->items[i].cpus.count)
			continue;
		if (events->items[i].takes_turns && in_turns_ns)
			on_type_ns = rest_ns * (double)longest_ns[i] / (double)in_turns_ns;
		it->running_ns = on_type_ns > (double)it->running_ns
					 ? (uint64_t)((double)it->enabled_ns *
						      (double)it->running_ns / on_type_ns)
					 : it->enabled_ns;
	}
}

void readings_credit_other_cores(const struct event_list *events, struct reading *readings)
{
	bool has_turns = false;

	vector_for_each(event, events)
		has_turns |= event->cpus.count && event->takes_turns;
	if (has_turns)
		credit_with_turns(events, readings);
	else
		credit_by_siblings(events, readings);
}
