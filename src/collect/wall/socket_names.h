/* Names a process's sockets by their addresses, from the tables in /proc. */
#pragma once

#include "xperf/base/id_map.h"

/* All zero is empty. */
struct socket_names {
	struct id_map known; /* by inode */
	uint64_t next_search_ns;
};

/* `link` is the descriptor's in /proc, and `target` what it reads: "socket:[INODE]". Gives, for
 * example, "tcp 127.0.0.1:40112 -> 127.0.0.1:5432", or failing that `target`. The caller frees it.
 */
NEVER_NULL char *socket_name(struct socket_names *names, uint32_t tid, const char *link,
			     const char *target);

void socket_names_clear(struct socket_names *names);
