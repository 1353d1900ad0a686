#include "catcher.h"

#include <inttypes.h>
#include <stdio.h>

#include "xperf/host/system.h"

/* From a sample to the switch that its wake-up causes. In a virtual machine that takes 30 us. */
#define PROMPT_NS (100 * NS_PER_US)
/* A thread in the kernel may not be preempted until its call ends, or until the next tick. */
#define LONGEST_CALL_NS (10 * NS_PER_MS)

enum {
	COMPARED_BYTES = 4 * KIB,
	RESULT_BYTES = 256, /* what a call such as statx() may write to its caller's stack */
	MOST_CANDIDATES = 16,
	SWITCH_WAS_PREEMPTION = 1 << 14, /* newer than the headers that xperf may be built with */
};

/* A sample whose thread has not been seen to run since. */
struct candidate {
	struct task_id id;
	uint64_t time_ns;
	uint64_t left_ns; /* when the thread left the CPU; 0 until then */
	bool is_in_kernel;
	uint64_t sp;
	uint8_t *top;
	size_t top_bytes;
	struct python_stack *stack; /* once read */
};

struct catcher {
	struct catcher_options options;
	const struct ring *ring;
	int cpu;
	uint32_t position;
	struct buffer wrapped; /* a record that runs round the end of the ring */
	VECTOR(struct candidate) candidates;
	uint32_t stat_tid;
	int stat_fd;
};

void caught_stacks_clear(struct caught_stacks *stacks)
{
	vector_for_each(caught, stacks)
		python_stack_free(caught->stack);
	vector_clear(stacks);
}

struct catcher *catcher_new(const struct catcher_options *options, const struct ring *ring, int cpu)
{
	struct catcher made = { .options = *options,
				.ring = ring,
				.cpu = cpu,
				.position = ring_head(ring),
				.stat_fd = -1 };

	return xmemdup(&made, sizeof(made));
}

/* Always false, for vector_keep_if(). */
static bool drop(struct candidate *candidate)
{
	free(candidate->top);
	python_stack_free(candidate->stack);
	return false;
}

static void drop_all(struct catcher *catcher)
{
	vector_keep_if(candidate, &catcher->candidates, drop(candidate));
}

void catcher_free(struct catcher *catcher)
{
	if (!catcher)
		return;
	drop_all(catcher);
	vector_clear(&catcher->candidates);
	buffer_clear(&catcher->wrapped);
	cleanup_descriptor(&catcher->stat_fd);
	free(catcher);
}

static void see_sample(struct catcher *catcher, const struct record *sample)
{
	struct cursor registers = sample->sample.registers;
	size_t from_sp = (catcher->options.registers_after_sp + 1) * sizeof(uint64_t);
	size_t top_bytes = MIN(sample->sample.stack.left, COMPARED_BYTES);

	if (!top_bytes || registers.left < from_sp || catcher->candidates.count == MOST_CANDIDATES)
		return;
	cursor_bytes(&registers, registers.left - from_sp);
	vector_push(&catcher->candidates,
		    { .id = { sample->pid, sample->tid },
		      .time_ns = sample->time_ns,
		      .is_in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
				      PERF_RECORD_MISC_KERNEL,
		      .sp = cursor_u64(&registers),
		      .top = xmemdup(sample->sample.stack.next, top_bytes),
		      .top_bytes = top_bytes });
}

/* Whether the thread may still be where it was sampled, given this later record. */
static bool survives(struct candidate *candidate, const struct record *record)
{
	if (record->type == PERF_RECORD_LOST)
		return false;
	if (record->tid != candidate->id.tid)
		return true;
	/* Each event that is sampled reports the same switch. */
	if (candidate->left_ns)
		return record->type == PERF_RECORD_SWITCH &&
		       record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	uint64_t gap_ns = record->time_ns - candidate->time_ns;

	if (gap_ns > (candidate->is_in_kernel ? LONGEST_CALL_NS : PROMPT_NS))
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return !candidate->is_in_kernel ||
		       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (record->type != PERF_RECORD_SWITCH)
		return true;
	candidate->left_ns = record->time_ns;
	/* To block, a thread in user code would have had to go on. */
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
	       (candidate->is_in_kernel || record->misc & SWITCH_WAS_PREEMPTION);
}

static void follow_ring(struct catcher *catcher)
{
	const struct ring *ring = catcher->ring;
	uint32_t head = ring_head(ring);
	uint32_t start = catcher->position;

	while (catcher->position != head && head - start <= ring->size) {
		struct cursor bytes = ring_peek(ring, catcher->position, &catcher->wrapped);
		struct record record;

		if (bytes.left > head - catcher->position ||
		    !record_decode(catcher->options.channels, bytes, &record))
			break;
		catcher->position += bytes.left;
		vector_keep_if(each, &catcher->candidates, survives(each, &record) || drop(each));
		if (record.type == PERF_RECORD_SAMPLE)
			see_sample(catcher, &record);
	}
	/* The kernel has written over records that we had not read. */
	if (catcher->position != head || ring_head(ring) - start > ring->size)
		drop_all(catcher);
	catcher->position = head;
}

static bool has_same_top(const struct candidate *candidate)
{
	uint8_t now[COMPARED_BYTES];
	size_t first = 0;
	size_t end = candidate->top_bytes;

	if (process_read_memory(candidate->id.tid, candidate->sp, now, end) != end)
		return false;
	if (memcmp(now, candidate->top, end) == 0)
		return true;
	if (!candidate->is_in_kernel || candidate->left_ns - candidate->time_ns > PROMPT_NS)
		return false;

	/* The call that it was in may have ended, and left its result. */
	while (now[first] == candidate->top[first])
		first++;
	while (now[end - 1] == candidate->top[end - 1])
		end--;
	return first >= sizeof(uint64_t) && end - first <= RESULT_BYTES;
}

/* An idle CPU may take over a thread that waits for ours, which only that CPU's ring would show. */
static bool is_still_here(struct catcher *catcher, struct task_id id)
{
	struct process_status status;
	char text[KIB];

	if (catcher->stat_fd < 0 || catcher->stat_tid != id.tid) {
		snprintf(text, sizeof(text), "/proc/%" PRIu32 "/task/%" PRIu32 "/stat", id.pid,
			 id.tid);
		cleanup_descriptor(&catcher->stat_fd);
		catcher->stat_fd = system_open_pseudo(text);
		catcher->stat_tid = id.tid;
	}

	ssize_t size = pread(catcher->stat_fd, text, sizeof(text) - 1, 0);

	if (size <= 0) {
		catcher->stat_tid = 0;
		return false;
	}
	text[size] = '\0';
	return process_status_parse(text, &status) && status.cpu == (uint32_t)catcher->cpu;
}

static bool read_stack(struct catcher *catcher, struct candidate *candidate)
{
	if (!candidate->left_ns)
		return false;
	candidate->stack = python_processes_read(catcher->options.processes, candidate->id);
	return candidate->stack && has_same_top(candidate) && is_still_here(catcher, candidate->id);
}

void catcher_catch(struct catcher *catcher, struct caught_stacks *caught)
{
	follow_ring(catcher);
	vector_keep_if(each, &catcher->candidates, read_stack(catcher, each) || drop(each));

	/* We may have been preempted in turn. Samples from that time wait for the next call. */
	follow_ring(catcher);
	vector_for_each(each, &catcher->candidates) {
		if (!each->stack)
			continue;
		vector_push(caught, { each->id.tid, each->time_ns, take(each->stack) });
		free(take(each->top));
	}
	vector_keep_if(each, &catcher->candidates, each->top);
}
