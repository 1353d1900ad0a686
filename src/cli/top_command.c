#include "common/capture_flags.h"
#include "common/focus_flag.h"
#include "common/option_values.h"
#include "common/query_flags.h"
#include "common/top_job.h"
#include "xperf/collect/recorder/live_sink.h"
#include "xperf/collect/runtime/node_files.h"
#include "xperf/collect/wall/event.h"
#include "xperf/present/tui/terminal.h"
#include "xperf/profile/store/reader.h"

/* Lower than record's, since top may be left running. Both are primes. */
#define RATE_WITH_STACKS 307
#define FLAT_RATE 997
#define HIGHEST_RATE 1000000000
#define DEFAULT_SPAN_NS (5 * NS_PER_SECOND)

extern const struct command top_command;

struct top_flags {
	struct event_options chosen;
	struct string_list focus;
	struct target_options target;
	const char *frequency;
	const char *last;
	const char *session_dir;
	const char *frames;
	const char *sampler;
	const char *memory_cap;
	int call_graph;
	int flat;
	int wall;
	int descendants;
	int jit;
	int inlines;
	int save;
};

static const char *const samplers[] = { "auto", "perf", "ptrace", NULL };

static void top_flags_clear(struct top_flags *flags)
{
	event_options_clear(&flags->chosen);
	string_list_clear(&flags->focus);
	target_options_clear(&flags->target);
}

static bool parse_flags(int argc, const char **argv, struct top_flags *flags,
			struct arguments *arguments, int *status)
{
	const struct poptOption table[] = {
		{ "pid", 'p', POPT_ARG_STRING, &flags->target.processes, OPTION_REPEATS,
		  "watch running processes, by id or name", "PIDS" },
		{ "system-wide", 's', POPT_ARG_NONE, &flags->target.system_wide, 0,
		  "watch the whole machine (the default)", NULL },
		{ "events", 'e', POPT_ARG_STRING, &flags->chosen.events, OPTION_REPEATS,
		  "sample these, each NAME[:COUNT[:MASK]] (cycles)", "LIST" },
		{ "frequency", 'F', POPT_ARG_STRING, &flags->frequency, 0,
		  "samples a second, for events with no count", "HZ" },
		{ "wall", 0, POPT_ARG_NONE, &flags->wall, 0, "show elapsed time, waits too", NULL },
		{ "callgraph", 'g', POPT_ARG_NONE, &flags->call_graph, 0,
		  "take call stacks, also with -s or --cgroup", NULL },
		{ "last", 0, POPT_ARG_STRING, &flags->last, 0, "show so much of the past (5s)",
		  "TIME" },
		{ "save", 0, POPT_ARG_NONE, &flags->save, 0, "save the profile at the end", NULL },
		{ "session-dir", 'd', POPT_ARG_STRING, &flags->session_dir, 0,
		  "where to save (" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "flat", 0, POPT_ARG_NONE, &flags->flat, 0, "take no call stacks", NULL },
		{ "descendants", 0, POPT_ARG_NONE, &flags->descendants, 0,
		  "with -p, also the children that exist already", NULL },
		{ "cgroup", 0, POPT_ARG_STRING, &flags->target.cgroup, 0,
		  "watch all that runs in a cgroup", "PATH" },
		FOCUS_OPTION(&flags->focus),
		FRAMES_OPTION(&flags->frames),
		{ "inline", 0, POPT_ARG_NONE, &flags->inlines, 0,
		  "show inlined functions as frames of their own", NULL },
		{ "jit", 0, POPT_ARG_NONE, &flags->jit, 0,
		  "have Node name its code, through NODE_OPTIONS", NULL },
		{ "sampler", 0, POPT_ARG_STRING, &flags->sampler, 0,
		  "perf, or ptrace where that is refused (auto)", "WHICH" },
		OPTION_CHOICES(samplers),
		{ "memory-cap", 0, POPT_ARG_STRING, &flags->memory_cap, 0,
		  "for the samples that are kept (256M)", "SIZE" },
		POPT_TABLEEND,
	};

	return arguments_parse(&top_command, table, argc, argv, arguments, status);
}

static struct error *check_flags(const struct top_flags *flags, bool has_command)
{
	if (flags->session_dir && !*flags->session_dir)
		return error_new("--session-dir cannot be empty");
	if (flags->descendants && !flags->target.processes.count)
		return error_new("--descendants needs -p");
	if (flags->jit && !has_command)
		return error_new("--jit sets the environment of a command, so it needs one to run");
	if (flags->flat && (flags->call_graph || flags->wall || flags->focus.count))
		return error_new("--flat cannot go with -g, --wall or --focus, which need stacks");
	if (flags->wall && (flags->target.system_wide || flags->target.cgroup))
		return error_set_remedy(
			error_new("--wall follows threads, not the whole machine or a cgroup"),
			"give a command, or -p with --descendants");
	return NULL;
}

static struct error *read_request(const struct top_flags *flags, struct top_request *request)
{
	struct recorder_options *recorder = &request->recorder;
	bool takes_cpus = flags->target.system_wide || flags->target.cgroup;
	bool has_stacks = flags->call_graph || flags->focus.count || (!flags->flat && !takes_cpus);
	int sampler = SAMPLER_AUTO;

	TRY(check_flags(flags, request->command));
	recorder->session_dir = flags->session_dir ?: DEFAULT_SESSION_DIR;
	recorder->events_typed = flags->chosen.events.count || flags->wall;
	recorder->unwind = has_stacks ? UNWIND_AUTO : UNWIND_NO_STACKS;
	recorder->frequency = has_stacks ? RATE_WITH_STACKS : FLAT_RATE;
	request->saves_at_end = flags->save;
	request->selection.focus = flags->focus;
	request->options.inlines = flags->inlines;
	TRY(option_frequency("-F", flags->frequency, HIGHEST_RATE, &recorder->frequency));
	TRY(option_size("--memory-cap", flags->memory_cap, 4 * MIB, 2048 * MIB,
			&recorder->memory_cap));
	TRY(option_choice("--sampler", flags->sampler, samplers, &sampler));
	TRY(option_frames(flags->frames, &request->frames));
	TRY(option_duration("--last", flags->last, &request->span_ns));
	recorder->sampler = sampler;
	recorder->native_frames_only = request->frames == FRAMES_NATIVE;
	if (request->span_ns < NS_PER_SECOND || request->span_ns > LONGEST_LIVE_SPAN_NS)
		return error_set_remedy(
			option_refusal("--last", flags->last),
			"give 1s to 60s; the key T also offers all since the start");
	return NULL;
}

static struct error *choose_events(struct top_flags *flags, struct recorder_options *recorder,
				   struct metric_list *metrics, struct string_list *notes)
{
	if (!recorder->events_typed)
		string_list_add(&flags->chosen.events, "cycles");
	TRY(select_events(&flags->chosen, METRIC_SAMPLED, false, recorder->events, metrics, notes));
	return flags->wall ? wall_event_add(recorder->events, recorder->frequency) : NULL;
}

static int run_top(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(top_flags) flags = { 0 };
	scoped(metric_list) metrics = { 0 };
	scoped(event_list) events = { 0 };
	scoped(target) target = { 0 };
	scoped(string_list) notes = { 0 };
	struct top_request request = { .recorder = { .events = &events,
						     .runs = 1,
						     .memory_cap = DEFAULT_MEMORY_CAP,
						     .separate_threads = true },
				       .span_ns = DEFAULT_SPAN_NS };
	int status;

	if (!parse_flags(argc, argv, &flags, &arguments, &status))
		return status;
	request.command = arguments.operand_count ? arguments.operands : NULL;
	request.recorder.target = request.command ? NULL : &target;
	flags.target.system_wide |=
		!request.command && !flags.target.processes.count && !flags.target.cgroup;

	struct error *err = read_request(&flags, &request)
				    ?: select_target(&flags.target, request.command, &target);

	if (err)
		return fail_usage(&top_command, err);
	err = terminal_check();
	if (err)
		return fail(top_suggest_record(err), EXIT_XPERF_FAILED);
	err = choose_events(&flags, &request.recorder, &metrics, &notes);
	if (err)
		return fail(err, EXIT_XPERF_FAILED);
	if (flags.descendants)
		target_add_descendants(&target);
	if (flags.jit)
		node_files_request(request.command);

	autofree char *subject =
		describe_subject(&flags.target, flags.descendants, &target, request.command);

	request.recorder.subject = subject;
	return top_job_run(&request, &notes);
}

const struct command top_command = {
	.name = "top",
	.summary = "Watch a command, running processes or the whole machine, live",
	.operands = "[COMMAND [ARGUMENT...]]",
	.example = "xperf top ./app        # ? lists the keys, and q quits\n"
		   "xperf top -p PID\n"
		   "sudo xperf top",
	.runs_command = true,
	.run = run_top,
};
