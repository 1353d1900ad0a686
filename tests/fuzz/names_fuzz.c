/* Symbol names: demangling, shortening, and making them safe to print. */
#include "fuzz/fuzz.h"
#include "xperf/base/text.h"
#include "xperf/binary/demangle.h"
#include "xperf/binary/language_marks.h"

void fuzz_seeds(void)
{
	fuzz_seed_text("_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE"
		       "9push_backERKS5_.constprop.0");
	fuzz_seed_text("_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_@plt");
	fuzz_seed_text("_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123");
	fuzz_seed_text("_RNvNtCs1234_7mycrate3foo3bar");
	fuzz_seed_text("_D4mesh4grid1S__T2goTiZQgMFNaNbNiNfiZv.cold");
	fuzz_seed_text("_ZN4java4lang6String6lengthEJiv");
	fuzz_seed_text("Ljava/lang/String;indexOf([[ILa/B;)V");
	fuzz_seed_text("camlStdlib__List__$2b$21_83$plt");
	fuzz_seed_text("gopkg.in/yaml%2ev2.node");
	fuzz_seed_text("P$P$_$TG_$_ADD$LONGINT$$LONGINT_$$_GO$LONGINT");
	fuzz_seed_text("__mesh.part_MOD_refine._omp_fn.0");
	fuzz_seed_text("L__QMmeshFrefinePinner_12__par_loop0_2_1");
	fuzz_seed_text("pk__tSR__Oadd__2");
	fuzz_seed_text("pk_mp_refine_");
	fuzz_seed_text("pk.a_0b_u00e9");
	fuzz_seed_text("_i_pk_Extras_set_x_");
	fuzz_seed_text("\033[2J\xc2\x9b\xe2\x80\xae\xe2\x80\xac\xf0\x9f\x98\x80\xff");
}

/* Without them some decoders would refuse every name. */
static struct language_marks *make_marks(void)
{
	struct language_marks *marks = language_marks_new();

	marks_add_symbol(marks, "__gnat_runtime");
	marks_add_symbol(marks, "pk_E");
	marks_add_symbol(marks, "pk._");
	marks_add_symbol(marks, "pk..types");
	marks_add_symbol(marks, "_OBJC_CLASS_pk");
	return marks;
}

void fuzz_one(struct cursor input)
{
	struct language_marks *marks = make_marks();
	autofree char *name = fuzz_text(input);
	autofree char *shortened = demangle_with_marks(name, DEMANGLE_SMART, marks);
	autofree char *printable = text_printable(shortened);
	autofree char *again = text_printable(printable);
	autofree char *valid = text_valid_utf8(printable);

	language_marks_free(marks);
	fuzz_require(strcmp(printable, again) == 0 && strcmp(printable, valid) == 0);
}
