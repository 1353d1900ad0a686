#include "xperf/collect/runtime/jit.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/specimen.h"
#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"

static struct jit_symbols *follow(const char *path, enum jit_format format)
{
	struct jit_symbols *jit = jit_symbols_new();

	jit_symbols_add_file(jit, open(path, O_RDONLY | O_CLOEXEC), format, path);
	return jit;
}

static void append(const char *path, const void *bytes, size_t size)
{
	autoclose int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	assert_int_equal(write(fd, bytes, size), size);
}

/* `note` is part of the only note expected, or NULL for none. */
static bool update(struct jit_symbols *jit, bool finished, const char *note)
{
	scoped(string_list) notes = { 0 };
	bool added = jit_symbols_update(jit, finished, &notes);

	assert_int_equal(notes.count, note != NULL);
	if (note)
		assert_contains(notes.items[0], note);
	return added;
}

/* Returns the number of the load. "" stands for no name. */
static uint32_t expect(const struct jit_symbols *jit, uint64_t address, uint64_t time_ns,
		       const char *name)
{
	struct jit_function found = { .name = "" };

	jit_symbols_find(jit, address, time_ns, &found);
	assert_string_equal(found.name, name);
	return found.load;
}

static void maps_are_read_as_runtimes_write_them(void **state)
{
	(void)state;
	specimen_write_text("map", "1000 10 JS:*hot /app/a b.js:1:2\n"
				   "0x0000000000002000 0x0000000000000020 void A.b(int, long)\r\n"
				   "\n  3A00\t1F\tmono \n"
				   "4000 0 empty\n"
				   "nonsense\n"
				   "10000000000000000 10 too wide\n"
				   "ffffffffffffffff 10 wraps\n"
				   "6000 10 old mac\r5000 10 last\n");

	owned(jit_symbols) jit = follow("map", JIT_PERF_MAP);

	assert_true(update(jit, false, "map: lines that are not"));
	expect(jit, 0x100f, 0, "JS:*hot /app/a b.js:1:2");
	expect(jit, 0x1010, 0, "");
	expect(jit, 0x201f, 5, "void A.b(int, long)");
	expect(jit, 0x3a1e, 0, "mono");
	expect(jit, 0x4000, 0, "");
	expect(jit, 0, 0, "");
	expect(jit, 0x6000, 0, "old mac");
	expect(jit, 0x5000, 0, "last");
}

static void a_partial_line_waits(void **state)
{
	(void)state;
	specimen_write_text("map", "1000 10 one\n2000 10 t");

	owned(jit_symbols) jit = follow("map", JIT_PERF_MAP);

	update(jit, false, NULL);
	expect(jit, 0x2000, 0, "");
	assert_false(update(jit, false, NULL));
	append("map", "wo\n3000 10 three", 16);
	assert_true(update(jit, false, NULL));
	expect(jit, 0x2000, 0, "two");
	expect(jit, 0x3000, 0, "");
	assert_true(update(jit, true, NULL));
	expect(jit, 0x3000, 0, "three");
}

static void a_rewritten_map_is_read_again(void **state)
{
	(void)state;
	specimen_write_text("map", "1000 10 kept\n2000 10 old\n3000 10 gone\n");

	owned(jit_symbols) jit = follow("map", JIT_PERF_MAP);

	update(jit, false, NULL);

	uint32_t kept = expect(jit, 0x1000, 0, "kept");
	uint32_t old = expect(jit, 0x2000, 0, "old");

	specimen_write_text("map", "2000 10 a longer name than before\n1000 10 kept\n");
	update(jit, false, NULL);
	assert_int_equal(expect(jit, 0x1000, 0, "kept"), kept);
	assert_int_not_equal(expect(jit, 0x2000, 0, "a longer name than before"), old);
	expect(jit, 0x3000, 0, "gone");

	specimen_write_text("map", "2000 10 short\n");
	update(jit, false, NULL);
	expect(jit, 0x2000, 0, "short");

	specimen_run("rm map && echo 2000 10 replaced >map");
	for (int again = 0; again < 2; again++) {
		jit_symbols_add_file(jit, open("map", O_RDONLY | O_CLOEXEC), JIT_PERF_MAP, "map");
		assert_int_equal(update(jit, false, NULL), !again);
	}
	expect(jit, 0x2000, 0, "replaced");
}

static void the_latest_line_wins_at_any_size(void **state)
{
	enum {
		LINES = 400,
		SPACE = 1 << 22
	};
	uint32_t starts[LINES];
	uint32_t sizes[LINES];
	scoped(buffer) text = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < LINES; i++) {
		starts[i] = random_next(&seed) % SPACE;
		sizes[i] = 1 + random_next(&seed) % (2u << random_next(&seed) % 19);
		buffer_printf(&text, "%x %x %d\n", starts[i], sizes[i], i);
	}
	specimen_write("map", text.bytes, text.size);

	owned(jit_symbols) jit = follow("map", JIT_PERF_MAP);

	update(jit, true, NULL);
	for (int probe = 0; probe < 3 * LINES; probe++) {
		uint32_t address =
			starts[probe / 3] + (probe % 3 ? sizes[probe / 3] + 1 - probe % 3 : 0);
		int line = LINES - 1;

		while (line >= 0 && address - starts[line] >= sizes[line])
			line--;

		autofree char *name = line < 0 ? xstrdup("") : xasprintf("%d", line);

		expect(jit, address, 0, name);
	}
}

static void large_maps_are_whole_and_huge_ones_refused(void **state)
{
	scoped(buffer) text = { 0 };
	struct jit_function found;

	(void)state;
	buffer_printf(&text, "10 10 %0*d\n", 200000, 0);
	for (unsigned int i = 1; i <= 500000; i++)
		buffer_printf(&text, "%x 40 f%u\n", i * 64, i);
	specimen_write("map", text.bytes, text.size);

	owned(jit_symbols) jit = follow("map", JIT_PERF_MAP);

	update(jit, true, NULL);
	for (unsigned int i = 1; i <= 500000; i++) {
		assert_true(jit_symbols_find(jit, i * 64 + 63, 0, &found));
		assert_int_equal(strtoul(found.name + 1, NULL, 10), i);
	}
	assert_true(jit_symbols_find(jit, 0x10, 0, &found));
	assert_int_equal(strlen(found.name), 4096);
	assert_int_equal(truncate("map", (1 << 30) + 1), 0);
	assert_false(update(jit, true, "larger than 1 GiB"));
	expect(jit, 64, 0, "f1");
}

struct dump {
	struct buffer bytes;
	enum byte_order order;
};

static void dump_clear(struct dump *dump)
{
	buffer_clear(&dump->bytes);
}

static void put(struct dump *dump, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		buffer_put_u8(&dump->bytes,
			      value >> 8 * (dump->order == ORDER_BIG ? width - 1 - i : i));
}

static void put_record(struct dump *dump, uint32_t type, uint64_t time_ns, const uint64_t *fields,
		       size_t count, size_t more)
{
	put(dump, type, 4);
	put(dump, 16 + 8 * count + more, 4);
	put(dump, time_ns, 8);
	for (size_t i = 0; i < count; i++)
		put(dump, fields[i], 8);
}

static void put_load(struct dump *dump, uint64_t time_ns, uint64_t start, size_t size,
		     const char *name)
{
	put_record(dump, 0, time_ns, (uint64_t[]){ 0, start, start, size, time_ns }, 5,
		   strlen(name) + 1 + size);
	buffer_put_string(&dump->bytes, name);
	memset(buffer_extend(&dump->bytes, size), 0x90, size);
}

static struct dump story(enum byte_order order, uint64_t flags, size_t last_size)
{
	struct dump dump = { .order = order };

	put(&dump, 0x4A695444, 4);
	put(&dump, 1, 4);
	put(&dump, 40, 4);
	memset(buffer_extend(&dump.bytes, 20), 0, 20);
	put(&dump, flags, 8);
	put_load(&dump, 100, 0x1000, 0x20, "first");
	put_record(&dump, 2, 150, (uint64_t[]){ 0x1000, 0 }, 2, 0);
	put_load(&dump, 200, 0x1000, 0x20, "second");
	put_record(&dump, 1, 300, (uint64_t[]){ 0, 0x2000, 0x1000, 0x2000, 0x20, 200 }, 6, 0);
	put_load(&dump, 400, 0x100000, last_size, "wide");
	put_load(&dump, 500, 0x3000, 0x10, "last");
	return dump;
}

static void expect_story(const struct jit_symbols *jit)
{
	expect(jit, 0x1000, 99, "");
	assert_int_not_equal(expect(jit, 0x1000, 199, "first"), expect(jit, 0x101f, 200, "second"));
	expect(jit, 0x1000, 300, "");
	expect(jit, 0x2000, 299, "");
	expect(jit, 0x2000, 300, "second");
	expect(jit, 0x100000, 0, "wide");
	expect(jit, 0x3000, 0, "last");
}

static void dumps_name_the_code_of_the_time(void **state)
{
	(void)state;
	for (enum byte_order order = ORDER_LITTLE; order <= ORDER_BIG; order++) {
		scoped(dump) dump = story(order, 0, 200000);

		specimen_write("dump", dump.bytes.bytes, dump.bytes.size);
		specimen_write_text("map", "3000 10 from the map\n4000 10 only in the map\n");

		owned(jit_symbols) jit = follow("dump", JIT_DUMP);

		jit_symbols_add_file(jit, open("map", O_RDONLY | O_CLOEXEC), JIT_PERF_MAP, "map");
		update(jit, false, NULL);
		expect_story(jit);
		expect(jit, 0x4000, 1, "only in the map");
	}
}

static void a_dump_may_arrive_byte_by_byte(void **state)
{
	scoped(dump) dump = story(ORDER_HOST, 0, 16);

	(void)state;
	specimen_write_text("dump", "");

	owned(jit_symbols) jit = follow("dump", JIT_DUMP);
	size_t additions = 0;

	for (size_t i = 0; i < dump.bytes.size; i++) {
		append("dump", dump.bytes.bytes + i, 1);
		additions += update(jit, false, NULL);
	}
	assert_int_equal(additions, 5);
	expect_story(jit);
}

static void faulty_dumps_give_what_they_hold(void **state)
{
	scoped(dump) dump = story(ORDER_HOST, 0, 16);
	scoped(dump) counted = story(ORDER_HOST, 1, 16);

	(void)state;
	put(&dump, UINT64_C(3) << 32 | 3, 8);
	put(&dump, 0, 8);
	specimen_write("damaged", dump.bytes.bytes, dump.bytes.size);
	specimen_write("counted", counted.bytes.bytes, counted.bytes.size);
	specimen_write("other", dump.bytes.bytes + 1, dump.bytes.size - 1);

	owned(jit_symbols) damaged = follow("damaged", JIT_DUMP);
	owned(jit_symbols) timeless = follow("counted", JIT_DUMP);
	owned(jit_symbols) other = follow("other", JIT_DUMP);

	update(damaged, true, "it is damaged");
	expect_story(damaged);
	update(timeless, true, "CPU counter");
	expect(timeless, 0x3000, 1, "last");
	assert_false(update(other, true, "not a jitdump file"));
}

static void random_damage_is_survived(void **state)
{
	uint64_t seed = 1;
	int survivors = 0;

	(void)state;
	for (int round = 0; round < 1000; round++) {
		scoped(dump) dump = story(ORDER_HOST, 0, 16);
		scoped(string_list) notes = { 0 };
		struct jit_function found;

		for (int i = 0; i < 3; i++)
			dump.bytes.bytes[random_next(&seed) % dump.bytes.size] = random_next(&seed);
		specimen_write("dump", dump.bytes.bytes, dump.bytes.size);

		owned(jit_symbols) jit = follow("dump", round % 10 ? JIT_DUMP : JIT_PERF_MAP);

		jit_symbols_update(jit, true, &notes);
		survivors += jit_symbols_find(jit, 0x1000, 150, &found);
	}
	assert_true(survivors > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_are_read_as_runtimes_write_them),
		cmocka_unit_test(a_partial_line_waits),
		cmocka_unit_test(a_rewritten_map_is_read_again),
		cmocka_unit_test(the_latest_line_wins_at_any_size),
		cmocka_unit_test(large_maps_are_whole_and_huge_ones_refused),
		cmocka_unit_test(dumps_name_the_code_of_the_time),
		cmocka_unit_test(a_dump_may_arrive_byte_by_byte),
		cmocka_unit_test(faulty_dumps_give_what_they_hold),
		cmocka_unit_test(random_damage_is_survived),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
