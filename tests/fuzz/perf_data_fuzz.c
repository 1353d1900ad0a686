/* A perf recording, in either mode, through the whole import. */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "support/specimen.h"
#include "xperf/collect/perf_data/import.h"

void fuzz_seeds(void)
{
	specimen_run("python3 %s/tests/e2e/perf_file.py .", getenv("XPERF_SOURCE"));
	for (unsigned number = 0;; number++) {
		autofree char *path = xasprintf("%u.data", number);

		if (access(path, R_OK) != 0)
			break;
		fuzz_seed_file(path);
	}
}

void fuzz_one(struct cursor input)
{
	owned(profile) profile = profile_new();
	scoped(string_list) notes = { 0 };

	if (!fuzz_succeeds(perf_import_bytes(input.next, input.left, profile, &notes)))
		return;
	fuzz_require(profile->counts.count);
	vector_for_each(count, &profile->counts)
		fuzz_require(profile->contexts.items[count->context].event <
			     profile->description.events.count);
}
