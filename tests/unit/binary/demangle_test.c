#include "xperf/binary/demangle.h"

#include "support/specimen.h"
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

static void other_languages_read_as_written(void **state)
{
	static const char *const cases[][2] = {
		{ "_D4mesh4grid6refineFiZi", "mesh.grid.refine(int)" },
		{ "_D4mesh4grid6refineFiZi.isra.0", "mesh.grid.refine(int) [clone .isra.0]" },
		{ "_D4mesh4grid1S__T2goTiZQgMFNaNbNiNfiZv", "mesh.grid.S.go!(int).go(int)" },
		{ "_ZN4java4lang6String6lengthEJiv", "java.lang.String.length()int" },
		{ "Ljava/lang/String;indexOf([[ILa/B;)V",
		  "void java.lang.String.indexOf(int[][], a.B)" },
		{ "LShares;::half", "Shares.half" },
		{ "camlGrid_pkg__refine_all_81", "Grid_pkg.refine_all [#81]" },
		{ "camlGrid_pkg__$2b$21_83", "Grid_pkg.+! [#83]" },
		{ "camlStdlib__List.map_482", "Stdlib.List.map [#482]" },
		{ "camlGrid_pkg__entry", "Grid_pkg.entry" },
		{ "gopkg.in/yaml%2ev2.(*parser).node", "gopkg.in/yaml.v2.(*parser).node" },
		{ "P$P_$$_ADD$LONGINT$LONGINT$$LONGINT", "P.ADD(LONGINT, LONGINT)" },
		{ "P$P$_$TG_$__$$_GO$LONGINT", "P.TG.GO(LONGINT)" },
		{ "P$P$_$ADD$LONGINT$$LONGINT_$$_NEST", "P.ADD(LONGINT).NEST" },
		{ "__mesh_MOD_refine", "mesh::refine" },
		{ "__mesh.part_MOD_hid.constprop.0", "mesh::part::hid [clone .constprop.0]" },
		{ "_QMmeshFrefinePinner", "mesh::refine::inner" },
		{ "__mesh_MOD_refine._omp_fn.0", "mesh::refine [OpenMP region 0]" },
		{ "_ZN1n1fEPi._omp_fn.1", "n::f(int*) [OpenMP region 1]" },
		{ "main._omp_fn.0.cold", "main [OpenMP region 0.cold]" },
		{ ".omp_outlined.", "OpenMP region" },
		{ ".omp_outlined..3", "OpenMP region 3" },
		{ ".omp_outlined._debug__.2", "OpenMP region body 2" },
		{ "__omp_outlined__4", "OpenMP region 4" },
		{ "main.omp_outlined.1", "main [OpenMP region 1]" },
		{ "L_main_12__par_loop0_2_1", "main [OpenMP loop 0_2_1 at line 12]" },
		{ "strlen$plt", "strlen@plt" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *narrow = demangle_cpp_or_rust(cases[i][0], DEMANGLE_NORMAL);

		assert_demangled(cases[i][0], DEMANGLE_NORMAL, cases[i][1]);
		assert_demangled(cases[i][0], DEMANGLE_NONE, cases[i][0]);
		if (strncmp(cases[i][0], "_Z", 2) != 0)
			assert_string_equal(narrow, cases[i][0]);
	}
}

/* Those of a file with the symbols that each compiler leaves. */
static struct language_marks *read_marks(void)
{
	specimen_need("gcc");
	specimen_write_text("marks.c",
			    "int pk_E, __gnat_runtime, _ada_hello, __objc_class_name_My_Grid;\n"
			    "int a __asm__(\"mesh._\"), b __asm__(\"a_0b_1my__pkg..types\");\n"
			    "const char *selectors[] = { \"set_x:with:\", \"a_b:\", \"a:b:\" };\n");
	specimen_run("gcc -c marks.c");

	owned(elf_file) file = specimen_open("marks.o");

	return language_marks_read(file, NULL);
}

static void some_names_need_their_compilers_marks(void **state)
{
	static const char *const cases[][2] = {
		{ "pk__go", "pk.go" },
		{ "pk__go__2", "pk.go [#2]" },
		{ "pk__go__n.0", "pk.go.n [#0]" },
		{ "pk__Oadd", "pk.\"+\"" },
		{ "_ada_hello", "hello" },
		{ "mesh_mp_refine_", "mesh::refine" },
		{ "a_0b_1my__pkg.Caf_u00e9", "a.b/my_pkg.Caf\xc3\xa9" },
		{ "_i_My_Grid__set_x_with_", "-[My_Grid set_x:with:]" },
		{ "_c_My_Grid_Extras_make_one", "+[My_Grid(Extras) make_one]" },
	};
	struct language_marks *marks = read_marks();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *found = demangle_with_marks(cases[i][0], DEMANGLE_NORMAL, marks);

		assert_string_equal(found, cases[i][1]);
		assert_true(demangle_needs_marks(cases[i][0]));
		assert_demangled(cases[i][0], DEMANGLE_NORMAL, cases[i][0]);
	}
	language_marks_free(marks);
}

static void lookalikes_stay_as_they_are(void **state)
{
	static const char *const names[] = {
		"foo__bar",	 "foo__bar.cold", "camlfoo",
		"camlFoo",	 "camlFoo__bar",  "caml_alloc_2",
		"solve_",	 "gmp_mp_add_",	  "_DYNAMIC",
		"_Quit",	 "__x_MOD_",	  "my__omp_outlined",
		"step_1.part.0", "_i_Other__go",  "_i_My_Grid__a_b_",
		"Lookup",	 "a/b%20c.js",	  "pk__aSO__bSO__cSO__dSO",
	};
	struct language_marks *marks = read_marks();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		autofree char *found = demangle_with_marks(names[i], DEMANGLE_NORMAL, marks);

		assert_string_equal(found, names[i]);
	}
	language_marks_free(marks);
}

static void costly_d_names_stay_as_they_are(void **state)
{
	scoped(buffer) doubling = { 0 };
	scoped(buffer) unclosed = { 0 };

	(void)state;
	buffer_printf(&doubling, "_D1fFHiiHQeQg");
	buffer_printf(&unclosed, "_D1fF");
	for (int i = 0; i < 60; i++) {
		buffer_printf(&doubling, "HQgQi");
		buffer_printf(&unclosed, "S1aF");
	}
	buffer_printf(&doubling, "Zv");
	assert_demangled(buffer_text(&doubling), DEMANGLE_NORMAL, buffer_text(&doubling));
	assert_demangled(buffer_text(&unclosed), DEMANGLE_NORMAL, buffer_text(&unclosed));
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
		cmocka_unit_test(other_languages_read_as_written),
		cmocka_unit_test(some_names_need_their_compilers_marks),
		cmocka_unit_test(lookalikes_stay_as_they_are),
		cmocka_unit_test(costly_d_names_stay_as_they_are),
		cmocka_unit_test(smart_names_drop_only_defaults),
		cmocka_unit_test(long_names_are_demangled),
		cmocka_unit_test(hostile_names_stay_as_they_are),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
