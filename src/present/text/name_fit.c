#include "xperf/present/text/name_fit.h"

#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/string_pool.h"
#include "xperf/base/text.h"

#define ELLIPSIS ".."
#define ALL_LEVELS SIZE_MAX

static bool is_continuation(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

/* No character below U+1000, whose first byte in UTF-8 is 0xe1, is wide. */
static size_t byte_columns(char byte)
{
	return is_continuation(byte) ? 0 : (uint8_t)byte >= 0xe1 ? 2 : 1;
}

size_t name_columns(const char *text)
{
	size_t columns = 0;

	for (; *text; text++)
		columns += byte_columns(*text);
	return columns;
}

/* The length in bytes of the longest start of the text that fits. */
static int head_size(const char *text, size_t columns)
{
	int size = 0;

	for (; text[size] && byte_columns(text[size]) <= columns; size++)
		columns -= byte_columns(text[size]);
	return size;
}

static const char *tail_of(const char *text, size_t columns)
{
	for (size_t left = name_columns(text); left > columns || is_continuation(*text); text++)
		left -= byte_columns(*text);
	return text;
}

static bool is_word_byte(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
	       (byte >= '0' && byte <= '9') || byte == '_' || (uint8_t)byte >= 0x80;
}

/* The length of "operator<<" or the like, whose brackets pair with nothing; 0 for other text. */
static size_t operator_size(const char *text)
{
	static const char *const signs[] = { "()", "<=>", "<<=", ">>=", "<<", ">>", "<=",
					     ">=", "->*", "->",	 "<",	">",  " " };
	static const char word[] = "operator";

	if (*text != *word || !text_starts_with(text, word))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (text_starts_with(text + strlen(word), signs[i]))
			return strlen(word) + strlen(signs[i]);
	return 0;
}

/* The length of the next operator, arrow or single byte. */
static size_t token_size(const char *text)
{
	return text[0] == '-' && text[1] == '>' ? 2 : operator_size(text) ?: 1;
}

/* Past the bracket that closes the one at `text`, or at the end if none does. */
static const char *skip_brackets(const char *text)
{
	size_t depth = 0;

	do {
		depth += *text == '(' || *text == '<';
		depth -= *text == ')' || *text == '>';
		text += token_size(text);
	} while (depth && *text);
	return text;
}

/* Brackets that follow no name are a part of one: Rust's "<T as Trait>::f", Go's "(*T).f",
 * Python's "<module>", and "(anonymous namespace)". */
static bool opens_list(const char *name, const char *bracket)
{
	if (bracket == name)
		return false;
	if (bracket[-1] == ':')
		return *bracket == '<' && !text_starts_with(bracket, "<impl ");
	if (bracket[-1] == ' ')
		return *bracket == '<' && bracket - name > 1 && bracket[-2] == '<';
	return !strchr(*bracket == '(' ? "." : ".<&", bracket[-1]);
}

/* Drops the arguments, and the template arguments that are nested more than `levels` deep. */
static char *drop_lists(const char *name, size_t levels)
{
	struct buffer kept = { 0 };
	size_t depth = 0;

	for (const char *next = name; *next;) {
		size_t size = token_size(next);

		if (*next == '(' && !depth && opens_list(name, next)) {
			next = skip_brackets(next);
			next += text_starts_with(next, " const") ? strlen(" const") : 0;
		} else if (*next == '<' && depth >= levels && opens_list(name, next)) {
			next = skip_brackets(next);
			buffer_printf(&kept, "<" ELLIPSIS ">");
		} else {
			depth += *next == '<';
			depth -= depth && *next == '>';
			buffer_put(&kept, next, size);
			next += size;
		}
	}
	return buffer_take_text(&kept);
}

/* Only a C++ template has a return type in its name. It ends at the last space before the template
 * arguments. */
static const char *skip_return_type(const char *name)
{
	const char *start = name;
	const char *word = name;

	for (const char *next = name; *next && !(*next == 'o' && operator_size(next));) {
		if (*next == '<' && next > word)
			start = word;
		if (*next == ' ')
			word = next + 1;
		next = *next == '<' || *next == '(' ? skip_brackets(next) : next + token_size(next);
	}
	return word[0] == 'o' && operator_size(word) ? word : start;
}

/* The length of the "std::" or "vector<..>::" at `text`, or 0. */
static size_t scope_size(const char *text)
{
	static const char anonymous[] = "(anonymous namespace)";
	const char *end = text_starts_with(text, anonymous) ? text + strlen(anonymous) : text;

	while (is_word_byte(*end))
		end++;
	if (end > text && text_starts_with(end, "<" ELLIPSIS ">"))
		end += strlen("<" ELLIPSIS ">");
	return end > text && end[0] == ':' && end[1] == ':' && end[2] != '<' && end[2] != '{'
		       ? (size_t)(end + 2 - text)
		       : 0;
}

/* Drops scopes from the left until the name fits, but not the function's own. */
static char *drop_scopes(const char *name, size_t width)
{
	const char *last = name;
	size_t columns = name_columns(name);
	struct buffer kept = { 0 };

	for (const char *found = name; (found = strstr(found, "::")); found += 2)
		last = found;
	for (const char *next = name; *next;) {
		bool starts_word = next == name || !is_word_byte(next[-1]);
		size_t size = columns > width && starts_word ? scope_size(next) : 0;

		if (!size || next + size > last) {
			buffer_put_u8(&kept, (uint8_t)*next++);
			continue;
		}
		while (size--)
			columns -= byte_columns(*next++);
	}
	return buffer_take_text(&kept);
}

static char *drop_middle(const char *name, size_t width)
{
	if (width <= strlen(ELLIPSIS) + 1)
		return xstrndup(name, (size_t)head_size(name, width));

	size_t room = width - strlen(ELLIPSIS);

	return xasprintf("%.*s" ELLIPSIS "%s", head_size(name, room / 2), name,
			 tail_of(name, room - room / 2));
}

/* The compiler's " [clone .isra.0]" and " [abi:cxx11]" say little about which function it is. */
static void drop_marks(char *name)
{
	static const char *const openings[] = { " [clone ", "[abi:" };

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		for (char *mark, *end;
		     (mark = strstr(name, openings[i])) && (end = strchr(mark, ']'));)
			memmove(mark, end + 1, strlen(end + 1) + 1);
}

static char *shorten(const char *name, size_t width)
{
	static const size_t levels[] = { ALL_LEVELS, 1, 0 };
	autofree char *plain = xstrdup(name);

	for (size_t i = 0; i < ARRAY_SIZE(levels) && name_columns(plain) > width; i++) {
		free(plain);
		plain = drop_lists(name, levels[i]);
	}
	if (name_columns(plain) > width)
		drop_marks(plain);
	if (name_columns(plain) <= width)
		return take(plain);

	autofree char *bare = drop_scopes(skip_return_type(plain), width);

	return name_columns(bare) <= width ? take(bare) : drop_middle(bare, width);
}

static char *shorten_before(const char *name, const char *ending, size_t width)
{
	autofree char *start = shorten(name, width - name_columns(ending));

	return xasprintf("%s%s", start, ending);
}

/* One of the distinct names. */
struct fitting {
	const char *name; /* printable */
	char *text;
	uint32_t number; /* in the order given */
};

static int compare_texts(const void *left, const void *right)
{
	const struct fitting *a = left;
	const struct fitting *b = right;

	return strcmp(a->text, b->text) ?: strcmp(a->name, b->name);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(((const struct fitting *)left)->number,
		       ((const struct fitting *)right)->number);
}

static size_t shared_size(const char *a, const char *b)
{
	size_t size = 0;

	while (a[size] && a[size] == b[size])
		size++;
	return size;
}

/* Ends the text in the word that the name has at the byte `differs`, or next after it. */
static void add_telling_word(struct fitting *it, size_t differs, size_t width)
{
	size_t room = width / 3;
	const char *word = it->name + differs;
	size_t size = 0;

	while (word > it->name && is_word_byte(word[-1]) &&
	       it->name + differs - word < (ptrdiff_t)room - 1)
		word--;
	while (*word && (!is_word_byte(*word) || is_continuation(*word)))
		word++;
	while (is_word_byte(word[size]))
		size++;
	if (!size || width < 12 || strcmp(it->text, it->name) == 0)
		return;

	autofree char *ending = xasprintf(" {%.*s}", MIN((int)size, head_size(word, room)), word);

	free(it->text);
	it->text = shorten_before(it->name, ending, width);
}

/* The names are in order, so the one that is most like each is beside it. */
static void tell_apart(struct fitting *alike, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++) {
		size_t before = i ? shared_size(alike[i].name, alike[i - 1].name) : 0;
		size_t after = i + 1 < count ? shared_size(alike[i].name, alike[i + 1].name) : 0;

		add_telling_word(&alike[i], MAX(before, after), width);
	}
}

static bool is_first_use(struct string_pool *used, const char *text)
{
	size_t known = used->strings.count;

	return string_pool_number(used, text) >= known;
}

/* A name that is shown whole keeps its text. */
static void number_the_rest(struct fitting *all, size_t count, size_t width)
{
	scoped(string_pool) used = { 0 };
	size_t number = 1;

	for (size_t i = 0; i < count; i++)
		if (strcmp(all[i].text, all[i].name) == 0)
			is_first_use(&used, all[i].text);
	for (struct fitting *it = all; it < all + count; it++) {
		while (strcmp(it->text, it->name) != 0 && !is_first_use(&used, it->text)) {
			autofree char *ending = xasprintf(" #%zu", ++number);

			if (strlen(ending) > width)
				return;
			free(it->text);
			it->text = shorten_before(it->name, ending, width);
		}
	}
}

void names_fit(const char *const *names, size_t count, size_t width, struct string_list *fitted)
{
	scoped(string_pool) distinct = { 0 };
	autofree uint32_t *numbers = xcalloc(count, sizeof(*numbers));
	autofree struct fitting *all = xcalloc(count, sizeof(*all));

	for (size_t i = 0; i < count; i++) {
		autofree char *printable = text_printable(names[i]);

		numbers[i] = string_pool_number(&distinct, printable);
	}

	size_t total = distinct.strings.count;

	for (uint32_t i = 0; i < total; i++)
		all[i] = (struct fitting){ distinct.strings.items[i],
					   shorten(distinct.strings.items[i], width), i };
	qsort(all, total, sizeof(*all), compare_texts);
	for (size_t first = 0, end = 0; first < total; first = end) {
		while (end < total && strcmp(all[end].text, all[first].text) == 0)
			end++;
		if (end - first > 1)
			tell_apart(all + first, end - first, width);
	}
	qsort(all, total, sizeof(*all), compare_numbers);
	number_the_rest(all, total, width);
	for (size_t i = 0; i < count; i++)
		string_list_add(fitted, "%s", all[numbers[i]].text);
	for (size_t i = 0; i < total; i++)
		free(all[i].text);
}
