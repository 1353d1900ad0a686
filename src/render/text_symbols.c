#include "text_symbols.h"

#include <inttypes.h>

enum {
	SAMPLES_WIDTH = 9,
	PERCENT_WIDTH = 9,
	INCLUSIVE_WIDTH = 10,
	ACCUMULATED_SAMPLES_WIDTH = 14,
	ACCUMULATED_PERCENT_WIDTH = 11,
	SOURCE_WIDTH = 28,
	FILE_WIDTH = 25,
	RULE_WIDTH = 79,
	CHAIN_INDENT_LIMIT = 24, /* beyond it, only a fork indents the tree */
};

/* Which fields the rows have. */
struct layout {
	FILE *out;
	const struct table *table;
	const struct query_options *options;
	struct buffer line;
	int vaddr_digits; /* 0: no such field */
	bool with_image;
	bool with_application;
};

static void layout_clear(struct layout *layout)
{
	buffer_clear(&layout->line);
}

static void fit_row(struct layout *layout, const struct row *row)
{
	if (layout->vaddr_digits && row->vaddr > UINT32_MAX)
		layout->vaddr_digits = 16;
	layout->with_image |= row->is_foreign;
}

static void choose_fields(struct layout *layout)
{
	const struct row_list *rows = &layout->table->rows;

	layout->vaddr_digits = layout->options->vaddrs ? 8 : 0;
	vector_for_each(row, rows) {
		fit_row(layout, *row);
		vector_for_each(part, &(*row)->parts)
			fit_row(layout, *part);
		vector_for_each(caller, &(*row)->callers)
			fit_row(layout, *caller);
		if (layout->options->view != VIEW_TREE)
			layout->with_application |=
				(*row)->key.application != rows->items[0]->key.application;
	}
}

static void put_figure_titles(const struct layout *layout, struct buffer *line)
{
	const struct query_options *options = layout->options;

	if (options->inclusive) {
		line_field(line, INCLUSIVE_WIDTH, "inclusive");
		line_field(line, PERCENT_WIDTH, "%%");
	}
	line_field(line, SAMPLES_WIDTH, options->inclusive ? "self" : "samples");
	if (options->accumulated)
		line_field(line, ACCUMULATED_SAMPLES_WIDTH, "cum. samples");
	line_field(line, PERCENT_WIDTH, "%%");
	if (options->accumulated)
		line_field(line, ACCUMULATED_PERCENT_WIDTH, "cum. %%");
}

static void print_column_titles(struct layout *layout, size_t width)
{
	scoped(string_list) titles = { 0 };

	column_titles(layout->table, width - 1, &titles);
	if (layout->vaddr_digits)
		line_repeat(&layout->line, ' ', layout->vaddr_digits + 1);
	vector_for_each(title, &titles)
		line_field(&layout->line, (int)width, "%s", *title);
	line_end(&layout->line, layout->out);
}

static void print_titles(struct layout *layout)
{
	struct buffer *line = &layout->line;
	scoped(buffer) figures = { 0 };

	put_figure_titles(layout, &figures);
	if (layout->table->columns.count > 1)
		print_column_titles(layout, figures.size);
	if (layout->vaddr_digits)
		line_field(line, layout->vaddr_digits + 1, "vma");
	for (size_t i = 0; i < layout->table->columns.count; i++)
		buffer_put(line, figures.bytes, figures.size);
	if (layout->options->sources)
		line_field(line, SOURCE_WIDTH, "linenr info");
	if (layout->with_image)
		line_field(line, FILE_WIDTH, "image name");
	if (layout->with_application)
		line_field(line, FILE_WIDTH, "app name");
	line_text(line, "symbol name");
	line_end(line, layout->out);
}

static void put_figures(struct layout *layout, const struct row *row, size_t column, bool is_call)
{
	const struct query_options *options = layout->options;
	const struct figure *inclusive = &row->inclusive[column];
	const struct figure *accumulated = &row->accumulated[column];
	const struct figure *main = is_call && !options->inclusive ? inclusive : &row->self[column];
	struct buffer *line = &layout->line;

	if (options->inclusive) {
		line_field(line, INCLUSIVE_WIDTH, "%" PRIu64, inclusive->samples);
		line_field(line, PERCENT_WIDTH, "%s", percent_text(inclusive->percent).text);
	}
	if (row->kind == ROW_PRUNED) {
		line_repeat(line, ' ', SAMPLES_WIDTH + PERCENT_WIDTH);
		return;
	}
	line_field(line, SAMPLES_WIDTH, "%" PRIu64, main->samples);
	if (options->accumulated && is_call)
		line_repeat(line, ' ', ACCUMULATED_SAMPLES_WIDTH);
	else if (options->accumulated)
		line_field(line, ACCUMULATED_SAMPLES_WIDTH, "%" PRIu64, accumulated->samples);
	line_field(line, PERCENT_WIDTH, "%s", percent_text(main->percent).text);
	if (options->accumulated)
		line_field(line, ACCUMULATED_PERCENT_WIDTH, "%s",
			   is_call ? "" : percent_text(accumulated->percent).text);
}

/* The fields that an address has too. */
static void put_measures(struct layout *layout, const struct row *row, bool is_call)
{
	struct buffer *line = &layout->line;

	if (layout->vaddr_digits)
		line_field(line, layout->vaddr_digits + 1, "%0*" PRIx64, layout->vaddr_digits,
			   row->vaddr);
	for (size_t i = 0; i < layout->table->columns.count; i++)
		put_figures(layout, row, i, is_call);
	if (layout->options->sources && *row->source_file)
		line_field(line, SOURCE_WIDTH, "%s:%u", row->source_file, row->source_line);
	else if (layout->options->sources)
		line_field(line, SOURCE_WIDTH, "(no location information)");
}

/* `branch` goes before the name. */
static void print_function(struct layout *layout, const struct row *row, bool is_call,
			   const char *branch)
{
	struct buffer *line = &layout->line;

	line_repeat(line, ' ', is_call ? 2 : 0);
	put_measures(layout, row, is_call);
	if (layout->with_image)
		line_field(line, FILE_WIDTH, "%s", row->image);
	if (layout->with_application)
		line_field(line, FILE_WIDTH, "%s", row->application);
	line_text(line, "%s%s", branch,
		  row->kind == ROW_APPLICATION ? row->application : row->symbol);
	if (row->kind == ROW_PRUNED)
		line_text(line, "[%u smaller callees]", row->pruned);
	line_text(line, "%s%s%s", row->is_inlined ? " [inlined]" : "",
		  row->is_recursive ? " [recursive]" : "", row->kind == ROW_SELF ? " [self]" : "");
	line_end(line, layout->out);
}

static void print_functions(struct layout *layout)
{
	vector_for_each(row, &layout->table->rows) {
		print_function(layout, *row, false, "");
		vector_for_each(address, &(*row)->parts) {
			line_repeat(&layout->line, ' ', 2);
			put_measures(layout, *address, false);
			line_end(&layout->line, layout->out);
		}
	}
}

static void print_rule(struct layout *layout)
{
	line_repeat(&layout->line, '-', RULE_WIDTH);
	line_end(&layout->line, layout->out);
}

static void print_calls(struct layout *layout)
{
	print_rule(layout);
	vector_for_each(row, &layout->table->rows) {
		vector_for_each(caller, &(*row)->callers)
			if ((*caller)->kind != ROW_APPLICATION)
				print_function(layout, *caller, true, "");
		print_function(layout, *row, false, "");
		vector_for_each(callee, &(*row)->parts)
			print_function(layout, *callee, true, "");
		print_rule(layout);
	}
}

static void print_tree(struct layout *layout)
{
	scoped(buffer) stem = { 0 };
	autofree size_t *stem_at_depth = xcalloc(layout->table->rows.count + 1, sizeof(size_t));

	vector_for_each(entry, &layout->table->rows) {
		const struct row *row = *entry;
		bool forks = row->depth && !(row->is_first && row->is_last);

		stem.size = stem_at_depth[row->depth];
		if (row->depth && !forks && stem.size < CHAIN_INDENT_LIMIT)
			buffer_put_u8(&stem, ' ');

		const char *fork = row->is_last ? "`-" : "|-";
		autofree char *branch = xasprintf("%s%s ", buffer_text(&stem), forks ? fork : "");

		print_function(layout, row, false, forks ? branch : buffer_text(&stem));
		if (forks)
			buffer_printf(&stem, row->is_last ? "   " : "|  ");
		stem_at_depth[row->depth + 1] = stem.size;
	}
}

void text_symbols(FILE *out, const struct table *table, bool with_header)
{
	scoped(layout) layout = { .out = out, .table = table, .options = table->options };

	choose_fields(&layout);
	if (with_header)
		print_titles(&layout);
	if (table->options->view == VIEW_TREE)
		print_tree(&layout);
	else if (table->options->view == VIEW_CALLS)
		print_calls(&layout);
	else
		print_functions(&layout);
}
