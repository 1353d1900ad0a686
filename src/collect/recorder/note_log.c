#include "note_log.h"

#include <ctype.h>
#include <string.h>

#include "xperf/base/hash.h"

enum {
	KEPT_OF_A_GROUP = 5,
	GROUP_LIMIT = 100, /* the last takes in all further ones */
	SEEN_LIMIT = 65536,
};

void note_log_clear(struct note_log *log)
{
	vector_clear(&log->groups);
	id_map_clear(&log->seen);
}

static uint64_t key_of(const char *note)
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

static struct note_group *find_group(struct note_log *log, uint64_t key)
{
	vector_for_each(group, &log->groups)
		if (group->key == key)
			return group;
	if (log->groups.count == GROUP_LIMIT)
		return vector_last(&log->groups);
	return vector_push(&log->groups, { .key = key });
}

bool note_log_add(struct note_log *log, struct description *description, const char *note)
{
	uint64_t hash = hash_bytes(note, strlen(note));
	uint32_t recording = description->recordings.count - 1;

	if (id_map_find(&log->seen, hash))
		return false;
	if (log->seen.entries.count < SEEN_LIMIT)
		id_map_put(&log->seen, hash);

	struct note_group *group = find_group(log, key_of(note));

	if (++group->count > KEPT_OF_A_GROUP) {
		description->recordings.items[recording].notes.items[group->example].count++;
		return false;
	}

	uint32_t index = description_add_note(description, recording, note);

	if (group->count == 1)
		group->example = index;
	return true;
}
