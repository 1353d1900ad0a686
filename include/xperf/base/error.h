/* What failed, why, and what to do. A function that can fail returns NULL or an error that the
 * caller owns. The texts are lower case with no final stop, and may hold untrusted names. */
#pragma once

#include "xperf/base/alloc.h"

struct error;

NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
/* The cause starts out as strerror(errnum). */
NEVER_NULL struct error *error_from_errno(int errnum, const char *format, ...) PRINTF_LIKE(2, 3);
void error_free(struct error *err); /* accepts NULL */
DEFINE_OWNED(error)

/* Both return `err`. */
struct error *error_set_cause(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
struct error *error_set_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

const char *error_message(const struct error *err);
const char *error_cause(const struct error *err); /* "" if none */
const char *error_remedy(const struct error *err); /* "" if none */
int error_errno(const struct error *err); /* 0 if none */

/* "message: cause; remedy" on one line, for a failure that is survived. The caller frees it. */
NEVER_NULL char *error_line(const struct error *err);

/* Returns from the calling function if `call` gives an error. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)
