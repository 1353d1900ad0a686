/* What the recorder finds to say while it runs. Over a week there may be no end to that, so a
 * session keeps the first few of those that are alike, and a count of the rest. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/profile/model/description.h"

/* Notes that differ only in quoted names, paths and numbers. */
struct note_group {
	uint64_t key;
	uint64_t count;
	size_t example; /* an index into the recording's notes */
};

/* All zero is empty. */
struct note_log {
	VECTOR(struct note_group) groups;
	struct id_map seen; /* hashes of the notes */
};

void note_log_clear(struct note_log *log);

/* Adds it to the last recording, or counts it there. Returns whether it is new, and is kept. */
bool note_log_add(struct note_log *log, struct description *description, const char *note);
