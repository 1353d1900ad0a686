/* Long names in narrow columns. */
#include "xperf/present/text/name_fit.h"

#include "support/test.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

#define PUSH "void std::vector<std::pair<int, long>, std::allocator<int> >::push<int>(int&&) const"
#define DROP "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop"

static void the_least_useful_part_goes_first(void **state)
{
	static const struct {
		const char *name;
		size_t width;
		const char *fitted;
	} cases[] = {
		{ PUSH, 100, PUSH },
		{ PUSH, 75,
		  "void std::vector<std::pair<int, long>, std::allocator<int> >::push<int>" },
		{ PUSH, 65, "void std::vector<std::pair<..>, std::allocator<..> >::push<int>" },
		{ PUSH, 40, "void std::vector<..>::push<..>" },
		{ PUSH, 25, "std::vector<..>::push<..>" },
		{ PUSH, 20, "vector<..>::push<..>" },
		{ DROP, 30, "<Vec<..> as drop::Drop>::drop" },
		{ "core::ptr::drop_in_place::<alloc::string::String>", 30,
		  "core::ptr::drop_in_place::<..>" },
		{ "Set::operator<(Set const&) const", 20, "Set::operator<" },
		{ "Set::operator&(Set const&) const", 20, "Set::operator&" },
		{ "Hash<int>::operator()(int, long) const", 25, "Hash<int>::operator()" },
		{ "bool operator< <Key>(Key const&, Key const&)", 20, "bool operator< <Key>" },
		{ "(anonymous namespace)::Pass::run(function*)", 35,
		  "(anonymous namespace)::Pass::run" },
		{ "(anonymous namespace)::Pass::run(function*)", 20, "Pass::run" },
		{ "net/http.(*conn).serve.func1", 20, "net/http...rve.func1" },
		{ "<module> (application.py)", 20, "<module> ..ation.py)" },
		{ "walk(tree*, int) [clone .cold]", 20, "walk [clone .cold]" },
		{ "\033[2J\n", 20, "\\x1b[2J\\x0a" },
		{ "関数の名前です", 10, "関数..です" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(string_list) fitted = { 0 };

		names_fit(&cases[i].name, 1, cases[i].width, &fitted);
		assert_string_equal(fitted.items[0], cases[i].fitted);
	}
}

static void overloads_end_in_what_tells_them_apart(void **state)
{
	static const char *const names[] = {
		"sort(std::vector<double, std::allocator<double> >&)",
		"sort(std::vector<int, std::allocator<int> >&)",
		"sort",
		"sort(std::vector<double, std::allocator<double> >&)",
	};
	scoped(string_list) fitted = { 0 };

	(void)state;
	names_fit(names, ARRAY_SIZE(names), 24, &fitted);

	autofree char *all = string_list_join(&fitted, "|");

	assert_string_equal(all, "sort {double}|sort {int}|sort|sort {double}");
}

/* The names are strung together from pieces that are meant to confuse. */
static void any_names_fit_and_stay_distinct(void **state)
{
	static const char *const pieces[] = { "<",	  ">",	 "(",  ")",	    "::", " ",
					      "operator", "->",	 "a",  "long_word", "é",  "名",
					      "\xff",	  " #2", "..", " const" };
	scoped(string_pool) names = { 0 };

	(void)state;
	for (uint64_t i = 0; names.strings.count < 400; i++) {
		struct string_list chosen = { 0 };

		for (uint64_t j = 0; j <= i % 24; j++)
			string_list_add(
				&chosen, "%s",
				pieces[hash_mix(i / 48, j + i % 2 * (j > 9)) % ARRAY_SIZE(pieces)]);

		autofree char *name = string_list_join(&chosen, "");

		string_pool_number(&names, name);
		string_list_clear(&chosen);
	}
	for (size_t width = 0; width < 40; width++) {
		scoped(string_list) fitted = { 0 };
		scoped(string_pool) distinct = { 0 };

		names_fit((const char *const *)names.strings.items, names.strings.count, width,
			  &fitted);
		vector_for_each(text, &fitted) {
			autofree char *printable = text_printable(*text);

			assert_in_range(name_columns(*text), 0, width);
			assert_string_equal(*text, printable);
			string_pool_number(&distinct, *text);
		}
		if (width >= 8)
			assert_int_equal(distinct.strings.count, names.strings.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_useful_part_goes_first),
		cmocka_unit_test(overloads_end_in_what_tells_them_apart),
		cmocka_unit_test(any_names_fit_and_stay_distinct),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
