#include "code.h"

#include "xperf/base/cursor.h"
#include "xperf/base/id_map.h"

enum {
	SMALLEST_PAGE = 4096,
	CODE_BYTES = 208, /* the longest header of a code object */
	GLANCE_BYTES = 256, /* most strings and line tables are whole in so many */
	LONGEST_STRING = 4096,
	INSTRUCTION_BYTES = 2,
	/* For one stack. */
	MOST_READ_BYTES = 4 * MIB,
	MOST_SCANNED_BYTES = 8 * MIB,
};

/* The forms of an entry in a line table; see Objects/locations.md in CPython. */
enum {
	FORM_SAME_LINE = 10, /* the next two are for the following lines */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
	STARTS_ENTRY = 0x80,
};

/* A string or a line table. */
struct object {
	uint64_t address;
	bool is_string;
	size_t size; /* of what has been read */
	uint8_t *whole; /* NULL if the glance was enough */
	size_t data, length, width; /* of its items */
	uint32_t text; /* a string's offset in the stack's text */
	uint8_t glance[GLANCE_BYTES];
};

struct code {
	uint64_t address;
	size_t name, file, lines; /* among the objects */
	uint8_t header[CODE_BYTES];
};

struct reading {
	const struct python_layout *layout;
	const struct python_memory *memory;
	VECTOR(struct code) codes;
	VECTOR(struct object) objects;
	struct id_map code_rows, object_rows; /* by address; one more than the index */
	VECTOR(struct memory_piece) pieces;
	size_t scanned_bytes;
};

static void reading_clear(struct reading *reading)
{
	vector_for_each(object, &reading->objects)
		free(object->whole);
	vector_clear(&reading->codes);
	vector_clear(&reading->objects);
	vector_clear(&reading->pieces);
	id_map_clear(&reading->code_rows);
	id_map_clear(&reading->object_rows);
}

static bool read_pieces(struct reading *reading)
{
	size_t count = reading->pieces.count;

	reading->pieces.count = 0;
	return !count ||
	       reading->memory->read(reading->memory->context, reading->pieces.items, count);
}

static bool read_codes(struct reading *reading, const struct raw_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct id_entry *row = id_map_put(&reading->code_rows, frames[i].code);

		if (row->number)
			continue;
		vector_push(&reading->codes, { .address = frames[i].code });
		row->number = reading->codes.count;
	}
	vector_for_each(code, &reading->codes)
		vector_push(&reading->pieces,
			    { code->address, reading->layout->code_instructions, code->header });
	return read_pieces(reading);
}

static size_t want_object(struct reading *reading, uint64_t address, bool is_string)
{
	struct id_entry *row = id_map_put(&reading->object_rows, address << 1 | is_string);

	if (!row->number) {
		vector_push(&reading->objects, { .address = address, .is_string = is_string });
		row->number = reading->objects.count;
	}
	return row->number - 1;
}

/* An object's size is in its header. To save a call, more than that is read, but not past the end
 * of the page, since the next may not be mapped. */
static bool glance_at_objects(struct reading *reading)
{
	const struct python_layout *layout = reading->layout;

	vector_for_each(code, &reading->codes) {
		code->name =
			want_object(reading, python_word(code->header, layout->code_name), true);
		code->file =
			want_object(reading, python_word(code->header, layout->code_file), true);
		code->lines =
			want_object(reading, python_word(code->header, layout->code_lines), false);
	}
	vector_for_each(object, &reading->objects) {
		size_t in_page = SMALLEST_PAGE - object->address % SMALLEST_PAGE;
		size_t header = object->is_string ? layout->ascii_data : PYTHON_BYTES_DATA;

		object->size = MAX(header, MIN(in_page, GLANCE_BYTES));
		vector_push(&reading->pieces, { object->address, object->size, object->glance });
	}
	return read_pieces(reading);
}

static bool measure(const struct python_layout *layout, struct object *object)
{
	uint64_t length = python_word(object->glance, PYTHON_OBJECT_LENGTH);
	uint8_t state = object->glance[PYTHON_STRING_STATE];

	if (!object->is_string) {
		object->data = PYTHON_BYTES_DATA;
		object->width = 1;
		object->length = (size_t)length;
		return length <= MOST_READ_BYTES;
	}
	object->data = state & PYTHON_IS_ASCII ? layout->ascii_data : layout->unicode_data;
	object->width = state >> PYTHON_WIDTH_SHIFT & 7;
	object->length = (size_t)MIN(length, LONGEST_STRING);
	return state & PYTHON_IS_COMPACT &&
	       (object->width == 1 || object->width == 2 || object->width == 4);
}

static bool read_long_objects(struct reading *reading)
{
	size_t total = 0;

	vector_for_each(object, &reading->objects) {
		if (!measure(reading->layout, object))
			return false;

		size_t size = object->data + object->length * object->width;

		if (size <= object->size)
			continue;
		total += size;
		if (total > MOST_READ_BYTES)
			return false;
		object->size = size;
		object->whole = xmalloc(size);
		vector_push(&reading->pieces, { object->address, size, object->whole });
	}
	return read_pieces(reading);
}

static struct cursor items_of(const struct object *object)
{
	return cursor_over((object->whole ?: object->glance) + object->data,
			   object->length * object->width, ORDER_LITTLE);
}

static void put_character(struct buffer *text, uint32_t character)
{
	static const uint8_t first_bytes[] = { 0, 0xc0, 0xe0, 0xf0 };

	/* This is how Python keeps the bytes of a file's name that are not UTF-8. */
	if (character >= 0xdc80 && character <= 0xdcff) {
		buffer_put_u8(text, (uint8_t)character);
		return;
	}
	if (!character || character > 0x10ffff)
		character = 0xfffd;

	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_put_u8(text, (uint8_t)(first_bytes[more] | character >> 6 * more));
	while (more--)
		buffer_put_u8(text, 0x80 | (character >> 6 * more & 0x3f));
}

static void put_string(struct buffer *text, struct object *string)
{
	struct cursor rest = items_of(string);

	string->text = (uint32_t)text->size;
	if (string->glance[PYTHON_STRING_STATE] & PYTHON_IS_ASCII)
		buffer_put(text, rest.next, rest.left);
	else
		while (rest.left)
			put_character(text, string->width == 1	 ? cursor_u8(&rest)
					    : string->width == 2 ? cursor_u16(&rest)
								 : cursor_u32(&rest));
	buffer_put_u8(text, 0);
}

/* Six bits to a byte, the lowest first; the lowest of all is the sign. */
static uint32_t read_line_step(struct cursor *table)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(table);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Of the instruction with this index; 0 if it has none. */
static uint32_t find_line(struct cursor *table, uint32_t line, uint64_t index)
{
	for (uint64_t covered = 0; table->left;) {
		uint8_t first = cursor_u8(table);
		unsigned form = first >> 3 & 0xf;

		if (!(first & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_line_step(table);
		else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
			line += form - FORM_SAME_LINE;
		covered += (first & 7U) + 1;
		if (index < covered)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

static bool add_frame(struct reading *reading, const struct raw_frame *frame,
		      struct python_stack *stack)
{
	const struct python_layout *layout = reading->layout;
	const struct object *objects = reading->objects.items;
	const struct code *code =
		&reading->codes.items[id_map_find(&reading->code_rows, frame->code)->number - 1];
	uint32_t first_line = (uint32_t)python_word(code->header, layout->code_first_line);
	uint32_t first_traceable =
		(uint32_t)python_word(code->header, layout->code_first_traceable);
	/* Counted from 1, since before 3.13 a new frame points just before its first. */
	uint64_t number = (frame->instruction + INSTRUCTION_BYTES - code->address -
			   layout->code_instructions) /
			  INSTRUCTION_BYTES;
	struct cursor table = items_of(&objects[code->lines]);

	if (number > python_word(code->header, PYTHON_OBJECT_LENGTH) ||
	    reading->scanned_bytes > MOST_SCANNED_BYTES)
		return false;
	if (number <= first_traceable && !frame->is_in_generator)
		return true;
	vector_push(&stack->frames,
		    { .anchor = frame->anchor,
		      .name = objects[code->name].text,
		      .file = objects[code->file].text,
		      .first_line = first_line,
		      .line = number ? find_line(&table, first_line, number - 1) : 0 });
	reading->scanned_bytes += objects[code->lines].length - table.left;
	return true;
}

bool python_code_describe(const struct python_layout *layout, const struct python_memory *memory,
			  const struct raw_frame *frames, size_t count, struct python_stack *stack)
{
	scoped(reading) reading = { .layout = layout, .memory = memory };

	if (!read_codes(&reading, frames, count) || !glance_at_objects(&reading) ||
	    !read_long_objects(&reading))
		return false;
	vector_for_each(object, &reading.objects)
		if (object->is_string)
			put_string(&stack->text, object);
	for (size_t i = 0; i < count; i++)
		if (!add_frame(&reading, &frames[i], stack))
			return false;
	return true;
}
