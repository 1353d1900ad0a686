/* What the recorder finds to say while it runs. Over a week there may be no end to that, so a
 * session keeps the first few notes of each kind, and a count of the rest. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/base/string_list.h"

struct note_kind {
	uint64_t key;
	uint64_t count;
	size_t example; /* an index into `kept` */
};

/* All zero is empty. */
struct note_log {
	struct string_list kept;
	VECTOR(struct note_kind) kinds;
	struct id_map seen; /* hashes of the notes */
};

void note_log_clear(struct note_log *log);

/* Returns whether the note is new, and is kept. */
bool note_log_add(struct note_log *log, const char *note);
/* Adds a line for each kind of which some notes were not kept. */
void note_log_sum_up(const struct note_log *log, struct string_list *lines);
