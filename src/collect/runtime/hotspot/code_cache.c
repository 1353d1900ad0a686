#include "code_cache.h"

#include "xperf/base/bisect.h"
#include "xperf/base/clock.h"
#include "xperf/base/hash.h"

enum {
	PAGE_BYTES = 4096,
	MOST_HEAPS = 8,
	MOST_HOPS = 4096, /* through a heap's map of its segments */
	UNUSED_SEGMENT = 0xff,
	LARGEST_COPY = 4 << 20,
	LARGEST_FRAME_WORDS = 1 << 16,
	CHECKS_AT_ONCE = 2048
};

/* A VM that frees code this soon after it ran may do so before a sample is looked at. For a while
 * after that, only code that was seen both before and after a sample is believed. */
#define SOON_NS (250 * NS_PER_MS)
#define WARY_NS (2 * NS_PER_SECOND)

/* The blobs that may have held an address. They are one if it was seen both before and after. */
struct blob_candidates {
	struct blob *before;
	struct blob *after;
};

struct page {
	VECTOR(struct blob *) blobs; /* in the order in which they were found */
};

/* A heap's map has a byte for each segment: how far to go back towards the start of its block. */
static uint64_t find_in_heap(struct code_cache *cache, uint64_t heap, uint64_t address)
{
	const struct vm_layout *layout = cache->layout;
	struct vm_memory *memory = cache->memory;
	uint64_t low = vm_word(memory, heap + layout->heap_memory + layout->space_low);
	uint64_t high = vm_word(memory, heap + layout->heap_memory + layout->space_high);

	if (address < low || address >= high)
		return 0;

	uint64_t map = vm_word(memory, heap + layout->heap_map + layout->space_low);
	unsigned shift = (unsigned)vm_int(memory, heap + layout->heap_shift) % 32;
	uint64_t segment = (address - low) >> shift;

	for (int i = 0; i < MOST_HOPS; i++) {
		uint64_t hop = vm_number(memory, map + segment, 1);

		if (!hop)
			return low + (segment << shift) + layout->block_size;
		if (hop == UNUSED_SEGMENT || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

/* The address of the blob whose block holds this one now, or 0. */
static uint64_t find_start(struct code_cache *cache, uint64_t address)
{
	const struct vm_layout *layout = cache->layout;
	struct vm_memory *memory = cache->memory;
	uint64_t array = vm_word(memory, layout->heaps);
	uint64_t count = vm_number(memory, array + layout->array_length, 4);
	uint64_t heaps = vm_word(memory, array + layout->array_items);
	uint64_t start = 0;

	for (uint64_t i = 0; i < MIN(count, MOST_HEAPS) && !start; i++)
		start = find_in_heap(cache, vm_word(memory, heaps + i * VM_WORD), address);
	return start;
}

/* No two compilations have the same id. 0 if the block is free. */
static uint64_t read_identity(struct code_cache *cache, uint64_t start, bool is_nmethod)
{
	const struct vm_layout *layout = cache->layout;
	struct vm_memory *memory = cache->memory;
	uint64_t hash = hash_mix(vm_word(memory, start + layout->blob_name),
				 vm_number(memory, start + layout->blob_size, 4));

	if (!vm_number(memory, start - layout->block_size + layout->block_used, 1))
		return 0;
	if (is_nmethod)
		hash = hash_mix(hash, vm_number(memory, start + layout->nmethod_id, 4));
	return hash | 1;
}

static enum blob_kind kind_by_name(const char *name)
{
	static const struct {
		const char *name;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_NATIVE_WRAPPER },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "vtable chunks", BLOB_DISPATCH },
		{ "InlineCacheBuffer", BLOB_DISPATCH },
		{ "I2C/C2I adapters", BLOB_ADAPTER },
		{ "MethodHandles adapters", BLOB_ADAPTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return BLOB_STUB;
}

static struct cursor copy(struct code_cache *cache, struct blob *blob, uint64_t start, uint64_t end)
{
	if (end <= start || end - start > LARGEST_COPY) {
		cache->memory->failed |= end != start;
		return cursor_over(NULL, 0, ORDER_LITTLE);
	}

	size_t size = end - start;
	uint8_t *bytes = *vector_push(&blob->copies, xmalloc(size));

	vm_read(cache->memory, start, bytes, size);
	cache->bytes += size;
	return cursor_over(bytes, size, ORDER_LITTLE);
}

static uint64_t offset_field(struct code_cache *cache, const struct blob *blob, uint64_t field)
{
	return (uint64_t)(int64_t)vm_int(cache->memory, blob->address + field);
}

/* For a field that is an address in some versions, and an offset in others. */
static uint64_t address_field(struct code_cache *cache, const struct blob *blob, uint64_t field)
{
	return cache->layout->version >= SPLIT_BLOBS_VERSION
		       ? blob->address + offset_field(cache, blob, field)
		       : vm_word(cache->memory, blob->address + field);
}

static void read_places(struct code_cache *cache, struct blob *blob, uint64_t start, uint64_t end)
{
	const struct vm_layout *layout = cache->layout;
	struct cursor table = copy(cache, blob, start, end);

	while (table.left >= layout->place_size) {
		struct cursor entry = cursor_part(&table, layout->place_size);
		struct cursor pc = cursor_from(entry, layout->place_pc);
		struct cursor scope = cursor_from(entry, layout->place_scope);
		struct described_place place = { cursor_u32(&pc), cursor_u32(&scope) };

		/* Those with no scope mark the table's ends. */
		if (!place.scope || place.offset > blob->code.left)
			continue;
		if (blob->places.count && place.offset < vector_last(&blob->places)->offset)
			cache->memory->failed = true;
		vector_push(&blob->places, place);
	}
	if (table.next)
		free(blob->copies.items[--blob->copies.count]);
}

static void read_inner_tables(struct code_cache *cache, struct blob *blob)
{
	const struct vm_layout *layout = cache->layout;
	uint64_t metadata = blob->address + offset_field(cache, blob, layout->nmethod_metadata);
	uint64_t scopes = address_field(cache, blob, layout->nmethod_scopes);
	uint64_t places = blob->address + offset_field(cache, blob, layout->nmethod_places);

	blob->metadata = copy(cache, blob, metadata, scopes);
	blob->scopes = copy(cache, blob, scopes, places);
	read_places(cache, blob, places,
		    blob->address + offset_field(cache, blob, layout->nmethod_places_end));
}

static void read_outer_tables(struct code_cache *cache, struct blob *blob)
{
	const struct vm_layout *layout = cache->layout;
	uint64_t changing = vm_word(cache->memory, blob->address + layout->blob_mutable);
	uint64_t fixed = vm_word(cache->memory, blob->address + layout->nmethod_immutable);
	uint64_t scopes = fixed + offset_field(cache, blob, layout->nmethod_scopes);

	blob->metadata = copy(cache, blob,
			      changing + offset_field(cache, blob, layout->blob_relocation_size),
			      changing + offset_field(cache, blob, layout->blob_mutable_size));
	blob->scopes = copy(cache, blob, scopes,
			    fixed + offset_field(cache, blob, layout->nmethod_immutable_size));
	read_places(cache, blob, fixed + offset_field(cache, blob, layout->nmethod_places), scopes);
}

static void read_nmethod(struct code_cache *cache, struct blob *blob)
{
	const struct vm_layout *layout = cache->layout;
	struct vm_memory *memory = cache->memory;
	bool is_split = layout->version >= SPLIT_BLOBS_VERSION;
	uint64_t entry = blob->address + layout->nmethod_entry;

	blob->method = vm_word(memory, blob->address + layout->nmethod_method);
	blob->entry = is_split ? blob->code_address + vm_number(memory, entry, 2)
			       : vm_word(memory, entry);
	blob->stubs = blob->code_address + blob->code.left;
	if (blob->kind == BLOB_NATIVE_WRAPPER)
		return;
	blob->stubs = blob->address + offset_field(cache, blob, layout->nmethod_stubs);
	blob->deopt_handlers[0] = address_field(cache, blob, layout->nmethod_deopt);
	blob->deopt_handlers[1] = address_field(cache, blob, layout->nmethod_handle_deopt);
	blob->original_pc_offset = vm_int(memory, blob->address + layout->nmethod_original_pc);
	if (is_split)
		read_outer_tables(cache, blob);
	else
		read_inner_tables(cache, blob);
}

static void blob_free(struct blob *blob)
{
	vector_for_each(bytes, &blob->copies)
		free(*bytes);
	vector_clear(&blob->copies);
	vector_clear(&blob->places);
	id_map_clear(&blob->methods);
	free(blob);
}

/* False unless it holds the address, and stayed the same while it was read. */
static bool read_blob(struct code_cache *cache, struct blob *blob, uint64_t address)
{
	const struct vm_layout *layout = cache->layout;
	struct vm_memory *memory = cache->memory;
	uint64_t frame_words = offset_field(cache, blob, layout->blob_frame_size);
	uint64_t code_end = address_field(cache, blob, layout->blob_code_end);

	vm_text(memory, vm_word(memory, blob->address + layout->blob_name), blob->name,
		sizeof(blob->name));
	blob->kind = kind_by_name(blob->name);
	blob->identity = read_identity(cache, blob->address, blob_is_nmethod(blob));
	blob->code_address = address_field(cache, blob, layout->blob_code);
	blob->frame_bytes = frame_words < LARGEST_FRAME_WORDS ? frame_words * VM_WORD : 0;
	if (memory->failed || !blob->identity || blob->code_address < blob->address ||
	    address < blob->code_address || address >= code_end)
		return false;
	blob->code = copy(cache, blob, blob->code_address, code_end);
	if (blob_is_nmethod(blob))
		read_nmethod(cache, blob);
	blob->seen = sighting_now(cache->unloading);
	return read_identity(cache, blob->address, blob_is_nmethod(blob)) == blob->identity &&
	       !memory->failed;
}

static void add_blob(struct code_cache *cache, uint64_t start, uint64_t address)
{
	struct blob *blob = xcalloc(1, sizeof(*blob));

	blob->address = start;
	cache->memory->failed = false;
	if (!read_blob(cache, blob, address)) {
		blob_free(blob);
		return;
	}
	vector_push(&cache->blobs, blob);
	cache->bytes += sizeof(*blob);
	for (uint64_t number = blob->code_address / PAGE_BYTES;
	     number <= (blob->code_address + blob->code.left - 1) / PAGE_BYTES; number++) {
		struct id_entry *entry = id_map_put(&cache->pages, number);
		struct page *page = entry->pointer = entry->pointer ?: xcalloc(1, sizeof(*page));

		vector_push(&page->blobs, blob);
	}
}

/* A freed block that has been merged with the one before it keeps its header, so the heap's map
 * has to agree. */
static void look_again(struct code_cache *cache, struct blob *blob)
{
	if (blob->seen.gone_ns)
		return;
	cache->memory->failed = false;

	bool is_there =
		read_identity(cache, blob->address, blob_is_nmethod(blob)) == blob->identity &&
		find_start(cache, blob->address) == blob->address;

	if (cache->memory->failed)
		return;
	if (is_there) {
		blob->seen.last_ns = cache->memory->since_ns;
		return;
	}
	blob->seen.gone_ns = clock_monotonic_ns();
	if (blob->seen.gone_ns - blob->sampled_ns < SOON_NS)
		cache->wary_until_ns = blob->seen.gone_ns + WARY_NS;
}

static struct blob_candidates find_known(struct code_cache *cache, uint64_t address,
					 uint64_t time_ns)
{
	const struct page *page = id_map_pointer(&cache->pages, address / PAGE_BYTES);
	struct blob_candidates found = { 0 };

	for (size_t i = page ? page->blobs.count : 0; i-- > 0;) {
		struct blob *blob = page->blobs.items[i];

		if (!blob_holds(blob, address))
			continue;
		if (blob->seen.last_ns < time_ns)
			look_again(cache, blob);
		if (blob->seen.last_ns >= time_ns)
			found.after = blob;
		if (blob->seen.first_ns > time_ns)
			continue;
		if (!blob->seen.gone_ns || blob->seen.gone_ns >= time_ns)
			found.before = blob;
		break;
	}
	return found;
}

static struct blob *choose(const struct code_cache *cache, struct blob_candidates found,
			   uint64_t time_ns)
{
	struct blob *blob = found.before ?: found.after;

	if (found.before && found.after)
		return found.before == found.after ? blob : NULL;
	if (!blob || !blob_is_nmethod(blob))
		return blob;
	if (time_ns < cache->wary_until_ns)
		return NULL;
	if (found.after)
		return blob->seen.calm_from_ns <= time_ns ? blob : NULL;
	return sighting_outlasts_vm(cache->unloading, &blob->seen, time_ns) ? blob : NULL;
}

struct blob *code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time_ns,
			     bool is_sampled)
{
	struct blob_candidates found = find_known(cache, address, time_ns);
	uint64_t start = found.after ? 0 : find_start(cache, address);

	if (start && cache->bytes < CODE_CACHE_MOST_BYTES) {
		add_blob(cache, start, address);
		found = find_known(cache, address, time_ns);
		if (is_sampled && !found.after && vm_memory_is_readable(cache->memory))
			cache->wary_until_ns = clock_monotonic_ns() + WARY_NS;
	}

	struct blob *blob = choose(cache, found, time_ns);

	if (blob && is_sampled)
		blob->sampled_ns = time_ns;
	return blob;
}

void code_cache_check_some(struct code_cache *cache)
{
	vm_memory_catch_up(cache->memory, UINT64_MAX);
	for (size_t i = 0; i < MIN(cache->blobs.count, CHECKS_AT_ONCE); i++)
		look_again(cache, cache->blobs.items[cache->next_to_check++ % cache->blobs.count]);
}

void code_cache_clear(struct code_cache *cache)
{
	vector_for_each(blob, &cache->blobs)
		blob_free(*blob);
	id_map_for_each(entry, &cache->pages) {
		struct page *page = entry->pointer;

		vector_clear(&page->blobs);
		free(page);
	}
	vector_clear(&cache->blobs);
	id_map_clear(&cache->pages);
	cache->bytes = 0;
}

size_t blob_places_before(const struct blob *blob, uint64_t address)
{
	return bisect(i, blob->places.count,
		      blob->code_address + blob->places.items[i].offset < address);
}

const struct described_place *blob_place_at(const struct blob *blob, uint64_t address)
{
	size_t i = blob_places_before(blob, address);

	return i < blob->places.count &&
			       blob->code_address + blob->places.items[i].offset == address
		       ? &blob->places.items[i]
		       : NULL;
}
