/* Procedures of Fortran's modules, as MODULE::PROCEDURE. An external procedure, such as "solve_",
 * cannot be told from a C function that is meant to be called from Fortran, so it stays as it is.
 */
#include "schemes.h"
#include "xperf/binary/language_marks.h"

#define NAME_CHARACTERS LOWER_CASE DIGITS "_$"

/* The length of the name that comes next. Compilers turn them all into lower case. */
static size_t name_length(const char *next)
{
	return is_one_of(*next, LOWER_CASE) ? strspn(next, NAME_CHARACTERS) : 0;
}

/* __MODULE_MOD_PROCEDURE, or __MODULE.SUBMODULE_MOD_PROCEDURE */
bool decode_gfortran(const char *name, struct buffer *text)
{
	const char *procedure = strstr(name, "_MOD_");

	if (!procedure || !skip_prefix(&name, "__"))
		return false;
	for (bool more = true; more; more = skip_prefix(&name, ".")) {
		if (name >= procedure || !name_length(name))
			return false;

		size_t length = MIN(name_length(name), (size_t)(procedure - name));

		buffer_printf(text, "%.*s::", (int)length, name);
		name += length;
	}
	if (!skip_prefix(&name, "_MOD_"))
		return false;
	buffer_printf(text, "%s", name);
	return consists_of(name, WORD_CHARACTERS "$");
}

/* _Q, then scopes that each begin with a letter: M for a module, S a submodule and F a host, which
 * has no name if it is the main program. Last comes P and the procedure. */
bool decode_flang(const char *name, struct buffer *text)
{
	if (!skip_prefix(&name, "_Q"))
		return false;
	while (is_one_of(*name, "MSF")) {
		size_t length = name_length(name + 1);

		if (length)
			buffer_printf(text, "%.*s::", (int)length, name + 1);
		else if (*name != 'F')
			return false;
		name += 1 + length;
	}
	if (!skip_prefix(&name, "P") || !name_length(name))
		return false;
	buffer_printf(text, "%s", name);
	return !name[name_length(name)];
}

/* MODULE_mp_PROCEDURE_ */
bool decode_intel_fortran(const char *name, const struct language_marks *marks, struct buffer *text)
{
	if (!consists_of(name, NAME_CHARACTERS) || !text_ends_with(name, "_"))
		return false;
	for (const char *end = name; (end = strstr(end, "_mp_")); end++) {
		const char *procedure = end + strlen("_mp_");

		if (name_length(procedure) &&
		    marks_have(marks, MARK_FORTRAN_MODULE, name, (size_t)(end - name))) {
			buffer_printf(text, "%.*s::%.*s", (int)(end - name), name,
				      (int)strlen(procedure) - 1, procedure);
			return true;
		}
	}
	return false;
}
