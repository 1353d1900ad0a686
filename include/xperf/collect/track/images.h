/* The code that processes map: each file opened while it can still be had, and only once.
 * Not thread-safe. */
#pragma once

#include "xperf/binary/unwind_info.h"
#include "xperf/collect/track/mmap_fields.h"
#include "xperf/collect/track/origin.h"
#include "xperf/profile/model/profile.h"

struct code_image {
	enum image_kind kind;
	char *path;

	struct elf_file *file; /* NULL if it could not be read */
	uint64_t start_in_file; /* of a library that lies inside another file; else 0 */

	/* Where the aggregator has put it, valid while `profile_epoch` is the aggregator's. */
	uint32_t profile_index;
	uint64_t profile_epoch;

	/* The rest is private. */
	uint64_t key;
	uint32_t references;
	uint32_t idle_trims;
	uint64_t released_at; /* by the cache's count of releases */
	uint64_t unchanged_ns; /* when its file was last seen unchanged */
	/* A file's change time is too coarse to say exactly when it got its contents, but they were
	 * surely there from this time. */
	uint64_t trusted_from_unix_ns;
	uint64_t stands_in_for; /* the key of an image that is not trusted yet, or 0 */
	const char *why_unread; /* if it has no file */
	struct binary_id id;
	bool is_racy; /* it has just changed, so another write may not move its time */
	bool is_program; /* of a stand-in */
	char *root; /* the process's root directory, if that is not ours */
	struct symbol_table *symbols;
	struct unwind_info *unwind;
};

/* Who mapped a file, and when. */
struct mapper {
	uint32_t pid;
	uint32_t tid; /* /proc shows little of a process whose first thread has ended */
	uint32_t parent_pid; /* shares its root, as a rule, and tends to live longer */
	uint64_t unix_ns; /* 0 if unknown */
	uint64_t margin_ns; /* by how much `unix_ns` may be early */
	uint64_t monotonic_ns; /* 0 if unknown */
	const struct origin *origin; /* of a recording that is not live; may be NULL */
};

struct image_cache;

/* Unless `live`, the processes are not this machine's now, so /proc is not consulted. */
NEVER_NULL struct image_cache *image_cache_new(bool live);
void image_cache_free(struct image_cache *cache); /* accepts NULL */

/* Each gives a reference. */
struct code_image *image_cache_mapped(struct image_cache *cache, const struct mapper *mapper,
				      const struct mmap_fields *mmap);
struct code_image *image_cache_label(struct image_cache *cache, enum image_kind kind,
				     const char *label);
struct code_image *code_image_hold(struct code_image *image); /* accepts NULL */
void image_cache_release(struct image_cache *cache, struct code_image *image); /* accepts NULL */

/* A file that changed at about the time of its mapping may not be what was mapped, so the mapping
 * gets a stand-in with no names. Code that runs there after the change does come from the file:
 * a mapping shows what is written to its inode, and keeps the inode's number from being reused. */
static inline bool code_image_is_stand_in(const struct code_image *image)
{
	return image->stands_in_for;
}

/* A reference to the image that can replace a stand-in for code that ran at `unix_ns`. If there is
 * none, it sets `*may_come` if there may be one for later code. */
struct code_image *image_cache_replace_stand_in(struct image_cache *cache,
						const struct code_image *stand_in, uint64_t unix_ns,
						bool *may_come);

/* Call it about once a second. Drops the indexes of images that have not been needed for a while.
 * Returns whether any unwind rules went with them. */
bool image_cache_trim(struct image_cache *cache);

const struct binary_id *code_image_id(struct code_image *image);
bool code_image_read_symbols(struct code_image *image); /* false if it cannot */
/* Why that was false: one of the UNREAD_ texts. */
const char *code_image_why_unread(const struct code_image *image);
/* The name lasts until the cache is next trimmed or changed. */
bool code_image_function(struct code_image *image, uint64_t file_offset, struct function *function);

/* As variable_name(). */
char *code_image_variable(struct code_image *image, uint64_t file_offset, uint64_t distance);

struct rule_cache *code_image_rules(struct code_image *image); /* may be NULL */
bool code_image_is_program(const struct code_image *image);
