/* Names for the code that one process generated, from its perf map and jitdump files. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"
#include "xperf/base/string_list.h"

enum jit_format {
	JIT_PERF_MAP, /* perf-PID.map */
	JIT_DUMP /* jit-PID.dump */
};

/* What a jitdump may have for a function, besides its name. */
enum jit_part {
	JIT_CODE,
	JIT_LINES,
	JIT_UNWIND,
	JIT_PART_COUNT
};

struct jit_symbols;

/* Addresses get reused, so the ranges of different loads may overlap. */
struct jit_function {
	uint64_t start;
	uint64_t size;
	uint32_t load; /* tells this code from all else that the process has had, at any address */
	const char *name; /* untrusted; lasts until the next update */
	const struct jit_symbols *source;
	uint32_t details; /* for jit_symbols_read(); 0 unless it is from a jitdump */
};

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
 * first, as far as it has been written. A map has no times, so its latest line that covers the
 * address wins. */
bool jit_symbols_find(const struct jit_symbols *jit, uint64_t address, uint64_t time_ns,
		      struct jit_function *function);

/* A moment in the life of a process, as its forked child remembers it. */
struct jit_moment {
	uint64_t time_ns;
	uint32_t loads_before; /* so many had been read before it */
	uint32_t loads_after; /* and so many at the first reading after it */
};

uint32_t jit_symbols_count(const struct jit_symbols *jit);
/* The code that was at an address at that moment. False too if a map leaves that in doubt. */
bool jit_symbols_find_at(const struct jit_symbols *jit, uint64_t address,
			 const struct jit_moment *moment, struct jit_function *function);

/* Reads the code, or a record less its header, into `bytes`. Empty if there is none. */
struct cursor jit_symbols_read(const struct jit_function *function, enum jit_part part,
			       struct buffer *bytes);
