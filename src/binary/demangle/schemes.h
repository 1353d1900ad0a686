/* The ways in which compilers mangle names. Each decoder takes an empty `text`, and gives false if
 * the name is not of its kind; what it has put in `text` then means nothing. */
#pragma once

#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/binary/demangle.h"

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD_CHARACTERS LOWER_CASE UPPER_CASE DIGITS "_"

/* libiberty takes stack in proportion to a name. */
#define LONGEST_MANGLED (8 * KIB)

/* Steps over `prefix` if it comes next. */
static inline bool skip_prefix(const char **next, const char *prefix)
{
	bool found = text_starts_with(*next, prefix);

	*next += found ? strlen(prefix) : 0;
	return found;
}

static inline bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static inline bool is_one_of(char character, const char *characters)
{
	return character && strchr(characters, character);
}

/* The value of `count` hexadecimal digits, at most 7; -1 if there are fewer. */
static inline int hex_value(const char *digits, size_t count)
{
	int value = 0;

	for (size_t i = 0; i < count; i++) {
		if (!is_one_of(digits[i], DIGITS "abcdefABCDEF"))
			return -1;
		value = value * 16 +
			(digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
	}
	return value;
}

/* These take the suffixes of clones too. */
bool decode_rust(const char *name, struct buffer *text);
bool decode_cpp(const char *name, enum demangle_mode mode, struct buffer *text);

bool decode_gcj(const char *name, struct buffer *text);
bool decode_d(const char *name, struct buffer *text);
bool decode_jvm(const char *name, struct buffer *text);
bool decode_go(const char *name, struct buffer *text);
bool decode_ocaml(const char *name, struct buffer *text);
bool decode_pascal(const char *name, struct buffer *text);
bool decode_gfortran(const char *name, struct buffer *text);
bool decode_flang(const char *name, struct buffer *text);

/* These would take C's names for their own, but for the marks. */
bool decode_ada(const char *name, const struct language_marks *marks, struct buffer *text);
bool decode_gccgo(const char *name, const struct language_marks *marks, struct buffer *text);
bool decode_intel_fortran(const char *name, const struct language_marks *marks,
			  struct buffer *text);
bool decode_objective_c(const char *name, const struct language_marks *marks, struct buffer *text);

/* For the code of an OpenMP construct: gives the mangled name of the function that has it, which is
 * empty if the compiler does not say, and a label such as "OpenMP region 2". */
bool decode_openmp(const char *name, struct buffer *function, struct buffer *label);
