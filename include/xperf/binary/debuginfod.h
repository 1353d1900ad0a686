/* Fetches files by build id from the servers that DEBUGINFOD_URLS names. Not thread-safe. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/binary/elf_file.h"

/* Called while `name` is fetched, and with a NULL name afterwards. `total` is 0 until known. */
typedef void fetch_progress(const char *name, uint64_t bytes, uint64_t total);

enum fetch_kind {
	FETCH_DEBUG_INFO,
	FETCH_BINARY,
	FETCH_SOURCE,
};

struct debuginfod;

/* Loads the client library. Borrows `notes`, which get each failure other than "not found".
 * `progress` may be NULL. */
struct error *debuginfod_open(fetch_progress *progress, struct string_list *notes,
			      struct debuginfod **client);
void debuginfod_free(struct debuginfod *client); /* accepts NULL */

/* Gives the path of a copy in the user's cache, which the caller frees; else NULL and errno.
 * `path` is that of the source, or else names the binary. After a time-out nothing more is asked.
 */
char *debuginfod_fetch(struct debuginfod *client, enum fetch_kind kind, const struct binary_id *id,
		       const char *path);
