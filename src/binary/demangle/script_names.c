#include "xperf/binary/script_names.h"

#include <ctype.h>
#include <string.h>

#include "xperf/base/macros.h"
#include "xperf/base/text.h"

#define PYTHON_PREFIX "py::"
#define FILE_URL "file://"

/* What follows V8's word for the kind of function; NULL if there is no such word. */
static const char *after_kind(const char *text)
{
	static const char *const kinds[] = { "JS:",	     "Eval:",	  "Script:",
					     "LazyCompile:", "Function:", "InterpretedFunction:" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(text, kinds[i]))
			return text + strlen(kinds[i]);
	return NULL;
}

/* The marks are for the interpreter, Sparkplug, Maglev and TurboFan. A quote after one says that
 * the code is specialized to one closure. */
static const char *after_tier(const char *text)
{
	if (!*text || !strchr("~^+*", *text))
		return text;
	return text + 1 + (text[1] == '\'');
}

/* Moves `end` back over a colon and a number. */
static bool take_last_number(const char *text, const char **end, uint32_t *number)
{
	const char *digits = *end;

	while (digits > text && isdigit((unsigned char)digits[-1]))
		digits--;
	if (digits == *end || *end - digits > 9 || digits == text || digits[-1] != ':')
		return false;
	*number = (uint32_t)strtoul(digits, NULL, 10);
	*end = digits - 1;
	return true;
}

/* Both the function ("get size") and the file may have spaces in them. */
static const char *space_before_file(const char *text, const char *end)
{
	const char *last = NULL;

	for (const char *space = text; (space = memchr(space, ' ', (size_t)(end - space)));) {
		last = space++;
		if (*space == '/' || text_starts_with(space, FILE_URL))
			break;
	}
	return last;
}

static bool parse_javascript(const char *text, struct script_name *name)
{
	const char *end = text + strlen(text);

	if (!take_last_number(text, &end, &name->column))
		return false;
	if (!take_last_number(text, &end, &name->line)) { /* before Node 16 */
		name->line = name->column;
		name->column = 0;
	}

	const char *space = space_before_file(text, end);

	if (!space)
		return false;

	const char *file = space + 1;

	if (text_starts_with(file, FILE_URL "/"))
		file += strlen(FILE_URL);
	name->language = SCRIPT_JAVASCRIPT;
	name->function =
		space == text ? xstrdup(SCRIPT_ANONYMOUS) : xstrndup(text, (size_t)(space - text));
	name->file = xstrndup(file, (size_t)(end - file));
	return true;
}

bool script_name_parse(const char *text, struct script_name *name)
{
	const char *rest = after_kind(text);

	*name = (struct script_name){ 0 };
	if (!text_starts_with(text, PYTHON_PREFIX))
		return parse_javascript(rest ? after_tier(rest) : text, name);

	const char *colon = strchr(text + strlen(PYTHON_PREFIX), ':');

	if (!colon)
		return false;
	name->language = SCRIPT_PYTHON;
	name->function = xstrndup(text, (size_t)(colon - text));
	name->file = xstrdup(colon + 1);
	return true;
}

void script_name_clear(struct script_name *name)
{
	free(name->function);
	free(name->file);
}

char *script_name_plain(const char *text)
{
	static const char *const wasm_tiers[] = { "-liftoff", "-turbofan" };
	const char *rest = after_kind(text);

	if (!rest || !*after_tier(rest))
		return xstrdup(text);
	rest = after_tier(rest);
	for (size_t i = 0; i < ARRAY_SIZE(wasm_tiers); i++)
		if (text_ends_with(rest, wasm_tiers[i]) && rest[0] != '-')
			return xstrndup(rest, strlen(rest) - strlen(wasm_tiers[i]));
	return xasprintf("%s%s", *rest == ' ' ? SCRIPT_ANONYMOUS : "", rest);
}

bool script_name_is_v8(const char *text)
{
	return after_kind(text) || text_starts_with(text, "RegExp:") ||
	       text_starts_with(text, "RegExp.");
}

bool script_name_is_optimized(const char *text)
{
	const char *rest = after_kind(text);

	return rest && *rest == '*';
}
