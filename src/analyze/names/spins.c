#include "xperf/analyze/names/spins.h"

#include <fnmatch.h>
#include <string.h>

#include "pause_loops.h"
#include "xperf/analyze/names/binaries.h"
#include "xperf/base/text.h"

enum spin {
	SPIN_NONE,
	SPIN_OPENMP,
	SPIN_MPI,
	SPIN_COUNT
};

static const char *const spin_names[SPIN_COUNT] = {
	[SPIN_OPENMP] = "[spin-wait: OpenMP]",
	[SPIN_MPI] = "[spin-wait: MPI barrier]",
};

struct search {
	struct profile *profile;
	enum spin *runtimes; /* for each image: whose library it is */
	bool *is_application; /* for each image */
	enum spin *frames; /* for each: SPIN_OPENMP if it lies in a pause loop */
	bool *stack_is_in_barrier;
};

static void search_clear(struct search *search)
{
	free(search->runtimes);
	free(search->is_application);
	free(search->frames);
	free(search->stack_is_in_barrier);
}

static enum spin runtime_of(const struct image *image)
{
	static const struct {
		const char *pattern;
		enum spin runtime;
	} libraries[] = {
		{ "libgomp[.-]*", SPIN_OPENMP },
		{ "libomp[.-]*", SPIN_OPENMP },
		{ "libiomp5[.-]*", SPIN_OPENMP },
		{ "libmpi*.so*", SPIN_MPI },
	};

	for (size_t i = 0; image->kind == IMAGE_FILE && i < ARRAY_SIZE(libraries); i++)
		if (fnmatch(libraries[i].pattern, path_base_name(image->path), 0) == 0)
			return libraries[i].runtime;
	return SPIN_NONE;
}

static bool uses(const struct profile *profile, enum spin runtime)
{
	vector_for_each(image, &profile->images)
		if (runtime_of(image) == runtime)
			return true;
	return false;
}

bool spins_need_stacks(const struct profile *profile)
{
	vector_for_each(recording, &profile->description.recordings)
		if (recording->stack_mode != STACKS_NONE)
			return uses(profile, SPIN_MPI);
	return false;
}

/* OpenMP's barriers also run tasks, and may be entered by a jump that leaves no frame, so a stack
 * proves nothing there. The code does. */
static void find_pause_loops(struct search *search, struct binaries *binaries, uint32_t image)
{
	struct profile *profile = search->profile;
	struct elf_file *file = binaries_file(binaries, image);
	owned(disassembler) disassembler = NULL;

	if (!file)
		return;

	owned(error) obstacle = disassembler_new(file, binaries_debug_search(binaries, image),
						 SYNTAX_INTEL, &disassembler);

	for (size_t i = 0; !obstacle && i < profile->frames.count; i++) {
		const struct frame *frame = &profile->frames.items[i];
		const struct function *function =
			frame->image == image
				? profile_function_at(profile, image, frame->file_offset)
				: NULL;
		scoped(disassembly) code = { 0 };

		if (!function)
			continue;

		struct code_range range = { .vaddr = function->vaddr, .size = function->size };

		if (disassemble(disassembler, &range, &code) &&
		    pause_loop_holds(&code, frame_vaddr(frame, function)))
			search->frames[i] = SPIN_OPENMP;
	}
}

static void survey_images(struct search *search, const struct file_search *places)
{
	scoped(string_list) ignored = { 0 }; /* a view that needs a file says why it is missing */
	struct binaries *binaries = binaries_new(search->profile, places, &ignored);

	for (uint32_t i = 0; i < search->profile->images.count; i++) {
		search->runtimes[i] = runtime_of(&search->profile->images.items[i]);
		if (search->runtimes[i] == SPIN_OPENMP &&
		    search->profile->images.items[i].functions.count)
			find_pause_loops(search, binaries, i);
	}
	binaries_free(binaries);
}

/* Whether a thread is in MPI's barrier at the frame, given whether it was at its caller. */
static bool is_in_barrier(const struct search *search, uint32_t index, bool caller_was)
{
	const struct frame *frame = &search->profile->frames.items[index];

	/* The program's own code, such as a signal handler, is work wherever it is called from. */
	if (search->is_application[frame->image])
		return false;
	if (caller_was || search->runtimes[frame->image] != SPIN_MPI)
		return caller_was;

	const struct function *function =
		profile_function_at(search->profile, frame->image, frame->file_offset);

	return function && function->name &&
	       (strcmp(function->name, "MPI_Barrier") == 0 ||
		strcmp(function->name, "PMPI_Barrier") == 0);
}

static void find_barriers(struct search *search)
{
	const struct profile *profile = search->profile;

	vector_for_each(context, &profile->contexts)
		search->is_application[context->application] = true;
	for (size_t i = STACK_ROOT + 1; i < profile->stacks.count; i++) {
		const struct stack_node *node = &profile->stacks.items[i];

		search->stack_is_in_barrier[i] = is_in_barrier(
			search, node->frame, search->stack_is_in_barrier[node->caller]);
	}
}

static enum spin spin_of(const struct search *search, const struct count *count)
{
	const struct profile *profile = search->profile;

	/* Time off the CPU has its mark already. */
	if (profile->images.items[profile->frames.items[count->frame].image].kind == IMAGE_MARKS)
		return SPIN_NONE;
	if (profile->contexts.items[count->context].quality != STACK_INFERRED &&
	    is_in_barrier(search, count->frame, search->stack_is_in_barrier[count->callers]))
		return SPIN_MPI;
	return search->frames[count->frame];
}

static uint32_t mark_frame(struct profile *profile, enum spin spin)
{
	uint32_t image = profile_image(profile, IMAGE_MARKS, SPINNING_IMAGE, NULL);

	profile_add_function(
		profile, image,
		&(struct function){
			.file_offset = spin, .size = 1, .vaddr = spin, .name = spin_names[spin] });
	return profile_frame(profile, image, spin);
}

void spins_mark(struct profile *profile, const struct file_search *places)
{
	if (!uses(profile, SPIN_OPENMP) && !uses(profile, SPIN_MPI))
		return;

	scoped(search) search = {
		.profile = profile,
		.runtimes = xcalloc(profile->images.count, sizeof(enum spin)),
		.is_application = xcalloc(profile->images.count, sizeof(bool)),
		.frames = xcalloc(profile->frames.count, sizeof(enum spin)),
		.stack_is_in_barrier = xcalloc(profile->stacks.count, sizeof(bool)),
	};
	uint32_t marks[SPIN_COUNT] = { 0 }; /* frames, plus one */

	survey_images(&search, places);
	find_barriers(&search);
	vector_for_each(count, &profile->counts) {
		enum spin spin = spin_of(&search, count);

		if (spin == SPIN_NONE)
			continue;
		if (!marks[spin])
			marks[spin] = mark_frame(profile, spin) + 1;
		count->callers = profile_stack(profile, count->callers, count->frame);
		count->frame = marks[spin] - 1;
	}
}
