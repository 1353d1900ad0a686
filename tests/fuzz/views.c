#include "fuzz/views.h"

#include "fuzz/fuzz.h"
#include "xperf/analyze/trust/trust.h"

static void require_harmless(const char *output)
{
	for (const uint8_t *next = (const uint8_t *)output; *next; next++) {
		fuzz_require((*next >= ' ' && *next != 0x7f) || *next == '\n' || *next == '\t');
		fuzz_require(next[0] != 0xc2 || next[1] >= 0xa0);
	}
}

static uint32_t pick(uint32_t *choice, uint32_t limit)
{
	uint32_t picked = *choice % limit;

	*choice /= limit;
	return picked;
}

void fuzz_views(struct sketch *sketch, uint32_t choice)
{
	static const char *(*const formats[])(
		struct sketch *, struct query_options) = { sketch_text, sketch_tsv, sketch_json };
	uint32_t format = pick(&choice, ARRAY_SIZE(formats) + 1);
	struct query_options options = { .sort_count = 1 };

	options.view = pick(&choice, VIEW_TREE + 1);
	options.inclusive = pick(&choice, 2) && options.view == VIEW_SYMBOLS;
	options.accumulated = pick(&choice, 2) && options.view == VIEW_SYMBOLS;
	options.vaddrs = pick(&choice, 2);
	options.global_percent = pick(&choice, 2);
	options.full_paths = pick(&choice, 2);
	options.reverse = pick(&choice, 2);
	options.merge = pick(&choice, 2 * MERGE_UNIT_MASKS);
	options.sort[0] = pick(&choice, SORT_KEY_COUNT);
	options.threshold = pick(&choice, 20);

	const char *output = format < ARRAY_SIZE(formats) ? formats[format](sketch, options)
							  : sketch_folded(sketch);

	/* Errors are made harmless only as they are printed. */
	if (strncmp(output, "error: ", strlen("error: ")) != 0)
		require_harmless(output);
	trust_notes(sketch->profile, &sketch->notes);
}
