#include "lines.h"

#include <string.h>

#include "xperf/present/canvas/figures.h"
#include "xperf/present/text/text_line.h"
#include "xperf/profile/model/waits.h"

#define MOST_GUIDES 12 /* in a deeper tree, the outer ones are left out */

struct lister {
	struct lines *lines;
	const struct table *table;
	size_t longest_list;
};

void lines_clear(struct lines *lines)
{
	string_pool_clear(&lines->texts);
	vector_clear(lines);
}

const char *lines_keep(struct lines *lines, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);
	return string_pool_keep(&lines->texts, text);
}

static struct line *add_line(struct lister *lister, const struct row *row, const char *lead,
			     const char *name)
{
	return vector_push(lister->lines, { .row = row,
					    .lead = lead,
					    .name = name,
					    .file = "",
					    .program = "",
					    .style = row ? STYLE_PLAIN : STYLE_DIM });
}

/* Returns how many of the rows are shown. */
static size_t shown_of(const struct lister *lister, const struct row_list *rows)
{
	/* A line that stood for one row would save nothing. */
	return rows->count - 1 > lister->longest_list && rows->count ? lister->longest_list
								     : rows->count;
}

static void add_rest(struct lister *lister, const struct row_list *rows, const char *lead)
{
	size_t rest = rows->count - shown_of(lister, rows);

	if (rest)
		add_line(lister, NULL, lead,
			 lines_keep(lister->lines, "… %s more; -t 0 shows all",
				    grouped_number(rest).text));
}

static const char *file_of(struct lister *lister, const struct row *row)
{
	if (lister->table->options->sources && *row->source_file)
		return lines_keep(lister->lines, "%s:%u", row->source_file, row->source_line);
	return strcmp(row->image, WAITING_IMAGE) == 0 || strcmp(row->image, row->symbol) == 0
		       ? ""
		       : row->image;
}

static struct line *add_function(struct lister *lister, const struct row *row, const char *lead)
{
	struct line *line = add_line(lister, row, lead, row->symbol);

	line->file = file_of(lister, row);
	line->program = row->application;
	return line;
}

static void add_functions(struct lister *lister, const struct row_list *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct row *function = rows->items[i];

		add_function(lister, function, "")->style =
			function->parts.count ? STYLE_BOLD : STYLE_PLAIN;
		vector_for_each(address, &function->parts)
			add_line(lister, *address, "  ",
				 *(*address)->source_file ? file_of(lister, *address) : "");
	}
}

static void add_call(struct lister *lister, const struct row *call, const char *arrow)
{
	struct line *line = add_function(lister, call, arrow);

	line->is_call = true;
	line->program = "";
	if (call->kind != ROW_PLAIN) {
		line->name = call->kind == ROW_SELF ? "(its own code)" : "(the start of the stack)";
		line->file = "";
		line->style = STYLE_DIM;
	}
}

static void add_calls(struct lister *lister, const struct row_list *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct row_list *callers = &rows->items[i]->callers;
		const struct row_list *callees = &rows->items[i]->parts;

		if (i)
			add_line(lister, NULL, "", "");
		add_rest(lister, callers, "← ");
		for (size_t j = callers->count - shown_of(lister, callers); j < callers->count; j++)
			if (!figure_is_empty(callers->items[j]->inclusive) ||
			    callers->items[j]->kind != ROW_APPLICATION)
				add_call(lister, callers->items[j], "← ");
		add_function(lister, rows->items[i], "● ")->style = STYLE_BOLD;
		for (size_t j = 0; j < shown_of(lister, callees); j++)
			add_call(lister, callees->items[j], "→ ");
		add_rest(lister, callees, "→ ");
		if (row_calls_overlap(rows->items[i], 0))
			add_line(lister, NULL, "", "It recurses, so these shares overlap.");
	}
}

/* `goes_on` says for each fork above the row whether more of its branches follow. */
static const char *guides_of(struct lister *lister, const bool *goes_on, size_t forks,
			     const char *last)
{
	scoped(buffer) guides = { 0 };
	size_t first = forks - MIN(forks, MOST_GUIDES);

	for (size_t i = first; i < forks; i++)
		buffer_printf(&guides, "%s", i && i == first ? "…" : goes_on[i] ? "│" : " ");
	return lines_keep(lister->lines, "%s%s", buffer_text(&guides), last);
}

/* Only a fork indents, so that a deep stack leaves room for its names. */
static void add_tree(struct lister *lister, const struct row_list *rows)
{
	autofree size_t *forks_at_depth = xcalloc(rows->count + 1, sizeof(size_t));
	autofree bool *goes_on = xcalloc(rows->count + 1, sizeof(bool));
	bool from_leaves = lister->table->query->selection->from_leaves;

	vector_for_each(entry, rows) {
		const struct row *row = *entry;
		const struct branch *branch = &lister->table->branches.items[row->slot];
		bool is_fork = branch->depth && !(branch->is_first && branch->is_last);
		size_t forks = forks_at_depth[branch->depth];
		const char *last = !branch->depth    ? ""
				   : !is_fork	     ? (from_leaves ? "← " : "→ ")
				   : branch->is_last ? "└ "
						     : "├ ";
		struct line *line =
			add_function(lister, row, guides_of(lister, goes_on, forks, last));

		line->is_only_child = branch->depth && !is_fork;
		if (row->kind == ROW_APPLICATION) {
			line->name = row->application;
			line->style = STYLE_BOLD;
		} else if (row->kind == ROW_PRUNED) {
			line->name = lines_keep(lister->lines, "[%u smaller]", branch->pruned);
			line->style = STYLE_DIM;
		}
		goes_on[forks] = !branch->is_last;
		forks_at_depth[branch->depth + 1] = forks + is_fork;
	}
}

/* Whether the row's images would only repeat what the row says. */
static bool images_are_obvious(const struct row *row)
{
	const struct row *only = row->parts.count == 1 ? row->parts.items[0] : NULL;

	return only && (strcmp(only->image, WAITING_IMAGE) == 0 ||
			(!only->is_foreign && row->kind != ROW_GROUP));
}

static const char *name_of_whole(struct lister *lister, const struct row *row)
{
	scoped(buffer) name = { 0 };

	if (row->kind != ROW_GROUP)
		return *row->image ? row->image : row->application;
	line_group(&name, lister->table, row);
	return lines_keep(lister->lines, "%s", buffer_text(&name));
}

/* An image with less than this share of all the samples does not earn a line of its own. */
#define LEAST_IMAGE_PERCENT 0.5

static bool is_notable(const struct lister *lister, const struct row *image)
{
	double least = lister->longest_list == SIZE_MAX ? lister->table->options->threshold
							: LEAST_IMAGE_PERCENT;
	bool is_notable = false;

	for (size_t i = 0; i < lister->table->columns.count; i++)
		is_notable |= image->self[i].percent >= least;
	return is_notable;
}

static void add_images(struct lister *lister, const struct row *whole)
{
	add_line(lister, whole, "", name_of_whole(lister, whole))->style = STYLE_BOLD;
	if (images_are_obvious(whole))
		return;
	vector_for_each(image, &whole->parts)
		if (is_notable(lister, *image))
			add_line(lister, *image, "  ", name_of_whole(lister, *image));
}

static void add_view(struct lister *lister, const struct row_list *rows, size_t count)
{
	enum view view = lister->table->options->view;

	if (view == VIEW_TREE)
		add_tree(lister, rows);
	else if (view == VIEW_CALLS)
		add_calls(lister, rows, count);
	else
		add_functions(lister, rows, count);
}

static void add_section(struct lister *lister, const struct row *section)
{
	const struct dimension *by = lister->table->options->by;

	if (lister->lines->count)
		add_line(lister, NULL, "", "");
	add_line(lister, section, "",
		 lines_keep(lister->lines, "%s %s", by->section_heading ?: by->name,
			    name_of_whole(lister, section)))
		->style = STYLE_BOLD;
	add_view(lister, &section->parts, shown_of(lister, &section->parts));
	if (lister->table->options->view != VIEW_TREE)
		add_rest(lister, &section->parts, "");
}

void lines_list(struct lines *lines, const struct table *table, size_t longest_list)
{
	struct lister lister = { lines, table, longest_list };

	if (table->options->view == VIEW_IMAGES)
		vector_for_each(row, &table->rows)
			add_images(&lister, *row);
	else if (query_layout(table->options) == LAYOUT_SECTIONS)
		vector_for_each(row, &table->rows)
			add_section(&lister, *row);
	else
		add_view(&lister, &table->rows, table->rows.count);
}
