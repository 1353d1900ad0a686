#include "xperf/base/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"

enum {
	FREE_OBJECTS = 1024,
	LEAST_OBJECT_BYTES = 24
};

static struct json_object *checked(struct json_object *value)
{
	if (!value)
		die_out_of_memory();
	return value;
}

/* Before 0.14, json-c has only signed integers, and reads a larger one as INT64_MAX. It does keep
 * the text of a real number, so the larger ones are held as those. */
#if JSON_C_VERSION_NUM < (14 << 8)

#define INT64_MAX_DIGITS "9223372036854775807"

static struct json_object *new_unsigned(uint64_t value)
{
	if (value <= INT64_MAX)
		return json_object_new_int64((int64_t)value);

	autofree char *digits = xasprintf("%" PRIu64, value);

	return json_object_new_double_s((double)value, digits);
}

static uint64_t unsigned_value(struct json_object *value)
{
	if (json_object_is_type(value, json_type_int))
		return (uint64_t)MAX(json_object_get_int64(value), 0);
	if (!json_object_is_type(value, json_type_double) ||
	    json_object_get_double(value) < (double)INT64_MAX)
		return 0;

	char *end;
	uint64_t number = strtoull(json_object_get_string(value), &end, 10);

	return !*end || strcmp(end, ".0") == 0 ? number : 0;
}

static bool is_large_integer(const char *word, size_t length)
{
	const size_t limit_length = strlen(INT64_MAX_DIGITS);

	for (size_t i = 0; i < length; i++)
		if (!isdigit((uint8_t)word[i]))
			return false;
	return length > limit_length ||
	       (length == limit_length && memcmp(word, INT64_MAX_DIGITS, length) > 0);
}

static struct json_object *parse(struct json_tokener *tokener, const char *text, size_t size)
{
	scoped(buffer) marked = { 0 };
	size_t copied = 0;
	size_t word = 0; /* where the number that may end here began */
	bool quoted = false;

	for (size_t i = 0; i < size; i++) {
		if (!quoted && text[i] && strchr("0123456789+-.eE", text[i]))
			continue;
		if (is_large_integer(text + word, i - word)) {
			buffer_put(&marked, text + copied, i - copied);
			buffer_printf(&marked, ".0");
			copied = i;
		}
		quoted ^= text[i] == '"';
		i += text[i] == '\\';
		word = i + 1;
	}
	buffer_put(&marked, text + copied, size - copied);
	if (marked.size > INT_MAX)
		return NULL;
	return json_tokener_parse_ex(tokener, (const char *)marked.bytes, (int)marked.size);
}

#else

static struct json_object *new_unsigned(uint64_t value)
{
	return json_object_new_uint64(value);
}

static uint64_t unsigned_value(struct json_object *value)
{
	return json_object_is_type(value, json_type_int) ? json_object_get_uint64(value) : 0;
}

static struct json_object *parse(struct json_tokener *tokener, const char *text, size_t size)
{
	return json_tokener_parse_ex(tokener, text, (int)size);
}

#endif

struct json_object *json_new(void)
{
	return checked(json_object_new_object());
}

/* json-c takes most of a kilobyte for each object, however short its text. */
static bool is_mostly_objects(const char *text, size_t size)
{
	size_t objects = 0;
	bool quoted = false;

	for (size_t i = 0; i < size; i++) {
		objects += !quoted && (text[i] == '{' || text[i] == '[');
		quoted ^= text[i] == '"';
		i += text[i] == '\\';
	}
	return objects > FREE_OBJECTS + size / LEAST_OBJECT_BYTES;
}

struct json_object *json_parse(const void *text, size_t size)
{
	if (size == 0 || size > INT_MAX || is_mostly_objects(text, size))
		return NULL;

	struct json_tokener *tokener = json_tokener_new();

	if (!tokener)
		die_out_of_memory();
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);

	owned(json_object) document = parse(tokener, text, size);

	json_tokener_free(tokener);
	return json_object_is_type(document, json_type_object) ? take(document) : NULL;
}

void json_object_free(struct json_object *document)
{
	json_object_put(document);
}

const char *json_text(struct json_object *document, bool indented)
{
	int layout = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
	const char *text =
		json_object_to_json_string_ext(document, layout | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		die_out_of_memory();

	const char *next = text;

	while (*next && (uint8_t)*next < 0x7f)
		next++;
	if (!*next)
		return text;

	char *harmless = text_harmless_json(text);

	json_object_set_userdata(document, harmless, json_object_free_userdata);
	return harmless;
}

static struct json_object *add(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value))
		die_out_of_memory();
	return value;
}

struct json_object *json_add_object(struct json_object *parent, const char *key)
{
	return add(parent, key, json_new());
}

struct json_object *json_add_array(struct json_object *parent, const char *key)
{
	return add(parent, key, checked(json_object_new_array()));
}

void json_add_text(struct json_object *parent, const char *key, const char *text)
{
	autofree char *valid = text ? text_valid_utf8(text) : NULL;

	add(parent, key, valid ? checked(json_object_new_string(valid)) : NULL);
}

void json_add_texts(struct json_object *parent, const char *key, const struct string_list *texts)
{
	struct json_object *array = json_add_array(parent, key);

	vector_for_each(text, texts)
		json_add_text(array, NULL, *text);
}

void json_add_hex(struct json_object *parent, const char *key, uint64_t value)
{
	autofree char *text = xasprintf("0x%" PRIx64, value);

	json_add_text(parent, key, text);
}

void json_add_u64(struct json_object *parent, const char *key, uint64_t value)
{
	add(parent, key, checked(new_unsigned(value)));
}

void json_add_i64(struct json_object *parent, const char *key, int64_t value)
{
	add(parent, key, checked(json_object_new_int64(value)));
}

void json_add_bool(struct json_object *parent, const char *key, bool value)
{
	add(parent, key, checked(json_object_new_boolean(value)));
}

void json_add_real(struct json_object *parent, const char *key, double value, int decimals)
{
	autofree char *digits = xasprintf("%.*f", decimals, value);

	add(parent, key, isfinite(value) ? checked(json_object_new_double_s(value, digits)) : NULL);
}

struct json_object *json_member(struct json_object *object, const char *key)
{
	struct json_object *member = NULL;

	json_object_object_get_ex(object, key, &member);
	return member;
}

void json_keys(struct json_object *object, struct string_list *keys)
{
	if (!json_object_is_type(object, json_type_object))
		return;

	struct json_object_iterator end = json_object_iter_end(object);

	for (struct json_object_iterator it = json_object_iter_begin(object);
	     !json_object_iter_equal(&it, &end); json_object_iter_next(&it))
		string_list_add(keys, "%s", json_object_iter_peek_name(&it));
}

size_t json_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *json_item(struct json_object *array, size_t index)
{
	return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

static struct json_object *typed(struct json_object *object, const char *key, enum json_type type)
{
	struct json_object *value = key ? json_member(object, key) : object;

	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_get_text(struct json_object *object, const char *key)
{
	return json_object_get_string(typed(object, key, json_type_string));
}

uint64_t json_get_u64(struct json_object *object, const char *key)
{
	return unsigned_value(key ? json_member(object, key) : object);
}

bool json_get_bool(struct json_object *object, const char *key)
{
	return json_object_get_boolean(typed(object, key, json_type_boolean));
}
