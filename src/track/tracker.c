#include "xperf/track/tracker.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"
#include "xperf/track/jit_files.h"
#include "xperf/track/process_files.h"

/* Samples go on for a while after a task's exit is announced, as the kernel tears it down. */
#define AFTERLIFE_NS (2 * NS_PER_SECOND)
#define REREAD_INTERVAL_NS NS_PER_SECOND
enum {
	TRIMS_PER_ROLL_CALL = 16,
	MOST_INHERITED_MAPPINGS = 1 << 23 /* a few records could ask for any number */
};

/* The pids that the kernel gives when it has none to give. */
#define IDLE_PID 0U
#define REAPED_PID UINT32_MAX

struct tracker {
	struct tracker_options options;
	bool has_proc; /* it shows these very processes */
	struct image_cache *images;
	struct id_map tasks;
	struct id_map processes;
	uint64_t now_ns;
	uint64_t losses;
	uint64_t layouts;
	uint64_t layouts_at_trim;
	uint64_t new_tasks;
	size_t inherited_mappings;
	uint32_t identities;
	uint32_t trims;
};

struct tracker *tracker_new(const struct tracker_options *options)
{
	struct tracker *tracker = xcalloc(1, sizeof(*tracker));

	tracker->options = *options;
	tracker->has_proc = options->live && pseudo_has_our_pids();
	tracker->images = image_cache_new(options->live);
	return tracker;
}

static struct process *add_process(struct tracker *tracker, uint32_t pid, uint32_t parent_pid)
{
	struct process *process = xmalloc(sizeof(*process));

	*process = (struct process){ .pid = pid,
				     .parent_pid = parent_pid,
				     .losses_seen = tracker->losses };
	id_map_put(&tracker->processes, pid)->pointer = process;
	return process;
}

static void announce_end(struct tracker *tracker, struct process *process)
{
	if (tracker->options.process_ending)
		tracker->options.process_ending(tracker->options.context, process);
	jit_files_stop_looking(process->jit);
}

static void leave_process(struct tracker *tracker, struct task *task)
{
	struct process *process = take(task->process);

	process->living_tasks -= !task->ended_ns;
	if (--process->tasks)
		return;
	announce_end(tracker, process);
	if (id_map_pointer(&tracker->processes, process->pid) == process)
		id_map_remove(&tracker->processes, process->pid);
	address_space_empty(&process->space, tracker->images);
	image_cache_release(tracker->images, process->application);
	tracker->inherited_mappings -= process->inherited_mappings;
	jit_files_free(process->jit);
	free(process);
}

static void join_process(struct tracker *tracker, struct task *task, struct process *process)
{
	process->tasks++;
	process->living_tasks++;
	if (task->process)
		leave_process(tracker, task);
	task->process = process;
	task->ended_ns = 0;
	task->identity = ++tracker->identities;
}

static void remove_task(struct tracker *tracker, struct task *task)
{
	id_map_remove(&tracker->tasks, task->tid);
	leave_process(tracker, task);
	id_map_clear(&task->event_ids);
	free(task);
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	tracker->options.process_ending = NULL;
	while (tracker->tasks.entries.count)
		remove_task(tracker, vector_last(&tracker->tasks.entries)->pointer);
	id_map_clear(&tracker->tasks);
	id_map_clear(&tracker->processes);
	image_cache_free(tracker->images);
	free(tracker);
}

/* Takes the reference. */
static void set_application(struct tracker *tracker, struct process *process,
			    struct code_image *image)
{
	struct code_image *old = process->application;

	process->application = image;
	if (old && old != image && process->tasks > 1) {
		id_map_for_each(entry, &tracker->tasks)
			if (((struct task *)entry->pointer)->process == process)
				((struct task *)entry->pointer)->identity = ++tracker->identities;
	}
	image_cache_release(tracker->images, old);
	if (tracker->options.application_known)
		tracker->options.application_known(tracker->options.context, process);
}

/* A kernel thread has no executable, and goes by its name: "kworker/3:1" is "[kworker]". */
static void label_kernel_thread(struct tracker *tracker, struct task *task)
{
	autofree char *label = xasprintf("[%.*s]", (int)strcspn(task->name, "/"), task->name);

	task->process->is_kernel_thread = true;
	set_application(tracker, task->process,
			image_cache_label(tracker->images, IMAGE_TASK, label));
}

static void rename_task(struct tracker *tracker, struct task *task, const char *name)
{
	snprintf(task->name, sizeof(task->name), "%.15s", name);
	task->identity = ++tracker->identities;
	if (task->process->is_kernel_thread)
		label_kernel_thread(tracker, task);
}

/* A reused thread id means that its last owner has gone, whether or not we were told. */
static struct task *add_task(struct tracker *tracker, uint32_t tid, struct process *process)
{
	struct task *task = id_map_pointer(&tracker->tasks, tid);

	if (!task) {
		task = xcalloc(1, sizeof(*task));
		task->tid = tid;
		id_map_put(&tracker->tasks, tid)->pointer = task;
	}
	id_map_clear(&task->event_ids);
	task->active = true;
	join_process(tracker, task, process);
	tracker->new_tasks++;
	return task;
}

struct jit_files *tracker_jit_files(struct tracker *tracker, struct process *process)
{
	if (!process->jit)
		process->jit = tracker->options.origin
				       ? jit_files_recorded(process->pid, tracker->options.origin)
				       : jit_files_new(process->pid, tracker->has_proc);
	return process->jit;
}

static struct mapper mapper_of(const struct tracker *tracker, const struct task *task,
			       uint64_t unix_ns)
{
	return (struct mapper){ .pid = task->process->pid,
				.tid = task->tid,
				.parent_pid = task->process->parent_pid,
				.unix_ns = unix_ns,
				.origin = tracker->options.origin };
}

static struct code_image *map(struct tracker *tracker, const struct task *task,
			      const struct mmap_fields *mmap, uint64_t unix_ns)
{
	struct process *process = task->process;
	struct mapper mapper = mapper_of(tracker, task, unix_ns);
	bool is_dump = jit_files_is_dump(mmap->path);
	struct code_image *image =
		is_dump ? image_cache_label(tracker->images, IMAGE_GENERATED, GENERATED_IMAGE)
			: image_cache_mapped(tracker->images, &mapper, mmap);
	struct mapping mapping = { .start = mmap->start, .end = mmap->start + mmap->size };

	if (image->kind == IMAGE_GENERATED)
		tracker_jit_files(tracker, process);
	if (is_dump)
		jit_files_add_dump(process->jit, &mapper, mmap);
	/* What the kernel gives as the offset of a mapping with no file varies with its version. */
	mapping.file_offset = image->kind == IMAGE_FILE	       ? mmap->file_offset
			      : image->kind == IMAGE_GENERATED ? mmap->start
							       : 0;
	mapping.image = code_image_hold(image);
	address_space_map(&process->space, tracker->images, mapping);
	process->layout = 0;
	return image;
}

/* False if the process has gone. */
static bool reread(struct tracker *tracker, struct task *task)
{
	struct process *process = task->process;
	scoped(process_maps) maps = { 0 };

	process->losses_seen = tracker->losses;
	process->next_reread_ns = tracker->now_ns + REREAD_INTERVAL_NS;
	if (!tracker->has_proc || !process_maps_read(task->tid, &maps))
		return false;
	vector_for_each(mmap, &maps.mappings) {
		struct code_image *image = map(tracker, task, mmap, 0);

		if (maps.executable && strcmp(mmap->path, maps.executable) == 0)
			set_application(tracker, process, image);
		else
			image_cache_release(tracker->images, image);
	}
	task->identity = ++tracker->identities;
	return true;
}

static void set_unknown_application(struct tracker *tracker, struct process *process)
{
	set_application(tracker, process,
			image_cache_label(tracker->images, IMAGE_TASK, UNKNOWN_IMAGE));
}

/* Among the lost records may have been an exec, so a process that cannot be asked is unknown. */
static void recover_from_loss(struct tracker *tracker, struct task *task)
{
	struct process *process = task->process;

	if (process->losses_seen == tracker->losses || process->is_kernel_thread ||
	    !tracker->has_proc || reread(tracker, task))
		return;
	address_space_empty(&process->space, tracker->images);
	process->layout = 0;
	set_unknown_application(tracker, process);
	task->identity = ++tracker->identities;
}

/* Inside a pid namespace, every task outside it has pid 0 as well. */
static const char *name_of_pid_0(const struct tracker *tracker)
{
	struct process_status second = { 0 };

	if (!tracker->has_proc || (process_read_status(2, 2, &second) && second.is_kernel_thread))
		return "idle";
	return "idle or outside";
}

/* For a task whose beginning was not seen. */
static struct task *discover(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	struct process *known = id_map_pointer(&tracker->processes, pid);
	struct process_status status = { 0 };

	if (pid == IDLE_PID || pid == REAPED_PID) {
		status.is_kernel_thread = true;
		snprintf(status.name, sizeof(status.name), "%s",
			 pid == IDLE_PID ? name_of_pid_0(tracker) : "exiting");
	} else if (tracker->has_proc) {
		process_read_status(pid, tid, &status);
	}

	struct task *task = add_task(tracker, tid,
				     known ? known : add_process(tracker, pid, status.parent_pid));
	struct process *process = task->process;

	process->is_kernel_thread |= status.is_kernel_thread;
	rename_task(tracker, task, status.name);
	if (!process->is_kernel_thread &&
	    (!known || (process->application && !process->space.count)))
		reread(tracker, task);
	if (!known && !process->application)
		set_unknown_application(tracker, process);
	return task;
}

static struct task *find_task(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
	/* A thread that has been reaped loses its own id before its process does. */
	if (tid == REAPED_PID || pid == REAPED_PID || pid == IDLE_PID)
		tid = pid;

	struct task *task = id_map_pointer(&tracker->tasks, tid);

	if (!task || task->process->pid != pid)
		task = discover(tracker, pid, tid);
	task->active = true;
	return task;
}

void tracker_expect_exec(struct tracker *tracker, uint32_t pid)
{
	add_task(tracker, pid, add_process(tracker, pid, (uint32_t)getpid()));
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

static void inherit_mappings(struct tracker *tracker, struct process *child,
			     const struct process *parent)
{
	if (tracker->inherited_mappings + parent->space.count <= MOST_INHERITED_MAPPINGS)
		address_space_copy(&child->space, &parent->space);
	else if (tracker->options.notes)
		note_add(tracker->options.notes, "too many processes have too many mappings at "
						 "once, so some of their samples have no image");
	child->inherited_mappings = child->space.count;
	tracker->inherited_mappings += child->space.count;
}

static void apply_fork(struct tracker *tracker, const struct record *record)
{
	struct task *parent = find_task(tracker, record->parent.pid, record->parent.tid);
	struct process *process = parent->process;
	char name[sizeof(parent->name)];

	recover_from_loss(tracker, parent);

	memcpy(name, parent->name, sizeof(name));
	if (record->pid != record->parent.pid) {
		process = add_process(tracker, record->pid, record->parent.pid);
		process->application = code_image_hold(parent->process->application);
		process->is_kernel_thread = parent->process->is_kernel_thread;
		inherit_mappings(tracker, process, parent->process);
	}
	rename_task(tracker, add_task(tracker, record->tid, process), name);
}

static void end_task(struct tracker *tracker, struct task *task)
{
	if (task->ended_ns)
		return;
	task->ended_ns = MAX(tracker->now_ns, 1);
	/* The kernel takes its events away between the exec and the first mapping. */
	if (!task->process->application && *task->name && tracker->options.notes &&
	    tracker->options.live && task->process->losses_seen == tracker->losses)
		note_add(tracker->options.notes,
			 "'%s' is not in the profile: the kernel stops sampling at the exec of a "
			 "program that is "
			 "set-uid or unreadable; record the whole machine (-s) as root",
			 task->name);
	if (!--task->process->living_tasks)
		announce_end(tracker, task->process);
}

static void begin_program(struct tracker *tracker, struct task *task)
{
	const struct process *old = task->process;

	/* Whichever thread it was has now the leader's id, but still its own events. */
	id_map_clear(&task->event_ids);
	/* The first samples of a launched command come before its exec is announced. */
	if (old->application || old->space.count)
		join_process(tracker, task, add_process(tracker, old->pid, old->parent_pid));
	task->process->is_starting = true;
}

static void apply_name(struct tracker *tracker, const struct record *record)
{
	struct task *task = find_task(tracker, record->pid, record->tid);

	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		begin_program(tracker, task);
	else if (!tracker->options.marks_exec && record->pid == record->tid)
		task->process->may_have_execed = true;
	rename_task(tracker, task, record->comm);
}

static uint64_t unix_time_of(const struct tracker *tracker, const struct record *record)
{
	if (tracker->options.origin && record->time_ns)
		return tracker->options.origin->clock_zero_unix_ns + record->time_ns;
	if (!tracker->options.monotonic || !tracker->options.live)
		return 0;
	return record->time_ns - clock_monotonic_ns() + clock_read_ns(CLOCK_REALTIME);
}

/* An older kernel reports an exec as a rename. What gives it away is that a program, as opposed to
 * a library, is mapped next; if the file cannot be read, that it has the new name. */
static bool follows_exec(struct tracker *tracker, const struct task *task,
			 const struct record *record)
{
	struct mapper mapper = mapper_of(tracker, task, unix_time_of(tracker, record));
	struct code_image *image = image_cache_mapped(tracker->images, &mapper, &record->mmap);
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

static void apply_mapping(struct tracker *tracker, const struct record *record)
{
	struct task *task = find_task(tracker, record->pid, record->tid);

	/* An executable stack is announced before the program. */
	if (task->process->may_have_execed && strcmp(record->mmap.path, "[stack]") != 0) {
		task->process->may_have_execed = false;
		if ((tracker->options.live || task->process->space.count) &&
		    follows_exec(tracker, task, record))
			begin_program(tracker, task);
	}

	struct code_image *image = map(tracker, task, &record->mmap, unix_time_of(tracker, record));

	task->process->is_kernel_thread &= tracker->options.live;
	if (is_application(tracker, task->process, image))
		set_application(tracker, task->process, image);
	else
		image_cache_release(tracker->images, image);
}

void tracker_apply(struct tracker *tracker, const struct record *record)
{
	struct task *task;

	tracker->now_ns = MAX(tracker->now_ns, record->time_ns);
	switch (record->type) {
	case PERF_RECORD_FORK:
		apply_fork(tracker, record);
		break;
	case PERF_RECORD_EXIT:
		task = id_map_pointer(&tracker->tasks, record->tid);
		if (task)
			end_task(tracker, task);
		break;
	case PERF_RECORD_COMM:
		apply_name(tracker, record);
		break;
	case PERF_RECORD_MMAP:
		if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			apply_mapping(tracker, record);
		break;
	default:
		break;
	}
}

void tracker_note_loss(struct tracker *tracker)
{
	tracker->losses++;
}

struct task *tracker_task(struct tracker *tracker, const struct record *sample)
{
	tracker->now_ns = MAX(tracker->now_ns, sample->time_ns);

	struct task *task = find_task(tracker, sample->pid, sample->tid);

	recover_from_loss(tracker, task);
	/* With no /proc to ask, what has a name but no mappings is taken for a kernel thread. */
	if (!tracker->options.live && !task->process->space.count && *task->name &&
	    task->process->application && !task->process->is_kernel_thread)
		label_kernel_thread(tracker, task);
	return task;
}

const struct mapping *tracker_find_mapping(struct tracker *tracker, struct task *task, uint64_t ip)
{
	const struct mapping *mapping = address_space_find(&task->process->space, ip);

	/* mremap is never announced, and a loss only once the ring has room again. */
	if (mapping || tracker->now_ns < task->process->next_reread_ns ||
	    task->process->is_kernel_thread)
		return mapping;
	reread(tracker, task);
	return address_space_find(&task->process->space, ip);
}

void tracker_release_image(struct tracker *tracker, struct code_image *image)
{
	image_cache_release(tracker->images, image);
}

uint64_t tracker_layout(struct tracker *tracker, struct process *process)
{
	if (process->layout <= tracker->layouts_at_trim)
		process->layout = ++tracker->layouts;
	return process->layout;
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
	for (size_t i = tracker->tasks.entries.count; i-- > 0;) {
		struct task *task = tracker->tasks.entries.items[i].pointer;

		if (roll_call && !task->active && has_gone(task))
			end_task(tracker, task);
		if (roll_call)
			task->active = false;
		if (task->ended_ns && tracker->now_ns - task->ended_ns > AFTERLIFE_NS)
			remove_task(tracker, task);
	}
	if (image_cache_trim(tracker->images))
		tracker->layouts_at_trim = tracker->layouts;
}

const struct task *tracker_any_living_task(const struct tracker *tracker)
{
	id_map_for_each(entry, &tracker->tasks) {
		const struct task *task = entry->pointer;

		if (!task->ended_ns && !task->process->is_kernel_thread && !has_gone(task))
			return task;
	}
	return NULL;
}

uint64_t tracker_take_task_count(struct tracker *tracker)
{
	uint64_t count = tracker->new_tasks;

	tracker->new_tasks = 0;
	return count;
}
