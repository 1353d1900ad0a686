/* Replays the samples of workloads/snapshots.c, for each architecture, whole and damaged. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/specimen.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/unwind_info.h"

static char *source;

static const struct build {
	const char *compiler, *flags, *runner, *machine;
	uint64_t abi;
} builds[] = {
#define ARM64 "qemu-aarch64-static", "aarch64", 2
	{ "gcc", "-O2", "env", "x86_64", 2 },
	{ "gcc", "-O2 -m32 -idirafter /usr/include/x86_64-linux-gnu", "env", "x86_64", 1 },
	{ "aarch64-linux-gnu-gcc", "-O2 -mbranch-protection=standard", ARM64 },
	{ "aarch64-linux-gnu-gcc", "-O2 -fno-asynchronous-unwind-tables -fno-unwind-tables",
	  ARM64 },
	{ "arm-linux-gnueabihf-gcc", "-O2", "qemu-arm-static", "armv7l", 1 },
	{ "arm-linux-gnueabihf-gcc", "-O2 -marm -g", "qemu-arm-static", "aarch64", 1 },
	{ "arm-linux-gnueabihf-gcc", "-O0 -funwind-tables", "qemu-arm-static", "armv7l", 1 },
};

/* Each program is replayed with an unwinder of its own, and never changes its mappings. */
#define LAYOUT 1

struct replay {
	struct rule_cache *rules;
	struct symbol_table *symbols;
	uint64_t base, size;
	uint64_t sp;
};

static bool locate(void *context, uint64_t ip, struct code_place *place)
{
	const struct replay *replay = context;

	*place = (struct code_place){ .file_offset = ip - replay->base, .rules = replay->rules };
	return place->file_offset < replay->size;
}

/* The digits of the level_N frames, root first. */
static char *levels_of(struct replay *replay, struct unwound_stack stack)
{
	scoped(buffer) levels = { 0 };
	struct function function;

	while (stack.count--)
		if (symbol_table_find(replay->symbols, stack.frames[stack.count].file_offset,
				      &function) &&
		    function.name && text_starts_with(function.name, "level_"))
			buffer_put_u8(&levels, function.name[6]);
	return buffer_take_text(&levels);
}

/* A shorter copy gives the first frames of the same stack, and says that there are more. */
static void check_short_copy(struct unwinder *unwinder, struct unwind_sample sample,
			     struct replay *replay, struct unwound_stack whole)
{
	struct unwind_process process = { .context = replay, .locate = locate, .layout = LAYOUT };

	sample.stack.left = KIB;

	struct unwound_stack stack = unwind_stack(unwinder, &sample, &process);

	assert_true(doubt_is_cut(stack.doubt));
	assert_in_range(stack.needed_copy_bytes, KIB - 8, 8 * KIB);
	assert_in_range(stack.count, 1, whole.count - 1);
	for (size_t i = 0; i < stack.count; i++)
		assert_int_equal(stack.frames[i].file_offset, whole.frames[i].file_offset);
}

/* The kernel's chain for this stack, were every function to keep a frame pointer. */
static void check_chain(struct unwinder *unwinder, struct replay *replay,
			struct unwound_stack stack, size_t length, bool reaches_root)
{
	struct unwind_process process = { .context = replay, .locate = locate, .layout = LAYOUT };
	uint64_t chain[64] = { 0 };

	for (size_t i = 0; i < length; i++)
		chain[i] = replay->base + stack.frames[i].file_offset + (i > 0);
	struct unwind_sample sample = { .chain = cursor_over(chain, sizeof(chain), ORDER_HOST) };

	stack = unwind_stack(unwinder, &sample, &process);
	for (size_t i = 0; i < stack.count; i++)
		length -= stack.frames[i].file_offset != UNWIND_GAP;
	assert_int_equal(length, 0);
	assert_int_equal(!doubt_is_cut(stack.doubt), reaches_root);
}

static void check_damage(struct unwinder *unwinder, struct unwind_sample sample,
			 struct replay *replay, uint64_t *seed)
{
	struct unwind_process process = { .context = replay, .locate = locate, .layout = LAYOUT };
	uint64_t words[256];

	for (int round = 0; round < 5; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			uint64_t value = random_next(seed);

			words[i] = value % 5 < 2   ? replay->base + (value >> 8) % replay->size
				   : value % 5 < 4 ? replay->sp + (value >> 8) % 256 * 8
						   : value;
		}
		sample.registers = sample.stack = sample.chain =
			cursor_over(words, sizeof(words), ORDER_HOST);
		sample.registers.left *= round > 0;
		assert_in_range(unwind_stack(unwinder, &sample, &process).count, 0,
				UNWIND_FRAME_LIMIT);
	}
}

static void replay_all(const struct build *build, struct replay *replay, struct cursor records)
{
	struct unwind_sample sample = { .arch = unwind_arch_find(build->machine, build->abi),
					.register_mask = (UINT64_C(1) << 33) - 1 };
	struct unwind_process process = { .context = replay, .locate = locate, .layout = LAYOUT };
	struct unwinder *unwinder = unwinder_new();
	size_t total = 0, complete = 0, sp_number = 7;
	uint64_t seed = 1;

	if (build->machine[0] == 'a')
		sp_number = build->abi == 2 ? 31 : 13;
	for (; records.left; total++) {
		struct cursor registers = sample.registers = cursor_part(&records, 33 * 8);

		cursor_array(&registers, sp_number, 8);
		replay->sp = cursor_u64(&registers);
		replay->base = cursor_u64(&records);
		sample.stack = cursor_part(&records, cursor_u64(&records));

		struct unwound_stack stack = unwind_stack(unwinder, &sample, &process);
		autofree char *levels = levels_of(replay, stack);

		if (stack.doubt == DOUBT_NONE) {
			complete++;
			if (!text_starts_with("01234", levels))
				fail_msg("wrong levels %s in sample %zu", levels, total);
			/* Unwinding again overwrites the frames. */
			autofree struct code_place *frames =
				xmemdup(stack.frames, stack.count * sizeof(*frames));

			stack.frames = frames;
			if (!total && build->abi == 2) { /* the first is under main() */
				check_chain(unwinder, replay, stack, stack.count - 2, true);
				check_chain(unwinder, replay, stack, stack.count - 3, false);
			}
			if (strlen(levels) == 5)
				check_short_copy(unwinder, sample, replay, stack);
		}
		check_damage(unwinder, sample, replay, &seed);
	}
	unwinder_free(unwinder);
	assert_true(total >= 300);
	assert_in_range(complete, total * 97 / 100, total);
}

static void samples_unwind_to_the_root(void **state)
{
	const struct build *build = *state;
	scoped(buffer) records = { 0 };
	struct stat status;

	specimen_need(build->compiler);
	specimen_need(build->runner);
	/* Otherwise the emulator takes signals only at branches. */
	specimen_run("%s %s -D_GNU_SOURCE -static -pthread '%s' -o program && "
		     "QEMU_SINGLESTEP=1 %s ./program >records",
		     build->compiler, build->flags, source, build->runner);
	autoclose int fd = open("records", O_RDONLY);

	assert_true(file_read_all(fd, 64 * MIB, &records) && !stat("program", &status));
	owned(elf_file) file = specimen_open("program");
	owned(symbol_table) symbols = symbol_table_new(file, &(struct debug_search){ 0 });
	struct unwind_info *info = unwind_info_new(file, NULL);
	struct replay replay = { .rules = unwind_info_rules(info),
				 .symbols = symbols,
				 .size = status.st_size };

	replay_all(build, &replay, cursor_over(records.bytes, records.size, ORDER_LITTLE));
	unwind_info_free(info);
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(builds)];
	autofree char *path = source = realpath("tests/workloads/snapshots.c", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
		tests[i] = (struct CMUnitTest){ .name = builds[i].flags,
						.test_func = samples_unwind_to_the_root,
						.initial_state = (void *)&builds[i] };
	return !path || cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
