#include "stack_memory.h"

#define FIRST_READ_SIZE (64 * KIB)
#define LARGEST_READ_SIZE MIB
#define READ_BEHIND 512 /* a frame's slots are not read in order */
#define READ_LIMIT 12

void stack_memory_clear(struct stack_memory *memory)
{
	buffer_clear(&memory->live_bytes);
	buffer_clear(&memory->witness_bytes);
}

void stack_memory_start(struct stack_memory *memory, const struct unwind_process *process,
			unsigned word_size, struct stack_window copy)
{
	memory->process = process;
	memory->word_size = word_size;
	memory->copy = copy;
	memory->live = (struct stack_window){ 0 };
	memory->is_live = false;
	memory->live_reads = 0;
	memory->witness_count = 0;
}

static struct stack_window fetch(const struct stack_memory *memory, struct buffer *buffer,
				 uint64_t address, size_t size)
{
	buffer->size = 0;
	uint8_t *bytes = buffer_extend(buffer, size);
	size_t got = memory->process->read_live(memory->process->context, address, bytes, size);

	return (struct stack_window){ address, cursor_over(bytes, MIN(got, size),
							   memory->copy.bytes.order) };
}

bool stack_memory_read_live(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	if (stack_window_read(&memory->live, address, memory->word_size, word))
		return true;
	if (memory->live_reads == READ_LIMIT)
		return false;
	size_t size = MIN(FIRST_READ_SIZE << memory->live_reads, LARGEST_READ_SIZE);

	memory->live_reads++;
	memory->live = fetch(memory, &memory->live_bytes, address - READ_BEHIND, size);
	return stack_window_read(&memory->live, address, memory->word_size, word);
}

bool stack_memory_is_unchanged(struct stack_memory *memory)
{
	uint64_t low = UINT64_MAX, high = 0;

	if (!stack_memory_has_witnesses(memory))
		return true;
	for (size_t i = memory->first_witness; i < memory->witness_count; i++) {
		uint64_t offset =
			memory->witnesses[i % WITNESS_LIMIT].address - memory->copy.address;

		low = MIN(low, offset);
		high = MAX(high, offset);
	}
	struct stack_window now = fetch(memory, &memory->witness_bytes, memory->copy.address + low,
					high - low + memory->word_size);

	for (size_t i = memory->first_witness; i < memory->witness_count; i++) {
		uint64_t address = memory->witnesses[i % WITNESS_LIMIT].address, sampled, live;

		if (!stack_window_read(&memory->copy, address, memory->word_size, &sampled) ||
		    !stack_window_read(&now, address, memory->word_size, &live) || live != sampled)
			return false;
	}
	return true;
}

bool stack_memory_go_live(struct stack_memory *memory, size_t depth)
{
	size_t first = memory->witness_count - MIN(memory->witness_count, (size_t)WITNESS_LIMIT);

	while (first < memory->witness_count &&
	       memory->witnesses[first % WITNESS_LIMIT].depth < depth)
		first++;
	memory->first_witness = first;
	memory->is_live = memory->process->read_live && stack_memory_is_unchanged(memory);
	return memory->is_live;
}
