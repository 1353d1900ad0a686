/* Fits functions' names into a width. Nothing here depends on the locale. */
#pragma once

#include "xperf/base/string_list.h"

/* Adds to `fitted` a printable text of at most `width` columns for each of the names.
 *
 * A name that is too long loses, until it fits: its arguments, its inner and then its outer
 * template arguments, the compiler's marks, its return type, its outer scopes, and its middle.
 * Names that differ still do afterwards, if the width is 8 or more: those that would read the same
 * end in the first word that tells them apart, as in "sort<..> {double}", or failing that in a
 * number. */
void names_fit(const char *const *names, size_t count, size_t width, struct string_list *fitted);

/* The columns that printable text takes. Any character that might be wide counts as two. */
size_t name_columns(const char *text);
