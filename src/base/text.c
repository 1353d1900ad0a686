#include "xperf/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "xperf/base/buffer.h"

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool text_to_u64(const char *text, uint64_t *value)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return errno == 0;
}

struct unit {
	const char *spellings; /* each between two spaces; two in a row stand for no unit at all */
	uint64_t scale;
};

#define DIGITS "0123456789"

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* Such as 12, 1.5, 1e6, 10_000 or 10,000. Returns what follows it, or NULL. */
static const char *read_decimal(const char *text, double *number)
{
	scoped(buffer) plain = { 0 };
	char *end;

	for (; *text; text++) {
		bool groups = plain.size && strchr("_,", *text) && strspn(text + 1, DIGITS) == 3;
		bool is_exponent = plain.size && strchr("eE", *text) && strspn(text + 1, DIGITS);

		if (is_exponent || strchr(DIGITS ".", *text))
			buffer_put_u8(&plain, *text);
		else if (!groups)
			break;
	}

	const char *digits = buffer_text(&plain);

	*number = strtod(digits, &end);
	return end == digits || *end ? NULL : text;
}

/* A number and one of the units. Returns what follows them, or NULL. */
static const char *read_amount(const char *text, const struct unit *units, double *amount)
{
	text = read_decimal(skip_spaces(text), amount);
	if (!text)
		return NULL;
	text = skip_spaces(text);

	size_t length = strcspn(text, DIGITS ". \t");
	autofree char *word = xasprintf(" %.*s ", (int)length, text);

	for (; units->spellings; units++) {
		if (strcasestr(units->spellings, word)) {
			*amount *= (double)units->scale;
			return skip_spaces(text + length);
		}
	}
	return NULL;
}

static bool round_amount(double amount, uint64_t *value)
{
	if (amount + 0.5 >= 0x1p63)
		return false;
	*value = (uint64_t)(amount + 0.5);
	return true;
}

bool text_to_count(const char *text, uint64_t *count)
{
	static const struct unit units[] = {
		{ "  ", 1 },	       { " k ", 1000 }, { " m ", 1000000 },
		{ " g ", 1000000000 }, { NULL, 0 },
	};
	double amount;

	if (text_to_u64(text, count))
		return true;
	text = read_amount(text, units, &amount);
	/* The tolerance is for the likes of 1.1k, which no double holds exactly. */
	return text && !*text && round_amount(amount, count) && amount - (double)*count < 1e-6 &&
	       (double)*count - amount < 1e-6;
}

bool text_to_frequency(const char *text, uint64_t *hertz)
{
	size_t length = strlen(text);
	bool has_unit = length > 2 && (strcasecmp(text + length - 2, "hz") == 0 ||
				       strcmp(text + length - 2, "/s") == 0);
	autofree char *number = xstrndup(text, has_unit ? length - 2 : length);

	return text_to_count(number, hertz);
}

bool text_to_duration(const char *text, uint64_t *duration_ns)
{
	static const struct unit seconds[] = { { "  ", NS_PER_SECOND }, { NULL, 0 } };
	static const struct unit units[] = {
		{ " ns nsec nsecs nanosecond nanoseconds ", 1 },
		{ " us \u00b5s \u03bcs usec usecs microsecond microseconds ", NS_PER_US },
		{ " ms msec msecs millisecond milliseconds ", NS_PER_MS },
		{ " s sec secs second seconds ", NS_PER_SECOND },
		{ " m min mins minute minutes ", 60 * NS_PER_SECOND },
		{ " h hr hrs hour hours ", 3600 * NS_PER_SECOND },
		{ " d day days ", 86400 * NS_PER_SECOND },
		{ " w week weeks ", 604800 * NS_PER_SECOND },
		{ NULL, 0 },
	};
	double sum = 0;
	double amount;
	const char *rest = read_amount(text, seconds, &amount);

	if (rest && !*rest)
		return round_amount(amount, duration_ns);
	do {
		text = read_amount(text, units, &amount);
		if (!text)
			return false;
		sum += amount;
	} while (*text);
	return round_amount(sum, duration_ns);
}

bool text_to_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "  b byte bytes ", 1 },
		{ " k kb ki kib kbyte kbytes kilobyte kilobytes ", KIB },
		{ " m mb mi mib mbyte mbytes megabyte megabytes ", MIB },
		{ " g gb gi gib gbyte gbytes gigabyte gigabytes ", 1 << 30 },
		{ NULL, 0 },
	};
	double amount;

	if (text_to_u64(text, bytes))
		return *bytes <= INT64_MAX;
	text = read_amount(text, units, &amount);
	return text && !*text && round_amount(amount, bytes);
}

void text_split(const char *text, char separator, struct string_list *parts)
{
	scoped(buffer) part = { 0 };

	for (;; text++) {
		if (*text == '\\' && text[1] == separator) {
			buffer_put_u8(&part, *++text);
		} else if (*text && *text != separator) {
			buffer_put_u8(&part, *text);
		} else {
			string_list_add(parts, "%s", buffer_text(&part));
			part.size = 0;
			if (!*text)
				return;
		}
	}
}

void text_trim(char *text)
{
	const char *first = text + strspn(text, " \t\n");
	size_t length = strlen(first);

	while (length && strchr(" \t\n", first[length - 1]))
		length--;
	memmove(text, first, length);
	text[length] = '\0';
}

void text_split_list(const char *text, char separator, struct string_list *items)
{
	size_t first = items->count;

	text_split(text, separator, items);
	for (size_t i = first; i < items->count; i++)
		text_trim(items->items[i]);
}

/* The length of the UTF-8 sequence at `text`, or 0 if it is not one. */
static size_t decode_utf8(const uint8_t *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	*code = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return length;
}

static bool steers_terminal(uint32_t code)
{
	bool sets_direction = code == 0x61c || code == 0x200e || code == 0x200f ||
			      (code >= 0x202a && code <= 0x202e) ||
			      (code >= 0x2066 && code <= 0x2069);

	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
	       sets_direction;
}

static char *escape(const char *text, bool controls_too)
{
	struct buffer out = { 0 };

	for (const uint8_t *next = (const uint8_t *)text; *next;) {
		uint32_t code;
		size_t length = decode_utf8(next, &code);

		if (length && !(controls_too && steers_terminal(code))) {
			buffer_put(&out, next, length);
			next += length;
		} else {
			buffer_printf(&out, "\\x%02x", *next++);
		}
	}
	return buffer_take_text(&out);
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

char *text_valid_utf8(const char *text)
{
	return escape(text, false);
}

char *text_harmless_json(const char *json)
{
	struct buffer out = { 0 };

	for (const uint8_t *next = (const uint8_t *)json; *next;) {
		uint32_t code;
		size_t length = decode_utf8(next, &code) ?: 1;

		if (code >= ' ' && steers_terminal(code))
			buffer_printf(&out, "\\u%04x", code);
		else
			buffer_put(&out, next, length);
		next += length;
	}
	return buffer_take_text(&out);
}

char *text_hex(const uint8_t *bytes, size_t size)
{
	struct buffer out = { 0 };

	for (size_t i = 0; i < size; i++)
		buffer_printf(&out, "%02x", bytes[i]);
	return buffer_take_text(&out);
}

static bool needs_quotes(const char *word)
{
	for (const uint8_t *next = (const uint8_t *)word; *next; next++)
		if (!isalnum(*next) && *next < 0x80 && !strchr("%+,-./:=@_", *next))
			return true;
	return !*word;
}

char *text_command_line(const char *const *argv)
{
	struct buffer out = { 0 };

	for (size_t i = 0; argv[i]; i++) {
		const char *quote = needs_quotes(argv[i]) ? "'" : "";

		buffer_printf(&out, "%s%s", i ? " " : "", quote);
		for (const char *next = argv[i]; *next; next++)
			if (*next == '\'')
				buffer_printf(&out, "'\\''");
			else
				buffer_put_u8(&out, *next);
		buffer_printf(&out, "%s", quote);
	}
	return buffer_take_text(&out);
}
