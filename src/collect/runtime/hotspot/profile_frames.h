/* The profile's frames for Java code. Their offsets are made from their names, so every process
 * and every session agrees on them. */
#pragma once

#include "scopes.h"
#include "xperf/collect/frames/resolver.h"

/* All zero is ready for use. */
struct java_images {
	uint64_t epoch; /* the resolver's, for which the others hold */
	uint32_t methods;
	uint32_t code;
};

uint32_t java_method_frame(struct java_images *images, struct frame_resolver *resolver,
			   struct java_call call);
/* For the interpreter, compiled code or a stub. */
uint32_t java_code_frame(struct java_images *images, struct frame_resolver *resolver,
			 const char *name);
