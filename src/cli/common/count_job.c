#include "count_job.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "command.h"
#include "record_messages.h"
#include "xperf/base/clock.h"
#include "xperf/collect/target/signals.h"

#define TARGET_CHECK_NS (50 * NS_PER_MS)
#define NEVER UINT64_MAX

enum {
	EXIT_INTERRUPTED = 128 + SIGINT
};

struct counting {
	struct count_job *job;
	struct signal_watch *signals;
	struct count_table table;
	unsigned stop_requests;
	int status;
	bool has_printed;
	int write_errno;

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
	count_table_clear(&it->table);
	signal_watch_free(it->signals);
}

static struct error *take_counts(struct counting *it)
{
	uint64_t now_ns = clock_monotonic_ns();

	for (size_t place = 0; place < counters_place_count(it->counters); place++) {
		struct reading readings[EVENT_LIMIT];

		TRY(counters_take(it->counters, place, readings));
		count_table_add(&it->table, counters_place_id(it->counters, place), readings);
	}
	count_table_end_run(&it->table, now_ns - it->taken_ns);
	it->taken_ns = now_ns;
	return NULL;
}

static void print_counts(struct counting *it)
{
	struct count_job *job = it->job;
	FILE *out = job->output.stream;

	job->heading.unix_ns = clock_read_ns(CLOCK_REALTIME);
	job->render(out, &it->table, &job->heading);
	if (fflush(out) != 0 || ferror(out))
		it->write_errno = errno;
	else
		output_file_publish(&job->output);
	it->has_printed = true;
	count_table_clear(&it->table);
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
	if (it->job->launcher) {
		if (launcher_reap(it->job->launcher, &it->end))
			it->command = 0;
		return !it->command || it->stop_requests > 1;
	}
	if (it->stop_requests || clock_monotonic_ns() < it->next_check_ns)
		return it->stop_requests > 0;
	it->next_check_ns = clock_monotonic_ns() + TARGET_CHECK_NS;
	return target_has_ended(&it->job->target);
}

/* False if the deadline came first. */
static bool await_end(struct counting *it, uint64_t deadline_ns)
{
	bool checks_target = it->job->target.pids.count > 0;

	do {
		sleep_until(it, MIN(deadline_ns, checks_target ? it->next_check_ns : NEVER));
		if (run_is_over(it))
			return true;
	} while (clock_monotonic_ns() < deadline_ns);
	return false;
}

static struct error *count_intervals(struct counting *it)
{
	const struct count_job *job = it->job;
	uint64_t interval_ns = job->heading.interval_ns;
	uint64_t start_ns = it->taken_ns;
	uint64_t printed = 0;
	bool over;

	do {
		/* An interval that we slept through joins the next, so that none drifts. */
		uint64_t passed = (it->taken_ns - start_ns) / interval_ns;

		over = await_end(it, start_ns + (passed + 1) * interval_ns);
		TRY(take_counts(it));
		print_counts(it);
	} while (!over && !it->write_errno && ++printed != job->interval_limit);
	if (over || !it->command)
		return NULL;

	bool limit_reached = printed && printed == job->interval_limit;

	if (limit_reached) {
		print_note("that was the last interval: ending the command");
		kill(it->command, SIGTERM);
	}
	await_end(it, NEVER);
	if (limit_reached && it->end.signal == SIGTERM)
		it->end = (struct command_end){ 0 };
	return NULL;
}

static struct error *count_until_end(struct counting *it)
{
	if (it->job->heading.interval_ns)
		return count_intervals(it);
	await_end(it, NEVER);
	if (it->table.runs && (it->stop_requests || it->end.signal)) {
		print_note("run %" PRIu64 " was cut short, and is left out", it->table.runs + 1);
		return NULL;
	}
	return take_counts(it);
}

static struct error *count_one_run(struct counting *it)
{
	struct launcher *launcher = it->job->launcher;

	counters_free(take(it->counters));
	TRY(launcher_hold(launcher, &it->command));
	TRY(counters_open_command(&it->job->plan, it->command, &it->counters));
	it->taken_ns = clock_monotonic_ns();
	it->end = (struct command_end){ .exit_code = EXIT_INTERRUPTED };

	struct error *err = launcher_release(launcher);

	if (err)
		it->status = launcher_failure_code(err);
	return err ? err : count_until_end(it);
}

static struct error *count_runs(struct counting *it)
{
	uint64_t failures = 0;
	int exit_code = EXIT_SUCCESS;

	for (uint64_t run = 0; run < it->job->runs && !it->stop_requests && !it->end.signal;
	     run++) {
		TRY(count_one_run(it));
		failures += it->end.exit_code != 0;
		exit_code = it->end.exit_code ? it->end.exit_code : exit_code;
	}
	if (it->command)
		print_note("the command, process %d, is still running", it->command);
	else if (it->end.signal)
		print_command_end(&it->end);
	else if (failures && it->job->runs > 1)
		print_note("the command failed in %" PRIu64 " of the runs", failures);
	it->status = exit_code;
	return NULL;
}

static struct error *count_target(struct counting *it)
{
	scoped(string_list) notes = { 0 };

	TRY(counters_open_target(&it->job->plan, &it->job->target, &it->counters, &notes));
	it->taken_ns = clock_monotonic_ns();
	print_notes(&notes);
	if (it->job->as_ocount)
		print_stop_hint("counting");
	else if (!it->job->interval_limit)
		print_note("counting; press Ctrl-C or run 'kill -INT %d' to stop", getpid());
	TRY(count_until_end(it));
	it->status = EXIT_SUCCESS;
	return NULL;
}

int count_job_run(struct count_job *job)
{
	scoped(counting) it = {
		.job = job,
		.table = { .events = &job->plan.events,
			   .split = job->split,
			   .whole_cpus = job->target.kind == TARGET_CPUS },
		.status = EXIT_XPERF_FAILED,
	};
	struct error *err = signal_watch_new(&it.signals);

	if (!err)
		err = job->launcher ? count_runs(&it) : count_target(&it);
	if (it.table.runs)
		print_counts(&it);
	errno = it.write_errno; /* a stream remembers that it failed, but not why */

	bool is_written = !it.has_printed || output_file_finish(&job->output) == EXIT_SUCCESS;

	if (job->as_ocount)
		it.status = is_written && !err ? EXIT_SUCCESS : EXIT_FAILURE;
	else if (!is_written)
		it.status = EXIT_XPERF_FAILED;
	return err ? fail(err, it.status) : it.status;
}
