#include "waiters.h"

#include <fnmatch.h>

#include "xperf/analyze/query/states.h"
#include "xperf/base/text.h"

/* How much a frame tells the user of why a thread waits. */
enum interest {
	INTEREST_NONE,
	INTEREST_SYSTEM, /* the kernel and the system's libraries, through which all waits go */
	INTEREST_WRAPPER, /* the same code, linked or compiled into the program */
	INTEREST_OWN,
	INTEREST_INTERPRETED, /* the native frames below it are only its runtime's */
};

static const char *const system_libraries[] = {
	"libc.so*",	   "libc-[0-9]*", "libc.musl*",	   "ld-*.so*",
	"libpthread[.-]*", "librt[.-]*",  "libstdc++.so*", "libc++.so*",
	"libgomp.so*",	   "libomp.so*",  "libiomp5.so*",
};

static const char *const wrappers[] = {
	"__*",	      "_IO_*",
	"_ZNSt*",     "_ZNKSt*",
	"_ZSt*",      "_ZL*__gthread_*",
	"pthread_*",  "sem_*wait",
	"futex_wait", "clock_nanosleep",
	"sleep",      "usleep",
	"nanosleep",  "read",
	"write",      "poll",
	"select",     "epoll_wait",
	"wait4",      "waitpid",
	"fsync",      "fdatasync",
	"recv",	      "accept",
	"syscall",
};

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static enum interest interest_of(struct profile *profile, const struct frame *frame)
{
	const struct image *image = &profile->images.items[frame->image];

	if (image->kind == IMAGE_INTERPRETED)
		return INTEREST_INTERPRETED;
	if (image->kind == IMAGE_GENERATED)
		return INTEREST_OWN;
	if (image->kind != IMAGE_FILE || matches_any(system_libraries, ARRAY_SIZE(system_libraries),
						     path_base_name(image->path)))
		return INTEREST_SYSTEM;

	const struct function *function =
		profile_function_at(profile, frame->image, frame->file_offset);

	return function && function->name &&
			       matches_any(wrappers, ARRAY_SIZE(wrappers), function->name)
		       ? INTEREST_WRAPPER
		       : INTEREST_OWN;
}

struct count count_at_waiter(struct profile *profile, const struct count *count)
{
	unsigned state = state_of_labels(profile, profile->contexts.items[count->context].labels);
	enum interest best = INTEREST_NONE;
	struct count moved = *count;

	if (state == STATES_RUNNING)
		return moved;
	for (uint32_t stack = count->callers; stack != STACK_ROOT;) {
		const struct stack_node *node = &profile->stacks.items[stack];
		const struct frame *frame = &profile->frames.items[node->frame];

		stack = node->caller;
		if (best == INTEREST_OWN &&
		    profile->images.items[frame->image].kind != IMAGE_INTERPRETED)
			continue;

		enum interest interest = interest_of(profile, frame);

		if (interest > best) {
			best = interest;
			moved.frame = node->frame;
			moved.callers = node->caller;
		}
		/* A thread that waits for a CPU did not ask to, so it is where it was stopped. */
		if (state == STATES_RUNNABLE || best == INTEREST_INTERPRETED)
			break;
	}
	return moved;
}
