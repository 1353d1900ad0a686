/* Reads chunks into a profile's tables. */
#pragma once

#include "chunk.h"
#include "xperf/base/id_map.h"
#include "xperf/profile/model/profile.h"

/* Translates the indexes of one journal or segment into those of the profile being filled. */
struct decoder {
	struct profile *profile;
	bool want_stacks;
	bool want_slices;
	/* Where the session's own are in the profile; they are the last there. */
	uint32_t first_recording;
	uint32_t first_run;
	const struct index_list *events;

	struct id_map images;
	struct id_map contexts;
	struct id_map tasks;
	struct index_list stacks; /* stored stack N is item N - 1 */
	VECTOR(uint16_t) depths; /* likewise */
	struct chunk_unpacker unpacker;
};

/* False if some of the chunk makes no sense; the other rows are kept. */
bool decoder_take(struct decoder *decoder, const struct chunk *chunk);
void decoder_clear(struct decoder *decoder);
