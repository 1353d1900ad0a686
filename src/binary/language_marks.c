#include "xperf/binary/language_marks.h"

#include <ctype.h>

#include "elf_symbols.h"
#include "xperf/base/id_map.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/text.h"

#define LONGEST_MARK (4 * KIB)

struct language_marks {
	struct id_map units; /* by key_of() */
	struct id_map selectors; /* by the hash of the mangled form; NULL for one of several */
	struct string_pool texts;
	bool has_gnat;
	bool has_classes;
};

static const struct {
	enum mark_kind kind;
	const char *prefix;
	const char *suffix;
} patterns[] = {
	{ MARK_ADA_UNIT, "_ada_", "" },
	{ MARK_ADA_UNIT, "", "_E" }, /* whether it has been elaborated */
	{ MARK_ADA_UNIT, "", "___elabb" },
	{ MARK_ADA_UNIT, "", "___elabs" },
	{ MARK_ADA_UNIT, "", "S" }, /* the binder's checksum of its specification */
	{ MARK_GO_PACKAGE, "", "..import" },
	{ MARK_GO_PACKAGE, "", "..types" },
	{ MARK_FORTRAN_MODULE, "", "._" },
	{ MARK_OBJC_CLASS, "__objc_class_name_", "" },
	{ MARK_OBJC_CLASS, "_OBJC_CLASS_", "" },
	{ MARK_OBJC_CLASS, "._OBJC_CLASS_", "" },
};

static uint64_t key_of(enum mark_kind kind, const char *name, size_t length)
{
	return hash_mix(hash_bytes(name, length), kind);
}

struct language_marks *language_marks_new(void)
{
	return xcalloc(1, sizeof(struct language_marks));
}

void marks_add_symbol(struct language_marks *marks, const char *symbol)
{
	if (strnlen(symbol, LONGEST_MARK) == LONGEST_MARK)
		return;
	marks->has_gnat |= text_starts_with(symbol, "__gnat_");
	if (strcmp(symbol, "__go_init_main") == 0)
		id_map_put(&marks->units, key_of(MARK_GO_PACKAGE, "main", strlen("main")));
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!text_starts_with(symbol, patterns[i].prefix) ||
		    !text_ends_with(symbol, patterns[i].suffix))
			continue;

		const char *name = symbol + strlen(patterns[i].prefix);
		size_t length = strlen(name) - strlen(patterns[i].suffix);
		const char *child = patterns[i].kind == MARK_ADA_UNIT ? strstr(name, "__") : NULL;

		if (child)
			length = MIN(length, (size_t)(child - name));
		id_map_put(&marks->units, key_of(patterns[i].kind, name, length));
		marks->has_classes |= patterns[i].kind == MARK_OBJC_CLASS;
	}
}

static void add_symbols(struct language_marks *marks, struct elf_file *file, uint32_t type)
{
	scoped(elf_symbols) symbols = { 0 };

	if (!file || !elf_symbols_read(&symbols, file, type))
		return;
	for (size_t i = 0; i < elf_symbols_count(&symbols); i++) {
		const char *name = elf_symbols_get(&symbols, i, &(GElf_Sym){ 0 });

		if (name)
			marks_add_symbol(marks, name);
	}
}

static void add_selector(struct language_marks *marks, const char *selector)
{
	autofree char *mangled = xstrdup(selector);

	for (char *colon = mangled; (colon = strchr(colon, ':'));)
		*colon = '_';

	const char *kept = string_pool_keep(&marks->texts, selector);
	bool is_new = !id_map_find(&marks->selectors, hash_text(mangled));
	struct id_entry *entry = id_map_put(&marks->selectors, hash_text(mangled));

	entry->pointer = is_new || entry->pointer == kept ? (void *)kept : NULL;
}

/* The runtime needs each selector's text, so it is among the program's strings. */
static void add_selectors(struct language_marks *marks, struct elf_file *file, const char *section)
{
	struct cursor bytes = elf_file_contents(file, elf_file_section(file, section));

	for (size_t start = 0, i = 0; i < bytes.left; i++) {
		if (!bytes.next[i] && i > start && bytes.next[i - 1] == ':')
			add_selector(marks, (const char *)bytes.next + start);
		if (!isalnum(bytes.next[i]) && bytes.next[i] != '_' && bytes.next[i] != ':')
			start = i + 1;
	}
}

struct language_marks *language_marks_read(struct elf_file *file, const struct debug_search *search)
{
	struct language_marks *marks = language_marks_new();

	add_symbols(marks,
		    elf_file_section_of_type(file, SHT_SYMTAB) ? file
							       : elf_file_debug(file, search),
		    SHT_SYMTAB);
	add_symbols(marks, file, SHT_DYNSYM);
	if (marks->has_classes) {
		add_selectors(marks, file, ".rodata");
		add_selectors(marks, file, ".data");
	}
	return marks;
}

void language_marks_free(struct language_marks *marks)
{
	if (!marks)
		return;
	id_map_clear(&marks->units);
	id_map_clear(&marks->selectors);
	string_pool_clear(&marks->texts);
	free(marks);
}

bool marks_have(const struct language_marks *marks, enum mark_kind kind, const char *name,
		size_t length)
{
	return (kind != MARK_ADA_UNIT || marks->has_gnat) &&
	       id_map_find(&marks->units, key_of(kind, name, length));
}

const char *marks_selector(const struct language_marks *marks, const char *mangled)
{
	return id_map_pointer(&marks->selectors, hash_text(mangled));
}
