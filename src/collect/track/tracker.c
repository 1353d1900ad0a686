#include "xperf/collect/track/tracker.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "mapping_table.h"
#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

/* Samples go on for a while after a task's exit is announced, as the kernel tears it down. */
#define AFTERLIFE_NS (2 * NS_PER_SECOND)
enum {
	TRIMS_PER_ROLL_CALL = 16
};

/* The pids that the kernel gives when it has none to give. */
#define IDLE_PID 0U
#define REAPED_PID UINT32_MAX

struct tracker {
	struct tracker_options options;
	struct image_cache *images;
	struct task_table table;
	struct mapping_table mappings;
	char *offered_command;
	uint32_t trims;
};

struct tracker *tracker_new(const struct tracker_options *options)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));

	tracker->options = *options;
	tracker->images = image_cache_new(options->live);
	tracker->table = task_table_make(&tracker->options, tracker->images);
	tracker->table.has_proc = options->live && pseudo_has_our_pids();
	tracker->mappings.tasks = &tracker->table;
	return tracker;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	tracker->options.process_ending = tracker->options.process_forgotten = NULL;
	task_table_clear(&tracker->table);
	image_cache_free(tracker->images);
	free(tracker->offered_command);
	free(tracker);
}

const struct tracker_options *tracker_get_options(const struct tracker *tracker)
{
	return &tracker->options;
}

/* Inside a pid namespace, every task outside it has pid 0 as well. */
static const char *name_of_pid_0(const struct tracker *tracker)
{
	struct process_status second = { 0 };

	if (!tracker->table.has_proc ||
	    (process_read_status(2, 2, &second) && second.is_kernel_thread))
		return "idle";
	return "idle or outside";
}

/* A forked child keeps its parent's command line unless its own can be read. Only the first thread
 * has the name by which to check that. */
static void read_command(const struct task *task)
{
	struct process *process = task->process;

	if (!process->may_read_command || task->tid != process->pid || !*task->name)
		return;

	char *command = process_read_command(process->pid, task->name);

	/* In the middle of an exec there is none, so that is worth another try. */
	process->may_read_command = !command && !process->application;
	if (!command)
		return;
	free(process->command);
	process->command = command;
}

const char *task_command(const struct task *task)
{
	read_command(task);
	return task->process->command ?: "";
}

/* For a task whose beginning was not seen. */
static struct task *discover(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	struct process *known = id_map_pointer(&tracker->table.processes, pid);
	struct process_status status = { 0 };

	if (pid == IDLE_PID || pid == REAPED_PID) {
		status.is_kernel_thread = true;
		snprintf(status.name, sizeof(status.name), "%s",
			 pid == IDLE_PID ? name_of_pid_0(tracker) : "exiting");
	} else if (tracker->table.has_proc) {
		process_read_status(pid, tid, &status);
	}

	struct task *task = task_table_add(
		&tracker->table, tid,
		known ? known : task_table_add_process(&tracker->table, pid, status.parent_pid));
	struct process *process = task->process;

	process->is_kernel_thread |= status.is_kernel_thread;
	task_table_rename(&tracker->table, task, status.name);
	if (!process->is_kernel_thread &&
	    (!known || (process->application && !process->space.count)))
		mapping_table_reread(&tracker->mappings, task);
	if (!known && !process->application)
		task_table_set_unknown_application(&tracker->table, process);
	read_command(task);
	return task;
}

static struct task *find_task(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	/* A thread that has been reaped loses its own id before its process does. */
	if (tid == REAPED_PID || pid == REAPED_PID || pid == IDLE_PID)
		tid = pid;

	struct task *task = id_map_pointer(&tracker->table.tasks, tid);

	if (!task || task->process->pid != pid)
		task = discover(tracker, pid, tid);
	task->active = true;
	return task;
}

void tracker_expect_exec(struct tracker *tracker, uint32_t pid)
{
	tracker->mappings.exec_due_ns = clock_monotonic_ns();
	task_table_add(&tracker->table, pid,
		       task_table_add_process(&tracker->table, pid, (uint32_t)getpid()));
}

void tracker_adopt(struct tracker *tracker, uint32_t pid)
{
	scoped(string_list) names = { 0 };
	uint64_t tid;

	pseudo_list(&names, "/proc/%" PRIu32 "/task", pid);
	vector_for_each(name, &names)
		if (text_to_u64(*name, &tid))
			find_task(tracker, pid, (uint32_t)tid);
}

void tracker_advance(struct tracker *tracker, uint64_t time_ns)
{
	tracker->mappings.now_ns = MAX(tracker->mappings.now_ns, time_ns);
}

void tracker_fork(struct tracker *tracker, struct task_id parent_id, struct task_id child)
{
	struct task *parent = find_task(tracker, parent_id.pid, parent_id.tid);
	struct process *process = parent->process;
	char name[sizeof(parent->name)];

	mapping_table_recover_from_loss(&tracker->mappings, parent);
	if (child.pid == parent_id.pid)
		read_command(parent);

	memcpy(name, parent->name, sizeof(name));
	if (child.pid != parent_id.pid) {
		process = task_table_add_process(&tracker->table, child.pid, parent_id.pid);
		task_table_inherit(&tracker->table, process, parent->process);
		if (tracker->options.forked)
			tracker->options.forked(tracker->options.context, process, parent->process,
						tracker->mappings.now_ns);
	}
	task_table_rename(&tracker->table, task_table_add(&tracker->table, child.tid, process),
			  name);
}

static void end_task(struct tracker *tracker, struct task *task)
{
	if (task->ended_ns)
		return;
	/* The kernel takes its events away between the exec and the first mapping. */
	if (!task->process->application && *task->name && tracker->options.notes &&
	    tracker->options.live && task->process->losses_seen == tracker->table.losses)
		note_add(tracker->options.notes,
			 "'%s' is not in the profile: the kernel stops sampling at the exec of a "
			 "program that is set-uid or unreadable; record the whole machine (-s) as "
			 "root",
			 task->name);
	task_table_end(&tracker->table, task, tracker->mappings.now_ns);
}

void tracker_exit(struct tracker *tracker, uint32_t tid)
{
	struct task *task = id_map_pointer(&tracker->table.tasks, tid);

	if (task)
		end_task(tracker, task);
}

static void begin_program(struct tracker *tracker, struct task *task)
{
	const struct process *old = task->process;
	uint32_t fork_number = old->fork_number;

	/* Whichever thread it was has now the leader's id, but still its own events. */
	id_map_clear(&task->event_ids);
	/* The first samples of a launched command come before its exec is announced. */
	if (old->application || old->space.count)
		task_table_join(&tracker->table, task,
				task_table_add_process(&tracker->table, old->pid, old->parent_pid));
	task->process->fork_number = fork_number;
	task->process->is_starting = true;
	if (!tracker->offered_command)
		return;
	free(task->process->command);
	task->process->command = take(tracker->offered_command);
	task->process->may_read_command = false;
}

void tracker_offer_command(struct tracker *tracker, char *command)
{
	free(tracker->offered_command);
	tracker->offered_command = command;
}

void tracker_rename(struct tracker *tracker, struct task_id id, const char *name, bool is_exec)
{
	struct task *task = find_task(tracker, id.pid, id.tid);

	if (is_exec)
		begin_program(tracker, task);
	else if (!tracker->options.marks_exec && id.pid == id.tid)
		task->process->may_have_execed = true;
	task_table_rename(&tracker->table, task, name);
	read_command(task);
}

/* An older kernel reports an exec as a rename. What gives it away is that a program, as opposed to
 * a library, is mapped next; if the file cannot be read, that it has the new name. */
static bool follows_exec(struct tracker *tracker, const struct task *task,
			 const struct mmap_fields *mmap, uint64_t time_ns)
{
	struct code_image *image = mapping_table_identify(&tracker->mappings, task, mmap, time_ns);
	bool is_program =
		image->kind == IMAGE_FILE &&
		(code_image_is_program(image) ||
		 strncmp(path_base_name(image->path), task->name, sizeof(task->name) - 1) == 0);

	image_cache_release(tracker->images, image);
	return is_program;
}

static bool looks_like_library(const struct code_image *image)
{
	return strstr(path_base_name(image->path), ".so") && !code_image_is_program(image);
}

static bool is_application(const struct tracker *tracker, const struct process *process,
			   const struct code_image *image)
{
	const struct code_image *known = process->application;

	if (image->kind != IMAGE_FILE)
		return false;
	/* The kernel maps the program before its interpreter. */
	if (!known || tracker->options.live)
		return !known;
	/* What was running already is listed by address, and the program need not come first. */
	return known->kind == IMAGE_TASK ||
	       (looks_like_library(known) && !looks_like_library(image));
}

void tracker_map(struct tracker *tracker, struct task_id id, const struct mmap_fields *mmap,
		 uint64_t time_ns)
{
	struct task *task = find_task(tracker, id.pid, id.tid);

	/* An executable stack is announced before the program. */
	if (task->process->may_have_execed && strcmp(mmap->path, "[stack]") != 0) {
		task->process->may_have_execed = false;
		if ((tracker->options.live || task->process->space.count) &&
		    follows_exec(tracker, task, mmap, time_ns))
			begin_program(tracker, task);
	}

	/* Before Linux 2.6.38 a mapping has no time, but it came after the last sample. */
	if (!time_ns && tracker->options.live)
		time_ns = tracker->mappings.now_ns;

	struct code_image *image = mapping_table_add(&tracker->mappings, task, mmap, time_ns);

	task->process->is_kernel_thread &= tracker->options.live;
	if (!is_application(tracker, task->process, image)) {
		image_cache_release(tracker->images, image);
		return;
	}
	read_command(task);
	task_table_set_application(&tracker->table, task->process, image);
}

/* An exec that is noticed late may have threads behind it that were taken for the old program's. */
static void gather_threads(struct tracker *tracker, struct process *process)
{
	id_map_for_each(entry, &tracker->table.tasks) {
		struct task *task = entry->pointer;

		if (!task->ended_ns && task->process->pid == process->pid &&
		    task->process != process)
			task_table_join(&tracker->table, task, process);
	}
}

void tracker_take_maps(struct tracker *tracker, struct task_id id, uint32_t parent_pid,
		       const struct process_maps *maps, bool is_new_program)
{
	struct process *known = id_map_pointer(&tracker->table.processes, id.pid);
	struct task *task = id_map_pointer(&tracker->table.tasks, id.tid);

	if (!known || !known->living_tasks || is_new_program)
		known = task_table_add_process(&tracker->table, id.pid, parent_pid);
	if (!task || task->ended_ns)
		task = task_table_add(&tracker->table, id.tid, known);
	else if (task->process != known)
		task_table_join(&tracker->table, task, known);
	if (is_new_program)
		gather_threads(tracker, known);
	mapping_table_add_all(&tracker->mappings, task, maps);
	if (!known->application)
		task_table_set_unknown_application(&tracker->table, known);
}

void tracker_note_loss(struct tracker *tracker)
{
	tracker->table.losses++;
}

struct task *tracker_task(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
	tracker_advance(tracker, time_ns);

	struct task *task = find_task(tracker, pid, tid);

	mapping_table_recover_from_loss(&tracker->mappings, task);
	if (task->process->has_stand_ins)
		mapping_table_replace_stand_ins(&tracker->mappings, task->process, time_ns);
	/* With no /proc to ask, what has a name but no mappings is taken for a kernel thread. */
	if (!tracker->options.live && !task->process->space.count && *task->name &&
	    task->process->application && !task->process->is_kernel_thread)
		task_table_label_kernel_thread(&tracker->table, task);
	return task;
}

const struct mapping *tracker_find_mapping(struct tracker *tracker, struct task *task, uint64_t ip)
{
	return mapping_table_find(&tracker->mappings, task, ip);
}

void tracker_release_image(struct tracker *tracker, struct code_image *image)
{
	image_cache_release(tracker->images, image);
}

uint64_t tracker_layout(struct tracker *tracker, struct process *process)
{
	return mapping_table_layout(&tracker->mappings, process);
}

static bool has_gone(const struct task *task)
{
	return task->tid != IDLE_PID && task->tid != REAPED_PID && kill((pid_t)task->tid, 0) != 0 &&
	       errno == ESRCH;
}

void tracker_trim(struct tracker *tracker)
{
	bool roll_call = ++tracker->trims % TRIMS_PER_ROLL_CALL == 0 && tracker->options.live;

	/* Backwards, since a removal moves the last entry. */
	for (size_t i = tracker->table.tasks.entries.count; i-- > 0;) {
		struct task *task = tracker->table.tasks.entries.items[i].pointer;

		if (roll_call && !task->active && has_gone(task))
			end_task(tracker, task);
		if (roll_call)
			task->active = false;
		if (task->ended_ns && tracker->mappings.now_ns - task->ended_ns > AFTERLIFE_NS)
			task_table_remove(&tracker->table, task);
	}
	mapping_table_trim(&tracker->mappings);
}

const struct task *tracker_any_living_task(const struct tracker *tracker)
{
	id_map_for_each(entry, &tracker->table.tasks) {
		const struct task *task = entry->pointer;

		if (!task->ended_ns && !task->process->is_kernel_thread && !has_gone(task))
			return task;
	}
	return NULL;
}

uint64_t tracker_take_task_count(struct tracker *tracker)
{
	uint64_t count = tracker->table.new_tasks;

	tracker->table.new_tasks = 0;
	return count;
}

void tracker_recount_tasks(struct tracker *tracker)
{
	id_map_for_each(entry, &tracker->table.tasks)
		tracker->table.new_tasks += !((const struct task *)entry->pointer)->ended_ns;
}
