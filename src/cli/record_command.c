#include <string.h>

#include "common/capture_flags.h"
#include "common/command.h"
#include "common/operf.h"
#include "common/option_values.h"
#include "common/record_job.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/collect/rings/buffer_plan.h"
#include "xperf/collect/runtime/node_files.h"
#include "xperf/collect/wall/event.h"
#include "xperf/profile/store/reader.h"

#define SHORTEST_ROTATION_NS (100 * NS_PER_MS)

enum {
	MOST_RUNS = 100000,
	HIGHEST_FREQUENCY = 1000000000,
	MOST_KEPT = 1000000
};

extern const struct command record_command;

struct record_options {
	struct event_options chosen;
	struct string_list verbose;
	struct target_options target;
	const char *session_dir;
	const char *vmlinux;
	const char *frequency;
	const char *unwind;
	const char *sampler;
	const char *frames;
	const char *stack_size;
	const char *buffer_size;
	const char *memory_cap;
	const char *repeat;
	const char *delay;
	const char *duration;
	const char *rotate;
	const char *keep;
	int call_graph;
	int wall;
	int jit;
	int descendants;
	int append;
	int separate_threads;
	int separate_cpus;
	int strict;
	int daemon;
	int lazy; /* operf's; there is no conversion to put off */
};

static const char *const unwind_methods[] = { "auto", "dwarf", "fp", NULL };
static const char *const frame_kinds[] = { "mixed", "native", NULL };
static const char *const samplers[] = { "auto", "perf", "ptrace", NULL };
static const char *const verbose_topics[] = { "debug", "record", "convert", "misc",
					      "sfile", "arcs",	 "all",	    NULL };

static void record_options_clear(struct record_options *options)
{
	event_options_clear(&options->chosen);
	string_list_clear(&options->verbose);
	target_options_clear(&options->target);
}

static bool parse_options(int argc, const char **argv, struct record_options *options,
			  struct arguments *arguments, int *status)
{
	const struct poptOption table[] = {
		{ "events", 'e', POPT_ARG_STRING, &options->chosen.events, OPTION_REPEATS,
		  "sample these, each NAME[:COUNT[:MASK]] (cycles)", "LIST" },
		{ "event", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &options->chosen.events,
		  OPTION_REPEATS, NULL, NULL },
		{ "metric", 0, POPT_ARG_STRING, &options->chosen.metrics, OPTION_REPEATS,
		  "sample for ipc, topdown... or 'NAME=FORMULA'", "METRIC" },
		EVENT_FILES_OPTION(&options->chosen.files),
		{ "frequency", 'F', POPT_ARG_STRING, &options->frequency, 0,
		  "samples a second, for events with no count", "HZ" },
		{ "callgraph", 'g', POPT_ARG_NONE, &options->call_graph, 0,
		  "record whole call stacks", NULL },
		{ "wall", 0, POPT_ARG_NONE, &options->wall, 0,
		  "record elapsed time, waits too; implies -g", NULL },
		{ "pid", 'p', POPT_ARG_STRING, &options->target.processes, OPTION_REPEATS,
		  "record running processes, by id or name", "PIDS" },
		{ "descendants", 0, POPT_ARG_NONE, &options->descendants, 0,
		  "with -p, also the children that exist already", NULL },
		{ "system-wide", 's', POPT_ARG_NONE, &options->target.system_wide, 0,
		  "record the whole machine", NULL },
		{ "cgroup", 0, POPT_ARG_STRING, &options->target.cgroup, 0,
		  "record all that runs in a cgroup", "PATH" },
		{ "session-dir", 'd', POPT_ARG_STRING, &options->session_dir, 0,
		  "keep the profile here (" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "append", 'a', POPT_ARG_NONE, &options->append, 0, "add to the current session",
		  NULL },
		{ "separate-thread", 't', POPT_ARG_NONE, &options->separate_threads, 0,
		  "keep each thread's samples apart", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &options->separate_cpus, 0,
		  "keep each CPU's samples apart", NULL },
		{ "repeat", 0, POPT_ARG_STRING, &options->repeat, 0,
		  "run the command N times, and add up", "N" },
		{ "delay", 0, POPT_ARG_STRING, &options->delay, 0, "wait this long before sampling",
		  "TIME" },
		{ "duration", 0, POPT_ARG_STRING, &options->duration, 0,
		  "stop after sampling this long", "TIME" },
		{ "daemon", 0, POPT_ARG_NONE, &options->daemon, 0,
		  "go into the background once sampling has begun", NULL },
		{ "rotate", 0, POPT_ARG_STRING, &options->rotate, 0,
		  "begin a new session this often", "TIME" },
		{ "keep", 0, POPT_ARG_STRING, &options->keep, 0,
		  "keep only the last N rotated sessions", "N" },
		{ "unwind", 0, POPT_ARG_STRING, &options->unwind, 0,
		  "auto, dwarf or fp; implies -g", "HOW" },
		OPTION_CHOICES(unwind_methods),
		{ "stack-size", 0, POPT_ARG_STRING, &options->stack_size, 0,
		  "stack to copy for each sample (32K); implies -g", "SIZE" },
		{ "frames", 0, POPT_ARG_STRING, &options->frames, 0,
		  "native reads no Python or Java frames (mixed)", "WHICH" },
		OPTION_CHOICES(frame_kinds),
		{ "jit", 0, POPT_ARG_NONE, &options->jit, 0,
		  "have Node name its code, through NODE_OPTIONS", NULL },
		{ "vmlinux", 'k', POPT_ARG_STRING, &options->vmlinux, 0,
		  "the kernel's file, for its lines and code", "FILE" },
		{ "sampler", 0, POPT_ARG_STRING, &options->sampler, 0,
		  "perf, or ptrace where that is refused (auto)", "WHICH" },
		OPTION_CHOICES(samplers),
		{ "strict", 0, POPT_ARG_NONE, &options->strict, 0,
		  "fail rather than use the timer, or ptrace", NULL },
		{ "buffer-size", 0, POPT_ARG_STRING, &options->buffer_size, 0, "of each CPU's ring",
		  "SIZE" },
		{ "memory-cap", 0, POPT_ARG_STRING, &options->memory_cap, 0,
		  "for the recorder's tables and backlog (256M)", "SIZE" },
		{ "verbose", 'V', POPT_ARG_STRING, &options->verbose, OPTION_MAY_STAND_ALONE,
		  "say how each event is encoded; LIST is optional", "LIST" },
		OPTION_CHOICES(verbose_topics),
		{ "lazy-conversion", 'l', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, &options->lazy,
		  0, NULL, NULL },
		POPT_TABLEEND,
	};

	return arguments_parse(&record_command, table, argc, argv, arguments, status);
}

static struct error *read_stack_options(const struct record_options *options,
					struct recorder_options *recorder)
{
	int method = 0;
	int frames = 0;

	TRY(option_choice("--unwind", options->unwind, unwind_methods, &method));
	TRY(option_choice("--frames", options->frames, frame_kinds, &frames));
	recorder->native_frames_only = frames;
	TRY(option_size("--stack-size", options->stack_size, KIB, LARGEST_STACK_COPY,
			&recorder->stack_copy_bytes));
	recorder->stack_copy_bytes = roundup(recorder->stack_copy_bytes, sizeof(uint64_t));
	if (options->call_graph || options->wall || options->unwind || options->stack_size)
		recorder->unwind = UNWIND_AUTO + method;
	if (options->stack_size && recorder->unwind == UNWIND_FRAME_POINTER)
		return error_new("--unwind=fp copies no stack, so it takes no --stack-size");
	return NULL;
}

static struct error *read_times(const struct record_options *options,
				struct record_request *request)
{
	struct recorder_options *recorder = &request->job.recorder;

	TRY(option_number("--repeat", options->repeat, 1, MOST_RUNS, &recorder->runs));
	TRY(option_duration("--delay", options->delay, &request->job.delay_ns));
	TRY(option_duration("--duration", options->duration, &request->job.duration_ns));
	TRY(option_duration("--rotate", options->rotate, &recorder->rotate_ns));
	TRY(option_number("--keep", options->keep, 1, MOST_KEPT, &recorder->keep));
	if (options->duration && !request->job.duration_ns)
		return error_set_remedy(option_refusal("--duration", options->duration),
					"give a time above zero, or leave it out for no limit");
	if (options->rotate && recorder->rotate_ns < SHORTEST_ROTATION_NS)
		return error_set_remedy(option_refusal("--rotate", options->rotate),
					"give 100ms or more");
	if (options->keep && !options->rotate)
		return error_new("--keep needs --rotate");
	if (options->repeat && !request->job.command)
		return error_new("--repeat needs a command to run");
	if (options->repeat &&
	    (options->delay || options->duration || options->rotate || options->daemon))
		return error_new(
			"--repeat cannot be used with --delay, --duration, --rotate or --daemon");
	recorder->start_paused = request->job.delay_ns;
	return NULL;
}

static struct error *read_request(const struct record_options *options,
				  struct record_request *request)
{
	struct recorder_options *recorder = &request->job.recorder;
	unsigned topics = 0; /* all mean the same */
	int sampler = SAMPLER_AUTO;

	recorder->session_dir = options->session_dir ? options->session_dir : DEFAULT_SESSION_DIR;
	recorder->events_typed =
		options->chosen.events.count || options->chosen.metrics.count || options->wall;
	recorder->strict = options->strict;
	recorder->append = options->append;
	recorder->separate_threads = options->separate_threads;
	recorder->separate_cpus = options->separate_cpus;
	request->daemon = options->daemon;
	if (!*recorder->session_dir)
		return error_new("--session-dir cannot be empty");
	if (options->descendants && !options->target.processes.count)
		return error_new("--descendants needs -p");
	if (options->jit && (!request->job.command || options->target.processes.count))
		return error_set_remedy(
			error_new(
				"--jit sets the environment of a command, so it needs one to run"),
			"for -p, start node with " NODE_NAMING_FLAGS ", and leave out --jit");
	if (options->wall && (options->target.system_wide || options->target.cgroup))
		return error_set_remedy(
			error_new("--wall follows threads, not the whole machine or a cgroup"),
			"give a command, or -p with --descendants");
	TRY(option_frequency("-F", options->frequency, HIGHEST_FREQUENCY, &recorder->frequency));
	TRY(option_size("--buffer-size", options->buffer_size, 4 * KIB, 1024 * MIB,
			&recorder->ring_bytes));
	TRY(option_size("--memory-cap", options->memory_cap, 4 * MIB, 2048 * MIB,
			&recorder->memory_cap));
	TRY(option_choice_set("--verbose", &options->verbose, verbose_topics, &topics));
	TRY(option_choice("--sampler", options->sampler, samplers, &sampler));
	recorder->sampler = sampler;
	TRY(read_stack_options(options, recorder));
	return read_times(options, request);
}

static struct error *choose_events(struct record_options *options, bool as_operf,
				   struct recorder_options *recorder, struct metric_list *metrics,
				   struct string_list *notes)
{
	if (!recorder->events_typed && as_operf && !options->frequency) {
		TRY(operf_add_default_event(recorder->unwind != UNWIND_NO_STACKS,
					    &options->chosen.events));
		recorder->events_typed = true;
	}
	if (!options->chosen.events.count && !options->chosen.metrics.count && !options->wall)
		string_list_add(&options->chosen.events, "cycles");
	TRY(select_events(&options->chosen, METRIC_SAMPLED, as_operf, recorder->events, metrics,
			  notes));
	if (options->wall)
		TRY(wall_event_add(recorder->events, recorder->frequency));
	if (options->verbose.count)
		note_encodings(recorder->events, notes);
	return NULL;
}

static int run(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(record_options) options = { 0 };
	scoped(metric_list) metrics = { 0 };
	scoped(event_list) events = { 0 };
	scoped(target) target = { 0 };
	scoped(string_list) notes = { 0 };
	autofree char *vmlinux = NULL;
	struct record_request request = {
		.job.recorder = { .events = &events, .runs = 1, .memory_cap = DEFAULT_MEMORY_CAP }
	};
	int status;

	if (!parse_options(argc, argv, &options, &arguments, &status))
		return status;
	if (arguments.operand_count)
		request.job.command = arguments.operands;
	else
		request.job.recorder.target = &target;

	bool as_operf = arguments.as_oprofile;
	struct error *err = read_request(&options, &request);

	if (!err)
		err = select_target(&options.target, request.job.command, &target);
	if (err && as_operf && error_errno(err))
		return fail(err, operf_failure_code(err));
	if (err)
		return fail_usage(&record_command, err);
	if (options.descendants)
		target_add_descendants(&target);
	if (as_operf)
		err = operf_check_directory(options.session_dir);
	if (!err && options.append)
		err = operf_check_append(request.job.recorder.session_dir);
	if (!err)
		err = choose_events(&options, as_operf, &request.job.recorder, &metrics, &notes);
	if (!err && options.vmlinux)
		err = operf_check_vmlinux(options.vmlinux, &vmlinux, &notes);
	if (err)
		return fail(err, as_operf ? EXIT_FAILURE : EXIT_XPERF_FAILED);

	autofree char *subject = describe_subject(&options.target, options.descendants, &target,
						  request.job.command);

	request.job.recorder.subject = subject;
	request.job.recorder.vmlinux = vmlinux;
	request.as_operf = as_operf;
	if (options.jit)
		node_files_request(request.job.command);
	return record_job_run(&request, &notes);
}

static const char *const operf_options[] = {
	"events",	"pid",	       "system-wide", "callgraph",	 "separate-thread",
	"separate-cpu", "session-dir", "append",      "lazy-conversion", "vmlinux",
	"verbose",	"version",     "help",	      "usage",		 NULL
};

const struct command record_command = {
	.name = "record",
	.oprofile_name = "operf",
	.summary = "Sample a command, running processes or the whole machine",
	.operands = "[COMMAND [ARGUMENT...]]",
	.example = "xperf record ./app\n"
		   "xperf record --wall ./app\n"
		   "xperf record -g --duration 10 -p PID",
	.runs_command = true,
	.abbreviated_first = operf_options,
	.run = run,
};
