/* The sink that stores a profile as a session. Readers see nothing of it until it is published. */
#pragma once

#include "xperf/collect/recorder/sink.h"
#include "xperf/profile/store/jobs.h"

struct disk_options {
	const char *session_dir; /* NULL for the default */
	const struct rank_place *place; /* borrowed; NULL to record into "current" */
	uint64_t memory_cap;
	uint64_t keep; /* of the rotated sessions; 0 for all */
	bool append;
	bool is_repeatable; /* the profile can be made again, so it is never synced on the way */
};

struct disk_sink;

/* Locks the session directory. Changes no session. */
struct error *disk_sink_open(const struct disk_options *options, struct disk_sink **disk);
void disk_sink_free(struct disk_sink *disk); /* accepts NULL */

/* It lasts as long as `disk`, but gets another profile when the next session begins. */
struct sink *disk_sink_base(struct disk_sink *disk);

/* Finds out whether the disk takes anything, before an older session is moved aside. Call it once
 * the recording is described. */
struct error *disk_sink_test(struct disk_sink *disk);
/* Makes the session "current". The one before becomes "previous" or, if this sink made it too, one
 * of the rotated sessions. */
struct error *disk_sink_publish(struct disk_sink *disk);
/* After a session is finished: begins another. */
struct error *disk_sink_next_session(struct disk_sink *disk);

/* After a session is finished: all of it, borrowed, or NULL if it is too large for memory. */
struct profile *disk_sink_whole_profile(const struct disk_sink *disk);
/* The directory that holds the sessions, borrowed; -1 for a rank. */
int disk_sink_directory(const struct disk_sink *disk);
