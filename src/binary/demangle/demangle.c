#include "xperf/binary/demangle.h"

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

#include "short_names.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

/* libiberty takes stack in proportion to a name, and a short name can stand for gigabytes. */
#define LONGEST_MANGLED (8 * KIB)
#define LONGEST_DEMANGLED (64 * KIB)

/* Without the last, libiberty refuses the long names that templates really have. */
#define CPP_OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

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

static bool demangle_rust(const char *name, struct buffer *text)
{
	autofree char *own = xstrndup(name, rust_length(name));
	const char *suffix = name + strlen(own);

	if (text_starts_with(own, "_R") && binds_millions(own))
		return false;
	if ((*suffix && *suffix != '.') || !run(rust_demangle_callback, 0, own, text))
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

static bool demangle_cpp(const char *name, enum demangle_mode mode, struct buffer *text)
{
	if (has_huge_pack(name) || !run(cplus_demangle_v3_callback, CPP_OPTIONS, name, text))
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
