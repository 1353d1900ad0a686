/* Reading the sessions that OProfile wrote, on a host of any word size and byte order. Nothing here
 * writes. */
#pragma once

#include "xperf/profile/model/profile.h"

/* `path` is a session, such as oprofile_data/samples/current. */
bool oprofile_is_session(const char *path);

/* Adds the session to the profile, as one recording of one run. A file that cannot be read is no
 * failure: it is named in profile->damage.
 *
 * Files have a date in place of an id, and no functions. The kernel and generated code are named
 * if their symbols were saved. Offsets in the kernel count from the start of its text. */
struct error *oprofile_session_read(const char *path, struct profile *profile);
