/* Output that takes the place of an existing file only once it is whole. */
#pragma once

#include <stdio.h>

#include "xperf/base/error.h"

/* All zero is empty. */
struct output_file {
	FILE *stream;
	const char *path; /* NULL for stdout */
	char *staged; /* what is really being written, if not `path` */
};

/* Stdout if `path` is NULL or "-". Links, devices and pipes are written in place. */
struct error *output_file_open(const char *path, struct output_file *output);

/* Takes that place now, for output that is read as it grows. */
void output_file_publish(struct output_file *output);
/* Must follow a successful open. Says what went wrong, and returns the exit status. */
int output_file_finish(struct output_file *output);
/* Discards what was neither published nor finished. */
void output_file_clear(struct output_file *output);
