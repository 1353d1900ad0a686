/* The methods that are active in one frame: the one that owns it, and those inlined in that. */
#pragma once

#include "frames.h"

#define MOST_SCOPES 128

struct java_call {
	const struct java_method *method;
	uint32_t line; /* 0 if unknown */
};

struct java_calls {
	struct java_call items[MOST_SCOPES]; /* the outermost first */
	size_t count;
};

/* False if the frame runs Java code, but that cannot be named. A stub has no methods. */
bool java_frame_methods(struct vm *vm, const struct java_frame *frame, struct java_calls *calls);
