/* The folded profile in memory. Its tables only grow, and refer to each other by index.
 * Read them directly; add to them through the functions here. Not thread-safe. */
#pragma once

#include "xperf/binary/symbols.h"
#include "xperf/profile/model/description.h"

#define GENERATED_IMAGE "[jit]"
#define UNKNOWN_IMAGE "[unknown]"

/* The causes that follow UNREAD_FILE in a note. Readers look for these words, so they are part of
 * the format. */
#define UNREAD_GONE "it was deleted or replaced before xperf could read it"
#define UNREAD_FORBIDDEN "xperf was not allowed to read it"
#define UNREAD_DESCRIPTORS "xperf ran out of file descriptors"
#define UNREAD_TOO_NEW "it ran too soon after a change to tell which build it was"
#define UNREAD_NOT_ELF "it is not an ELF file, or it is damaged"

/* Stored in files: add at the end. */
enum image_kind {
	IMAGE_FILE, /* `path` is the one that the program saw */
	IMAGE_VDSO, /* "[vdso]", and ARM's "[vectors]" and "[sigpage]" */
	IMAGE_KERNEL, /* "kallsyms", or "no-vmlinux" if it has no names */
	IMAGE_MODULE, /* "[ext4]" */
	IMAGE_GENERATED, /* GENERATED_IMAGE: one for each process that ran anonymous code */
	IMAGE_UNKNOWN, /* "[unknown]": no mapping; its offsets are raw addresses */
	IMAGE_TASK, /* only ever an application: "[kworker]", "[idle]", "[exiting]" */
	IMAGE_INTERPRETED, /* a runtime's own functions, at offsets that are made up for them */
	IMAGE_MARKS, /* frames that are no code, but say something of their stack; see waits.h */
	IMAGE_KIND_COUNT
};

struct image {
	const char *path;
	struct binary_id id;
	uint64_t mtime_s; /* all that OProfile knew of the file, which then has no id; else 0 */
	enum image_kind kind;
	VECTOR(struct function) functions; /* the sampled ones; see profile_function_at() */
	size_t functions_sorted;
	size_t function_last_found;
	/* Not stored: what a query learnt when it looked for names that `functions` lacks. */
	bool names_found_later;
	bool debuginfod_was_asked;
};

/* A caller's offset lies inside its call instruction. */
struct frame {
	uint64_t file_offset;
	uint32_t image;
};

#define STACK_ROOT 0U /* the empty stack; stacks.items[0] is a placeholder */

/* The stack `caller` plus one frame. Its index always exceeds its caller's. */
struct stack_node {
	uint32_t caller;
	uint32_t frame;
};

/* Stored in files: add at the end. */
enum stack_quality {
	STACK_FLAT,
	STACK_COMPLETE,
	STACK_INFERRED,
	STACK_TRUNCATED
};

#define NO_LABELS 0U /* labels.items[0] is a placeholder */

/* The set of labels `rest`, plus one. Its index always exceeds that of the rest. */
struct label {
	uint32_t rest;
	const char *key;
	const char *value;
};

/* Who was running. The last three are NO_INDEX unless the recording kept them apart. */
struct context {
	const char *thread_name;
	uint32_t run;
	uint32_t event;
	uint32_t application; /* an image */
	enum stack_quality quality;
	uint32_t labels; /* what else its source knew, such as what the thread waited for */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
};

struct count {
	uint32_t context;
	uint32_t frame; /* where the samples fell */
	uint32_t callers; /* a stack; STACK_ROOT for a flat sample */
	uint64_t slice_start_ms; /* since the start of the run; see slice_length_ms() */
	uint64_t samples;
	uint64_t weight; /* the sum of their periods */
};

/* How often one frame was seen calling another: what OProfile kept in place of stacks. Arcs are
 * no part of any total. */
struct arc {
	uint32_t context;
	uint32_t caller; /* a frame */
	uint32_t callee; /* a frame */
	uint64_t samples;
	uint64_t weight;
};

/* The source line of a range of an image; see lines.h. */
struct stored_line {
	uint32_t image;
	uint32_t line;
	uint64_t file_offset;
	uint64_t size;
	const char *file;
};

/* One thread while it ran one program; see tasks.h. */
struct task_info {
	uint32_t recording;
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* NO_INDEX if unknown */
	const char *name;
	const char *command; /* its command line, or "" */
	uint32_t fork_number; /* tells apart the processes that had one pid; an exec keeps it */
};

/* What a task's samples add up to in a stretch of a run, over which they are spread evenly. Every
 * sample is in one of these as well as in a count. */
struct task_time {
	uint32_t task;
	uint32_t run;
	uint32_t event;
	uint32_t labels;
	uint64_t start_ns; /* since the start of the run */
	uint64_t length_ns;
	uint64_t samples;
	uint64_t weight;
};

struct profile {
	struct description description;
	VECTOR(struct image) images;
	VECTOR(struct frame) frames;
	VECTOR(struct stack_node) stacks;
	VECTOR(struct context) contexts;
	VECTOR(struct count) counts;
	VECTOR(struct arc) arcs;
	VECTOR(struct label) labels;
	VECTOR(struct stored_line) lines;
	VECTOR(struct task_info) tasks;
	VECTOR(struct task_time) task_times; /* add to it directly */
	struct string_pool strings; /* paths, and names of functions and threads */
	struct string_list damage; /* a line for each part that could not be read */
	bool has_lost_stacks; /* to that damage; they count as truncated */

	struct hash_index image_index;
	struct hash_index frame_index;
	struct hash_index stack_index;
	struct hash_index context_index;
	struct hash_index count_index;
	struct hash_index arc_index;
	struct hash_index label_index;
	struct hash_index task_index;
	size_t lines_sorted;
};

NEVER_NULL struct profile *profile_new(void);
void profile_free(struct profile *profile); /* accepts NULL */
DEFINE_OWNED(profile)

/* Each returns the index of the entry, adding it if it is new. Strings are copied. */
uint32_t profile_image(struct profile *profile, enum image_kind kind, const char *path,
		       const struct binary_id *id /* NULL: unknown */);
uint32_t profile_dated_image(struct profile *profile, enum image_kind kind, const char *path,
			     uint64_t mtime_s);
uint32_t profile_frame(struct profile *profile, uint32_t image, uint64_t file_offset);
uint32_t profile_stack(struct profile *profile, uint32_t caller, uint32_t frame);
uint32_t profile_context(struct profile *profile, const struct context *context);
uint32_t profile_label(struct profile *profile, uint32_t rest, const char *key, const char *value);

/* NULL if the set has no such key. */
const char *profile_label_value(const struct profile *profile, uint32_t labels, const char *key);

/* Each adds the samples and weight to the entry with the same key. */
void profile_count(struct profile *profile, const struct count *count);

/* For batches, whose cache misses can overlap: the first is only a hint that profile_frame() is
 * about to be called for each, and the second is profile_count() for each. */
void profile_expect_frames(const struct profile *profile, const struct frame *frames, size_t count);
void profile_count_all(struct profile *profile, const struct count *counts, size_t count);
void profile_arc(struct profile *profile, const struct arc *arc);

/* Copies the name. The same function may be added again; a named one wins over an unnamed. */
void profile_add_function(struct profile *profile, uint32_t image, const struct function *function);
/* Puts them in order of offset, each once. */
void profile_sort_functions(struct profile *profile, uint32_t image);
/* Sorts them. NULL if none covers the offset. Lasts until that image gets another function. */
const struct function *profile_function_at(struct profile *profile, uint32_t image,
					   uint64_t file_offset);

/* Empty the counts and arcs, or everything but the description. */
void profile_clear_counts(struct profile *profile);
void profile_clear_tables(struct profile *profile);

size_t profile_memory_bytes(const struct profile *profile);
