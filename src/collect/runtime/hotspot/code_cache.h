/* Copies of the blobs in a VM's code cache, with when each was seen there. The VM frees code and
 * reuses its place, and samples are looked at a little after they were taken. */
#pragma once

#include "sightings.h"
#include "xperf/base/id_map.h"

enum blob_kind {
	BLOB_STUB,
	BLOB_DISPATCH, /* it passes a call on, and never touches the stack */
	BLOB_ADAPTER, /* it passes a call on, and may move the arguments */
	BLOB_INTERPRETER,
	BLOB_COMPILED, /* an nmethod */
	BLOB_NATIVE_WRAPPER, /* the nmethod that calls a native method */
};

/* A PcDesc: the compiler's note of which methods are active just before an address. */
struct described_place {
	uint32_t offset; /* in the code */
	uint32_t scope; /* the offset of the innermost in `scopes` */
};

struct blob {
	enum blob_kind kind;
	char name[64];
	uint64_t address;
	uint64_t identity;
	struct sighting seen;
	uint64_t sampled_ns; /* when a thread was last interrupted in it */
	uint64_t code_address;
	struct cursor code;
	uint32_t frame_bytes; /* with the return address; 0 if it has no fixed size */
	VECTOR(uint8_t *) copies; /* that the cursors borrow */

	/* Of an nmethod. */
	uint64_t method;
	uint64_t entry; /* past the check of the receiver's class */
	uint64_t stubs; /* the address at which the method's own code ends */
	uint64_t deopt_handlers[2];
	int32_t original_pc_offset; /* where a deoptimised frame keeps its return address */
	VECTOR(struct described_place) places; /* in order */
	struct cursor scopes;
	struct cursor metadata;
	struct id_map methods; /* those that have been looked up, by their address */
};

/* No more is copied until the cache is cleared, however much one stack refers to. */
#define CODE_CACHE_MOST_BYTES (128 * MIB)

/* Set the first three members, and zero the rest. */
struct code_cache {
	const struct vm_layout *layout;
	struct vm_memory *memory;
	struct unloading *unloading;
	VECTOR(struct blob *) blobs;
	struct id_map pages;
	size_t next_to_check;
	uint64_t wary_until_ns; /* the VM has been seen to free code just after it ran */
	size_t bytes;
};

/* The blob that held the address at that time; NULL if none did, or if it may have been another.
 * `is_sampled` if a thread is known to have been there. It lasts until the cache is cleared. */
struct blob *code_cache_find(struct code_cache *cache, uint64_t address, uint64_t time_ns,
			     bool is_sampled);
/* Looks whether some of the blobs are still there, so that those long gone cast no doubt on their
 * successors. */
void code_cache_check_some(struct code_cache *cache);
void code_cache_clear(struct code_cache *cache);

static inline bool blob_is_nmethod(const struct blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
}

static inline bool blob_holds(const struct blob *blob, uint64_t address)
{
	return address - blob->code_address < blob->code.left;
}

static inline struct cursor blob_code_at(const struct blob *blob, uint64_t address)
{
	return cursor_from(blob->code, address - blob->code_address);
}

/* How many of its places lie before the address. */
size_t blob_places_before(const struct blob *blob, uint64_t address);
/* NULL unless one is at just that address. */
const struct described_place *blob_place_at(const struct blob *blob, uint64_t address);
