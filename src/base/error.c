#include "xperf/base/error.h"

#include <string.h>

struct error {
	char *message;
	char *cause;
	char *remedy;
	int errnum;
};

/* The old text is freed last, since it may be among the arguments. */
#define REPLACE_TEXT(field, format)                    \
	do {                                           \
		va_list args;                          \
		va_start(args, format);                \
		char *text = xvasprintf(format, args); \
		va_end(args);                          \
		free(field);                           \
		(field) = text;                        \
	} while (0)

struct error *error_new(const char *format, ...)
{
	struct error *err = xcalloc(1, sizeof(*err));

	REPLACE_TEXT(err->message, format);
	return err;
}

struct error *error_from_errno(int errnum, const char *format, ...)
{
	struct error *err = xcalloc(1, sizeof(*err));

	REPLACE_TEXT(err->message, format);
	err->errnum = errnum;
	err->cause = xstrdup(strerror(errnum));
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->cause);
	free(err->remedy);
	free(err);
}

struct error *error_set_cause(struct error *err, const char *format, ...)
{
	REPLACE_TEXT(err->cause, format);
	return err;
}

struct error *error_set_remedy(struct error *err, const char *format, ...)
{
	REPLACE_TEXT(err->remedy, format);
	return err;
}

const char *error_message(const struct error *err)
{
	return err->message;
}

const char *error_cause(const struct error *err)
{
	return err->cause ? err->cause : "";
}

const char *error_remedy(const struct error *err)
{
	return err->remedy ? err->remedy : "";
}

int error_errno(const struct error *err)
{
	return err->errnum;
}

char *error_line(const struct error *err)
{
	return xasprintf("%s%s%s%s%s", err->message, err->cause ? ": " : "", error_cause(err),
			 err->remedy ? "; " : "", error_remedy(err));
}
