#include "option_values.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

struct error *option_refusal(const char *option, const char *text)
{
	return error_new("%s cannot be '%s'", option, text);
}

struct error *option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			    uint64_t *value)
{
	if (!text || (text_to_count(text, value) && *value >= least && *value <= most))
		return NULL;
	return error_set_remedy(option_refusal(option, text),
				"give a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

struct error *option_frequency(const char *option, const char *text, uint64_t most, uint64_t *hertz)
{
	if (!text || (text_to_frequency(text, hertz) && *hertz && *hertz <= most))
		return NULL;
	return error_set_remedy(option_refusal(option, text),
				"give a whole number from 1 to %" PRIu64 ", such as 997 or 2.5kHz",
				most);
}

struct error *option_duration(const char *option, const char *text, uint64_t *duration_ns)
{
	if (!text || text_to_duration(text, duration_ns))
		return NULL;
	return error_set_remedy(option_refusal(option, text),
				"give seconds, or a time such as 250ms, 10m, 1h30m or 7d");
}

struct error *option_size(const char *option, const char *text, uint64_t least, uint64_t most,
			  uint64_t *bytes)
{
	if (!text || (text_to_size(text, bytes) && *bytes >= least && *bytes <= most))
		return NULL;
	return error_set_remedy(option_refusal(option, text), "give a size from %s to %s",
				phrase_size(least).text, phrase_size(most).text);
}

struct error *option_percent(const char *option, const char *text, double most, double *percent)
{
	char *end;

	if (!text)
		return NULL;
	*percent = strtod(text, &end);
	if (end != text && (!*end || strcmp(end + strspn(end, " "), "%") == 0) && *percent >= 0 &&
	    *percent <= most)
		return NULL;
	return error_set_remedy(option_refusal(option, text), "give a percentage from 0 to %.0f",
				most);
}

struct error *option_choice(const char *option, const char *text, const char *const *choices,
			    int *choice)
{
	scoped(buffer) listed = { 0 };

	if (!text)
		return NULL;
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0) {
			*choice = i;
			return NULL;
		}
		buffer_printf(&listed, "%s%s", i ? ", " : "", choices[i]);
	}
	return error_set_remedy(option_refusal(option, text), "choose from %s",
				buffer_text(&listed));
}

const char *const text_or_json[] = { "text", "json", NULL };

struct error *option_wants_json(const char *format, bool *as_json)
{
	int choice = *as_json;

	TRY(option_choice("--format", format, text_or_json, &choice));
	*as_json = choice;
	return NULL;
}

struct error *option_choice_set(const char *option, const struct string_list *lists,
				const char *const *choices, unsigned *chosen)
{
	scoped(string_list) words = { 0 };
	int choice = 0;

	option_words(lists, ',', &words);
	vector_for_each(word, &words) {
		TRY(option_choice(option, *word, choices, &choice));
		*chosen |= 1U << choice;
	}
	return NULL;
}

void option_words(const struct string_list *lists, char separator, struct string_list *words)
{
	vector_for_each(list, lists)
		text_split_list(*list, separator, words);
}
