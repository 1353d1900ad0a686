#include "specimen_stacks.h"

#include <err.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/stream_script.h"
#include "xperf/collect/rings/ring.h"
#include "xperf/host/system.h"
#include "xperf/unwind/unwind.h"

enum {
	PATHS = 1024,
	STEPS = 16,
	FRAMES_ABOVE = 5, /* from _start down to sample_own_stacks() */
	COPY_BYTES = 8 * KIB,
	RING_BYTES = 256 * KIB,
};

extern void *__libc_stack_end;

static void (*const steps[STEPS])(unsigned depth, uint64_t path);

/* Each has a frame of its own size, and the path picks the next. */
#define STEP(number)                                                           \
	static void step_##number(unsigned depth, uint64_t path)               \
	{                                                                      \
		volatile unsigned locals[4 * (number) + 4];                    \
                                                                               \
		locals[0] = 0;                                                 \
		if (depth)                                                     \
			steps[path % STEPS](depth - 1, hash_mix(path, depth)); \
		while (!depth && locals[0] < 20000)                            \
			locals[0]++;                                           \
		locals[1] = depth;                                             \
	}
#define EACH_STEP(x) \
	x(0) x(1) x(2) x(3) x(4) x(5) x(6) x(7) x(8) x(9) x(10) x(11) x(12) x(13) x(14) x(15)
#define STEP_NAME(number) step_##number,

EACH_STEP(STEP)

static void (*const steps[STEPS])(unsigned, uint64_t) = { EACH_STEP(STEP_NAME) };

/* Returns their number. The kernel may also have written notes of losses. */
static size_t keep_samples(const struct buffer *records, struct buffer *samples)
{
	size_t count = 0;

	for (struct cursor rest = cursor_over(records->bytes, records->size, ORDER_HOST);
	     rest.left;) {
		struct cursor record = record_next(&rest);
		struct cursor header = record;

		if (cursor_u32(&header) != PERF_RECORD_SAMPLE)
			continue;
		buffer_put(samples, record.next, record.left);
		count++;
	}
	return count;
}

void sample_own_stacks(unsigned depth, size_t count, struct record_layout *layout,
		       struct buffer *records)
{
	struct utsname host;

	uname(&host);
	*layout = (struct record_layout){
		.sample_type = SCRIPTED_SAMPLE_TYPE | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.register_mask = unwind_register_mask(host.machine),
		.sample_id_all = true,
	};

	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = 100000,
					.sample_type = layout->sample_type,
					.sample_regs_user = layout->register_mask,
					.sample_stack_user = COPY_BYTES,
					.exclude_kernel = true };
	autoclose int fd = system_event_open(&attr, 0, -1, -1, 0);
	uint8_t *pages = fd < 0 ? NULL : system_ring_map(fd, (size_t)getpagesize() + RING_BYTES);

	if (!pages)
		err(EXIT_FAILURE, "cannot sample stacks");

	struct ring ring = { (void *)pages, pages + getpagesize(), RING_BYTES };
	autofree struct stack_ends *ends = xcalloc(1, sizeof(*ends));
	struct trim_policy policy = { .stack_field_bytes = COPY_BYTES,
				      .stack_bytes_kept = COPY_BYTES,
				      .stack_ends = ends,
				      .registers_after_sp =
					      unwind_registers_after_sp(host.machine) };

	/* The recorder learns this from the thread's first sample. */
	stack_ends_learn(ends, (uint32_t)getpid(), 1, (uintptr_t)__libc_stack_end);

	for (uint64_t turn = 0; count; turn++) {
		scoped(buffer) fresh = { 0 };

		steps[0](depth - FRAMES_ABOVE, hash_mix(0, turn % PATHS));
		ring_drain(&ring, &policy, &fresh, NULL);

		size_t kept = keep_samples(&fresh, records);

		count -= MIN(count, kept);
	}
}
