/* What a perf recording says about itself: in the sections of a file, or in the first records of
 * a pipe. All zero is empty. */
#pragma once

#include "input.h"
#include "xperf/base/string_pool.h"
#include "xperf/binary/elf_file.h"
#include "xperf/collect/stream/record.h"

/* Bits of an attribute's flags, as a little-endian machine has them. */
enum attr_flag {
	ATTR_INHERIT = 1 << 1,
	ATTR_EXCLUDE_USER = 1 << 4,
	ATTR_EXCLUDE_KERNEL = 1 << 5,
	ATTR_FREQUENCY = 1 << 10,
	ATTR_ENABLE_ON_EXEC = 1 << 12,
	ATTR_PRECISE_SHIFT = 15,
	ATTR_SAMPLE_ID_ALL = 1 << 18,
	ATTR_COMM_EXEC = 1 << 24,
	ATTR_USE_CLOCK = 1 << 25,
};

struct perf_attr {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint64_t rate; /* a period, or with ATTR_FREQUENCY a frequency */
	uint64_t flags;
	uint32_t stack_copy_bytes;
	uint32_t clock;
};

/* Each kind of name knows its event in a different way. */
struct perf_name {
	enum {
		NAME_BY_CONFIG,
		NAME_BY_PLACE,
		NAME_BY_ID,
	} kind;
	uint64_t key;
	const char *text;
};

struct perf_pmu {
	uint32_t type;
	const char *name;
};

/* Events that were on the counters together, by their places among the attributes. */
struct perf_group {
	uint32_t leader;
	uint32_t size;
};

struct perf_header {
	struct record_channels channels;
	VECTOR(struct perf_attr) attrs; /* one for each channel */
	VECTOR(struct perf_name) names;
	VECTOR(struct perf_pmu) pmus;
	VECTOR(struct perf_group) groups;
	uint64_t data_start;
	uint64_t data_end;
	bool is_directory; /* the samples are in files beside this one */

	/* NULL if it does not say. */
	const char *hostname;
	const char *kernel_release;
	const char *machine;
	const char *cpu_name;
	const char *command;
	uint64_t sampled_ns; /* from the first sample to the last; 0 if it does not say */

	VECTOR(struct binary_id) build_ids;
	struct id_map build_id_rows; /* by the hash of a path */
	struct string_pool strings;
};

/* Reads all that is not among the records. A file that comes down a pipe is spooled first. */
struct error *perf_header_read(struct perf_header *header, struct perf_input *input,
			       struct string_list *notes);
void perf_header_clear(struct perf_header *header);

/* Takes any of perf's own records, less its header, and heeds those that describe the recording. */
struct error *perf_header_take(struct perf_header *header, const struct perf_input *input,
			       uint32_t type, uint16_t misc, struct cursor body);

/* Gives a mapping the build id that perf listed for its path, if it has none of its own. */
void perf_header_identify(const struct perf_header *header, struct record *mapping);

/* For perf_header.c: one feature section, and one entry of the list of build ids. */
bool perf_feature_is_wanted(uint64_t feature);
void perf_feature_take(struct perf_header *header, uint64_t feature, struct cursor bytes);
void perf_build_id_take(struct perf_header *header, uint16_t misc, struct cursor body);
void perf_name_take(struct perf_header *header, struct perf_name name, struct cursor text);
