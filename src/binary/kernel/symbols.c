#include "xperf/binary/kernel/symbols.h"

#include <errno.h>
#include <unistd.h>

#include "index.h"
#include "xperf/base/file.h"
#include "xperf/binary/elf_file.h"
#include "xperf/host/cache.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define LARGEST_NOTES (64 * KIB)
#define CACHE_NAME "kernel-symbols"
#define CACHE_FORMAT PACKAGE_VERSION " 1"

struct part {
	struct kernel_part shown;
	bool id_read;
	const struct indexed_part *indexed; /* NULL if the index no longer has it */
};

/* The index may be replaced, when one from the cache turns out not to do. Parts keep their numbers.
 */
struct kernel_symbols {
	struct kernel_index index;
	char *modules; /* as from kernel_loaded_modules() */
	uint64_t cache_key; /* 0: nothing is cached */
	struct string_pool part_names; /* numbered as the parts are */
	VECTOR(struct part) parts;
};

struct binary_id kernel_running_id(const char *name)
{
	autofree char *path = name[0] == '['
				      ? xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
						  (int)strcspn(name + 1, "]"), name + 1)
				      : xstrdup("/sys/kernel/notes");
	autoclose int fd = system_open_pseudo(path);
	scoped(buffer) notes = { 0 };
	struct binary_id id = { 0 };

	if (fd >= 0 && file_read_all(fd, LARGEST_NOTES, &notes))
		build_id_from_notes(cursor_over(notes.bytes, notes.size, ORDER_HOST), 4, &id);
	return id;
}

static struct kernel_symbols *kernel_symbols_new(char *modules)
{
	struct kernel_symbols *kernel = xcalloc(1, sizeof(*kernel));

	kernel->modules = kernel_loaded_modules(modules);
	free(modules);
	return kernel;
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
	if (!kernel)
		return;
	kernel_index_clear(&kernel->index);
	vector_clear(&kernel->parts);
	string_pool_clear(&kernel->part_names);
	free(kernel->modules);
	free(kernel);
}

static void number_parts(struct kernel_symbols *kernel)
{
	vector_for_each(part, &kernel->parts)
		part->indexed = NULL;
	vector_for_each(indexed, &kernel->index.parts) {
		uint32_t number = string_pool_number(&kernel->part_names, indexed->name);

		if (number == kernel->parts.count)
			vector_push(&kernel->parts,
				    { .shown.name = kernel->part_names.strings.items[number] });
		kernel->parts.items[number].indexed = indexed;
	}
}

/* False if no code has an address. */
static bool index_text(struct kernel_symbols *kernel, char *kallsyms)
{
	scoped(kernel_listing) listing = { 0 };
	bool has_code = kernel_listing_parse(&listing, kallsyms, kernel->modules);

	vector_for_each(part, &listing.parts)
		if (kernel->cache_key && part->listed_end)
			part->id = kernel_running_id(part->name);
	kernel_index_clear(&kernel->index);
	kernel_index_build(&kernel->index, &listing, kernel->cache_key);
	number_parts(kernel);
	if (has_code && kernel->cache_key)
		cache_store(CACHE_NAME, &kernel->index.bytes);
	return has_code;
}

struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules)
{
	autofree char *text = kallsyms;
	owned(kernel_symbols) kernel = kernel_symbols_new(modules);

	return index_text(kernel, text) ? take(kernel) : NULL;
}

static struct error *read_running(struct kernel_symbols *kernel)
{
	autofree char *kallsyms = pseudo_text("/proc/kallsyms");

	if (!kallsyms && errno == ENOENT)
		return error_set_remedy(error_from_errno(ENOENT, "cannot read /proc/kallsyms"),
					"mount /proc, or use a kernel built with CONFIG_KALLSYMS");
	if (!kallsyms)
		return error_from_errno(errno, "cannot read /proc/kallsyms");
	if (!*kallsyms)
		return error_set_remedy(
			error_set_cause(error_new("cannot read /proc/kallsyms"), "it is empty"),
			"if a container masks it, record from the host");
	if (index_text(kernel, kallsyms))
		return NULL;
	return explain_hidden_addresses(pseudo_number(0, "/proc/sys/kernel/kptr_restrict"),
					pseudo_number(2, "/proc/sys/kernel/perf_event_paranoid"),
					geteuid() == 0);
}

/* The first lines show whether this user may still see the addresses. 0 if there is no telling. */
static uint64_t cache_key(const char *modules)
{
	autofree char *boot = pseudo_text("/proc/sys/kernel/random/boot_id");
	autoclose int fd = system_open_pseudo("/proc/kallsyms");
	char first_lines[4 * KIB];
	ssize_t size = boot && fd >= 0 ? read(fd, first_lines, sizeof(first_lines)) : -1;

	if (size <= 0)
		return 0;

	uint64_t key = hash_mix(hash_text(CACHE_FORMAT), hash_text(boot));

	return hash_mix(hash_mix(key, hash_text(modules)), hash_bytes(first_lines, (size_t)size));
}

struct error *kernel_symbols_load(struct kernel_symbols **kernel)
{
	owned(kernel_symbols) made = kernel_symbols_new(pseudo_text("/proc/modules"));

	made->cache_key = cache_key(made->modules);

	int fd = made->cache_key ? cache_open(CACHE_NAME) : -1;

	if (fd >= 0 && kernel_index_open(&made->index, fd, made->cache_key))
		number_parts(made);
	else
		TRY(read_running(made));
	*kernel = take(made);
	return NULL;
}

/* If even the kernel's own list cannot be read, nothing is known any more. */
static void leave_cache(struct kernel_symbols *kernel)
{
	kernel_index_clear(&kernel->index);
	number_parts(kernel);
	error_free(read_running(kernel));
}

/* A module may have been rebuilt and loaded at its old place, and BPF programs come and go. */
static bool may_be_outdated(struct kernel_symbols *kernel, uint32_t part)
{
	if (!kernel->index.from_file || part == 0)
		return false;
	if (part == NO_INDEX)
		return true;

	const struct binary_id *then = &kernel->parts.items[part].indexed->id;

	return !then->size ||
	       memcmp(then, &kernel_symbols_part(kernel, part)->id, sizeof(*then)) != 0;
}

static uint32_t part_at(struct kernel_symbols *kernel, uint64_t ip)
{
	const struct indexed_part *indexed = kernel_index_part(&kernel->index, ip);

	if (!indexed)
		return NO_INDEX;
	return indexed == kernel->index.parts.items
		       ? 0
		       : string_pool_number(&kernel->part_names, indexed->name);
}

bool kernel_symbols_place(struct kernel_symbols *kernel, uint64_t ip, uint32_t *part,
			  uint64_t *offset)
{
	*part = part_at(kernel, ip);
	if (may_be_outdated(kernel, *part)) {
		leave_cache(kernel);
		*part = part_at(kernel, ip);
	}
	if (*part == NO_INDEX)
		return false;
	*offset = ip - kernel->parts.items[*part].indexed->base;
	return true;
}

uint32_t kernel_symbols_part_named(const struct kernel_symbols *kernel, const char *name)
{
	for (uint32_t part = 0; part < kernel->parts.count; part++)
		if (strcmp(kernel->parts.items[part].shown.name, name) == 0)
			return part;
	return NO_INDEX;
}

const struct kernel_part *kernel_symbols_part(struct kernel_symbols *kernel, uint32_t part)
{
	struct part *found = &kernel->parts.items[part];

	if (!found->id_read)
		found->shown.id = kernel_running_id(found->shown.name);
	found->id_read = true;
	return &found->shown;
}

static bool find_in_index(struct kernel_symbols *kernel, uint32_t part, uint64_t offset,
			  struct function *function)
{
	const struct indexed_part *indexed = kernel->parts.items[part].indexed;
	struct span symbol;

	if (!indexed ||
	    !kernel_index_find(&kernel->index, indexed, indexed->base + offset, &symbol))
		return false;
	/* The address as linked is not known, and the one in memory is a secret. */
	*function = (struct function){
		.file_offset = symbol.start - indexed->base,
		.size = symbol.size,
		.vaddr = symbol.start - indexed->base,
		.name = symbol.name,
	};
	return true;
}

bool kernel_symbols_find(struct kernel_symbols *kernel, uint32_t part, uint64_t offset,
			 struct function *function)
{
	if (!may_be_outdated(kernel, part) && find_in_index(kernel, part, offset, function))
		return true;
	if (!kernel->index.from_file)
		return false;
	leave_cache(kernel);
	return find_in_index(kernel, part, offset, function);
}

bool kernel_symbols_stale(const struct kernel_symbols *kernel)
{
	autofree char *modules = pseudo_text("/proc/modules");
	autofree char *loaded = kernel_loaded_modules(modules);

	return strcmp(loaded, kernel->modules) != 0;
}
