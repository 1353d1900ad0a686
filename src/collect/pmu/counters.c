#include "xperf/collect/pmu/counters.h"

#include <errno.h>
#include <string.h>

#include "xperf/base/id_map.h"
#include "xperf/host/diagnosis.h"

enum {
	MOST_ATTACH_TRIES = 8
};

struct place {
	int id;
	int fds[EVENT_LIMIT]; /* -1 for an event of another type of core */
	struct reading last[EVENT_LIMIT];
};

struct counters {
	const struct counting_plan *plan;
	VECTOR(struct place) places;
};

/* The arguments of system_event_open(), and what they add to each attr. */
struct scope {
	pid_t pid;
	int cpu;
	bool cgroup; /* `pid` is its descriptor */
	bool inherit;
	bool from_exec;
};

static void close_place(const struct place *place)
{
	for (size_t i = 0; i < EVENT_LIMIT; i++)
		cleanup_descriptor(&place->fds[i]);
}

static void close_places(struct counters *counters)
{
	vector_for_each(place, &counters->places)
		close_place(place);
	vector_clear(&counters->places);
}

void counters_free(struct counters *counters)
{
	if (counters)
		close_places(counters);
	free(counters);
}

static struct error *open_event(const struct counting_plan *plan, size_t index,
				const struct scope *scope, int *fd)
{
	const struct event_spec *event = &plan->events.items[index];
	struct perf_event_attr attr = plan->attrs[index];
	struct open_attempt attempt = { .event_name = event->name,
					.attr = &attr,
					.pid = scope->pid,
					.cpu = scope->cpu,
					.cgroup = scope->cgroup };

	if (scope->cpu >= 0 && event->cpus.count && !cpu_list_has(&event->cpus, scope->cpu))
		return NULL;
	attr.disabled = 1;
	attr.inherit = scope->inherit;
	attr.enable_on_exec = scope->from_exec;
	attr.read_format = READING_FORMAT;
	*fd = system_event_open(&attr, scope->pid, scope->cpu, -1,
				scope->cgroup ? PERF_FLAG_PID_CGROUP : 0);
	return *fd < 0 ? explain_open_failure(errno, &attempt, &plan->host) : NULL;
}

static struct error *open_place(struct counters *counters, const struct scope *scope)
{
	struct place place = { .id = scope->cpu >= 0 ? scope->cpu : scope->pid };
	struct error *err = NULL;

	memset(place.fds, -1, sizeof(place.fds));
	for (size_t i = 0; !err && i < counters->plan->events.count; i++)
		err = open_event(counters->plan, i, scope, &place.fds[i]);
	if (err)
		close_place(&place);
	else
		vector_push(&counters->places, place);
	return err;
}

struct error *counters_open_command(const struct counting_plan *plan, pid_t pid,
				    struct counters **counters)
{
	owned(counters) it = xmemdup(&(struct counters){ .plan = plan }, sizeof(*it));

	TRY(open_place(it, &(struct scope){ pid, -1, .inherit = true, .from_exec = true }));
	*counters = take(it);
	return NULL;
}

static struct error *open_cpus(struct counters *counters, const struct target *target)
{
	scoped(cpu_list) online = { 0 };
	const struct cpu_list *cpus = target->cpus.count ? &target->cpus : &online;
	bool cgroup = target->kind == TARGET_CGROUP;

	cpu_list_online(&online);
	TRY(target_reserve_descriptors(cpus->count * counters->plan->events.count));
	vector_for_each(cpu, cpus)
		TRY(open_place(counters, &(struct scope){ cgroup ? target->cgroup_fd : -1, *cpu,
							  .cgroup = cgroup }));
	return NULL;
}

/* Sets `stable` unless a thread was born meanwhile. */
static struct error *open_threads_once(struct counters *counters, const struct target *target,
				       bool *stable)
{
	scoped(thread_list) before = { 0 };
	scoped(thread_list) after = { 0 };
	scoped(id_map) listed = { 0 };

	target_list_threads(target, &before);
	TRY(target_reserve_descriptors(before.count * counters->plan->events.count));
	vector_for_each(thread, &before) {
		struct scope scope = { thread->tid, -1,
				       .inherit = target->kind == TARGET_PROCESSES };
		owned(error) err = open_place(counters, &scope);

		if (err && error_errno(err) != ESRCH)
			return take(err);
		id_map_put(&listed, (uint64_t)thread->tid);
	}
	target_list_threads(target, &after);
	*stable = true;
	vector_for_each(thread, &after)
		*stable &= id_map_find(&listed, (uint64_t)thread->tid) != NULL;
	return NULL;
}

/* A thread born while we attach may or may not have inherited counters, and nothing tells which.
 * Opening its own could count it twice, so we start over instead. */
static struct error *open_threads(struct counters *counters, const struct target *target,
				  struct string_list *notes)
{
	bool stable = false;

	for (int attempt = 0; !stable && attempt < MOST_ATTACH_TRIES; attempt++) {
		close_places(counters);
		TRY(open_threads_once(counters, target, &stable));
	}
	if (!counters->places.count)
		return error_set_cause(error_new("cannot attach to %d", target->pids.items[0]),
				       "it has ended");
	if (!stable)
		note_add(notes, "threads kept starting while the counters were attached; any born "
				"in that instant may go uncounted");
	return NULL;
}

struct error *counters_open_target(const struct counting_plan *plan, const struct target *target,
				   struct counters **counters, struct string_list *notes)
{
	owned(counters) it = xmemdup(&(struct counters){ .plan = plan }, sizeof(*it));

	TRY(target->pids.count ? open_threads(it, target, notes) : open_cpus(it, target));
	vector_for_each(place, &it->places)
		for (size_t i = 0; i < plan->events.count; i++)
			if (place->fds[i] >= 0 &&
			    system_event_ioctl(place->fds[i], PERF_EVENT_IOC_ENABLE, 0) != 0)
				return error_from_errno(errno, "cannot start counting");
	*counters = take(it);
	return NULL;
}

size_t counters_place_count(const struct counters *counters)
{
	return counters->places.count;
}

int counters_place_id(const struct counters *counters, size_t place)
{
	return counters->places.items[place].id;
}

/* A hybrid event is enabled but not running while its task is on another type of core. That is not
 * time missed, so each entry is credited with the running time of all. */
static void pool_hybrid_time(const struct event_list *events, struct reading *readings)
{
	uint64_t pooled_ns[EVENT_LIMIT] = { 0 };

	for (size_t i = 0; i < events->count; i++)
		for (size_t j = 0; j < events->count; j++)
			if (strcmp(events->items[i].requested, events->items[j].requested) == 0)
				pooled_ns[i] += readings[j].running_ns;
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].cpus.count)
			readings[i].running_ns = MIN(pooled_ns[i], readings[i].enabled_ns);
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t increase = now > *last ? now - *last : 0;

	*last += increase;
	return increase;
}

struct error *counters_take(struct counters *counters, size_t place, struct reading *readings)
{
	const struct event_list *events = &counters->plan->events;
	struct place *it = &counters->places.items[place];

	for (size_t i = 0; i < events->count; i++) {
		struct reading now = { 0 };

		if (it->fds[i] >= 0 && !reading_take(it->fds[i], &now))
			return error_from_errno(errno, "cannot read %s", events->items[i].name);
		readings[i].count = advance(&it->last[i].count, now.count);
		readings[i].enabled_ns = advance(&it->last[i].enabled_ns, now.enabled_ns);
		readings[i].running_ns = advance(&it->last[i].running_ns, now.running_ns);
	}
	pool_hybrid_time(events, readings);
	return NULL;
}
