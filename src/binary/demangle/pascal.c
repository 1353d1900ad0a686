/* Free Pascal: UNIT$_$CLASS_$__$$_ROUTINE$PARAMETER$PARAMETER$$RESULT, all in upper case. */
#include "schemes.h"

static void put_routine(const char *routine, struct buffer *text)
{
	size_t length = strcspn(routine, "$");
	const char *end = strstr(routine, "$$") ?: routine + strlen(routine);

	buffer_printf(text, ".%.*s", (int)length, routine);
	for (const char *next = routine + length; next < end; next += length) {
		bool is_first = next == strchr(routine, '$');

		length = strcspn(++next, "$");
		buffer_printf(text, "%s%.*s%s", is_first ? "(" : ", ", (int)length, next,
			      next + length == end ? ")" : "");
	}
}

/* Classes, each of which ends in "_$_", and then the routine that this one is nested in, if any. */
static void put_scopes(const char *scopes, struct buffer *text)
{
	for (const char *end; (end = strstr(scopes, "_$_")); scopes = end + strlen("_$_"))
		buffer_printf(text, ".%.*s", (int)(end - scopes), scopes);
	/* A result's type would hide the routines that follow it. */
	if (strstr(scopes, "$$") && strchr(strstr(scopes, "$$"), '_'))
		buffer_printf(text, ".%s", scopes);
	else if (*scopes)
		put_routine(scopes, text);
}

bool decode_pascal(const char *name, struct buffer *text)
{
	skip_prefix(&name, "P$"); /* a program, and not a unit */

	const char *routine = strstr(name, "_$$_");

	/* Operators, which begin with a dollar sign, may differ in their results alone. */
	if (!routine || !is_one_of(*name, UPPER_CASE "_") || !is_one_of(routine[4], UPPER_CASE "_"))
		return false;

	autofree char *unit = xstrndup(name, (size_t)(routine - name));
	char *scopes = strstr(unit, "$_$");

	if (scopes)
		*scopes = '\0';
	buffer_printf(text, "%s", unit);
	if (scopes)
		put_scopes(scopes + strlen("$_$"), text);
	put_routine(routine + strlen("_$$_"), text);
	return consists_of(unit, UPPER_CASE DIGITS "_.");
}
