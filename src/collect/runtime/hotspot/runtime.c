/* Java's methods, read from a running HotSpot VM. What cannot be named here is left to
 * generated.c, for which the VM is asked to write its perf map if it cannot be read at all. */
#include "xperf/collect/runtime/runtime.h"

#include <sys/utsname.h>

#include "attach.h"
#include "profile_frames.h"
#include "xperf/base/clock.h"
#include "xperf/base/text.h"
#include "xperf/binary/exported.h"
#include "xperf/collect/track/mapped_file.h"

/* The map is asked for at intervals that double up to this. */
#define LONGEST_MAP_INTERVAL_NS (16 * NS_PER_SECOND)

enum access {
	ACCESS_NONE,
	ACCESS_UNTRIED,
	ACCESS_TABLES,
	ACCESS_PERF_MAP,
};

struct hotspot {
	enum access access;
	uint32_t pid;
	uint32_t tid; /* of the last sample: the first thread may have ended */
	bool has_ended;
	bool is_x86_64;
	uint64_t exports[EXPORT_COUNT];

	struct vm *vm;
	struct java_images images;
	struct sample_frames edited;
	/* The generated frames that the unwinder has asked about, and of which sample. */
	VECTOR(struct java_frame) walked;
	const struct task *walked_task;
	uint64_t walked_ns;

	struct vm_attach *attach;
	uint64_t next_map_ns;
	uint64_t map_interval_ns;
};

static bool recognises(const struct new_mapping *mapping)
{
	return mapping->image->kind == IMAGE_FILE &&
	       text_starts_with(path_base_name(mapping->image->path), "libjvm.so");
}

static void *open_vm(const struct runtime_process *in)
{
	struct hotspot *hotspot = xcalloc(1, sizeof(*hotspot));

	hotspot->pid = in->process->pid;
	return hotspot;
}

static void close_vm(void *state)
{
	struct hotspot *hotspot = state;

	vm_free(hotspot->vm);
	vm_attach_free(hotspot->attach);
	vector_clear(&hotspot->edited);
	vector_clear(&hotspot->walked);
	free(hotspot);
}

/* False if the library is not HotSpot's. */
static bool find_exports(struct elf_file *file, const struct mmap_fields *mmap,
			 uint64_t addresses[EXPORT_COUNT])
{
	struct exported symbols[EXPORT_COUNT];
	uint64_t bias;

	if (!exported_bias(file, mmap->file_offset, mmap->start, &bias))
		return false;
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		symbols[i] = (struct exported){ .name = vm_export_names[i] };
	exported_find(file, symbols, EXPORT_COUNT);
	for (size_t i = 0; i < EXPORT_COUNT; i++) {
		if (!symbols[i].vaddr)
			return false;
		addresses[i] = symbols[i].vaddr + bias;
	}
	return true;
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	struct hotspot *hotspot = in->state;
	const struct mmap_fields *mmap = mapping->mmap;
	struct utsname host;
	int errnum;

	if (!in->resolver->live || hotspot->access != ACCESS_NONE)
		return;

	owned(elf_file) file =
		mapped_file_open(mapping->mapper, mmap, mapping->image->path, true, &errnum);

	if (!file || !find_exports(file, mmap, hotspot->exports))
		return;
	hotspot->is_x86_64 = elf_file_word_size(file) == VM_WORD && uname(&host) == 0 &&
			     strcmp(host.machine, "x86_64") == 0;
	hotspot->access = ACCESS_UNTRIED;
	in->is_urgent = true;
}

static size_t read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
	struct hotspot *hotspot = context;

	if (hotspot->has_ended)
		return 0;
	return process_read_memory(hotspot->pid, address, bytes, size)
		       ?: process_read_memory(hotspot->tid, address, bytes, size);
}

static void fall_back(struct runtime_process *in, const char *cause)
{
	struct hotspot *hotspot = in->state;

	hotspot->access = ACCESS_PERF_MAP;
	hotspot->attach = vm_attach_new(hotspot->pid);
	hotspot->map_interval_ns = NS_PER_SECOND / 2;
	note_add(in->resolver->notes,
		 "%s, so only compiled Java methods can be named, from the JVM's perf map; "
		 "for their callers, run java with -XX:+PreserveFramePointer",
		 cause);
}

/* Whether it still has its memory. */
static bool is_running(const struct hotspot *hotspot)
{
	scoped(process_maps) maps = { 0 };

	return !hotspot->has_ended && process_maps_read(hotspot->pid, &maps);
}

/* By the time that generated code runs, the VM has filled in its tables. */
static void open_tables(struct runtime_process *in)
{
	struct hotspot *hotspot = in->state;
	int version = 0;
	uint8_t byte;

	if (hotspot->is_x86_64)
		hotspot->vm = vm_new(read_memory, hotspot, hotspot->exports, &version);
	hotspot->access = hotspot->vm ? ACCESS_TABLES : ACCESS_NONE;
	if (hotspot->vm)
		return;

	autofree char *unknown = xasprintf("xperf cannot read the tables of Java %d", version);

	if (!is_running(hotspot))
		note_add(in->resolver->notes, "a JVM ended before its methods could be read");
	else if (!hotspot->is_x86_64)
		fall_back(in, "xperf reads a JVM's tables only on x86-64");
	else if (!read_memory(hotspot, hotspot->exports[EXPORT_FIELDS], &byte, 1))
		fall_back(in, "xperf may not read the JVM's memory (see kernel.yama.ptrace_scope)");
	else
		fall_back(in, unknown);
}

/* Whether the VM can be read. The first call for a sample forgets the frames of the last. */
static bool begin_sample(struct runtime_process *in, const struct sample *sample)
{
	struct hotspot *hotspot = in->state;

	hotspot->tid = sample->task->tid;
	if (hotspot->access == ACCESS_UNTRIED)
		open_tables(in);
	if (hotspot->access != ACCESS_TABLES)
		return false;
	if (hotspot->walked_task == sample->task && hotspot->walked_ns == sample->time_ns)
		return true;
	hotspot->walked_task = sample->task;
	hotspot->walked_ns = sample->time_ns;
	hotspot->walked.count = 0;
	vm_begin_sample(hotspot->vm, tracker_get_options(in->resolver->tracker)->monotonic
					     ? sample->time_ns
					     : clock_monotonic_ns());
	return true;
}

static bool find_rule(struct runtime_process *in, const struct sample *sample,
		      const struct generated_frame *frame, struct unwind_rule *rule)
{
	struct hotspot *hotspot = in->state;

	if (!begin_sample(in, sample))
		return false;

	uint64_t sp = frame->registers[unwind_arch_registers(frame->arch)->sp];

	/* The walk may have been begun again. */
	while (hotspot->walked.count && (vector_last(&hotspot->walked)->sp > sp ||
					 (vector_last(&hotspot->walked)->sp == sp &&
					  vector_last(&hotspot->walked)->ip == frame->ip)))
		hotspot->walked.count--;
	vector_push(&hotspot->walked,
		    java_frame_unwind(hotspot->vm, frame, !hotspot->walked.count, rule));
	return true;
}

static void add_frames(struct runtime_process *in, const struct java_frame *frame,
		       struct sample_frame native)
{
	struct hotspot *hotspot = in->state;
	struct java_calls calls;

	if (java_frame_methods(hotspot->vm, frame, &calls)) {
		for (size_t i = calls.count; i-- > 0;)
			vector_push(&hotspot->edited,
				    { .sp = native.sp,
				      .in_profile = java_method_frame(
					      &hotspot->images, in->resolver, calls.items[i]) });
		native.image = NULL;
		native.in_profile =
			java_code_frame(&hotspot->images, in->resolver,
					vm_code_name(hotspot->vm, frame->blob, frame->ip));
	}
	vector_push(&hotspot->edited, native);
}

static bool is_generated(const struct sample_frame *frame)
{
	return frame->image && frame->image->kind == IMAGE_GENERATED;
}

static void name_frames(struct runtime_process *in, struct sample *sample)
{
	struct hotspot *hotspot = in->state;
	struct sample_frames *frames = sample->frames;
	bool is_first_in_user_space = true;
	size_t next = 0;

	hotspot->edited.count = 0;
	vector_for_each(frame, frames) {
		/* Past the copy, the kernel followed rbp, which skips compiled frames. */
		if (next && !frame->sp) {
			if (!doubt_is_cut(sample->doubt))
				sample->doubt = CUT_TOO_DEEP;
			break;
		}
		if (!is_generated(frame)) {
			vector_push(&hotspot->edited, *frame);
		} else if (next < hotspot->walked.count &&
			   hotspot->walked.items[next].ip == frame->file_offset) {
			add_frames(in, &hotspot->walked.items[next++], *frame);
		} else {
			struct java_frame found = java_frame_at(hotspot->vm, frame->file_offset,
								is_first_in_user_space);

			add_frames(in, &found, *frame);
		}
		is_first_in_user_space &= !frame->image;
	}
	vector_reserve(frames, hotspot->edited.count);
	frames->count = hotspot->edited.count;
	memcpy(frames->items, hotspot->edited.items, frames->count * sizeof(*frames->items));
	hotspot->walked_task = NULL;
}

static void request_map_if_due(struct hotspot *hotspot)
{
	if (!hotspot->attach || hotspot->has_ended || clock_monotonic_ns() < hotspot->next_map_ns)
		return;
	vm_attach_request_map(hotspot->attach);
	hotspot->next_map_ns = clock_monotonic_ns() + hotspot->map_interval_ns;
	hotspot->map_interval_ns = MIN(2 * hotspot->map_interval_ns, LONGEST_MAP_INTERVAL_NS);
}

static void edit(struct runtime_process *in, struct sample *sample)
{
	vector_for_each(frame, sample->frames) {
		if (!is_generated(frame))
			continue;
		if (begin_sample(in, sample))
			name_frames(in, sample);
		else
			request_map_if_due(in->state);
		return;
	}
}

static void name_late(struct runtime_process *in, bool has_ended)
{
	struct hotspot *hotspot = in->state;

	hotspot->has_ended |= has_ended;
	in->is_urgent &= !has_ended;
	if (hotspot->vm && !hotspot->has_ended)
		code_cache_check_some(&hotspot->vm->code);
}

const struct runtime hotspot_runtime = {
	.reads_memory = true,
	.recognises = recognises,
	.open = open_vm,
	.close = close_vm,
	.mapped = mapped,
	.find_rule = find_rule,
	.edit = edit,
	.name_late = name_late,
};
