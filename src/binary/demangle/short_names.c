#include "short_names.h"

#include <ctype.h>
#include <string.h>

#include "xperf/base/text.h"
#include "xperf/base/vector.h"

static bool is_word(int letter)
{
	return isalnum(letter) || letter == '_';
}

static bool ends_with(const struct buffer *text, const char *suffix)
{
	size_t length = strlen(suffix);

	return text->size >= length &&
	       memcmp(text->bytes + text->size - length, suffix, length) == 0;
}

/* The length of the template's name and arguments, or 0 if they do not end. */
static size_t template_length(const char *text)
{
	size_t depth = 0;

	for (const char *next = text; *next; next++) {
		if (*next == '<')
			depth++;
		else if (*next == '>' && --depth == 0)
			return (size_t)(next + 1 - text);
	}
	return 0;
}

/* The length of the default arguments that end a list here, or 0. */
static size_t defaults_length(const char *text)
{
	static const char *const defaults[] = {
		", std::allocator<", ", std::char_traits<", ", std::less<",
		", std::equal_to<",  ", std::hash<",	    ", std::default_delete<",
	};
	const char *next = text;

	for (size_t i = 0; i < ARRAY_SIZE(defaults);) {
		size_t length = text_starts_with(next, defaults[i]) ? template_length(next) : 0;

		next += length;
		i = length ? 0 : i + 1;
	}
	return next != text && text_starts_with(next, " >") ? (size_t)(next - text) : 0;
}

static void remove_all(struct buffer *name, const char *part, size_t kept)
{
	scoped(buffer) result = { 0 };
	const char *rest = buffer_text(name);

	for (const char *found; (found = strstr(rest, part)); rest = found + strlen(part))
		buffer_put(&result, rest, (size_t)(found - rest) + kept);
	buffer_put(&result, rest, strlen(rest));
	name->size = 0;
	buffer_put(name, result.bytes, result.size);
}

/* Replaces a "basic_string<char>" that ends the text with "string", and so on. */
static void use_typedef(struct buffer *text)
{
	static const char *const types[] = {
		"string",   "string_view", "ostream",	    "istream",	     "iostream",
		"ios",	    "streambuf",   "ostringstream", "istringstream", "stringstream",
		"ofstream", "ifstream",	   "fstream",	    "filebuf",	     "stringbuf",
	};

	for (size_t i = 0; ends_with(text, "<char>") && i < ARRAY_SIZE(types); i++) {
		autofree char *spelled_out = xasprintf("basic_%s<char>", types[i]);

		if (ends_with(text, spelled_out)) {
			text->size -= strlen(spelled_out);
			buffer_put(text, types[i], strlen(types[i]));
		}
	}
}

void shorten_standard_names(struct buffer *name)
{
	VECTOR(bool) lists = { 0 }; /* for each open argument list, whether it is a standard one */
	bool in_standard_name = false;

	remove_all(name, "std::__cxx11::", strlen("std::"));
	remove_all(name, "std::__1::", strlen("std::"));
	remove_all(name, "[abi:cxx11]", 0);

	autofree char *text = buffer_take_text(name);

	for (const char *next = text; *next;) {
		bool starts_name = next == text || !(is_word((uint8_t)next[-1]) || next[-1] == ':');
		size_t skipped = lists.count && *vector_last(&lists) ? defaults_length(next) : 0;

		if (starts_name && text_starts_with(next, "std::")) {
			in_standard_name = true;
			skipped = strlen("std::");
		} else if (text_starts_with(next, " >") && !ends_with(name, ">")) {
			skipped = 1;
		}
		next += skipped;
		if (skipped)
			continue;
		buffer_put_u8(name, (uint8_t)*next);
		if (*next == '<')
			vector_push(&lists, in_standard_name);
		else if (*next == '>' && lists.count && lists.items[--lists.count])
			use_typedef(name);
		in_standard_name &= is_word((uint8_t)*next++);
	}
	vector_clear(&lists);
}
