/* Threads that wait by spinning, in OpenMP's and MPI's libraries, look busy. This names them. */
#pragma once

#include "xperf/analyze/names/file_search.h"
#include "xperf/profile/model/profile.h"

#define SPINNING_IMAGE "[spinning]" /* of the kind IMAGE_MARKS */

/* Adds a last frame, of SPINNING_IMAGE, to each count that is proved to be of such a wait. Totals
 * stay. Call it before an analysis is opened, and add no counts afterwards. */
void spins_mark(struct profile *profile, const struct file_search *places);

/* Whether some of the proof is in stacks, which must then be read whatever the view. */
bool spins_need_stacks(const struct profile *profile);
