/* JSON documents; the home of json-c. Whatever the text put in, the output is valid UTF-8.
 * A parent owns its children. With a NULL key, the value is appended to an array. */
#pragma once

#include "xperf/base/string_list.h"

struct json_object;

NEVER_NULL struct json_object *json_new(void); /* an empty object */
struct json_object *json_parse(const void *text, size_t size); /* NULL unless it is an object */
void json_object_free(struct json_object *document); /* accepts NULL */
DEFINE_OWNED(json_object)

/* Safe to print. Borrowed until the next call or change. No final newline. */
const char *json_text(struct json_object *document, bool indented);

struct json_object *json_add_object(struct json_object *parent, const char *key);
struct json_object *json_add_array(struct json_object *parent, const char *key);
void json_add_text(struct json_object *parent, const char *key, const char *text); /* NULL: null */
void json_add_texts(struct json_object *parent, const char *key, const struct string_list *texts);
/* As the text "0x...", since not every reader keeps 64 bits. */
void json_add_hex(struct json_object *parent, const char *key, uint64_t value);
void json_add_u64(struct json_object *parent, const char *key, uint64_t value);
void json_add_i64(struct json_object *parent, const char *key, int64_t value);
void json_add_bool(struct json_object *parent, const char *key, bool value);
void json_add_real(struct json_object *parent, const char *key, double value, int decimals);

/* A member that is absent or of another type reads as NULL, 0 or false. All accept NULL. */
struct json_object *json_member(struct json_object *object, const char *key);
void json_keys(struct json_object *object, struct string_list *keys); /* adds them, in order */
size_t json_length(struct json_object *array);
struct json_object *json_item(struct json_object *array, size_t index);

/* With a NULL key, these read `object` itself. */
const char *json_get_text(struct json_object *object, const char *key);
uint64_t json_get_u64(struct json_object *object, const char *key);
bool json_get_bool(struct json_object *object, const char *key);
