/* cmocka, with what it needs first, and assertions about xperf's errors and texts. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "xperf/base/error.h"

#ifdef __clang_analyzer__
/* cmocka leaves a failed test by longjmp, which the analyser cannot see. */
#undef fail
#define fail() abort()
#undef assert_true
#define assert_true(condition) ((condition) ? (void)0 : abort())
#undef assert_non_null
#define assert_non_null(pointer) assert_true(pointer)
#endif

#define assert_ok(call)                                       \
	do {                                                  \
		struct error *failure_ = (call);              \
		if (failure_)                                 \
			fail_msg("%s", error_line(failure_)); \
	} while (0)

#define assert_contains(text, part)                                     \
	do {                                                            \
		const char *text_ = (text);                             \
		if (!strstr(text_, part))                               \
			fail_msg("'%s' is not in '%s'", (part), text_); \
	} while (0)

/* The call must fail, with `part` in its message, cause or remedy. */
#define assert_fails(call, part)                             \
	do {                                                 \
		owned(error) failure_ = (call);              \
		assert_non_null(failure_);                   \
		autofree char *line_ = error_line(failure_); \
		assert_contains(line_, part);                \
	} while (0)

/* A seeded generator (splitmix64), so that property tests repeat exactly. */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}
