/* Going into the background, but only once there is success to report. */
#pragma once

#include "xperf/base/error.h"

#define DAEMON_LOG "xperf.log"

/* Forks. In the child, sets `ready_fd`. In the parent, leaves it -1 and waits: `status` is 0 once
 * the child is ready, or the child's own if it ends first. Call it before any thread is started. */
struct error *daemon_fork(int *ready_fd, int *status);

/* Lets go of the terminal, sends stderr to DAEMON_LOG in that directory, and releases the parent.
 */
void daemon_ready(int *ready_fd, int log_dir_fd);
