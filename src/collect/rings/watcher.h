/* The thread that watches for waits. At each tick it reads the switches, and looks once at each
 * thread that has blocked since the last, so one that stays asleep costs nothing. Where switches
 * are not reported, or come too fast, it looks at every thread instead. Call it from one thread. */
#pragma once

#include "switches.h"
#include "xperf/collect/runtime/python/processes.h"

/* Switches a second, above which following each costs the program more than it is worth. */
#define MOST_SWITCHES 50000

/* It borrows all that it points to. */
struct watcher_options {
	struct switches *switches; /* attached, but turned off unless they start with an exec */
	const struct target *target; /* NULL for a command */
	const struct stack_ends *stack_ends;
	struct python_processes *python_processes; /* may be NULL */
	size_t stack_bytes;
	uint64_t period_ns;
	uint64_t clock_offset_ns; /* from CLOCK_MONOTONIC to the clock of records */
	bool is_paused;
};

struct watcher;

struct error *watcher_start(const struct watcher_options *options, struct watcher **watcher);
void watcher_free(struct watcher *watcher); /* stops it; accepts NULL */

/* Appends, in order of time, all that has been observed up to now. */
void watcher_take(struct watcher *watcher, struct observations *observations);

/* Has every thread's time brought up to date. Without switches, only a look does that. */
void watcher_look_now(struct watcher *watcher);

void watcher_set_paused(struct watcher *watcher, bool is_paused);

/* Whether it has ever had to give up following the switches. */
bool watcher_was_overwhelmed(struct watcher *watcher);
