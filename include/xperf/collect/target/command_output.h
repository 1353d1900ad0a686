/* Keeps a command off the terminal while a full screen has that. What it would have written there
 * goes into a pipe, of which the end is kept. Streams that are no terminal are left alone. */
#pragma once

#include "xperf/collect/target/launch.h"

struct command_output;

/* launcher_hold(), for a child with such streams and a process group of its own. */
struct error *command_output_hold(struct launcher *launcher, pid_t *child,
				  struct command_output **output);
void command_output_free(struct command_output *output); /* accepts NULL */

/* What to poll for before the next call; -1 once the pipe has no writers. */
int command_output_fd(const struct command_output *output);
/* Never blocks. Returns how many bytes it took. */
size_t command_output_read(struct command_output *output);

/* The last bytes, as they came, from the start of a line. They last until the next read. */
const char *command_output_tail(const struct command_output *output, size_t *size, bool *is_whole);
