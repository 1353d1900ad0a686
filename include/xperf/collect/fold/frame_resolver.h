/* From an address to a frame of the profile, and the functions that go with the frames. */
#pragma once

#include "xperf/collect/fold/recorded_kernel.h"
#include "xperf/collect/track/tracker.h"

/* A frame whose function has yet to be looked up. */
struct unnamed_frame {
	uint64_t order; /* neighbours in it tend to share their function */
	uint64_t file_offset;
	struct code_image *image; /* a reference */
} __attribute__((aligned(8)));

/* All zero but for the first five members is ready for use. */
struct frame_resolver {
	struct tracker *tracker;
	struct string_list *notes;
	const char *vmlinux;
	bool live;
	const struct origin *origin;

	struct profile *profile;
	uint64_t epoch; /* changes whenever the profile's tables start afresh */
	struct id_map named; /* the functions that the profile has */
	VECTOR(struct unnamed_frame) unnamed;

	struct kernel_symbols *kernel;
	bool kernel_tried;
	bool kernel_missed; /* an address was in none of its code */
	struct recorded_kernel recorded_kernel; /* unless live */
	struct id_map kernel_frames; /* by address */

	struct id_map generated; /* by process */
};

void frame_resolver_start_afresh(struct frame_resolver *resolver, struct profile *profile);
void frame_resolver_clear(struct frame_resolver *resolver);

uint32_t frame_resolver_image(struct frame_resolver *resolver, struct code_image *image);
uint32_t frame_resolver_file_frame(struct frame_resolver *resolver, struct code_image *image,
				   uint64_t file_offset);
/* Adds the functions of those frames: in one sorted pass, which is far kinder to the caches. */
void frame_resolver_name_file_frames(struct frame_resolver *resolver);
uint32_t frame_resolver_unknown_frame(struct frame_resolver *resolver, uint64_t ip);
void frame_resolver_name(struct frame_resolver *resolver, uint32_t image,
			 const struct function *function);

uint32_t frame_resolver_kernel_frame(struct frame_resolver *resolver, uint64_t ip);
uint32_t frame_resolver_guest_kernel_frame(struct frame_resolver *resolver, uint64_t ip);
/* As recorded_kernel_apply(). */
void frame_resolver_change_kernel(struct frame_resolver *resolver, const struct record *record);
/* Has the kernel's symbols read again if a module has been loaded since. */
void frame_resolver_check_kernel(struct frame_resolver *resolver);

/* `time_ns` is on CLOCK_MONOTONIC, or 0. */
uint32_t frame_resolver_generated_frame(struct frame_resolver *resolver, struct process *process,
					uint64_t ip, uint64_t time_ns);
/* Names may come long after the samples: a JVM writes them as it exits. These look for them. */
void frame_resolver_name_generated(struct frame_resolver *resolver);
void frame_resolver_end_process(struct frame_resolver *resolver, struct process *process);
void frame_resolver_forget_generated(struct frame_resolver *resolver);
