/* Names for the code that one process generated, from its perf map and jitdump files. */
#pragma once

#include "xperf/base/string_list.h"

enum jit_format {
	JIT_PERF_MAP, /* perf-PID.map */
	JIT_DUMP /* jit-PID.dump */
};

/* Addresses get reused, so the ranges of different loads may overlap. */
struct jit_function {
	uint64_t start;
	uint64_t size;
	uint32_t load; /* tells this code from all else that the process has had, at any address */
	const char *name; /* untrusted; lasts until the next update */
};

struct jit_symbols;

NEVER_NULL struct jit_symbols *jit_symbols_new(void);
void jit_symbols_free(struct jit_symbols *jit); /* accepts NULL */
DEFINE_OWNED(jit_symbols)

/* Takes the descriptor of a regular file, and reads nothing yet. `path` is for notes. Adding a file
 * again changes nothing; another file at the same path takes over from it. */
void jit_symbols_add_file(struct jit_symbols *jit, int fd, enum jit_format format,
			  const char *path);

/* Reads what the files have gained, or all of one that was rewritten; what was known stays known.
 * Costs an fstat() for each file if nothing changed. A last line with no newline counts only when
 * `finished` says that no more will be written. A damaged or oversized file gives what it can, and
 * a note. Returns whether anything was added. */
bool jit_symbols_update(struct jit_symbols *jit, bool finished, struct string_list *notes);

/* The code at an address at a CLOCK_MONOTONIC time; 0 means the latest. A jitdump is believed
 * first. A map has no times, so its latest line that covers the address wins. */
bool jit_symbols_find(const struct jit_symbols *jit, uint64_t address, uint64_t time_ns,
		      struct jit_function *function);
