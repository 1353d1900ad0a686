/* The selected samples by event, thread, state, time slice, stack and line, for a viewer that adds
 * them up as its user asks. Tables refer to each other by index; an absent link is NO_INDEX. */
#pragma once

#include "xperf/analyze/listing/sample_index.h"
#include "xperf/analyze/metrics/ratios.h"

/* A stack. Its index exceeds its parent's. */
struct cube_node {
	uint32_t parent;
	uint32_t function;
};

struct cube_line {
	uint32_t file;
	uint32_t number;
};

struct cube_text {
	uint32_t number;
	const char *text;
};

struct cube_file {
	const char *path;
	VECTOR(struct cube_text) excerpt; /* around its sampled lines; empty if it was not found */
};

struct cube_cell {
	uint32_t event;
	uint32_t thread;
	uint32_t state;
	uint32_t slice;
	uint32_t node;
	uint32_t line;
	uint64_t samples;
	uint64_t weight;
};

#define THREAD_LIMIT 1000 /* that are listed by id; the others are added up by name */
#define LANE_LIMIT 200 /* of threads, or of processes; all others share one more lane */

struct cube_lane {
	const char *name;
	const char *command;
	uint32_t pid; /* NO_INDEX in the lane of the others */
	uint32_t tid;
	uint32_t members; /* how many lanes it stands for */
	bool has_uncounted; /* it also has those that the recording did not keep apart */
};

/* Steps of a lane that each have the same weight. */
struct cube_stretch {
	uint32_t lane;
	uint32_t event;
	uint32_t state;
	uint32_t first_step;
	uint32_t steps;
	uint64_t weight;
};

struct cube_lanes {
	VECTOR(struct cube_lane) lanes; /* the most important first */
	VECTOR(struct cube_stretch) stretches; /* by lane, event, state and time */
};

/* All zero is empty. */
struct cube {
	struct sample_index index; /* has the events, images and functions */
	VECTOR(struct dimension_value) threads;
	VECTOR(const char *) states;
	VECTOR(struct cube_node) nodes;
	VECTOR(struct cube_file) files;
	VECTOR(struct cube_line) lines;
	VECTOR(struct cube_cell) cells; /* by node, each key once */
	uint64_t duration_ns; /* of the longest run; runs are laid over each other */
	uint64_t slice_ms;
	bool has_stacks;
	struct ratios ratios; /* for the caller to fill; their columns are the events */

	/* Empty until cube_add_lanes(). */
	struct cube_lanes by_thread;
	struct cube_lanes by_process;
	uint64_t step_ns;
	uint32_t step_count;

	struct id_map state_numbers; /* plus one */
	struct string_pool strings;
};

/* Uses only the options that choose names.  */
struct error *query_cube(struct analysis *analysis, const struct selection *selection,
			 const struct query_options *options, bool with_lines, struct cube *cube);
/* Adds none to a profile without task times, nor, with a note, if they cannot be selected alike. */
void cube_add_lanes(struct cube *cube);
void cube_clear(struct cube *cube);
