/* Unwinds the scenes of workloads/stale_frames.c from the stack pointer and pc alone. */
#include <fcntl.h>
#include <sys/stat.h>

#include "support/specimen.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/unwind_info.h"

static char *source;

static const char *const scenes[] = {
	"plain",     "pushes_arguments", "in_case",	    "calls_leaf",	 "allocates",
	"has_array", "may_allocate",	 "allocates_later", "allocates_in_case", "realigns",
};

static const struct build {
	const char *name, *compiler, *flags, *runner, *machine;
	uint64_t abi;
	const char *library_flags; /* so that it does not happen to save the frame pointer */
	const char *outcomes; /* for each scene: Whole, Cut, or Either as the compiler has it */
} builds[] = {
#define KEEP "-O2 -fno-omit-frame-pointer"
#define I386 \
	" -m32 -fno-pie -idirafter /usr/include/x86_64-linux-gnu", "env", "x86_64", 1, "-ffixed-ebp"
#define ARM64 "qemu-aarch64-static", "aarch64", 2, ""
#define ARM "qemu-arm-static", "armv7l", 1, "-ffixed-r7 -ffixed-r11"
	{ "x86-64 -O0", "gcc", "-O0", "env", "x86_64", 2, "", "wwwwcccccc" },
	{ "x86-64 -O2", "gcc", KEEP, "env", "x86_64", 2, "", "wwwwcccccc" },
	{ "i386 -O0", "gcc", "-O0" I386, "wwwwccccce" },
	{ "i386 -O2", "gcc", KEEP I386, "wwwwccccce" },
	{ "arm64 gcc", "aarch64-linux-gnu-gcc", "-O0", ARM64, "wwwcccccce" },
	{ "arm64 clang", "clang", "--target=aarch64-linux-gnu " KEEP, ARM64, "wwwcccccce" },
	{ "Thumb", "arm-linux-gnueabihf-gcc", "-O0", ARM, "wweeccccce" },
	{ "Thumb with tables", "arm-linux-gnueabihf-gcc", KEEP " -funwind-tables", ARM,
	  "wwweccccce" },
	{ "ARM", "arm-linux-gnueabihf-gcc", "-O0 -marm", ARM, "wweeccccce" },
};

struct program {
	struct rule_cache *rules;
	struct symbol_table *symbols;
	uint64_t base, size;
};

static bool locate(void *context, uint64_t ip, struct code_place *place)
{
	const struct program *program = context;

	*place = (struct code_place){ .file_offset = ip - program->base, .rules = program->rules };
	return place->file_offset < program->size;
}

/* Leaf first, from the scene up to main(), each followed by a space. */
static char *names_of(const struct program *program, struct unwound_stack stack)
{
	scoped(buffer) names = { 0 };

	for (size_t i = 0; i < stack.count; i++) {
		struct function function;
		const char *name =
			symbol_table_find(program->symbols, stack.frames[i].file_offset, &function)
				? function.name ?: "?"
				: "?";

		if (!text_starts_with(name, "block") && strcmp(name, "take_many") != 0)
			buffer_printf(&names, "%s ", name);
		if (strcmp(name, "main") == 0)
			break;
	}
	return buffer_take_text(&names);
}

static void check_scene(const struct build *build, struct program *program, size_t scene,
			struct cursor *records)
{
	struct unwind_process process = { .context = program, .locate = locate, .layout = 1 };
	struct unwind_sample sample = { .arch = unwind_arch_find(build->machine, build->abi) };
	struct unwinder *unwinder = unwinder_new();
	uint64_t sp = cursor_u64(records), pc = cursor_u64(records), values[2];

	program->base = cursor_u64(records);
	sample.stack = cursor_part(records, cursor_u64(records));
	sample.register_mask = unwind_pointer_registers(sample.arch, sp, pc, values);
	sample.registers = cursor_over(values, sizeof(values), ORDER_HOST);
	assert_false(records->failed);
	assert_int_equal(unwind_sample_pc(&sample), pc);

	/* The second time, the answers come from the cache. */
	for (int round = 0; round < 2; round++) {
		struct unwound_stack stack = unwind_stack(unwinder, &sample, &process);
		autofree char *names = names_of(program, stack);
		autofree char *truth = xasprintf("%s caller main ", scenes[scene]);
		bool is_whole = stack.doubt == DOUBT_NONE && strcmp(names, truth) == 0;
		bool is_cut = stack.doubt == CUT_UNKNOWN_REGISTER && text_starts_with(truth, names);
		char outcome = build->outcomes[scene];

		if (!(is_whole && outcome != 'c') && !(is_cut && outcome != 'w'))
			fail_msg("%s gave '%s' with doubt %d", scenes[scene], names, stack.doubt);
	}
	unwinder_free(unwinder);
}

static void callers_are_true_or_missing(void **state)
{
	const struct build *build = *state;
	scoped(buffer) records = { 0 };
	struct stat status;

	specimen_need(build->compiler);
	specimen_need(build->runner);
	specimen_run("%s %s -O2 -fomit-frame-pointer %s -DLIBRARY -c '%s' -o library.o && "
		     "%s %s -static '%s' library.o -o program && %s ./program >records",
		     build->compiler, build->flags, build->library_flags, source, build->compiler,
		     build->flags, source, build->runner);
	autoclose int fd = open("records", O_RDONLY);

	assert_true(file_read_all(fd, MIB, &records) && !stat("program", &status));
	owned(elf_file) file = specimen_open("program");
	owned(symbol_table) symbols = symbol_table_new(file, &(struct debug_search){ 0 });
	struct unwind_info *info = unwind_info_new(file, NULL);
	struct program program = { unwind_info_rules(info), symbols, 0, status.st_size };
	struct cursor rest = cursor_over(records.bytes, records.size, ORDER_LITTLE);

	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++)
		check_scene(build, &program, i, &rest);
	unwind_info_free(info);
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(builds)];
	autofree char *path = source = realpath("tests/workloads/stale_frames.c", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++)
		tests[i] = (struct CMUnitTest){ .name = builds[i].name,
						.test_func = callers_are_true_or_missing,
						.initial_state = (void *)&builds[i] };
	return !path || cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
