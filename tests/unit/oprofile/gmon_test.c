/* gprof itself reads what is written, for binaries of each word size and byte order. */
#include <unistd.h>

#include "support/profile_sketch.h"
#include "support/specimen.h"
#include "xperf/oprofile/gmon.h"

/* With -Os functions abut, so some begin at odd addresses. */
static const char source[] =
	"volatile int sink;\n"
	"__attribute__((noinline)) void hot(void) { sink++; }\n"
	"__attribute__((noinline)) void cold(void) { sink = 3; sink--; }\n"
	"__attribute__((noinline, aligned(32768))) void far(void) { sink ^= 5; }\n"
	"__attribute__((noinline)) void left(void) { hot(); cold(); sink = 1; }\n"
	"__attribute__((noinline)) void right(void) { hot(); far(); sink = 2; }\n"
	"void _start(void) { left(); right(); sink = 0; }\n"
	"void last(void) { sink = 9; }\n";

struct program {
	struct sketch sketch;
	struct elf_file *file;
	struct symbol_table *symbols;
	uint32_t image;
};

static void program_clear(struct program *program)
{
	sketch_clear(&program->sketch);
	symbol_table_free(program->symbols);
	elf_file_free(program->file);
}

static struct program build(const char *compiler, const char *flags)
{
	struct program program = { .sketch = sketch_begin() };

	specimen_need(compiler);
	specimen_write_text("app.c", source);
	specimen_run("%s -Os -nostdlib -fno-toplevel-reorder %s app.c -o app", compiler, flags);
	program.file = specimen_open("app");
	program.symbols = symbol_table_new(program.file, &(struct debug_search){ 0 });

	autofree char *path = realpath("app", NULL);

	program.image =
		profile_image(program.sketch.profile, IMAGE_FILE, path, elf_file_id(program.file));
	sketch_event(&program.sketch, (struct profile_event){ .name = "cycles", .period = 1000 });
	return program;
}

/* The function's last byte, which is the likeliest to be given to its neighbour. */
static uint32_t frame_in(struct program *program, const char *name)
{
	struct profile *profile = program->sketch.profile;
	struct function function;

	if (strcmp(name, "library") == 0)
		return profile_frame(profile, profile_image(profile, IMAGE_FILE, "/lib/c", NULL),
				     0);
	for (uint64_t offset = 0; offset < MIB; offset++)
		if (symbol_table_find(program->symbols, offset, &function) && function.name &&
		    strcmp(function.name, name) == 0) {
			profile_add_function(profile, program->image, &function);
			return profile_frame(profile, program->image, offset + function.size - 1);
		}
	fail_msg("there is no %s", name);
	return 0;
}

static void add(struct program *program, const char *const *stack, uint64_t samples)
{
	struct sketch *sketch = &program->sketch;
	struct count count = { .samples = samples, .weight = samples * sketch->period };

	for (; stack[1]; stack++)
		count.callers =
			profile_stack(sketch->profile, count.callers, frame_in(program, *stack));
	count.frame = frame_in(program, *stack);
	sketch->context.application = program->image;
	count.context = profile_context(sketch->profile, &sketch->context);
	profile_count(sketch->profile, &count);
}

#define ADD(program, samples, ...) add(program, (const char *const[]){ __VA_ARGS__, NULL }, samples)

static struct error *write_gmon(struct program *program, double threshold)
{
	struct sketch *sketch = &program->sketch;
	owned(analysis) analysis = sketch_analysis(sketch);
	scoped(histogram) histogram = { 0 };

	TRY(query_histogram(analysis, &sketch->selection,
			    &(struct query_options){ .threshold = threshold }, HISTOGRAM_INSISTS,
			    &histogram));

	FILE *out = fopen("gmon.out", "we");

	assert_non_null(out);
	render_gmon(out, &histogram);
	assert_int_equal(fclose(out), 0);
	return NULL;
}

/* "name self children" for each entry of the call graph, by name. */
static void assert_graph(const char *gprof, const char *expected)
{
	autofree char *found =
		specimen_output("%s -b -q app gmon.out | awk '/^\\[/ { printf \"%%s %%d %%d\\n\", "
				"$(NF - 1), $3 + 0.5, $4 + 0.5 }' | LC_ALL=C sort | tr '\\n' ,",
				gprof);

	assert_string_equal(found, expected);
}

static void check_target(const char *compiler, const char *flags, const char *gprof)
{
	specimen_need(gprof);

	scoped(program) program = build(compiler, flags);

	ADD(&program, 200000, "_start", "left", "hot");
	ADD(&program, 65536, "_start", "right", "library", "hot");
	ADD(&program, 65535, "_start", "left", "cold");
	ADD(&program, 7, "_start", "right", "far");
	ADD(&program, 3, "_start", "left");
	ADD(&program, 1000, "_start", "library");
	assert_ok(write_gmon(&program, 0));
	assert_graph(gprof, "_start 0 331081,cold 65535 0,far 7 0,hot 265536 0,left 3 265535,"
			    "right 0 65543,");
}

static void a_position_independent_program(void **state)
{
	(void)state;
	check_target("gcc", "-fPIE -pie", "gprof");
}

static void a_program_at_a_fixed_address(void **state)
{
	(void)state;
	check_target("gcc", "-fno-PIE -no-pie", "gprof");
}

static void thumb_code_of_32_bits(void **state)
{
	(void)state;
	check_target("arm-linux-gnueabihf-gcc", "-mthumb -static", "arm-linux-gnueabihf-gprof");
}

static void big_endian_code_of_32_bits(void **state)
{
	(void)state;
	check_target("arm-linux-gnueabihf-gcc", "-marm -mbig-endian -static",
		     "arm-linux-gnueabihf-gprof");
}

static void big_endian_code_of_64_bits(void **state)
{
	(void)state;
	check_target("aarch64-linux-gnu-gcc", "-mbig-endian -static", "aarch64-linux-gnu-gprof");
}

static void the_threshold_drops_functions(void **state)
{
	(void)state;
	specimen_need("gprof");

	scoped(program) program = build("gcc", "");

	ADD(&program, 90, "left", "hot");
	ADD(&program, 10, "left", "cold");
	assert_ok(write_gmon(&program, 10));
	assert_graph("gprof", "cold 10 0,hot 90 0,left 0 100,");
	assert_ok(write_gmon(&program, 11));
	assert_graph("gprof", "hot 90 0,left 0 90,");
	assert_fails(write_gmon(&program, 91), "no function reaches the threshold");
}

static void what_gprof_cannot_take_is_refused(void **state)
{
	(void)state;
	scoped(program) program = build("gcc", "");

	ADD(&program, 5, "hot");
	program.sketch.application = "/bin/other";
	sketch_samples(&program.sketch, "main", 9);
	assert_fails(write_gmon(&program, 0), "name one, such as /bin/other");
	sketch_select(&program.sketch, "other");
	assert_fails(write_gmon(&program, 0), "gprof needs the file of /bin/other");
	sketch_select(&program.sketch, "app");
	assert_ok(write_gmon(&program, 0));

	sketch_event(&program.sketch, (struct profile_event){ .name = "misses", .period = 1 });
	ADD(&program, UINT64_C(1) << 31, "hot");
	assert_fails(write_gmon(&program, 0), "there are samples of cycles, misses");
	sketch_select(&program.sketch, "app event:misses");
	assert_fails(write_gmon(&program, 0), "more samples than gprof can count");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_position_independent_program),
		cmocka_unit_test(a_program_at_a_fixed_address),
		cmocka_unit_test(thumb_code_of_32_bits),
		cmocka_unit_test(big_endian_code_of_32_bits),
		cmocka_unit_test(big_endian_code_of_64_bits),
		cmocka_unit_test(the_threshold_drops_functions),
		cmocka_unit_test(what_gprof_cannot_take_is_refused),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
