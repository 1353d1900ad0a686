#include "xperf/present/canvas/figures.h"

#include <inttypes.h>
#include <stdio.h>

#define LEAST_PERCENT 0.05 /* that does not round to zero */
#define WARM_PERCENT 5
#define HOT_PERCENT 20

struct phrase share_phrase(const struct figure *figure)
{
	struct phrase phrase = { "<0.1%" };

	if (!figure || figure_is_empty(figure))
		return (struct phrase){ "" };
	if (figure->percent >= LEAST_PERCENT)
		snprintf(phrase.text, sizeof(phrase.text), "%.1f%%", figure->percent);
	return phrase;
}

int draw_share(struct area row, int x, const struct figure *figure)
{
	return area_print(row, x,
			  figure && figure->percent >= LEAST_PERCENT ? STYLE_PLAIN : STYLE_DIM,
			  "%*s ", SHARE_WIDTH - 1, share_phrase(figure).text);
}

int draw_bar(struct area row, int x, int width, double percent, double full_percent)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	enum style style = percent >= HOT_PERCENT    ? STYLE_HOT
			   : percent >= WARM_PERCENT ? STYLE_WARM
						     : STYLE_COOL;
	int left = percent > 0 ? (int)(MIN(percent / full_percent, 1) * width * 8 + 0.5) : 0;

	for (int i = 0; left > 0; i++, left -= 8)
		area_print(row, x + i, style, "%s", eighths[MIN(left, 8)]);
	return x + width + (width > 0);
}

struct phrase grouped_number(uint64_t number)
{
	char digits[24];
	int left = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	struct phrase phrase = { 0 };
	char *end = phrase.text;

	for (const char *digit = digits; *digit; digit++) {
		*end++ = *digit;
		if (--left && left % 3 == 0)
			*end++ = ',';
	}
	return phrase;
}

struct phrase weight_phrase(const struct profile_event *event, uint64_t weight)
{
	return event_is_time(event) ? phrase_time(weight) : grouped_number(weight);
}
