#include "missing_names.h"

#include "xperf/query/phrases.h"

/* Below this percentage, a fault is not worth a line. */
#define NOTABLE_GENERATED 10

static void note_unnamed_generated(const struct summary *summary, struct string_list *notes)
{
	uint64_t unnamed = summary->unnamed_generated_samples;

	if (percent_of(unnamed, summary->samples) >= NOTABLE_GENERATED)
		note_add(notes,
			 "%s of samples are in generated code with no name, shown "
			 "as " GENERATED_IMAGE
			 "; have the runtime write a perf map: node --perf-basic-prof, or java "
			 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
			 phrase_share(unnamed, summary->samples).text);
}

void missing_name_notes(struct profile *profile, const struct summary *summary,
			struct string_list *notes)
{
	(void)profile;
	note_unnamed_generated(summary, notes);
}
