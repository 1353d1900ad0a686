#include "task_table.h"

#include <stdio.h>

enum {
	MOST_INHERITED_MAPPINGS = 1 << 23 /* a few records could ask for any number */
};

struct process *task_table_add_process(struct task_table *table, uint32_t pid, uint32_t parent_pid)
{
	struct process *process = xmalloc(sizeof(*process));

	*process = (struct process){ .pid = pid,
				     .parent_pid = parent_pid,
				     .may_read_command = table->has_proc,
				     .losses_seen = table->losses };
	id_map_put(&table->processes, pid)->pointer = process;
	return process;
}

static void announce_end(struct task_table *table, struct process *process)
{
	if (table->options->process_ending)
		table->options->process_ending(table->options->context, process);
}

static void leave_process(struct task_table *table, struct task *task)
{
	struct process *process = take(task->process);

	process->living_tasks -= !task->ended_ns;
	if (--process->tasks)
		return;
	announce_end(table, process);
	if (table->options->process_forgotten)
		table->options->process_forgotten(table->options->context, process);
	if (id_map_pointer(&table->processes, process->pid) == process)
		id_map_remove(&table->processes, process->pid);
	address_space_empty(&process->space, table->images);
	image_cache_release(table->images, process->application);
	table->inherited_mappings -= process->inherited_mappings;
	free(process->command);
	free(process);
}

void task_table_join(struct task_table *table, struct task *task, struct process *process)
{
	process->tasks++;
	process->living_tasks++;
	if (task->process)
		leave_process(table, task);
	task->process = process;
	task->ended_ns = 0;
	task->identity = ++table->identities;
}

void task_table_remove(struct task_table *table, struct task *task)
{
	id_map_remove(&table->tasks, task->tid);
	leave_process(table, task);
	id_map_clear(&task->event_ids);
	free(task);
}

void task_table_set_application(struct task_table *table, struct process *process,
				struct code_image *image)
{
	struct code_image *old = process->application;

	process->application = image;
	if (old && old != image && process->tasks > 1) {
		id_map_for_each(entry, &table->tasks)
			if (((struct task *)entry->pointer)->process == process)
				((struct task *)entry->pointer)->identity = ++table->identities;
	}
	image_cache_release(table->images, old);
	if (table->options->application_known)
		table->options->application_known(table->options->context, process);
}

void task_table_set_unknown_application(struct task_table *table, struct process *process)
{
	task_table_set_application(table, process,
				   image_cache_label(table->images, IMAGE_TASK, UNKNOWN_IMAGE));
}

void task_table_label_kernel_thread(struct task_table *table, struct task *task)
{
	autofree char *label = xasprintf("[%.*s]", (int)strcspn(task->name, "/"), task->name);

	task->process->is_kernel_thread = true;
	task_table_set_application(table, task->process,
				   image_cache_label(table->images, IMAGE_TASK, label));
}

void task_table_rename(struct task_table *table, struct task *task, const char *name)
{
	snprintf(task->name, sizeof(task->name), "%.15s", name);
	task->identity = ++table->identities;
	if (task->process->is_kernel_thread)
		task_table_label_kernel_thread(table, task);
}

struct task *task_table_add(struct task_table *table, uint32_t tid, struct process *process)
{
	struct task *task = id_map_pointer(&table->tasks, tid);

	if (!task) {
		task = xcalloc(1, sizeof(*task));
		task->tid = tid;
		id_map_put(&table->tasks, tid)->pointer = task;
	}
	id_map_clear(&task->event_ids);
	task->active = true;
	task_table_join(table, task, process);
	table->new_tasks++;
	return task;
}

void task_table_inherit(struct task_table *table, struct process *child,
			const struct process *parent)
{
	child->fork_number = ++table->forks;
	child->application = code_image_hold(parent->application);
	child->command = parent->command ? xstrdup(parent->command) : NULL;
	child->is_kernel_thread = parent->is_kernel_thread;
	child->runtimes = parent->runtimes;
	child->has_stand_ins = parent->has_stand_ins;
	if (table->inherited_mappings + parent->space.count <= MOST_INHERITED_MAPPINGS)
		address_space_copy(&child->space, &parent->space);
	else if (table->options->notes)
		note_add(table->options->notes, "too many processes have too many mappings at "
						"once, so some of their samples have no image");
	child->inherited_mappings = child->space.count;
	table->inherited_mappings += child->space.count;
}

void task_table_end(struct task_table *table, struct task *task, uint64_t now_ns)
{
	task->ended_ns = MAX(now_ns, 1);
	if (!--task->process->living_tasks)
		announce_end(table, task->process);
}

void task_table_clear(struct task_table *table)
{
	while (table->tasks.entries.count)
		task_table_remove(table, vector_last(&table->tasks.entries)->pointer);
	id_map_clear(&table->tasks);
	id_map_clear(&table->processes);
}
