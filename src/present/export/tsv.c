#include "xperf/present/export/tsv.h"

#include <inttypes.h>
#include <string.h>

#include "records.h"
#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

void tsv_print_text(FILE *out, const char *text)
{
	scoped(buffer) escaped = { 0 };

	for (; *text; text++) {
		if (*text == '\t' || *text == '\n' || *text == '\\')
			buffer_put_u8(&escaped, '\\');
		buffer_put_u8(&escaped, *text == '\t' ? 't' : *text == '\n' ? 'n' : *text);
	}

	autofree char *safe = text_printable(buffer_text(&escaped));

	fputs(safe, out);
}

static void print_record(const struct flat_record *record, void *stream)
{
	FILE *out = stream;

	for (size_t i = 0; i < record->count; i++) {
		const struct field *field = &record->fields[i];

		if (field->type == FIELD_TEXT)
			tsv_print_text(out, field->text);
		else if (field->type == FIELD_PERCENT)
			fprintf(out, "%.*f", PERCENT_DECIMALS, field->real);
		else if (field->type == FIELD_RATIO)
			fprintf(out, "%.*f", ratio_decimals(field->real, RATIO_DIGITS),
				field->real);
		else if (field->type == FIELD_ADDRESS)
			fprintf(out, "0x%" PRIx64, field->number);
		else if (field->type != FIELD_ABSENT)
			fprintf(out, "%" PRIu64, field->number);
		fputc(i + 1 < record->count ? '\t' : '\n', out);
	}
}

const char *tsv_repeated_title(const struct table *table)
{
	struct flat_record blank;

	records_blank(table, &blank);
	for (size_t i = blank.count - table_ratio_count(table); i < blank.count; i++)
		for (size_t j = 0; j < i; j++)
			if (strcmp(blank.fields[i].title, blank.fields[j].title) == 0)
				return blank.fields[i].title;
	return NULL;
}

void render_tsv(FILE *out, const struct report *report)
{
	struct flat_record blank;

	records_blank(report->table, &blank);
	for (size_t i = 0; report->with_header && i < blank.count; i++)
		fprintf(out, "%s%c", blank.fields[i].title, i + 1 < blank.count ? '\t' : '\n');
	records_for_each(report->table, print_record, out);
}
