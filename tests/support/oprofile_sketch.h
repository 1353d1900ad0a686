/* Sample files and abi files, as OProfile would write them on other hosts. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"

struct oprofile_host {
	const char *name;
	enum byte_order order;
	uint32_t version;
	uint32_t mhz_at;
	uint32_t mtime_size;
	uint32_t header_size;
};

/* Ends with one that has no name. The first is x86-64. */
extern const struct oprofile_host oprofile_hosts[];

struct sketched_file {
	uint32_t cpu_type;
	uint32_t event_code;
	bool is_kernel;
	uint64_t mtime_s;
	uint64_t entries[8][2]; /* key and samples; up to the first with no samples */
};

#define SKETCHED_KHZ 1234500

void oprofile_sketch_file(const struct oprofile_host *host, const struct sketched_file *file,
			  struct buffer *bytes);
/* The caller frees it. */
NEVER_NULL char *oprofile_sketch_abi(const struct oprofile_host *host);
