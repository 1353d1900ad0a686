#include "xperf/binary/demangle.h"

#include "support/test.h"
#include "xperf/base/buffer.h"

static void assert_demangled(const char *name, enum demangle_mode mode, const char *expected)
{
	autofree char *found = demangle(name, mode);

	assert_string_equal(found, expected);
}

static void names_read_as_written(void **state)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "main", "main" },
		{ "i", "i" },
		{ "_start", "_start" },
		{ "_Zork", "_Zork" },
		{ "_Run", "_Run" },
		{ "parse.cold", "parse.cold" },
		{ "_ZN4mesh6refineEi", "mesh::refine(int)" },
		{ "_ZN4mesh6refineEi.cold", "mesh::refine(int) [clone .cold]" },
		{ "_Z4stepv.isra.0", "step() [clone .isra.0]" },
		{ "_Z1fIJicEEvDpT_", "void f<int, char>(int, char)" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt" },
		{ "_Z4stepv@@V2", "step()@@V2" },
		{ "_ZN4mesh6refine17h0123456789abcdefE", "mesh::refine" },
		{ "_ZN4mesh6refine17h0123456789abcdefE.llvm.42", "mesh::refine" },
		{ "_ZN4mesh6refine17h0123456789abcdefE.cold", "mesh::refine [clone .cold]" },
		{ "_ZN4mesh13Grid$LT$T$GT$3new17h0123456789abcdefE", "mesh::Grid<T>::new" },
		{ "_RNvCs1234_4mesh6refine", "mesh::refine" },
		{ "_RINvCs1234_4mesh6refinejE.llvm.7", "mesh::refine::<usize>" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_demangled(cases[i][0], DEMANGLE_NORMAL, cases[i][1]);
		assert_demangled(cases[i][0], DEMANGLE_NONE, cases[i][0]);
	}
}

static void smart_names_drop_only_defaults(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZNSt6vectorIiSaIiEE5clearEv", "vector<int>::clear()" },
		{ "_Z1fNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "f(string)" },
		{ "_Z1fSt3mapIiiSt4lessIiESaISt4pairIKiiEEE", "f(map<int, int>)" },
		{ "_Z1fSt3setIiSt7greaterIiESaIiEE", "f(set<int, greater<int> >)" },
		{ "_Z1fSt6vectorIS_IiSaIiEESaIS1_EE", "f(vector<vector<int> >)" },
		{ "_Z1f4PoolIiSaIiEE", "f(Pool<int, allocator<int> >)" },
		{ "_ZN5mystd1fEv", "mystd::f()" },
		{ "_Z4nameB5cxx11v", "name()" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_demangled(cases[i][0], DEMANGLE_SMART, cases[i][1]);
}

static void long_names_are_demangled(void **state)
{
	scoped(buffer) name = { 0 };
	scoped(buffer) expected = { 0 };

	(void)state;
	buffer_printf(&name, "_Z1f");
	for (int i = 0; i < 300; i++) {
		buffer_printf(&name, "7Type%03d", i);
		buffer_printf(&expected, "%sType%03d", i ? ", " : "f(", i);
	}
	buffer_printf(&expected, ")");
	assert_demangled(buffer_text(&name), DEMANGLE_NORMAL, buffer_text(&expected));
}

static void hostile_names_stay_as_they_are(void **state)
{
	scoped(buffer) doubling = { 0 };

	(void)state;
	buffer_printf(&doubling, "_Z1f1AIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&doubling, "S_IS%c_S%c_E", *digit, *digit);
	assert_demangled(buffer_text(&doubling), DEMANGLE_SMART, buffer_text(&doubling));

	/* Both keep libiberty busy without its printing anything. */
	autofree char *pack = xasprintf("_Z1fDpFv%sE", buffer_text(&doubling) + strlen("_Z1f"));

	assert_demangled(pack, DEMANGLE_NORMAL, pack);
	assert_demangled("_RMINvC1a1bFGzzzzzzzzzz_EuEu", DEMANGLE_NORMAL,
			 "_RMINvC1a1bFGzzzzzzzzzz_EuEu");

	for (size_t depth = 8000; depth < 10 * MIB; depth *= 100) {
		scoped(buffer) deep = { 0 };

		buffer_printf(&deep, "_Z1f");
		memset(buffer_extend(&deep, depth), 'P', depth);
		buffer_printf(&deep, "i");
		assert_demangled(buffer_text(&deep), DEMANGLE_NORMAL, buffer_text(&deep));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_read_as_written),
		cmocka_unit_test(smart_names_drop_only_defaults),
		cmocka_unit_test(long_names_are_demangled),
		cmocka_unit_test(hostile_names_stay_as_they_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
