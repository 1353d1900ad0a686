/* Making and ordering the rows of a tree, whichever way it grows. Until they are listed, a row's
 * children are its `parts`. */
#pragma once

#include "xperf/analyze/table/table.h"

NEVER_NULL struct row *branch_new(struct table *table, uint32_t application, uint32_t symbol,
				  bool is_recursive);
/* A ROW_PRUNED, which stands for no row yet. */
NEVER_NULL struct row *branch_new_remainder(struct table *table, uint32_t application);

/* Names and sorts the children. The remainder, which may be NULL, follows them if it is large. */
void branch_finish_children(struct table *table, struct row *parent, struct row *remainder);
/* Finishes the roots, and adds the whole tree to `rows`, depth first. */
void branches_list(struct table *table, struct row_list *roots, struct row_list *rows);
