/* The last step of a compaction: syncing the new segment's files, and renaming the manifest. It
 * touches no profile, so another thread may take it. */
#pragma once

#include "manifest.h"

/* All zero is empty. */
struct commit {
	int dir_fd; /* borrowed */
	bool durable;
	struct manifest manifest; /* whose last segment has been written */
	char *text; /* of that, with the description */
};

/* The rename is the one step that changes what readers see, so a failure or a crash at any point
 * loses nothing. Afterwards, the files that the manifest does not name are removed. */
struct error *commit_run(const struct commit *commit);
/* Removes the new segment's files. */
void commit_abandon(const struct commit *commit);
void commit_clear(struct commit *commit);
