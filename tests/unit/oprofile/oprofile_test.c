#include "xperf/oprofile/session/reader.h"

#include <inttypes.h>

#include "support/oprofile_sketch.h"
#include "support/specimen.h"

#define SESSION "data/samples/current"
#define APP "{root}/bin/app/{dep}/"
#define LEAF "/l2_rqsts.1000.63.all.all.all"

enum {
	SKYLAKE = 80
};

static const struct sketched_file two_entries = {
	.cpu_type = SKYLAKE,
	.event_code = 0x24,
	.mtime_s = 1700000000,
	.entries = { { 0x10, 2 }, { 0x123456789a, 4000000000 } },
};

static int start_afresh(void **state)
{
	(void)state;
	specimen_run("rm -rf data archive; mkdir -p " SESSION "/stats");
	return 0;
}

static void put_bytes(const char *name, const void *bytes, size_t size)
{
	autofree char *path = xasprintf(SESSION "/%s", name);

	specimen_run("mkdir -p \"$(dirname '%s')\"", path);
	specimen_write(path, bytes, size);
}

static void put_as(const struct oprofile_host *host, const char *name,
		   const struct sketched_file *file)
{
	scoped(buffer) bytes = { 0 };

	oprofile_sketch_file(host, file, &bytes);
	put_bytes(name, bytes.bytes, bytes.size);
}

static void put(const char *name, const struct sketched_file *file)
{
	put_as(oprofile_hosts, name, file);
}

static void put_abi(const struct oprofile_host *host)
{
	autofree char *abi = oprofile_sketch_abi(host);

	specimen_write_text("data/abi", abi);
}

static struct profile *read_session(const char *path)
{
	struct profile *profile = profile_new();

	assert_true(oprofile_is_session(path));
	assert_ok(oprofile_session_read(path, profile));
	return profile;
}

static char *spell_frame(struct profile *profile, uint32_t index)
{
	static const char *const kinds[] = { "file",	  "vdso",    "kernel", "module",
					     "generated", "unknown", "task" };
	const struct frame *frame = &profile->frames.items[index];
	const struct function *function =
		profile_function_at(profile, frame->image, frame->file_offset);
	const struct image *image = &profile->images.items[frame->image];

	return xasprintf("%s %s@%" PRIu64 "+%" PRIx64 "%s%s", kinds[image->kind], image->path,
			 image->mtime_s, frame->file_offset, function ? " " : "",
			 function ? function->name : "");
}

/* A line for each count and each arc, sorted. */
static void assert_holds(struct profile *profile, const char *expected)
{
	scoped(string_list) lines = { 0 };

	vector_for_each(count, &profile->counts) {
		autofree char *frame = spell_frame(profile, count->frame);

		string_list_add(&lines, "%s: %" PRIu64 "\n", frame, count->samples);
	}
	vector_for_each(arc, &profile->arcs) {
		autofree char *caller = spell_frame(profile, arc->caller);
		autofree char *callee = spell_frame(profile, arc->callee);

		string_list_add(&lines, "%s > %s: %" PRIu64 "\n", caller, callee, arc->samples);
	}
	string_list_sort(&lines);

	autofree char *found = string_list_join(&lines, "");

	assert_string_equal(found, expected);
}

static void assert_two_entries(void)
{
	owned(profile) profile = read_session(SESSION);

	assert_holds(profile, "file /bin/app@1700000000+10: 2\n"
			      "file /bin/app@1700000000+123456789a: 4000000000\n");
	assert_int_equal(profile->counts.items[1].weight, UINT64_C(4000000000000));
	assert_int_equal(profile->description.recordings.items->cpu_khz, SKETCHED_KHZ);
	assert_int_equal(profile->description.events.items->config, 0x3f24);
	assert_int_equal(profile->damage.count, 0);
}

static void every_host_gives_the_same_profile(void **state)
{
	for (const struct oprofile_host *host = oprofile_hosts; host->name; host++) {
		owned(profile) unread = profile_new();

		print_message("%s\n", host->name);
		start_afresh(state);
		put_as(host, APP "{root}/bin/app" LEAF, &two_entries);
		if (host->version == oprofile_hosts->version) {
			assert_two_entries();
			put_abi(&oprofile_hosts[host->header_size == 72]);
			assert_two_entries();
		} else {
			assert_fails(oprofile_session_read(SESSION, unread), "needs the abi file");
		}
		put_abi(host);
		assert_two_entries();
	}
}

static void paths_say_what_was_sampled(void **state)
{
	const struct sketched_file user = { .entries = { { 0x10, 1 } } };
	const struct sketched_file kernel = { .is_kernel = true, .entries = { { 0x20, 1 } } };
	const struct sketched_file vmlinux = { .is_kernel = true,
					       .mtime_s = 5,
					       .entries = { { 0x30, 1 } } };

	(void)state;
	put(APP "{anon:anon}/7.0x7f0000.0x7f0fff" LEAF, &user);
	put(APP "{anon:[vdso]}/7.0x9000.0x9fff" LEAF, &user);
	put(APP "{anon:/a b (deleted)}/8.0x1000.0x1fff" LEAF, &user);
	put(APP "{root}/proc/kallsyms" LEAF, &kernel);
	put(APP "{kern}/ext4" LEAF, &kernel);
	put("{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux" LEAF, &kernel);
	put("{kern}/swapper/{dep}/{root}/boot/vmlinux-3.2" LEAF, &vmlinux);

	owned(profile) profile = read_session(SESSION);

	assert_holds(profile, "generated /a b (deleted) (tgid:8 range:0x1000-0x1fff)@0+1010: 1\n"
			      "generated anon (tgid:7 range:0x7f0000-0x7f0fff)@0+7f0010: 1\n"
			      "kernel /boot/vmlinux-3.2@5+30: 1\n"
			      "kernel kallsyms@0+20: 1\n"
			      "kernel no-vmlinux@0+20: 1\n"
			      "module [ext4]@0+20: 1\n"
			      "vdso [vdso] (tgid:7 range:0x9000-0x9fff)@0+9010: 1\n");

	size_t image_count = profile->images.count;

	profile_image(profile, IMAGE_TASK, "[swapper]", NULL);
	assert_int_equal(profile->images.count, image_count);
}

static void arcs_point_into_their_calls(void **state)
{
	(void)state;
	put(APP "{root}/bin/app" LEAF,
	    &(struct sketched_file){ .mtime_s = 1, .entries = { { 0x100, 3 } } });
	put(APP "{root}/bin/app/{cg}/{root}/bin/app" LEAF,
	    &(struct sketched_file){ .mtime_s = 1, .entries = { { 0x20000000100, 3 } } });
	put(APP "{root}/lib/c.so/{cg}/{root}/bin/app" LEAF,
	    &(struct sketched_file){ .mtime_s = 2, .entries = { { 0x5000000200, 3 } } });

	owned(profile) profile = read_session(SESSION);

	assert_holds(profile, "file /bin/app@1+100: 3\n"
			      "file /bin/app@1+1ff > file /bin/app@1+100: 3\n"
			      "file /lib/c.so@2+4f > file /bin/app@1+1ff: 3\n");
	assert_int_equal(profile->description.recordings.items->stack_mode, STACKS_ARCS);
	assert_int_equal(profile->contexts.count, 1);
	assert_int_equal(profile->contexts.items->application, profile->frames.items->image);
}

static void events_are_sorted_and_described(void **state)
{
	(void)state;
	put(APP "{root}/bin/app/machine_clears.500.21233920.7.8.1", &two_entries);
	put(APP "{root}/bin/app/l2_rqsts.1000.63.7.8.1", &two_entries);
	put(APP "{root}/bin/app/not.ours.9.2.7.8.1", &two_entries);
	specimen_run("cd " SESSION "/stats; mkdir throttled; touch throttled/l2_rqsts;"
		     "echo 3 >lost_no_mapping; printf 4 >lost_records_by_kernel");

	owned(profile) profile = read_session(SESSION);
	const struct profile_event *events = profile->description.events.items;
	const struct recording *recording = profile->description.recordings.items;
	const struct tally *tallies = profile->description.runs.items->tallies.items;

	assert_string_equal(events[0].mask_name, "miss");
	assert_int_equal(events[1].config, 0x10401c3);
	assert_string_equal(events[2].name, "not.ours");
	assert_int_equal(events[2].config, 0x224);
	assert_string_equal(recording->cpu_name, "Intel Skylake microarchitecture");
	assert_true(recording->separate_threads && recording->separate_cpus);
	assert_int_equal(profile->contexts.items->pid, 7);
	assert_int_equal(profile->contexts.items->tid, 8);
	assert_int_equal(profile->contexts.items->cpu, 1);
	assert_int_equal(tallies[0].lost_samples, 7);
	assert_true(tallies[0].throttles && !tallies[1].throttles);
	assert_contains(vector_last(&recording->notes)->text,
			"4 to a full buffer, 3 in no known mapping");
}

static void an_unknown_cpu_is_not_guessed(void **state)
{
	(void)state;
	put(APP "{root}/bin/app/PM_RUN_CYC.1000.0.all.all.all", &two_entries);

	owned(profile) profile = read_session(SESSION);

	assert_string_equal(profile->description.recordings.items->cpu_name, "OProfile's type 80");
}

static void an_archive_names_the_kernel(void **state)
{
	(void)state;
	put(APP "{root}/proc/kallsyms" LEAF,
	    &(struct sketched_file){ .is_kernel = true, .entries = { { 0x44, 1 } } });
	specimen_run("mkdir -p archive/proc archive/var/lib; cp -R data archive/var/lib/oprofile");
	specimen_write_text("archive/proc/kallsyms", "c0008000 T _text\nc0008000 T first\n"
						     "c0008040 t second\nc0008080 T _etext\n");

	owned(profile) archived = read_session("archive/var/lib/oprofile/samples/current");
	owned(profile) bare = read_session(SESSION);

	assert_holds(archived, "kernel kallsyms@0+44 second: 1\n");
	assert_holds(bare, "kernel kallsyms@0+44: 1\n");
}

static void generated_code_is_named_by_its_object(void **state)
{
	(void)state;
	specimen_need("objcopy");
	put(APP "{anon:anon}/7.0x7f0000.0x7f0fff" LEAF,
	    &(struct sketched_file){ .entries = { { 0x104, 1 }, { 0x11f, 2 }, { 0x120, 3 } } });
	specimen_write_text("code.s", ".text\nfirst: .skip 16\nsecond: .skip 16\n");
	specimen_run("as code.s -o code.o && objcopy --change-section-vma .text=0x7f0100 code.o "
		     "'" SESSION "/" APP "{anon:anon}/7.jo'");

	owned(profile) profile = read_session(SESSION);

	assert_holds(profile, "generated 7.jo@0+7f0104 first: 1\n"
			      "generated 7.jo@0+7f011f second: 2\n"
			      "generated anon (tgid:7 range:0x7f0000-0x7f0fff)@0+7f0120: 3\n");
	assert_int_equal(profile->damage.count, 0);
}

static void damage_is_named_and_the_rest_is_read(void **state)
{
	scoped(buffer) bytes = { 0 };

	(void)state;
	oprofile_sketch_file(oprofile_hosts, &two_entries, &bytes);
	put_bytes(APP "{root}/cut" LEAF, bytes.bytes, 72 + 32 + 2 * 16 + 5);
	put_bytes(APP "{root}/headless" LEAF, bytes.bytes, 50);
	put_bytes(APP "{root}/text" LEAF, "hello, world", 12);
	put_bytes(APP "{root}/stray/notes.txt", bytes.bytes, bytes.size);
	bytes.bytes[4] = 0x14;
	put_bytes(APP "{root}/newer" LEAF, bytes.bytes, bytes.size);
	specimen_run("cd '" SESSION "/" APP "{root}'; mkdir pipe huge; mkfifo pipe" LEAF
		     "; truncate -s 1G huge" LEAF "; ln -s .. loop");

	owned(profile) profile = read_session(SESSION);
	autofree char *damage = string_list_join(&profile->damage, "\n");

	assert_holds(profile, "file /cut@1700000000+10: 2\n");
	assert_contains(damage, "/cut" LEAF ": it is cut short");
	assert_contains(damage, "/headless" LEAF ": its header is cut short");
	assert_contains(damage, "/text" LEAF ": it is not a sample file");
	assert_contains(damage, "/notes.txt: this is not the name of a sample file");
	assert_contains(damage, "/newer" LEAF ": its version is 0x14");
	assert_contains(damage, "/pipe" LEAF ": it is not a file");
	assert_contains(damage, "/huge" LEAF ": it is over the limit of 512M");
	assert_int_equal(profile->damage.count, 8);
}

static void a_run_with_no_samples_is_a_session(void **state)
{
	owned(profile) profile = read_session(SESSION);

	(void)state;
	assert_holds(profile, "");
	assert_false(oprofile_is_session("data/samples"));
	assert_false(oprofile_is_session("absent"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_host_gives_the_same_profile),
		cmocka_unit_test_setup(paths_say_what_was_sampled, start_afresh),
		cmocka_unit_test_setup(arcs_point_into_their_calls, start_afresh),
		cmocka_unit_test_setup(events_are_sorted_and_described, start_afresh),
		cmocka_unit_test_setup(an_unknown_cpu_is_not_guessed, start_afresh),
		cmocka_unit_test_setup(an_archive_names_the_kernel, start_afresh),
		cmocka_unit_test_setup(generated_code_is_named_by_its_object, start_afresh),
		cmocka_unit_test_setup(damage_is_named_and_the_rest_is_read, start_afresh),
		cmocka_unit_test_setup(a_run_with_no_samples_is_a_session, start_afresh),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
