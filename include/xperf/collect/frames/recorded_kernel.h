/* The kernel of a recording from a file, laid out as its records say. All zero is empty. */
#pragma once

#include "xperf/binary/kernel/symbols.h"
#include "xperf/collect/track/mmap_fields.h"
#include "xperf/collect/track/origin.h"
#include "xperf/profile/model/profile.h"

/* The kernel itself, a module, or one function that was made at run time. */
struct kernel_range {
	uint64_t start;
	uint64_t end;
	uint64_t base; /* where its offsets count from */
	const char *name; /* as of a kernel_part */
	const char *function; /* if it is just one */
	struct binary_id id;
	bool base_is_comparable; /* to the running kernel's */

	bool symbols_sought;
	struct kernel_symbols *symbols; /* NULL unless they are known to be its own */
	uint32_t part;
};

struct recorded_kernel {
	VECTOR(struct kernel_range) core; /* an old perf stretches it over the modules */
	VECTOR(struct kernel_range) others;
	uint64_t generated_bytes;
	struct string_pool names;
	struct kernel_symbols *running;
	struct kernel_symbols *cached;
	bool running_tried;
};

void recorded_kernel_clear(struct recorded_kernel *kernel);

enum kernel_code {
	KERNEL_MAPPING, /* the kernel itself or a module */
	KERNEL_FUNCTION /* made at run time; `path` is its name, and its size 0 if it has gone */
};

void recorded_kernel_add(struct recorded_kernel *kernel, const struct mmap_fields *code,
			 enum kernel_code kind);

struct kernel_place {
	enum image_kind kind;
	const char *name;
	const struct binary_id *id;
	uint64_t offset;
	struct function function; /* its name is NULL if there is none */
};

/* False if no record covers the address. `origin` may be NULL. */
bool recorded_kernel_place(struct recorded_kernel *kernel, const struct origin *origin, uint64_t ip,
			   struct string_list *notes, struct kernel_place *place);
