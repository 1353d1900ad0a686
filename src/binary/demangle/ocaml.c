/* camlMODULE__FUNCTION_STAMP. From OCaml 5.1 on, a dot or a dollar sign follows the module. */
#include "schemes.h"

static void put_unescaped(const char *next, const char *end, struct buffer *text)
{
	while (next < end) {
		const char *digits = next;
		int byte = skip_prefix(&digits, "$$") || skip_prefix(&digits, "$")
				   ? hex_value(digits, 2)
				   : -1;

		if (byte > ' ' && digits + 2 <= end) {
			buffer_put_u8(text, (uint8_t)byte);
			next = digits + 2;
		} else {
			buffer_put_u8(text, (uint8_t)*next++);
		}
	}
}

bool decode_ocaml(const char *name, struct buffer *text)
{
	if (!skip_prefix(&name, "caml") || !is_one_of(*name, UPPER_CASE) ||
	    !consists_of(name, WORD_CHARACTERS "$."))
		return false;

	/* Libraries join their modules' names with two underscores too. */
	for (bool more = true; more;) {
		const char *end = name + strcspn(name, ".$");
		const char *joint = strstr(name, "__");

		if (joint && joint < end)
			end = joint;
		more = end == joint && is_one_of(end[2], UPPER_CASE);
		if (!*end)
			return false;
		buffer_printf(text, "%.*s.", (int)(end - name), name);
		name = end + (end == joint ? 2 : 1);
	}
	if (strcmp(name, "entry") == 0) {
		buffer_printf(text, "entry");
		return true;
	}

	/* It tells apart namesakes, of which anonymous functions have many. */
	const char *stamp = strrchr(name, '_');

	if (!stamp || stamp == name || !consists_of(stamp + 1, DIGITS))
		return false;
	put_unescaped(name, stamp, text);
	buffer_printf(text, " [#%s]", stamp + 1);
	return true;
}
