/* The kernel's records, decoded. */
#pragma once

#include "xperf/base/cursor.h"
#include "xperf/base/id_map.h"
#include "xperf/collect/track/mmap_fields.h"
#include "xperf/host/perf_abi.h"

/* What one event's attributes say about the shape of its records. */
struct record_layout {
	uint64_t sample_type;
	uint64_t register_mask;
	bool sample_id_all;
	uint64_t read_format;
	uint64_t branch_sample_type;
};

/* Where a sample has its thread id, or its event id; 0 if it has none. */
size_t record_tid_offset(const struct record_layout *layout);
size_t record_id_offset(const struct record_layout *layout);
/* Whether a sample ends with its registers and then its stack copy. */
bool record_ends_with_stack(const struct record_layout *layout);

/* The events whose records share a stream, numbered from 0. There must be at least one. Unless
 * they are `mixed`, they agree on every field up to PERF_SAMPLE_CPU. All zero is empty. */
struct record_channels {
	VECTOR(struct record_layout) layouts;
	struct id_map ids;
	enum byte_order order;
	bool mixed; /* they agree only on where the id is */
	bool ids_optional; /* a record with none, or of the only channel, is the first channel's */
};

/* Sets `mixed` as the layouts require. False if their records cannot be told apart. */
bool record_channels_reconcile(struct record_channels *channels);

/* Records with this kernel id come from that channel, on that CPU (or NO_INDEX). */
void record_channels_add_id(struct record_channels *channels, uint64_t id, uint32_t channel,
			    uint32_t cpu);
uint32_t record_channels_find(const struct record_channels *channels,
			      uint64_t id); /* or NO_INDEX */
void record_channels_clear(struct record_channels *channels);

struct sample_fields {
	uint64_t ip;
	uint64_t period; /* 0 if not recorded */
	struct cursor counters; /* as `read_format` says */
	struct cursor chain; /* 64-bit addresses, leaf first, with PERF_CONTEXT_ markers */
	uint64_t register_abi;
	struct cursor registers;
	struct cursor stack; /* only the valid bytes */
};

/* Points into the record's bytes. */
struct record {
	uint32_t type; /* PERF_RECORD_MMAP2 is given as PERF_RECORD_MMAP */
	uint16_t misc;
	uint32_t pid;
	uint32_t tid;
	uint32_t channel; /* NO_INDEX if unknown */
	uint32_t cpu; /* likewise */
	uint64_t id;
	uint64_t time_ns; /* 0 if it has none */
	union {
		struct sample_fields sample;
		struct mmap_fields
			mmap; /* KSYMBOL too: `path` is its name; size 0 if it has gone */
		struct {
			uint64_t cookie;
			struct cursor chain;
		} deferred;
		const char *comm;
		struct {
			uint32_t pid;
			uint32_t tid;
		} parent; /* FORK and EXIT */
		uint64_t lost; /* LOST and LOST_SAMPLES */
		uint64_t stream_id; /* THROTTLE and UNTHROTTLE */
	};
};

static inline bool record_is_exec(const struct record *record)
{
	return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

/* The addresses of a sample's chain, without the markers that divide them. */
struct split_chain {
	struct cursor kernel;
	struct cursor user;
};

struct split_chain record_split_chain(struct cursor chain);

/* Steps over one record and returns it whole; a failed cursor if its size is impossible. */
static inline struct cursor record_next(struct cursor *stream)
{
	struct cursor header = *stream;

	cursor_bytes(&header, offsetof(struct perf_event_header, size));

	uint16_t size = cursor_u16(&header);

	if (size < sizeof(struct perf_event_header))
		cursor_fail(stream);
	return cursor_part(stream, size);
}

/* A cursor would be passed through memory, which costs a tenth of the time to fold a sample. */
bool record_decode_at(const struct record_channels *channels, const uint8_t *start, size_t size,
		      struct record *record);
void record_peek_at(const struct record_channels *channels, const uint8_t *start, size_t size,
		    struct record *record);

/* False if it is malformed, or a sample from no known channel. Unknown types give only a header. */
static inline bool record_decode(const struct record_channels *channels, struct cursor bytes,
				 struct record *record)
{
	return record_decode_at(channels, bytes.next, bytes.left, record);
}

/* Quicker, for ordering: of a sample, sets only the type, the task, the id and the time.
 * The channel is not looked up. */
static inline void record_peek(const struct record_channels *channels, struct cursor bytes,
			       struct record *record)
{
	record_peek_at(channels, bytes.next, bytes.left, record);
}
