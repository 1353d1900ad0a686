/* From the text given for `option` to its value. A NULL text leaves the result alone. */
#pragma once

#include "xperf/base/string_list.h"

/* "OPTION cannot be 'TEXT'", for the caller to add a remedy. */
NEVER_NULL struct error *option_refusal(const char *option, const char *text);

struct error *option_number(const char *option, const char *text, uint64_t least, uint64_t most,
			    uint64_t *value);
struct error *option_frequency(const char *option, const char *text, uint64_t most,
			       uint64_t *hertz);
struct error *option_duration(const char *option, const char *text, uint64_t *duration_ns);
struct error *option_size(const char *option, const char *text, uint64_t least, uint64_t most,
			  uint64_t *bytes);
struct error *option_percent(const char *option, const char *text, double most, double *percent);
/* `choices` is NULL-terminated; the result is an index into it. */
struct error *option_choice(const char *option, const char *text, const char *const *choices,
			    int *choice);

extern const char *const text_or_json[];
/* For a --format with those choices. */
struct error *option_wants_json(const char *format, bool *as_json);

/* These take every value of a repeated option, each of which may be a list. */

/* Sets a bit for the index of each choice that is named. */
struct error *option_choice_set(const char *option, const struct string_list *lists,
				const char *const *choices, unsigned *chosen);
void option_words(const struct string_list *lists, char separator, struct string_list *words);
