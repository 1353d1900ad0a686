#include "request.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "names.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

#define LONGEST_LIST 8192
#define MOST_PRECISE 3

/* OProfile's positional fields. */
enum field {
	FIELD_COUNT,
	FIELD_MASK,
	FIELD_KERNEL,
	FIELD_USER,
	FIELD_NONE_LEFT
};

struct parser {
	struct request *request;
	enum event_grammar grammar;
	enum field next;
	bool modes_named; /* by :u or :k, which count only the modes that they name */
	bool kernel_named;
	bool user_named;
	bool guest_named; /* likewise, by :mg and :mh */
	bool host_named;
};

static char *trimmed(const char *text, size_t length)
{
	while (length && isspace((unsigned char)*text)) {
		text++;
		length--;
	}
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return xstrndup(text, length);
}

struct error *request_split(const char *text, struct string_list *parts)
{
	const char *start = text;
	bool between_slashes = false;
	bool between_braces = false;

	if (strlen(text) > LONGEST_LIST)
		return error_new("the list of events is longer than %d characters", LONGEST_LIST);
	for (const char *next = text;; next++) {
		between_slashes ^= *next == '/';
		between_braces = *next == '{' || (between_braces && *next != '}');
		if (*next && (*next != ',' || between_slashes || between_braces))
			continue;
		if (!**vector_push(parts, trimmed(start, (size_t)(next - start))))
			return error_set_remedy(error_new("an event is missing in '%s'", text),
						"'xperf help' lists the events");
		/* Scripts that build a list in a loop leave a comma at its end. */
		if (!*next || !next[1 + strspn(next + 1, " \t")])
			return NULL;
		start = next + 1;
	}
}

struct error *request_split_group(const char *text, struct string_list *members)
{
	const char *end = strchr(text, '}');

	if (*text != '{' || !end || strchr(text + 1, '{') || strchr(end + 1, '}') ||
	    (end[1] && end[1] != ':'))
		return error_set_remedy(error_new("'%s' is not a group of events", text),
					"write '{A,B}' or '{A,B}:MODIFIER', with no group inside");

	autofree char *inside = xstrndup(text + 1, (size_t)(end - text - 1));
	scoped(string_list) parts = { 0 };

	if (!inside[strspn(inside, " \t")])
		return error_set_remedy(error_new("the group '%s' is empty", text),
					"'xperf help' lists the events");
	TRY(request_split(inside, &parts));
	vector_for_each(part, &parts)
		string_list_add(members, "%s%s", *part, end + 1);
	return NULL;
}

const char *word_value(const char *word, const char *key)
{
	size_t length = strlen(key);

	return !strncasecmp(word, key, length) && word[length] == '=' ? word + length + 1 : NULL;
}

bool word_is_zero(const char *word)
{
	uint64_t value;

	return text_to_u64(word, &value) && !value;
}

struct error *request_refuse_masks(const struct request *request, const char *name)
{
	vector_for_each(word, &request->words)
		if (!word_is_zero(*word))
			return error_set_remedy(
				error_new("%s has no unit mask or modifier '%s'", name, *word),
				"it takes only :u, :k and :p, and a count when it is sampled");
	return NULL;
}

static struct error *set_rate(struct request *request, const char *text, uint64_t *rate)
{
	if (request->period || request->frequency)
		return error_set_remedy(error_new("it has two sampling rates"),
					"give one count, period= or freq=");
	/* The kernel refuses a period with the top bit set. */
	if (!text_to_u64(text, rate) || !*rate || *rate > INT64_MAX)
		return error_set_remedy(error_new("the %s cannot be '%s'",
						  rate == &request->period ? "count" : "frequency",
						  text),
					"give a whole number from 1 to 2^63 - 1");
	return NULL;
}

static bool is_rate(const char *word)
{
	return word_value(word, "period") || word_value(word, "freq");
}

static struct error *parse_rate(struct request *request, const char *word)
{
	return set_rate(request, strchr(word, '=') + 1,
			word_value(word, "freq") ? &request->frequency : &request->period);
}

static struct error *parse_switch(const char *what, const char *text, bool *on)
{
	uint64_t value;

	if (!text_to_u64(text, &value) || value > 1)
		return error_new("the %s field is '%s', not 0 or 1", what, text);
	*on = value;
	return NULL;
}

static struct error *set_precision(struct request *request, uint64_t precision)
{
	if (precision > MOST_PRECISE)
		return error_new("the precision goes from 0 to %d (:ppp)", MOST_PRECISE);
	request->precise = (uint8_t)precision;
	return NULL;
}

/* perf's letters, which may be run together. */
static struct error *parse_letters(struct parser *parser, const char *letters)
{
	uint64_t precision = parser->request->precise;
	const char *greatest = strchr(letters, 'P');

	for (const char *letter = letters; *letter; letter++) {
		int lower = tolower((unsigned char)*letter);

		parser->modes_named |= lower != 'p';
		parser->kernel_named |= lower == 'k';
		parser->user_named |= lower == 'u';
		precision += lower == 'p';
	}
	/* Case matters only here: :PP is still :pp. */
	if (greatest && precision == 1) {
		parser->request->precise_is_greatest = true;
		precision = MOST_PRECISE;
	}
	return set_precision(parser->request, precision);
}

/* libpfm4's u=1 is :u, and u=0 leaves the other mode. */
static struct error *parse_mode(struct parser *parser, const char *word)
{
	bool is_user = word_value(word, "u");
	bool on = false;

	TRY(parse_switch(is_user ? "user" : "kernel", word + 2, &on));
	if (on)
		return parse_letters(parser, is_user ? "u" : "k");
	*(is_user ? &parser->request->exclude_user : &parser->request->exclude_kernel) = true;
	return NULL;
}

/* libpfm4's mg and mh, which count in a guest or in the host. Like u and k, they take =0 or =1. */
static struct error *parse_machine(struct parser *parser, const char *word)
{
	bool is_guest = tolower((unsigned char)word[1]) == 'g';
	bool on = true;

	if (word[2])
		TRY(parse_switch(is_guest ? "guest" : "host", word + 3, &on));
	if (on)
		*(is_guest ? &parser->guest_named : &parser->host_named) = true;
	else
		*(is_guest ? &parser->request->exclude_guest : &parser->request->exclude_host) =
			true;
	return NULL;
}

static bool is_positional(const char *word)
{
	if (!strncasecmp(word, "0x", 2))
		return true;
	return !word[strspn(word, "0123456789")];
}

/* An empty field keeps its default, and its place. */
static struct error *parse_positional(struct parser *parser, const char *word)
{
	struct request *request = parser->request;
	const char *form = parser->grammar == GRAMMAR_WITH_COUNT ? "NAME:COUNT:MASK:KERNEL:USER"
								 : "NAME:MASK:KERNEL:USER";
	enum field field = parser->next++;
	struct error *err = NULL;
	uint64_t mask;
	bool on = true;

	if (field == FIELD_COUNT && request->words.count)
		parser->next = FIELD_KERNEL;
	if (field >= FIELD_NONE_LEFT)
		err = error_new("it has too many fields");
	else if (!*word)
		return NULL;
	else if (field == FIELD_COUNT)
		return set_rate(request, word, &request->period);
	else if (field != FIELD_MASK)
		err = parse_switch(field == FIELD_KERNEL ? "kernel" : "user", word, &on);
	else if (text_to_u64(word, &mask))
		string_list_add(&request->words, "%s", word);
	else
		err = error_new("'%s' is not a unit mask", word);

	if (!on)
		*(field == FIELD_KERNEL ? &request->exclude_kernel : &request->exclude_user) = true;
	return err ? error_set_remedy(err, "the fields are %s", form) : NULL;
}

static struct error *parse_field(struct parser *parser, const char *word)
{
	const char *precision_text = word_value(word, "precise");
	uint64_t precision;

	if (is_positional(word))
		return parse_positional(parser, word);
	if (is_rate(word))
		return parse_rate(parser->request, word);
	if (precision_text)
		return set_precision(parser->request, text_to_u64(precision_text, &precision)
							      ? precision
							      : UINT64_MAX);
	if (word_value(word, "u") || word_value(word, "k"))
		return parse_mode(parser, word);
	if (name_in_list(word, "mg,mh") || word_value(word, "mg") || word_value(word, "mh"))
		return parse_machine(parser, word);
	if (!word[strspn(word, "ukpUKP")])
		return parse_letters(parser, word);

	if (isalpha((unsigned char)*word))
		text_split(word, '.', &parser->request->words);
	else
		string_list_add(&parser->request->words, "%s", word);
	parser->next = MAX(parser->next, FIELD_KERNEL);
	return NULL;
}

static struct error *parse_fields(struct parser *parser, const char *text)
{
	scoped(string_list) fields = { 0 };

	if (*text)
		text_split(text + (*text == ':'), ':', &fields);
	vector_for_each(field, &fields)
		TRY(parse_field(parser, *field));
	return NULL;
}

/* Steps `text` from the opening slash to what follows the closing one. */
static struct error *parse_terms(struct request *request, const char **text)
{
	const char *end = strchr(*text + 1, '/');
	scoped(string_list) terms = { 0 };

	if (!end)
		return error_set_remedy(error_new("the closing slash is missing"),
					"write PMU/TERM=VALUE,.../");

	autofree char *inside = xstrndup(*text + 1, (size_t)(end - *text - 1));

	request->slashed = true;
	*text = end + 1;
	names_add(&terms, inside);
	vector_for_each(entry, &terms) {
		autofree char *term = trimmed(*entry, strlen(*entry));
		const char *label = word_value(term, "name");

		if (is_rate(term)) {
			TRY(parse_rate(request, term));
		} else if (label && *label) {
			free(request->label);
			request->label = xstrdup(label);
		} else {
			vector_push(&request->terms, take(term));
		}
	}
	return NULL;
}

/* NAME.MASK is how Intel and perf write NAME:MASK, and leaves room for a count. */
static struct error *parse_dotted(struct parser *parser, const char **text)
{
	size_t length = strcspn(*text, ":/");
	autofree char *dotted = xstrndup(*text + 1, length - 1);
	scoped(string_list) words = { 0 };

	*text += length;
	text_split(dotted, '.', &words);
	vector_for_each(word, &words) {
		if (is_positional(*word))
			string_list_add(&parser->request->words, "%s", *word);
		else
			TRY(parse_field(parser, *word));
	}
	parser->next = parser->grammar == GRAMMAR_WITH_COUNT ? FIELD_COUNT : FIELD_KERNEL;
	return NULL;
}

struct error *request_parse(const char *text, enum event_grammar grammar, struct request *request)
{
	struct parser parser = { .request = request,
				 .grammar = grammar,
				 .next = grammar == GRAMMAR_WITH_COUNT ? FIELD_COUNT : FIELD_MASK };
	size_t length = strcspn(text, ":./");

	/* "cycles::0" has an empty field, not a PMU. */
	if (text_starts_with(text + length, "::") && isalpha((unsigned char)text[length + 2])) {
		request->pmu = xstrndup(text, length);
		text += length + 2;
		length = strcspn(text, ":./");
	}
	request->name = xstrndup(text, length);
	text += length;
	if (!length)
		return error_set_remedy(error_new("it has no name"),
					"'xperf help' lists the events");
	if (*text == '.')
		TRY(parse_dotted(&parser, &text));
	if (*text == '/')
		TRY(parse_terms(request, &text));
	TRY(parse_fields(&parser, text));

	request->exclude_kernel |= parser.modes_named && !parser.kernel_named;
	request->exclude_user |= parser.modes_named && !parser.user_named;
	request->levels_typed =
		parser.modes_named || request->exclude_kernel || request->exclude_user;
	request->exclude_host |= parser.guest_named && !parser.host_named;
	request->exclude_guest |= parser.host_named && !parser.guest_named;
	if (request->exclude_host && request->exclude_guest)
		return error_set_remedy(error_new("it counts in neither the host nor a guest"),
					"leave at least one of them on");
	if (request->exclude_kernel && request->exclude_user)
		return error_set_remedy(error_new("it counts in neither kernel nor user mode"),
					"leave at least one of them on");
	return NULL;
}

void request_clear(struct request *request)
{
	free(take(request->pmu));
	free(take(request->name));
	free(take(request->label));
	string_list_clear(&request->terms);
	string_list_clear(&request->words);
}
