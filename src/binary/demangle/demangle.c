#include "schemes.h"

static bool (*const evident_schemes[])(const char *name, struct buffer *text) = {
	decode_d, decode_gfortran, decode_flang, decode_ocaml, decode_pascal,
};

static bool (*const marked_schemes[])(const char *name, const struct language_marks *marks,
				      struct buffer *text) = {
	decode_intel_fortran,
	decode_objective_c,
	decode_gccgo,
	decode_ada,
};

static struct buffer *emptied(struct buffer *text)
{
	text->size = 0;
	return text;
}

/* Where the suffix begins that compilers give to copies and pieces of a function, and gcc to nested
 * ones. It is "" if there is none. */
static const char *clone_suffix(const char *name)
{
	static const char *const words[] = { "cold",	 "constprop",  "isra",	 "part",
					     "lto_priv", "llvm",       "__uniq", "localalias",
					     "__part",	 "specialized" };

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		if (is_one_of(dot[1], DIGITS))
			return dot;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			const char *rest = dot + 1;

			if (skip_prefix(&rest, words[i]) && (!*rest || *rest == '.'))
				return dot;
		}
	}
	return name + strlen(name);
}

static bool decode_stem(const char *stem, const struct language_marks *marks, struct buffer *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(evident_schemes); i++)
		if (evident_schemes[i](stem, emptied(text)))
			return true;
	for (size_t i = 0; marks && i < ARRAY_SIZE(marked_schemes); i++)
		if (marked_schemes[i](stem, marks, emptied(text)))
			return true;
	return false;
}

static void put_function(const char *name, enum demangle_mode mode,
			 const struct language_marks *marks, struct buffer *text)
{
	if (decode_gcj(name, emptied(text)) || decode_rust(name, emptied(text)) ||
	    decode_cpp(name, mode, emptied(text)) || decode_jvm(name, emptied(text)) ||
	    decode_go(name, emptied(text)))
		return;

	const char *suffix = clone_suffix(name);
	autofree char *stem = xstrndup(name, (size_t)(suffix - name));

	if (!decode_stem(stem, marks, text))
		buffer_printf(emptied(text), "%s", name);
	else if (*suffix && consists_of(suffix + 1, DIGITS))
		buffer_printf(text, " [#%s]", suffix + 1);
	else if (*suffix)
		buffer_printf(text, " [clone %s]", suffix);
}

/* Gives the name's length without its tail: "@plt", or a version. */
static size_t split_tail(const char *name, const char **tail)
{
	size_t length = strcspn(name, "@");

	*tail = name + length;
	/* mold has symbols of its own for stubs. */
	if (**tail || !(text_ends_with(name, "$plt") || text_ends_with(name, "$pltgot")))
		return length;
	*tail = "@plt";
	return (size_t)(strrchr(name, '$') - name);
}

char *demangle_with_marks(const char *name, enum demangle_mode mode,
			  const struct language_marks *marks)
{
	const char *tail;
	size_t length = split_tail(name, &tail);

	if (mode == DEMANGLE_NONE || length > LONGEST_MANGLED)
		return xstrdup(name);

	autofree char *mangled = xstrndup(name, length);
	scoped(buffer) function = { 0 };
	scoped(buffer) label = { 0 };
	scoped(buffer) text = { 0 };

	if (!decode_openmp(mangled, &function, &label)) {
		put_function(mangled, mode, marks, &text);
	} else if (function.size) {
		put_function(buffer_text(&function), mode, marks, &text);
		buffer_printf(&text, " [%s]", buffer_text(&label));
	} else {
		buffer_printf(&text, "%s", buffer_text(&label));
	}
	buffer_printf(&text, "%s", tail);
	return buffer_take_text(&text);
}

char *demangle(const char *name, enum demangle_mode mode)
{
	return demangle_with_marks(name, mode, NULL);
}

char *demangle_cpp_or_rust(const char *name, enum demangle_mode mode)
{
	size_t length = strcspn(name, "@");

	if (mode == DEMANGLE_NONE || length > LONGEST_MANGLED)
		return xstrdup(name);

	autofree char *mangled = xstrndup(name, length);
	scoped(buffer) text = { 0 };

	if (!decode_rust(mangled, &text) && !decode_cpp(mangled, mode, emptied(&text)))
		return xstrdup(name);
	buffer_printf(&text, "%s", name + length);
	return buffer_take_text(&text);
}

bool demangle_needs_marks(const char *name)
{
	if (*name == '_')
		return text_starts_with(name, "_ada_") || text_starts_with(name, "_i_") ||
		       text_starts_with(name, "_c_");
	if (strstr(name, "__") || strstr(name, "_mp_"))
		return !text_starts_with(name, "caml");

	/* The escapes of gccgo, in a name with a package. */
	if (name + strcspn(name, ".") == clone_suffix(name))
		return false;
	for (const char *next = name; (next = strchr(next, '_'));)
		if (is_one_of(*++next, DIGITS "uUx"))
			return true;
	return false;
}
