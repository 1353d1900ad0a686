#include "xperf/oprofile/annotation.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/present/text/source_line.h"
#include "xperf/present/text/text.h"
#include "xperf/present/text/text_line.h"

enum {
	FIGURE_WIDTH = 14,
	TITLE_WIDTH = 40,
};

static void put_figures(struct buffer *text, const struct table *table,
			const struct figure *figures)
{
	for (size_t i = 0; i < table->columns.count; i++)
		buffer_printf(text, "%6" PRIu64 " %s", figures[i].samples,
			      percent_text(figures[i].percent).text);
}

static void put_margin(struct buffer *text, const struct table *table, const struct figure *figures)
{
	size_t columns = table->columns.count;

	if (figures)
		put_figures(text, table, figures);
	else
		line_repeat(text, ' ', FIGURE_WIDTH * columns);
	line_repeat(text, ' ', 2 * columns - 1);
	buffer_put_u8(text, ':');
}

static void put_total(struct buffer *text, const struct table *table, const char *name,
		      const struct figure *total)
{
	line_text(text, " /* %s total: ", name);
	put_figures(text, table, total);
	buffer_printf(text, " */");
}

static void put_interpretation(struct buffer *text, const struct annotation_options *options)
{
	buffer_printf(text,
		      " * Interpretation of command line:\n * Output annotated %s with samples\n",
		      options->mode == ANNOTATE_FILES ? "source file" : "assembly listing");
	if (options->mode == ANNOTATE_FILES && options->query.threshold)
		buffer_printf(text, " * Output files with at least %g%% of the samples\n",
			      options->query.threshold);
	else if (options->mode == ANNOTATE_FILES)
		buffer_printf(text, " * Output all files\n");
}

static void put_introduction(struct buffer *text, const struct annotation *annotation,
			     const char *const *argv)
{
	scoped(string_list) preamble = { 0 };
	scoped(string_list) titles = { 0 };

	buffer_printf(text, "/* \n * Command line: ");
	for (; *argv; argv++)
		line_text(text, "%s ", *argv);
	buffer_printf(text, "\n * \n");
	put_interpretation(text, annotation->options);
	buffer_printf(text, " * \n");
	render_preamble(&annotation->table, &preamble);
	vector_for_each(line, &preamble)
		buffer_printf(text, " * %s\n", *line);
	if (!annotation->options->query.conventions.omits_event_titles) {
		column_titles(&annotation->table, TITLE_WIDTH, &titles);

		autofree char *listed = string_list_join(&titles, ", ");

		buffer_printf(text, " * The margin has samples and percent for %s\n", listed);
	}
	buffer_printf(text, " */\n");
}

static void put_file_total(struct buffer *text, const struct table *table,
			   const struct listing *file)
{
	buffer_printf(text, "/* \n * Total samples for file : \"");
	line_text(text, "%s", file->name);
	buffer_printf(text, "\"\n * \n * ");
	put_figures(text, table, file->total);
	buffer_printf(text, "\n */\n\n\n");
	if (file->unplaced) {
		buffer_printf(text, "<credited to line zero> ");
		put_margin(text, table, file->unplaced);
		buffer_put_u8(text, '\n');
	}
}

static void put_file_lines(struct buffer *text, const struct table *table,
			   const struct listing *file, bool is_copy)
{
	vector_for_each(line, &file->lines) {
		put_margin(text, table, line->self);
		if (is_copy)
			buffer_put(text, line->text, strlen(line->text));
		else
			line_source(text, line->text, TABS_KEPT);
		vector_for_each(function, &line->functions)
			put_total(text, table, (*function)->symbol, (*function)->self);
		buffer_put_u8(text, '\n');
	}
}

static void put_function(struct buffer *text, const struct annotation *annotation,
			 const struct listing *function)
{
	const struct table *table = &annotation->table;

	put_margin(text, table, NULL);
	buffer_printf(text, "\n%0*" PRIx64, function->word_size * 2, function->vaddr);
	line_text(text, " <%s>:", function->name);
	put_total(text, table, function->name, function->total);
	buffer_put_u8(text, '\n');
	vector_for_each(line, &function->lines) {
		if (!line->text)
			continue;
		put_margin(text, table, line->self);
		if (line->kind == CODE_INSTRUCTION)
			buffer_printf(text, "%8" PRIx64 ":\t", line->vaddr);
		line_source(text, line->text, TABS_KEPT);
		buffer_put_u8(text, '\n');
	}
}

static void flush(struct buffer *text, FILE *out)
{
	if (text->size)
		fwrite(text->bytes, 1, text->size, out);
	text->size = 0;
}

void render_annotation_as_oprofile(FILE *out, const struct annotation *annotation,
				   const char *const *argv)
{
	scoped(buffer) text = { 0 };

	put_introduction(&text, annotation, argv);
	vector_for_each(listing, &annotation->listings) {
		if (annotation->options->mode == ANNOTATE_FILES) {
			put_file_total(&text, &annotation->table, listing);
			put_file_lines(&text, &annotation->table, listing, false);
		} else if (!listing->obstacle) {
			put_function(&text, annotation, listing);
		}
		flush(&text, out);
	}
}

void render_annotated_copy(FILE *out, const struct annotation *annotation,
			   const struct listing *file, const char *const *argv)
{
	scoped(buffer) text = { 0 };

	put_file_lines(&text, &annotation->table, file, true);
	put_file_total(&text, &annotation->table, file);
	put_introduction(&text, annotation, argv);
	flush(&text, out);
}
