#include "xperf/analyze/table/rows.h"

#include <string.h>

#include "xperf/base/text.h"

struct row *row_new(struct table *table, struct row_key key)
{
	size_t columns = table->columns.count;
	struct row *row = xcalloc(1, sizeof(*row) + 3 * columns * sizeof(struct figure));

	row->key = key;
	row->application = row->image = row->symbol = row->source_file = "";
	row->self = (struct figure *)(row + 1);
	row->inclusive = row->self + columns;
	row->accumulated = row->inclusive + columns;
	vector_push(&table->storage, row);
	return row;
}

void row_make_group(struct table *table, struct row *row, struct dimension_value value)
{
	row->kind = ROW_GROUP;
	row->slot = table->groups.count;
	vector_push(&table->groups, value);
}

void rows_free(struct table *table)
{
	vector_for_each(entry, &table->storage) {
		struct row *row = *entry;

		vector_clear(&row->parts);
		vector_clear(&row->callers);
		free(row);
	}
	vector_for_each(division, &table->divisions) {
		free(division->spreads);
		vector_clear(&division->shares);
	}
	vector_for_each(changes, &table->changes)
		free(*changes);
	vector_clear(&table->groups);
	vector_clear(&table->branches);
	vector_clear(&table->divisions);
	vector_clear(&table->changes);
	vector_clear(&table->storage);
	vector_clear(&table->rows);
}

struct row_key row_key_for_symbol(const struct table *table, uint32_t application, uint32_t symbol)
{
	const struct resolver *resolver = table->query->resolver;
	uint32_t image = symbolizer_symbol(table->query->symbolizer, symbol)->image;
	struct row_key key = NO_KEY;

	if (!(table->options->merge & MERGE_APPLICATIONS))
		key.application = resolver_file(resolver, application);
	if (image != NO_INDEX)
		key.image = resolver_file(resolver, image);
	key.symbol = symbol;
	return key;
}

static uint64_t hash_key(struct row_key key)
{
	return hash_mix(hash_mix(0, (uint64_t)key.application << 32 | key.image),
			(uint64_t)key.symbol << 32 | key.frame);
}

static uint32_t row_set_number(const struct row_set *set, struct row_key key)
{
	uint64_t hash = hash_key(key);

	hash_index_for_each(number, &set->index, hash)
		if (memcmp(&set->rows.items[number]->key, &key, sizeof(key)) == 0)
			return number;
	return NO_INDEX;
}

struct row *row_set_lookup(const struct row_set *set, struct row_key key)
{
	uint32_t number = row_set_number(set, key);

	return number == NO_INDEX ? NULL : set->rows.items[number];
}

void row_set_add(struct row_set *set, struct row *row)
{
	hash_index_add(&set->index, hash_key(row->key), set->rows.count);
	vector_push(&set->rows, row);
}

uint32_t row_set_find(struct row_set *set, struct table *table, struct row_key key,
		      struct row_list *list)
{
	uint32_t number = row_set_number(set, key);

	if (number != NO_INDEX)
		return number;
	row_set_add(set, *vector_push(list, row_new(table, key)));
	return set->rows.count - 1;
}

struct row *row_set_charge(struct row_set *set, struct table *table, struct row_key key,
			   struct row_list *list, const struct pick *pick)
{
	uint32_t number = row_set_find(set, table, key, list);
	struct row *row = set->rows.items[number];

	figure_add(&row->self[pick->column], pick->count->samples, pick->count->weight);
	return row;
}

void row_set_clear(struct row_set *set)
{
	vector_clear(&set->rows);
	hash_index_clear(&set->index);
}

bool weight_reaches_threshold(const struct table *table, size_t column, uint64_t weight)
{
	return !table->columns.items[column].is_part &&
	       percent_of(weight, table->columns.items[column].total.weight) >=
		       table->options->threshold;
}

bool row_reaches_threshold(const struct table *table, const struct row *row)
{
	const struct query_options *options = table->options;
	bool by_inclusive = options->conventions.ranks_calls_by_self ? options->inclusive
								     : query_needs_stacks(options);
	const struct figure *figures = by_inclusive ? row->inclusive : row->self;

	for (size_t i = 0; i < table->columns.count; i++)
		if (weight_reaches_threshold(table, i, figures[i].weight))
			return true;
	return false;
}

void rows_apply_threshold(const struct table *table, struct row_list *rows)
{
	vector_keep_if(row, rows, row_reaches_threshold(table, *row));
}

static void name_code(const struct table *table, struct row *row)
{
	struct resolver *resolver = table->query->resolver;
	struct symbolizer *symbolizer = table->query->symbolizer;
	const struct symbol *symbol = symbolizer_symbol(symbolizer, row->key.symbol);
	bool is_address = row->key.frame != NO_INDEX;

	if (symbol->kind == SYMBOL_APPLICATION) {
		row->kind = ROW_APPLICATION;
		row->image = "";
		return;
	}
	row->symbol = symbolizer_symbol_name(symbolizer, row->key.symbol);
	if (symbol->image == NO_INDEX && table->options->conventions.marker_is_image)
		row->image = row->symbol;
	row->is_inlined = symbol->kind == SYMBOL_INLINED;
	row->vaddr = is_address ? resolver_frame_vaddr(resolver, row->key.frame) : symbol->vaddr;
	if (!table->options->sources && !query_sorts_by(table->options, SORT_SOURCE))
		return;

	struct source_frame source =
		is_address ? resolver_frame_source(resolver, row->key.frame)
			   : symbolizer_symbol_source(symbolizer, row->key.symbol);

	if (source.file) {
		row->source_file =
			table->options->full_paths ? source.file : path_base_name(source.file);
		row->source_line = source.line;
	}
}

static void name_row(const struct table *table, struct row *row)
{
	const struct symbolizer *symbolizer = table->query->symbolizer;

	if (row->key.application != NO_INDEX)
		row->application = symbolizer_image_name(symbolizer, row->key.application);
	if (row->key.image != NO_INDEX) {
		row->image = symbolizer_image_name(symbolizer, row->key.image);
		row->is_foreign = row->key.image != row->key.application;
	}
	if (row->key.symbol != NO_INDEX)
		name_code(table, row);
}

int figures_compare(const struct table *table, const struct figure *a, const struct figure *b)
{
	uint64_t sum_a = 0;
	uint64_t sum_b = 0;

	for (size_t i = 0; i < table->columns.count; i++) {
		if (table->columns.items[i].is_part)
			continue;
		sum_a += a[i].weight;
		sum_b += b[i].weight;
		if (table->options->conventions.sorts_by_first_column ||
		    (table->axis == DIMENSION(EVENT) && sum_a != sum_b))
			break;
	}
	return COMPARE(sum_b, sum_a);
}

/* Rows of one image share its name. */
static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

static int compare_by_key(const struct table *table, enum sort_key key, const struct row *a,
			  const struct row *b)
{
	int by_self = key == SORT_SAMPLE ? figures_compare(table, a->self, b->self) : 0;

	switch (key) {
	case SORT_SAMPLE:
		if ((by_self || table->options->conventions.ranks_calls_by_self) &&
		    !table->options->inclusive)
			return by_self;
		return figures_compare(table, a->inclusive, b->inclusive) ?: by_self;
	case SORT_IMAGE:
		return compare_names(a->image, b->image);
	case SORT_APPLICATION:
		return compare_names(a->application, b->application);
	case SORT_SYMBOL:
		return strcmp(a->symbol, b->symbol);
	case SORT_SOURCE:
		return strcmp(a->source_file, b->source_file)
			       ?: COMPARE(a->source_line, b->source_line);
	default:
		return COMPARE(a->vaddr, b->vaddr);
	}
}

struct ordering {
	const struct table *table;
	enum row_order order;
};

static int compare_rows(const void *left, const void *right, void *argument)
{
	const struct ordering *ordering = argument;
	const struct table *table = ordering->table;
	const struct query_options *options = table->options;
	const struct row *a = *(struct row *const *)left;
	const struct row *b = *(struct row *const *)right;
	bool reverse = ordering->order == ORDER_LARGEST_LAST;
	int result = 0;

	if (ordering->order == ORDER_AS_ASKED) {
		reverse = options->reverse;
		for (size_t i = 0; !result && i < options->sort_count; i++)
			result = compare_by_key(table, options->sort[i], a, b);
	} else if (ordering->order == ORDER_BY_VADDR) {
		result = COMPARE(a->vaddr, b->vaddr);
	} else {
		result = figures_compare(table, a->inclusive, b->inclusive);
	}
	for (enum sort_key key = 0; !result && key < SORT_KEY_COUNT; key++)
		result = compare_by_key(table, key, a, b);
	return reverse ? -result : result;
}

static void set_percent(struct figure *figure, uint64_t whole)
{
	figure->percent = percent_of(figure->weight, whole);
}

void rows_sort(const struct table *table, struct row_list *rows, enum row_order order)
{
	struct ordering ordering = { .table = table, .order = order };

	if (rows->count > 1)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &ordering);
}

void rows_set_shares(const struct table *table, struct row_list *rows, const struct figure *whole)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		uint64_t weight = whole && !table->options->global_percent
					  ? whole[i].weight
					  : table->columns.items[i].total.weight;
		struct figure so_far = { 0 };

		vector_for_each(entry, rows) {
			struct row *row = *entry;

			figure_add(&so_far, row->self[i].samples, row->self[i].weight);
			row->accumulated[i] = so_far;
			set_percent(&row->self[i], weight);
			set_percent(&row->inclusive[i], weight);
			set_percent(&row->accumulated[i], weight);
		}
	}
}

void rows_finish(struct table *table, struct row_list *rows, enum row_order order,
		 const struct figure *whole)
{
	vector_for_each(row, rows)
		name_row(table, *row);
	rows_sort(table, rows, order);
	rows_set_shares(table, rows, whole);
}
