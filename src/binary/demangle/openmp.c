/* Compilers move the body of an OpenMP construct into a function of its own. */
#include "schemes.h"

/* What follows the name of the function that has the construct. Before version 17, clang leaves
 * that name out. Of two that begin alike, the longer comes first. */
static const struct {
	const char *infix;
	const char *label;
} kinds[] = {
	{ "._omp_fn", "OpenMP region" }, /* gcc */
	{ ".omp_outlined._debug__", "OpenMP region body" }, /* clang, with -g */
	{ ".omp_outlined_debug__", "OpenMP region body" },
	{ ".omp_outlined", "OpenMP region" },
	{ "__omp_outlined___debug__", "OpenMP region body" },
	{ "__omp_outlined", "OpenMP region" },
	{ ".omp_task_entry", "OpenMP task" },
	{ "..omp_par", "OpenMP region" }, /* flang */
	{ ".DIR.OMP", "OpenMP region" }, /* Intel's ifx and icx */
};

/* Intel's classic compilers: L_FUNCTION_LINE__par_region0_2_1, or __par_loop */
static bool decode_intel(const char *name, struct buffer *function, struct buffer *label)
{
	const char *kind = strstr(name, "__par_region") ?: strstr(name, "__par_loop");

	if (!kind || !skip_prefix(&name, "L_") || kind <= name)
		return false;

	const char *line = kind;
	const char *number = kind + strcspn(kind, DIGITS);

	while (line > name && is_one_of(line[-1], DIGITS))
		line--;
	if (line == kind || line - name < 2 || line[-1] != '_' || !consists_of(number, DIGITS "_."))
		return false;
	buffer_put(function, name, (size_t)(line - 1 - name));
	buffer_printf(label, "OpenMP %s %s at line %.*s", strstr(kind, "loop") ? "loop" : "region",
		      number, (int)(kind - line), line);
	return true;
}

bool decode_openmp(const char *name, struct buffer *function, struct buffer *label)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *infix = strstr(name, kinds[i].infix);

		/* With no dot, it could be the end of a C function's name. */
		if (!infix || (*infix != '.' && infix != name))
			continue;

		const char *rest = infix + strlen(kinds[i].infix);

		if (*rest && !is_one_of(*rest, "._" DIGITS))
			continue;
		/* The rest tells the regions of one function apart. */
		rest += strspn(rest, "._");
		buffer_put(function, name, (size_t)(infix - name));
		buffer_printf(label, "%s%s%s", kinds[i].label, *rest ? " " : "", rest);
		return true;
	}
	return decode_intel(name, function, label);
}
