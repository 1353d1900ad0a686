/* A thread on each CPU that is woken by every sample there, to read Python's frames; catcher.h says
 * how. They exist only once a Python process has been seen. Call these from the main thread. */
#pragma once

#include "catcher.h"
#include "ring_set.h"

struct readers;

/* Borrows all its arguments. The drain must not be waiting on the rings of samples. A CPU on which
 * no thread can be started goes without. The readings that wait take about `queue_limit` bytes at
 * most. */
NEVER_NULL struct readers *readers_start(const struct ring_set *rings, struct drain *drain,
					 const struct catcher_options *options, size_t queue_limit);
void readers_free(struct readers *readers); /* stops them; accepts NULL */

/* The certified frames of a sample, or NULL. They last until the next call. Ask in the order of
 * each CPU's samples, since earlier ones are discarded. */
const struct python_stack *readers_find(struct readers *readers, const struct record *sample);
