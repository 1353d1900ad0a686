/* Turns the signals that concern a recorder or a counter into input for its poll loop.
 * SIGPIPE and SIGXFSZ are ignored meanwhile, so that a failed write is just an error. */
#pragma once

#include <sys/types.h>

#include "xperf/base/error.h"

struct signal_watch;

/* Make it after the launcher and before any thread. */
struct error *signal_watch_new(struct signal_watch **watch);
void signal_watch_free(struct signal_watch *watch); /* accepts NULL */
DEFINE_OWNED(signal_watch)

/* Readable when a child has ended or SIGINT, SIGTERM, SIGHUP or SIGQUIT has come. */
int signal_watch_fd(const struct signal_watch *watch);

/* Takes what has come, without blocking, and returns how many requests to stop there have been so
 * far. Passes each on to `command` (0: none), unless the terminal already sent it there too. */
unsigned signal_watch_take(struct signal_watch *watch, pid_t command);
