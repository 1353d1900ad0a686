#include "mapping_table.h"

#include "moved_text.h"
#include "xperf/base/clock.h"

#define REREAD_INTERVAL_NS NS_PER_SECOND
/* The longest that the promptest record is taken to have waited for the tracker. */
#define RECORD_DELAY_NS (50 * NS_PER_MS)

/* Records that have a clock of their own are dated by the one that reached us soonest. On a
 * busy machine all may be late, but a command's first record cannot precede its release. */
static uint64_t earliest_monotonic_ns(struct mapping_table *table, uint64_t time_ns)
{
	uint64_t lag_ns = clock_monotonic_ns() - time_ns;

	if (!table->least_lag_ns || (int64_t)(lag_ns - table->least_lag_ns) < 0)
		table->least_lag_ns = lag_ns;
	if (table->exec_due_ns)
		table->sure_lag_ns = table->exec_due_ns - time_ns;
	table->exec_due_ns = 0;

	uint64_t likely_ns = time_ns + table->least_lag_ns - RECORD_DELAY_NS;

	return table->sure_lag_ns ? MIN(likely_ns, time_ns + table->sure_lag_ns) : likely_ns;
}

/* 0 if it cannot be known. */
static uint64_t unix_ns_of(struct mapping_table *table, uint64_t time_ns)
{
	const struct tracker_options *options = table->tasks->options;

	if (time_ns && options->origin)
		return options->origin->clock_zero_unix_ns + time_ns;
	if (!time_ns || !options->live)
		return 0;

	/* Read in this order, a delay between the clocks can only make the result early. */
	uint64_t now_unix_ns = clock_read_ns(CLOCK_REALTIME);
	uint64_t then_ns = options->monotonic ? time_ns : earliest_monotonic_ns(table, time_ns);

	return now_unix_ns + then_ns - clock_monotonic_ns();
}

/* `time_ns` is that of the mapping's record, or 0. */
static struct mapper mapper_of(struct mapping_table *table, const struct task *task,
			       uint64_t time_ns)
{
	const struct tracker_options *options = table->tasks->options;
	struct mapper mapper = { .pid = task->process->pid,
				 .tid = task->tid,
				 .parent_pid = task->process->parent_pid,
				 .origin = options->origin };

	mapper.unix_ns = unix_ns_of(table, time_ns);
	if (options->live && options->monotonic)
		mapper.monotonic_ns = time_ns;
	else if (options->live)
		mapper.margin_ns = RECORD_DELAY_NS;
	return mapper;
}

struct code_image *mapping_table_identify(struct mapping_table *table, const struct task *task,
					  const struct mmap_fields *mmap, uint64_t time_ns)
{
	struct mapper mapper = mapper_of(table, task, time_ns);

	return image_cache_mapped(table->tasks->images, &mapper, mmap);
}

static struct code_image *map(struct mapping_table *table, const struct task *task,
			      const struct mmap_fields *mmap, uint64_t time_ns)
{
	struct process *process = task->process;
	struct mapper mapper = mapper_of(table, task, time_ns);
	struct code_image *image = image_cache_mapped(table->tasks->images, &mapper, mmap);
	struct mapping mapping = { .start = mmap->start, .end = mmap->start + mmap->size };

	/* What the kernel gives as the offset of a mapping with no file varies with its version. */
	mapping.file_offset = image->kind == IMAGE_FILE ? mmap->file_offset - image->start_in_file
			      : image->kind == IMAGE_GENERATED ? mmap->start
							       : 0;
	mapping.image = code_image_hold(image);
	address_space_map(&process->space, table->tasks->images, mapping);
	process->has_stand_ins |= code_image_is_stand_in(image);
	process->layout = 0;
	if (table->tasks->options->mapped)
		table->tasks->options->mapped(table->tasks->options->context, process,
					      &(struct new_mapping){ mmap, &mapper, image });
	return image;
}

/* `executable` is the path of the program, or NULL. */
static void map_each(struct mapping_table *table, struct task *task,
		     const struct process_maps *maps, const char *executable)
{
	vector_for_each(mmap, &maps->mappings) {
		struct code_image *image = map(table, task, mmap, 0);

		if (executable && strcmp(mmap->path, executable) == 0)
			task_table_set_application(table->tasks, task->process, image);
		else
			image_cache_release(table->tasks->images, image);
	}
}

static void restore_moved_text(struct mapping_table *table, struct task *task,
			       const char *executable)
{
	struct mapper mapper = mapper_of(table, task, 0);
	scoped(process_maps) found = { 0 };

	if (!table->tasks->has_proc)
		return;
	moved_text_find(table->tasks->images, &mapper, &task->process->space, &found);
	map_each(table, task, &found, executable);
	if (found.mappings.count)
		task->process->may_be_moving_text = false;
}

void mapping_table_add_all(struct mapping_table *table, struct task *task,
			   const struct process_maps *maps)
{
	map_each(table, task, maps, maps->executable);
	vector_for_each(mapping, &task->process->space) {
		if (may_be_moved_text(mapping->image)) {
			restore_moved_text(table, task, maps->executable);
			break;
		}
	}
	task->identity = ++table->tasks->identities;
}

static bool has_file_at(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = address_space_find(&process->space, address);

	return mapping && mapping->image->kind == IMAGE_FILE && !may_be_moved_text(mapping->image);
}

struct code_image *mapping_table_add(struct mapping_table *table, struct task *task,
				     const struct mmap_fields *mmap, uint64_t time_ns)
{
	bool replaces_file = has_file_at(task->process, mmap->start) ||
			     has_file_at(task->process, mmap->start + mmap->size / 2);
	struct code_image *image = map(table, task, mmap, time_ns);

	/* The process may soon be gone, so look now. If it has yet to copy the code, the first
	 * sample there brings a second look. */
	if (replaces_file && may_be_moved_text(image)) {
		task->process->may_be_moving_text = true;
		restore_moved_text(table, task, NULL);
	}
	return image;
}

bool mapping_table_reread(struct mapping_table *table, struct task *task)
{
	struct process *process = task->process;
	scoped(process_maps) maps = { 0 };

	process->losses_seen = table->tasks->losses;
	process->next_reread_ns = table->now_ns + REREAD_INTERVAL_NS;
	if (!table->tasks->has_proc || !process_maps_read(task->tid, &maps))
		return false;
	mapping_table_add_all(table, task, &maps);
	return true;
}

/* Among the lost records may have been an exec, so a process that cannot be asked is unknown. */
void mapping_table_recover_from_loss(struct mapping_table *table, struct task *task)
{
	struct process *process = task->process;

	if (process->losses_seen == table->tasks->losses || process->is_kernel_thread ||
	    !table->tasks->has_proc || mapping_table_reread(table, task))
		return;
	address_space_empty(&process->space, table->tasks->images);
	process->layout = 0;
	task_table_set_unknown_application(table->tasks, process);
	task->identity = ++table->tasks->identities;
}

void mapping_table_replace_stand_ins(struct mapping_table *table, struct process *process,
				     uint64_t time_ns)
{
	uint64_t unix_ns = unix_ns_of(table, time_ns);

	process->has_stand_ins = false;
	vector_for_each(mapping, &process->space) {
		if (!code_image_is_stand_in(mapping->image))
			continue;

		struct code_image *image = image_cache_replace_stand_in(
			table->tasks->images, mapping->image, unix_ns, &process->has_stand_ins);

		if (!image)
			continue;
		image_cache_release(table->tasks->images, mapping->image);
		mapping->image = image;
		process->layout = 0;
	}
}

const struct mapping *mapping_table_find(struct mapping_table *table, struct task *task,
					 uint64_t ip)
{
	const struct mapping *mapping = address_space_find(&task->process->space, ip);

	if (task->process->may_be_moving_text && mapping && may_be_moved_text(mapping->image)) {
		task->process->may_be_moving_text = false;
		restore_moved_text(table, task, NULL);
		mapping = address_space_find(&task->process->space, ip);
	}
	if (mapping && task->process->has_stand_ins && code_image_is_stand_in(mapping->image)) {
		table->single_use = (struct mapping){ .start = ip,
						      .end = ip,
						      .file_offset = mapping->file_offset +
								     (ip - mapping->start),
						      .image = mapping->image };
		return &table->single_use;
	}
	/* mremap is never announced, and a loss only once the ring has room again. */
	if (mapping || table->now_ns < task->process->next_reread_ns ||
	    task->process->is_kernel_thread)
		return mapping;
	mapping_table_reread(table, task);
	return address_space_find(&task->process->space, ip);
}

uint64_t mapping_table_layout(struct mapping_table *table, struct process *process)
{
	if (process->layout <= table->layouts_at_trim)
		process->layout = ++table->layouts;
	return process->layout;
}

void mapping_table_trim(struct mapping_table *table)
{
	if (image_cache_trim(table->tasks->images))
		table->layouts_at_trim = table->layouts;
}
