/* Writes rows of a profile's tables as chunks, under the indexes that they have there. */
#pragma once

#include "chunk.h"
#include "xperf/profile/model/profile.h"

/* Rows [first, end) of a table. */
struct row_range {
	uint32_t first;
	uint32_t end;
};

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
void encode_lines(struct chunk_writer *writer, const struct profile *profile,
		  struct row_range rows);
void encode_tasks(struct chunk_writer *writer, const struct profile *profile,
		  const struct index_list *rows);
void encode_task_times(struct chunk_writer *writer, const struct profile *profile,
		       struct row_range rows);
