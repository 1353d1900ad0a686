/* Keeps a profile that is being recorded safe on disk, as a journal that is compacted from time to
 * time. After a failure the session holds all that was committed, and the writer must not be used
 * again. Not thread-safe. */
#pragma once

#include "xperf/profile/model/profile.h"

struct session_writer;

/* Takes the descriptor of a session's directory: an empty one, or one to add to. Nothing that
 * readers see changes before the first checkpoint. Compaction stays well within `memory_cap`. */
struct error *session_writer_open(int dir_fd, uint64_t memory_cap, struct session_writer **writer);
void session_writer_free(struct session_writer *writer); /* accepts NULL */
DEFINE_OWNED(session_writer)

/* The profile to add to. Its description is the whole session's, of which only the last recording
 * and the last run may still change; its tables hold what is new since the last compaction, and its
 * counts what is new since the last checkpoint. Nothing in it may be sorted. */
struct profile *session_writer_profile(struct session_writer *writer);

/* Commits what is new, and empties the counts. If `durable`, that survives a power cut too. */
struct error *session_writer_checkpoint(struct session_writer *writer, bool durable);
/* Begins to make the last checkpoint durable, unless that is under way for an earlier one; a later
 * call reports a failure. `parent_fd` is the directory above, or -1, and must outlast the writer.
 */
struct error *session_writer_start_sync(struct session_writer *writer, int parent_fd);

/* Whether the journal or the tables have grown large. */
bool session_writer_is_full(const struct session_writer *writer);

/* Call it straight after a checkpoint. Empties the profile's tables. */
struct error *session_writer_compact(struct session_writer *writer);
/* The same, but another thread syncs the files and publishes them. The next checkpoint waits for
 * that, and reports a failure. */
struct error *session_writer_start_compaction(struct session_writer *writer, bool durable);
bool session_writer_is_compacting(const struct session_writer *writer);

/* The last compaction, after which nothing may be added. */
struct error *session_writer_finish(struct session_writer *writer);
/* After that: the whole session if it is in memory, else NULL. It is the writer's. */
struct profile *session_writer_whole(struct session_writer *writer);

/* Stores a whole profile at once in an empty directory, durably. It takes no more counts
 * afterwards. */
struct error *session_write(int dir_fd, struct profile *profile);
