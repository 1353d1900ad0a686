/* Builds profiles in memory from a few words, and reports on them. */
#pragma once

#include "xperf/analyze/table/table.h"
#include "xperf/base/buffer.h"

struct sketch {
	struct profile *profile;
	struct string_pool functions;

	/* These apply to the samples added next. */
	struct context context;
	const char *application;
	uint64_t period;
	uint64_t time_ms; /* the start of a slice */
	uint8_t build;

	struct selection selection;
	struct string_list metrics; /* as for --metric */
	struct analysis *analysis; /* if a test sets it, reports share it; else each has its own */
	struct string_list notes; /* of the last report */
	struct buffer output;
};

/* One finished run of /bin/app, with no event yet. */
struct sketch sketch_begin(void);
void sketch_clear(struct sketch *sketch);

/* Later samples belong to these. */
struct run *sketch_run(struct sketch *sketch);
struct tally *sketch_event(struct sketch *sketch, struct profile_event event);

/* `stack` is frames from the root down, such as "main;/lib/libc.so!memcpy+4;kallsyms!fault". The
 * image is the application unless it is given. "f#2" is a second function named f, "@x" one with no
 * name, and "?" code in no function. Functions lie 0x100 apart from 0x1000, as first mentioned. */
void sketch_samples(struct sketch *sketch, const char *stack, uint64_t samples);

/* A call, as OProfile keeps them. Both are single frames. */
void sketch_arc(struct sketch *sketch, const char *caller, const char *callee, uint64_t samples);

/* Replaces the selection by the words, which are separated by spaces. */
void sketch_select(struct sketch *sketch, const char *words);

/* A new analysis of the profile, whose notes go to `notes`. */
NEVER_NULL struct analysis *sketch_analysis(struct sketch *sketch);

/* The results last until the next call. A failure gives "error: " and its line. */
const char *sketch_text(struct sketch *sketch, struct query_options options);
const char *sketch_rows(struct sketch *sketch, struct query_options options); /* no header */
const char *sketch_tsv(struct sketch *sketch, struct query_options options);
const char *sketch_json(struct sketch *sketch, struct query_options options);
const char *sketch_xml(struct sketch *sketch, struct query_options options);
const char *sketch_folded(struct sketch *sketch);
const char *sketch_notes(struct sketch *sketch); /* a line each */
