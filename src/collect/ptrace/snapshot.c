#include "snapshot.h"

#include "xperf/base/clock.h"
#include "xperf/base/hash.h"

/* Mappings that have stayed the same for this long are unlikely to change in the moment after a
 * sample, so they are read while the thread runs on. */
#define QUIET_NS (20 * NS_PER_MS)
/* So is a list that takes longer than this to read, and only for a twentieth of the time. */
#define QUICK_MAPS_NS (300 * NS_PER_US)
#define SLOW_MAPS_SPACING 20

void snapshot_stack(struct report *sample, const struct stack_ends *ends, size_t most_bytes)
{
	uint64_t sp = registers_sp(&sample->registers);
	size_t size = stack_ends_trim(ends, sample->tid, sp, most_bytes);

	if (!size)
		return;

	autofree uint8_t *bytes = xmalloc(size);

	sample->wanted_stack_bytes = most_bytes;
	sample->stack_bytes = process_read_memory(sample->tid, sp, bytes, size);
	sample->stack =
		sample->stack_bytes == size ? take(bytes) : xmemdup(bytes, sample->stack_bytes);
}

static uint64_t hash_maps(const struct process_maps *maps)
{
	uint64_t hash = 0;

	vector_for_each(mmap, &maps->mappings) {
		hash = hash_mix(hash_mix(hash, mmap->start), mmap->size);
		hash = hash_mix(hash_mix(hash, mmap->inode), mmap->file_offset);
		hash = hash_mix(hash, hash_text(mmap->path));
	}
	return hash;
}

bool snapshot_maps(struct family *family, struct member *member, bool is_stopped,
		   struct report *report)
{
	struct member_process *process = member->process;
	struct process_status now;

	/* Code cannot run from a new mapping without a page fault. */
	if (!family_look_at_process(family, process, &now) ||
	    (process->maps_hash && now.faults == process->faults))
		return true;

	uint64_t began_ns = clock_monotonic_ns();
	bool is_slow = process->maps_cost_ns > QUICK_MAPS_NS;
	/* An exec gives a process a new stack. /proc shows none once its first thread has ended. */
	bool has_execed =
		process->stack_start && now.stack_start && now.stack_start != process->stack_start;
	bool is_quiet = process->maps_hash && began_ns - process->maps_changed_ns > QUIET_NS;

	if (!has_execed && is_slow &&
	    began_ns - process->maps_read_ns < SLOW_MAPS_SPACING * process->maps_cost_ns)
		return true;
	if (!has_execed && is_stopped && (is_slow || is_quiet))
		return false;

	scoped(process_maps) maps = { 0 };
	uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	if (!process_maps_read(report->tid, &maps))
		return true;

	uint64_t hash = hash_maps(&maps);
	uint64_t program_hash = hash_text(maps.executable ?: "");

	process->maps_cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
	process->maps_read_ns = began_ns;
	process->faults = now.faults;
	/* Without random addresses the new stack may be where the old one was. A program's path
	 * also changes when it is deleted, but then its mappings stay. */
	report->is_new_program =
		has_execed || (process->maps_hash && program_hash != process->program_hash &&
			       maps.mappings.items->inode != process->first_inode);
	process->stack_start = now.stack_start;
	process->program_hash = program_hash;
	process->first_inode = maps.mappings.items->inode;
	if (report->pid == report->tid)
		memcpy(report->status.name, now.name, sizeof(now.name));
	if (hash != process->maps_hash || report->is_new_program) {
		process->maps_changed_ns = began_ns;
		report->maps = maps;
		maps = (struct process_maps){ 0 };
	}
	process->maps_hash = hash;
	return true;
}
