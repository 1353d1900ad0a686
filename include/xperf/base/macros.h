/* Small definitions that every stage uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#include "xperf/base/libc.h"

/* Older versions of gcc warn of nested designated initializers, and of a local named "main". */
#if __GNUC__ < 11 && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wmain"
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* "No entry", wherever tables refer to each other by index. */
#define NO_INDEX UINT32_MAX
