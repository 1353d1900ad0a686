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

/* A function of V8's with a line, unwind tables and code. The words of its name and code, and of
 * the tables, are in the order of a little-endian machine. */
static void put_described_function(struct buffer *dump)
{
	static const uint64_t lines[] = { 40, 0x20000, 1, 0x20040, 7 };
	static const uint64_t tables[] = { 40,
					   56,
					   0,
					   0,
					   0x0000000000000014,
					   0x0110780100527a01,
					   0x0000019008070c1b,
					   0x0000001c0000001c,
					   0x00000008ffffffd8,
					   0x0d430286100e4100 };
	static const uint64_t load[] = {
		40, 1, 0x20000, 0x20000, 8, 3, 0x2f20662a3a534a,
	};

	put_record(dump, 2, lines, ARRAY_SIZE(lines), "/a.js\0\0");
	put_record(dump, 4, tables, ARRAY_SIZE(tables), "\x06\x43\x0c\x07\x08\0\0");
	put_record(dump, 0, load, ARRAY_SIZE(load), "\x55\x48\x89\xe5\xff\xd1\x5d\xc3");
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
	put_described_function(&dump);
	fuzz_seed(dump.bytes, dump.size);
}

void fuzz_one(struct cursor input)
{
	fuzz_jit_file(input, JIT_DUMP);
}
