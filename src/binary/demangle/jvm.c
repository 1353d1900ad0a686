/* What agents write into a JVM's perf map: "Ljava/lang/String;indexOf(II)I", or with no descriptor
 * "Ljava/lang/String;::indexOf". The result reads as in the map that HotSpot writes itself. */
#include "schemes.h"

/* After the 'L'. */
static bool put_class(const char **next, struct buffer *text)
{
	size_t length = strcspn(*next, "; ()[");

	if (!length || (*next)[length] != ';')
		return false;
	for (size_t i = 0; i < length; i++)
		buffer_put_u8(text, (*next)[i] == '/' ? '.' : (uint8_t)(*next)[i]);
	*next += length + 1;
	return true;
}

static bool put_type(const char **next, struct buffer *text)
{
	static const char codes[] = "BCDFIJSVZ";
	static const char *const primitives[] = { "byte", "char",  "double", "float",  "int",
						  "long", "short", "void",   "boolean" };
	size_t dimensions = strspn(*next, "[");

	*next += dimensions;
	if (is_one_of(**next, codes))
		buffer_printf(text, "%s", primitives[strchr(codes, *(*next)++) - codes]);
	else if (!skip_prefix(next, "L") || !put_class(next, text))
		return false;
	for (; dimensions; dimensions--)
		buffer_printf(text, "[]");
	return true;
}

bool decode_jvm(const char *name, struct buffer *text)
{
	scoped(buffer) method = { 0 };

	if (!skip_prefix(&name, "L") || !put_class(&name, &method))
		return false;
	skip_prefix(&name, "::");

	size_t length = strcspn(name, "(; ");

	if (!length)
		return false;
	buffer_printf(&method, ".%.*s", (int)length, name);
	name += length;
	if (skip_prefix(&name, "(")) {
		buffer_put_u8(&method, '(');
		for (const char *comma = ""; !skip_prefix(&name, ")"); comma = ", ") {
			buffer_printf(&method, "%s", comma);
			if (!put_type(&name, &method))
				return false;
		}
		buffer_put_u8(&method, ')');
		if (!put_type(&name, text))
			return false;
		buffer_put_u8(text, ' ');
	}
	buffer_put(text, method.bytes, method.size);
	return !*name;
}
