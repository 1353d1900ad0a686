/* Node writes a perf map in /tmp, and a jitdump and a log for each thread in its working directory;
 * NODE_OPTIONS cannot move them. A file is removed only if all this is known: the process has our
 * mark in its environment, it runs V8, it was given no flag but ours that asks for the file, and
 * the file is its user's and was written while it ran. */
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
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

/* The jitdump adds lines and times, but only the map is written at once and survives a signal. */
#define OUR_FLAGS NODE_NAMING_FLAGS " --perf-prof"
#define OPTIONS "NODE_OPTIONS"
#define MARK "XPERF_JIT" /* "PID.TIME.HASH": the recorder, and its command's hash */
#define ENVIRONMENT_LIMIT (4 * MIB)
#define FILE_TIME_SLACK_NS (2 * NS_PER_SECOND)
#define MOST_DIRECTORIES 32

enum provenance {
	PROVENANCE_UNSEEN, /* a forked child, which writes no files */
	PROVENANCE_UNKNOWN, /* it ended before its environment could be read */
	PROVENANCE_OTHER,
	PROVENANCE_OURS,
};

struct directory {
	char *path; /* as the process sees it */
	int fd; /* only a container's is held open, since our paths do not lead there; else -1 */
};

struct node_files {
	uint32_t pid;
	struct process_identity identity;
	int tmp_fd; /* as from process_open_foreign_tmp() */
	char *map_path; /* relative to that */
	uint64_t ended_unix_ns; /* 0 while it runs */
	enum provenance provenance;
	bool keeps_map, keeps_dump, keeps_logs;
	bool is_v8;
	VECTOR(struct directory) directories; /* those that it was seen to work in */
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
	files->tmp_fd = -1;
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

static void find_files(struct node_files *files)
{
	process_read_identity(files->pid, &files->identity);
	files->tmp_fd = process_open_foreign_tmp(files->pid);
	files->map_path =
		xasprintf("%sperf-%" PRIu32 ".map", files->tmp_fd == AT_FDCWD ? "/tmp/" : "",
			  files->identity.inner_id);
}

/* In a container, `route` is a path by which we can get there. */
static void add_directory(struct node_files *files, const char *path, const char *route)
{
	vector_for_each(known, &files->directories)
		if (strcmp(known->path, path) == 0)
			return;
	if (files->directories.count == MOST_DIRECTORIES)
		return;

	bool is_foreign = files->tmp_fd != AT_FDCWD;
	int fd = is_foreign ? file_open_directory(AT_FDCWD, route, 0) : -1;

	if (!is_foreign || fd >= 0)
		vector_push(&files->directories, { xstrdup(path), fd });
}

static void note_working_directory(struct node_files *files)
{
	autofree char *link = xasprintf("/proc/%" PRIu32 "/cwd", files->pid);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) > 0)
		add_directory(files, path, link);
}

static void note_directory_of(struct node_files *files, const char *file)
{
	size_t length = (size_t)(path_base_name(file) - file);
	autofree char *path = xstrndup(file, length > 1 ? length - 1 : length);
	autofree char *route = xasprintf("/proc/%" PRIu32 "/root%s", files->pid, path);

	add_directory(files, path, route);
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	struct node_files *files = in->state;

	/* In this order, the process was still there for the first if it is for the second. */
	if (files->provenance == PROVENANCE_UNSEEN) {
		find_files(files);
		judge(files, in->process->command ?: "");
	}
	if (files->provenance != PROVENANCE_OURS)
		return;
	note_working_directory(files);
	if (mapped_file_is_jitdump(mapping->mmap->path))
		note_directory_of(files, mapping->mmap->path);
}

/* It may have begun as our user, and changed to another before we looked. In a pid namespace it can
 * choose its pid, and so the names of its files, so there that is not allowed for. */
static bool may_own(const struct node_files *files, uid_t user)
{
	return user == files->identity.owner ||
	       (user == geteuid() && files->identity.inner_id == files->pid);
}

/* An older or a newer file is that of another process with the same pid. */
static bool is_its_file(const struct node_files *files, int dir_fd, const char *name)
{
	const char *dot = strchr(getenv(MARK) ?: "", '.');
	struct stat status;

	if (!dot || fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return false;

	uint64_t written_ns = file_written_unix_ns(&status);

	return S_ISREG(status.st_mode) && may_own(files, status.st_uid) &&
	       written_ns + FILE_TIME_SLACK_NS >= strtoull(dot + 1, NULL, 10) &&
	       (!files->ended_unix_ns || written_ns <= files->ended_unix_ns);
}

/* Any program may write a map, but V8 begins its own with its builtins. */
static bool has_map_of_v8(const struct node_files *files)
{
	autoclose int fd = file_open_regular(files->tmp_fd, files->map_path, O_NOFOLLOW);
	char text[128] = "";

	return fd >= 0 && is_its_file(files, files->tmp_fd, files->map_path) &&
	       read(fd, text, sizeof(text) - 1) > 0 &&
	       (strstr(text, " Builtin:") || strstr(text, " JS:") || strstr(text, " Eval:"));
}

static void remove_from_directory(const struct node_files *files, const struct directory *directory)
{
	uint32_t pid = files->identity.inner_id;
	autofree char *dump = xasprintf("jit-%" PRIu32 ".dump", pid);
	autofree char *logs = xasprintf("isolate-0x*-%" PRIu32 "-v8.log", pid);
	autoclose int fd =
		file_open_directory(directory->fd, directory->fd < 0 ? directory->path : ".", 0);
	scoped(string_list) names = { 0 };

	if (fd < 0 || !file_list_directory(fd, &names))
		return;
	vector_for_each(name, &names) {
		bool is_ours = (!files->keeps_dump && strcmp(*name, dump) == 0) ||
			       (!files->keeps_logs && fnmatch(logs, *name, 0) == 0);

		if (is_ours && is_its_file(files, fd, *name))
			unlinkat(fd, *name, 0);
	}
}

/* The jitdump is open by now, so the working directory is tidied at the first chance. Workers may
 * add logs until the end. */
static void tidy(struct node_files *files, bool is_last_time)
{
	bool was_tidied = files->is_v8;

	files->is_v8 = files->is_v8 || has_map_of_v8(files);
	if (files->is_v8 && (is_last_time || !was_tidied))
		vector_for_each(directory, &files->directories)
			remove_from_directory(files, directory);
}

static void name_late(struct runtime_process *in, bool has_ended)
{
	struct node_files *files = in->state;

	if (files->ended_unix_ns)
		return;
	if (files->provenance == PROVENANCE_OURS && !has_ended)
		note_working_directory(files);
	if (files->provenance == PROVENANCE_OURS)
		tidy(files, has_ended);
	if (files->provenance == PROVENANCE_UNKNOWN && has_ended && has_map_of_v8(files))
		note_add(in->resolver->notes,
			 "left %s, and any jitdump and log of that process: it ended before we "
			 "could see whether its own flags had asked for them",
			 files->map_path);
	if (has_ended)
		files->ended_unix_ns = clock_read_ns(CLOCK_REALTIME);
}

static void close_files(void *state)
{
	struct node_files *files = state;

	if (files->provenance == PROVENANCE_OURS && !files->ended_unix_ns)
		tidy(files, true);
	if (files->is_v8 && !files->keeps_map && is_its_file(files, files->tmp_fd, files->map_path))
		unlinkat(files->tmp_fd, files->map_path, 0);
	vector_for_each(directory, &files->directories) {
		free(directory->path);
		cleanup_descriptor(&directory->fd);
	}
	vector_clear(&files->directories);
	cleanup_descriptor(&files->tmp_fd);
	free(files->map_path);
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
