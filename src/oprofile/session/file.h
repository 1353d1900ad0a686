/* The bytes of OProfile's sample files, and the "abi" file that describes them. */
#pragma once

#include "xperf/base/cursor.h"
#include "xperf/base/error.h"
#include "xperf/base/vector.h"

/* Where the writer's compiler put each field. All zero is unknown. */
struct oprofile_layout {
	uint32_t header_size;
	uint32_t cpu_type_at;
	uint32_t event_code_at;
	uint32_t is_kernel_at;
	uint32_t mhz_at;
	uint32_t mtime_at;
	uint32_t old_mtime_size; /* in the oldest version; later it is 8 */
	uint32_t table_header_size;
	uint32_t allocated_at;
	uint32_t used_at;
	uint32_t node_size;
	uint32_t key_at;
	uint32_t key_size;
	uint32_t samples_at;
};

/* Gives an unknown layout if the text lacks something. */
struct oprofile_layout oprofile_layout_parse(const char *abi_text);

struct oprofile_entry {
	uint64_t key; /* an offset; in a file of arcs, the caller's above the callee's */
	uint32_t samples; /* never 0 */
};

struct oprofile_file {
	uint32_t cpu_type;
	uint32_t event_code;
	bool is_kernel;
	bool is_cut; /* there were more entries */
	uint64_t cpu_khz;
	uint64_t mtime_s; /* of the sampled image, or the caller's */
	VECTOR(struct oprofile_entry) entries;
};

/* The byte order is always found from the file, and so is the layout if `stated` does not fit. */
struct error *oprofile_file_parse(const void *bytes, size_t size,
				  const struct oprofile_layout *stated, struct oprofile_file *file);
void oprofile_file_clear(struct oprofile_file *file);
