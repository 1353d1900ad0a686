/* The selected samples by event, thread, time slice, stack and line, for a viewer that adds them
 * up as its user asks. Tables refer to each other by index; an absent link is NO_INDEX. */
#pragma once

#include "xperf/analyze/query/query.h"

struct cube_event {
	const char *label;
	bool is_time; /* weights are nanoseconds */
	uint64_t runs; /* set only by cube_match_baseline() */
};

struct cube_thread {
	const char *name;
	uint32_t tid; /* NO_INDEX if threads of one name were not kept apart */
	uint32_t recording; /* as in a table's column */
};

struct cube_image {
	const char *name;
	const char *path;
	uint32_t index; /* in the profile */
	bool is_kernel;
};

enum cube_kind {
	CUBE_FUNCTION,
	CUBE_INLINED,
	CUBE_APPLICATION, /* the root of its stacks */
	CUBE_MARKER, /* "[truncated]" or "[inferred]"; has no image */
};

struct cube_function {
	const char *name;
	uint32_t image;
	enum cube_kind kind;
	uint32_t symbol; /* of the query */
};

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
	uint32_t slice;
	uint32_t node;
	uint32_t line;
	uint64_t samples;
	uint64_t weight;
};

/* All zero is empty. */
struct cube {
	VECTOR(struct cube_event) events;
	VECTOR(struct cube_thread) threads;
	VECTOR(struct cube_image) images;
	VECTOR(struct cube_function) functions;
	VECTOR(struct cube_node) nodes;
	VECTOR(struct cube_file) files;
	VECTOR(struct cube_line) lines;
	VECTOR(struct cube_cell) cells; /* by node, each key once */
	uint64_t duration_ns; /* of the longest run; runs are laid over each other */
	uint64_t slice_ms;
	bool has_stacks;
	const struct summary *summary; /* of the whole profile */

	struct query_options options;
	struct string_pool strings;
	struct query *query;
};

/* Uses only the options that choose names. The cube may not be moved. */
struct error *query_cube(struct profile *profile, const struct selection *selection,
			 const struct query_options *options, bool with_lines, struct cube *cube,
			 struct string_list *notes);
void cube_clear(struct cube *cube);

/* Gives what is the same code in both the same name, and counts their runs. Fails unless some event
 * is in both. */
struct error *cube_match_baseline(struct cube *cube, struct cube *baseline,
				  struct string_list *notes);
