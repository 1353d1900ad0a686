#include "chains.h"

#include <string.h>

#define KEPT_PART 0.95 /* of the first function's weight, by the last */
#define ARROW_WIDTH 3

static bool is_plain(const struct table *table, const struct row *row)
{
	return row && row->kind == ROW_PLAIN && !row->is_inlined &&
	       !table->branches.items[row->slot].is_recursive;
}

/* No more is hidden in a chain than the threshold hides in any branch. */
static bool carries_on(const struct table *table, const struct row *first, const struct row *last)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		double before = first->inclusive[i].percent;
		double after = last->inclusive[i].percent;

		if (before - after > table->options->threshold || after < before * KEPT_PART)
			return false;
	}
	return true;
}

/* A name that is not plain ASCII may be shown with escapes, and then takes more room. */
static bool has_known_width(const char *name)
{
	while (*name >= ' ' && *name <= '~')
		name++;
	return !*name;
}

void chains_join(struct lines *lines, const struct table *table, int width)
{
	const char *arrow = table->query->selection->from_leaves ? "←" : "→";
	const struct row *first = NULL; /* of the last chain */
	size_t used = 0;
	size_t count = 0;

	if (table->options->sources || table->options->vaddrs)
		return;
	vector_for_each(line, lines) {
		struct line *chain = &lines->items[count - !!count];
		size_t length = strlen(line->name);
		bool may_join = is_plain(table, line->row) && has_known_width(line->name);

		if (first && may_join && line->is_only_child &&
		    carries_on(table, first, line->row) &&
		    used + ARROW_WIDTH + length <= (size_t)width) {
			chain->name = lines_keep(lines, "%s %s %s", chain->name, arrow, line->name);
			chain->row = line->row;
			chain->file = strcmp(chain->file, line->file) == 0 ? line->file : "";
			chain->is_chain = true;
			used += ARROW_WIDTH + length;
			continue;
		}
		first = may_join ? line->row : NULL;
		used = line->lead_width + length;
		lines->items[count++] = *line;
	}
	lines->count = count;
}
