/* Interns the callers of a sample as one stack of the profile. Neighbouring samples share most of
 * their outer frames, so the last stack is remembered, and only what differs is looked up. */
#pragma once

#include "xperf/collect/frames/resolver.h"
#include "xperf/collect/frames/sample.h"

/* A frame of the last stack, and the stack that ends with it. */
struct recent_frame {
	struct frame place;
	uint32_t stack;
};

/* All zero is empty. */
struct stack_builder {
	VECTOR(struct recent_frame) recent; /* root first */
	uint64_t recent_epoch;
};

/* All of the frames but the first. */
uint32_t stack_builder_intern(struct stack_builder *builder, struct frame_resolver *resolver,
			      const struct sample_frames *frames);
void stack_builder_clear(struct stack_builder *builder);
