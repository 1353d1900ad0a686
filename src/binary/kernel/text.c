#include "text.h"

#include <string.h>

#include "xperf/base/buffer.h"

#define SMALLEST_PAGE (4 * KIB)
#define LARGEST_FUNCTION MIB

/* The pointer lasts until another part is added. */
static struct listed_part *part_named(struct kernel_listing *listing, const char *name)
{
	uint32_t number = string_pool_number(&listing->part_names, name);

	if (number < listing->parts.count)
		return &listing->parts.items[number];
	return vector_push(&listing->parts, { .name = listing->part_names.strings.items[number] });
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
static void parse_symbol(struct kernel_listing *listing, char *line)
{
	uint64_t address;
	char *rest = read_hex(line, &address);

	if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char type = rest[1];
	char *name = rest + 3;
	char *end = strchrnul(name, '\t');
	struct listed_part *part = *end ? part_named(listing, end + 1) : listing->parts.items;

	/* Absolute symbols are not addresses, and ARM's "$x" and ".L" mark places within code. */
	if (type == 'A' || type == 'a' || end == name || name[0] == '$' ||
	    (name[0] == '.' && name[1] == 'L'))
		return;
	*end = '\0';

	uint32_t traits = traits_of(type, name, (size_t)(end - name));

	if (traits == SPAN_DATA && part == listing->parts.items && strcmp(name, "_text") == 0)
		part->base = address;
	span_list_add(&part->symbols, address, 1, traits, name);
}

char *kernel_loaded_modules(char *modules)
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

static void place_modules(struct kernel_listing *listing, const char *modules)
{
	autofree char *copy = xstrdup(modules);

	for (char *rest = copy; *rest;) {
		char *line = strsep(&rest, "\n");
		struct listed_part *part = part_named(listing, strsep(&line, " "));
		uint64_t size = strtoull(line, &line, 10);

		part->base = strtoull(line, NULL, 16);
		part->listed_end = part->base ? part->base + size : 0;
	}
}

/* kallsyms has no sizes, so a symbol reaches to the next. Where other code may lie between them it
 * gets a page at most: BPF programs are scattered, and a module's data is apart from its code. */
static uint64_t end_of(const struct listed_part *part, const struct span *symbol)
{
	bool is_last = symbol == vector_last(&part->symbols);
	uint64_t room = is_last ? UINT64_MAX : symbol[1].start - symbol->start;
	bool is_kernel = part->name[0] != '[';

	if (room > LARGEST_FUNCTION ||
	    !(is_kernel || (part->listed_end && symbol[1].traits != SPAN_DATA)))
		room = MIN(room, SMALLEST_PAGE);
	if (symbol->start < part->listed_end)
		room = MIN(room, part->listed_end - symbol->start);
	return symbol->start + room;
}

/* Gives the symbols their sizes, and drops all but code. */
static void finish_part(struct listed_part *part, bool is_kernel, const struct span_list *others)
{
	size_t kept = 0;

	vector_for_each(symbol, &part->symbols) {
		uint64_t end = end_of(part, symbol);

		if (!is_kernel)
			end = MIN(end, span_list_next_start(others, symbol->start));
		if (symbol->traits == SPAN_DATA || end <= symbol->start)
			continue;
		symbol->size = (uint32_t)(end - symbol->start);
		part->symbols.items[kept++] = *symbol;
	}
	part->symbols.count = kept;
	if (kept && (!part->base || part->base > part->symbols.items[0].start))
		part->base = part->symbols.items[0].start;
}

static bool finish_parts(struct kernel_listing *listing)
{
	scoped(span_list) outside = { 0 }; /* the symbols of all parts but the kernel itself */
	bool has_code = false;

	vector_for_each(part, &listing->parts) {
		span_list_sort(&part->symbols);
		if (part != listing->parts.items)
			vector_for_each(symbol, &part->symbols)
				vector_push(&outside, { .start = symbol->start });
	}
	span_list_sort(&outside);
	vector_for_each(part, &listing->parts) {
		finish_part(part, part == listing->parts.items, &outside);
		has_code |= part->symbols.count > 0;
	}
	return has_code;
}

bool kernel_listing_parse(struct kernel_listing *listing, char *kallsyms, const char *modules)
{
	part_named(listing, KERNEL_NAME);
	place_modules(listing, modules);
	for (char *line = kallsyms, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		if (*next)
			*next++ = '\0';
		parse_symbol(listing, line);
	}
	return finish_parts(listing);
}

void kernel_listing_clear(struct kernel_listing *listing)
{
	vector_for_each(part, &listing->parts)
		span_list_clear(&part->symbols);
	vector_clear(&listing->parts);
	string_pool_clear(&listing->part_names);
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
