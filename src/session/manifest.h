/* The manifest: a session's description, and the files that hold its compacted part. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/session/description.h"

#define MANIFEST_NAME "manifest.json"
#define JOURNAL_PREFIX "journal."
#define STACKS_SUFFIX ".stacks"
#define SAMPLES_SUFFIX ".samples"
#define SESSION_FILE_LIMIT (1024 * MIB)

struct stored_file {
	char *name;
	uint64_t size;
	struct buffer contents; /* filled by whoever reads it */
	int read_errno;
};

/* Files that share one numbering of images, contexts and stacks; the stack table comes first. */
struct segment {
	VECTOR(struct stored_file) files;
	uint64_t memory_bytes; /* what it takes to load */
};

/* All zero is a session that has never been compacted. */
struct manifest {
	uint64_t generation; /* compactions so far; names the journal that follows them */
	VECTOR(struct segment) segments;
};

void segment_clear(struct segment *segment);
void manifest_clear(struct manifest *manifest);

/* The caller frees these. */
char *manifest_journal_name(const struct manifest *manifest);
char *manifest_format(const struct manifest *manifest, const struct description *description);

/* Fills an empty manifest and description. A wrong checksum alone only adds to `damage`. */
struct error *manifest_parse(struct buffer *text, struct manifest *manifest,
			     struct description *description, struct string_list *damage);

struct error *explain_newer_format(uint64_t version);
