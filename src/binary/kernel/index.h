/* The kernel's functions in a form that can be searched without reading all of it: a head that
 * lists the parts and the blocks, then the blocks, each a few adjacent functions of one part. */
#pragma once

#include "text.h"
#include "xperf/base/buffer.h"

struct kernel_block {
	uint64_t position; /* after the head */
	uint64_t checksum;
	uint32_t size;
	uint32_t part;
	uint8_t *bytes; /* once read */
};

struct indexed_part {
	const char *name;
	uint64_t base;
	struct binary_id id; /* as in the listing */
};

/* All zero is empty. */
struct kernel_index {
	struct buffer bytes; /* all of them, or with `from_file` up to the first block */
	bool from_file;
	int fd;
	uint64_t head_end;
	VECTOR(struct indexed_part) parts;
	VECTOR(struct kernel_block) blocks;
	struct span_list places; /* with rows of `blocks` */
};

/* `key` stands for whatever the listing depends on. */
void kernel_index_build(struct kernel_index *index, const struct kernel_listing *listing,
			uint64_t key);
/* Takes the descriptor of a file that holds an index's bytes. False if it is damaged, or was built
 * with another key. */
bool kernel_index_open(struct kernel_index *index, int fd, uint64_t key);
void kernel_index_clear(struct kernel_index *index);

/* The part whose code holds the address, or NULL. */
const struct indexed_part *kernel_index_part(const struct kernel_index *index, uint64_t ip);
/* False if that part has no function there, or its block is damaged. */
bool kernel_index_find(struct kernel_index *index, const struct indexed_part *part, uint64_t ip,
		       struct span *function);
