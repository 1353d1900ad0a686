#include "xperf/collect/frames/recorded_kernel.h"

#include "xperf/base/text.h"
#include "xperf/binary/saved_symbols.h"

#define CORE_NAME "kallsyms"

/* Looking an address up takes a pass over them. */
enum {
	MOST_RANGES = 16384
};

void recorded_kernel_clear(struct recorded_kernel *kernel)
{
	vector_clear(&kernel->core);
	vector_clear(&kernel->others);
	string_pool_clear(&kernel->names);
	kernel_symbols_free(take(kernel->running));
	kernel_symbols_free(take(kernel->cached));
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]". NULL for the kernel itself. */
static char *module_name(const char *path)
{
	const char *file = path_base_name(path);
	const char *suffix = strstr(file, ".ko");

	if (*path == '[' && !text_starts_with(path, "[kernel.") && !strchr(path, '/'))
		return xstrdup(path);
	if (!suffix)
		return NULL;

	char *name = xasprintf("[%.*s]", (int)(suffix - file), file);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static void add_mapping(struct recorded_kernel *kernel, const struct mmap_fields *mmap)
{
	autofree char *module = module_name(mmap->path);
	struct kernel_range range = {
		.start = mmap->start,
		.end = mmap->start + MIN(mmap->size, UINT64_MAX - mmap->start),
		.base = mmap->start,
		.name = module ? string_pool_keep(&kernel->names, module) : CORE_NAME,
		.id.size = MIN(mmap->build_id.left, sizeof(range.id.bytes)),
		.base_is_comparable = module || text_ends_with(mmap->path, "_text"),
	};

	if (range.id.size)
		memcpy(range.id.bytes, mmap->build_id.next, range.id.size);
	if (module) {
		vector_push(&kernel->others, range);
		return;
	}
	/* perf was not allowed to see the addresses. */
	if (!range.end)
		range.end = UINT64_MAX;
	/* The path ends with the name of a symbol, and the offset is that symbol's address. */
	range.base = mmap->file_offset;
	range.base_is_comparable &= range.base != 0;
	vector_push(&kernel->core, range);
}

/* Their addresses get reused, so each is given offsets of its own. */
static void add_function(struct recorded_kernel *kernel, const struct mmap_fields *code)
{
	vector_push(
		&kernel->others,
		{ .start = code->start,
		  .end = code->start + code->size,
		  .base = code->start - kernel->generated_bytes,
		  .name = text_starts_with(code->path, "bpf_") ? "[bpf]" : "[other kernel code]",
		  .function = string_pool_keep(&kernel->names, code->path) });
	kernel->generated_bytes += code->size;
}

void recorded_kernel_add(struct recorded_kernel *kernel, const struct mmap_fields *code,
			 enum kernel_code kind)
{
	if (kernel->core.count + kernel->others.count >= MOST_RANGES)
		return;
	if (kind == KERNEL_MAPPING)
		add_mapping(kernel, code);
	else if (code->size)
		add_function(kernel, code);
}

static struct kernel_range *latest_around(struct kernel_range *ranges, size_t count, uint64_t ip)
{
	while (count-- > 0)
		if (ip >= ranges[count].start && ip < ranges[count].end)
			return &ranges[count];
	return NULL;
}

/* With no build id, it must be from this boot, and lie just where it did. */
static void try_running(struct recorded_kernel *kernel, const struct origin *origin,
			struct kernel_range *range, uint64_t ip, struct string_list *notes)
{
	struct binary_id id = kernel_running_id(range->name);
	uint64_t offset;

	if (range->id.size ? memcmp(&id, &range->id, sizeof(id)) != 0 : !origin->same_boot)
		return;
	if (!kernel->running_tried)
		note_error(notes, kernel_symbols_load(&kernel->running));
	kernel->running_tried = true;
	if (!kernel->running)
		return;
	range->part = kernel_symbols_part_named(kernel->running, range->name);

	uint32_t part_there;

	if (range->part == NO_INDEX ||
	    (!range->id.size && !(kernel_symbols_place(kernel->running, ip, &part_there, &offset) &&
				  part_there == range->part && offset == ip - range->base)))
		return;
	range->id = id;
	range->symbols = kernel->running;
}

static void seek_symbols(struct recorded_kernel *kernel, const struct origin *origin,
			 struct kernel_range *range, uint64_t ip, struct string_list *notes)
{
	scoped(string_list) refusals = { 0 };

	range->symbols_sought = true;
	if (!origin || !range->base_is_comparable)
		return;
	try_running(kernel, origin, range, ip, &refusals);
	if (!range->symbols && range == kernel->core.items) {
		range->symbols = kernel->cached = kernel_symbols_read_copy(
			origin_open_cached(origin, range->id.bytes, range->id.size, CORE_NAME));
		range->part = 0;
	}
	if (!range->symbols && refusals.count)
		note_add(notes, "%s", refusals.items[0]);
}

bool recorded_kernel_place(struct recorded_kernel *kernel, const struct origin *origin, uint64_t ip,
			   struct string_list *notes, struct kernel_place *place)
{
	struct kernel_range *other = latest_around(kernel->others.items, kernel->others.count, ip);
	/* The first range is the kernel's text, and any others are copies of its entry code. */
	struct kernel_range *range = other ?: kernel->core.items;

	if (!other && !latest_around(kernel->core.items, kernel->core.count, ip))
		return false;
	if (!range->symbols_sought)
		seek_symbols(kernel, origin, range, ip, notes);
	*place = (struct kernel_place){ .kind = other ? IMAGE_MODULE : IMAGE_KERNEL,
					.name = range->name,
					.id = &range->id,
					.offset = ip - range->base };
	if (range->function)
		place->function = (struct function){ .file_offset = range->start - range->base,
						     .size = range->end - range->start,
						     .vaddr = range->start - range->base,
						     .name = range->function };
	else if (range->symbols)
		kernel_symbols_find(range->symbols, range->part, place->offset, &place->function);
	else if (!other)
		place->name = "no-vmlinux";
	return true;
}
