#include "manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "description_json.h"
#include "xperf/profile/store/reader.h"

/* The checksum is the first member, and covers every byte after its digits. */
#define CHECKSUM_OPENING "{\n  \"checksum\": \""
enum {
	CHECKSUM_END = sizeof(CHECKSUM_OPENING) - 1 + 16
};

void segment_clear(struct segment *segment)
{
	vector_for_each(file, &segment->files) {
		free(file->name);
		buffer_clear(&file->contents);
	}
	vector_clear(&segment->files);
}

void manifest_clear(struct manifest *manifest)
{
	vector_for_each(segment, &manifest->segments)
		segment_clear(segment);
	vector_clear(&manifest->segments);
	manifest->generation = 0;
}

char *manifest_journal_name(const struct manifest *manifest)
{
	return xasprintf(JOURNAL_PREFIX "%" PRIu64, manifest->generation);
}

static char *with_checksum(const char *rest)
{
	return xasprintf(CHECKSUM_OPENING "%016" PRIx64 "%s", hash_text(rest), rest);
}

char *manifest_format(const struct manifest *manifest, const struct description *description)
{
	owned(json_object) document = json_new();

	json_add_u64(document, "format_version", SESSION_FORMAT_VERSION);
	json_add_u64(document, "generation", manifest->generation);
	description_to_json(description, 0, 0, document);

	struct json_object *segments = json_add_array(document, "segments");

	vector_for_each(segment, &manifest->segments) {
		struct json_object *object = json_add_object(segments, NULL);

		json_add_u64(object, "memory_bytes", segment->memory_bytes);

		struct json_object *files = json_add_array(object, "files");

		vector_for_each(file, &segment->files) {
			struct json_object *entry = json_add_object(files, NULL);

			json_add_text(entry, "name", file->name);
			json_add_u64(entry, "size", file->size);
		}
	}

	autofree char *rest = xasprintf("\",%s\n", json_text(document, true) + strlen("{"));

	return with_checksum(rest);
}

bool manifest_checksum_holds(struct buffer *text)
{
	if (text->size < CHECKSUM_END)
		return false;

	autofree char *expected = with_checksum(buffer_text(text) + CHECKSUM_END);

	return strlen(expected) == text->size && memcmp(expected, text->bytes, text->size) == 0;
}

static bool parse_segment(struct json_object *object, struct segment *segment)
{
	struct json_object *files = json_member(object, "files");

	segment->memory_bytes = json_get_u64(object, "memory_bytes");
	for (size_t i = 0; i < json_length(files); i++) {
		const char *name = json_get_text(json_item(files, i), "name");

		if (!name || strchr(name, '/'))
			return false;
		vector_push(
			&segment->files,
			(struct stored_file){ .name = xstrdup(name),
					      .size = json_get_u64(json_item(files, i), "size") });
	}
	return true;
}

struct error *explain_newer_format(uint64_t version)
{
	struct error *err =
		error_from_errno(ENOTSUP, "the session has format version %" PRIu64, version);

	error_set_cause(err, "this xperf reads versions up to %d", SESSION_FORMAT_VERSION);
	return error_set_remedy(err, "read it with a newer xperf");
}

/* Reading a file again and again would make a small session take much memory. */
static struct error *check_files(const struct manifest *manifest)
{
	scoped(string_pool) names = { 0 };
	uint64_t total = 0;
	size_t count = 0;

	vector_for_each(segment, &manifest->segments) {
		vector_for_each(file, &segment->files) {
			if (string_pool_number(&names, file->name) != count++)
				return error_new(MANIFEST_NAME " lists %s twice", file->name);
			if (file->size > SESSION_FILE_LIMIT)
				return error_new("%s is larger than the limit of %zu MiB",
						 file->name, SESSION_FILE_LIMIT / MIB);
			total += file->size;
		}
	}
	if (total > (uint64_t)SESSION_LIMIT_GIB << 30)
		return error_new("its files are larger than the limit of %d GiB",
				 SESSION_LIMIT_GIB);
	return NULL;
}

struct error *manifest_parse(const struct buffer *text, struct manifest *manifest,
			     struct description *description)
{
	owned(json_object) document = json_parse(text->bytes, text->size);
	struct json_object *segments = json_member(document, "segments");
	uint64_t version = json_get_u64(document, "format_version");

	if (version > SESSION_FORMAT_VERSION)
		return explain_newer_format(version);

	bool sound = version && description_update(description, document);

	description->format_version = version;
	manifest->generation = json_get_u64(document, "generation");
	for (size_t i = 0; sound && i < json_length(segments); i++)
		sound = parse_segment(json_item(segments, i),
				      vector_push(&manifest->segments, (struct segment){ 0 }));

	struct error *err = sound ? check_files(manifest) : error_new(MANIFEST_NAME " is damaged");

	if (err) {
		manifest_clear(manifest);
		description_clear(description);
	}
	return err;
}
