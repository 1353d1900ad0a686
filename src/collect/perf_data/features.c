/* The feature sections of a perf recording: its host, its events' names, and its build ids. */
#include "header.h"
#include "xperf/base/hash.h"
#include "xperf/base/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MISC_BUILD_ID_SIZE (1U << 15)
#define LONGEST_TEXT (4 * KIB)

enum {
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_CPU_NAME = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_PMUS = 16,
	FEATURE_GROUPS = 17,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIRECTORY = 24,
};

enum {
	LONGEST_BUILD_ID = 20,
	BUILD_ID_FIELD_BYTES = 24,
	/* A pipe could go on giving these for ever. */
	MOST_NAMES = 16384,
	MOST_BUILD_IDS = 1 << 20,
};

/* Up to its NUL, if it has one. */
static char *copy_text(struct cursor field)
{
	return xstrndup(field.left ? (const char *)field.next : "", MIN(field.left, LONGEST_TEXT));
}

static struct cursor next_text(struct cursor *bytes)
{
	return cursor_part(bytes, cursor_u32(bytes));
}

static void keep_first(struct perf_header *header, const char **fact, const char *text)
{
	if (!*fact && *text)
		*fact = string_pool_keep(&header->strings, text);
}

static void read_fact(struct perf_header *header, const char **fact, struct cursor bytes)
{
	autofree char *text = copy_text(next_text(&bytes));

	keep_first(header, fact, text);
}

static void read_command(struct perf_header *header, struct cursor bytes)
{
	scoped(string_list) words = { 0 };

	for (uint32_t count = cursor_u32(&bytes); count && bytes.left; count--) {
		vector_push(&words, copy_text(next_text(&bytes)));
		if (words.count == MOST_NAMES)
			break;
	}
	vector_push(&words, NULL);

	autofree char *line = text_command_line((const char *const *)words.items);

	keep_first(header, &header->command, line);
}

void perf_name_take(struct perf_header *header, struct perf_name name, struct cursor text)
{
	autofree char *copy = copy_text(text);

	if (header->names.count == MOST_NAMES)
		return;
	keep_first(header, &name.text, copy);
	if (name.text)
		vector_push(&header->names, name);
}

static void read_event_names(struct perf_header *header, struct cursor bytes)
{
	uint32_t count = cursor_u32(&bytes);
	uint32_t attr_bytes = cursor_u32(&bytes);

	for (uint32_t place = 0; place < count && bytes.left; place++) {
		cursor_bytes(&bytes, attr_bytes);

		uint64_t id_count = cursor_u32(&bytes);
		struct cursor text = next_text(&bytes);
		struct cursor ids = cursor_part(&bytes, id_count * sizeof(uint64_t));

		perf_name_take(header,
			       (struct perf_name){ .kind = id_count ? NAME_BY_ID : NAME_BY_PLACE,
						   .key = id_count ? cursor_u64(&ids) : place },
			       text);
	}
}

static void read_pmus(struct perf_header *header, struct cursor bytes)
{
	for (uint32_t count = cursor_u32(&bytes); count && bytes.left; count--) {
		struct perf_pmu pmu = { .type = cursor_u32(&bytes) };

		if (header->pmus.count == MOST_NAMES)
			break;

		autofree char *name = copy_text(next_text(&bytes));

		keep_first(header, &pmu.name, name);
		vector_push(&header->pmus, pmu);
	}
}

static void read_groups(struct perf_header *header, struct cursor bytes)
{
	for (uint32_t count = cursor_u32(&bytes); count && bytes.left; count--) {
		struct perf_group group;

		next_text(&bytes);
		group.leader = cursor_u32(&bytes);
		group.size = cursor_u32(&bytes);
		if (bytes.failed || header->groups.count == MOST_NAMES)
			break;
		vector_push(&header->groups, group);
	}
}

/* The kernel is listed under one of several names, and mapped under yet others. */
static uint64_t path_key(uint16_t misc, const char *path)
{
	bool is_core = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
		       (text_starts_with(path, KERNEL_PATH) ||
			text_starts_with(path_base_name(path), "vmlinux"));

	return hash_text(is_core ? KERNEL_PATH : path);
}

static struct binary_id read_build_id(uint16_t misc, struct cursor *bytes)
{
	static const uint8_t zeros[LONGEST_BUILD_ID];
	const uint8_t *field = cursor_bytes(bytes, BUILD_ID_FIELD_BYTES);
	struct binary_id id = { .size = LONGEST_BUILD_ID };

	if (!field)
		return (struct binary_id){ 0 };
	if (misc & MISC_BUILD_ID_SIZE)
		id.size = MIN(field[LONGEST_BUILD_ID], LONGEST_BUILD_ID);
	/* An older perf pads a short one, and does not say so. */
	while (!(misc & MISC_BUILD_ID_SIZE) && id.size &&
	       memcmp(field + id.size - 4, zeros, 4) == 0)
		id.size -= 4;
	memcpy(id.bytes, field, id.size);
	return id;
}

void perf_build_id_take(struct perf_header *header, uint16_t misc, struct cursor body)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_u32(&body); /* which machine */

	struct binary_id id = read_build_id(misc, &body);
	autofree char *path = copy_text(body);

	if (!id.size || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER || header->build_ids.count == MOST_BUILD_IDS)
		return;

	struct id_entry *row = id_map_put(&header->build_id_rows, path_key(misc, path));

	if (!row->number) {
		vector_push(&header->build_ids, id);
		row->number = header->build_ids.count;
	} else if (memcmp(&header->build_ids.items[row->number - 1], &id, sizeof(id)) != 0) {
		/* Two files had this path, and there is no telling which a mapping means. */
		header->build_ids.items[row->number - 1].size = 0;
	}
}

static void read_build_ids(struct perf_header *header, struct cursor bytes)
{
	while (bytes.left) {
		struct cursor entry = record_next(&bytes);

		cursor_u32(&entry);

		uint16_t misc = cursor_u16(&entry);

		cursor_u16(&entry);
		perf_build_id_take(header, misc, entry);
	}
}

void perf_header_identify(const struct perf_header *header, struct record *mapping)
{
	struct mmap_fields *mmap = &mapping->mmap;
	bool is_compat_vdso = strcmp(mmap->path, "[vdso]") == 0 && mmap->start <= UINT32_MAX &&
			      header->machine && strstr(header->machine, "64");
	const struct id_entry *row =
		id_map_find(&header->build_id_rows,
			    path_key(mapping->misc, is_compat_vdso ? "[vdso32]" : mmap->path));

	if (!row || mmap->build_id.left)
		return;

	const struct binary_id *id = &header->build_ids.items[row->number - 1];

	mmap->build_id = cursor_over(id->bytes, id->size, ORDER_HOST);
}

bool perf_feature_is_wanted(uint64_t feature)
{
	return feature >= FEATURE_BUILD_IDS &&
	       (feature <= FEATURE_EVENT_NAMES || feature == FEATURE_PMUS ||
		feature == FEATURE_GROUPS || feature == FEATURE_SAMPLE_TIME ||
		feature == FEATURE_DIRECTORY);
}

void perf_feature_take(struct perf_header *header, uint64_t feature, struct cursor bytes)
{
	uint64_t first_ns;

	switch (feature) {
	case FEATURE_BUILD_IDS:
		read_build_ids(header, bytes);
		break;
	case FEATURE_HOSTNAME:
		read_fact(header, &header->hostname, bytes);
		break;
	case FEATURE_RELEASE:
		read_fact(header, &header->kernel_release, bytes);
		break;
	case FEATURE_MACHINE:
		read_fact(header, &header->machine, bytes);
		break;
	case FEATURE_CPU_NAME:
		read_fact(header, &header->cpu_name, bytes);
		break;
	case FEATURE_COMMAND:
		read_command(header, bytes);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(header, bytes);
		break;
	case FEATURE_PMUS:
		read_pmus(header, bytes);
		break;
	case FEATURE_GROUPS:
		read_groups(header, bytes);
		break;
	case FEATURE_SAMPLE_TIME:
		first_ns = cursor_u64(&bytes);
		header->sampled_ns = cursor_u64(&bytes) - first_ns;
		break;
	case FEATURE_DIRECTORY:
		header->is_directory = true;
		break;
	default:
		break;
	}
}
