/* A profile's tables as chunks, and back. Rows are stored under the writer's indexes. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/profile/model/profile.h"
#include "xperf/profile/store/chunk.h"

/* A payload is a set of columns, since like values compress better side by side. */
enum {
	IMAGE_ID,
	IMAGE_KIND,
	IMAGE_BINARY_ID,
	IMAGE_PATH
};
enum {
	CONTEXT_ID,
	CONTEXT_RUN,
	CONTEXT_SOURCE,
	CONTEXT_TASK,
	CONTEXT_THREAD_NAME
};
enum {
	FUNCTION_IMAGE,
	FUNCTION_START,
	FUNCTION_SIZE,
	FUNCTION_BIAS,
	FUNCTION_NAME
};
enum {
	STACK_FIRST_ID,
	STACK_FRAME_IMAGE,
	STACK_FRAME_OFFSET,
	STACK_CALLER,
	STACK_FRAME
};
enum {
	COUNT_IMAGE,
	COUNT_OFFSET,
	COUNT_CONTEXT,
	COUNT_CALLERS,
	COUNT_SLICE,
	COUNT_SAMPLES,
	COUNT_PERIOD,
	COUNT_REMAINDER,
	PAYLOAD_COLUMNS
};

/* Rows [first, end) of a table. */
struct row_range {
	uint32_t first;
	uint32_t end;
};

struct index_list {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

static inline void index_list_clear(struct index_list *rows)
{
	vector_clear(rows);
}

/* A row must be written before any that refers to it. */
void encode_images(struct chunk_writer *writer, const struct profile *profile,
		   const struct index_list *rows);
void encode_contexts(struct chunk_writer *writer, const struct profile *profile,
		     const struct index_list *rows);
void encode_functions(struct chunk_writer *writer, const struct profile *profile, uint32_t image,
		      struct row_range rows);
void encode_stacks(struct chunk_writer *writer, const struct profile *profile,
		   struct row_range rows);
void encode_counts(struct chunk_writer *writer, const struct profile *profile,
		   const struct index_list *rows);

/* Appends `from` to `to`, and notes where its events went. */
void append_description(const struct description *from, struct description *to,
			struct index_list *events);

#define STACK_DEPTH_LIMIT 16384

/* Translates the indexes of one journal or segment into those of the profile being filled. */
struct decoder {
	struct profile *profile;
	bool want_stacks;
	bool want_slices;
	struct row_range runs; /* where the session's runs are in the profile */
	const struct index_list *events; /* likewise, its events */

	struct id_map images;
	struct id_map contexts;
	struct index_list stacks; /* stored stack N is item N - 1 */
	VECTOR(uint16_t) depths; /* likewise */
	struct chunk_unpacker unpacker;
};

/* False if some of the chunk makes no sense; the other rows are kept. */
bool decoder_take(struct decoder *decoder, const struct chunk *chunk);
void decoder_clear(struct decoder *decoder);
