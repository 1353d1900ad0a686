/* The manifest: a session's description, and the files that hold its compacted part. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/profile/model/description.h"

#define MANIFEST_NAME "manifest.json"
#define JOURNAL_PREFIX "journal."
#define STACKS_SUFFIX ".stacks"
#define TASKS_SUFFIX ".tasks"
#define SAMPLES_SUFFIX ".samples"
#define MANIFEST_COPY_SUFFIX ".manifest"
#define MANIFEST_LIMIT (64 * MIB)
#define SESSION_FILE_LIMIT (1024 * MIB)
#define SESSION_LIMIT_GIB 16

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

bool manifest_checksum_holds(struct buffer *text);
/* Fills an empty manifest and description, whatever the checksum. A failure leaves them empty, and
 * has errno ENOTSUP if the format is a newer one. */
struct error *manifest_parse(const struct buffer *text, struct manifest *manifest,
			     struct description *description);

struct error *explain_newer_format(uint64_t version);
