/* Puts the Python frames that a source has read among a sample's native frames. Each run of them
 * has an address on the C stack, so the evaluator that runs it is the native frame around that. */
#include "xperf/collect/runtime/runtime.h"

#include "build.h"
#include "xperf/base/text.h"
#include "xperf/collect/runtime/python/processes.h"
#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/python.h"

/* An offset is a hash of the function, and then the line, or 0 for the function's first. */
#define LINE_BITS 20
#define FUNCTION_BYTES (UINT64_C(1) << LINE_BITS)

struct python {
	struct python_build build;
	const struct code_image *image; /* only compared; NULL unless frames can be read */
	bool is_living; /* the source has been told of it */
	bool has_noted;
	uint64_t epoch;
	uint32_t profile_image;
	struct sample_frames merged;
};

static bool recognises(const struct new_mapping *mapping)
{
	return mapping->image->kind == IMAGE_FILE && python_build_is_likely(mapping->image->path);
}

static void adopt(const struct runtime_process *in, struct python *python,
		  const struct code_image *image, uint64_t file_offset, uint64_t start)
{
	struct python_processes *processes = in->resolver->python_processes;

	if (python->image || !processes || !image->file ||
	    !python_build_identify(image->file, file_offset, start, &python->build))
		return;
	if (python->build.obstacle) {
		note_add(in->resolver->notes,
			 "%s %s, so its stacks have only native frames; xperf reads those of "
			 "ordinary builds of CPython 3.11 to 3.14",
			 image->path, python->build.obstacle);
		return;
	}
	python->image = image;
	python->is_living = true;
	python_processes_add(processes, in->process->pid);
}

/* A forked child has its parent's mappings, and is told of none. */
static void *open_python(const struct runtime_process *in)
{
	struct python *python = xcalloc(1, sizeof(*python));

	vector_for_each(mapping, &in->process->space)
		if (python_build_is_likely(mapping->image->path))
			adopt(in, python, mapping->image, mapping->file_offset, mapping->start);
	return python;
}

static void close_python(void *state)
{
	struct python *python = state;

	vector_clear(&python->merged);
	free(python);
}

static void mapped(struct runtime_process *in, const struct new_mapping *mapping)
{
	adopt(in, in->state, mapping->image, mapping->mmap->file_offset, mapping->mmap->start);
}

static void name_late(struct runtime_process *in, bool has_ended)
{
	struct python *python = in->state;

	if (!has_ended || !python->is_living)
		return;
	python->is_living = false;
	python_processes_remove(in->resolver->python_processes, in->process->pid);
}

/* Returns whether the profile has only now got that frame. */
static bool add_frame(struct runtime_process *in, uint64_t offset)
{
	struct python *python = in->state;
	struct profile *profile = in->resolver->profile;
	size_t known = profile->frames.count;

	if (python->epoch != in->resolver->epoch)
		python->profile_image =
			profile_image(profile, IMAGE_INTERPRETED, PYTHON_IMAGE, NULL);
	python->epoch = in->resolver->epoch;
	vector_push(&python->merged,
		    { .in_profile = profile_frame(profile, python->profile_image, offset) });
	return profile->frames.count != known;
}

static void name_function(struct runtime_process *in, uint64_t start, const char *name)
{
	frame_resolver_name(in->resolver, ((struct python *)in->state)->profile_image,
			    &(struct function){ start, FUNCTION_BYTES, start, name });
}

static void add_python_frame(struct runtime_process *in, const struct python_stack *stack,
			     const struct python_frame *frame)
{
	const char *name = (const char *)stack->text.bytes + frame->name;
	const char *file = (const char *)stack->text.bytes + frame->file;
	uint64_t identity[] = { hash_text(file), hash_text(name), frame->first_line };
	uint64_t start =
		(hash_bytes(identity, sizeof(identity)) >> 1 & -FUNCTION_BYTES) ?: FUNCTION_BYTES;
	uint32_t line = frame->line < FUNCTION_BYTES ? frame->line : 0;

	if (!add_frame(in, start + line))
		return;

	uint32_t image = ((struct python *)in->state)->profile_image;

	name_function(in, start, name);
	profile_add_line(in->resolver->profile,
			 &(struct stored_line){ image, frame->first_line, start, 1, file });
	if (line)
		profile_add_line(in->resolver->profile,
				 &(struct stored_line){ image, line, start + line, 1, file });
}

static bool is_evaluator(const struct python *python, const struct sample_frame *frame)
{
	struct function function;

	if (frame->image != python->image)
		return false;
	return frame->file_offset - python->build.evaluator_start < python->build.evaluator_size ||
	       (code_image_read_symbols(frame->image) &&
		code_image_function(frame->image, frame->file_offset, &function) && function.name &&
		text_starts_with(function.name, "_PyEval_EvalFrameDefault."));
}

/* Fills `merged`. False if the two stacks do not fit each other. A native stack that is truncated
 * loses the Python frames beyond its end. */
static bool merge(struct runtime_process *in, struct sample *sample)
{
	struct python *python = in->state;
	const struct python_stack *stack = sample->python_stack;
	const struct python_frame *next = stack->frames.items;
	const struct python_frame *end = next ? next + stack->frames.count : NULL;
	const struct sample_frame *outermost = vector_last(sample->frames);

	vector_for_each(native, sample->frames) {
		uint64_t anchor = next < end ? next->anchor : 0;
		uint64_t caller_sp = native < outermost ? native[1].sp : 0;
		bool runs_them = next < end && native->sp &&
				 (anchor ? anchor < caller_sp : is_evaluator(python, native));

		if (runs_them && anchor && (anchor < native->sp || native->image != python->image))
			return false;
		for (; runs_them && next < end && next->anchor == anchor; next++)
			add_python_frame(in, stack, next);
		vector_push(&python->merged, *native);
		if (runs_them && next == end && stack->is_cut) {
			sample->doubt = CUT_TOO_DEEP;
			sample->doubted_image = NULL;
			return true;
		}
	}
	return next == end || doubt_is_cut(sample->doubt);
}

/* A thread whose state was not found looks like one that runs no Python code. */
static bool lacks_its_frames(const struct python *python, const struct sample *sample)
{
	if (sample->python_stack->frames.count)
		return false;
	vector_for_each(native, sample->frames)
		if (is_evaluator(python, native))
			return true;
	return false;
}

/* A stack with no evaluator has no Python frames to miss. */
static void mark_unread(struct runtime_process *in, const struct sample *sample)
{
	struct python *python = in->state;
	bool is_marked = false;

	python->merged.count = 0;
	vector_for_each(native, sample->frames) {
		if (!is_marked && is_evaluator(python, native)) {
			is_marked = true;
			add_frame(in, 0);
			name_function(in, 0, UNREAD_PYTHON);
		}
		vector_push(&python->merged, *native);
	}
}

static void edit(struct runtime_process *in, struct sample *sample)
{
	struct python *python = in->state;

	if (sample->has_stack && in->resolver->live && !in->resolver->python_processes &&
	    !python->has_noted) {
		python->has_noted = true;
		note_add(in->resolver->notes, "Python's own frames are not read when whole CPUs or "
					      "a cgroup are recorded, with --unwind=fp, before "
					      "Linux 4.3, or when open files are short");
	}
	if (!python->image || !sample->has_stack)
		return;
	python->merged.count = 0;
	if (!sample->python_stack || lacks_its_frames(python, sample) || !merge(in, sample))
		mark_unread(in, sample);

	struct sample_frames native = *sample->frames;

	*sample->frames = python->merged;
	python->merged = native;
}

const struct runtime python_runtime = {
	.reads_memory = true,
	.recognises = recognises,
	.open = open_python,
	.close = close_python,
	.mapped = mapped,
	.edit = edit,
	.name_late = name_late,
};
