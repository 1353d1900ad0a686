#include "family.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

/* New ids are tried one by one, unless there are more than this. */
#define MOST_NEW_IDS 256
/* All of /proc is listed now and then, since some sandboxes make up the last id. */
#define SCAN_INTERVAL_NS (250 * NS_PER_MS)
#define MOST_KEPT_DESCRIPTORS 512
#define TEXT_BYTES 1024

static void close_file(struct family *family, struct proc_file *file)
{
	if (file->fd < 0)
		return;
	close(take_fd(&file->fd));
	family->kept_descriptors--;
}

/* The path is made only if the file has to be opened. */
static bool read_file(struct family *family, struct proc_file *file, char text[TEXT_BYTES],
		      const char *format, pid_t pid, pid_t tid)
{
	if (file->fd < 0) {
		char path[64];

		snprintf(path, sizeof(path), format, pid, tid);
		file->fd = system_open_pseudo(path);
		family->kept_descriptors += file->fd >= 0;
	}

	ssize_t size = file->fd < 0 ? 0 : pread(file->fd, text, TEXT_BYTES - 1, 0);

	if (family->kept_descriptors > MOST_KEPT_DESCRIPTORS)
		close_file(family, file);
	text[MAX(size, 0)] = '\0';
	return size > 0;
}

bool family_look(struct family *family, struct member *member)
{
	uint64_t cpu_before_ns = member->status.cpu_ns;
	char text[TEXT_BYTES];

	if (!read_file(family, &member->stat, text, "/proc/%d/task/%d/stat", member->process->pid,
		       member->stop.tid) ||
	    !process_status_parse(text, &member->status))
		return false;
	family->cpu_ns += member->status.cpu_ns - MIN(cpu_before_ns, member->status.cpu_ns);

	pid_t pid = member->process->pid;
	bool is_orphan = member->status.parent_pid == (uint32_t)getpid() && pid != family->command;

	/* A zombie stays a member, since it may yet become ours to reap. */
	if (member->status.state == 'Z' && is_orphan && member->stop.phase == STOP_NONE)
		return waitpid(pid, NULL, WNOHANG) <= 0;
	return member->status.state != 'X';
}

bool family_look_at_process(struct family *family, struct member_process *process,
			    struct process_status *status)
{
	char text[TEXT_BYTES];

	return read_file(family, &process->stat, text, "/proc/%d/stat", process->pid, 0) &&
	       process_status_parse(text, status);
}

struct schedule family_read_schedule(struct family *family, struct member *member)
{
	char text[TEXT_BYTES];

	read_file(family, &member->schedstat, text, "/proc/%d/task/%d/schedstat",
		  member->process->pid, member->stop.tid);
	return schedule_parse(text);
}

static uint64_t read_number(const char *status, const char *key)
{
	autofree char *digits = status ? pseudo_field(status, key) : NULL;

	return digits ? strtoull(digits, NULL, 10) : 0;
}

uint64_t family_read_preemptions(const struct member *member)
{
	autofree char *status = pseudo_text("/proc/%d/status", member->stop.tid);

	return read_number(status, "nonvoluntary_ctxt_switches");
}

static void add_thread(struct family *family, pid_t pid, pid_t tid, bool is_newborn)
{
	if (id_map_find(&family->members, (uint64_t)tid))
		return;

	struct id_entry *entry = id_map_put(&family->processes, (uint64_t)pid);
	struct member *member = xmalloc(sizeof(*member));

	if (!entry->pointer)
		entry->pointer = xmemdup(&(struct member_process){ .pid = pid, .stat.fd = -1 },
					 sizeof(struct member_process));
	*member = (struct member){ .process = entry->pointer,
				   .stop.tid = tid,
				   .stat.fd = -1,
				   .schedstat.fd = -1,
				   .looked_at = looked_at_make(
					   (struct task_id){ (uint32_t)pid, (uint32_t)tid }),
				   .is_newborn = is_newborn };
	member->process->threads++;
	id_map_put(&family->members, (uint64_t)tid)->pointer = member;
}

void family_remove(struct family *family, struct member *member)
{
	struct member_process *process = member->process;

	id_map_remove(&family->members, (uint64_t)member->stop.tid);
	close_file(family, &member->stat);
	close_file(family, &member->schedstat);
	looked_at_clear(&member->looked_at);
	stop_forget(&member->stop);
	free(member);
	if (--process->threads)
		return;
	id_map_remove(&family->processes, (uint64_t)process->pid);
	close_file(family, &process->stat);
	vector_clear(&process->mappings);
	free(process);
}

static void add_threads_of(struct family *family, pid_t pid, bool are_newborn)
{
	scoped(string_list) names = { 0 };
	uint64_t tid;

	pseudo_list(&names, "/proc/%d/task", pid);
	vector_for_each(name, &names)
		if (text_to_u64(*name, &tid))
			add_thread(family, pid, (pid_t)tid, are_newborn);
}

/* A command's orphans become our children, since we are their subreaper. */
static bool is_parent_of_members(const struct family *family, pid_t pid)
{
	return id_map_find(&family->processes, (uint64_t)pid) ||
	       (family->command && pid == getpid());
}

/* False if /proc does not have it. */
static bool consider(struct family *family, pid_t id)
{
	autofree char *status = pseudo_text("/proc/%d/status", id);

	if (!status)
		return false;

	pid_t pid = (pid_t)read_number(status, "Tgid");

	if (pid != id ? id_map_find(&family->processes, (uint64_t)pid) != NULL
		      : is_parent_of_members(family, (pid_t)read_number(status, "PPid")))
		add_thread(family, pid, id, true);
	return true;
}

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

/* In order of id, so that a parent mostly comes before its child. */
static void scan(struct family *family, bool considers)
{
	scoped(string_list) names = { 0 };
	scoped(id_map) known = family->strangers;
	VECTOR(pid_t) pids = { 0 };
	uint64_t pid;

	family->strangers = (struct id_map){ 0 };
	pseudo_list(&names, "/proc");
	vector_for_each(name, &names)
		if (text_to_u64(*name, &pid))
			vector_push(&pids, (pid_t)pid);
	vector_sort(&pids, compare_ids);
	vector_for_each(each, &pids) {
		if (considers && !id_map_find(&known, (uint64_t)*each) &&
		    !id_map_find(&family->processes, (uint64_t)*each))
			consider(family, *each);
		if (!id_map_find(&family->processes, (uint64_t)*each))
			id_map_put(&family->strangers, (uint64_t)*each);
		else if (considers)
			add_threads_of(family, *each, true);
	}
	vector_clear(&pids);
}

/* The kernel gives out ids in order, and the last ends /proc/loadavg. */
static uint64_t read_last_id(struct family *family)
{
	char text[TEXT_BYTES];

	read_file(family, &family->loadavg, text, "/proc/loadavg", 0, 0);
	return strtoull(strrchr(text, ' ') ?: "", NULL, 10);
}

void family_update(struct family *family, uint64_t now_ns)
{
	uint64_t first = family->last_id + 1;
	uint64_t last = family->last_id = read_last_id(family);
	bool has_jumped = last + 1 - first > MOST_NEW_IDS; /* or started again from the lowest */

	/* An id is given out a moment before its thread appears, so each gets a second try. */
	vector_for_each(id, &family->unborn)
		consider(family, *id);
	family->unborn.count = 0;
	for (uint64_t id = first; !has_jumped && id <= last; id++)
		if (!consider(family, (pid_t)id))
			vector_push(&family->unborn, (pid_t)id);
	if (has_jumped || now_ns >= family->next_scan_ns) {
		scan(family, true);
		family->next_scan_ns = now_ns + SCAN_INTERVAL_NS;
	}
}

struct family *family_new(pid_t command, const pid_t *pids, size_t count)
{
	struct family *family = xmalloc(sizeof(*family));

	*family = (struct family){ .command = command, .loadavg.fd = -1 };
	family->last_id = read_last_id(family);
	if (command)
		add_thread(family, command, command, false);
	for (size_t i = 0; i < count; i++)
		add_threads_of(family, pids[i], false);
	scan(family, false);
	/* What they used before does not count. */
	id_map_for_each(entry, &family->members)
		family_look(family, entry->pointer);
	family->cpu_ns = 0;
	return family;
}

void family_free(struct family *family)
{
	if (!family)
		return;
	while (family->members.entries.count)
		family_remove(family, vector_last(&family->members.entries)->pointer);
	id_map_clear(&family->members);
	id_map_clear(&family->processes);
	id_map_clear(&family->strangers);
	close_file(family, &family->loadavg);
	vector_clear(&family->unborn);
	free(family);
}
