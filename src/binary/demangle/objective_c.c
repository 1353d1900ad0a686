/* _i_CLASS_CATEGORY_SELECTOR, or _c_ for a class's own method. The selector's colons have become
 * underscores, which all three parts may also have, so the name alone does not say how it splits.
 */
#include "schemes.h"
#include "xperf/binary/language_marks.h"

/* The underscore after the longest class that the name begins with, or NULL. */
static const char *end_of_class(const char *name, const struct language_marks *marks)
{
	const char *found = NULL;

	for (const char *end = name; (end = strchr(end, '_')); end++)
		if (marks_have(marks, MARK_OBJC_CLASS, name, (size_t)(end - name)))
			found = end;
	return found;
}

bool decode_objective_c(const char *name, const struct language_marks *marks, struct buffer *text)
{
	bool is_of_instance = skip_prefix(&name, "_i_");
	const char *end =
		is_of_instance || skip_prefix(&name, "_c_") ? end_of_class(name, marks) : NULL;
	const char *joint = end ? strchr(end + 1, '_') : NULL;

	if (!joint || !joint[1])
		return false;

	/* Only a selector with arguments has colons, and then it ends in one. */
	const char *selector =
		text_ends_with(name, "_") ? marks_selector(marks, joint + 1) : joint + 1;

	if (!selector)
		return false;
	buffer_printf(text, "%c[%.*s", is_of_instance ? '-' : '+', (int)(end - name), name);
	if (joint > end + 1)
		buffer_printf(text, "(%.*s)", (int)(joint - end - 1), end + 1);
	buffer_printf(text, " %s]", selector);
	return true;
}
