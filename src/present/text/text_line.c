#include "xperf/present/text/text_line.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "xperf/base/text.h"

static bool is_plain_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

/* Returns the number of characters. Nearly every field is short and plain, and needs no copy. */
static PRINTF_LIKE(2, 0) int put_printable(struct buffer *line, const char *format, va_list args)
{
	char brief[256];
	va_list first_try;
	const char *plain = brief;

	va_copy(first_try, args);
	if (strcmp(format, "%s") == 0)
		plain = va_arg(first_try, const char *);
	else if ((size_t)vsnprintf(brief, sizeof(brief), format, first_try) >= sizeof(brief))
		plain = NULL;
	va_end(first_try);
	if (plain && is_plain_ascii(plain)) {
		size_t length = strlen(plain);

		buffer_put(line, plain, length);
		return (int)length;
	}

	autofree char *text = xvasprintf(format, args);
	autofree char *safe = text_printable(text);
	int characters = 0;

	buffer_put(line, safe, strlen(safe));
	for (const char *next = safe; *next; next++)
		characters += (*next & 0xc0) != 0x80;
	return characters;
}

void line_field(struct buffer *line, int width, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int used = put_printable(line, format, args);
	va_end(args);
	line_repeat(line, ' ', MAX(width - used, 1));
}

void line_number(struct buffer *line, int width, uint64_t number)
{
	char digits[sizeof("18446744073709551615")];
	char *end = digits + sizeof(digits);
	char *first = end;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	buffer_put(line, first, end - first);
	line_repeat(line, ' ', MAX(width - (end - first), 1));
}

void line_text(struct buffer *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_printable(line, format, args);
	va_end(args);
}

/* "4711", or "4711#2" if `recording` is not 0. */
static char *task_label(uint32_t id, uint32_t recording)
{
	return recording ? xasprintf("%u#%u", id, recording) : xasprintf("%u", id);
}

void line_group(struct buffer *line, const struct table *table, const struct row *group)
{
	const struct dimension_value *value = &table->groups.items[group->slot];
	autofree char *id = task_label(value->id, value->recording);
	const struct dimension *by = table->options->by;

	/* A command line may be long, and has slashes of its own. */
	if (by->title_field && value->id != NO_INDEX)
		line_text(line, "pid %s: ", id);
	line_text(line, "%s", group->symbol);
	if (!by->title_field && value->id != NO_INDEX && !text_ends_with(group->symbol, id))
		line_text(line, "/%s", id);
	for (size_t i = 1; i <= by->detail_count; i++)
		if (*value[i].text)
			line_text(line, "%s%s", by[i].detail_heading, value[i].text);
}

void line_repeat(struct buffer *line, char character, size_t count)
{
	memset(buffer_extend(line, count), character, count);
}

void line_end(struct buffer *line, FILE *out)
{
	while (line->size && line->bytes[line->size - 1] == ' ')
		line->size--;
	buffer_put_u8(line, '\n');
	fwrite(line->bytes, 1, line->size, out);
	line->size = 0;
}

struct percent_text percent_text(double percent)
{
	struct percent_text result;
	const char *format = percent == 0 ? "%7.0f" : percent > 0.001 ? "%7.4f" : "%7.1e";

	snprintf(result.text, sizeof(result.text), format, percent);
	result.text[7] = '\0';
	return result;
}

struct percent_text change_text(double percent)
{
	struct percent_text result;
	const char *format = percent == 0 ? "%7.0f" : fabs(percent) > 0.001 ? "%+7.4f" : "%+7.1e";

	snprintf(result.text, sizeof(result.text), format, percent);
	return result;
}

/* In order of preference. */
enum title_style {
	TITLE_NAME_AND_COUNT, /* the start of the name and the count, whatever tells events apart */
	TITLE_START,
	TITLE_END,
	TITLE_NUMBER /* the column's, in the order of the preamble */
};

static char *full_title(const struct table *table, const struct column *column,
			enum title_style style, size_t width)
{
	const struct table_event *event = &column->event;
	autofree char *with_count = xasprintf(
		"%s:%" PRIu64, style == TITLE_NAME_AND_COUNT ? event->event->name : event->label,
		event->period);
	autofree char *id = task_label(column->id, column->recording);

	if (table->axis != DIMENSION(EVENT))
		return column->id == NO_INDEX ? xstrdup("others")
					      : xasprintf("%s:%s", table->axis->tag, id);
	if (column->is_sum || column->is_part)
		return text_printable(event->label);
	if (style != TITLE_NAME_AND_COUNT &&
	    (event->period_is_mean || strchr(event->label, ':') || strlen(with_count) > width))
		return text_printable(event->label);
	return text_printable(with_count);
}

/* The preamble lists the events that were counted, and no sums. */
static void add_numbered_title(const struct table *table, size_t index, struct string_list *titles)
{
	const struct column *column = &table->columns.items[index];
	size_t number = index;

	for (size_t i = 0; table->columns.count > table->events.count && i < table->events.count;
	     i++)
		if (table->axis == DIMENSION(EVENT) &&
		    table->events.items[i].event == column->event.event)
			number = i;
	string_list_add(titles, column->is_sum ? "sum with %zu" : "event %zu", number + 1);
}

/* Adds nothing if the title is taken. */
static void add_title(const struct table *table, size_t index, enum title_style style, size_t width,
		      struct string_list *titles)
{
	autofree char *title = full_title(table, &table->columns.items[index], style, width);
	size_t length = strlen(title);
	size_t room = width - strlen("...");

	if (style == TITLE_NUMBER)
		add_numbered_title(table, index, titles);
	else if (length <= width)
		note_add(titles, "%s", title);
	else if (style == TITLE_END)
		note_add(titles, "...%s", title + length - room);
	else
		note_add(titles, "%.*s...", (int)room, title);
}

void column_titles(const struct table *table, size_t width, struct string_list *titles)
{
	enum title_style style = table->options->conventions.titles_by_name_and_count
					 ? TITLE_NAME_AND_COUNT
					 : TITLE_START;

	for (; titles->count < table->columns.count; style++) {
		string_list_clear(titles);
		for (size_t i = 0; i < table->columns.count; i++)
			add_title(table, i, style, width, titles);
	}
}
