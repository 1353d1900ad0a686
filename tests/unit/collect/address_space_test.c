#include "support/test.h"
#include "xperf/collect/track/address_space.h"
#include "xperf/collect/track/process_files.h"

static void it_agrees_with_a_table_of_every_address(void **state)
{
	enum {
		ADDRESSES = 64
	};
	static const char *const names[] = { "a", "b", "c" };
	struct image_cache *cache = image_cache_new(false);
	uint64_t seed = 7;

	(void)state;
	for (int trial = 0; trial < 200; trial++) {
		struct mapping model[ADDRESSES] = { 0 };
		struct address_space space = { 0 };

		for (int step = 0; step < 12; step++) {
			struct mapping mapping = {
				.start = random_next(&seed) % ADDRESSES,
				.end = random_next(&seed) % (ADDRESSES + 1),
				.file_offset = random_next(&seed) % 1000,
				.image = image_cache_label(cache, IMAGE_FILE,
							   names[random_next(&seed) % 3]),
			};

			for (uint64_t ip = mapping.start; ip < mapping.end; ip++)
				model[ip] = mapping;
			address_space_map(&space, cache, mapping);
		}
		for (uint64_t ip = 0; ip < ADDRESSES; ip++) {
			const struct mapping *found = address_space_find(&space, ip);

			assert_ptr_equal(found ? found->image : NULL, model[ip].image);
			if (found)
				assert_int_equal(found->file_offset - found->start,
						 model[ip].file_offset - model[ip].start);
		}
		address_space_empty(&space, cache);
	}
	image_cache_free(cache);
}

static void proc_maps_gives_the_executable_mappings(void **state)
{
	scoped(process_maps) maps = { 0 };

	(void)state;
	process_maps_parse(
		xstrdup("00400000-00401000 r--p 00000000 08:01 12     /bin/a b\n"
			"00401000-00403000 r-xp 00001000 103:0a 12    /bin/a b (deleted)\n"
			"7f0000000000-7f0000001000 rwxp 00000000 00:00 0 \n"
			"nonsense\n"
			"7f00"),
		&maps);
	assert_int_equal(maps.mappings.count, 2);
	assert_int_equal(maps.mappings.items[0].start, 0x401000);
	assert_int_equal(maps.mappings.items[0].size, 0x2000);
	assert_int_equal(maps.mappings.items[0].file_offset, 0x1000);
	assert_int_equal(maps.mappings.items[0].device, 0x1030000000a);
	assert_int_equal(maps.mappings.items[0].inode, 12);
	assert_string_equal(maps.mappings.items[0].path, "/bin/a b (deleted)");
	assert_string_equal(maps.mappings.items[1].path, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_agrees_with_a_table_of_every_address),
		cmocka_unit_test(proc_maps_gives_the_executable_mappings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
