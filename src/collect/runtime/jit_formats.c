#include "jit_formats.h"

#include <ctype.h>

#define DUMP_MAGIC 0x4A695444
#define DUMP_HEADER_SIZE 40
#define DUMP_CPU_CLOCK 1 /* a flag: times are from a counter in the CPU */
#define RECORD_HEADER_SIZE 16
#define LOAD_NAME_OFFSET (RECORD_HEADER_SIZE + 40)
#define RECORD_LOAD 0
#define RECORD_MOVE 1
#define RECORD_LINES 2
#define RECORD_UNWIND 4

static void complain(struct jit_parser *parser, const char *fault)
{
	if (!parser->fault)
		parser->fault = fault;
}

static bool skip_blanks(struct cursor *line)
{
	size_t before = line->left;

	while (line->left && isblank(*line->next))
		cursor_u8(line);
	return line->left < before;
}

/* A number, and the blanks that must follow it. */
static bool read_hex_field(struct cursor *line, uint64_t *value)
{
	if (line->left > 2 && line->next[0] == '0' && (line->next[1] | 0x20) == 'x')
		cursor_bytes(line, 2);

	size_t before = line->left;

	for (*value = 0; line->left && isxdigit(*line->next) && !(*value >> 60);) {
		uint8_t digit = cursor_u8(line);

		*value = *value << 4 |
			 (uint64_t)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
	}
	return line->left < before && (skip_blanks(line) || !line->left);
}

static void parse_line(struct jit_parser *parser, struct cursor line, struct jit_table *table)
{
	uint64_t start;
	uint64_t size;

	skip_blanks(&line);
	while (line.left && isspace(line.next[line.left - 1]))
		line.left--;
	if (!line.left)
		return;
	if (read_hex_field(&line, &start) && read_hex_field(&line, &size))
		jit_table_add(table, start, size, 0, (const char *)line.next, line.left);
	else
		complain(parser, "lines that are not 'START SIZE NAME' in hex were ignored");
}

/* A CRLF then makes an empty line, which does no harm. */
static const uint8_t *find_line_end(struct cursor text)
{
	for (const uint8_t *next; (next = cursor_bytes(&text, 1));)
		if (*next == '\n' || *next == '\r')
			return next;
	return NULL;
}

uint64_t jit_parse_map(struct jit_parser *parser, struct cursor piece, struct jit_table *table)
{
	size_t size = piece.left;

	while (piece.left) {
		const uint8_t *newline = find_line_end(piece);

		if (!newline && piece.left < JIT_PIECE_SIZE)
			break;

		struct cursor line = cursor_part(
			&piece, newline ? (size_t)(newline + 1 - piece.next) : piece.left);

		if (!parser->in_long_line)
			parse_line(parser, line, table);
		parser->in_long_line = !newline;
	}
	return size - piece.left;
}

static uint64_t parse_header(struct jit_parser *parser, struct cursor header)
{
	if (header.left < DUMP_HEADER_SIZE)
		return 0;

	uint32_t magic = cursor_u32(&header);

	if (magic != DUMP_MAGIC)
		header.order = header.order == ORDER_BIG ? ORDER_LITTLE : ORDER_BIG;
	cursor_u32(&header); /* version */

	uint32_t size = cursor_u32(&header);

	if ((magic != DUMP_MAGIC && magic != __builtin_bswap32(DUMP_MAGIC)) ||
	    size < DUMP_HEADER_SIZE) {
		complain(parser, "it is not a jitdump file");
		return 0;
	}
	cursor_bytes(&header, 20); /* machine, padding, process and time */
	parser->has_times = !(cursor_u64(&header) & DUMP_CPU_CLOCK);
	parser->order = header.order;
	parser->header_seen = true;
	if (!parser->has_times)
		complain(parser, "its times are from a CPU counter, so the latest code at an "
				 "address names all its samples");
	return size;
}

/* The name and the code are the last `rest_size` bytes of a record that ends at `end`. */
static void add_details(struct jit_parser *parser, struct jit_load *load, uint64_t end,
			uint64_t rest_size, struct jit_table *table)
{
	struct jit_details *details = &parser->details;

	if (load && !load->details) {
		uint64_t name_size = strlen((const char *)table->names.bytes + load->name) + 1;

		if (name_size <= JIT_LONGEST_NAME && name_size + load->size <= rest_size) {
			details->positions[JIT_CODE] = end - rest_size + name_size;
			details->sizes[JIT_CODE] = load->size;
		}
		vector_push(&table->details, *details);
		load->details = (uint32_t)table->details.count;
	}
	*details = (struct jit_details){ .file = details->file };
}

/* `position` is that of the record in its file. */
static void parse_record(struct jit_parser *parser, struct cursor record, uint64_t position,
			 struct jit_table *table)
{
	uint32_t type = cursor_u32(&record);
	uint32_t record_size = cursor_u32(&record);

	/* These come before the load that they describe. */
	if (type == RECORD_LINES || type == RECORD_UNWIND) {
		enum jit_part part = type == RECORD_LINES ? JIT_LINES : JIT_UNWIND;

		parser->details.positions[part] = position + RECORD_HEADER_SIZE;
		parser->details.sizes[part] = record_size - RECORD_HEADER_SIZE;
	}
	if (type != RECORD_LOAD && type != RECORD_MOVE)
		return;

	uint64_t stamp = cursor_u64(&record);
	uint64_t time_ns = parser->has_times ? stamp : 0;

	cursor_bytes(&record, 16); /* process, thread, and the address once more */

	uint64_t address = cursor_u64(&record);
	uint64_t new_address = type == RECORD_MOVE ? cursor_u64(&record) : 0;
	uint64_t size = cursor_u64(&record);

	cursor_u64(&record); /* the runtime's number for the code */
	if (record.failed)
		complain(parser, "records that are too short were ignored");
	else if (type == RECORD_MOVE)
		jit_table_move(table, address, new_address, size, time_ns);
	else
		add_details(parser,
			    jit_table_add(table, address, size, time_ns, (const char *)record.next,
					  record.left),
			    position + record_size, record_size - LOAD_NAME_OFFSET, table);
}

/* Whether all that matters of a record is there, though its code may not be. */
static bool is_readable(struct cursor record, uint32_t size)
{
	if (record.left == size || record.left >= LOAD_NAME_OFFSET + JIT_LONGEST_NAME)
		return true;
	return cursor_u32(&record) == RECORD_LOAD &&
	       cursor_bytes(&record, LOAD_NAME_OFFSET - sizeof(uint32_t)) &&
	       memchr(record.next, 0, record.left);
}

uint64_t jit_parse_dump(struct jit_parser *parser, struct cursor piece, struct jit_table *table)
{
	uint64_t used = 0;

	if (!parser->header_seen)
		return parse_header(parser, piece);
	piece.order = parser->order;
	while (piece.left >= RECORD_HEADER_SIZE) {
		struct cursor header = piece;
		uint32_t type = cursor_u32(&header);
		uint32_t size = cursor_u32(&header);

		if (size < RECORD_HEADER_SIZE) {
			if (size || type) /* zeros are space that is still to be written */
				complain(parser, "it is damaged, so its later code has no names");
			break;
		}

		struct cursor record = cursor_part(&piece, MIN(size, piece.left));

		if (!is_readable(record, size))
			break;
		parse_record(parser, record, parser->position + used, table);
		used += size;
	}
	return used;
}
