/* A session directory, locked for one recorder: its sessions' names, and their rotation. */
#pragma once

#include "xperf/base/error.h"

struct session_store;

/* Creates the directory if need be. `session_dir` is NULL for the default. Fails if another
 * recorder has it. */
struct error *session_store_open(const char *session_dir, struct session_store **store);
/* Removes a staged session, and the directories made for it. Accepts NULL. */
void session_store_free(struct session_store *store);
DEFINE_OWNED(session_store)

/* These two give a directory descriptor that the caller closes. */

/* "current", or -1 if there is none. */
struct error *session_store_current(struct session_store *store, int *dir_fd);
/* An empty session that readers cannot see yet. */
struct error *session_store_stage(struct session_store *store, int *dir_fd);

/* Makes the staged session "current". The old one gets `old_name`, in place of any of that name. */
struct error *session_store_promote(struct session_store *store, const char *old_name);

/* Makes the last promotion survive a power cut. */
struct error *session_store_sync(struct session_store *store);

/* A name for a session that began at this time, later in order than those before it. The caller
 * frees it. */
char *session_store_rotated_name(struct session_store *store, uint64_t start_unix_ns);
/* Removes all but the newest `keep` of the sessions with such names. */
void session_store_prune(struct session_store *store, uint64_t keep);

/* The samples directory, where the control socket lives too. The descriptor is borrowed. */
int session_store_fd(const struct session_store *store);
