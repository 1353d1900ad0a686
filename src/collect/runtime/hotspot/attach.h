/* Asks a HotSpot VM to write /tmp/perf-PID.map, through its attach socket. */
#pragma once

#include "xperf/base/alloc.h"

struct vm_attach;

/* NULL unless the process is our own user's, and has no map that somebody else asked for. The
 * caller knows it to be a HotSpot VM. */
struct vm_attach *vm_attach_new(uint32_t pid);
/* Removes the files that were made for it alone. Accepts NULL. */
void vm_attach_free(struct vm_attach *attach);

/* Whether the map has been written. It waits for half a second at most, and a VM that is still
 * starting may need another call. */
bool vm_attach_request_map(struct vm_attach *attach);
