#include "stack_notes.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"

/* Below this percentage of the stacks, a fault is not worth a line. */
#define NOTABLE 5

/* A remedy is given only if it mends that very cause. */
static const struct explanation {
	const char *cause;
	const char *remedy;
	const char *perf_remedy; /* for a recording by perf */
} explanations[STACK_DOUBT_COUNT] = {
	[DOUBT_FRAME_POINTER] = { "cross code by its frame pointer, which cannot be checked" },
	[DOUBT_SKIPPED_CALLER] = { "may lack a caller, shown as " UNKNOWN_IMAGE
				   ", after a function with no frame pointer",
				   NULL, "record with 'perf record --call-graph dwarf'" },
	[DOUBT_LATER_STACK] = { "were taken a moment after their precise sample",
				"record the event without :p",
				"record with an event that is not precise: 'perf record -e "
				"cycles'" },
	[CUT_SMALL_COPY] = { "are deeper than the copy of the stack",
			     "record with --stack-size 63K",
			     "record with 'perf record --call-graph dwarf,65528'" },
	[CUT_TRIMMED_COPY] = { "were trimmed while the recorder was short of CPU time",
			       "record with a lower -F" },
	[CUT_BEYOND_COPY] = { "are deeper than the kernel can copy",
			      "build that with -fno-omit-frame-pointer",
			      "build that with -fno-omit-frame-pointer, and record with 'perf "
			      "record "
			      "--call-graph fp'" },
	[CUT_LONG_CHAIN] = { "have more frames than the kernel follows",
			     "run: sudo sysctl kernel.perf_event_max_stack=4000",
			     "run: sudo sysctl kernel.perf_event_max_stack=4000" },
	[CUT_TOO_DEEP] = { "are deeper than the kernel can copy" },
	[CUT_BROKEN_CHAIN] = { "follow frame pointers, which some code does not keep",
			       "leave out --unwind=fp if you gave it, or build the program and its "
			       "libraries with -fno-omit-frame-pointer",
			       "record with 'perf record --call-graph dwarf'" },
	[CUT_GENERATED_CODE] = { "end in generated code with no frame pointer",
				 "have the runtime keep it (java -XX:+PreserveFramePointer)",
				 "have the runtime keep it (java -XX:+PreserveFramePointer)" },
	[CUT_NO_FILE] = { "end in a file that could not be read", NULL,
			  "import where it was recorded, or unpack a 'perf archive' into "
			  "~/.debug" },
	[CUT_NO_TABLES] = { "end in a function with no unwind tables",
			    "build that with -fasynchronous-unwind-tables (assembly needs .cfi "
			    "lines)",
			    "build that with -fasynchronous-unwind-tables (assembly needs .cfi "
			    "lines)" },
	[CUT_STRIPPED_GO] = { "are of a Go program without its symbols",
			      "build that without -ldflags=-s, and do not strip it",
			      "build that without -ldflags=-s, and do not strip it" },
	[CUT_SWITCHING] = { "were taken while an exception or a longjmp rewrote them" },
	[CUT_SKID] = { "were taken after their precise sample, and cannot be matched with it",
		       "record the event without :p",
		       "record with an event that is not precise: 'perf record -e cycles'" },
	[CUT_DEAD_END] = { "lead to no caller, as on a coroutine's own stack" },
};

/* The commonest reason among the cuts, or among the other doubts. */
struct verdict {
	enum stack_doubt doubt;
	uint64_t samples; /* with that reason */
	uint64_t total;
	struct doubt_count worst_place;
	const struct recording *recording; /* which has that place */
};

static struct verdict find_commonest(const struct description *description, bool cuts)
{
	uint64_t by_reason[STACK_DOUBT_COUNT] = { 0 };
	struct verdict verdict = { 0 };

	vector_for_each(recording, &description->recordings) {
		vector_for_each(count, &recording->doubts) {
			if (doubt_is_cut(count->doubt) != cuts)
				continue;
			verdict.total += count->samples;
			by_reason[count->doubt] += count->samples;
			if (by_reason[count->doubt] > by_reason[verdict.doubt])
				verdict.doubt = count->doubt;
		}
	}
	verdict.samples = by_reason[verdict.doubt];
	vector_for_each(recording, &description->recordings) {
		vector_for_each(count, &recording->doubts) {
			if (count->doubt != verdict.doubt ||
			    count->samples <= verdict.worst_place.samples)
				continue;
			verdict.worst_place = *count;
			verdict.recording = recording;
		}
	}
	return verdict;
}

static const char *find_remedy(const struct verdict *verdict)
{
	const struct explanation *explanation = &explanations[verdict->doubt];

	if (strcmp(verdict->recording->source, "perf") == 0)
		return explanation->perf_remedy;
	if (verdict->doubt == DOUBT_SKIPPED_CALLER &&
	    verdict->recording->stack_mode == STACKS_FRAME_POINTER)
		return "leave out --unwind=fp if you gave it";
	return explanation->remedy;
}

static void put_explanation(struct buffer *note, const struct description *description,
			    uint64_t samples, bool cuts)
{
	struct verdict verdict = find_commonest(description, cuts);

	/* Earlier versions kept no reasons. */
	if (!verdict.recording || verdict.total < samples / 2)
		return;

	const char *place = verdict.worst_place.place;
	const char *remedy = find_remedy(&verdict);

	if (verdict.samples == verdict.total)
		buffer_printf(note, ": they ");
	else
		buffer_printf(note, ": %s of them ",
			      phrase_share(verdict.samples, verdict.total).text);
	buffer_printf(note, "%s", explanations[verdict.doubt].cause);
	if (*place && *place != '[')
		buffer_printf(note, " (%sin %s)",
			      verdict.worst_place.samples < verdict.samples ? "most often " : "",
			      path_base_name(place));
	if (remedy)
		buffer_printf(note, "; %s", remedy);
}

void stack_notes(const struct description *description, const struct summary *summary,
		 struct string_list *notes)
{
	for (int quality = STACK_TRUNCATED; quality >= STACK_INFERRED; quality--) {
		bool cuts = quality == STACK_TRUNCATED;
		scoped(buffer) note = { 0 };

		if (summary->stack_percent[quality] < NOTABLE)
			continue;
		buffer_printf(&note, "%.1f%% of stacks (%" PRIu64 ") are %s",
			      summary->stack_percent[quality], summary->stacks[quality],
			      cuts ? "cut short, shown under [truncated]"
				   : "not proved, shown under [inferred]");
		if (cuts && summary->has_lost_stacks)
			buffer_printf(&note, "; their callers were in the damaged part");
		else
			put_explanation(&note, description, summary->stacks[quality], cuts);
		note_add(notes, "%s", buffer_text(&note));
	}
}
