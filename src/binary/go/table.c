#include "table.h"

#include "module.h"
#include "xperf/base/bisect.h"

enum {
	/* Indexes in the two arrays that follow a function's entry. */
	INLINED_CALLS_INDEX = 2,
	INLINE_TREE_INDEX = 3,

	DEEPEST_INLINING = 256,
	TREES_TO_CONFIRM_BASE = 16,
};

#define NO_TREE UINT64_MAX
#define CALLBACK_PREFIX "_cgoexp_"

struct go_table {
	const struct elf_file *file;
	struct go_module module;
	struct buffer parts[GO_PART_COUNT];
	bool data_base_sought, has_data_base;
	uint64_t data_base;
	VECTOR(struct source_frame) frames;
};

/* One step of a value that varies along a function's code. */
struct value_run {
	struct cursor encoded;
	int32_t value;
	uint64_t end; /* from the start of the function */
};

struct inlined_call {
	const char *name;
	uint32_t site; /* the offset of an instruction that has the call's own line */
};

bool elf_file_is_go(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab") ||
	       elf_file_section(file, ".note.go.buildid");
}

static struct cursor part_at(const struct go_table *table, enum go_part part, uint64_t offset)
{
	struct cursor bytes =
		cursor_over(table->parts[part].bytes, table->parts[part].size, table->file->order);

	cursor_bytes(&bytes, offset);
	return bytes;
}

/* NULL unless a string starts there. */
static const char *string_at(const struct go_table *table, enum go_part part, uint32_t offset)
{
	struct cursor bytes = part_at(table, part, offset ? offset - 1 : 0);

	if (offset && cursor_u8(&bytes))
		return NULL;

	const char *text = cursor_string(&bytes);

	return *text ? text : NULL;
}

/* Of each of the two fields in a row of the index. */
static unsigned field_size(const struct go_table *table)
{
	return table->module.version == GO_1_16 ? table->file->word_size : sizeof(uint32_t);
}

static uint64_t index_field(const struct go_table *table, uint64_t row, unsigned column)
{
	struct cursor field = part_at(table, GO_FUNCTIONS, (2 * row + column) * field_size(table));

	return field_size(table) == 8 ? cursor_u64(&field) : cursor_u32(&field);
}

static uint64_t start_of(const struct go_table *table, uint64_t row)
{
	return index_field(table, row, 0) +
	       (table->module.version == GO_1_16 ? 0 : table->module.text_vaddr);
}

struct go_table *go_table_new(const struct elf_file *file)
{
	struct go_module module;

	if ((file->sections.count && !elf_file_is_go(file)) || !go_module_find(file, &module))
		return NULL;

	struct go_table *table = xcalloc(1, sizeof(*table));

	table->file = file;
	table->module = module;
	for (unsigned i = 0; i < GO_PART_COUNT; i++) {
		bool has_pointers = i == GO_FUNCTIONS && module.version == GO_1_16;

		(has_pointers ? go_read_relocated : elf_file_read_at)(
			file, module.parts[i].vaddr, module.parts[i].size, &table->parts[i]);
	}
	if (module.function_count < table->parts[GO_FUNCTIONS].size / (2 * field_size(table)))
		return table;
	go_table_free(table);
	return NULL;
}

void go_table_free(struct go_table *table)
{
	if (!table)
		return;
	for (unsigned i = 0; i < GO_PART_COUNT; i++)
		buffer_clear(&table->parts[i]);
	vector_clear(&table->frames);
	free(table);
}

/* Offset 0 stands for no values. */
static struct value_run values_at(const struct go_table *table, uint32_t offset)
{
	return (struct value_run){ .encoded = part_at(table, GO_VALUES, offset ?: UINT64_MAX),
				   .value = -1 };
}

/* A run is the change in the value, with its sign in the lowest bit, and then a length. */
static bool next_run(const struct go_table *table, struct value_run *run)
{
	uint32_t change = (uint32_t)cursor_uleb(&run->encoded);

	if (!change && run->end)
		return false;

	uint32_t length = (uint32_t)cursor_uleb(&run->encoded);

	run->value = (int32_t)((uint32_t)run->value + (-(change & 1) ^ change >> 1));
	run->end += (uint64_t)length * table->module.instruction_unit;
	return !run->encoded.failed && (change || length);
}

static bool find_value(const struct go_table *table, uint32_t values, uint64_t within,
		       int32_t *value)
{
	for (struct value_run run = values_at(table, values); next_run(table, &run);) {
		if (within < run.end) {
			*value = run.value;
			return true;
		}
	}
	return false;
}

/* `entry` is at the array of the function's data. */
static uint64_t read_inline_tree(const struct go_table *table, struct cursor entry)
{
	unsigned word_size = table->file->word_size;

	if (table->module.version != GO_1_16) {
		cursor_array(&entry, INLINE_TREE_INDEX, sizeof(uint32_t));

		uint32_t offset = cursor_u32(&entry);

		return offset == UINT32_MAX || entry.failed ? NO_TREE : offset;
	}
	cursor_bytes(&entry, (entry.left - table->parts[GO_FUNCTIONS].size) % word_size);
	cursor_array(&entry, INLINE_TREE_INDEX, word_size);
	return elf_file_word(table->file, &entry) ?: NO_TREE;
}

static bool read_function(const struct go_table *table, uint32_t row, struct go_function *function)
{
	struct cursor entry = part_at(table, GO_FUNCTIONS, index_field(table, row, 1));
	uint64_t size = start_of(table, row + 1ULL) - start_of(table, row);

	*function = (struct go_function){ .vaddr = start_of(table, row), .inline_tree = NO_TREE };
	cursor_bytes(&entry, field_size(table));
	function->name = string_at(table, GO_NAMES, cursor_u32(&entry));
	cursor_array(&entry, 2, sizeof(uint32_t)); /* about arguments and deferred calls */
	function->frame_sizes = cursor_u32(&entry);
	function->files = cursor_u32(&entry);
	function->lines = cursor_u32(&entry);

	uint32_t value_count = cursor_u32(&entry);

	function->first_file = cursor_u32(&entry);
	if (table->module.version == GO_1_20)
		cursor_u32(&entry); /* its first line */
	cursor_u8(&entry);
	function->flags = cursor_u8(&entry);
	cursor_u8(&entry);

	uint8_t data_count = cursor_u8(&entry);
	struct cursor values = cursor_part(&entry, (uint64_t)value_count * sizeof(uint32_t));

	cursor_array(&values, INLINED_CALLS_INDEX, sizeof(uint32_t));
	function->inlined_calls = cursor_u32(&values);
	if (data_count > INLINE_TREE_INDEX)
		function->inline_tree = read_inline_tree(table, entry);

	/* The index gives only starts, and a linker may have put other code before the next one. */
	struct value_run run = values_at(table, function->frame_sizes);

	while (run.end < size && next_run(table, &run))
		continue;
	function->size = (uint32_t)(run.end ? MIN(run.end, size) : size);
	return function->name && !entry.failed && size <= UINT32_MAX;
}

bool go_table_find(const struct go_table *table, uint64_t vaddr, struct go_function *function)
{
	if (!table || vaddr < table->module.text_vaddr || vaddr >= table->module.text_end_vaddr)
		return false;

	size_t after = bisect(i, table->module.function_count, start_of(table, i) <= vaddr);

	return after && read_function(table, (uint32_t)after - 1, function) &&
	       vaddr - function->vaddr < function->size;
}

bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t vaddr, int32_t *bytes)
{
	return find_value(table, function->frame_sizes, vaddr - function->vaddr, bytes);
}

bool go_table_has_callbacks(const struct go_table *table)
{
	const struct buffer *names = &table->parts[GO_NAMES];

	return names->size &&
	       memmem(names->bytes, names->size, CALLBACK_PREFIX, strlen(CALLBACK_PREFIX));
}

static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      uint32_t index, struct inlined_call *call)
{
	bool is_short = table->module.version == GO_1_20;
	uint64_t size = is_short ? 16 : 20;
	scoped(buffer) bytes = { 0 };
	struct cursor row = elf_file_read_at(
		table->file, table->data_base + function->inline_tree + index * size, size, &bytes);

	cursor_bytes(&row, is_short ? 4 : 12);

	uint32_t name = cursor_u32(&row);

	call->name = string_at(table, GO_NAMES, name);
	call->site = cursor_u32(&row);
	return function->inline_tree != NO_TREE && !row.failed && name && call->name &&
	       call->site < function->size;
}

/* The first call in a tree is made by the function itself, so its site is not inlined code. */
static bool trees_fit_base(const struct go_table *table)
{
	unsigned confirmed = 0;

	for (uint32_t row = 0;
	     row < table->module.function_count && confirmed < TREES_TO_CONFIRM_BASE; row++) {
		struct go_function function;
		struct inlined_call call;
		int32_t index = -1;

		if (!read_function(table, row, &function) || function.inline_tree == NO_TREE)
			continue;
		if (!read_inlined_call(table, &function, 0, &call))
			return false;
		find_value(table, function.inlined_calls, call.site, &index);
		if (index >= 0)
			return false;
		confirmed++;
	}
	return true;
}

static bool find_data_base(struct go_table *table)
{
	if (table->data_base_sought)
		return table->has_data_base;
	table->data_base_sought = true;
	table->has_data_base = table->module.version == GO_1_16; /* which has addresses instead */
	for (unsigned i = 0; i < GO_DATA_BASE_CANDIDATES && !table->has_data_base; i++) {
		table->data_base = table->module.data_bases[i];
		table->has_data_base = trees_fit_base(table);
	}
	return table->has_data_base;
}

static void add_frame(struct go_table *table, const struct go_function *function, uint64_t within,
		      const char *name)
{
	struct source_frame frame = { .function = name, .own_name = name };
	int32_t file, line;

	if (find_value(table, function->files, within, &file) && file >= 0 &&
	    find_value(table, function->lines, within, &line) && line > 0) {
		struct cursor slot = part_at(table, GO_UNIT_FILES,
					     ((uint64_t)function->first_file + (uint32_t)file) * 4);
		uint32_t offset = cursor_u32(&slot);

		frame.file = slot.failed ? NULL : string_at(table, GO_FILE_NAMES, offset);
		frame.line = frame.file ? (uint32_t)line : 0;
	}
	vector_push(&table->frames, frame);
}

size_t go_table_source(struct go_table *table, uint64_t vaddr, const struct source_frame **frames)
{
	struct go_function function;
	int32_t index;

	*frames = NULL;
	if (!go_table_find(table, vaddr, &function))
		return 0;

	uint64_t within = vaddr - function.vaddr;

	table->frames.count = 0;
	while (find_value(table, function.inlined_calls, within, &index) && index >= 0) {
		struct inlined_call call;

		if (table->frames.count == DEEPEST_INLINING || !find_data_base(table) ||
		    !read_inlined_call(table, &function, (uint32_t)index, &call))
			return 0;
		add_frame(table, &function, within, call.name);
		within = call.site;
	}
	add_frame(table, &function, within, function.name);
	*frames = table->frames.items;
	return table->frames.count;
}
