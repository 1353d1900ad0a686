/* A list that owns its strings. All zero is empty.
 * Stages cannot print, so they add their one-line notes to such a list for the command to show. */
#pragma once

#include "xperf/base/error.h"

struct string_list {
	char **items;
	size_t count;
	size_t capacity;
};

void string_list_add(struct string_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
bool string_list_has(const struct string_list *list, const char *text);
void string_list_sort(struct string_list *list);
void string_list_clear(struct string_list *list);

/* The caller frees the result. */
NEVER_NULL char *string_list_join(const struct string_list *list, const char *separator);

/* Adds a note unless the list already has the same one. */
void note_add(struct string_list *notes, const char *format, ...) PRINTF_LIKE(2, 3);
/* Turns a survived failure into a note, and frees it. Accepts NULL. */
void note_error(struct string_list *notes, struct error *err);
