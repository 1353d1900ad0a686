#include "xperf/collect/runtime/jit_lines.h"

#include <string.h>

#include "xperf/base/text.h"
#include "xperf/binary/script_names.h"

#define RECORD_PADDING 8

/* V8 adds the size of the ELF header that perf puts before the code. */
#define V8_ADDRESS_BIAS 0x40
/* V8 frees some file names before it writes them, which spoils their first bytes. */
#define V8_SPOILT_BYTES 16

struct line_reader {
	struct cursor rest;
	const char *own_file; /* as in a V8 function's name, or NULL */
};

void jit_lines_clear(struct jit_lines *lines)
{
	vector_clear(&lines->ranges);
	string_pool_clear(&lines->files);
}

static bool is_own_file(const struct line_reader *reader)
{
	size_t size = reader->own_file ? strlen(reader->own_file) + 1 : 0;

	return size > V8_SPOILT_BYTES + 1 && size <= reader->rest.left &&
	       memcmp(reader->rest.next + V8_SPOILT_BYTES, reader->own_file + V8_SPOILT_BYTES,
		      size - V8_SPOILT_BYTES) == 0;
}

static bool is_printable(const char *text)
{
	autofree char *valid = text_valid_utf8(text);

	for (const char *next = text; *next; next++)
		if ((unsigned char)*next < ' ')
			return false;
	return strcmp(valid, text) == 0;
}

/* NULL if it is damaged. */
static const char *read_file(struct line_reader *reader, const char *previous)
{
	struct cursor after = reader->rest;
	const char *file = cursor_string(&after);

	if (after.failed)
		return NULL;
	if (is_own_file(reader) &&
	    (strlen(file) != strlen(reader->own_file) || !is_printable(file))) {
		cursor_bytes(&reader->rest, strlen(reader->own_file) + 1);
		return reader->own_file;
	}
	reader->rest = after;
	if (strcmp(file, "\xff") == 0) /* the format's ditto mark */
		return previous;
	if (text_starts_with(file, "file:///"))
		file += strlen("file://");
	return is_printable(file) ? file : NULL;
}

static bool read_entries(struct line_reader *reader, uint64_t bias, uint64_t size,
			 struct jit_lines *lines)
{
	uint64_t start = cursor_u64(&reader->rest) + bias;
	const char *file = NULL;

	for (uint64_t count = cursor_u64(&reader->rest); count; count--) {
		uint64_t offset = cursor_u64(&reader->rest) - start;
		uint32_t line = cursor_u32(&reader->rest);

		cursor_u32(&reader->rest); /* the column */
		file = read_file(reader, file);
		if (!file || offset > size)
			return false;
		if (lines->ranges.count) {
			struct jit_line *last = &lines->ranges.items[lines->ranges.count - 1];

			if (offset < last->offset)
				return false;
			last->size = offset - last->offset;
		}
		vector_push(&lines->ranges,
			    (struct jit_line){ offset, size - offset, line,
					       string_pool_keep(&lines->files, file) });
	}
	return !reader->rest.failed && reader->rest.left < RECORD_PADDING;
}

void jit_lines_read(const struct jit_function *function, struct jit_lines *lines)
{
	bool is_v8 = script_name_is_v8(function->name);
	scoped(script_name) name = { 0 };
	scoped(buffer) record = { 0 };

	/* For its lower tiers, V8 gives offsets in the bytecode as if they were in the code. */
	if (is_v8 && !script_name_is_optimized(function->name))
		return;
	if (is_v8)
		script_name_parse(function->name, &name);

	struct line_reader reader = { jit_symbols_read(function, JIT_LINES, &record), name.file };

	if (!read_entries(&reader, is_v8 ? V8_ADDRESS_BIAS : 0, function->size, lines))
		lines->ranges.count = 0;
}
