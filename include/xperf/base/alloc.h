/* Allocation that cannot fail (running out of memory ends the program), and scope cleanup. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "xperf/base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void die_out_of_memory(void);
/* What that then advises. The text is borrowed for good. */
void set_out_of_memory_remedy(const char *remedy);

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *items, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *bytes, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);

static inline void cleanup_memory(void *pointer)
{
	free(*(void **)pointer);
}

void cleanup_descriptor(const int *fd); /* keeps errno */

/* `autofree char *text = ...;` and `autoclose int fd = ...;` end with their scope. */
#define autofree __attribute__((cleanup(cleanup_memory)))
#define autoclose __attribute__((cleanup(cleanup_descriptor)))

/* After DEFINE_OWNED(thing), `owned(thing) it = thing_new();` calls thing_free() at scope end. */
#define DEFINE_OWNED(type)                                  \
	static inline void type##_cleanup(struct type **it) \
	{                                                   \
		type##_free(*it);                           \
	}
#define owned(type) __attribute__((cleanup(type##_cleanup))) struct type *

/* `scoped(buffer) text = { 0 };` is a struct by value; buffer_clear() runs at scope end. */
#define scoped(type) __attribute__((cleanup(type##_clear))) struct type

/* Hand a pointer or a descriptor out of its scope. */
#define take(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
