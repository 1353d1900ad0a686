#include "memory.h"

#include "xperf/base/clock.h"
#include "xperf/base/hash.h"

void vm_memory_catch_up(struct vm_memory *memory, uint64_t time_ns)
{
	if (time_ns >= memory->since_ns)
		memory->since_ns = clock_monotonic_ns();
}

bool vm_memory_is_readable(const struct vm_memory *memory)
{
	uint8_t byte;

	return memory->read(memory->context, memory->probe, &byte, 1) == 1;
}

static const struct vm_block *find_block(struct vm_memory *memory, uint64_t address)
{
	struct vm_block *block = &memory->blocks[hash_mix(0, address) % VM_BLOCK_COUNT];

	if (!address)
		return NULL;
	if (block->address == address && block->since_ns == memory->since_ns)
		return block;
	block->address = 0;
	if (memory->read(memory->context, address, block->bytes, VM_BLOCK_BYTES) != VM_BLOCK_BYTES)
		return NULL;
	block->address = address;
	block->since_ns = memory->since_ns;
	return block;
}

static bool read_blocks(struct vm_memory *memory, uint64_t address, uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t within = (address + done) % VM_BLOCK_BYTES;
		size_t part = MIN(size - done, VM_BLOCK_BYTES - within);
		const struct vm_block *block = find_block(memory, address + done - within);

		if (!block)
			return false;
		memcpy(bytes + done, block->bytes + within, part);
		done += part;
	}
	return true;
}

bool vm_read(struct vm_memory *memory, uint64_t address, void *bytes, size_t size)
{
	if (size > VM_BLOCK_BYTES ? memory->read(memory->context, address, bytes, size) == size
				  : read_blocks(memory, address, bytes, size))
		return true;
	memset(bytes, 0, size);
	memory->failed = true;
	return false;
}

uint64_t vm_number(struct vm_memory *memory, uint64_t address, size_t size)
{
	uint8_t bytes[sizeof(uint64_t)] = { 0 };
	struct cursor number = cursor_over(bytes, sizeof(bytes), ORDER_LITTLE);

	vm_read(memory, address, bytes, MIN(size, sizeof(bytes)));
	return cursor_u64(&number);
}

void vm_text(struct vm_memory *memory, uint64_t address, char *text, size_t size)
{
	size_t length = 0;

	while (length < size - 1) {
		size_t part = MIN(size - 1 - length,
				  VM_BLOCK_BYTES - (size_t)((address + length) % VM_BLOCK_BYTES));

		vm_read(memory, address + length, text + length, part);
		if (memchr(text + length, 0, part))
			return;
		length += part;
	}
	text[length] = '\0';
}
