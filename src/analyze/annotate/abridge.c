#include "abridge.h"

#define NOTABLE_PERCENT 2.0 /* of the function */

/* Of the function, in the column where it is greatest. */
static double share_of(const struct table *table, const struct listing *listing,
		       const struct figure *figures)
{
	double share = 0;

	for (size_t i = 0; figures && i < table->columns.count; i++)
		if (!table->columns.items[i].is_part)
			share = MAX(share, percent_of(figures[i].weight, listing->total[i].weight));
	return share;
}

static void keep_around(const struct listing *listing, size_t index, bool *is_kept)
{
	const struct code_line *lines = listing->lines.items;
	size_t first = index;

	while (first && index - first < CONTEXT_LINES && lines[first - 1].kind != CODE_PLACE)
		first--;
	for (size_t i = first;
	     i <= index + CONTEXT_LINES && i < listing->lines.count && lines[i].kind != CODE_PLACE;
	     i++)
		is_kept[i] = true;
}

/* Among instructions, a source line is only the heading of those after it. */
static void drop_empty_headings(const struct listing *listing, bool *is_kept)
{
	bool is_needed = true;

	for (size_t i = listing->lines.count; i--;)
		if (listing->lines.items[i].kind == CODE_INSTRUCTION)
			is_needed = is_kept[i];
		else
			is_kept[i] &= is_needed;
}

static void choose_lines(const struct annotator *annotator, const struct listing *listing,
			 bool *is_kept)
{
	const struct table *table = annotator->table;
	double bar = 0;

	if (annotator->options->only_hottest)
		vector_for_each(line, &listing->lines)
			bar = MAX(bar, share_of(table, listing, line->self));
	bar = MIN(bar, NOTABLE_PERCENT);
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct code_line *line = &listing->lines.items[i];

		if ((line->self && share_of(table, listing, line->self) >= bar) ||
		    (line->inlined && share_of(table, listing, line->inlined) >= bar))
			keep_around(listing, i, is_kept);
	}
	/* A gap would take as much room as the one line that it stood for. */
	for (size_t i = 1; i + 1 < listing->lines.count; i++)
		is_kept[i] |= is_kept[i - 1] && is_kept[i + 1];
	drop_empty_headings(listing, is_kept);
}

void annotate_abridge(struct annotator *annotator, struct listing *listing)
{
	autofree bool *is_kept = xcalloc(listing->lines.count, sizeof(*is_kept));
	autofree struct code_line *lines = listing->lines.items;
	size_t count = listing->lines.count;
	const struct code_line *place = NULL; /* until one of its lines is kept */

	choose_lines(annotator, listing, is_kept);
	listing->lines = (typeof(listing->lines)){ 0 };
	listing->has_inlined = false;
	for (size_t i = 0; i < count; i++) {
		if (lines[i].kind == CODE_PLACE) {
			place = &lines[i];
		} else if (is_kept[i]) {
			if (place)
				vector_push(&listing->lines, *take(place));
			else if (i && !is_kept[i - 1])
				vector_push(&listing->lines, { .kind = CODE_GAP });
			vector_push(&listing->lines, lines[i]);
			listing->has_inlined |= lines[i].inlined != NULL;
		} else if (lines[i].self) {
			annotator_add(annotator, &listing->left_out, lines[i].self);
		}
	}
}
