#include "grid.h"

#include <string.h>

#include "chains.h"
#include "command_fit.h"
#include "fields.h"
#include "xperf/base/id_map.h"

#define ROOMY_WIDTH 100
#define NARROWEST_NAME 16
#define COMFORTABLE_NAME 28 /* the bar and the files give way to this */
#define RIVAL_PERCENT 5
#define LONGEST_PROGRAM 20
#define INLINED " [inlined]"
#define RECURSIVE " ↻"

struct grid {
	struct printer *printer;
	const struct table *table;
	struct lines lines;
	struct fields fields;
	int bar_width;
	double full_percent; /* of a whole bar */
	int name_x;
	int name_width; /* with its lead */
	int file_width;
	int program_width;
	const char *main_program; /* that of the first function, or "" if another rivals it */
};

static void grid_clear(struct grid *grid)
{
	lines_clear(&grid->lines);
	fields_clear(&grid->fields);
}

static bool is_tree(const struct grid *grid)
{
	return grid->table->options->view == VIEW_TREE;
}

static int columns_of(const struct grid *grid, const char *text)
{
	return canvas_columns(&grid->printer->canvas, text);
}

/* Finds what the bars, the files and the programs would need. */
static void measure(struct grid *grid)
{
	bool has_programs = false;
	bool has_rival = false;

	vector_for_each(line, &grid->lines) {
		line->lead_width = (size_t)columns_of(grid, line->lead);
		if (!line->row)
			continue;
		if (!line->is_call)
			grid->full_percent =
				MAX(grid->full_percent, line_share(grid->table, line, 0)->percent);
		if (is_tree(grid))
			continue;

		int file = columns_of(grid, line->file);
		int own = columns_of(grid, line->program);

		grid->file_width = MAX(grid->file_width, file);
		grid->program_width = MAX(grid->program_width, own);
		if (own && !grid->main_program)
			grid->main_program = line->program;
		if (own && strcmp(grid->main_program, line->program) != 0) {
			has_programs = true;
			has_rival |= line_share(grid->table, line, 0)->percent >= RIVAL_PERCENT;
		}
	}
	grid->main_program = has_rival || !grid->main_program ? "" : grid->main_program;
	grid->program_width = has_programs ? MAX(grid->program_width, (int)strlen("Program")) : 0;
	grid->file_width = grid->file_width ? MAX(grid->file_width, (int)strlen("File")) : 0;
}

/* Takes up to `wanted` columns and a margin from the names, if they can spare them. */
static int spare(struct grid *grid, int wanted, int most, int names_keep)
{
	int width = MIN(wanted, most);

	if (!width || grid->name_width - width - 1 < names_keep)
		return 0;
	grid->name_width -= width + 1;
	return width;
}

static void lay_out(struct grid *grid)
{
	const struct query_options *options = grid->table->options;
	int width = grid->printer->display->width;
	bool has_room = width >= ROOMY_WIDTH;
	bool asked_for_files = options->sources || options->full_paths;

	fields_choose(&grid->fields, grid->table, &grid->lines, has_room);
	measure(grid);
	vector_for_each(field, &grid->fields)
		grid->name_x += field->width + 1;
	grid->printer->width = MAX(width, grid->name_x + NARROWEST_NAME);
	grid->name_width = grid->printer->width - grid->name_x;
	grid->program_width =
		spare(grid, grid->program_width, has_room ? width / 9 : 0, NARROWEST_NAME);
	grid->file_width = spare(grid, grid->file_width, asked_for_files ? width / 3 : width / 7,
				 NARROWEST_NAME);
	grid->bar_width = spare(grid,
				has_room	? 12
				: is_tree(grid) ? 5
						: 7,
				width, COMFORTABLE_NAME);
	grid->name_x += grid->bar_width + !!grid->bar_width;
}

/* What follows the name. With no column of programs, it says when a library's function ran in
 * another than the main one. */
static const char *mark_of(struct grid *grid, const struct line *line)
{
	const struct row *row = line->row;

	if (!row || row->kind != ROW_PLAIN)
		return "";

	const char *mark = row->is_inlined ? INLINED : "";

	if (is_tree(grid))
		return grid->table->branches.items[row->slot].is_recursive ? RECURSIVE : mark;
	if (grid->program_width || !row->is_foreign || !*line->program ||
	    strcmp(line->program, grid->main_program) == 0)
		return mark;
	return lines_keep(&grid->lines, "%s in %.*s", mark, LONGEST_PROGRAM, line->program);
}

static int room_for_name(const struct grid *grid, const struct line *line)
{
	int room = grid->name_width - (int)line->lead_width - columns_of(grid, line->mark);

	return MAX(room, 1);
}

static bool names_function(const struct line *line)
{
	return line->row && !line->is_chain && line->name == line->row->symbol;
}

/* Names with the same room are fitted together, which keeps them distinct. */
static void fit(struct grid *grid)
{
	autofree int *rooms = xcalloc(grid->lines.count, sizeof(*rooms));
	scoped(id_map) distinct = { 0 };

	for (size_t i = 0; i < grid->lines.count; i++) {
		struct line *line = &grid->lines.items[i];

		line->mark = mark_of(grid, line);
		if (names_function(line)) {
			rooms[i] = room_for_name(grid, line);
			id_map_put(&distinct, (uint64_t)rooms[i]);
		} else if (line->row && line->row->kind == ROW_GROUP &&
			   grid->table->options->by == DIMENSION(PROCESS)) {
			autofree char *command =
				command_fit(&grid->printer->canvas, line->name, grid->name_width);

			line->name = lines_keep(&grid->lines, "%s", command);
		}
	}
	id_map_for_each(room, &distinct) {
		scoped(string_list) names = { 0 };
		scoped(string_list) fitted = { 0 };

		for (size_t i = 0; i < grid->lines.count; i++)
			if (rooms[i] == (int)room->key)
				string_list_add(&names, "%s", grid->lines.items[i].name);
		fit_names(&grid->printer->canvas, &names, (int)room->key, &fitted);
		for (size_t i = 0, next = 0; i < grid->lines.count; i++)
			if (rooms[i] == (int)room->key)
				grid->lines.items[i].name =
					lines_keep(&grid->lines, "%s", fitted.items[next++]);
	}
}

/* Of a path, the end says most, and of a library's name the start. */
static void draw_file(const struct grid *grid, struct area area, const char *file)
{
	const char *rest = file;
	const char *version = strstr(file, ".so.");

	if (version && !strchr(file, '/') && columns_of(grid, file) > area.width) {
		area_print(area, 0, STYLE_DIM, "%.*s", (int)(version - file), file);
		return;
	}
	while (strchr(file, '/') && *rest && columns_of(grid, rest) + (rest != file) > area.width)
		rest += 1 + strcspn(rest + 1, "/");
	area_print(area, 0, STYLE_DIM, "%s%s", rest != file && *rest ? "…" : "",
		   *rest ? rest : strrchr(file, '/') ?: file);
}

static void draw_files(const struct grid *grid, struct area area, const char *file,
		       const char *program)
{
	int x = grid->name_x + grid->name_width + 1;

	draw_file(grid, area_part(area, x, 0, grid->file_width, 1), file);
	x += grid->file_width + !!grid->file_width;
	draw_file(grid, area_part(area, x, 0, grid->program_width, 1), program);
}

static const char *title_of_names(const struct grid *grid)
{
	const struct query_options *options = grid->table->options;

	if (options->view == VIEW_IMAGES)
		return options->by ? options->by->section_heading : "Program, and its files";
	if (options->view == VIEW_CALLS)
		return "Callers ← and callees →, as shares of its total";
	return is_tree(grid) && grid->table->query->selection->from_leaves
		       ? "Function, and under it its callers"
		       : "Function";
}

/* With no line, their titles. The bar follows the first share. */
static void draw_figures(const struct grid *grid, struct area area, const struct line *line)
{
	int x = 0;

	vector_for_each(field, &grid->fields) {
		bool is_aside = field->kind == FIELD_SAMPLES || field->kind == FIELD_VADDR ||
				(line && line->is_call);

		x = area_print(area, x, !line || is_aside ? STYLE_DIM : STYLE_PLAIN, "%*s ",
			       field->width,
			       line ? field_text(field, grid->table, line).text : field->title);
		if (field == grid->fields.items)
			x = draw_bar(area, x, grid->bar_width,
				     line && !line->is_call
					     ? line_share(grid->table, line, 0)->percent
					     : 0,
				     grid->full_percent);
	}
}

static void print_titles(struct grid *grid)
{
	struct area area = printer_line(grid->printer);

	draw_figures(grid, area, NULL);
	area_print(area_part(area, grid->name_x, 0, grid->name_width, 1), 0, STYLE_DIM, "%s",
		   title_of_names(grid));
	draw_files(grid, area, grid->table->options->sources ? "Source" : "File", "Program");
	printer_end_line(grid->printer);
}

static void print_line(struct grid *grid, const struct line *line)
{
	struct area area = printer_line(grid->printer);
	bool has_file = *line->file && !is_tree(grid);
	struct area names =
		area_part(area, grid->name_x, 0, has_file ? grid->name_width : area.width, 1);
	int x = area_print(names, 0, STYLE_DIM, "%s", line->lead);

	if (line->row)
		draw_figures(grid, area, line);
	x = area_print(names, x, line->style, "%s", line->name);
	x = area_print(names, x, STYLE_DIM, "%s", line->mark);
	if (has_file || (grid->program_width && *line->program))
		draw_files(grid, area, line->file, line->program);
	/* A tree needs its width for names, so it says the file only where there is room. */
	else if (line->row && (line->row->is_foreign || grid->table->options->sources) &&
		 x + 2 + columns_of(grid, line->file) <= names.width)
		area_print_right(names, STYLE_DIM, "%s", line->file);
	printer_end_line(grid->printer);
}

void grid_print(struct printer *printer, const struct table *table, struct grid_options options)
{
	scoped(grid) grid = { .printer = printer, .table = table };

	lines_list(&grid.lines, table, options.longest_list);
	grid.lines.count = MIN(grid.lines.count, options.most_lines);
	lay_out(&grid);
	if (is_tree(&grid))
		chains_join(&grid.lines, table, grid.name_width);
	fit(&grid);
	if (options.has_titles)
		print_titles(&grid);
	vector_for_each(line, &grid.lines)
		print_line(&grid, line);
	printer->width = printer->display->width;
}
