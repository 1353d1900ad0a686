#include "stored_sketch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "test.h"

static uint32_t add_frame(struct profile *profile, bool in_library, uint64_t offset,
			  const char *name)
{
	uint32_t image =
		profile_image(profile, IMAGE_FILE, in_library ? "/none/libc.so" : "/none/app",
			      &(struct binary_id){ .bytes = { 1 + in_library }, .size = 1 });

	profile_add_function(profile, image,
			     &(struct function){ offset, 16, offset + 0x400, name });
	return profile_frame(profile, image, offset + 4);
}

static void add_samples(struct profile *profile, bool in_library, uint64_t samples)
{
	uint32_t main_frame = add_frame(profile, false, 0x100, "main");
	struct context context = { .thread_name = "app",
				   .run = profile->description.runs.count - 1,
				   .application = profile->frames.items[main_frame].image,
				   .quality = STACK_COMPLETE,
				   .pid = 7,
				   .tid = 7 + in_library,
				   .cpu = NO_INDEX };

	profile_count(profile,
		      &(struct count){ .context = profile_context(profile, &context),
				       .frame = add_frame(profile, in_library, 0x200, "_Z4worki"),
				       .callers = profile_stack(profile, STACK_ROOT, main_frame),
				       .slice_start_ms = samples,
				       .samples = samples,
				       .weight = 1000 * samples });
}

struct session_writer *stored_sketch_write(const char *path)
{
	struct session_writer *writer = NULL;
	struct tally tally = { .counted = 100000 };
	struct run run = { .duration_ns = NS_PER_SECOND, .tallies = { &tally, 1, 1 } };

	assert_int_equal(mkdir(path, 0700), 0);
	assert_ok(session_writer_open(open(path, O_RDONLY | O_DIRECTORY), 256 * MIB, &writer));

	struct profile *profile = session_writer_profile(writer);

	description_add_event(&profile->description,
			      &(struct profile_event){ .name = "cycles", .period = 1000 });
	description_add_recording(&profile->description,
				  &(struct recording){ .command = "app",
						       .stack_mode = STACKS_UNWOUND,
						       .separate_threads = true });
	description_add_run(&profile->description, &run);
	add_samples(profile, false, STORED_IN_PROGRAM);
	add_samples(profile, true, STORED_IN_LIBRARY);
	assert_ok(session_writer_checkpoint(writer, false));
	assert_ok(session_writer_compact(writer));
	description_add_run(&profile->description, &run);
	for (int i = 0; i < 2; i++) {
		add_samples(profile, i, STORED_IN_CHECKPOINT);
		assert_ok(session_writer_checkpoint(writer, false));
	}
	return writer;
}
