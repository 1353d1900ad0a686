#include "jit_table.h"

#include <string.h>

#include "xperf/binary/script_names.h"

#define LEVELS 7
#define RECENT_LOADS 64 /* how far down a bucket a repeat is sought */

static uint64_t bucket_bytes(unsigned int level)
{
	return UINT64_C(256) << (4 * level);
}

static uint64_t bucket_key(unsigned int level, uint64_t address)
{
	return (address & -bucket_bytes(level)) | level;
}

static const char *name_of(const struct jit_table *table, const struct jit_load *load)
{
	return (const char *)table->names.bytes + load->name;
}

void jit_table_clear(struct jit_table *table)
{
	vector_clear(&table->loads);
	vector_clear(&table->details);
	buffer_clear(&table->names);
	id_map_clear(&table->buckets);
}

/* Takes a recent load that equals `new` out of the chain that starts at *link. */
static struct jit_load *unlink_repeat(struct jit_table *table, uint32_t *link,
				      const struct jit_load *new, const char *name, size_t length)
{
	for (int seen = 0; *link && seen < RECENT_LOADS; seen++) {
		struct jit_load *load = &table->loads.items[*link - 1];

		if (load->start == new->start && load->size == new->size &&
		    load->time_ns == new->time_ns &&
		    !load->moved_ns &&strncmp(name_of(table, load), name, length) == 0 &&
		    !name_of(table, load)[length]) {
			*link = load->older;
			return load;
		}
		link = &load->older;
	}
	return NULL;
}

struct jit_load *jit_table_add(struct jit_table *table, uint64_t start, uint64_t size,
			       uint64_t time_ns, const char *name, size_t name_length)
{
	size_t length = strnlen(name, MIN(name_length, JIT_LONGEST_NAME));
	unsigned int level = 0;

	table->full |= table->loads.count == JIT_MOST_LOADS ||
		       table->names.size + length >= JIT_MOST_NAME_BYTES;
	if (table->full || !length || !size || size > UINT32_MAX || size > UINT64_MAX - start)
		return NULL;
	while (size > bucket_bytes(level))
		level++;

	struct jit_load new = { .start = start, .size = (uint32_t)size, .time_ns = time_ns };
	struct id_entry *bucket = id_map_put(&table->buckets, bucket_key(level, start));
	uint32_t newest = (uint32_t)bucket->number;
	struct jit_load *load = unlink_repeat(table, &newest, &new, name, length);

	if (!load) {
		new.name = (uint32_t)table->names.size;
		buffer_put(&table->names, name, length);
		buffer_put_u8(&table->names, 0);
		load = vector_push(&table->loads, new);
	}
	load->order = ++table->additions;
	load->older = newest;
	bucket->number = (uint64_t)(load - table->loads.items) + 1;
	table->levels_used |= 1u << level;
	table->has_times |= time_ns != 0;
	table->latest_ns = MAX(table->latest_ns, time_ns);
	return load;
}

static bool is_later(const struct jit_load *a, const struct jit_load *b)
{
	return !b || (a->time_ns != b->time_ns ? a->time_ns > b->time_ns : a->order > b->order);
}

static const struct jit_load *search_bucket(const struct jit_table *table, uint64_t key,
					    const struct jit_search *search,
					    const struct jit_load *best)
{
	const struct id_entry *bucket = id_map_find(&table->buckets, key);

	for (uint32_t link = bucket ? (uint32_t)bucket->number : 0; link;) {
		const struct jit_load *load = &table->loads.items[link - 1];
		bool counts = link <= search->load_limit && !(search->maps_only && load->details);

		link = load->older;
		if (!counts || search->address - load->start >= load->size ||
		    load->time_ns > search->time_ns)
			continue;
		if (is_later(load, best))
			best = load;
		if (load->time_ns || !table->has_times || search->maps_only)
			break; /* the rest are older */
	}
	return best;
}

static const struct jit_load *search_levels(const struct jit_table *table,
					    const struct jit_search *search)
{
	const struct jit_load *best = NULL;

	for (unsigned int level = 0; level < LEVELS; level++) {
		uint64_t before = search->address - bucket_bytes(level);

		if (!(table->levels_used & 1u << level))
			continue;
		best = search_bucket(table, bucket_key(level, search->address), search, best);
		best = search_bucket(table, bucket_key(level, before), search, best);
	}
	return best;
}

/* V8 writes its map line by line, but its jitdump 2 MiB at a time. For a time that the jitdump has
 * not reached, only the map can tell that an address has been reused. */
static const struct jit_load *check_against_map(const struct jit_table *table,
						struct jit_search search,
						const struct jit_load *load)
{
	if (!load->details || search.time_ns <= table->latest_ns ||
	    !script_name_is_v8(name_of(table, load)))
		return load;
	search.maps_only = true;

	const struct jit_load *mapped = search_levels(table, &search);

	if (mapped && (mapped->start != load->start || mapped->size != load->size ||
		       strcmp(name_of(table, mapped), name_of(table, load)) != 0))
		return mapped;
	return load;
}

bool jit_table_find(const struct jit_table *table, struct jit_search search,
		    struct jit_function *function)
{
	if (!search.time_ns)
		search.time_ns = UINT64_MAX;

	const struct jit_load *best = search_levels(table, &search);

	if (best)
		best = check_against_map(table, search, best);
	if (!best || (best->moved_ns && best->moved_ns <= search.time_ns))
		return false;
	*function = (struct jit_function){
		.start = best->start,
		.size = best->size,
		.load = (uint32_t)(best - table->loads.items),
		.name = name_of(table, best),
		.details = best->details,
	};
	return true;
}

void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
		    uint64_t time_ns)
{
	struct jit_search search = { from, time_ns, UINT32_MAX, false };
	struct jit_function moved;

	if (!jit_table_find(table, search, &moved) || moved.start != from)
		return;

	autofree char *name = xstrdup(moved.name);

	table->loads.items[moved.load].moved_ns = time_ns;

	struct jit_load *load = jit_table_add(table, to, size, time_ns, name, strlen(name));

	if (load)
		load->details = moved.details;
}
