/* One of OProfile's sessions: its abi file, the path of a sample file, and that file's bytes. */
#include <sys/stat.h>
#include <unistd.h>

#include "../../src/oprofile/session/file.h"
#include "../../src/oprofile/session/name.h"
#include "fuzz/fuzz.h"
#include "support/oprofile_sketch.h"
#include "xperf/oprofile/session/reader.h"

#define LEAF "l2_rqsts.1000000.63.all.all.all"

static void put_field(struct buffer *seed, const char *text)
{
	buffer_put_le(seed, strlen(text), 2);
	buffer_put(seed, text, strlen(text));
}

void fuzz_seeds(void)
{
	static const char *const paths[] = {
		"{root}/bin/a/{dep}/{root}/lib/b.so/{cg}/{kern}/ext4/" LEAF,
		"{root}/bin/a/{dep}/{anon:[vdso]}/7.0x1000.0x1fff/CPU_CYCLES.500.0.7.8.1",
	};
	const struct sketched_file file = { .cpu_type = 80,
					    .entries = { { 0x10, 2 }, { 0x2000000010, 3 } } };

	for (const struct oprofile_host *host = oprofile_hosts; host->name; host++)
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
			autofree char *abi = oprofile_sketch_abi(host);
			scoped(buffer) seed = { 0 };

			put_field(&seed, i ? abi : "");
			put_field(&seed, paths[i]);
			oprofile_sketch_file(host, &file, &seed);
			fuzz_seed(seed.bytes, seed.size);
		}
}

/* The path is a fixed one, so that no input chooses where files are made. */
static void read_as_session(struct cursor bytes, uint64_t samples)
{
	static const char *const directories[] = {
		"s",
		"s/{kern}",
		"s/{kern}/a",
		"s/{kern}/a/{dep}",
		"s/{kern}/a/{dep}/{kern}",
		"s/{kern}/a/{dep}/{kern}/b",
		"s/{kern}/a/{dep}/{kern}/b/{cg}",
		"s/{kern}/a/{dep}/{kern}/b/{cg}/{kern}",
		"s/{kern}/a/{dep}/{kern}/b/{cg}/{kern}/b",
	};
	owned(profile) profile = profile_new();

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		mkdir(directories[i], 0700);
	fuzz_write_file("s/{kern}/a/{dep}/{kern}/b/" LEAF, bytes);
	fuzz_write_file("s/{kern}/a/{dep}/{kern}/b/{cg}/{kern}/b/" LEAF, bytes);
	fuzz_require(fuzz_succeeds(oprofile_session_read("s", profile)));
	vector_for_each(count, &profile->counts)
		samples -= count->samples;
	fuzz_require(samples == 0);
}

void fuzz_one(struct cursor input)
{
	autofree char *abi = fuzz_text(fuzz_field(&input));
	autofree char *path = fuzz_text(fuzz_field(&input));
	struct oprofile_layout layout = oprofile_layout_parse(abi);
	scoped(string_pool) strings = { 0 };
	scoped(oprofile_file) file = { 0 };
	struct oprofile_name name;
	uint64_t samples = 0;

	if (oprofile_name_parse(path, &strings, &name))
		fuzz_require(*name.event && name.application.name && name.image.name);
	if (!fuzz_succeeds(oprofile_file_parse(input.next, input.left, &layout, &file)))
		return;
	fuzz_require(file.entries.count < input.left);
	vector_for_each(entry, &file.entries)
		samples += entry->samples;
	if (!layout.header_size)
		read_as_session(input, samples);
}
