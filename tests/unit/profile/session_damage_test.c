/* Damaged and hostile sessions: the fault is named, and the rest is read. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "../../../src/profile/store/chunk.h"
#include "../../../src/profile/store/columns.h"
#include "../../../src/profile/store/manifest_file.h"
#include "support/specimen.h"
#include "support/stored_sketch.h"
#include "xperf/base/file.h"
#include "xperf/base/json.h"
#include "xperf/profile/store/reader.h"

static const struct part {
	const char *name;
	uint64_t samples_at_stake;
} parts[] = {
	{ "manifest.json", 0 },
	{ "1.manifest", 0 },
	{ "1.stacks", 0 },
	{ "app.01.1.samples", STORED_IN_PROGRAM },
	{ "libc.so.02.1.samples", STORED_IN_LIBRARY },
	{ "journal.1", UINT64_C(2) * STORED_IN_CHECKPOINT },
};

struct reading {
	uint64_t samples;
	char *damage;
};

static void reading_clear(struct reading *reading)
{
	free(reading->damage);
}

static struct reading read_session(void)
{
	owned(profile) profile = profile_new();
	struct reading reading = { 0 };

	assert_ok(session_read("s", SESSION_STACKS, profile));
	vector_for_each(count, &profile->counts)
		reading.samples += count->samples;
	reading.damage = string_list_join(&profile->damage, "\n");
	return reading;
}

static int write_session(void **state)
{
	(void)state;
	specimen_run("rm -rf s");
	session_writer_free(stored_sketch_write("s"));
	return 0;
}

static int open_part(const char *name, struct buffer *contents)
{
	autofree char *path = xasprintf("s/%s", name);
	int fd = open(path, O_RDWR);

	assert_true(file_read_all(fd, MIB, contents));
	return fd;
}

static uint64_t assert_named(const struct part *part, const char *harm, size_t place)
{
	scoped(reading) found = read_session();

	if (!strstr(found.damage, part->name) || strchr(found.damage, '\n') ||
	    found.samples > STORED_SAMPLES ||
	    found.samples < STORED_SAMPLES - part->samples_at_stake)
		fail_msg("%s %s at %zu: %d samples, and '%s'", part->name, harm, place,
			 (int)found.samples, found.damage);
	return found.samples;
}

/* Every byte of the framing is tried; the long text of the manifest is sampled. */
static size_t stride(const struct part *part)
{
	return strstr(part->name, "manifest") ? 7 : 1;
}

static void a_flipped_bit_in_any_byte_is_named(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		scoped(buffer) whole = { 0 };
		autoclose int fd = open_part(part->name, &whole);

		for (size_t at = 0; at < whole.size; at += stride(part)) {
			uint8_t flipped = whole.bytes[at] ^ 1 << random_next(&seed) % 8;

			assert_int_equal(pwrite(fd, &flipped, 1, (off_t)at), 1);
			assert_named(part, "flipped", at);
			assert_int_equal(pwrite(fd, whole.bytes + at, 1, (off_t)at), 1);
		}
	}
}

/* A journal that ends with a commit is what a killed recorder leaves, and shows as unfinished. */
static size_t end_of_first_commit(const struct buffer *journal)
{
	struct cursor file = cursor_over(journal->bytes, journal->size, ORDER_LITTLE);
	struct chunk chunk;

	chunk_file_version(&file);
	do
		assert_int_equal(chunk_next(&file, &chunk), CHUNK_VALID);
	while (chunk.type != CHUNK_COMMIT);
	return journal->size - file.left;
}

static void a_cut_anywhere_is_named(void **state)
{
	(void)state;
	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		scoped(buffer) whole = { 0 };
		autoclose int fd = open_part(part->name, &whole);
		size_t commit = strcmp(part->name, "journal.1") == 0 ? end_of_first_commit(&whole)
								     : SIZE_MAX;

		for (size_t size = whole.size - 1; size < whole.size; size -= stride(part)) {
			assert_int_equal(ftruncate(fd, (off_t)size), 0);
			if (size == commit)
				continue;

			uint64_t samples = assert_named(part, "cut", size);

			if (size > commit)
				assert_int_equal(samples, STORED_SAMPLES - STORED_IN_CHECKPOINT);
		}
		assert_int_equal(pwrite(fd, whole.bytes, whole.size, 0), whole.size);
	}
}

static void anything_else_in_place_of_a_file_is_named(void **state)
{
	static const char *const commands[] = { "mkfifo", "ln -s /dev/zero", "mkdir",
						"truncate -s 2G", "ln -s /proc/self/maps" };

	(void)state;
	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		specimen_run("mv s/%s kept", part->name);
		if (strcmp(part->name, "journal.1") != 0)
			assert_named(part, "removed", 0);
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
			specimen_run("rm -rf s/%s && %s s/%s", part->name, commands[i], part->name);
			assert_named(part, commands[i], 0);
		}
		specimen_run("mv kept s/%s", part->name);
	}
}

static void a_journal_is_read_past_its_damage(void **state)
{
	scoped(buffer) whole = { 0 };
	autoclose int fd = open_part("journal.1", &whole);

	(void)state;
	assert_int_equal(pwrite(fd, "garbage", 7, (off_t)end_of_first_commit(&whole) - 7), 7);
	assert_int_equal(assert_named(&parts[5], "with no first commit", 0), STORED_SAMPLES);
}

static void a_checkpoint_that_is_being_written_is_no_damage(void **state)
{
	(void)state;
	specimen_run("rm -r s");

	owned(session_writer) writer = stored_sketch_write("s");

	assert_non_null(writer);
	specimen_run("truncate -s -5 s/journal.1");

	scoped(reading) live = read_session();

	assert_string_equal(live.damage, "");
	assert_int_equal(live.samples, STORED_SAMPLES - STORED_IN_CHECKPOINT);
}

static void a_newer_version_is_told_from_a_flipped_bit(void **state)
{
	owned(profile) profile = profile_new();

	(void)state;
	specimen_run("sed -i '/format_version/s/2/3/' s/manifest.json");
	assert_named(&parts[0], "with another version", 0);
	specimen_run("rm s/1.manifest");
	assert_fails(session_read("s", SESSION_LEAVES, profile), "version 3");
	assert_fails(session_read("s", SESSION_LEAVES, profile), "a newer xperf");
	specimen_run("truncate -s 100 s/manifest.json");
	assert_fails(session_read("s", SESSION_LEAVES, profile), "manifest.json is damaged");
	specimen_run("rm s/*");
	specimen_write("s/journal.0", "\x89xperf\r\n\x03\x00\xfc\xff", 12);
	assert_fails(session_read("s", SESSION_LEAVES, profile), "version 3");
	specimen_write("s/journal.0", "\x89xperf\r\n\x03\x00\xfe\xff", 12);
	assert_ok(session_read("s", SESSION_LEAVES, profile));
	assert_int_equal(profile->damage.count, 1);
	assert_contains(profile->damage.items[0], "journal.0 is damaged");
}

static void only_bombs_expand_past_the_limit(void **state)
{
	autofree uint8_t *zeros = xcalloc(1, MIB);
	scoped(chunk_writer) writer = { 0 };
	scoped(chunk_unpacker) unpacker = { 0 };
	uint8_t bomb[KIB];
	struct chunk chunk = {
		.stored = cursor_over(bomb, ZSTD_compress(bomb, sizeof(bomb), zeros, MIB, 1),
				      ORDER_LITTLE),
		.payload_size = MIB,
	};

	(void)state;
	assert_in_range(chunk.stored.left, 1, sizeof(bomb));
	assert_true(chunk_unpack(&unpacker, &chunk).failed);
	assert_int_equal(unpacker.scratch.capacity, 0);
	chunk_writer_put(&writer, CHUNK_COUNTS, zeros, MIB);

	struct cursor file = cursor_over(writer.out.bytes, writer.out.size, ORDER_LITTLE);

	assert_int_equal(chunk_next(&file, &chunk), CHUNK_VALID);
	assert_int_equal(chunk_unpack(&unpacker, &chunk).left, MIB);
}

static void json_that_is_all_empty_objects_is_refused(void **state)
{
	(void)state;
	for (int quoted = 0; quoted < 2; quoted++) {
		scoped(buffer) text = { 0 };

		buffer_printf(&text, "{\"runs\":[%s", quoted ? "\"\\\"" : "");
		for (int i = 0; i < 10000; i++)
			buffer_printf(&text, "{},");
		buffer_printf(&text, "%s]}", quoted ? "\"" : "{}");

		owned(json_object) document = json_parse(text.bytes, text.size);

		assert_int_equal(document != NULL, quoted);
	}
}

static void a_manifest_cannot_ask_for_too_much(void **state)
{
	static const struct {
		unsigned files, names;
		uint64_t size;
		const char *refusal;
	} cases[] = {
		{ 2, 1, 1, "lists 0 twice" },
		{ 1, 1, UINT64_MAX, "limit of 1024 MiB" },
		{ 17, 17, SESSION_FILE_LIMIT, "limit of 16 GiB" },
	};
	autoclose int fd = open("s", O_RDONLY | O_DIRECTORY);
	owned(profile) profile = profile_new();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(manifest) manifest = { .generation = 1 };
		struct segment *segment = vector_push(&manifest.segments, (struct segment){ 0 });

		for (unsigned file = 0; file < cases[i].files; file++)
			vector_push(&segment->files,
				    (struct stored_file){
					    .name = xasprintf("%u", file % cases[i].names),
					    .size = cases[i].size });

		autofree char *formatted = manifest_format(&manifest, &profile->description);

		assert_ok(manifest_store(fd, false, manifest.generation, formatted));
		assert_fails(session_read("s", SESSION_LEAVES, profile), cases[i].refusal);
	}
}

static void a_stack_past_the_depth_limit_counts_as_truncated(void **state)
{
	(void)state;
	specimen_run("rm -r s");

	owned(session_writer) writer = stored_sketch_write("s");
	owned(profile) found = profile_new();
	struct profile *profile = session_writer_profile(writer);
	struct count count = { .samples = 1 };
	uint64_t truncated = 0;

	for (int depth = 1; depth <= STACK_DEPTH_LIMIT + 3; depth++) {
		count.callers = profile_stack(profile, count.callers, 0);
		if (depth >= STACK_DEPTH_LIMIT)
			profile_count(profile, &count);
	}
	assert_ok(session_writer_checkpoint(writer, false));
	assert_ok(session_read("s", SESSION_STACKS, found));
	vector_for_each(each, &found->counts)
		if (found->contexts.items[each->context].quality == STACK_TRUNCATED)
			truncated += each->samples;
	assert_int_equal(truncated, 3);
	assert_int_equal(found->damage.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_flipped_bit_in_any_byte_is_named, write_session),
		cmocka_unit_test_setup(a_cut_anywhere_is_named, write_session),
		cmocka_unit_test_setup(anything_else_in_place_of_a_file_is_named, write_session),
		cmocka_unit_test_setup(a_journal_is_read_past_its_damage, write_session),
		cmocka_unit_test_setup(a_checkpoint_that_is_being_written_is_no_damage,
				       write_session),
		cmocka_unit_test_setup(a_newer_version_is_told_from_a_flipped_bit, write_session),
		cmocka_unit_test(only_bombs_expand_past_the_limit),
		cmocka_unit_test(json_that_is_all_empty_objects_is_refused),
		cmocka_unit_test_setup(a_manifest_cannot_ask_for_too_much, write_session),
		cmocka_unit_test_setup(a_stack_past_the_depth_limit_counts_as_truncated,
				       write_session),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
