#include "usage.h"

#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

/* The release whose interface the OProfile names follow. */
#define OPROFILE_VERSION "1.5.0"

enum {
	SCREEN_ROWS = 23, /* leaving one for the prompt */
	SCREEN_COLUMNS = 80,
	DESCRIPTION_COLUMN = 30,
	SYNOPSIS_INDENT = 8,
};

struct shown_rows {
	const struct poptOption **items;
	size_t count;
	size_t capacity;
};

static void shown_rows_clear(struct shown_rows *shown)
{
	vector_clear(shown);
}

static void choose_shown(const struct poptOption *const *rows, size_t count,
			 struct shown_rows *shown)
{
	for (size_t i = 0; i < count; i++)
		if (!(rows[i]->argInfo & POPT_ARGFLAG_DOC_HIDDEN))
			vector_push(shown, rows[i]);
}

static char *typed_name(const struct command *command)
{
	return oprofile_tool() ? xstrdup(oprofile_tool()) : xasprintf("xperf %s", command->name);
}

static size_t line_length(struct buffer *page)
{
	const char *text = buffer_text(page);
	const char *end = strrchr(text, '\n');

	return strlen(end ? end + 1 : text);
}

static size_t line_count(struct buffer *page)
{
	size_t count = 0;

	for (size_t i = 0; i < page->size; i++)
		count += page->bytes[i] == '\n';
	return count;
}

/* Adds a space and the word, on a new line if need be. */
static void put_word(struct buffer *page, const char *word, int indent)
{
	if (line_length(page) + 1 + strlen(word) > SCREEN_COLUMNS)
		buffer_printf(page, "\n%*s", indent - 1, "");
	buffer_printf(page, " %s", word);
}

static void put_words(struct buffer *page, const char *text, int indent)
{
	scoped(string_list) words = { 0 };

	text_split(text, ' ', &words);
	vector_for_each(word, &words)
		if (**word)
			put_word(page, *word, indent);
}

static char *spell_option(const struct poptOption *row)
{
	scoped(buffer) text = { 0 };

	if (row->shortName)
		buffer_printf(&text, "-%c%s", row->shortName, row->longName ? "/" : "");
	if (row->longName)
		buffer_printf(&text, "--%s", row->longName);
	return buffer_take_text(&text);
}

static void describe_option(struct buffer *page, const struct poptOption *row)
{
	if (row->shortName)
		buffer_printf(page, "  -%c%s", row->shortName, row->longName ? ", " : "");
	else
		buffer_printf(page, "      ");
	if (row->longName)
		buffer_printf(page, "--%s", row->longName);
	if (row->argDescrip)
		buffer_printf(page, " %s", row->argDescrip);
	buffer_printf(page, "%*s", MAX(DESCRIPTION_COLUMN - 1 - (int)line_length(page), 1), "");
	put_words(page, row->descrip, DESCRIPTION_COLUMN);
	buffer_put_u8(page, '\n');
}

static void compose_help(const struct command *command, const struct shown_rows *shown,
			 size_t described, struct buffer *page)
{
	autofree char *name = typed_name(command);

	buffer_printf(page, "%s\n\nUsage: %s [OPTIONS]", command->example, name);
	put_words(page, command->operands, SYNOPSIS_INDENT);
	buffer_printf(page, "\n%s\n", command->summary);
	for (size_t i = 0; i < described; i++)
		describe_option(page, shown->items[i]);
	if (described == shown->count)
		return;
	buffer_printf(page, "Also, as --help-all explains:");
	for (size_t i = described; i < shown->count; i++) {
		autofree char *word = spell_option(shown->items[i]);

		put_word(page, word, 2);
	}
	buffer_put_u8(page, '\n');
}

void usage_print_help(const struct command *command, const struct poptOption *const *rows,
		      size_t row_count, bool whole, FILE *out)
{
	scoped(shown_rows) shown = { 0 };
	scoped(buffer) page = { 0 };

	choose_shown(rows, row_count, &shown);
	for (size_t described = shown.count;; described--) {
		compose_help(command, &shown, described, &page);
		if (whole || !described || line_count(&page) <= SCREEN_ROWS)
			break;
		buffer_clear(&page);
	}
	fputs(buffer_text(&page), out);
}

void usage_print_synopsis(const struct command *command, const struct poptOption *const *rows,
			  size_t row_count, FILE *out)
{
	autofree char *name = typed_name(command);
	scoped(shown_rows) shown = { 0 };
	scoped(buffer) page = { 0 };

	choose_shown(rows, row_count, &shown);
	buffer_printf(&page, "Usage: %s", name);
	vector_for_each(row, &shown) {
		autofree char *option = spell_option(*row);
		autofree char *word = xasprintf("[%s%s%s]", option, (*row)->argDescrip ? " " : "",
						(*row)->argDescrip ?: "");

		put_word(&page, word, SYNOPSIS_INDENT);
	}
	put_words(&page, command->operands, SYNOPSIS_INDENT);
	fprintf(out, "%s\n", buffer_text(&page));
}

void usage_list_option(const struct poptOption *row, const char *const *choices, bool is_common,
		       FILE *out)
{
	bool is_hidden = row->argInfo & POPT_ARGFLAG_DOC_HIDDEN;
	bool takes_value = (row->argInfo & POPT_ARG_MASK) != POPT_ARG_NONE;
	char short_name[] = { '-', row->shortName, '\0' };

	fprintf(out, "%s %s %s%s %s",
		is_common   ? "common"
		: is_hidden ? "hidden"
			    : "shown",
		short_name, row->longName ? "--" : "-", row->longName ?: "",
		takes_value ? row->argDescrip ?: "VALUE" : "-");
	for (; choices && *choices; choices++)
		fprintf(out, " %s", *choices);
	fputc('\n', out);
}

void usage_print_version(FILE *out)
{
	if (oprofile_tool())
		fprintf(out, "%s: oprofile " OPROFILE_VERSION " interface of ", oprofile_tool());
	fputs("xperf " PACKAGE_VERSION "\n", out);
}
