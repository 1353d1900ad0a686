/* Which symbols the names given to -i and -e mean. */
#pragma once

#include "xperf/analyze/names/symbolizer.h"
#include "xperf/analyze/query/selection.h"

struct symbol_filter;

/* Borrows both. */
NEVER_NULL struct symbol_filter *symbol_filter_new(struct symbolizer *symbolizer,
						   const struct selection *selection);
void symbol_filter_free(struct symbol_filter *filter); /* accepts NULL */

bool symbol_filter_includes(struct symbol_filter *filter, uint32_t symbol); /* all, without -i */
bool symbol_filter_excludes(struct symbol_filter *filter, uint32_t symbol);
bool symbol_filter_name_means(struct symbol_filter *filter, const char *name, uint32_t symbol);
