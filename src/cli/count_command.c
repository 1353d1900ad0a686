#include <string.h>

#include "common/capture_flags.h"
#include "common/command.h"
#include "common/count_job.h"
#include "common/option_values.h"
#include "xperf/base/text.h"
#include "xperf/events/listing.h"

#define OCOUNT_STEP_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_MS (UINT64_C(365) * 24 * 60 * 60 * 1000)

enum {
	MOST_RUNS = 1000000
};

enum format {
	FORMAT_TEXT,
	FORMAT_TSV,
	FORMAT_JSON
};

static const char *const formats[] = { "text", "tsv", "json", NULL };

extern const struct command count_command;

struct count_options {
	struct event_options chosen;
	struct target_options target;
	const char *interval;
	const char *repeat;
	const char *format;
	const char *output;
	const char *session_dir; /* accepted by every command; counting stores nothing */
	int separate_threads;
	int separate_cpus;
	int brief;
	int strict;
	int verbose;
};

static void count_options_clear(struct count_options *options)
{
	event_options_clear(&options->chosen);
	target_options_clear(&options->target);
}

static void count_job_clear(struct count_job *job)
{
	launcher_free(job->launcher);
	counting_plan_clear(&job->plan);
	metric_list_clear(&job->metrics);
	target_clear(&job->target);
	output_file_clear(&job->output);
}

static bool parse_options(int argc, const char **argv, struct count_options *options,
			  struct arguments *arguments, int *status)
{
	const struct poptOption table[] = {
		{ "events", 'e', POPT_ARG_STRING, &options->chosen.events, OPTION_REPEATS,
		  "count these, each NAME[:MASK[:KERNEL[:USER]]]", "LIST" },
		{ "event", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &options->chosen.events,
		  OPTION_REPEATS, NULL, NULL },
		{ "metric", 0, POPT_ARG_STRING, &options->chosen.metrics, OPTION_REPEATS,
		  "compute ipc, topdown... or 'NAME=FORMULA'", "METRIC" },
		EVENT_FILES_OPTION(&options->chosen.files),
		{ "process-list", 'p', POPT_ARG_STRING, &options->target.processes, OPTION_REPEATS,
		  "count running processes, and what they start", "PIDS" },
		{ "pid", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &options->target.processes,
		  OPTION_REPEATS, NULL, NULL },
		{ "thread-list", 'r', POPT_ARG_STRING, &options->target.threads, OPTION_REPEATS,
		  "count just these running threads", "TIDS" },
		{ "system-wide", 's', POPT_ARG_NONE, &options->target.system_wide, 0,
		  "count the whole machine", NULL },
		{ "cpu-list", 'C', POPT_ARG_STRING, &options->target.cpus, 0,
		  "count all that runs on these, such as 0,2-5", "CPUS" },
		{ "cgroup", 0, POPT_ARG_STRING, &options->target.cgroup, 0,
		  "count all that runs in a cgroup", "PATH" },
		{ "separate-thread", 't', POPT_ARG_NONE, &options->separate_threads, 0,
		  "with -p or -r, show each thread", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &options->separate_cpus, 0,
		  "with -s, -C or --cgroup, show each CPU", NULL },
		{ "time-interval", 'i', POPT_ARG_STRING, &options->interval, 0,
		  "print every MS milliseconds, at most N times", "MS[:N]" },
		{ "repeat", 0, POPT_ARG_STRING, &options->repeat, 0,
		  "run the command N times; show mean and spread", "N" },
		{ "strict", 0, POPT_ARG_NONE, &options->strict, 0,
		  "fail rather than count the timer for cycles", NULL },
		{ "brief-format", 'b', POPT_ARG_NONE, &options->brief, 0,
		  "print comma-separated values", NULL },
		{ "format", 0, POPT_ARG_STRING, &options->format, 0, "text, tsv or json",
		  "FORMAT" },
		OPTION_CHOICES(formats),
		{ "output-file", 'f', POPT_ARG_STRING, &options->output, 0,
		  "write the counts here, not to standard output", "FILE" },
		{ NULL, 'o', POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &options->output, 0, NULL,
		  "FILE" },
		{ "verbose", 'V', POPT_ARG_NONE, &options->verbose, 0,
		  "say how each event is encoded", NULL },
		{ "session-dir", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN,
		  &options->session_dir, 0, NULL, NULL },
		POPT_TABLEEND,
	};

	return arguments_parse(&count_command, table, argc, argv, arguments, status);
}

static struct error *parse_interval(const char *text, struct count_job *job)
{
	autofree char *copy = xstrdup(text);
	char *limit = copy;
	const char *length = strsep(&limit, ":");
	uint64_t *interval_ns = &job->heading.interval_ns;
	uint64_t length_ms;

	/* "5m" is minutes, not five million. */
	if (!strpbrk(length, "mM") && text_to_count(length, &length_ms))
		*interval_ns = length_ms <= LONGEST_INTERVAL_MS ? length_ms * NS_PER_MS : 0;
	else if (!length[strspn(length, "0123456789. ")] || !text_to_duration(length, interval_ns))
		*interval_ns = 0;
	if (*interval_ns < NS_PER_MS || *interval_ns > LONGEST_INTERVAL_MS * NS_PER_MS ||
	    (limit && (!text_to_count(limit, &job->interval_limit) || !job->interval_limit)))
		return error_set_remedy(option_refusal("--time-interval", text),
					"give whole milliseconds, from 1 up to a year, and perhaps "
					"a number of intervals: 100, or 100:5");
	if (job->as_ocount)
		*interval_ns = MAX((*interval_ns + OCOUNT_STEP_NS / 2) / OCOUNT_STEP_NS, 1) *
			       OCOUNT_STEP_NS;
	return NULL;
}

static struct error *choose_layout(const struct count_options *options, struct count_job *job)
{
	bool has_tasks = job->target.pids.count > 0;
	int format = FORMAT_TEXT;

	TRY(option_choice("--format", options->format, formats, &format));
	if (format != FORMAT_TEXT && options->brief)
		return error_new("-b and --format=%s cannot be used together", formats[format]);
	if (options->separate_threads && !has_tasks)
		return error_new("--separate-thread needs -p or -r");
	if (options->separate_cpus && (has_tasks || job->launcher))
		return error_new("--separate-cpu needs -s, -C or --cgroup");
	job->render = options->brief ? render_counts_brief : render_counts_text;
	if (format != FORMAT_TEXT)
		job->render = format == FORMAT_TSV ? render_counts_tsv : render_counts_json;
	if (options->separate_threads || options->separate_cpus)
		job->split = has_tasks ? SPLIT_BY_THREAD : SPLIT_BY_CPU;
	return NULL;
}

static const char *subject_of(const struct target *target)
{
	if (target->kind == TARGET_CPUS)
		return target->cpus.count ? "the specified CPU(s)" : "the whole system";
	if (target->kind == TARGET_CGROUP)
		return "the specified cgroup";
	return target->kind == TARGET_THREADS ? "the specified thread(s)"
					      : "the specified process(es)";
}

static struct error *read_request(const struct count_options *options,
				  const struct arguments *arguments, struct count_job *job)
{
	bool has_command = arguments->operand_count > 0;

	job->as_ocount = arguments->as_oprofile;
	job->heading.without_ratios = job->as_ocount;
	TRY(option_number("--repeat", options->repeat, 1, MOST_RUNS, &job->runs));
	if (options->interval)
		TRY(parse_interval(options->interval, job));
	if (options->repeat && options->interval)
		return error_new("--repeat and --time-interval cannot be used together");
	if (options->repeat && !has_command)
		return error_new("--repeat needs a command to run");
	if (options->target.threads.count && has_command)
		return error_set_remedy(error_new("-r and a command cannot be used together"),
					"-r names threads; to run a command again, use --repeat");
	TRY(select_target(&options->target, has_command, &job->target));
	if (has_command)
		TRY(launcher_new(arguments->operands, job->runs, &job->launcher));
	job->heading.subject =
		has_command ? launcher_program(job->launcher) : subject_of(&job->target);
	return choose_layout(options, job);
}

static struct error *add_cycle_event(struct string_list *texts)
{
	owned(event_catalog) catalog = NULL;

	TRY(event_catalog_new(NULL, &catalog));
	string_list_add(texts, "%s", event_catalog_cpu(catalog).cycles);
	return NULL;
}

static struct error *check_split(const struct count_job *job)
{
	vector_for_each(event, &job->plan.events)
		if (event->cpumask.count && job->split != SPLIT_NONE)
			return error_set_remedy(
				error_set_cause(error_new("cannot split %s by thread or CPU",
							  event->requested),
						"it counts for a whole package"),
				"leave out -t and -c, or count it in another run");
	return NULL;
}

static struct error *prepare(struct count_options *options, struct count_job *job)
{
	scoped(string_list) notes = { 0 };

	if (job->as_ocount && !options->chosen.events.count)
		TRY(add_cycle_event(&options->chosen.events));
	TRY(select_events(&options->chosen, METRIC_COUNTED, job->as_ocount, &job->plan.events,
			  &job->metrics, &notes));
	TRY(check_split(job));
	TRY(counting_plan_negotiate(&job->plan, target_takes_whole_cpus(&job->target),
				    options->strict, &notes));
	if (job->launcher)
		launcher_add_notes(job->launcher, &notes);
	else
		target_note_children(&job->target, &notes);
	if (options->verbose)
		note_encodings(&job->plan.events, &notes);
	print_notes(&notes);
	return output_file_open(options->output, &job->output);
}

static int run(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(count_options) options = { 0 };
	scoped(count_job) job = { .runs = 1 };
	int status;

	if (!parse_options(argc, argv, &options, &arguments, &status))
		return status;

	struct error *err = read_request(&options, &arguments, &job);

	if (err)
		return fail_usage(&count_command, err);
	err = prepare(&options, &job);
	if (err)
		return fail(err, job.as_ocount ? EXIT_FAILURE : EXIT_XPERF_FAILED);
	return count_job_run(&job);
}

static const char *const ocount_options[] = { "events",	      "process-list",  "thread-list",
					      "system-wide",  "cpu-list",      "separate-thread",
					      "separate-cpu", "time-interval", "brief-format",
					      "output-file",  "verbose",       "version",
					      "help",	      "usage",	       NULL };

const struct command count_command = {
	.name = "count",
	.oprofile_name = "ocount",
	.summary = "Count events exactly, without sampling",
	.operands = "[COMMAND [ARGUMENT...]]",
	.example = "xperf count ./app\n"
		   "xperf count -e cycles,instructions --repeat 20 ./app\n"
		   "xperf count --metric topdown ./app\n"
		   "xperf count -i 1000 -p PID",
	.runs_command = true,
	.abbreviated_first = ocount_options,
	.run = run,
};
