/* Symbol names: demangling, shortening, and making them safe to print. */
#include "fuzz/fuzz.h"
#include "xperf/base/text.h"
#include "xperf/binary/demangle.h"

void fuzz_seeds(void)
{
	fuzz_seed_text("_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE"
		       "9push_backERKS5_.constprop.0");
	fuzz_seed_text("_ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEEixERS3_@plt");
	fuzz_seed_text("_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123");
	fuzz_seed_text("_RNvNtCs1234_7mycrate3foo3bar");
	fuzz_seed_text("\033[2J\xc2\x9b\xe2\x80\xae\xe2\x80\xac\xf0\x9f\x98\x80\xff");
}

void fuzz_one(struct cursor input)
{
	autofree char *name = fuzz_text(input);
	autofree char *shortened = demangle(name, DEMANGLE_SMART);
	autofree char *printable = text_printable(shortened);
	autofree char *again = text_printable(printable);
	autofree char *valid = text_valid_utf8(printable);

	fuzz_require(strcmp(printable, again) == 0 && strcmp(printable, valid) == 0);
}
