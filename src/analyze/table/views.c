#include "xperf/analyze/table/views.h"

#include "caller_tree_view.h"
#include "flat_views.h"
#include "inclusive_views.h"
#include "tree_view.h"

struct error *view_as_asked(struct table *table, const struct picks *picks, struct row_list *rows)
{
	if (table->options->view == VIEW_TREE && table->query->selection->from_leaves)
		return view_caller_tree(table, picks, rows);
	if (table->options->view == VIEW_TREE)
		return view_tree(table, picks, rows);
	if (query_needs_stacks(table->options))
		return view_inclusive(table, picks, rows);
	if (table->options->view == VIEW_IMAGES)
		view_images(table, picks, rows);
	else
		view_symbols(table, picks, rows);
	return NULL;
}
