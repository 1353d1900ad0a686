/* The two formats in which runtimes describe generated code. Both parsers take a file piece by
 * piece, and return how many bytes to step over; the next piece starts there. */
#pragma once

#include "jit_table.h"
#include "xperf/base/cursor.h"

#define JIT_PIECE_SIZE (64 * KIB) /* a piece is this large unless the file ends first */

/* All zero at the start of a file, but for what the caller sets. */
struct jit_parser {
	const char *fault; /* the first thing that was wrong, for a note */
	bool in_long_line;
	bool header_seen;
	bool has_times;
	enum byte_order order;
	uint64_t position; /* of the piece in its file; the caller keeps it */
	struct jit_details details; /* of the next load; the caller sets `file` */
};

uint64_t jit_parse_map(struct jit_parser *parser, struct cursor piece, struct jit_table *table);
/* May step beyond the piece, over the code that a record holds. */
uint64_t jit_parse_dump(struct jit_parser *parser, struct cursor piece, struct jit_table *table);
