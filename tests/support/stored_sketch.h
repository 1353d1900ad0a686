/* A small stored session with a file of every kind. */
#pragma once

#include "xperf/profile/store/writer.h"

/* The samples of the compacted run, and of each of the two checkpoints in the journal. */
enum {
	STORED_IN_PROGRAM = 70,
	STORED_IN_LIBRARY = 30,
	STORED_IN_CHECKPOINT = 8,
	STORED_SAMPLES = STORED_IN_PROGRAM + STORED_IN_LIBRARY + 2 * STORED_IN_CHECKPOINT
};

/* Makes the directory, with 1.stacks, app.01.1.samples, libc.so.02.1.samples, journal.1 and the
 * manifest and its copy. The caller frees the writer, which is still recording. */
struct session_writer *stored_sketch_write(const char *path);
