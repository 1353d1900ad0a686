#include "snapshot.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "xperf/base/clock.h"
#include "xperf/base/hash.h"

/* Mappings that have stayed the same for this long are unlikely to change in the moment after a
 * sample, so they are read while the thread runs on. */
#define QUIET_NS (20 * NS_PER_MS)
/* So is a list that takes longer than this to read, and only for a twentieth of the time. */
#define QUICK_MAPS_NS (300 * NS_PER_US)
#define SLOW_MAPS_SPACING 20
/* Neither holds once the sampled code, or one of this many recent mappings, is seen to be gone. */
#define MOST_RECENT_CHECKS 4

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

/* A deleted file's path gains a suffix, which may or may not have been taken off. */
static uint64_t hash_path(const char *path)
{
	const char *suffix = strstr(path, " (deleted)");
	autofree char *plain = xstrndup(path, suffix ? (size_t)(suffix - path) : strlen(path));

	return hash_text(plain);
}

static void remember_mappings(struct member_process *process, const struct process_maps *maps)
{
	typeof(process->mappings) before = process->mappings;
	size_t at = 0;

	process->mappings = (typeof(before)){ 0 };
	vector_for_each(mmap, &maps->mappings) {
		uint64_t path_hash = mmap->inode ? hash_path(mmap->path) : 0;

		while (at < before.count && before.items[at].start < mmap->start)
			at++;

		bool was_there = at < before.count && before.items[at].start == mmap->start &&
				 before.items[at].path_hash == path_hash;

		vector_push(&process->mappings, { mmap->start, mmap->start + mmap->size, path_hash,
						  before.count && !was_there });
	}
	vector_clear(&before);
}

/* This takes the same short time however many mappings there are. */
static bool is_still_mapped(uint32_t tid, const struct known_mapping *mapping)
{
	autofree char *link = xasprintf("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, tid,
					mapping->start, mapping->end);
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path) - 1);

	if (length < 0)
		return !mapping->path_hash;
	path[length] = '\0';
	return hash_path(path) == mapping->path_hash;
}

/* The recent mappings are the likeliest to go again, and the sample's callers may be in them. */
static bool are_mappings_stale(const struct member_process *process, uint32_t tid, uint64_t pc)
{
	unsigned recent = 0;
	bool is_pc_known = false;

	vector_for_each(mapping, &process->mappings) {
		bool has_pc = pc >= mapping->start && pc < mapping->end;

		is_pc_known |= has_pc;
		if ((has_pc || (mapping->is_recent && recent++ < MOST_RECENT_CHECKS)) &&
		    !is_still_mapped(tid, mapping))
			return true;
	}
	return !is_pc_known;
}

bool snapshot_maps(struct family *family, struct member *member, uint64_t pc, bool is_stopped,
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
	bool is_urgent = has_execed || (is_slow && are_mappings_stale(process, report->tid, pc));

	if (!is_urgent && is_slow &&
	    began_ns - process->maps_read_ns < SLOW_MAPS_SPACING * process->maps_cost_ns)
		return true;
	if (!is_urgent && is_stopped && (is_slow || is_quiet))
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
		remember_mappings(process, &maps);
		report->maps = maps;
		maps = (struct process_maps){ 0 };
	}
	process->maps_hash = hash;
	return true;
}
