/* From an address to a frame of the profile, and the functions that go with the frames. */
#pragma once

#include "xperf/collect/frames/recorded_kernel.h"
#include "xperf/collect/frames/sample.h"
#include "xperf/unwind/generated.h"

/* A frame whose function has yet to be looked up. */
struct unnamed_frame {
	uint64_t order; /* neighbours in it tend to share their function */
	uint64_t file_offset;
	struct code_image *image; /* a reference */
} __attribute__((aligned(8)));

struct sample;
struct python_processes;
struct build_keeper;

/* How a walker gets the language runtimes' rules for generated code, without knowing of them. */
struct generated_rules {
	void *context;
	bool (*find)(void *context, const struct sample *sample,
		     const struct generated_frame *frame, struct unwind_rule *rule);
};

/* Others may read its members as far as `epoch`. Not thread-safe. */
struct frame_resolver {
	struct tracker *tracker;
	struct string_list *notes;
	const char *vmlinux;
	bool live;
	const struct origin *origin;

	struct generated_rules generated_rules; /* set by the runtimes */
	struct python_processes *python_processes; /* set by a source that can read their frames */
	struct build_keeper *keeper; /* set by the recorder, or NULL */
	struct profile *profile;
	uint64_t epoch; /* changes whenever the profile's tables start afresh */
	struct id_map named; /* the functions that the profile has */
	VECTOR(struct unnamed_frame) unnamed;

	struct kernel_symbols *kernel;
	bool kernel_tried;
	bool kernel_missed; /* an address was in none of its code */
	struct recorded_kernel recorded_kernel; /* unless live */
	struct id_map kernel_frames; /* by address; see find_in_kernel() */
};

/* Borrows its arguments. `vmlinux` is the path that the kernel's image gets, or NULL. */
NEVER_NULL struct frame_resolver *frame_resolver_new(struct tracker *tracker, const char *vmlinux,
						     struct string_list *notes);
void frame_resolver_free(struct frame_resolver *resolver);

/* For a new profile, or one whose tables have been emptied. */
void frame_resolver_start_afresh(struct frame_resolver *resolver, struct profile *profile);

uint32_t frame_resolver_image(struct frame_resolver *resolver, struct code_image *image);
uint32_t frame_resolver_file_frame(struct frame_resolver *resolver, struct code_image *image,
				   uint64_t file_offset);

static inline uint32_t frame_resolver_frame(struct frame_resolver *resolver,
					    const struct sample_frame *frame)
{
	return frame->image ? frame_resolver_file_frame(resolver, frame->image, frame->file_offset)
			    : frame->in_profile;
}

/* Adds the functions of the file frames that are new, in one sorted pass for the sake of the
 * caches. */
void frame_resolver_name_file_frames(struct frame_resolver *resolver);
uint32_t frame_resolver_unknown_frame(struct frame_resolver *resolver, uint64_t ip);
void frame_resolver_name(struct frame_resolver *resolver, uint32_t image,
			 const struct function *function);

uint32_t frame_resolver_kernel_frame(struct frame_resolver *resolver, uint64_t ip);
uint32_t frame_resolver_guest_kernel_frame(struct frame_resolver *resolver, uint64_t ip);
/* Whether both addresses are known to lie in one function of the kernel. */
bool frame_resolver_same_kernel_function(struct frame_resolver *resolver, uint64_t a, uint64_t b);
/* For a recording from a file, which describes the kernel that it was made on. */
void frame_resolver_add_kernel_code(struct frame_resolver *resolver, const struct mmap_fields *code,
				    enum kernel_code kind);
/* Has the kernel's symbols read again if a module has been loaded since. */
void frame_resolver_check_kernel(struct frame_resolver *resolver);
