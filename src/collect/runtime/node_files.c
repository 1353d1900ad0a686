/* Node writes a perf map in /tmp, and a jitdump and a log for each thread in its working directory;
 * NODE_OPTIONS cannot move them. A file is removed only if all this is known: the process has our
 * mark in its environment, it runs V8, and it was given no flag but ours that asks for the file. */
#include "xperf/collect/runtime/node_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "xperf/base/clock.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/collect/runtime/runtime.h"
#include "xperf/collect/track/mapped_file.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

/* The jitdump adds lines and times, but only the map is written at once and survives a signal. */
#define OUR_FLAGS NODE_NAMING_FLAGS " --perf-prof"
#define OPTIONS "NODE_OPTIONS"
#define MARK "XPERF_JIT" /* "PID.TIME.HASH": the recorder, and its command's hash */
#define ENVIRONMENT_LIMIT (4 * MIB)
#define FILE_TIME_SLACK_NS (2 * NS_PER_SECOND)

enum provenance {
	PROVENANCE_UNSEEN, /* a forked child, which writes no files */
	PROVENANCE_UNKNOWN, /* it ended before its environment could be read */
	PROVENANCE_OTHER,
	PROVENANCE_OURS,
};

struct node_files {
	uint32_t pid;
	enum provenance provenance;
	bool keeps_map, keeps_dump, keeps_logs;
	bool is_v8;
	struct string_list directories; /* its working directories, as far as they were seen */
};

void node_files_request(const char *const *command)
{
	const char *before = getenv(OPTIONS);
	autofree char *line = text_command_line(command);
	autofree char *options = xasprintf("%s%s" OUR_FLAGS, before ?: "", before ? " " : "");
	autofree char *mark = xasprintf("%d.%" PRIu64 ".%" PRIx64, (int)getpid(),
					clock_read_ns(CLOCK_REALTIME), (uint64_t)hash_text(line));

	if (setenv(OPTIONS, options, true) != 0 || setenv(MARK, mark, true) != 0)
		die_out_of_memory();
}

/* Node's own file is mapped well before any generated code, which leaves more time to look at a
 * process that is short. */
static bool recognises(const struct new_mapping *mapping)
{
	const char *name = path_base_name(mapping->mmap->path);

	return (mapping->image->kind == IMAGE_GENERATED || strcmp(name, "node") == 0 ||
		text_starts_with(name, "libnode.so")) &&
	       getenv(MARK);
}

static void *open_files(const struct runtime_process *in)
{
	struct node_files *files = xcalloc(1, sizeof(*files));

	files->pid = in->process->pid;
	if (!in->resolver->live || !pseudo_has_our_pids())
		files->provenance = PROVENANCE_OTHER;
	return files;
}

/* `environment` ends in a NUL. */
static const char *find_variable(const struct buffer *environment, const char *start)
{
	for (struct cursor rest = cursor_over(environment->bytes, environment->size, ORDER_HOST);
	     rest.left;) {
		const char *entry = cursor_string(&rest);

		if (entry && text_starts_with(entry, start))
			return entry + strlen(start);
	}
	return NULL;
}

static void judge_flags(struct node_files *files, const char *options, const char *command)
{
	const char *ours = options ? strstr(options, OUR_FLAGS) : NULL;

	files->provenance = ours ? PROVENANCE_OURS : PROVENANCE_OTHER;
	if (!ours)
		return;

	autofree char *theirs = xasprintf("%.*s %s %s ", (int)(ours - options), options,
					  ours + strlen(OUR_FLAGS), command);

	for (char *next = theirs; (next = strchr(next, '_'));)
		*next = '-';
	files->keeps_map = strstr(theirs, "-perf-basic-prof");
	files->keeps_dump = strstr(theirs, "-perf-prof");
	files->keeps_logs = files->keeps_map || files->keeps_dump || strstr(theirs, "--prof ") ||
			    strstr(theirs, "--prof-") || strstr(theirs, "--log ") ||
			    strstr(theirs, "--ll-prof");
	/* V8's flags for its log, unlike a program's own, come before the script. */
	for (const char *word = strchr(command, ' '); word && word[1] == '-';
	     word = strchr(word + 1, ' '))
		files->keeps_logs |=
			text_starts_with(word, " --log") || text_starts_with(word, " --trace");
}

/* Reads a file of strings that each end in a NUL. False if the process has ended. */
static bool read_strings(uint32_t pid, const char *name, struct buffer *strings)
{
	autofree char *path = xasprintf("/proc/%" PRIu32 "/%s", pid, name);
	autoclose int fd = system_open_pseudo(path);

	if (fd < 0 || !file_read_all(fd, ENVIRONMENT_LIMIT, strings) || !strings->size)
		return false;
	buffer_put_u8(strings, 0);
	return true;
}

/* `command` is as the process began, since it may change its title; or "" if that is unknown. */
static void judge(struct node_files *files, const char *command)
{
	autofree char *hash = xasprintf(".%" PRIx64, (uint64_t)hash_text(command));
	scoped(buffer) environment = { 0 };
	scoped(buffer) words = { 0 };
	const char *our_mark = getenv(MARK) ?: "";

	if (!*command && read_strings(files->pid, "cmdline", &words)) {
		for (size_t i = 0; i + 1 < words.size; i++)
			words.bytes[i] = words.bytes[i] ?: ' ';
		command = (const char *)words.bytes;
	}
	if (*command && read_strings(files->pid, "environ", &environment)) {
		const char *mark = find_variable(&environment, MARK "=");

		files->provenance = PROVENANCE_OTHER;
		if (mark && strcmp(mark, our_mark) == 0)
			judge_flags(files, find_variable(&environment, OPTIONS "="), command);
	} else if (text_ends_with(our_mark, hash)) { /* the command itself has our environment */
		judge_flags(files, getenv(OPTIONS), command);
	} else {
		files->provenance = PROVENANCE_UNKNOWN;
	}
}

static void add_directory(struct node_files *files, const char *path, size_t length)
{
	autofree char *directory = xstrndup(path, length);

	vector_for_each(known, &files->directories)
		if (strcmp(*known, directory) == 0)
			return;
	string_list_add(&files->directories, "%s", directory);
}

static void note_working_directory(struct node_files *files)
{
	autofree char *link = xasprintf("/proc/%" PRIu32 "/cwd", files->pid);
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path) - 1);

	if (length <= 0)
		return;
	path[length] = '/';
	add_directory(files, path, (size_t)length + 1);
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	struct node_files *files = in->state;
	const char *path = mapping->mmap->path;

	if (files->provenance == PROVENANCE_UNSEEN)
		judge(files, in->process->command ?: "");
	if (files->provenance != PROVENANCE_OURS)
		return;
	if (mapped_file_is_jitdump(path))
		add_directory(files, path, (size_t)(path_base_name(path) - path));
	note_working_directory(files);
}

/* An older file was left by another process with the same pid. */
static bool is_of_this_recording(int dir_fd, const char *name)
{
	const char *dot = strchr(getenv(MARK) ?: "", '.');
	struct stat status;

	return dot && fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(status.st_mode) &&
	       file_written_unix_ns(&status) + FILE_TIME_SLACK_NS >= strtoull(dot + 1, NULL, 10);
}

/* Any program may write a map, but V8 begins its own with its builtins. */
static bool is_map_of_v8(const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, O_NOFOLLOW);
	char text[128] = "";

	return fd >= 0 && is_of_this_recording(AT_FDCWD, path) &&
	       read(fd, text, sizeof(text) - 1) > 0 &&
	       (strstr(text, " Builtin:") || strstr(text, " JS:") || strstr(text, " Eval:"));
}

static void remove_from_directory(const struct node_files *files, const char *directory)
{
	autofree char *dump = xasprintf("jit-%" PRIu32 ".dump", files->pid);
	autofree char *logs = xasprintf("isolate-0x*-%" PRIu32 "-v8.log", files->pid);
	autoclose int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped(string_list) names = { 0 };

	if (fd < 0 || !file_list_directory(fd, &names))
		return;
	vector_for_each(name, &names) {
		bool is_ours = (!files->keeps_dump && strcmp(*name, dump) == 0) ||
			       (!files->keeps_logs && fnmatch(logs, *name, 0) == 0);

		if (is_ours && is_of_this_recording(fd, *name))
			unlinkat(fd, *name, 0);
	}
}

static char *map_path(const struct node_files *files)
{
	return xasprintf("/tmp/perf-%" PRIu32 ".map", files->pid);
}

static void remove_from_directories(const struct node_files *files)
{
	vector_for_each(directory, &files->directories)
		remove_from_directory(files, *directory);
}

/* The jitdump is open by now, so the working directory is tidied at the first chance. */
static void tidy(struct runtime_process *in, bool has_ended)
{
	struct node_files *files = in->state;

	if (files->provenance != PROVENANCE_OURS)
		return;
	if (!has_ended)
		note_working_directory(files);
	if (files->is_v8)
		return;

	autofree char *map = map_path(files);

	files->is_v8 = is_map_of_v8(map);
	if (files->is_v8)
		remove_from_directories(files);
}

static void name_late(struct runtime_process *in, bool has_ended)
{
	struct node_files *files = in->state;
	autofree char *map = map_path(files);

	tidy(in, has_ended);
	if (has_ended && files->provenance == PROVENANCE_UNKNOWN && is_map_of_v8(map))
		note_add(in->resolver->notes,
			 "left %s, and any jitdump and log of that process: it ended before we "
			 "could "
			 "see whether its own flags had asked for them",
			 map);
}

static void close_files(void *state)
{
	struct node_files *files = state;
	autofree char *map = map_path(files);

	if (files->provenance == PROVENANCE_OURS && (files->is_v8 || is_map_of_v8(map))) {
		remove_from_directories(files);
		if (!files->keeps_map)
			unlink(map);
	}
	string_list_clear(&files->directories);
	free(files);
}

static void edit(struct runtime_process *in, struct sample *sample)
{
	(void)in;
	(void)sample;
}

const struct runtime node_files_runtime = {
	.recognises = recognises,
	.open = open_files,
	.close = close_files,
	.mapped = mapped,
	.edit = edit,
	.name_late = name_late,
};
