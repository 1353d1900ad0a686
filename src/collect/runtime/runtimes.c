#include "xperf/collect/runtime/runtimes.h"

#include "xperf/collect/runtime/runtime.h"

extern const struct runtime hotspot_runtime;
extern const struct runtime generated_code_runtime;
extern const struct runtime python_runtime;
extern const struct runtime node_files_runtime;

/* They edit a sample in this order. A process's `runtimes` has a bit for each. */
static const struct runtime *const table[] = {
	&hotspot_runtime, &generated_code_runtime, &python_runtime,
	&node_files_runtime, /* removes files, so it comes after the one that opens them */
};

struct runtimes {
	struct frame_resolver *resolver;
	struct id_map processes[ARRAY_SIZE(table)]; /* by the address of the tracker's process */
	bool native_frames_only;
	bool are_urgent;
};

static void close_process(size_t row, struct runtime_process *in)
{
	table[row]->close(in->state);
	free(in);
}

void runtimes_free(struct runtimes *runtimes)
{
	for (size_t row = 0; runtimes && row < ARRAY_SIZE(table); row++) {
		id_map_for_each(entry, &runtimes->processes[row])
			close_process(row, entry->pointer);
		id_map_clear(&runtimes->processes[row]);
	}
	free(runtimes);
}

static struct runtime_process *open_process(struct runtimes *runtimes, size_t row,
					    struct process *process)
{
	struct id_entry *entry = id_map_put(&runtimes->processes[row], (uintptr_t)process);

	if (!entry->pointer) {
		struct runtime_process *in = entry->pointer = xmalloc(sizeof(*in));

		*in = (struct runtime_process){ .resolver = runtimes->resolver,
						.process = process };
		in->state = table[row]->open(in);
	}
	return entry->pointer;
}

static bool find_rule(void *context, const struct sample *sample,
		      const struct generated_frame *frame, struct unwind_rule *rule)
{
	struct process *process = sample->task->process;

	for (size_t row = 0; row < ARRAY_SIZE(table); row++)
		if (process->runtimes >> row & 1 && table[row]->find_rule &&
		    table[row]->find_rule(open_process(context, row, process), sample, frame, rule))
			return true;
	return false;
}

struct runtimes *runtimes_new(struct frame_resolver *resolver, bool native_frames_only)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	runtimes->resolver = resolver;
	runtimes->native_frames_only = native_frames_only;
	resolver->generated_rules = (struct generated_rules){ runtimes, find_rule };
	return runtimes;
}

void runtimes_see_mapping(struct runtimes *runtimes, struct process *process,
			  const struct new_mapping *mapping)
{
	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		if ((table[row]->reads_memory && runtimes->native_frames_only) ||
		    !table[row]->recognises(mapping))
			continue;
		process->runtimes |= 1U << row;
		table[row]->mapped(open_process(runtimes, row, process), mapping);
	}
}

void runtimes_see_fork(struct runtimes *runtimes, struct process *child, struct process *parent,
		       uint64_t time_ns)
{
	for (size_t row = 0; row < ARRAY_SIZE(table); row++)
		if (parent->runtimes >> row & 1 && table[row]->forked)
			table[row]->forked(open_process(runtimes, row, child),
					   open_process(runtimes, row, parent), time_ns);
}

void runtimes_edit(struct runtimes *runtimes, struct sample *sample)
{
	struct process *process = sample->task->process;

	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		if (!(process->runtimes >> row & 1))
			continue;

		struct runtime_process *in = open_process(runtimes, row, process);

		table[row]->edit(in, sample);
		runtimes->are_urgent |= in->is_urgent;
	}
}

void runtimes_flush(struct runtimes *runtimes)
{
	runtimes->are_urgent = false;
	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		id_map_for_each(entry, &runtimes->processes[row]) {
			struct runtime_process *in = entry->pointer;

			table[row]->name_late(in, false);
			runtimes->are_urgent |= in->is_urgent;
		}
	}
}

void runtimes_end_process(struct runtimes *runtimes, struct process *process)
{
	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		struct runtime_process *in =
			id_map_pointer(&runtimes->processes[row], (uintptr_t)process);

		if (in)
			table[row]->name_late(in, true);
	}
}

void runtimes_forget_process(struct runtimes *runtimes, struct process *process)
{
	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		struct runtime_process *in =
			id_map_pointer(&runtimes->processes[row], (uintptr_t)process);

		if (!in)
			continue;
		id_map_remove(&runtimes->processes[row], (uintptr_t)process);
		close_process(row, in);
	}
}

bool runtimes_are_urgent(const struct runtimes *runtimes)
{
	return runtimes->are_urgent;
}
