/* What a file's symbols tell of the languages in it. */
#pragma once

#include "xperf/binary/demangle.h"

enum mark_kind {
	MARK_ADA_UNIT, /* the first part of its name */
	MARK_GO_PACKAGE,
	MARK_FORTRAN_MODULE,
	MARK_OBJC_CLASS,
};

NEVER_NULL struct language_marks *language_marks_new(void);
void marks_add_symbol(struct language_marks *marks, const char *symbol);

/* Whether the first `length` bytes of `name` are one. */
bool marks_have(const struct language_marks *marks, enum mark_kind kind, const char *name,
		size_t length);
/* The selector that reads so once its colons are underscores; NULL unless there is just one. */
const char *marks_selector(const struct language_marks *marks, const char *mangled);
