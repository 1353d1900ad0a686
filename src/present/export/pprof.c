/* pprof's profile.proto. Ids count from 1 in the order written, as Parca demands. */
#include <ctype.h>

#include "xperf/base/gzip.h"
#include "xperf/base/text.h"
#include "xperf/present/export/pprof.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
	PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_RAW_NAME,
	FUNCTION_FILE
};
enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define PAGE_MASK UINT64_C(0xfff)

struct encoder {
	const struct sample_listing *listing;
	struct string_pool strings;
	struct buffer profile;
	struct buffer message; /* a field of the profile */
	struct buffer part; /* a field of that */
};

static void encoder_clear(struct encoder *encoder)
{
	string_pool_clear(&encoder->strings);
	buffer_clear(&encoder->profile);
	buffer_clear(&encoder->message);
	buffer_clear(&encoder->part);
}

static void put_number(struct buffer *out, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	buffer_put_uleb(out, field << 3 | WIRE_VARINT);
	buffer_put_uleb(out, value);
}

static void put_bytes(struct buffer *out, unsigned int field, const void *bytes, size_t size)
{
	buffer_put_uleb(out, field << 3 | WIRE_BYTES);
	buffer_put_uleb(out, size);
	buffer_put(out, bytes, size);
}

/* Empties `inner`. */
static void put_nested(struct buffer *out, unsigned int field, struct buffer *inner)
{
	put_bytes(out, field, inner->bytes, inner->size);
	inner->size = 0;
}

/* pprof prints names as they are, so control characters go as well as what is not UTF-8. */
static void put_text(struct encoder *encoder, struct buffer *out, unsigned int field,
		     const char *text)
{
	autofree char *printable = text_printable(text);

	put_number(out, field, string_pool_number(&encoder->strings, printable));
}

static void put_value_type(struct encoder *encoder, unsigned int field, const char *type,
			   const char *unit)
{
	put_text(encoder, &encoder->message, VALUE_TYPE, type);
	put_text(encoder, &encoder->message, VALUE_UNIT, unit);
	put_nested(&encoder->profile, field, &encoder->message);
}

/* Servers know time on a CPU as "cpu", and make other types a part of a metric's name. */
static char *type_name(const struct sample_listing *listing, const struct indexed_event *event)
{
	const struct indexed_event *first_clock = listing->index.events.items;

	while (first_clock < event && !event_is_cpu_timer(first_clock->event))
		first_clock++;

	char *name = xstrdup(
		event_is_cpu_timer(event->event) && event == first_clock ? "cpu" : event->label);

	for (char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next))
			*next = '_';
	return name;
}

static void put_types(struct encoder *encoder)
{
	const struct sample_listing *listing = encoder->listing;

	vector_for_each(event, &listing->index.events) {
		bool is_first = event == listing->index.events.items;
		const char *unit = event_is_time(event->event) ? "nanoseconds" : "count";
		autofree char *name = type_name(listing, event);
		autofree char *samples = xasprintf("%s_samples", name);

		put_value_type(encoder, PROFILE_SAMPLE_TYPE, is_first ? "samples" : samples,
			       "count");
		put_value_type(encoder, PROFILE_SAMPLE_TYPE, name, unit);
		if (!is_first)
			continue;
		put_value_type(encoder, PROFILE_PERIOD_TYPE, name, unit);
		put_number(&encoder->profile, PROFILE_PERIOD,
			   event->total.weight / MAX(event->total.samples, 1));
		put_text(encoder, &encoder->profile, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	}
}

/* Ids too are given as text, since servers make series only of such labels. */
static void put_label(struct encoder *encoder, struct buffer *out, const char *key,
		      const char *text)
{
	put_text(encoder, &encoder->part, LABEL_KEY, key);
	put_text(encoder, &encoder->part, LABEL_TEXT, text);
	put_nested(out, SAMPLE_LABEL, &encoder->part);
}

static void put_samples(struct encoder *encoder)
{
	const struct sample_listing *listing = encoder->listing;
	autofree struct buffer *labels = xcalloc(listing->index.origins.count, sizeof(*labels));
	struct location_list stack = { 0 };

	vector_for_each(label, &listing->labels)
		put_label(encoder, &labels[label->origin], label->key, label->text);
	vector_for_each(sample, &listing->samples) {
		sample_listing_stack(listing, sample, &stack);
		vector_for_each(location, &stack)
			buffer_put_uleb(&encoder->part, *location + 1);
		put_nested(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
		for (size_t event = 0; event < listing->index.events.count; event++) {
			buffer_put_uleb(&encoder->part,
					event == sample->event ? sample->samples : 0);
			buffer_put_uleb(&encoder->part,
					event == sample->event ? sample->weight : 0);
		}
		put_nested(&encoder->message, SAMPLE_VALUES, &encoder->part);
		buffer_put(&encoder->message, labels[sample->origin].bytes,
			   labels[sample->origin].size);
		put_nested(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
	}
	vector_clear(&stack);
	for (size_t i = 0; i < listing->index.origins.count; i++)
		buffer_clear(&labels[i]);
}

/* A profile keeps offsets, not the addresses of any one process, so each file is given a place of
 * its own. The offsets of other code are addresses already. */
static uint64_t load_address(const struct sample_listing *listing, uint32_t image)
{
	enum image_kind kind = listing->images.items[image].image->kind;

	return kind == IMAGE_UNKNOWN || kind == IMAGE_GENERATED ||
			       listing->images.items[image].highest_offset > UINT32_MAX
		       ? 0
		       : (uint64_t)(image + 1) << 32;
}

static void put_mapping(struct encoder *encoder, uint32_t index)
{
	const struct listed_image *listed = &encoder->listing->images.items[index];
	const struct image *image = listed->image;
	struct buffer *mapping = &encoder->message;
	uint64_t base = load_address(encoder->listing, index);
	uint64_t offset = MIN(listed->lowest_offset, listed->highest_offset) & ~PAGE_MASK;
	autofree char *id =
		text_hex(image->id.bytes, image->id.is_content_hash ? 0 : image->id.size);

	put_number(mapping, MAPPING_ID, index + 1);
	put_number(mapping, MAPPING_START, base + offset);
	put_number(mapping, MAPPING_LIMIT,
		   base + MIN(listed->highest_offset | PAGE_MASK, UINT64_MAX - 1) + 1);
	put_number(mapping, MAPPING_FILE_OFFSET, offset);
	put_text(encoder, mapping, MAPPING_FILE,
		 image->kind == IMAGE_KERNEL ? "[kernel.kallsyms]" : image->path);
	put_text(encoder, mapping, MAPPING_BUILD_ID, id);
	put_number(mapping, MAPPING_HAS_FUNCTIONS, true);
	put_number(mapping, MAPPING_HAS_FILES, listed->has_lines);
	put_number(mapping, MAPPING_HAS_LINES, listed->has_lines);
	put_number(mapping, MAPPING_HAS_INLINES, listed->has_lines);
	put_nested(&encoder->profile, PROFILE_MAPPING, mapping);
}

static void put_location(struct encoder *encoder, uint32_t index)
{
	const struct sample_listing *listing = encoder->listing;
	const struct listed_location *location = &listing->locations.items[index];

	put_number(&encoder->message, LOCATION_ID, index + 1);
	if (location->image != NO_INDEX) {
		put_number(&encoder->message, LOCATION_MAPPING, location->image + 1);
		put_number(&encoder->message, LOCATION_ADDRESS,
			   load_address(listing, location->image) + location->file_offset);
	}
	for (uint32_t i = 0; i < location->line_count; i++) {
		const struct listed_line *line = &listing->lines.items[location->first_line + i];

		put_number(&encoder->part, LINE_FUNCTION, line->function + 1);
		put_number(&encoder->part, LINE_NUMBER, line->line);
		put_nested(&encoder->message, LOCATION_LINE, &encoder->part);
	}
	put_nested(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static void put_function(struct encoder *encoder, uint32_t index)
{
	const struct listed_function *function = &encoder->listing->functions.items[index];

	put_number(&encoder->message, FUNCTION_ID, index + 1);
	put_text(encoder, &encoder->message, FUNCTION_NAME, function->name);
	put_text(encoder, &encoder->message, FUNCTION_RAW_NAME, function->raw_name);
	put_text(encoder, &encoder->message, FUNCTION_FILE, function->file);
	put_nested(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
}

void render_pprof(FILE *out, const struct sample_listing *listing,
		  const struct string_list *warnings)
{
	scoped(encoder) encoder = { .listing = listing };
	scoped(buffer) packed = { 0 };

	string_pool_number(&encoder.strings, "");
	put_types(&encoder);
	put_samples(&encoder);
	for (uint32_t i = 0; i < listing->images.count; i++)
		put_mapping(&encoder, i);
	for (uint32_t i = 0; i < listing->locations.count; i++)
		put_location(&encoder, i);
	for (uint32_t i = 0; i < listing->functions.count; i++)
		put_function(&encoder, i);
	put_number(&encoder.profile, PROFILE_TIME_NANOS, listing->start_unix_ns);
	put_number(&encoder.profile, PROFILE_DURATION_NANOS, listing->duration_ns);
	put_text(&encoder, &encoder.profile, PROFILE_COMMENT, listing->command);
	vector_for_each(warning, warnings)
		put_text(&encoder, &encoder.profile, PROFILE_COMMENT, *warning);
	vector_for_each(text, &encoder.strings.strings)
		put_bytes(&encoder.profile, PROFILE_STRING, *text, strlen(*text));
	gzip_put(&packed, encoder.profile.bytes, encoder.profile.size);
	fwrite(packed.bytes, 1, packed.size, out);
}
