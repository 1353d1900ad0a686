/* The records in a stretch of one input, decompressed, and less the payloads that trail some. */
#pragma once

#include "input.h"
#include "xperf/base/cursor.h"
#include "xperf/base/string_list.h"

/* The records that perf adds to the kernel's. */
enum perf_tool_record {
	TOOL_RECORD_ATTR = 64,
	TOOL_RECORD_EVENT_TYPE = 65,
	TOOL_RECORD_TRACING_DATA = 66,
	TOOL_RECORD_BUILD_ID = 67,
	TOOL_RECORD_FINISHED_ROUND = 68,
	TOOL_RECORD_AUXTRACE = 71,
	TOOL_RECORD_STAT_CONFIG = 75,
	TOOL_RECORD_EVENT_UPDATE = 78,
	TOOL_RECORD_FEATURE = 80,
	TOOL_RECORD_COMPRESSED = 81,
	TOOL_RECORD_COMPRESSED2 = 83,
	TOOL_RECORD_END = 87, /* this one and later ones are not known */
};

#define TO_THE_END UINT64_MAX

struct perf_stream;

/* Borrows `input`. */
NEVER_NULL struct perf_stream *perf_stream_new(const struct perf_input *input, uint64_t start,
					       uint64_t end, enum byte_order order);
void perf_stream_free(struct perf_stream *stream); /* accepts NULL */

/* The record lasts until the next call. It is empty at the end; if that came early, through damage
 * or truncation, a note says so. */
struct error *perf_stream_next(struct perf_stream *stream, struct cursor *record,
			       struct string_list *notes);
/* How far into the input it has read. */
uint64_t perf_stream_offset(const struct perf_stream *stream);
