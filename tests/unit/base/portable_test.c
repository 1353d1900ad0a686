/* What must come out the same with every C library and every version of json-c. */
#include "support/test.h"
#include "xperf/base/json.h"

struct item {
	uint32_t key;
	uint32_t place;
	uint32_t padding;
};

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(((const struct item *)a)->key, ((const struct item *)b)->key);
}

static void equal_items_keep_their_order(void **state)
{
	struct item items[1000];

	(void)state;
	for (uint32_t i = 0; i < ARRAY_SIZE(items); i++)
		items[i] = (struct item){ .key = i * 7 % 10, .place = i };
	stable_qsort(items, ARRAY_SIZE(items), sizeof(*items), compare_keys);
	for (uint32_t i = 0; i < ARRAY_SIZE(items); i++) {
		assert_int_equal(items[i].key, i / 100);
		assert_int_equal(items[i].place / 10, i % 100);
	}
}

static void json_keeps_all_64_bits(void **state)
{
	static const char text[] =
		"{\"a\":9223372036854775807,\"b\":9223372036854775808,\"c\":[18446744073709551615],"
		"\"text\":\"\\\" 18446744073709551615\",\"real\":0.18446744073709551615,"
		"\"negative\":-5}";
	owned(json_object) read = json_parse(text, sizeof(text) - 1);
	owned(json_object) written = json_new();

	(void)state;
	assert_int_equal(json_get_u64(read, "a"), INT64_MAX);
	assert_int_equal(json_get_u64(read, "b"), UINT64_C(1) << 63);
	assert_int_equal(json_get_u64(json_item(json_member(read, "c"), 0), NULL), UINT64_MAX);
	assert_string_equal(json_get_text(read, "text"), "\" 18446744073709551615");
	assert_int_equal(json_get_u64(read, "real"), 0);
	assert_int_equal(json_get_u64(read, "negative"), 0);

	json_add_u64(written, "n", UINT64_MAX - 1);
	assert_int_equal(json_get_u64(written, "n"), UINT64_MAX - 1);
	assert_string_equal(json_text(written, false), "{\"n\":18446744073709551614}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_items_keep_their_order),
		cmocka_unit_test(json_keeps_all_64_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
