#include "outline.h"

#include "widgets.h"
#include "xperf/base/hash.h"

#define TRUNK_PERCENT 85

uint64_t function_key(const struct function_id *function)
{
	return hash_mix(hash_mix(hash_text(function->name), hash_text(function->path)),
			function->place + function->kind) |
	       1;
}

struct function_id row_function(const struct table *table, const struct row *row)
{
	if (row->key.symbol == NO_INDEX)
		return (struct function_id){ .name = "", .path = "", .kind = SYMBOL_MARKER };
	return symbolizer_function_id(table->query->symbolizer, row->key.symbol);
}

const char *row_file_name(const struct table *table, const struct row *row)
{
	if (row->key.image == NO_INDEX)
		return "";

	enum image_kind kind = table->query->profile->images.items[row->key.image].kind;

	return kind == IMAGE_MARKS ? "" : row->image;
}

void outline_build(struct outline *outline, const struct table *table, size_t column)
{
	uint32_t last = 0;

	*outline = (struct outline){ .table = table, .column = column };
	vector_push(outline, { .key = 1, .end = table->rows.count + 1 });
	vector_for_each(row, &table->rows) {
		const struct branch *branch = &table->branches.items[(*row)->slot];
		struct function_id function = row_function(table, *row);
		uint32_t before = 0; /* its sibling */

		for (; outline->items[last].depth > branch->depth;
		     last = outline->items[last].parent) {
			outline->items[last].end = outline->count;
			before = last;
		}

		const struct node *parent = &outline->items[last];
		bool has_siblings = !branch->is_first || !branch->is_last;

		vector_push(outline,
			    { .row = *row,
			      .key = hash_mix(parent->key, function_key(&function)) | 1,
			      .offset = before ? outline->items[before].offset +
							 outline_figure(outline, before).weight
					       : parent->offset,
			      .parent = last,
			      .end = table->rows.count + 1,
			      .depth = branch->depth + 1,
			      .forks = parent->forks + (has_siblings && last),
			      .has_siblings = has_siblings,
			      .is_last = branch->is_last });
		last = outline->count - 1;
	}
}

void outline_clear(struct outline *outline)
{
	vector_clear(outline);
}

struct figure outline_figure(const struct outline *outline, uint32_t node)
{
	struct figure whole = outline->table->columns.items[outline->column].total;

	whole.percent = 100;
	return node ? outline->items[node].row->inclusive[outline->column] : whole;
}

char *outline_name(const struct outline *outline, uint32_t node)
{
	const struct row *row = outline->items[node].row;

	if (!node)
		return xstrdup("all");
	if (row->kind == ROW_PRUNED)
		return xasprintf("[%u smaller]", outline->table->branches.items[row->slot].pruned);
	return xstrdup(row->kind == ROW_APPLICATION ? row->application : row->symbol);
}

uint32_t outline_find(const struct outline *outline, uint64_t key)
{
	for (uint32_t i = 1; i < outline->count; i++)
		if (outline->items[i].key == key)
			return i;
	return 0;
}

bool outline_matches(const struct outline *outline, uint32_t node, const char *search)
{
	return node && name_matches(outline->items[node].row->symbol, search);
}

uint32_t outline_heaviest_match(const struct outline *outline, const char *search)
{
	uint32_t best = 0;

	for (uint32_t i = 1; i < outline->count; i++)
		if ((!best ||
		     outline_figure(outline, i).weight > outline_figure(outline, best).weight) &&
		    outline_matches(outline, i, search))
			best = i;
	return best;
}

uint32_t outline_next_match(const struct outline *outline, const char *search, uint32_t from,
			    int step)
{
	for (size_t i = 1; i <= outline->count; i++) {
		uint32_t node = (from + (step > 0 ? i : outline->count - i)) % outline->count;

		if (outline_matches(outline, node, search))
			return node;
	}
	return 0;
}

uint32_t outline_trunk_end(const struct outline *outline)
{
	uint32_t node = 0;

	while (outline_has_children(outline, node) &&
	       outline_figure(outline, node + 1).percent >= TRUNK_PERCENT)
		node++;
	return node;
}
