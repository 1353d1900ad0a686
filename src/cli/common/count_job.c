#include "count_job.h"

#include <errno.h>
#include <unistd.h>

#include "command.h"
#include "record_messages.h"
#include "xperf/base/clock.h"
#include "xperf/collect/pmu/count_loop.h"

struct printer {
	struct count_job *job;
	struct count_table table;
	bool has_printed;
	int write_errno;
};

static void print_counts(struct printer *it)
{
	struct count_job *job = it->job;
	FILE *out = job->output.stream;

	job->heading.unix_ns = clock_read_ns(CLOCK_REALTIME);
	job->heading.is_continued = it->has_printed;
	job->render(out, &it->table, &job->heading);
	if (fflush(out) != 0 || ferror(out))
		it->write_errno = errno;
	else
		output_file_publish(&job->output);
	it->has_printed = true;
	count_table_clear(&it->table);
}

static void tell(void *context, const char *note)
{
	(void)context;
	print_note("%s", note);
}

static void started(void *context)
{
	const struct count_job *job = ((struct printer *)context)->job;

	if (job->as_ocount)
		print_stop_hint("counting");
	else if (!job->interval_limit)
		print_note("counting; press Ctrl-C or run 'kill -INT %d' to stop", getpid());
}

static void add(void *context, int place_id, const struct reading *readings)
{
	count_table_add(&((struct printer *)context)->table, place_id, readings);
}

static bool end_stretch(void *context, uint64_t elapsed_ns)
{
	struct printer *it = context;

	count_table_end_run(&it->table, elapsed_ns);
	if (it->job->heading.interval_ns)
		print_counts(it);
	return !it->write_errno;
}

static void command_killed(void *context, const struct command_end *end)
{
	(void)context;
	print_command_end(end);
}

int count_job_run(struct count_job *job)
{
	struct printer it = { .job = job,
			      .table = count_table_begin(&job->plan.events, job->split,
							 job->target.kind == TARGET_CPUS) };
	struct count_request request = { .plan = &job->plan,
					 .launcher = job->launcher,
					 .target = &job->target,
					 .runs = job->runs,
					 .interval_ns = job->heading.interval_ns,
					 .interval_limit = job->interval_limit };
	struct count_listener listener = { &it, tell, started, add, end_stretch, command_killed };
	int status = EXIT_XPERF_FAILED;
	struct error *err = count_loop_run(&request, &listener, &status);

	if (it.table.runs)
		print_counts(&it);
	count_table_clear(&it.table);
	errno = it.write_errno; /* a stream remembers that it failed, but not why */

	bool is_written = !it.has_printed || output_file_finish(&job->output) == EXIT_SUCCESS;

	if (job->as_ocount)
		status = is_written && !err ? EXIT_SUCCESS : EXIT_FAILURE;
	else if (!is_written)
		status = EXIT_XPERF_FAILED;
	return err ? fail(err, status) : status;
}
