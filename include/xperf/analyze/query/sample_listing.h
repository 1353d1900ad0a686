/* The selected samples with their addresses, lines and origins, for export. */
#pragma once

#include "xperf/analyze/query/query.h"

struct listed_event {
	const char *label;
	bool is_time;
	uint64_t mean_period;
};

struct listed_image {
	const struct image *image;
	uint64_t lowest_offset; /* of its locations; above the highest if it has none */
	uint64_t highest_offset;
	bool has_lines;
};

struct listed_function {
	const char *name;
	const char *raw_name;
	const char *file; /* "" if unknown */
};

struct listed_line {
	uint32_t function;
	uint32_t line; /* 0 if unknown */
};

/* Its lines are the inlined functions, innermost first, and then the one that holds them. */
struct listed_location {
	uint32_t image; /* NO_INDEX for the missing callers of a cut stack */
	uint64_t file_offset;
	uint32_t first_line;
	uint32_t line_count;
};

/* Who was running. A number that is not known is NO_INDEX. */
struct listed_origin {
	const char *application;
	const char *thread_name;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint32_t rank;
	uint32_t recording; /* from 1; only if tasks of several had that pid or tid */
};

/* Runs and slices of time are added up. */
struct listed_sample {
	uint32_t event;
	uint32_t origin;
	uint32_t frame;
	uint32_t callers;
	enum stack_quality quality; /* never STACK_FLAT */
	uint64_t samples;
	uint64_t weight;
};

struct location_list {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

/* The tables refer to each other by index. All zero is empty. */
struct sample_listing {
	VECTOR(struct listed_event) events;
	VECTOR(struct listed_image) images; /* the busiest application is the first */
	VECTOR(struct listed_function) functions;
	VECTOR(struct listed_line) lines;
	VECTOR(struct listed_location) locations;
	VECTOR(struct listed_origin) origins;
	VECTOR(struct listed_sample) samples;
	uint64_t start_unix_ns;
	uint64_t duration_ns;
	const char *command; /* of the first recording */

	struct query *query;
	struct string_pool names;
	uint32_t *location_of_frame; /* plus one; the last entry is for cut stacks */
};

/* Uses only the options that choose names. */
struct error *query_samples(struct profile *profile, const struct selection *selection,
			    const struct query_options *options, struct sample_listing *listing,
			    struct string_list *notes);
void sample_listing_clear(struct sample_listing *listing);

/* Replaces the list's contents by the sample's locations, from the leaf to the root. */
void sample_listing_stack(const struct sample_listing *listing, const struct listed_sample *sample,
			  struct location_list *stack);
