#include "layout.h"

#include <stdio.h>

enum {
	MOST_ENTRIES = 8192, /* a table has about a thousand */
	MOST_STUBS = 512,
	LARGEST_OFFSET = 4096,
	NAME_BYTES = 64
};

const char *const vm_export_names[EXPORT_COUNT] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_FIELD_TYPE_NAME] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* The tables say where a field is, but not what it means, nor how a frame is laid out. So only
 * the versions that have been tried are read. */
enum {
	JDK_17 = 1,
	JDK_21 = 2,
	JDK_25 = 4,
	BEFORE_25 = JDK_17 | JDK_21,
	ALL = BEFORE_25 | JDK_25
};

#define AT(member) offsetof(struct vm_layout, member)

static const struct wanted {
	const char *type;
	const char *field; /* "" for the type's size */
	size_t member;
	unsigned versions;
} wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", AT(major_version), ALL },
	{ "CodeCache", "_heaps", AT(heaps), ALL },
	{ "AbstractInterpreter", "_code", AT(interpreter), ALL },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_return), ALL },
	{ "JVMFlag", "flags", AT(flags), ALL },
	{ "JVMFlag", "numFlags", AT(flag_count), ALL },
	{ "JVMFlag", "", AT(flag_size), ALL },
	{ "JVMFlag", "_name", AT(flag_name), ALL },
	{ "JVMFlag", "_addr", AT(flag_address), ALL },
	{ "PerfMemory", "_prologue", AT(counters), ALL },
	{ "PerfDataPrologue", "num_entries", AT(counter_count), ALL },
	{ "PerfDataPrologue", "entry_offset", AT(first_counter), ALL },
	{ "PerfDataEntry", "entry_length", AT(counter_size), ALL },
	{ "PerfDataEntry", "name_offset", AT(counter_name), ALL },
	{ "PerfDataEntry", "data_offset", AT(counter_value), ALL },
	{ "Universe", "_collectedHeap", AT(java_heap), ALL },
	{ "CollectedHeap", "_total_collections", AT(collections), ALL },
	{ "GrowableArrayBase", "_len", AT(array_length), ALL },
	{ "GrowableArray<int>", "_data", AT(array_items), ALL },
	{ "CodeHeap", "_memory", AT(heap_memory), ALL },
	{ "CodeHeap", "_segmap", AT(heap_map), ALL },
	{ "CodeHeap", "_log2_segment_size", AT(heap_shift), ALL },
	{ "VirtualSpace", "_low", AT(space_low), ALL },
	{ "VirtualSpace", "_high", AT(space_high), ALL },
	{ "HeapBlock::Header", "_used", AT(block_used), ALL },
	{ "HeapBlock", "", AT(block_size), ALL },
	{ "StubQueue", "_stub_buffer", AT(queue_buffer), ALL },
	{ "StubQueue", "_queue_end", AT(queue_end), ALL },
	{ "InterpreterCodelet", "_size", AT(codelet_size), ALL },
	{ "InterpreterCodelet", "_description", AT(codelet_description), ALL },

	{ "CodeBlob", "_name", AT(blob_name), ALL },
	{ "CodeBlob", "_size", AT(blob_size), ALL },
	{ "CodeBlob", "_frame_size", AT(blob_frame_size), ALL },
	{ "CodeBlob", "_code_begin", AT(blob_code), BEFORE_25 },
	{ "CodeBlob", "_code_offset", AT(blob_code), JDK_25 },
	{ "CodeBlob", "_code_end", AT(blob_code_end), BEFORE_25 },
	{ "CodeBlob", "_data_offset", AT(blob_code_end), JDK_25 },
	{ "CodeBlob", "_relocation_size", AT(blob_relocation_size), JDK_25 },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable), JDK_25 },
	{ "CodeBlob", "_mutable_data_size", AT(blob_mutable_size), JDK_25 },
	{ "CompiledMethod", "_method", AT(nmethod_method), BEFORE_25 },
	{ "nmethod", "_method", AT(nmethod_method), JDK_25 },
	{ "nmethod", "_compile_id", AT(nmethod_id), ALL },
	{ "nmethod", "_verified_entry_point", AT(nmethod_entry), BEFORE_25 },
	{ "nmethod", "_verified_entry_offset", AT(nmethod_entry), JDK_25 },
	{ "nmethod", "_stub_offset", AT(nmethod_stubs), ALL },
	{ "nmethod", "_orig_pc_offset", AT(nmethod_original_pc), ALL },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod_deopt), BEFORE_25 },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod_deopt), JDK_25 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod_handle_deopt), BEFORE_25 },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod_handle_deopt), JDK_25 },
	{ "nmethod", "_metadata_offset", AT(nmethod_metadata), BEFORE_25 },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes), BEFORE_25 },
	{ "nmethod", "_scopes_data_offset", AT(nmethod_scopes), JDK_25 },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod_places), ALL },
	{ "nmethod", "_dependencies_offset", AT(nmethod_places_end), BEFORE_25 },
	{ "nmethod", "_immutable_data", AT(nmethod_immutable), JDK_25 },
	{ "nmethod", "_immutable_data_size", AT(nmethod_immutable_size), JDK_25 },
	{ "PcDesc", "", AT(place_size), ALL },
	{ "PcDesc", "_pc_offset", AT(place_pc), ALL },
	{ "PcDesc", "_scope_decode_offset", AT(place_scope), ALL },

	{ "Method", "_constMethod", AT(method_const), ALL },
	{ "ConstMethod", "", AT(const_size), ALL },
	{ "ConstMethod", "_constants", AT(const_pool), ALL },
	{ "ConstMethod", "_constMethod_size", AT(const_words), ALL },
	{ "ConstMethod", "_flags", AT(const_flags), JDK_17 },
	{ "ConstMethod", "_flags._flags", AT(const_flags), JDK_21 | JDK_25 },
	{ "ConstMethod", "_code_size", AT(const_code_size), ALL },
	{ "ConstMethod", "_name_index", AT(const_name), ALL },
	{ "ConstMethod", "_signature_index", AT(const_signature), ALL },
	{ "ConstantPool", "", AT(pool_size), ALL },
	{ "ConstantPool", "_pool_holder", AT(pool_class), ALL },
	{ "ConstantPool", "_length", AT(pool_length), ALL },
	{ "ConstantPool", "_source_file_name_index", AT(pool_source_file), ALL },
	{ "Klass", "_name", AT(class_name), ALL },
	{ "Symbol", "_length", AT(symbol_length), ALL },
	{ "Symbol", "_body", AT(symbol_body), ALL },
};

struct reader {
	struct vm_layout *layout;
	struct vm_memory *memory;
	uint64_t exported[EXPORT_COUNT];
	uint64_t values[ARRAY_SIZE(wanted)];
	bool found[ARRAY_SIZE(wanted)];
};

static void offer(struct reader *reader, const char *type, const char *field, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (strcmp(wanted[i].type, type) == 0 && strcmp(wanted[i].field, field) == 0) {
			reader->values[i] = value;
			reader->found[i] = true;
		}
	}
}

/* False at the entry that ends a table. */
static bool read_name(struct reader *reader, uint64_t entry, enum vm_export column,
		      char name[NAME_BYTES])
{
	uint64_t text = vm_word(reader->memory, entry + reader->exported[column]);

	if (text)
		vm_text(reader->memory, text, name, NAME_BYTES);
	return text;
}

static void read_fields(struct reader *reader)
{
	const uint64_t *exported = reader->exported;
	struct vm_layout *layout = reader->layout;
	char type[NAME_BYTES], field[NAME_BYTES];

	for (uint64_t i = 0; i < MOST_ENTRIES; i++) {
		uint64_t entry = exported[EXPORT_FIELDS] + i * exported[EXPORT_FIELD_STRIDE];

		if (!read_name(reader, entry, EXPORT_FIELD_TYPE_NAME, type) ||
		    !read_name(reader, entry, EXPORT_FIELD_NAME, field))
			return;

		bool is_static = vm_int(reader->memory, entry + exported[EXPORT_FIELD_IS_STATIC]);
		enum vm_export column = is_static ? EXPORT_FIELD_ADDRESS : EXPORT_FIELD_OFFSET;
		uint64_t value = vm_word(reader->memory, entry + exported[column]);

		if (is_static || value < LARGEST_OFFSET)
			offer(reader, type, field, value);
		if (is_static && strcmp(type, "StubRoutines") == 0 && field[0] == '_' &&
		    layout->stubs.count < MOST_STUBS) {
			struct named_stub *stub =
				vector_push(&layout->stubs, { .variable = value });

			snprintf(stub->name, sizeof(stub->name), "%.47s", field + 1);
		}
	}
}

static void read_types(struct reader *reader)
{
	const uint64_t *exported = reader->exported;
	char type[NAME_BYTES];

	for (uint64_t i = 0; i < MOST_ENTRIES; i++) {
		uint64_t entry = exported[EXPORT_TYPES] + i * exported[EXPORT_TYPE_STRIDE];

		if (!read_name(reader, entry, EXPORT_TYPE_NAME, type))
			return;

		uint64_t size = vm_word(reader->memory, entry + exported[EXPORT_TYPE_SIZE]);

		if (size && size < LARGEST_OFFSET)
			offer(reader, type, "", size);
	}
}

static bool is_flag_set(const struct vm_layout *layout, struct vm_memory *memory, const char *flag)
{
	uint64_t flags = vm_word(memory, layout->flags);
	uint64_t count = vm_word(memory, layout->flag_count);
	char name[NAME_BYTES];

	for (uint64_t i = 0; i < MIN(count, MOST_ENTRIES); i++) {
		uint64_t entry = flags + i * layout->flag_size;

		vm_text(memory, vm_word(memory, entry + layout->flag_name), name, sizeof(name));
		if (strcmp(name, flag) == 0)
			return vm_number(memory, vm_word(memory, entry + layout->flag_address), 1);
	}
	return false;
}

bool vm_layout_read(struct vm_layout *layout, struct vm_memory *memory,
		    const uint64_t exports[EXPORT_COUNT])
{
	struct reader reader = { .layout = layout, .memory = memory };

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		reader.exported[i] = vm_word(memory, exports[i]);
	read_fields(&reader);
	read_types(&reader);
	/* The version is the first thing that is wanted. */
	layout->version = vm_int(memory, reader.values[0]);

	unsigned version = layout->version == 17   ? JDK_17
			   : layout->version == 21 ? JDK_21
			   : layout->version == 25 ? JDK_25
						   : 0;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!(wanted[i].versions & version))
			continue;
		if (!reader.found[i])
			return false;
		memcpy((char *)layout + wanted[i].member, &reader.values[i], sizeof(uint64_t));
	}
	layout->describes_all_code = version && is_flag_set(layout, memory, "DebugNonSafepoints");
	return version;
}

void vm_layout_clear(struct vm_layout *layout)
{
	vector_clear(&layout->stubs);
}

/* Each byte adds six bits' worth, and one below 192 is the last. After JDK 17 no byte is zero. */
uint32_t vm_compressed_number(const struct vm_layout *layout, struct cursor *stream)
{
	uint32_t excluded = layout->version > 17;
	uint32_t sum = 0;

	for (unsigned i = 0; i < 5; i++) {
		uint32_t byte = cursor_u8(stream);

		sum += (byte - excluded) << (6 * i);
		if (byte < 192)
			break;
	}
	return sum;
}
