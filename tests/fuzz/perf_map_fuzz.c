/* perf-PID.map. */
#include "fuzz/jit_file.h"

void fuzz_seeds(void)
{
	fuzz_seed_text("1000 20 first\n0x1020 0x400 LazyCompile:*second a.js:1\r\n"
		       "1000 8000 over both\n\n  ffffffffffffff00 100\tlast");
}

void fuzz_one(struct cursor input)
{
	fuzz_jit_file(input, JIT_PERF_MAP);
}
