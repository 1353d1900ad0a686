#include "xperf/collect/pmu/counters.h"

#include <errno.h>
#include <string.h>

#include "readings.h"
#include "xperf/base/id_map.h"
#include "xperf/host/diagnosis.h"

enum {
	MOST_ATTACH_TRIES = 8
};

struct place {
	int id;
	bool is_task;
	int fds[EVENT_LIMIT]; /* -1 for an event that is not counted here */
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
	bool is_package; /* for the events that have a cpumask, and only those */
	size_t box; /* of a package's like units: 0 for an event's own type, then its others */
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

static bool is_counted_in(const struct event_spec *event, const struct scope *scope)
{
	if (scope->is_package)
		return cpu_list_has(&event->cpumask, scope->cpu) &&
		       scope->box <= event->other_types.count;
	return !event->cpumask.count &&
	       (scope->cpu < 0 || !event->cpus.count || cpu_list_has(&event->cpus, scope->cpu));
}

/* The members of a group are left enabled, so that they start and stop with their leader. */
static struct error *open_event(const struct counting_plan *plan, size_t index,
				const struct scope *scope, int *fds)
{
	const struct event_spec *event = &plan->events.items[index];
	size_t leader = event_list_leader(&plan->events, index);
	struct perf_event_attr attr = plan->attrs[index];
	struct open_attempt attempt = { .event_name = event->name,
					.attr = &attr,
					.pid = scope->pid,
					.cpu = scope->cpu,
					.cgroup = scope->cgroup };

	if (!is_counted_in(event, scope))
		return NULL;
	if (scope->box)
		attr.type = event->other_types.items[scope->box - 1];
	attr.disabled = leader == index;
	attr.inherit = scope->inherit;
	attr.enable_on_exec = scope->from_exec && attr.disabled;
	attr.read_format = readings_format(event);
	fds[index] = system_event_open(&attr, scope->pid, scope->cpu, fds[leader],
				       scope->cgroup ? PERF_FLAG_PID_CGROUP : 0);
	return fds[index] < 0 ? explain_open_failure(errno, &attempt, &plan->host) : NULL;
}

static struct error *open_place(struct counters *counters, const struct scope *scope)
{
	const struct event_list *events = &counters->plan->events;
	struct place place = { .id = scope->cpu >= 0 ? scope->cpu : scope->pid,
			       .is_task = scope->cpu < 0 };
	struct error *err = NULL;

	memset(place.fds, -1, sizeof(place.fds));
	for (size_t i = 0; !err && i < events->count; i++)
		if (event_list_leader(events, i) == i)
			err = open_event(counters->plan, i, scope, place.fds);
	for (size_t i = 0; !err && i < events->count; i++)
		if (event_list_leader(events, i) != i)
			err = open_event(counters->plan, i, scope, place.fds);
	if (err)
		close_place(&place);
	else
		vector_push(&counters->places, place);
	return err;
}

/* On any CPU but those of its mask, the kernel would give the same package's count again. */
static struct error *open_packages(struct counters *counters)
{
	const struct event_list *events = &counters->plan->events;
	scoped(cpu_list) cpus = { 0 };
	size_t boxes = 0;

	vector_for_each(event, events) {
		boxes = MAX(boxes, 1 + event->other_types.count);
		vector_for_each(cpu, &event->cpumask) {
			bool is_new = true;

			vector_for_each(seen, &cpus)
				is_new &= *seen != *cpu;
			if (is_new)
				vector_push(&cpus, *cpu);
		}
	}
	if (cpus.count)
		TRY(target_reserve_descriptors((counters->places.count + cpus.count * boxes) *
					       events->count));
	vector_for_each(cpu, &cpus)
		for (size_t box = 0; box < boxes; box++)
			TRY(open_place(counters, &(struct scope){ -1, *cpu, .is_package = true,
								  .box = box }));
	return NULL;
}

static struct error *start_places(const struct counters *counters, size_t first)
{
	const struct event_list *events = &counters->plan->events;

	for (size_t place = first; place < counters->places.count; place++) {
		const int *fds = counters->places.items[place].fds;

		for (size_t i = 0; i < events->count; i++)
			if (fds[i] >= 0 && event_list_leader(events, i) == i &&
			    system_event_ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0) != 0)
				return error_from_errno(errno, "cannot start counting");
	}
	return NULL;
}

struct error *counters_open_command(const struct counting_plan *plan, pid_t pid,
				    struct counters **counters)
{
	owned(counters) it = xmemdup(&(struct counters){ .plan = plan }, sizeof(*it));

	TRY(open_place(it, &(struct scope){ pid, -1, .inherit = true, .from_exec = true }));
	TRY(open_packages(it));
	TRY(start_places(it, 1));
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
	TRY(open_packages(it));
	TRY(start_places(it, 0));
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
	struct reading now[EVENT_LIMIT] = { 0 };

	TRY(readings_take(events, it->fds, now));
	for (size_t i = 0; i < events->count; i++) {
		readings[i].count = advance(&it->last[i].count, now[i].count);
		readings[i].enabled_ns = advance(&it->last[i].enabled_ns, now[i].enabled_ns);
		readings[i].running_ns = advance(&it->last[i].running_ns, now[i].running_ns);
	}
	if (it->is_task)
		readings_credit_other_cores(events, readings);
	return NULL;
}
