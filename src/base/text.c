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
	const char *suffix;
	uint64_t scale;
};

/* A decimal number, perhaps with a fraction, then one of the units. */
static bool scale_by_unit(const char *text, const struct unit *units, uint64_t *value)
{
	size_t length = strspn(text, "0123456789.");
	autofree char *digits = xstrndup(text, length);
	char *end;
	double number = strtod(digits, &end);

	if (end == digits || *end)
		return false;
	text += length + strspn(text + length, " ");
	for (; units->suffix; units++) {
		if (strcasecmp(text, units->suffix) != 0)
			continue;
		number = number * (double)units->scale + 0.5;
		if (number >= 0x1p63)
			return false;
		*value = (uint64_t)number;
		return true;
	}
	return false;
}

bool text_to_duration(const char *text, uint64_t *duration_ns)
{
	static const struct unit units[] = {
		{ "", NS_PER_SECOND },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "d", 86400 * NS_PER_SECOND },
		{ NULL, 0 },
	};

	return scale_by_unit(text, units, duration_ns);
}

bool text_to_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "b", 1 },	     { "k", KIB },	 { "kb", KIB },
		{ "kib", KIB },	  { "m", MIB },	     { "mb", MIB },	 { "mib", MIB },
		{ "g", 1 << 30 }, { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL, 0 },
	};

	return scale_by_unit(text, units, bytes);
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
