/* From a sample to its frame and the stack of its callers. */
#pragma once

#include "batch.h"
#include "skid.h"
#include "xperf/collect/fold/aggregator.h"

struct placed_sample {
	struct leaf leaf;
	const struct mapping *mapping; /* of the leaf, if that has an image */
	uint32_t callers;
	enum stack_quality quality;
};

/* A user frame of the last stack, and the stack that ends with it. */
struct recent_frame {
	uint32_t image;
	uint32_t stack;
	uint64_t file_offset;
};

/* All zero but for the first six members is ready for use. */
struct stack_builder {
	struct frame_resolver *resolver;
	enum stack_mode mode;
	const char *machine;
	uint64_t register_mask;
	struct stack_ends *stack_ends;
	bool monotonic;

	bool wants_larger_copies;
	struct skid_evidence skid;
	struct unwinder *unwinder;
	/* Root first: neighbouring samples share most of these. */
	VECTOR(struct recent_frame) recent;
	uint64_t recent_epoch;
	VECTOR(uint64_t) kernel_chain;
};

struct placed_sample stack_builder_place(struct stack_builder *builder, struct task *task,
					 const struct record *sample,
					 const struct fold_source *source);
void stack_builder_clear(struct stack_builder *builder);
