#include "xperf/collect/target/target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/limits.h"
#include "xperf/host/pseudo.h"

enum {
	SPARE_DESCRIPTORS = 64,
	/* A program that starts threads without pause never gives two equal scans. By now
	 * whichever thread starts them has long been covered, and they inherit from it. */
	MOST_SCANS = 16,
};

static const char *noun_for(enum target_kind kind)
{
	return kind == TARGET_THREADS ? "thread" : "process";
}

/* 0 if there is no such thread. */
static pid_t process_of(pid_t tid)
{
	autofree char *status = pseudo_text("/proc/%d/status", tid);
	autofree char *group = pseudo_field(status, "Tgid");

	return group ? (pid_t)strtol(group, NULL, 10) : 0;
}

static bool has_ended(enum target_kind kind, pid_t pid)
{
	autofree char *status = pseudo_text("/proc/%d/status", pid);

	if (!status)
		return errno == ENOENT || errno == ESRCH;

	autofree char *state = pseudo_field(status, "State");
	autofree char *threads = pseudo_field(status, "Threads");

	if (state && *state != 'Z' && *state != 'X')
		return false;
	/* The first thread of a process stays a zombie while the others run on. */
	return kind == TARGET_THREADS || !threads || strtol(threads, NULL, 10) <= 1;
}

static void add_once(struct target *target, pid_t pid)
{
	vector_for_each(known, &target->pids)
		if (*known == pid)
			return;
	vector_push(&target->pids, pid);
}

/* The kernel keeps 15 bytes of a name. The rest is in the command line, for a script in its second
 * word. */
static bool has_name(uint32_t pid, const char *name)
{
	struct process_status status;

	if (!process_read_status(pid, pid, &status) || status.is_kernel_thread ||
	    has_ended(TARGET_PROCESSES, (pid_t)pid))
		return false;
	if (strlen(name) < sizeof(status.name))
		return strcmp(status.name, name) == 0;

	if (!text_starts_with(name, status.name) || strlen(status.name) < sizeof(status.name) - 1)
		return false;

	autofree char *command = process_read_command(pid, status.name);
	const char *found = command ? strstr(command, name) : NULL;

	return found && strchr(" '", found[strlen(name)]);
}

static bool is_ours(uint64_t pid)
{
	autofree char *path = xasprintf("/proc/%" PRIu64, pid);
	struct stat status;

	return !geteuid() || (stat(path, &status) == 0 && status.st_uid == geteuid());
}

static struct error *add_named(struct target *target, const char *name)
{
	scoped(string_list) entries = { 0 };
	bool is_found = false;
	bool is_anothers = false;
	uint64_t pid;

	pseudo_list(&entries, "/proc");
	vector_for_each(entry, &entries) {
		if (!text_to_u64(*entry, &pid) || pid == (uint64_t)getpid() ||
		    !has_name((uint32_t)pid, name))
			continue;
		is_anothers |= !is_ours(pid);
		is_found |= is_ours(pid);
		if (is_ours(pid))
			add_once(target, (pid_t)pid);
	}
	if (is_found)
		return NULL;
	if (is_anothers)
		return error_set_remedy(
			error_new("only other users' processes are named '%s'", name),
			"run xperf as that user, or as root");
	return error_set_remedy(
		error_new("'%s' is not a process id, nor the name of a process", name),
		"give ids or whole names, separated by commas; 'ps -e' lists them");
}

static struct error *add_pid(struct target *target, const char *word)
{
	const char *noun = noun_for(target->kind);
	uint64_t number;

	if (target->kind == TARGET_PROCESSES && word[strspn(word, "-0123456789")] &&
	    !text_to_u64(word, &number))
		return add_named(target, word);
	if (!text_to_u64(word, &number) || !number || number > INT_MAX)
		return error_set_remedy(error_new("'%s' is not a %s id", word, noun),
					"give numbers separated by commas; 'pgrep -d, NAME' finds "
					"a program's");

	pid_t process = process_of((pid_t)number);
	pid_t pid = target->kind == TARGET_THREADS ? (pid_t)number : process;

	if (!process)
		return error_set_cause(error_from_errno(ESRCH, "there is no %s %s", noun, word),
				       "it has ended, or this user or container cannot see it");
	add_once(target, pid);
	return NULL;
}

struct error *target_from_pids(enum target_kind kind, const char *text, struct target *target)
{
	autofree char *words = xstrdup(text);

	target->kind = kind;
	for (char *rest = words; rest;) {
		char *item = strsep(&rest, ",\n");

		/* pgrep separates ids with newlines, and pidof with spaces. But a name may have
		 * spaces. */
		bool is_name = kind == TARGET_PROCESSES && strchr(item, ' ') &&
			       !isdigit((unsigned char)item[strspn(item, " \t")]);

		text_trim(item);
		while (item) {
			const char *word = strsep(&item, is_name ? "" : " \t");

			if (*word)
				TRY(add_pid(target, word));
		}
	}
	if (!target->pids.count)
		return error_new("the list of %s ids is empty", noun_for(kind));
	return NULL;
}

struct error *target_from_cpus(const char *text, struct target *target)
{
	scoped(cpu_list) online = { 0 };

	target->kind = TARGET_CPUS;
	if (!text)
		return NULL;
	if (!cpu_list_parse(text, &target->cpus) || !target->cpus.count)
		return error_set_remedy(error_new("'%s' is not a list of CPUs", text),
					"give numbers and ranges, such as 0,2-5");
	cpu_list_online(&online);
	vector_for_each(cpu, &target->cpus)
		if (!cpu_list_has(&online, *cpu))
			return error_set_remedy(error_new("CPU %d is absent or off line", *cpu),
						"/sys/devices/system/cpu/online lists the others");
	return NULL;
}

static int open_cgroup(const char *root, const char *path)
{
	autofree char *whole = xasprintf("%s%s", root, path);
	autoclose int fd = file_open_directory(AT_FDCWD, whole, 0);
	struct statfs system;

	if (fd < 0 || fstatfs(fd, &system) != 0 ||
	    (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
		return -1;
	return take_fd(&fd);
}

struct error *target_from_cgroup(const char *path, struct target *target)
{
	/* Either a directory, or a name as /proc/PID/cgroup gives it. */
	static const char *const roots[] = { "", "/sys/fs/cgroup/perf_event/",
					     "/sys/fs/cgroup/unified/", "/sys/fs/cgroup/" };

	for (size_t i = 0; *path && i < ARRAY_SIZE(roots); i++) {
		int fd = open_cgroup(roots[i], path);

		if (fd >= 0) {
			target->kind = TARGET_CGROUP;
			target->cgroup_fd = fd;
			return NULL;
		}
	}
	return error_set_remedy(error_new("there is no cgroup '%s'", path),
				"name a directory under /sys/fs/cgroup; /proc/PID/cgroup shows "
				"where a process is");
}

bool target_takes_whole_cpus(const struct target *target)
{
	return target && (target->kind == TARGET_CPUS || target->kind == TARGET_CGROUP);
}

void target_clear(struct target *target)
{
	if (target->kind == TARGET_CGROUP)
		close(target->cgroup_fd);
	vector_clear(&target->pids);
	cpu_list_clear(&target->cpus);
	*target = (struct target){ 0 };
}

void target_list_threads(const struct target *target, struct thread_list *threads)
{
	vector_for_each(pid, &target->pids) {
		scoped(string_list) names = { 0 };

		if (target->kind == TARGET_THREADS)
			vector_push(threads, (struct target_thread){ process_of(*pid), *pid });
		else
			pseudo_list(&names, "/proc/%d/task", *pid);
		vector_for_each(name, &names)
			vector_push(threads,
				    (struct target_thread){ *pid, (pid_t)strtol(*name, NULL, 10) });
	}
}

void thread_list_clear(struct thread_list *threads)
{
	vector_clear(threads);
}

struct error *target_reserve_descriptors(size_t count)
{
	uint64_t needed = (uint64_t)count + SPARE_DESCRIPTORS;
	uint64_t limit = limit_raise(RLIMIT_NOFILE, needed);

	if (!limit || limit >= count)
		return NULL;

	struct error *err = error_from_errno(EMFILE, "cannot open %zu events", count);

	error_set_cause(err, "each needs a file descriptor, and the hard limit is %" PRIu64, limit);
	return error_set_remedy(err, "raise 'ulimit -Hn' to %" PRIu64 ", or ask for fewer events",
				needed);
}

struct error *target_for_each_thread(const struct target *target, size_t descriptors_per_thread,
				     struct error *(*attach)(void *context, pid_t pid, pid_t tid),
				     void *context)
{
	scoped(id_map) seen = { 0 };
	size_t attached = 0;

	for (int scan = 0; scan < MOST_SCANS; scan++) {
		scoped(thread_list) threads = { 0 };
		size_t seen_before = seen.entries.count;

		target_list_threads(target, &threads);
		TRY(target_reserve_descriptors(MAX(threads.count, attached) *
					       descriptors_per_thread));
		vector_for_each(thread, &threads) {
			if (id_map_put(&seen, (uint64_t)thread->tid)->number++)
				continue;

			owned(error) err = attach(context, thread->pid, thread->tid);

			if (err && error_errno(err) != ESRCH)
				return take(err);
			attached += !err;
		}
		if (seen.entries.count == seen_before)
			break;
	}
	if (!attached)
		return error_set_cause(error_from_errno(ESRCH, "cannot attach to %s %d",
							noun_for(target->kind),
							target->pids.items[0]),
				       "it has ended");
	return NULL;
}

bool target_has_ended(const struct target *target)
{
	vector_for_each(pid, &target->pids)
		if (!has_ended(target->kind, *pid))
			return false;
	return target->pids.count > 0;
}
