/* A session's files at one moment, even if a recorder is writing and compacting them. */
#pragma once

#include "manifest.h"
#include "xperf/base/cursor.h"
#include "xperf/profile/store/reader.h"

/* All zero is empty. */
struct snapshot {
	struct manifest manifest;
	struct description description; /* as of the last commit */
	struct buffer journal;
	struct cursor committed; /* the journal's chunks, up to the last commit */
	bool has_journal;
	bool journal_is_cut; /* it ends inside a checkpoint that nobody is writing */
	struct string_list damage;
};

/* Whether the directory holds a session's files. */
bool snapshot_is_possible(int dir_fd);

/* Tells readers, for as long as the descriptor is open, that the journal may still grow. */
void snapshot_announce_writer(int dir_fd);

/* Reads the manifest and the journal. Fails with errno ENOENT if there is neither. */
struct error *snapshot_take(int dir_fd, struct snapshot *snapshot);

/* Reads the files of the segments from `first_segment` on. False if the session has been compacted
 * since the snapshot was taken, which must then be taken again. */
bool snapshot_fetch(struct snapshot *snapshot, int dir_fd, size_t first_segment);

/* Adds the description, those segments and the journal to `profile`. */
void snapshot_decode(struct snapshot *snapshot, size_t first_segment, enum session_detail detail,
		     struct profile *profile);

void snapshot_clear(struct snapshot *snapshot);
