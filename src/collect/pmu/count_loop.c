#include "xperf/collect/pmu/count_loop.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>

#include "xperf/base/clock.h"
#include "xperf/collect/target/signals.h"

#define TARGET_CHECK_NS (50 * NS_PER_MS)
#define NEVER UINT64_MAX

enum {
	EXIT_INTERRUPTED = 128 + SIGINT
};

struct counting {
	const struct count_request *request;
	const struct count_listener *listener;
	struct signal_watch *signals;
	unsigned stop_requests;
	int *status;
	uint64_t stretches;
	bool is_unwanted; /* the listener wants no more */

	/* Of the present run. */
	struct counters *counters;
	pid_t command; /* 0 if none is running */
	struct command_end end;
	uint64_t taken_ns;
	uint64_t next_check_ns;
};

static void counting_clear(struct counting *it)
{
	counters_free(it->counters);
	signal_watch_free(it->signals);
}

static PRINTF_LIKE(2, 3) void tell(const struct counting *it, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	autofree char *note = xvasprintf(format, args);

	va_end(args);
	it->listener->tell(it->listener->context, note);
}

static struct error *take_counts(struct counting *it)
{
	uint64_t now_ns = clock_monotonic_ns();

	for (size_t place = 0; place < counters_place_count(it->counters); place++) {
		struct reading readings[EVENT_LIMIT];

		TRY(counters_take(it->counters, place, readings));
		it->listener->add(it->listener->context, counters_place_id(it->counters, place),
				  readings);
	}
	it->is_unwanted = !it->listener->end_stretch(it->listener->context, now_ns - it->taken_ns);
	it->stretches++;
	it->taken_ns = now_ns;
	return NULL;
}

static void sleep_until(const struct counting *it, uint64_t deadline_ns)
{
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
	struct timespec left = { (time_t)(left_ns / NS_PER_SECOND),
				 (long)(left_ns % NS_PER_SECOND) };
	struct pollfd watched = { .fd = signal_watch_fd(it->signals), .events = POLLIN };

	ppoll(&watched, 1, deadline_ns == NEVER ? NULL : &left, NULL);
}

/* A command gets the first request to stop, and time to obey it. We heed the second. */
static bool run_is_over(struct counting *it)
{
	it->stop_requests = signal_watch_take(it->signals, it->command);
	if (it->request->launcher) {
		if (launcher_reap(it->request->launcher, &it->end))
			it->command = 0;
		return !it->command || it->stop_requests > 1;
	}
	if (it->stop_requests || clock_monotonic_ns() < it->next_check_ns)
		return it->stop_requests > 0;
	it->next_check_ns = clock_monotonic_ns() + TARGET_CHECK_NS;
	return target_has_ended(it->request->target);
}

/* False if the deadline came first. */
static bool await_end(struct counting *it, uint64_t deadline_ns)
{
	bool checks_target = it->request->target->pids.count > 0;

	do {
		sleep_until(it, MIN(deadline_ns, checks_target ? it->next_check_ns : NEVER));
		if (run_is_over(it))
			return true;
	} while (clock_monotonic_ns() < deadline_ns);
	return false;
}

static struct error *count_intervals(struct counting *it)
{
	const struct count_request *request = it->request;
	uint64_t interval_ns = request->interval_ns;
	uint64_t start_ns = it->taken_ns;
	uint64_t intervals = 0;
	bool over;

	do {
		/* An interval that we slept through joins the next, so that none drifts. */
		uint64_t passed = (it->taken_ns - start_ns) / interval_ns;

		over = await_end(it, start_ns + (passed + 1) * interval_ns);
		TRY(take_counts(it));
	} while (!over && !it->is_unwanted && ++intervals != request->interval_limit);
	if (over || !it->command)
		return NULL;

	bool limit_reached = intervals && intervals == request->interval_limit;

	if (limit_reached) {
		tell(it, "that was the last interval: ending the command");
		kill(it->command, SIGTERM);
	}
	await_end(it, NEVER);
	if (limit_reached && it->end.signal == SIGTERM)
		it->end = (struct command_end){ 0 };
	return NULL;
}

static struct error *count_until_end(struct counting *it)
{
	if (it->request->interval_ns)
		return count_intervals(it);
	await_end(it, NEVER);
	if (it->stretches && (it->stop_requests || it->end.signal)) {
		tell(it, "run %" PRIu64 " was cut short, and is left out", it->stretches + 1);
		return NULL;
	}
	return take_counts(it);
}

static struct error *count_one_run(struct counting *it)
{
	struct launcher *launcher = it->request->launcher;

	counters_free(take(it->counters));
	TRY(launcher_hold(launcher, &it->command));
	TRY(counters_open_command(it->request->plan, it->command, &it->counters));
	it->taken_ns = clock_monotonic_ns();
	it->end = (struct command_end){ .exit_code = EXIT_INTERRUPTED };

	struct error *err = launcher_release(launcher);

	if (err)
		*it->status = launcher_failure_code(err);
	return err ? err : count_until_end(it);
}

static struct error *count_runs(struct counting *it)
{
	uint64_t failures = 0;
	int exit_code = EXIT_SUCCESS;

	for (uint64_t run = 0; run < it->request->runs && !it->stop_requests && !it->end.signal;
	     run++) {
		TRY(count_one_run(it));
		failures += it->end.exit_code != 0;
		exit_code = it->end.exit_code ? it->end.exit_code : exit_code;
	}
	if (it->command)
		tell(it, "the command, process %d, is still running", it->command);
	else if (it->end.signal)
		it->listener->command_killed(it->listener->context, &it->end);
	else if (failures && it->request->runs > 1)
		tell(it, "the command failed in %" PRIu64 " of the runs", failures);
	*it->status = exit_code;
	return NULL;
}

static struct error *count_target(struct counting *it)
{
	scoped(string_list) notes = { 0 };

	TRY(counters_open_target(it->request->plan, it->request->target, &it->counters, &notes));
	it->taken_ns = clock_monotonic_ns();
	vector_for_each(note, &notes)
		tell(it, "%s", *note);
	it->listener->started(it->listener->context);
	TRY(count_until_end(it));
	*it->status = EXIT_SUCCESS;
	return NULL;
}

struct error *count_loop_run(const struct count_request *request,
			     const struct count_listener *listener, int *status)
{
	scoped(counting) it = { .request = request, .listener = listener, .status = status };

	TRY(signal_watch_new(&it.signals));
	return request->launcher ? count_runs(&it) : count_target(&it);
}
