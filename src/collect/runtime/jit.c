/* Follows a process's JIT files as they grow or are rewritten. */
#include "xperf/collect/runtime/jit.h"

#include <errno.h>
#include <unistd.h>

#include "jit_formats.h"
#include "xperf/base/file.h"

#define LARGEST_MAP_GIB 1
#define LARGEST_DUMP_GIB 16 /* it holds the code too, most of which is stepped over */
#define LARGEST_PART (16 * MIB)
#define MOST_FILES 16
#define FINGERPRINT_SIZE (4 * KIB)

struct jit_file {
	int fd;
	char *path;
	enum jit_format format;
	struct jit_parser parser;
	struct stat status; /* as at the last reading */
	uint64_t fingerprint;
	bool is_new;
};

struct jit_symbols {
	VECTOR(struct jit_file) files;
	struct jit_table table;
	uint32_t serials; /* a file gets a new number whenever it is read from the start */
	bool too_many_files;
};

struct jit_symbols *jit_symbols_new(void)
{
	return xcalloc(1, sizeof(struct jit_symbols));
}

static void close_file(struct jit_file *file)
{
	close(file->fd);
	free(file->path);
}

void jit_symbols_free(struct jit_symbols *jit)
{
	if (!jit)
		return;
	vector_for_each(file, &jit->files)
		close_file(file);
	vector_clear(&jit->files);
	jit_table_clear(&jit->table);
	free(jit);
}

void jit_symbols_add_file(struct jit_symbols *jit, int fd, enum jit_format format, const char *path)
{
	autoclose int owned_fd = fd;
	struct jit_file *place = NULL;
	struct stat status = { 0 };

	fstat(fd, &status); /* a failure shows at the next update */
	vector_for_each(file, &jit->files) {
		if (file_is_same(&file->status, &status))
			return;
		if (strcmp(file->path, path) == 0)
			place = file;
	}
	if (!place && jit->files.count == MOST_FILES) {
		jit->too_many_files = true;
		return;
	}
	if (place)
		close_file(place);
	else
		place = vector_push(&jit->files, { 0 });
	*place = (struct jit_file){
		.fd = take_fd(&owned_fd),
		.path = xstrdup(path),
		.format = format,
		.parser.details.file = ++jit->serials,
		.status = status,
		.is_new = true,
	};
}

/* Replaces the contents of `piece`. It is shorter than `size` where the file ends. */
static bool read_piece(const struct jit_file *file, uint64_t offset, size_t size,
		       struct buffer *piece)
{
	piece->size = 0;

	uint8_t *bytes = buffer_extend(piece, size);
	ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, bytes, size, (off_t)offset));

	piece->size = got > 0 ? (size_t)got : 0;
	return got >= 0;
}

/* Of the first and last bytes that were parsed: if they differ, the file was written anew. */
static uint64_t fingerprint(const struct jit_file *file)
{
	uint64_t end = MIN(file->parser.position, (uint64_t)file->status.st_size);
	size_t size = MIN(end, FINGERPRINT_SIZE);
	scoped(buffer) piece = { 0 };

	read_piece(file, 0, size, &piece);

	uint64_t hash = hash_mix(0, hash_bytes(piece.bytes, piece.size));

	read_piece(file, end - size, size, &piece);
	return hash_mix(hash, hash_bytes(piece.bytes, piece.size));
}

/* Stops at the size last seen, so a runtime that writes without pause cannot hold us here. */
static bool parse_rest(struct jit_file *file, bool finished, struct jit_table *table)
{
	uint64_t size = (uint64_t)file->status.st_size;
	scoped(buffer) piece = { 0 };

	for (uint64_t used = 1; used && file->parser.position < size && !table->full;) {
		if (!read_piece(file, file->parser.position,
				MIN(size - file->parser.position, JIT_PIECE_SIZE), &piece))
			return false;

		size_t got = piece.size;

		if (file->format == JIT_DUMP) {
			used = jit_parse_dump(&file->parser,
					      cursor_over(piece.bytes, got, ORDER_HOST), table);
		} else {
			if (finished && got < JIT_PIECE_SIZE)
				buffer_put_u8(&piece, '\n');
			used = jit_parse_map(&file->parser,
					     cursor_over(piece.bytes, piece.size, ORDER_HOST),
					     table);
			used = MIN(used, got);
		}
		file->parser.position += used;
	}
	return true;
}

static struct error *update_file(struct jit_symbols *jit, struct jit_file *file, bool finished)
{
	unsigned int largest_gib = file->format == JIT_DUMP ? LARGEST_DUMP_GIB : LARGEST_MAP_GIB;
	struct stat now;

	if (fstat(file->fd, &now) != 0)
		return error_from_errno(errno, "cannot read %s", file->path);
	if ((uint64_t)now.st_size > (uint64_t)largest_gib << 30)
		return error_set_cause(error_new("cannot read %s", file->path),
				       "it is larger than %u GiB", largest_gib);

	bool grew = now.st_size > file->status.st_size;
	bool touched = file_was_touched(&file->status, &now);

	if (!touched && !file->is_new && !finished)
		return NULL;
	/* A map that was written to and has not grown may differ anywhere. */
	if ((touched && !grew && file->format == JIT_PERF_MAP) ||
	    fingerprint(file) != file->fingerprint)
		file->parser = (struct jit_parser){ .details.file = ++jit->serials };
	file->status = now;
	file->is_new = false;
	if (!parse_rest(file, finished, &jit->table))
		return error_from_errno(errno, "cannot read %s", file->path);
	file->fingerprint = fingerprint(file);
	return NULL;
}

bool jit_symbols_update(struct jit_symbols *jit, bool finished, struct string_list *notes)
{
	uint32_t before = jit->table.additions;

	vector_for_each(file, &jit->files) {
		note_error(notes, update_file(jit, file, finished));
		if (file->parser.fault)
			note_add(notes, "%s: %s", file->path, file->parser.fault);
	}
	if (jit->too_many_files)
		note_add(notes, "a process has more than %d JIT files; the rest were ignored",
			 MOST_FILES);
	if (jit->table.full)
		note_add(
			notes,
			"%s has more than %d functions or %zu MiB of names; later ones are missing",
			jit->files.items[0].path, JIT_MOST_LOADS, JIT_MOST_NAME_BYTES / MIB);
	return jit->table.additions != before;
}

bool jit_symbols_find(const struct jit_symbols *jit, uint64_t address, uint64_t time_ns,
		      struct jit_function *function)
{
	struct jit_search search = { address, time_ns, UINT32_MAX, false };
	bool found = jit_table_find(&jit->table, search, function);

	function->source = jit;
	return found;
}

uint32_t jit_symbols_count(const struct jit_symbols *jit)
{
	return (uint32_t)jit->table.loads.count;
}

bool jit_symbols_find_at(const struct jit_symbols *jit, uint64_t address,
			 const struct jit_moment *moment, struct jit_function *function)
{
	struct jit_search search = { address, moment->time_ns, moment->loads_after, false };
	struct jit_function older;

	if (!jit_table_find(&jit->table, search, function))
		return false;
	function->source = jit;
	if (function->load < moment->loads_before || (function->details && moment->time_ns))
		return true;
	/* The line may be from just after the moment, and so have replaced the right one. */
	search.load_limit = function->load;
	return !jit_table_find(&jit->table, search, &older) ||
	       strcmp(older.name, function->name) == 0;
}

struct cursor jit_symbols_read(const struct jit_function *function, enum jit_part part,
			       struct buffer *bytes)
{
	const struct jit_symbols *jit = function->source;

	if (!function->details)
		return (struct cursor){ 0 };

	const struct jit_details *details = &jit->table.details.items[function->details - 1];
	size_t size = details->sizes[part];

	vector_for_each(file, &jit->files)
		if (file->parser.details.file == details->file && size && size <= LARGEST_PART &&
		    read_piece(file, details->positions[part], size, bytes) && bytes->size == size)
			return cursor_over(bytes->bytes, size, file->parser.order);
	return (struct cursor){ 0 };
}
