/* A stored session, and the views of what was read from it. The input is the choice of view, a
 * manifest, and then chunks, each a type and a payload. They are given sound checksums here. */
#include <fcntl.h>
#include <unistd.h>

#include "../../src/profile/store/chunk.h"
#include "../../src/profile/store/disk.h"
#include "../../src/profile/store/manifest.h"
#include "fuzz/fuzz.h"
#include "fuzz/views.h"
#include "support/stored_sketch.h"
#include "xperf/base/json.h"
#include "xperf/profile/store/reader.h"

/* Types that are not a chunk's. */
enum {
	RAW_BYTES = 0xfe,
	NEXT_FILE = 0xff
};

static const char *const files[] = { "1.stacks", "app.01.1.samples", "libc.so.02.1.samples",
				     "journal.1", "1.manifest" };

static void put_field(struct buffer *seed, const void *bytes, size_t size)
{
	buffer_put_le(seed, size, 2);
	buffer_put(seed, bytes, size);
}

static void put_chunks(struct buffer *seed, const struct buffer *contents)
{
	struct cursor file = cursor_over(contents->bytes, contents->size, ORDER_LITTLE);
	scoped(chunk_unpacker) unpacker = { 0 };
	struct chunk chunk;

	chunk_file_version(&file);
	while (file.left && chunk_next(&file, &chunk) == CHUNK_VALID) {
		struct cursor payload = chunk_unpack(&unpacker, &chunk);

		buffer_put_u8(seed, chunk.type);
		put_field(seed, payload.next, payload.left);
	}
}

static void add_seed(int dir_fd, uint32_t choice, bool compacted)
{
	scoped(buffer) seed = { 0 };
	scoped(buffer) text = { 0 };

	fuzz_require(disk_read(dir_fd, MANIFEST_NAME, MIB, &text) == 0);

	owned(json_object) document = json_parse(text.bytes, text.size);
	const char *compact = json_text(document, false);

	buffer_put_le(&seed, choice, 4);
	put_field(&seed, compact, compacted ? strlen(compact) : 0);
	for (size_t i = 0; i < ARRAY_SIZE(files) - 1; i++) {
		scoped(buffer) contents = { 0 };

		fuzz_require(disk_read(dir_fd, files[i], MIB, &contents) == 0);
		if (compacted || i != 2)
			put_chunks(&seed, &contents);
		if (compacted)
			buffer_put_u8(&seed, NEXT_FILE);
	}
	if (!compacted) {
		buffer_put_u8(&seed, CHUNK_COMMIT);
		put_field(&seed, compact, strlen(compact));
	}
	fuzz_seed(seed.bytes, seed.size);
}

void fuzz_seeds(void)
{
	session_writer_free(stored_sketch_write("seed"));

	autoclose int fd = open("seed", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (uint32_t choice = 0; choice < 20; choice++)
		add_seed(fd, choice, choice % 3 == 0);
}

static void write_chunks(const char *name, struct cursor *input)
{
	scoped(chunk_writer) writer = { 0 };

	chunk_writer_start_file(&writer);
	for (uint8_t type; input->left && (type = cursor_u8(input)) != NEXT_FILE;) {
		struct cursor payload = fuzz_field(input);

		if (type == RAW_BYTES)
			buffer_put(&writer.out, payload.next, payload.left);
		else
			chunk_writer_put(&writer, type, payload.next, payload.left);
	}
	fuzz_write_file(name, cursor_over(writer.out.bytes, writer.out.size, ORDER_LITTLE));
}

void fuzz_one(struct cursor input)
{
	uint32_t choice = cursor_u32(&input);
	struct cursor manifest = fuzz_field(&input);
	scoped(sketch) sketch = { .profile = profile_new() };

	unlink(MANIFEST_NAME);
	unlink("journal.0");
	/* A manifest with a wrong checksum is still read, unless the input gives it a sound copy.
	 */
	if (manifest.left)
		fuzz_write_file(MANIFEST_NAME, manifest);
	else
		write_chunks("journal.0", &input);
	for (size_t i = 0; manifest.left && i < ARRAY_SIZE(files); i++)
		write_chunks(files[i], &input);
	if (!fuzz_succeeds(session_read(".", choice >> 31 ? SESSION_LEAVES : SESSION_STACKS,
					sketch.profile)))
		return;
	if (choice >> 30 & 1)
		fuzz_succeeds(session_read(".", SESSION_STACKS, sketch.profile));
	fuzz_views(&sketch, choice);
}
