/* What a fuzz target defines, and what it may use. It runs in an empty scratch directory. */
#pragma once

#include "xperf/base/cursor.h"
#include "xperf/base/error.h"

/* Each target defines these two. The first calls fuzz_seed() for each of its sound examples. */
void fuzz_seeds(void);
void fuzz_one(struct cursor input);

void fuzz_seed(const void *bytes, size_t size);
void fuzz_seed_text(const char *text);
void fuzz_seed_file(const char *path);

/* The rest of the input as a string, which the caller frees. */
NEVER_NULL char *fuzz_text(struct cursor input);
/* Steps over a 16-bit length and as many bytes, or as many as there are. */
struct cursor fuzz_field(struct cursor *input);
void fuzz_write_file(const char *path, struct cursor contents);

/* Whether the call succeeded. A failure is freed, and must have said something. */
bool fuzz_succeeds(struct error *err);

/* Reports a finding unless the condition holds. */
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
