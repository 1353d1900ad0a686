#include "text_symbols.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/present/text/ratio_text.h"

#include <inttypes.h>
#include <string.h>

enum {
	SAMPLES_WIDTH = 9,
	PERCENT_WIDTH = 9,
	INCLUSIVE_WIDTH = 10,
	ACCUMULATED_SAMPLES_WIDTH = 14,
	ACCUMULATED_PERCENT_WIDTH = 11,
	CHANGE_WIDTH = 10,
	COST_WIDTH = 13,
	ID_WIDTH = 9, /* at least */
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
	int image_width;
	int source_width;
	bool with_application;
	const struct row *first; /* of the functions */
	double last_share;
	struct percent_text last_share_text;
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
	/* Other views let a long name push its own row aside, but here indentation has a meaning.
	 */
	if (layout->options->view == VIEW_TREE) {
		autofree char *shown = text_printable(row->image);
		autofree char *source = xasprintf("%s:%u", row->source_file, row->source_line);
		autofree char *shown_source = text_printable(source);

		layout->image_width = MAX(layout->image_width, (int)strlen(shown) + 1);
		layout->source_width = MAX(layout->source_width, (int)strlen(shown_source) + 1);
	}
}

/* The keys of a differential table come from two profiles, so only names can be compared. */
static bool applications_differ(const struct table *table, const struct row *a, const struct row *b)
{
	return table->is_differential ? strcmp(a->application, b->application) != 0
				      : a->key.application != b->key.application;
}

static void fit_rows(struct layout *layout, const struct row_list *rows)
{
	vector_for_each(row, rows) {
		if (!layout->first)
			layout->first = *row;
		fit_row(layout, *row);
		vector_for_each(part, &(*row)->parts)
			fit_row(layout, *part);
		vector_for_each(caller, &(*row)->callers)
			fit_row(layout, *caller);
		if (layout->options->view != VIEW_TREE)
			layout->with_application |=
				applications_differ(layout->table, *row, layout->first);
	}
}

static void choose_fields(struct layout *layout)
{
	layout->vaddr_digits = layout->options->vaddrs ? 8 : 0;
	layout->image_width = FILE_WIDTH;
	layout->source_width = SOURCE_WIDTH;
	if (query_layout(layout->options) != LAYOUT_SECTIONS)
		fit_rows(layout, &layout->table->rows);
	else
		vector_for_each(section, &layout->table->rows)
			fit_rows(layout, &(*section)->parts);
}

static bool is_time(const struct layout *layout, size_t column)
{
	return event_is_time(layout->table->columns.items[column].event.event);
}

static int id_width(const struct layout *layout)
{
	return MAX(ID_WIDTH, (int)(strlen("in  ") + strlen(layout->options->by->name)));
}

static void put_spread_titles(const struct layout *layout, size_t column, struct buffer *line)
{
	const char *unit = is_time(layout, column) ? " ms" : "";

	line_field(line, COST_WIDTH, "least%s", unit);
	line_field(line, COST_WIDTH, "mean%s", unit);
	line_field(line, COST_WIDTH, "greatest%s", unit);
	line_field(line, id_width(layout), "in %s", layout->options->by->name);
}

static void put_figure_titles(const struct layout *layout, size_t column, struct buffer *line)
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
	if (layout->table->is_differential)
		line_field(line, CHANGE_WIDTH, "diff %%");
	if (query_layout(options) == LAYOUT_SPREAD)
		put_spread_titles(layout, column, line);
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

	put_figure_titles(layout, 0, &figures);
	if (layout->table->columns.count > 1 && !layout->options->conventions.omits_event_titles)
		print_column_titles(layout, figures.size);
	if (layout->vaddr_digits)
		line_field(line, layout->vaddr_digits + 1, "vma");
	for (size_t i = 0; i < layout->table->columns.count; i++)
		put_figure_titles(layout, i, line);
	line_ratio_titles(line, layout->table);
	if (layout->options->sources)
		line_field(line, layout->source_width, "linenr info");
	if (layout->with_image)
		line_field(line, layout->image_width, "image name");
	if (layout->with_application)
		line_field(line, FILE_WIDTH, "app name");
	line_text(line, "symbol name");
	line_end(line, layout->out);
}

static void put_cost(struct layout *layout, size_t column, uint64_t weight)
{
	if (is_time(layout, column))
		line_field(&layout->line, COST_WIDTH, "%.1f", (double)weight / NS_PER_MS);
	else
		line_number(&layout->line, COST_WIDTH, weight);
}

static void put_spread(struct layout *layout, size_t column, const struct spread *spread)
{
	put_cost(layout, column, spread->least);
	put_cost(layout, column, spread->mean);
	put_cost(layout, column, spread->greatest);
	if (spread->greatest)
		line_number(&layout->line, id_width(layout), spread->greatest_id);
	else
		line_field(&layout->line, id_width(layout), "-");
}

static void put_gone(struct layout *layout, const struct change *change)
{
	struct buffer *line = &layout->line;

	line_number(line, SAMPLES_WIDTH, change->before.samples);
	if (layout->options->accumulated)
		line_field(line, ACCUMULATED_SAMPLES_WIDTH, "---");
	line_field(line, PERCENT_WIDTH, "---");
	if (layout->options->accumulated)
		line_field(line, ACCUMULATED_PERCENT_WIDTH, "---");
	line_field(line, CHANGE_WIDTH, "---");
}

/* The rows are in order, and in a long table most have the share of the one before. */
static void put_share(struct layout *layout, double percent)
{
	if (percent != layout->last_share || !*layout->last_share_text.text)
		layout->last_share_text = percent_text(layout->last_share = percent);
	line_field(&layout->line, PERCENT_WIDTH, "%s", layout->last_share_text.text);
}

static void put_figures(struct layout *layout, const struct row *row, size_t column, bool is_call)
{
	const struct query_options *options = layout->options;
	const struct figure *inclusive = &row->inclusive[column];
	const struct figure *accumulated = &row->accumulated[column];
	const struct figure *main = is_call && !options->inclusive ? inclusive : &row->self[column];
	const struct table *table = layout->table;
	const struct change *changes =
		table->is_differential ? table->changes.items[row->slot] : NULL;
	struct buffer *line = &layout->line;

	if (changes && changes[column].kind == CHANGE_GONE) {
		put_gone(layout, &changes[column]);
		return;
	}
	if (options->inclusive) {
		line_number(line, INCLUSIVE_WIDTH, inclusive->samples);
		line_field(line, PERCENT_WIDTH, "%s", percent_text(inclusive->percent).text);
	}
	if (row->kind == ROW_PRUNED) {
		line_repeat(line, ' ', SAMPLES_WIDTH + PERCENT_WIDTH);
		return;
	}
	line_number(line, SAMPLES_WIDTH, main->samples);
	if (options->accumulated && is_call)
		line_repeat(line, ' ', ACCUMULATED_SAMPLES_WIDTH);
	else if (options->accumulated)
		line_number(line, ACCUMULATED_SAMPLES_WIDTH, accumulated->samples);
	put_share(layout, main->percent);
	if (options->accumulated)
		line_field(line, ACCUMULATED_PERCENT_WIDTH, "%s",
			   is_call ? "" : percent_text(accumulated->percent).text);
	if (changes)
		line_field(line, CHANGE_WIDTH, "%s",
			   changes[column].kind == CHANGE_NEW
				   ? "+++"
				   : change_text(changes[column].percent).text);
	if (table->divisions.count)
		put_spread(layout, column, &table->divisions.items[row->slot].spreads[column]);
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
	line_ratios(line, layout->table,
		    is_call || layout->options->inclusive ? row->inclusive : row->self);
	if (layout->options->sources && *row->source_file)
		line_field(line, layout->source_width, "%s:%u", row->source_file, row->source_line);
	else if (layout->options->sources)
		line_field(line, layout->source_width, "(no location information)");
}

/* `indent` goes before the name. */
static void print_function(struct layout *layout, const struct row *row, bool is_call,
			   const char *indent)
{
	struct branch branch = layout->options->view == VIEW_TREE
				       ? layout->table->branches.items[row->slot]
				       : (struct branch){ 0 };
	struct buffer *line = &layout->line;

	line_repeat(line, ' ', is_call ? 2 : 0);
	put_measures(layout, row, is_call);
	if (layout->with_image)
		line_field(line, layout->image_width, "%s", row->image);
	if (layout->with_application)
		line_field(line, FILE_WIDTH, "%s", row->application);
	line_text(line, "%s", indent);
	line_text(line, "%s", row->kind == ROW_APPLICATION ? row->application : row->symbol);
	if (row->kind == ROW_PRUNED)
		line_text(line, "[%u smaller %s]", branch.pruned,
			  layout->table->query->selection->from_leaves ? "callers" : "callees");
	if (row->is_inlined || branch.is_recursive || row->kind == ROW_SELF)
		line_text(line, "%s%s%s", row->is_inlined ? " [inlined]" : "",
			  branch.is_recursive ? " [recursive]" : "",
			  row->kind == ROW_SELF ? " [self]" : "");
	line_end(line, layout->out);
}

static void print_functions(struct layout *layout, const struct row_list *rows)
{
	vector_for_each(row, rows) {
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

static void print_calls(struct layout *layout, const struct row_list *rows)
{
	print_rule(layout);
	vector_for_each(row, rows) {
		vector_for_each(caller, &(*row)->callers)
			if ((*caller)->kind != ROW_APPLICATION)
				print_function(layout, *caller, true, "");
		print_function(layout, *row, false, "");
		vector_for_each(callee, &(*row)->parts)
			print_function(layout, *callee, true, "");
		print_rule(layout);
	}
}

static void print_tree(struct layout *layout, const struct row_list *rows)
{
	scoped(buffer) stem = { 0 };
	autofree size_t *stem_at_depth = xcalloc(rows->count + 1, sizeof(size_t));

	vector_for_each(entry, rows) {
		const struct row *row = *entry;
		const struct branch *branch = &layout->table->branches.items[row->slot];
		bool forks = branch->depth && !(branch->is_first && branch->is_last);

		stem.size = stem_at_depth[branch->depth];
		if (branch->depth && !forks && stem.size < CHAIN_INDENT_LIMIT)
			buffer_put_u8(&stem, ' ');

		const char *fork = branch->is_last ? "`-" : "|-";
		autofree char *indent = xasprintf("%s%s ", buffer_text(&stem), forks ? fork : "");

		print_function(layout, row, false, forks ? indent : buffer_text(&stem));
		if (forks)
			buffer_printf(&stem, branch->is_last ? "   " : "|  ");
		stem_at_depth[branch->depth + 1] = stem.size;
	}
}

static void print_view(struct layout *layout, const struct row_list *rows)
{
	if (layout->options->view == VIEW_TREE)
		print_tree(layout, rows);
	else if (layout->options->view == VIEW_CALLS)
		print_calls(layout, rows);
	else
		print_functions(layout, rows);
}

static void print_section_heading(struct layout *layout, const struct row *section)
{
	struct buffer *line = &layout->line;

	line_text(line, "%s ", layout->options->by->section_heading ?: layout->options->by->name);
	line_group(line, layout->table, section);
	for (size_t i = 0; i < layout->table->columns.count; i++)
		line_text(line, "%s %s (%.2f%%)", i ? "," : ":",
			  phrase_count(section->self[i].samples, "sample").text,
			  section->self[i].percent);
	line_ratio_list(line, layout->table, section->self);
	line_end(line, layout->out);
}

void text_symbols(FILE *out, const struct table *table, bool with_header)
{
	scoped(layout) layout = { .out = out, .table = table, .options = table->options };

	choose_fields(&layout);
	if (query_layout(table->options) != LAYOUT_SECTIONS) {
		if (with_header)
			print_titles(&layout);
		print_view(&layout, &table->rows);
		return;
	}
	vector_for_each(section, &table->rows) {
		if (with_header)
			fputc('\n', out);
		print_section_heading(&layout, *section);
		if (with_header)
			print_titles(&layout);
		print_view(&layout, &(*section)->parts);
	}
}
