/* Where a HotSpot VM keeps things, from the tables that it exports for debuggers. */
#pragma once

#include "memory.h"
#include "xperf/base/vector.h"

/* The variables of libjvm.so that describe those tables. */
enum vm_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_TYPE_NAME,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_IS_STATIC,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_COUNT
};

extern const char *const vm_export_names[EXPORT_COUNT];

/* A routine such as jbyte_arraycopy, of which the tables give only the start. */
struct named_stub {
	uint64_t variable; /* that holds its address */
	uint64_t address; /* 0 until it has been generated and read */
	char name[48];
};

/* Each number is a field's offset, a static field's address or a type's size. */
struct vm_layout {
	int version; /* the JDK's, such as 17 */
	bool describes_all_code; /* -XX:+DebugNonSafepoints; else only calls and safepoints */
	VECTOR(struct named_stub) stubs;

	uint64_t major_version, heaps, interpreter, call_stub_return;
	uint64_t flags, flag_count, flag_size, flag_name, flag_address;
	uint64_t counters, counter_count, first_counter, counter_size, counter_name, counter_value;
	uint64_t java_heap, collections;
	uint64_t array_length, array_items;
	uint64_t heap_memory, heap_map, heap_shift, space_low, space_high, block_used, block_size;
	uint64_t queue_buffer, queue_end, codelet_size, codelet_description;

	uint64_t blob_name, blob_size, blob_frame_size, blob_code, blob_code_end;
	uint64_t blob_relocation_size, blob_mutable, blob_mutable_size;
	uint64_t nmethod_method, nmethod_id, nmethod_entry, nmethod_stubs, nmethod_original_pc;
	uint64_t nmethod_deopt, nmethod_handle_deopt, nmethod_metadata, nmethod_scopes;
	uint64_t nmethod_places, nmethod_places_end, nmethod_immutable, nmethod_immutable_size;
	uint64_t place_size, place_pc, place_scope;

	uint64_t method_const, const_size, const_pool, const_words, const_flags, const_code_size;
	uint64_t const_name, const_signature;
	uint64_t pool_size, pool_class, pool_length, pool_source_file;
	uint64_t class_name, symbol_length, symbol_body;
};

/* From this version, a blob has offsets in place of addresses, and keeps its tables elsewhere. */
#define SPLIT_BLOBS_VERSION 25

/* Fills in a zeroed layout from the addresses of the exports. False unless this is a version that
 * is known, with every field that is needed. */
bool vm_layout_read(struct vm_layout *layout, struct vm_memory *memory,
		    const uint64_t exports[EXPORT_COUNT]);
void vm_layout_clear(struct vm_layout *layout);

/* Steps over a number in the VM's compressed form, UNSIGNED5. */
uint32_t vm_compressed_number(const struct vm_layout *layout, struct cursor *stream);
