/* Go's names are readable but for the characters that its two compilers escape. */
#include "schemes.h"
#include "xperf/binary/language_marks.h"

/* Go's own compiler writes %2e for a dot in the last part of a package's path, and the same for
 * bytes that are not ASCII. The URLs in the names of JavaScript's functions have other escapes. */
bool decode_go(const char *name, struct buffer *text)
{
	if (!strchr(name, '%') ||
	    name[strspn(name, LOWER_CASE UPPER_CASE DIGITS "_-~+./")] != '%' ||
	    !strchr(strchr(name, '%'), '.'))
		return false;
	while (*name) {
		int byte = *name == '%' ? hex_value(name + 1, 2) : (uint8_t)*name;

		if (*name == '%' && byte != '.' && byte < 0x80)
			return false;
		buffer_put_u8(text, (uint8_t)byte);
		name += *name == '%' ? 3 : 1;
	}
	return true;
}

static void put_utf8(int code, struct buffer *text)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buffer_put_u8(text, (uint8_t)(leads[more] | code >> 6 * more));
	while (more--)
		buffer_put_u8(text, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}

/* What follows an underscore, from gccgo 11 on. */
static bool put_escaped(const char **next, struct buffer *text)
{
	static const char codes[] = "_0123456789abc";
	static const char meanings[] = "_./*,{}[]()\" ;";

	if (is_one_of(**next, codes)) {
		buffer_put_u8(text, (uint8_t)meanings[strchr(codes, *(*next)++) - codes]);
		return true;
	}

	size_t digits = skip_prefix(next, "x")	   ? 2
			: skip_prefix(next, "u")   ? 4
			: skip_prefix(next, "U00") ? 6
						   : 0;
	int code = hex_value(*next, digits);

	if (code <= 0 || code > 0x10ffff)
		return false;
	put_utf8(code, text);
	*next += digits;
	return true;
}

bool decode_gccgo(const char *name, const struct language_marks *marks, struct buffer *text)
{
	size_t package_length = strcspn(name, ".");

	if (!name[package_length] || !marks_have(marks, MARK_GO_PACKAGE, name, package_length))
		return false;
	while (*name) {
		if (!skip_prefix(&name, "_"))
			buffer_put_u8(text, (uint8_t)*name++);
		else if (!put_escaped(&name, text))
			return false;
	}
	return true;
}
