/* The languages that libiberty demangles, and guards against names that would overwhelm it. */
#include <ctype.h>
#include <setjmp.h>
#include <string.h>

/* Keeps out libiberty.h, whose allocators have the names of ours. */
#define LIBIBERTY_H
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "schemes.h"
#include "short_names.h"
#include "xperf/base/vector.h"
#include "xperf/binary/language_marks.h"

/* A short name can stand for gigabytes. */
#define LONGEST_DEMANGLED (64 * KIB)

#ifndef DMGL_NO_RECURSE_LIMIT
#define DMGL_NO_RECURSE_LIMIT 0 /* before binutils 2.32 there is no limit */
#endif

/* Without the last, libiberty refuses the long names that templates really have. */
#define CPP_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

/* The D and Ada demanglers call xmalloc(), xstrdup() and these. We have the first two, and if we
 * lacked one, the linker would bring in all of libiberty's allocators, which clash with ours. */
void *xrealloc(void *memory, size_t size);
void xmalloc_failed(size_t size);

void *xrealloc(void *memory, size_t size)
{
	return xreallocarray(memory, size, 1);
}

void xmalloc_failed(size_t size)
{
	(void)size;
	die_out_of_memory();
}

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

#ifdef HAVE_RUST_DEMANGLE_CALLBACK

/* libiberty counts through the lifetimes of a for<...> even where it prints none of them. */
static bool binds_millions(const char *name)
{
	for (const char *binder = name; (binder = strchr(binder + 1, 'G'));) {
		size_t digits = 0;

		while (isalnum((uint8_t)binder[1 + digits]))
			digits++;
		if (strchr("FD", binder[-1]) && digits > 3 && binder[1 + digits] == '_')
			return true;
	}
	return false;
}

static bool run_rust(const char *name, struct buffer *text)
{
	return !(text_starts_with(name, "_R") && binds_millions(name)) &&
	       run(rust_demangle_callback, 0, name, text);
}

#else

/* Before binutils 2.34, libiberty knows only legacy names, which it first demangles as C++. That
 * step has no limit there, so it is tried within ours. */
static bool run_rust(const char *name, struct buffer *text)
{
	autofree char *plain =
		decode_cpp(name, DEMANGLE_NORMAL, text) ? rust_demangle(name, 0) : NULL;

	text->size = 0;
	if (plain)
		buffer_printf(text, "%s", plain);
	return plain != NULL;
}

#endif

bool decode_rust(const char *name, struct buffer *text)
{
	if (*name != '_')
		return false;

	autofree char *own = xstrndup(name, rust_length(name));
	const char *suffix = name + strlen(own);

	if ((*suffix && *suffix != '.') || !run_rust(own, text))
		return false;
	/* ".llvm.N" only keeps names apart during link-time optimisation. */
	if (*suffix && !text_starts_with(suffix, ".llvm."))
		buffer_printf(text, " [clone %s]", suffix);
	return true;
}

/* Sets those of a node's two children that it has. */
static void children_of(const struct demangle_component *node,
			const struct demangle_component *children[2])
{
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		break;
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		children[1] = node->u.s_binary.right;
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		children[0] = node->u.s_unary_num.sub;
		break;
	default:
		children[0] = node->u.s_binary.left;
		children[1] = node->u.s_binary.right;
	}
}

/* Before it prints a pack expansion, libiberty searches it, visiting shared parts over again. */
static bool has_huge_pack(const char *name)
{
	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ") &&
	    !strstr(name, "sP"))
		return false;

	autofree void *nodes = NULL;
	const struct demangle_component *root =
		cplus_demangle_v3_components(name, CPP_OPTIONS, &nodes);
	size_t nodes_size = 2 * strlen(name) * sizeof(*root);
	VECTOR(const struct demangle_component *) pending = { 0 };
	size_t visits = 0;

	if (root)
		vector_push(&pending, root);
	while (pending.count && ++visits < LONGEST_DEMANGLED) {
		const struct demangle_component *children[2] = { 0 };

		children_of(pending.items[--pending.count], children);
		/* A later libiberty may have kinds of leaf that we take for branches. */
		for (size_t i = 0; i < ARRAY_SIZE(children); i++)
			if (children[i] && (uintptr_t)children[i] - (uintptr_t)nodes < nodes_size)
				vector_push(&pending, children[i]);
	}
	vector_clear(&pending);
	return visits == LONGEST_DEMANGLED;
}

bool decode_cpp(const char *name, enum demangle_mode mode, struct buffer *text)
{
	if (*name != '_' || has_huge_pack(name) ||
	    !run(cplus_demangle_v3_callback, CPP_OPTIONS, name, text))
		return false;
	if (mode == DEMANGLE_SMART)
		shorten_standard_names(text);
	return true;
}

static int java_demangler(const char *mangled, int options, demangle_callbackref put, void *output)
{
	(void)options;
	return java_demangle_v3_callback(mangled, put, output);
}

/* gcj mangles as C++ does, but for a 'J' and the result's type after a method's name. */
bool decode_gcj(const char *name, struct buffer *text)
{
	const char *next = name;

	if (!skip_prefix(&next, "_ZN"))
		return false;
	while (is_one_of(*next, DIGITS)) {
		char *word;
		unsigned long length = strtoul(next, &word, 10);

		next = word + strnlen(word, length);
	}
	return text_starts_with(next, "EJ") && !has_huge_pack(name) &&
	       run(java_demangler, 0, name, text);
}

#define MOST_D_STEPS (16 * MIB)

/* After a 'Q' comes a distance in base 26, whose last digit is in lower case. 0 if it does not. */
static size_t d_reference(const char *digits)
{
	size_t distance = 0;

	for (; is_one_of(*digits, UPPER_CASE) && distance < LONGEST_MANGLED; digits++)
		distance = distance * 26 + (size_t)(*digits - 'A');
	return is_one_of(*digits, LOWER_CASE) ? distance * 26 + (size_t)(*digits - 'a') : 0;
}

/* The D demangler cannot be stopped, so its work is estimated first. A reference to a type may
 * repeat all that lies between that type and itself, and what looks like the parameters of an
 * enclosing function may be parsed twice. */
static bool is_costly_d(const char *name)
{
	size_t length = strlen(name);
	autofree uint64_t *steps_before = xcalloc(length + 1, sizeof(*steps_before));
	unsigned int doublings = 0;

	for (size_t i = 0; i < length; i++) {
		size_t distance = name[i] == 'Q' ? d_reference(name + i + 1) : 0;
		bool repeats_type =
			distance && distance <= i && !is_one_of(name[i - distance], DIGITS);

		steps_before[i + 1] = steps_before[i] + 1;
		if (repeats_type)
			steps_before[i + 1] += steps_before[i] - steps_before[i - distance];
		doublings += is_one_of(name[i], "FUWRY") && i && name[i - 1] != 'Q';
		if (steps_before[i + 1] > MOST_D_STEPS)
			return true;
	}
	return doublings > 20 || (uint64_t)length << doublings > MOST_D_STEPS;
}

bool decode_d(const char *name, struct buffer *text)
{
	if (!text_starts_with(name, "_D") || is_costly_d(name))
		return false;

	autofree char *plain = dlang_demangle(name, DMGL_DLANG);

	if (!plain || strlen(plain) > LONGEST_DEMANGLED)
		return false;
	buffer_printf(text, "%s", plain);
	return true;
}

/* libiberty leaves room for only one attribute, such as 'Output, that is longer than its code. */
static bool has_many_attributes(const char *name)
{
	const char *first = strpbrk(name, "SD");

	return first && strpbrk(first + 1, "SD");
}

/* libiberty drops the endings that tell namesakes apart. */
static void put_ada_ending(const char *name, struct buffer *text)
{
	const char *last = strrchr(name, '_');

	if (last && last > name && last[-1] == '_' && is_one_of(last[1], DIGITS))
		buffer_printf(text, " [#%s]", last + 1);
	else if (last && is_one_of(last[1], "BE") && is_one_of(last[2], DIGITS))
		buffer_printf(text, " [%s]", last[1] == 'B' ? "barrier" : "entry");
	else if (text_ends_with(name, "P"))
		buffer_printf(text, " [locking]");
}

bool decode_ada(const char *name, const struct language_marks *marks, struct buffer *text)
{
	const char *unit = name;
	bool is_library_level = skip_prefix(&unit, "_ada_");
	const char *end = strstr(unit, "__") ?: unit + strlen(unit);

	if (!(*end || is_library_level) || has_many_attributes(name) ||
	    !marks_have(marks, MARK_ADA_UNIT, unit, (size_t)(end - unit)))
		return false;

	autofree char *plain = ada_demangle(name, DMGL_GNAT);

	if (!plain || *plain == '<')
		return false;
	buffer_printf(text, "%s", plain);
	put_ada_ending(name, text);
	return true;
}
