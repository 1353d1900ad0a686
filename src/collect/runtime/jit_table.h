/* Every load of generated code that is known, found by address and time. All zero is empty. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/id_map.h"
#include "xperf/collect/runtime/jit.h"

#define JIT_MOST_LOADS 2000000
#define JIT_MOST_NAME_BYTES (128 * MIB)
#define JIT_LONGEST_NAME (4 * KIB)

/* Where a jitdump has the parts of a load. They are read only for code that is sampled. */
struct jit_details {
	uint32_t file; /* its serial number */
	uint32_t sizes[JIT_PART_COUNT];
	uint64_t positions[JIT_PART_COUNT];
};

struct jit_load {
	uint64_t start;
	uint64_t time_ns; /* 0 if not known */
	uint64_t moved_ns; /* when the code left this place; 0 if it has not */
	uint32_t size;
	uint32_t name; /* an offset in `names` */
	uint32_t order; /* of reading */
	uint32_t details; /* an index, plus one; 0 if it has none */
	uint32_t older; /* the next in its bucket, plus one */
};

/* A load is in one bucket: that of its start, at the first level whose buckets are as large as it
 * is. So an address need only be sought in its own bucket and the one before, at each level. */
struct jit_table {
	VECTOR(struct jit_load) loads;
	VECTOR(struct jit_details) details;
	struct buffer names;
	uint64_t latest_ns; /* of any load */
	struct id_map buckets; /* to the newest load, plus one */
	uint32_t levels_used; /* a bit for each */
	uint32_t additions;
	bool has_times;
	bool full;
};

void jit_table_clear(struct jit_table *table);

/* A load that repeats a recent one, as the lines of a rewritten map do, keeps its number.
 * Returns it, or NULL if it was left out. */
struct jit_load *jit_table_add(struct jit_table *table, uint64_t start, uint64_t size,
			       uint64_t time_ns, const char *name, size_t name_length);
void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
		    uint64_t time_ns);

struct jit_search {
	uint64_t address;
	uint64_t time_ns; /* 0 for the latest */
	uint32_t load_limit; /* only loads with lower numbers count */
	bool maps_only;
};

/* As jit_symbols_find(), but leaves the function's `source` unset. */
bool jit_table_find(const struct jit_table *table, struct jit_search search,
		    struct jit_function *function);
