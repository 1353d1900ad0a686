#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/command.h"
#include "common/query_flags.h"
#include "common/record_messages.h"
#include "xperf/base/clock.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/host/limits.h"
#include "xperf/profile/store/reader.h"

#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

extern const struct command import_command;

struct progress {
	struct status_line line;
	uint64_t due_ns;
};

static void show_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
	struct progress *progress = context;
	uint64_t now_ns = clock_monotonic_ns();

	if (now_ns < progress->due_ns)
		return;
	progress->due_ns = now_ns + PROGRESS_INTERVAL_NS;
	if (total_bytes)
		status_line_draw(&progress->line,
				 "importing: %" PRIu64 " MiB of %" PRIu64 " (%" PRIu64 "%%)",
				 done_bytes / MIB, total_bytes / MIB,
				 100 * done_bytes / total_bytes);
	else
		status_line_draw(&progress->line, "importing: %" PRIu64 " MiB", done_bytes / MIB);
}

static void carry_on(int signal_number)
{
	(void)signal_number;
}

/* In `perf record -o - | xperf import -`, the first Ctrl-C is meant for perf. */
static void outlast_writer(void)
{
	struct sigaction once = { .sa_handler = carry_on, .sa_flags = SA_RESETHAND | SA_RESTART };
	struct stat status;

	if (fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
		sigaction(SIGINT, &once, NULL);
}

static char *find_cache_dir(void)
{
	const char *chosen = getenv("PERF_BUILDID_DIR");
	const char *home = getenv("HOME");

	return chosen ? xstrdup(chosen) : home ? xasprintf("%s/.debug", home) : NULL;
}

static int import(struct perf_import_options options)
{
	scoped(string_list) notes = { 0 };
	autofree char *cache_dir = find_cache_dir();
	struct progress progress = { .due_ns = clock_monotonic_ns() + PROGRESS_INTERVAL_NS };

	options.cache_dir = cache_dir;
	options.progress = show_progress;
	options.context = &progress;
	limit_raise(RLIMIT_NOFILE, 0); /* each mapped file is held open */
	if (strcmp(options.path, "-") == 0)
		outlast_writer();

	struct error *err = perf_import(&options, &notes);

	status_line_erase(&progress.line);
	print_notes(&notes);
	if (err)
		return fail(err, EXIT_FAILURE);
	print_recording_summary(options.session_dir, options.memory_cap / 2, NULL);
	return EXIT_SUCCESS;
}

static int run_import(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	struct perf_import_options options = { .session_dir = DEFAULT_SESSION_DIR,
					       .memory_cap = DEFAULT_MEMORY_CAP };
	scoped(search_flags) places = { 0 };
	struct file_search search = { 0 };
	int separate_threads = 0;
	int separate_cpus = 0;
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &options.session_dir, 0,
		  "where to keep it (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "separate-thread", 't', POPT_ARG_NONE, &separate_threads, 0,
		  "keep processes and threads apart", NULL },
		{ "separate-cpu", 'c', POPT_ARG_NONE, &separate_cpus, 0, "keep CPUs apart", NULL },
		{ "image-path", 'p', POPT_ARG_STRING, &places.image_paths, OPTION_REPEATS,
		  "look here for copies of the binaries", "DIRS" },
		{ "root", 'R', POPT_ARG_STRING, &places.root, 0,
		  "look for the binaries under this root", "DIR" },
		POPT_TABLEEND,
	};
	int status;

	if (!arguments_parse(&import_command, table, argc, argv, &arguments, &status))
		return status;
	if (arguments.operand_count > 1)
		return fail_usage(
			&import_command,
			error_set_remedy(error_new("more than one file was given"),
					 "import each into a directory of its own, with -d"));
	options.path = arguments.operand_count ? arguments.operands[0] : "perf.data";
	if (strcmp(options.path, "-") == 0 && isatty(STDIN_FILENO))
		return fail_usage(
			&import_command,
			error_set_remedy(error_new("standard input is a terminal"),
					 "run: perf record -o - COMMAND | xperf import -"));
	options.separate_threads = separate_threads;
	options.separate_cpus = separate_cpus;
	options.directories = &search.directories;
	options.root = places.root;

	struct error *err = search_flags_apply(&places, &search);

	status = err ? fail_usage(&import_command, err) : import(options);
	string_list_clear(&search.directories);
	return status;
}

const struct command import_command = {
	.name = "import",
	.summary = "Turn a perf.data file into a session",
	.operands = "[FILE]",
	.example = "xperf import perf.data && xperf report -l\n"
		   "perf record -g -o - ./prog | xperf import -",
	.run = run_import,
};
