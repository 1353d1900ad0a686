/* Gives each of several runs the same standard input. A file is rewound. A pipe or socket is
 * relayed by a thread, no faster than the command reads, and kept in a nameless file for the runs
 * to come. A terminal or other device is simply shared. */
#pragma once

#include "xperf/base/error.h"

struct replay;

struct error *replay_new(struct replay **replay);
void replay_free(struct replay *replay); /* accepts NULL */

/* Ends the last run's input and gives the descriptor, borrowed, that the next one should read. */
struct error *replay_begin(struct replay *replay, int *fd);
