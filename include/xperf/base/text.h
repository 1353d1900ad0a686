/* Text as people type it, and names that cannot be trusted. Nothing here depends on the locale. */
#pragma once

#include "xperf/base/string_list.h"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *path_base_name(const char *path);

/* The whole of `text` as decimal, or as hex after 0x. A leading zero does not mean octal. */
bool text_to_u64(const char *text, uint64_t *value);
/* A whole number: also "2.5k", "1M", "1e6" or "10,000", in powers of 1000. */
bool text_to_count(const char *text, uint64_t *count);
/* The same, or "1000Hz", "2.5 kHz", "99/s". */
bool text_to_frequency(const char *text, uint64_t *hertz);
/* "1.5", "250ms", "2sec", "10 minutes", "1h30m", "7d"; a bare number is seconds. */
bool text_to_duration(const char *text, uint64_t *duration_ns);
/* "65536", "64k", "64KiB", "4M", "1G", in powers of 1024. */
bool text_to_size(const char *text, uint64_t *bytes);

/* Adds the parts between separators, empty ones too. A backslash makes a separator literal. */
void text_split(const char *text, char separator, struct string_list *parts);
/* The same for a list that a person typed: white space around an item is dropped. */
void text_split_list(const char *text, char separator, struct string_list *items);
void text_trim(char *text); /* in place */

/* The caller frees each of these results. */

/* Control characters, direction overrides and bytes that are not UTF-8 become \xNN, so the result
 * is one harmless line of valid UTF-8. */
NEVER_NULL char *text_printable(const char *text);
/* Only bytes that are not UTF-8 become \xNN; for formats that escape the rest themselves. */
NEVER_NULL char *text_valid_utf8(const char *text);
/* The same JSON, with \uNNNN for the characters that it allows but a terminal would obey. */
NEVER_NULL char *text_harmless_json(const char *json);
NEVER_NULL char *text_hex(const uint8_t *bytes, size_t size);
/* A NULL-terminated argument list, quoted so that a shell would read it back. */
NEVER_NULL char *text_command_line(const char *const *argv);
