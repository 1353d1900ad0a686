/* What every export starts from: the selected samples, with their events, origins, images and
 * functions each numbered from 0 in order of first use. */
#pragma once

#include "xperf/analyze/query/groups.h"
#include "xperf/analyze/table/table.h"
#include "xperf/base/id_map.h"
#include "xperf/base/index_list.h"

struct indexed_event {
	const struct profile_event *event; /* the first, if several are added up */
	const char *label;
	struct figure total;
	uint64_t runs; /* set only by cube_match_baseline() */
};

struct indexed_image {
	const char *name;
	const char *path;
	uint32_t index; /* in the profile */
	bool is_kernel;
};

struct indexed_function {
	const char *name;
	uint32_t image; /* NO_INDEX for SYMBOL_MARKER */
	enum symbol_kind kind;
	bool is_kernel;
	uint32_t symbol; /* of the query */
};

/* All zero is empty. */
struct sample_index {
	struct query *query;
	struct picks picks; /* each one's column is its event */
	VECTOR(struct indexed_event) events;
	struct column *columns; /* one for each event; only with EVENTS_AS_REPORTED */
	struct groups origins; /* who was running, by the dimensions that the export keeps */
	VECTOR(struct indexed_image) images;
	VECTOR(struct indexed_function) functions;

	struct id_map image_numbers; /* plus one */
	struct index_list function_numbers; /* by symbol */
};

enum event_numbering {
	EVENTS_AS_TYPED, /* those with samples; rates and core types are added up */
	EVENTS_AS_REPORTED, /* as the columns of a report */
};

/* Selects the samples and numbers their events. Clear the index even if this fails. */
struct error *sample_index_open(struct analysis *analysis, const struct selection *selection,
				const struct query_options *options, enum event_numbering numbering,
				struct sample_index *index);
void sample_index_clear(struct sample_index *index);

/* Drops the picks of all other events, with a note. */
void sample_index_keep_first_event(struct sample_index *index);
/* Fills `origins`. The dimensions are as for groups_find(). */
void sample_index_find_origins(struct sample_index *index, const struct dimension *first,
			       size_t count);
/* Gives the number of one of the query's symbols, and adds it and its image if they are new. */
uint32_t sample_index_function(struct sample_index *index, uint32_t symbol);
