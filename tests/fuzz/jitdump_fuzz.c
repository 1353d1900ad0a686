/* jit-PID.dump. */
#include "fuzz/jit_file.h"
#include "xperf/base/buffer.h"

static void put_record(struct buffer *dump, uint32_t type, const uint64_t *words, size_t count,
		       const char name[8])
{
	buffer_put_le(dump, type, 4);
	buffer_put_le(dump, 16 + 8 * count, 4);
	for (size_t i = 0; i < count; i++)
		buffer_put_le(dump, words[i], 8);
	buffer_put(dump, name, 8);
}

void fuzz_seeds(void)
{
	/* The time, the task, an address twice, perhaps a new one, the size and an index. */
	static const uint64_t first[] = { 10, 1, 0x1000, 0x1000, 0x40, 1 };
	static const uint64_t second[] = { 20, 1, 0x1020, 0x1020, 0x4000, 2 };
	static const uint64_t move[] = { 30, 1, 0x9000, 0x1000, 0x9000, 0x40, 1 };
	scoped(buffer) dump = { 0 };

	buffer_put(&dump, "DTiJ\1\0\0\0\50\0\0\0", 12);
	memset(buffer_extend(&dump, 28), 0, 28);
	put_record(&dump, 0, first, ARRAY_SIZE(first), "first\0\0");
	put_record(&dump, 0, second, ARRAY_SIZE(second), "second\0");
	put_record(&dump, 1, move, ARRAY_SIZE(move), "padding");
	fuzz_seed(dump.bytes, dump.size);
}

void fuzz_one(struct cursor input)
{
	fuzz_jit_file(input, JIT_DUMP);
}
