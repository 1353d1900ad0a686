#include "xperf/binary/kernel_symbols.h"

#include <errno.h>
#include <unistd.h>

#include "elf_private.h"
#include "kernel_text.h"
#include "spans.h"
#include "xperf/base/file.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

#define KERNEL_NAME "kallsyms"
#define SMALLEST_PAGE (4 * KIB)
#define LARGEST_FUNCTION MIB
#define LARGEST_NOTES (64 * KIB)

struct part {
	struct kernel_part shown;
	bool id_read;
	uint64_t base;
	uint64_t listed_end; /* of a module, by /proc/modules; else 0 */
	struct span_list symbols;
};

struct kernel_symbols {
	char *text; /* of kallsyms; holds the symbols' names */
	char *modules; /* as from loaded_modules() */
	struct string_pool part_names; /* numbered as the parts are */
	VECTOR(struct part) parts;
	struct span_list places; /* runs of code, with rows of `parts` */
};

/* The pointer lasts until another part is added. */
static struct part *part_named(struct kernel_symbols *kernel, const char *name)
{
	uint32_t number = string_pool_number(&kernel->part_names, name);

	if (number < kernel->parts.count)
		return &kernel->parts.items[number];
	return vector_push(&kernel->parts,
			   { .shown.name = kernel->part_names.strings.items[number] });
}

/* Such symbols mark the bounds of a section; they are not functions. */
static bool is_marker(const char *name, size_t length)
{
	static const char *const ends[] = { "_text_start", "_text_end",	 "_stext",	"_etext",
					    "_sinittext",  "_einittext", "__init_begin" };

	if (name[0] != '_')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (length >= strlen(ends[i]) &&
		    memcmp(name + length - strlen(ends[i]), ends[i], strlen(ends[i])) == 0)
			return true;
	return strcmp(name, "_text") == 0;
}

static uint32_t traits_of(char type, const char *name, size_t length)
{
	if (is_marker(name, length))
		return SPAN_DATA;
	switch (type) {
	case 'T':
		return 0;
	case 't':
		return SPAN_LOCAL;
	case 'W':
	case 'w':
		return SPAN_WEAK;
	default:
		return SPAN_DATA;
	}
}

/* strtoull() would take half the time of the whole parse. */
static char *read_hex(char *text, uint64_t *value)
{
	for (*value = 0;; text++) {
		if (*text >= '0' && *text <= '9')
			*value = *value << 4 | (uint64_t)(*text - '0');
		else if (*text >= 'a' && *text <= 'f')
			*value = *value << 4 | (uint64_t)(*text - 'a' + 10);
		else
			return text;
	}
}

/* "ADDRESS TYPE NAME", and for all but the kernel itself a tab and "[MODULE]". */
static void parse_symbol(struct kernel_symbols *kernel, char *line)
{
	uint64_t address;
	char *rest = read_hex(line, &address);

	if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char type = rest[1];
	char *name = rest + 3;
	char *end = strchrnul(name, '\t');
	struct part *part = *end ? part_named(kernel, end + 1) : kernel->parts.items;

	/* Absolute symbols are not addresses, and ARM's "$x" and ".L" mark places within code. */
	if (type == 'A' || type == 'a' || end == name || name[0] == '$' ||
	    (name[0] == '.' && name[1] == 'L'))
		return;
	*end = '\0';

	uint32_t traits = traits_of(type, name, (size_t)(end - name));

	if (traits == SPAN_DATA && part == kernel->parts.items && strcmp(name, "_text") == 0)
		part->base = address;
	span_list_add(&part->symbols, address, 1, traits, name);
}

/* Reduces lines of "NAME SIZE USERS DEPENDENTS STATE ADDRESS" to what use does not change:
 * "[NAME] SIZE ADDRESS". */
static char *loaded_modules(char *modules)
{
	scoped(buffer) loaded = { 0 };

	for (char *line; (line = strsep(&modules, "\n"));) {
		const char *fields[6];
		size_t count = 0;

		while (line && count < ARRAY_SIZE(fields))
			fields[count++] = strsep(&line, " ");
		if (count == ARRAY_SIZE(fields))
			buffer_printf(&loaded, "[%s] %s %s\n", fields[0], fields[1], fields[5]);
	}
	return buffer_take_text(&loaded);
}

static void place_modules(struct kernel_symbols *kernel)
{
	autofree char *copy = xstrdup(kernel->modules);

	for (char *rest = copy; *rest;) {
		char *line = strsep(&rest, "\n");
		struct part *part = part_named(kernel, strsep(&line, " "));
		uint64_t size = strtoull(line, &line, 10);

		part->base = strtoull(line, NULL, 16);
		part->listed_end = part->base ? part->base + size : 0;
	}
}

/* kallsyms has no sizes, so a symbol reaches to the next. Where other code may lie between them it
 * gets a page at most: BPF programs are scattered, and a module's data is apart from its code. */
static uint64_t end_of(const struct part *part, const struct span *symbol)
{
	bool is_last = symbol == vector_last(&part->symbols);
	uint64_t room = is_last ? UINT64_MAX : symbol[1].start - symbol->start;
	bool is_kernel = part->shown.name[0] != '[';

	if (room > LARGEST_FUNCTION ||
	    !(is_kernel || (part->listed_end && symbol[1].traits != SPAN_DATA)))
		room = MIN(room, SMALLEST_PAGE);
	if (symbol->start < part->listed_end)
		room = MIN(room, part->listed_end - symbol->start);
	return symbol->start + room;
}

/* Gives the symbols their sizes, drops all but code, and adds the runs of code to `places`. */
static void finish_part(struct part *part, uint32_t number, const struct span_list *others,
			struct span_list *places)
{
	size_t kept = 0;

	vector_for_each(symbol, &part->symbols) {
		uint64_t end = end_of(part, symbol);
		struct span *run = kept ? vector_last(places) : NULL;

		if (number)
			end = MIN(end, span_list_next_start(others, symbol->start));
		if (symbol->traits == SPAN_DATA || end <= symbol->start)
			continue;
		symbol->size = (uint32_t)(end - symbol->start);
		if (run && span_end(run) == symbol->start && end - run->start <= UINT32_MAX)
			run->size += symbol->size;
		else
			span_list_add_row(places, symbol->start, symbol->size, number);
		part->symbols.items[kept++] = *symbol;
	}
	part->symbols.count = kept;
	if (kept && (!part->base || part->base > part->symbols.items[0].start))
		part->base = part->symbols.items[0].start;
}

static void finish_parts(struct kernel_symbols *kernel)
{
	scoped(span_list) outside = { 0 }; /* the symbols of all parts but the kernel itself */

	vector_for_each(part, &kernel->parts) {
		span_list_sort(&part->symbols);
		if (part != kernel->parts.items)
			vector_for_each(symbol, &part->symbols)
				vector_push(&outside, { .start = symbol->start });
	}
	span_list_sort(&outside);
	vector_for_each(part, &kernel->parts)
		finish_part(part, (uint32_t)(part - kernel->parts.items), &outside,
			    &kernel->places);
	span_list_sort(&kernel->places);
}

struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules)
{
	owned(kernel_symbols) kernel = xcalloc(1, sizeof(*kernel));

	kernel->text = kallsyms;
	kernel->modules = loaded_modules(modules);
	free(modules);
	part_named(kernel, KERNEL_NAME);
	place_modules(kernel);
	for (char *line = kallsyms, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		if (*next)
			*next++ = '\0';
		parse_symbol(kernel, line);
	}
	finish_parts(kernel);
	return kernel->places.count ? take(kernel) : NULL;
}

struct error *explain_hidden_addresses(int64_t kptr_restrict, int64_t paranoid, bool is_root)
{
	struct error *err = error_new("the kernel hides the addresses of its functions");

	if (kptr_restrict >= 2 || (kptr_restrict == 1 && paranoid <= 1 && !is_root)) {
		error_set_cause(err, "kernel.kptr_restrict is %d", (int)kptr_restrict);
		return error_set_remedy(err, "run: sudo sysctl kernel.kptr_restrict=%s",
					is_root	       ? "1"
					: paranoid > 1 ? "0 kernel.perf_event_paranoid=1"
						       : "0");
	}
	if (is_root || (paranoid <= 1 && kptr_restrict <= 0)) {
		error_set_cause(err, "this process lacks CAP_SYSLOG");
		return error_set_remedy(err,
					"run as root, and in a container add --cap-add SYSLOG");
	}
	error_set_cause(err, "kernel.perf_event_paranoid is %d%s", (int)paranoid,
			kptr_restrict == 1 ? " and kernel.kptr_restrict is 1" : "");
	return error_set_remedy(err, "run: sudo sysctl kernel.perf_event_paranoid=1%s",
				kptr_restrict == 1 ? " kernel.kptr_restrict=0" : "");
}

struct error *kernel_symbols_load(struct kernel_symbols **kernel)
{
	autofree char *modules = pseudo_text("/proc/modules");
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
	*kernel = kernel_symbols_parse(take(kallsyms), take(modules));
	if (*kernel)
		return NULL;
	return explain_hidden_addresses(pseudo_number(0, "/proc/sys/kernel/kptr_restrict"),
					pseudo_number(2, "/proc/sys/kernel/perf_event_paranoid"),
					geteuid() == 0);
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
	if (!kernel)
		return;
	vector_for_each(part, &kernel->parts)
		span_list_clear(&part->symbols);
	vector_clear(&kernel->parts);
	span_list_clear(&kernel->places);
	string_pool_clear(&kernel->part_names);
	free(kernel->modules);
	free(kernel->text);
	free(kernel);
}

bool kernel_symbols_place(const struct kernel_symbols *kernel, uint64_t ip, uint32_t *part,
			  uint64_t *offset)
{
	const struct span *run = span_list_find(&kernel->places, ip);

	if (!run)
		return false;
	*part = run->row;
	*offset = ip - kernel->parts.items[*part].base;
	return true;
}

static void read_build_id(struct kernel_part *part)
{
	autofree char *path = part->name[0] == '['
				      ? xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
						  (int)strcspn(part->name + 1, "]"), part->name + 1)
				      : xstrdup("/sys/kernel/notes");
	autoclose int fd = system_open_pseudo(path);
	scoped(buffer) notes = { 0 };

	if (fd >= 0 && file_read_all(fd, LARGEST_NOTES, &notes))
		build_id_from_notes(cursor_over(notes.bytes, notes.size, ORDER_HOST), 4, &part->id);
}

const struct kernel_part *kernel_symbols_part(struct kernel_symbols *kernel, uint32_t part)
{
	struct part *found = &kernel->parts.items[part];

	if (!found->id_read)
		read_build_id(&found->shown);
	found->id_read = true;
	return &found->shown;
}

bool kernel_symbols_find(const struct kernel_symbols *kernel, uint32_t part, uint64_t offset,
			 struct function *function)
{
	const struct part *found = &kernel->parts.items[part];
	const struct span *symbol = span_list_find(&found->symbols, found->base + offset);

	if (!symbol)
		return false;
	/* The address as linked is not known, and the one in memory is a secret. */
	*function = (struct function){
		.file_offset = symbol->start - found->base,
		.size = symbol->size,
		.vaddr = symbol->start - found->base,
		.name = symbol->name,
	};
	return true;
}

bool kernel_symbols_stale(const struct kernel_symbols *kernel)
{
	autofree char *modules = pseudo_text("/proc/modules");
	autofree char *loaded = loaded_modules(modules);

	return strcmp(loaded, kernel->modules) != 0;
}
