/* What Debian's static libraries call in glibc and musl lacks, so that they can be linked with
 * musl for a test. A system built on musl has libraries that need none of this.
 *
 * The functions whose names end in _chk are those that _FORTIFY_SOURCE substitutes. Here they
 * ignore the size of the destination, as a build without it would. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,clang-analyzer-security.insecureAPI.strcpy) */

/* The body of a function that passes what follows `format` to `call`, as `arguments`. */
#define FORWARD(call)                \
	va_list arguments;           \
	va_start(arguments, format); \
	int result = call;           \
	va_end(arguments);           \
	return result

int __printf_chk(int flag, const char *format, ...)
{
	FORWARD(vprintf(format, arguments));
}

int __fprintf_chk(FILE *stream, int flag, const char *format, ...)
{
	FORWARD(vfprintf(stream, format, arguments));
}

int __sprintf_chk(char *to, int flag, size_t room, const char *format, ...)
{
	FORWARD(vsprintf(to, format, arguments));
}

int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, ...)
{
	FORWARD(vsnprintf(to, size, format, arguments));
}

int __asprintf_chk(char **text, int flag, const char *format, ...)
{
	FORWARD(vasprintf(text, format, arguments));
}

int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments)
{
	return vfprintf(stream, format, arguments);
}

int __vsprintf_chk(char *to, int flag, size_t room, const char *format, va_list arguments)
{
	return vsprintf(to, format, arguments);
}

int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *format,
		    va_list arguments)
{
	return vsnprintf(to, size, format, arguments);
}

int __vasprintf_chk(char **text, int flag, const char *format, va_list arguments)
{
	return vasprintf(text, format, arguments);
}

void __vsyslog_chk(int priority, int flag, const char *format, va_list arguments)
{
	vsyslog(priority, format, arguments);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return memcpy(to, from, size);
}

char *__stpcpy_chk(char *to, const char *from, size_t room)
{
	return stpcpy(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	return strcpy(to, from);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
	return strcat(to, from);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *rawmemchr(const void *start, int wanted)
{
	const unsigned char *next = start;

	while (*next != (unsigned char)wanted)
		next++;
	return (void *)next;
}

/* popt calls this for its configuration files, and libdw error() when memory has run out. */
int glob_pattern_p(const char *pattern, int quoted)
{
	return strpbrk(pattern, "*?[") != NULL;
}

void error(int status, int errnum, const char *format, ...)
{
	fprintf(stderr, "%s: %s\n", format, strerror(errnum));
	if (status)
		exit(status);
}
/* NOLINTEND(misc-unused-parameters,clang-analyzer-security.insecureAPI.strcpy) */
