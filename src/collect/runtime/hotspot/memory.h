/* The memory of a running 64-bit VM, read in blocks that are kept until they are too old. */
#pragma once

#include "xperf/base/cursor.h"

enum {
	VM_WORD = 8,
	VM_BLOCK_BYTES = 256,
	VM_BLOCK_COUNT = 512
};

struct vm_block {
	uint64_t address;
	uint64_t since_ns;
	uint8_t bytes[VM_BLOCK_BYTES];
};

/* Set the first three members, and zero the rest. */
struct vm_memory {
	size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
	void *context;
	uint64_t probe; /* an address that can be read for as long as the VM lives */

	uint64_t since_ns; /* whatever a read gives was there at some moment after this */
	bool failed; /* a read failed since the caller last cleared this */
	struct vm_block blocks[VM_BLOCK_COUNT];
};

/* Later reads give nothing that is older than `time_ns`, which is on CLOCK_MONOTONIC. */
void vm_memory_catch_up(struct vm_memory *memory, uint64_t time_ns);
bool vm_memory_is_readable(const struct vm_memory *memory);

/* A failed read gives zeros. */
bool vm_read(struct vm_memory *memory, uint64_t address, void *bytes, size_t size);
uint64_t vm_number(struct vm_memory *memory, uint64_t address, size_t size);
/* Cuts the text to fit. */
void vm_text(struct vm_memory *memory, uint64_t address, char *text, size_t size);

static inline uint64_t vm_word(struct vm_memory *memory, uint64_t address)
{
	return vm_number(memory, address, VM_WORD);
}

static inline int32_t vm_int(struct vm_memory *memory, uint64_t address)
{
	return (int32_t)vm_number(memory, address, sizeof(int32_t));
}

/* The rest of `bytes` from an offset; it has failed if there is no such offset. */
static inline struct cursor cursor_from(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return bytes;
}
