/* The names that V8 and CPython give to the code that they generate, which hold a function's place
 * in its source: "JS:*parse /app/a.js:5:18" and "py::Parser.parse:/app/a.py". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "xperf/base/alloc.h"

enum script_language {
	SCRIPT_JAVASCRIPT,
	SCRIPT_PYTHON,
};

#define SCRIPT_ANONYMOUS "(anonymous)"

struct script_name {
	enum script_language language;
	char *function; /* SCRIPT_ANONYMOUS if it has no name */
	char *file;
	uint32_t line, column; /* 0 if they are not given */
};

/* Takes a runtime's name, or one from script_name_plain(). False if it tells no file. */
bool script_name_parse(const char *text, struct script_name *name);
void script_name_clear(struct script_name *name);

/* Leaves out which of V8's compilers made the code, so that a function has one name. Its place
 * stays, since nothing else tells namesakes apart. Other names are copied as they are. */
NEVER_NULL char *script_name_plain(const char *text);

/* Whether V8 names code so: a function's, or a regular expression's. */
bool script_name_is_v8(const char *text);
/* Whether it is from TurboFan, V8's last tier. */
bool script_name_is_optimized(const char *text);
