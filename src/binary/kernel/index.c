#include "index.h"

#include <unistd.h>

#include "xperf/base/cursor.h"
#include "xperf/base/hash.h"

#define LARGEST_HEAD (16 * MIB)
#define LARGEST_BLOCK MIB

enum {
	BLOCK_FUNCTIONS = 48,
	PREAMBLE_BYTES = 2 * sizeof(uint64_t), /* the head's size, and its checksum with the key */
};

/* Returns how many of the functions it took. */
static size_t put_block(struct buffer *head, struct buffer *blocks, size_t part,
			const struct span *functions, size_t count)
{
	size_t position = blocks->size;
	uint64_t end = functions[0].start;
	size_t taken = 0;

	for (; taken < MIN(count, BLOCK_FUNCTIONS) && functions[taken].start == end; taken++) {
		buffer_put_uleb(blocks, functions[taken].size);
		buffer_put_string(blocks, functions[taken].name);
		end += functions[taken].size;
	}
	buffer_put_le(head, functions[0].start, 8);
	buffer_put_le(head, end - functions[0].start, 4);
	buffer_put_le(head, part, 4);
	buffer_put_le(head, blocks->size - position, 4);
	buffer_put_le(head, hash_bytes(blocks->bytes + position, blocks->size - position), 8);
	return taken;
}

static void read_parts(struct kernel_index *index, struct cursor *head)
{
	for (uint32_t left = cursor_u32(head); left && !head->failed; left--) {
		struct indexed_part part = { .name = cursor_string(head) };

		part.base = cursor_u64(head);
		part.id.size = cursor_u8(head);

		const uint8_t *id = cursor_bytes(head, sizeof(part.id.bytes));

		if (id)
			memcpy(part.id.bytes, id, sizeof(part.id.bytes));
		vector_push(&index->parts, part);
	}
}

static bool read_head(struct kernel_index *index)
{
	struct cursor head = cursor_over(index->bytes.bytes, index->head_end, ORDER_LITTLE);

	cursor_bytes(&head, PREAMBLE_BYTES);
	read_parts(index, &head);
	for (uint64_t position = 0; head.left; position += vector_last(&index->blocks)->size) {
		uint64_t start = cursor_u64(&head);
		struct kernel_block block = { .position = position };

		span_list_add_row(&index->places, start, cursor_u32(&head), index->blocks.count);
		block.part = cursor_u32(&head);
		block.size = cursor_u32(&head);
		block.checksum = cursor_u64(&head);
		if (block.part >= index->parts.count || block.size > LARGEST_BLOCK)
			cursor_fail(&head);
		vector_push(&index->blocks, block);
	}
	span_list_order(&index->places);
	return !head.failed;
}

void kernel_index_build(struct kernel_index *index, const struct kernel_listing *listing,
			uint64_t key)
{
	scoped(buffer) head = { 0 };
	scoped(buffer) blocks = { 0 };

	buffer_put_le(&head, listing->parts.count, 4);
	vector_for_each(part, &listing->parts) {
		buffer_put_string(&head, part->name);
		buffer_put_le(&head, part->base, 8);
		buffer_put_u8(&head, part->id.size);
		buffer_put(&head, part->id.bytes, sizeof(part->id.bytes));
	}
	vector_for_each(part, &listing->parts)
		for (size_t done = 0; done < part->symbols.count;)
			done += put_block(&head, &blocks, part - listing->parts.items,
					  part->symbols.items + done, part->symbols.count - done);

	buffer_put_le(&index->bytes, head.size, 8);
	buffer_put_le(&index->bytes, hash_bytes(head.bytes, head.size) ^ key, 8);
	buffer_put(&index->bytes, head.bytes, head.size);
	index->head_end = index->bytes.size;
	buffer_put(&index->bytes, blocks.bytes, blocks.size);
	read_head(index);
}

static bool read_exactly(int fd, uint64_t position, void *bytes, size_t size)
{
	return pread(fd, bytes, size, (off_t)position) == (ssize_t)size;
}

bool kernel_index_open(struct kernel_index *index, int fd, uint64_t key)
{
	index->from_file = true;
	index->fd = fd;
	if (!read_exactly(fd, 0, buffer_extend(&index->bytes, PREAMBLE_BYTES), PREAMBLE_BYTES))
		return false;

	struct cursor preamble = cursor_over(index->bytes.bytes, PREAMBLE_BYTES, ORDER_LITTLE);
	uint64_t size = cursor_u64(&preamble);
	uint64_t checksum = cursor_u64(&preamble);

	if (size > LARGEST_HEAD)
		return false;

	uint8_t *head = buffer_extend(&index->bytes, size);

	index->head_end = index->bytes.size;
	return read_exactly(fd, PREAMBLE_BYTES, head, size) &&
	       (hash_bytes(head, size) ^ key) == checksum && read_head(index);
}

void kernel_index_clear(struct kernel_index *index)
{
	if (index->from_file)
		cleanup_descriptor(&index->fd);
	vector_for_each(block, &index->blocks)
		free(block->bytes);
	vector_clear(&index->blocks);
	vector_clear(&index->parts);
	span_list_clear(&index->places);
	buffer_clear(&index->bytes);
	*index = (struct kernel_index){ 0 };
}

const struct indexed_part *kernel_index_part(const struct kernel_index *index, uint64_t ip)
{
	const struct span *place = span_list_find(&index->places, ip);

	return place ? &index->parts.items[index->blocks.items[place->row].part] : NULL;
}

static struct cursor block_bytes(struct kernel_index *index, struct kernel_block *block)
{
	uint64_t position = index->head_end + block->position;

	if (!index->from_file)
		return cursor_over(index->bytes.bytes + position, block->size, ORDER_LITTLE);
	if (!block->bytes) {
		autofree uint8_t *bytes = xmalloc(block->size);

		if (read_exactly(index->fd, position, bytes, block->size) &&
		    hash_bytes(bytes, block->size) == block->checksum)
			block->bytes = take(bytes);
	}
	return cursor_over(block->bytes, block->bytes ? block->size : 0, ORDER_LITTLE);
}

bool kernel_index_find(struct kernel_index *index, const struct indexed_part *part, uint64_t ip,
		       struct span *function)
{
	const struct span *place = span_list_find(&index->places, ip);

	if (!place || part != &index->parts.items[index->blocks.items[place->row].part])
		return false;

	struct cursor functions = block_bytes(index, &index->blocks.items[place->row]);

	for (*function = (struct span){ .start = place->start }; functions.left;
	     function->start += function->size) {
		function->size = (uint32_t)cursor_uleb(&functions);
		function->name = cursor_string(&functions);
		if (ip < span_end(function))
			return !functions.failed;
	}
	return false;
}
