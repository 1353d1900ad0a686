/* A sampled thread's stack: the kernel's copy and, past it, the live process.
 *
 * The process has run on since the sample, so what is read from it counts only if the outer frames
 * of the copy are still there. The slots in which they saved registers are the witnesses, since
 * those do not change while a frame lasts. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/unwind/unwind.h"

#define WITNESS_LIMIT 32

struct stack_window {
	uint64_t address;
	struct cursor bytes;
};

struct witness {
	uint64_t address;
	size_t depth;
};

struct stack_memory {
	const struct unwind_process *process;
	unsigned word_size;
	struct stack_window copy;
	struct stack_window live;
	bool is_live;
	unsigned live_reads;
	size_t witness_count; /* ever; the last WITNESS_LIMIT are kept */
	size_t first_witness; /* of those in use */
	struct witness witnesses[WITNESS_LIMIT];
	struct buffer live_bytes, witness_bytes;
};

void stack_memory_clear(struct stack_memory *memory);
void stack_memory_start(struct stack_memory *memory, const struct unwind_process *process,
			unsigned word_size, struct stack_window copy);

static inline bool stack_window_read(const struct stack_window *window, uint64_t address,
				     unsigned word_size, uint64_t *word)
{
	struct cursor bytes = window->bytes;

	cursor_bytes(&bytes, address - window->address);
	*word = word_size == 8 ? cursor_u64(&bytes) : cursor_u32(&bytes);
	return !bytes.failed;
}

bool stack_memory_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word);

/* Reads a slot of the frame that has `depth` frames below it. */
static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, size_t depth,
				     uint64_t *word)
{
	if (!stack_window_read(&memory->copy, address, memory->word_size, word))
		return memory->is_live && stack_memory_read_live(memory, address, word);
	if (!memory->is_live)
		memory->witnesses[memory->witness_count++ % WITNESS_LIMIT] =
			(struct witness){ address, depth };
	return true;
}

/* Allows reads past the copy, if the frames from `depth` outwards are still in place. */
bool stack_memory_go_live(struct stack_memory *memory, size_t depth);
/* Whether they still are. */
bool stack_memory_is_unchanged(struct stack_memory *memory);

static inline bool stack_memory_has_witnesses(const struct stack_memory *memory)
{
	return memory->first_witness < memory->witness_count;
}
