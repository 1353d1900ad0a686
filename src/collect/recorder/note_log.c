#include "note_log.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "xperf/base/hash.h"

enum {
	KEPT_OF_A_KIND = 5,
	KIND_LIMIT = 100, /* the last takes in all further ones */
	SEEN_LIMIT = 65536,
};

void note_log_clear(struct note_log *log)
{
	string_list_clear(&log->kept);
	vector_clear(&log->kinds);
	id_map_clear(&log->seen);
}

/* Notes are of one kind if they differ only in quoted names, paths and numbers. */
static uint64_t kind_of(const char *note)
{
	uint64_t key = 0;

	while (*note) {
		const char *quote_end = *note == '\'' ? strchr(note + 1, '\'') : NULL;
		size_t length = quote_end ? (size_t)(quote_end - note) : 0;
		bool is_plain = !quote_end;

		for (; note[length] && note[length] != ' '; length++)
			is_plain &= note[length] != '/' && !isdigit((unsigned char)note[length]);
		if (is_plain)
			key = hash_mix(key, hash_bytes(note, length));
		note += length + strspn(note + length, " ");
	}
	return key;
}

static struct note_kind *find_kind(struct note_log *log, uint64_t key)
{
	vector_for_each(kind, &log->kinds)
		if (kind->key == key)
			return kind;
	if (log->kinds.count == KIND_LIMIT)
		return vector_last(&log->kinds);
	return vector_push(&log->kinds,
			   (struct note_kind){ .key = key, .example = log->kept.count });
}

bool note_log_add(struct note_log *log, const char *note)
{
	uint64_t hash = hash_bytes(note, strlen(note));

	if (id_map_find(&log->seen, hash))
		return false;
	if (log->seen.entries.count < SEEN_LIMIT)
		id_map_put(&log->seen, hash);
	if (++find_kind(log, kind_of(note))->count > KEPT_OF_A_KIND)
		return false;
	string_list_add(&log->kept, "%s", note);
	return true;
}

void note_log_sum_up(const struct note_log *log, struct string_list *lines)
{
	vector_for_each(kind, &log->kinds)
		if (kind->count > KEPT_OF_A_KIND)
			string_list_add(lines, "%" PRIu64 " more like this: %s",
					kind->count - KEPT_OF_A_KIND,
					log->kept.items[kind->example]);
}
