#include "stack_notes.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/profile/model/java.h"

/* Below this percentage of the stacks, a fault is not worth a line. */
#define NOTABLE 5

#define BEYOND_COPY "go on past what the kernel copies: 63 KiB, or up to a page that was never used"

/* A remedy is given only if it mends that very cause. */
static const struct explanation {
	const char *cause;
	const char *remedy;
	const char *perf_remedy; /* for a recording by perf */
} explanations[STACK_DOUBT_COUNT] = {
	[DOUBT_FRAME_POINTER] = {
		.cause = "cross code by its frame pointer, which cannot be checked",
	},
	[DOUBT_SKIPPED_CALLER] = {
		.cause = "may lack a caller, shown as " UNKNOWN_IMAGE
			 ", after a function with no frame pointer",
		.perf_remedy = "record with 'perf record --call-graph dwarf'",
	},
	[DOUBT_LATER_STACK] = {
		.cause = "were taken a moment after their precise sample",
		.remedy = "record the event without :p",
		.perf_remedy = "record with an event that is not precise: 'perf record -e cycles'",
	},
	[DOUBT_SHORT_WAITS] = {
		.cause = "are estimates: the waits that were caught stand for those that fell between two looks",
	},
	[DOUBT_PREEMPTED] = {
		.cause = "are estimates: a wait for a CPU is given the stack of the nearest sample",
	},
	[CUT_SMALL_COPY] = {
		.cause = "are deeper than the copy of the stack",
		.remedy = "record with --stack-size 63K",
		.perf_remedy = "record with 'perf record --call-graph dwarf,65528'",
	},
	[CUT_TRIMMED_COPY] = {
		.cause = "were trimmed while the recorder was short of CPU time",
		.remedy = "record with a lower -F",
	},
	[CUT_BEYOND_COPY] = {
		.cause = BEYOND_COPY,
		.remedy = "build that with -fno-omit-frame-pointer",
		.perf_remedy = "build that with -fno-omit-frame-pointer, and record with "
			       "'perf record --call-graph fp'",
	},
	[CUT_LONG_CHAIN] = {
		.cause = "have more frames than the kernel follows",
		.remedy = "run: sudo sysctl kernel.perf_event_max_stack=4000",
		.perf_remedy = "run: sudo sysctl kernel.perf_event_max_stack=4000",
	},
	[CUT_TOO_DEEP] = {
		.cause = BEYOND_COPY,
	},
	[CUT_BROKEN_CHAIN] = {
		.cause = "follow frame pointers, which some code does not keep",
		.remedy = "leave out --unwind=fp if you gave it, or build the program and its "
			  "libraries with -fno-omit-frame-pointer",
		.perf_remedy = "record with 'perf record --call-graph dwarf'",
	},
	[CUT_GENERATED_CODE] = {
		.cause = "end in generated code with no frame pointer",
		.remedy = "have the runtime keep it (java -XX:+PreserveFramePointer); for Node, record with --jit",
		.perf_remedy = "have the runtime keep it (java -XX:+PreserveFramePointer)",
	},
	[CUT_NO_FILE] = {
		.cause = "end in a file that could not be read",
		.perf_remedy = "import where it was recorded, name the place of copies with -p or --root, or unpack a 'perf archive' into ~/.debug",
	},
	[CUT_NO_TABLES] = {
		.cause = "end in a function with no unwind tables",
		.remedy = "build that with -fasynchronous-unwind-tables (assembly needs .cfi lines)",
		.perf_remedy = "build that with -fasynchronous-unwind-tables (assembly needs .cfi lines)",
	},
	[CUT_STRIPPED_GO] = {
		.cause = "are of a Go program without its symbols",
		.remedy = "build that without -ldflags=-s, and do not strip it",
		.perf_remedy = "build that without -ldflags=-s, and do not strip it",
	},
	[CUT_SWITCHING] = {
		.cause = "were taken while an exception or a longjmp rewrote them",
	},
	[CUT_SIGNAL_STACK] = {
		.cause = "are of a signal handler that has a stack of its own",
	},
	[CUT_SKID] = {
		.cause = "were taken after their precise sample, and cannot be matched with it",
		.remedy = "record the event without :p",
		.perf_remedy = "record with an event that is not precise: 'perf record -e cycles'",
	},
	[CUT_DEAD_END] = {
		.cause = "lead to no caller, as on a coroutine's own stack",
	},
	[CUT_UNKNOWN_REGISTER] = {
		.cause = "are of a blocked thread, and need a register that /proc does not show",
	},
	[CUT_RED_ZONE] = {
		.cause = "end in assembly that keeps the way to its caller below the stack pointer, "
			 "where the kernel copies nothing",
	},
	[CUT_GO_STACK] = {
		.cause = "end where Go left a goroutine's stack for the thread's own",
	},
	[CUT_CGO_CHAIN] = {
		.cause = "end where Go called C code that keeps no frame pointer",
		.remedy = "build the C code with -fno-omit-frame-pointer (for cgo, in CGO_CFLAGS)",
	},
	[CUT_NOT_CAUGHT] = {
		.cause = "are of waits that ended before xperf could look",
	},
	[CUT_NOT_SAMPLED] = {
		.cause = "are of time on a CPU that has no sample, in the kernel or in short tasks",
	},
	[CUT_WITHHELD] = {
		.cause = "are of blocked threads that xperf was not allowed to look at",
		.remedy = "record as root; or, unless the program forbids debugging, have xperf start it",
	},
};

/* A JVM whose tables are read needs no frame pointers. */
static const struct explanation cut_in_java = {
	.cause =
		"end in generated code that xperf could not read or unwind, or in a virtual thread",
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

static const char *find_remedy(const struct verdict *verdict, const struct explanation *explanation)
{
	if (strcmp(verdict->recording->source, "perf") == 0)
		return explanation->perf_remedy;
	/* The copy was as large as --stack-size can make it. */
	if (verdict->doubt == CUT_SMALL_COPY && verdict->recording->stack_copy_bytes > 63 * KIB)
		return NULL;
	if (verdict->doubt == DOUBT_SKIPPED_CALLER &&
	    verdict->recording->stack_mode == STACKS_FRAME_POINTER)
		return "leave out --unwind=fp if you gave it";
	return explanation->remedy;
}

static void put_explanation(struct buffer *note, const struct profile *profile, uint64_t samples,
			    bool cuts)
{
	struct verdict verdict = find_commonest(&profile->description, cuts);

	/* Earlier versions kept no reasons. */
	if (!verdict.recording || verdict.total < samples / 2)
		return;

	const char *place = verdict.worst_place.place;
	const struct explanation *explanation =
		verdict.doubt == CUT_GENERATED_CODE && profile_has_java(profile)
			? &cut_in_java
			: &explanations[verdict.doubt];
	const char *remedy = find_remedy(&verdict, explanation);

	if (verdict.samples == verdict.total)
		buffer_printf(note, ": they ");
	else
		buffer_printf(note, ": %s of them ",
			      phrase_share(verdict.samples, verdict.total).text);
	buffer_printf(note, "%s",
		      verdict.doubt == CUT_TOO_DEEP && *verdict.recording->sampler
			      ? explanations[CUT_SMALL_COPY].cause
			      : explanation->cause);
	if (*place && *place != '[')
		buffer_printf(note, " (%sin %s)",
			      verdict.worst_place.samples < verdict.samples ? "most often " : "",
			      path_base_name(place));
	if (remedy)
		buffer_printf(note, "; %s", remedy);
}

void stack_notes(const struct profile *profile, const struct summary *summary,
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
			put_explanation(&note, profile, summary->stacks[quality], cuts);
		note_add(notes, "%s", buffer_text(&note));
	}
}
