/* Tells which records cannot wait to be read: mappings of a file that may have to be opened before
 * it vanishes, and of generated code. A script or a build maps the same few files over and over. */
#pragma once

#include "xperf/collect/stream/record.h"

/* Set `channels`, and leave the rest zero. */
struct recent_mappings {
	const struct record_channels *channels; /* their layouts must all begin alike */
	struct id_map files; /* those seen lately */
};

/* Remembers the files that the records map. */
bool recent_mappings_finds_new(struct recent_mappings *recent_mappings, struct cursor records);
void recent_mappings_clear(struct recent_mappings *recent_mappings);
