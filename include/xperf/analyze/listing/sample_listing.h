/* The selected samples with their addresses, lines and origins, for export. */
#pragma once

#include "xperf/analyze/listing/sample_index.h"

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

/* One thing that is known of an origin, such as its "tid". */
struct listed_label {
	uint32_t origin;
	const char *key;
	const char *text;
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
	struct sample_index index; /* has the events and origins */
	VECTOR(struct listed_image) images; /* the busiest application is the first */
	VECTOR(struct listed_function) functions;
	VECTOR(struct listed_line) lines;
	VECTOR(struct listed_location) locations;
	VECTOR(struct listed_label) labels; /* by origin */
	VECTOR(struct listed_sample) samples;
	uint64_t start_unix_ns;
	uint64_t duration_ns;
	const char *command; /* of the first recording */

	struct string_pool names;
	uint32_t *location_of_frame; /* plus one; the last two are for the markers */
};

/* Uses only the options that choose names. */
struct error *query_samples(struct analysis *analysis, const struct selection *selection,
			    const struct query_options *options, struct sample_listing *listing);
void sample_listing_clear(struct sample_listing *listing);

/* Replaces the list's contents by the sample's locations, from the leaf to the root. */
void sample_listing_stack(const struct sample_listing *listing, const struct listed_sample *sample,
			  struct location_list *stack);
