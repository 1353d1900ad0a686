#include "xperf/binary/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, whose allocators have the names of ours. */
#define LIBIBERTY_H
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "short_names.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

/* libiberty takes stack in proportion to a name, and a short name can stand for gigabytes. */
#define LONGEST_MANGLED (8 * KIB)
#define LONGEST_DEMANGLED (64 * KIB)

typedef int demangler(const char *mangled, int options, demangle_callbackref put, void *output);

struct output {
	struct buffer *text;
	jmp_buf too_long;
};

/* The callback demanglers hold no memory while they print, so they can be left by a jump. */
static void put_part(const char *part, size_t length, void *context)
{
	struct output *output = context;

	if (output->text->size + length > LONGEST_DEMANGLED)
		longjmp(output->too_long, 1);
	buffer_put(output->text, part, length);
}

static bool run(demangler *decode, int options, const char *mangled, struct buffer *text)
{
	struct output output = { .text = text };

	text->size = 0;
	if (setjmp(output.too_long))
		return false;
	return decode(mangled, options, put_part, &output) && text->size;
}

/* How much of the name is Rust's own, or 0. A legacy name ends in "17h", 16 digits and "E". */
static size_t rust_length(const char *name)
{
	if (text_starts_with(name, "_R"))
		return strcspn(name, ".");
	for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
		if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
			return (size_t)(hash + 20 - name);
	return 0;
}

static bool demangle_rust(const char *name, struct buffer *text)
{
	autofree char *own = xstrndup(name, rust_length(name));
	const char *suffix = name + strlen(own);

	if ((*suffix && *suffix != '.') || !run(rust_demangle_callback, 0, own, text))
		return false;
	/* ".llvm.N" only keeps names apart during link-time optimisation. */
	if (*suffix && !text_starts_with(suffix, ".llvm."))
		buffer_printf(text, " [clone %s]", suffix);
	return true;
}

static bool demangle_cpp(const char *name, enum demangle_mode mode, struct buffer *text)
{
	/* Without the flag, libiberty refuses the long names that templates really have. */
	if (!run(cplus_demangle_v3_callback, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, name,
		 text))
		return false;
	if (mode == DEMANGLE_SMART)
		shorten_standard_names(text);
	return true;
}

char *demangle(const char *name, enum demangle_mode mode)
{
	size_t length = strcspn(name, "@"); /* "@plt", or a version */

	if (mode == DEMANGLE_NONE || name[0] != '_' || length > LONGEST_MANGLED)
		return xstrdup(name);

	autofree char *mangled = xstrndup(name, length);
	scoped(buffer) text = { 0 };

	if (!demangle_rust(mangled, &text) && !demangle_cpp(mangled, mode, &text))
		return xstrdup(name);
	buffer_printf(&text, "%s", name + length);
	return buffer_take_text(&text);
}
