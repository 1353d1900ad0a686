/* What changed between two profiles, function by function. doc/comparing.md gives the method.
 * Names are as the profiled program gave them, so they are not safe to print. */
#pragma once

#include "xperf/analyze/query/analysis.h"

#define DEFAULT_LEAST_EFFECT 5
#define DEFAULT_DRIFT 50

enum {
	OLD,
	NEW,
	SIDES
};

enum verdict {
	VERDICT_UNSURE,
	VERDICT_SAME,
	VERDICT_SLOWER,
	VERDICT_FASTER,
};

/* All in percent. */
struct diff_options {
	double least_effect;
	double drift; /* the greatest shift of all functions that the machine may have caused */
	double threshold; /* of the total, under which an unchanged function is minor */
};

/* Changes are in percent of the old cost, and infinite if that is 0. */
struct diff_row {
	const char *image;
	const char *symbol;
	double cost[SIDES]; /* mean weight of a run */
	uint64_t samples[SIDES];
	double change;
	double own_change; /* with the common shift taken out */
	double margin; /* of error, around the own change */
	double own_difference; /* those two as weights */
	double own_margin;
	double percent; /* of the total, on the side where that is more */
	enum verdict verdict;
};

/* The wall-clock time of a run, which the samples do not cover while the program waits. */
struct diff_elapsed {
	bool is_known;
	double mean_ns[SIDES];
	double change; /* in percent */
	bool has_changed; /* by enough to matter, and by more than the runs differ */
};

/* All zero is empty. */
struct diff {
	const char *event;
	bool is_partial; /* a session is damaged */
	bool newly_fails; /* a run of the command failed, and none had before */
	bool is_time; /* costs are nanoseconds */
	bool is_wall_time; /* they include waiting */
	bool may_drift; /* the event measures time, so it depends on the machine's speed */
	size_t runs[SIDES];
	struct diff_row total;
	struct diff_elapsed elapsed;
	/* The functions that kept their proportions, together. Without any, there is no telling the
	 * machine's speed, and own changes are whole changes. */
	struct diff_row shift;
	size_t steady_functions;
	bool seems_shifted; /* by the least effect */
	bool has_shifted; /* and beyond their margin of error */
	bool is_drift; /* it has shifted, and by no more than a machine may drift */
	VECTOR(struct diff_row) rows; /* slower, then faster, then the rest; the greatest first */
	size_t major_rows; /* those after them are neither changed nor over the threshold */
	struct diff_row minor; /* the sum of those */
	size_t verdicts[VERDICT_FASTER + 1]; /* how many major rows have each */
	struct string_pool strings;
};

/* Compares elapsed time if both have it, and else the first selected event that both have. Of
 * `naming`, only the options that choose names and states count. The analyses must share one list
 * of notes. */
struct error *query_diff(struct analysis *const analyses[SIDES], const struct selection *selection,
			 const struct query_options *naming, const struct diff_options *options,
			 struct diff *diff);
void diff_clear(struct diff *diff);
