#include "names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

enum {
	LONGEST_COMPARED = 80,
	MOST_SUGGESTIONS = 3,
	FAR = 1000
};

bool name_is(const char *name, const char *other)
{
	return strcasecmp(name, other) == 0;
}

bool name_in_list(const char *name, const char *comma_list)
{
	size_t length = strlen(name);

	while (*comma_list) {
		const char *end = strchrnul(comma_list, ',');

		if ((size_t)(end - comma_list) == length && !strncasecmp(comma_list, name, length))
			return true;
		comma_list = *end ? end + 1 : end;
	}
	return false;
}

const char *name_among(const char *name, const struct string_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (name_is(name, names->items[i]))
			return names->items[i];
	return NULL;
}

void names_add(struct string_list *names, const char *comma_list)
{
	if (*comma_list)
		text_split(comma_list, ',', names);
}

static bool same_letter(char a, char b)
{
	return (a == '-' ? '_' : tolower((unsigned char)a)) ==
	       (b == '-' ? '_' : tolower((unsigned char)b));
}

/* Insertions, deletions, changes and swaps of neighbours each cost one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}

			int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
				       cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));

			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

/* A slip of the fingers ranks before a name of which only a part was typed. */
static size_t remoteness(const char *typed, const char *candidate)
{
	size_t length = strlen(typed);
	size_t candidate_length = strlen(candidate);

	if (length > LONGEST_COMPARED || candidate_length > LONGEST_COMPARED)
		return FAR;

	size_t distance = edit_distance(typed, length, candidate, candidate_length);
	size_t tolerated = (length + 1) / 3;

	if (distance <= tolerated)
		return distance;
	return length >= 3 && strcasestr(candidate, typed) ? tolerated + 1 : FAR;
}

char *names_suggest(const char *typed, const struct string_list *candidates)
{
	scoped(string_list) nearest = { 0 };
	struct buffer text = { 0 };
	size_t best = FAR - 1;

	for (size_t i = 0; i < candidates->count; i++) {
		const char *candidate = candidates->items[i];
		size_t distance = remoteness(typed, candidate);

		if (distance < best) {
			best = distance;
			string_list_clear(&nearest);
		}
		if (distance == best && nearest.count < MOST_SUGGESTIONS &&
		    !name_among(candidate, &nearest))
			string_list_add(&nearest, "%s", candidate);
	}
	if (!nearest.count)
		return NULL;
	buffer_printf(&text, "did you mean %s", nearest.items[0]);
	for (size_t i = 1; i < nearest.count; i++)
		buffer_printf(&text, "%s%s", i + 1 < nearest.count ? ", " : " or ",
			      nearest.items[i]);
	buffer_printf(&text, "?");
	return buffer_take_text(&text);
}
