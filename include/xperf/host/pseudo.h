/* Reading /proc and /sys. Paths are given as printf formats. On failure errno says why. */
#pragma once

#include <sys/types.h>

#include "xperf/base/string_list.h"

/* The whole file less its final newline, or NULL. The caller frees it. */
char *pseudo_text(const char *format, ...) PRINTF_LIKE(1, 2);
/* A file that holds one decimal integer; `fallback` if it cannot be read. */
int64_t pseudo_number(int64_t fallback, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the directory's names, sorted as text. */
bool pseudo_list(struct string_list *names, const char *format, ...) PRINTF_LIKE(2, 3);

/* The type of the file that a link in /proc leads to, as in st_mode. Where the kernel allows, its
 * file system is not asked, since that may be stuck. */
bool pseudo_file_type(const char *link, mode_t *type);

/* False if /proc is missing, or is another pid namespace's, where our pids mean other processes. */
bool pseudo_has_our_pids(void);
/* How far a time namespace puts our CLOCK_MONOTONIC ahead of the one in the kernel's records. */
int64_t pseudo_clock_shift_ns(void);

/* The value on the first "key: value" line of such a file, or NULL. The caller frees it. */
char *pseudo_field(const char *text, const char *key);
