#include "xperf/present/text/ratio_text.h"

#include <math.h>
#include <string.h>

#include "xperf/analyze/metrics/ratios.h"
#include "xperf/base/phrases.h"

enum {
	DIGITS = 3,
	MOST_DECIMALS = 6,
	LEAST_WIDTH = 8,
};

#define LARGEST_PLAIN 1e8

struct phrase phrase_ratio(double value)
{
	int decimals = ratio_decimals(value, DIGITS);
	struct phrase phrase;

	if (decimals > MOST_DECIMALS || fabs(value) >= LARGEST_PLAIN)
		snprintf(phrase.text, sizeof(phrase.text), "%.*e", DIGITS - 1, value);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%.*f", decimals, value);
	return phrase;
}

static void put_cell(struct buffer *line, const struct ratio *ratio, const char *text)
{
	int width = (int)strlen(ratio->metric->definition.name);

	line_text(line, "%*s  ", MAX(width, LEAST_WIDTH), text);
}

void line_ratio_titles(struct buffer *line, const struct table *table)
{
	for (size_t i = 0; i < table_ratio_count(table); i++)
		put_cell(line, &table->ratios->list.items[i],
			 table->ratios->list.items[i].metric->definition.name);
}

void line_ratios(struct buffer *line, const struct table *table, const struct figure *figures)
{
	for (size_t i = 0; i < table_ratio_count(table); i++) {
		const struct ratio *ratio = &table->ratios->list.items[i];
		double value = figures ? ratio_value(ratio, figures) : NAN;

		put_cell(line, ratio, isnan(value) ? "" : phrase_ratio(value).text);
	}
}

void line_ratio_list(struct buffer *line, const struct table *table, const struct figure *figures)
{
	for (size_t i = 0; i < table_ratio_count(table); i++) {
		const struct ratio *ratio = &table->ratios->list.items[i];
		double value = ratio_value(ratio, figures);

		if (!isnan(value))
			line_text(line, ", %s %s", ratio->metric->definition.name,
				  phrase_ratio(value).text);
	}
}

void ratio_preamble(const struct table *table, struct string_list *lines)
{
	if (!table->ratios)
		return;
	vector_for_each(ratio, &table->ratios->list) {
		const struct metric_definition *definition = &ratio->metric->definition;
		const struct estimate *overall = &ratio->overall;
		scoped(buffer) line = { 0 };

		line_text(&line, "Metric %s (%.200s)", definition->name,
			  *definition->description ? definition->description : definition->formula);
		if (!isnan(overall->value))
			line_text(&line, ": %s%s +/- %.*f in all",
				  phrase_ratio(overall->value).text, definition->unit,
				  ratio_decimals(overall->margin, 2), overall->margin);
		string_list_add(lines, "%s", buffer_text(&line));
	}
	vector_for_each(sentence, &table->ratios->advice) {
		scoped(buffer) line = { 0 };

		line_text(&line, "%s", *sentence);
		string_list_add(lines, "%s", buffer_text(&line));
	}
}
