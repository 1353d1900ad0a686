/* Made-up samples on real binaries, so that every figure is known. */
#include "xperf/present/text/annotation.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/profile_sketch.h"
#include "support/specimen.h"
#include "xperf/binary/source.h"

struct rig {
	struct sketch sketch;
	struct annotation_options options;
	struct file_search search;
	struct elf_file *file;
	uint32_t image;
	char *output;
};

static void rig_clear(struct rig *rig)
{
	sketch_clear(&rig->sketch);
	annotation_options_clear(&rig->options);
	file_search_clear(&rig->search);
	elf_file_free(rig->file);
	free(rig->output);
}

/* The recording knew the file `name` as `path`. */
static struct rig rig_begin(const char *name, enum image_kind kind, const char *path)
{
	struct rig rig = { .sketch = sketch_begin(), .file = specimen_open(name) };

	sketch_event(&rig.sketch, (struct profile_event){ .name = "cycles", .period = 10 });
	rig.image = profile_image(rig.sketch.profile, kind, path, elf_file_id(rig.file));
	rig.sketch.context.application = rig.image;
	return rig;
}

static void add_samples(struct rig *rig, uint64_t offset, uint64_t samples)
{
	struct profile *profile = rig->sketch.profile;

	profile_count(profile,
		      &(struct count){ .context = profile_context(profile, &rig->sketch.context),
				       .frame = profile_frame(profile, rig->image, offset),
				       .samples = samples,
				       .weight = 10 * samples });
}

/* Adds samples at each occurrence of the bytes. */
static void sample_code(struct rig *rig, const char *bytes, size_t size, uint64_t samples)
{
	uint8_t there[8];
	autoclose int fd = open(elf_file_path(rig->file), O_RDONLY | O_CLOEXEC);
	size_t found = 0;

	for (off_t offset = 0; pread(fd, there, size, offset) == (ssize_t)size; offset++) {
		if (memcmp(there, bytes, size) == 0) {
			add_samples(rig, (uint64_t)offset, samples);
			found++;
		}
	}
	assert_true(found);
}

/* The listing and the notes, with runs of spaces as one. */
static const char *annotate(struct rig *rig, enum annotation_mode mode)
{
	scoped(string_list) notes = { 0 };
	owned(analysis) analysis = analysis_new(rig->sketch.profile, &rig->search, &notes);
	scoped(annotation) annotation = { 0 };
	size_t size;
	size_t kept = 0;

	free(rig->output);
	rig->options.mode = mode;

	FILE *out = open_memstream(&rig->output, &size);
	struct error *err =
		query_annotation(analysis, &rig->sketch.selection, &rig->options, &annotation);

	if (!err)
		render_annotation(out, &annotation);
	note_error(&notes, err);
	vector_for_each(note, &notes)
		fprintf(out, "%s\n", *note);
	fclose(out);
	for (size_t i = 0; i <= size; i++)
		if (rig->output[i] != ' ' || (kept && !strchr(" \n", rig->output[kept - 1])))
			rig->output[kept++] = rig->output[i];
	return rig->output;
}

static void need_disassembler(void)
{
	owned(error) err = disassembler_check();

	if (err)
		specimen_need("Capstone");
}

static void assemble(const char *compiler, const char *flags, const char *before, const char *body)
{
	autofree char *source =
		xasprintf("%s\n.text\n.globl hot\n.type hot, %%function\nhot:\n%s\n"
			  ".size hot, .-hot\n.type other, %%function\nother:\nnop\nnop\n"
			  ".size other, .-other\n",
			  before, body);

	need_disassembler();
	specimen_need(compiler);
	specimen_write_text("code.s", source);
	specimen_run("%s %s -nostdlib -static -Wl,--build-id,-e,hot,-z,max-page-size=4096 code.s "
		     "-o code",
		     compiler, flags);
}

static void every_instruction_set_is_read(void **state)
{
	static const struct {
		const char *compiler;
		const char *flags;
		const char *before;
		const char *body;
		const char *sampled;
		const char *expected[4];
	} cases[] = {
		{ "x86_64-linux-gnu-gcc",
		  "",
		  "",
		  "nop\n1: imul $77, %rax, %rbx\nvpdpwssd 64(%rdi), %ymm17, %ymm18\ncall other\n"
		  "lea other+1(%rip), %rax\njne 1b",
		  "\x48\x6b\xd8\x4d",
		  { "| imulq $0x4d, %rax, %rbx\n", " <other>\n", "(%rip), %rax <other+0x1>\n",
		    " <hot+0x1>\n" } },
		{ "x86_64-linux-gnu-gcc",
		  "-m32",
		  "",
		  "nop\n1: imul $777, %eax, %ebx\ncall other\njne 1b",
		  "\x69\xd8\x09\x03",
		  { "| imull $0x309, %eax, %ebx\n", "| calll 0x", " <other>\n", " <hot+0x1>\n" } },
		{ "aarch64-linux-gnu-gcc",
		  "",
		  "",
		  "nop\n1: mul x1, x2, x3\nbl other\ncbz x1, 1b\n.word 7",
		  "\x41\x7c\x03\x9b",
		  { "| mul x1, x2, x3\n", " <other>\n", " <hot+0x4>\n", "| .word 0x00000007\n" } },
		{ "arm-linux-gnueabihf-gcc",
		  "",
		  ".arm",
		  "nop\n1: mul r1, r2, r3\nbl other\nbne 1b\n.word 7",
		  "\x92\x03\x01\xe0",
		  { "| mul r1, r2, r3\n", " <other>\n", " <hot+0x4>\n", "| .word 0x00000007\n" } },
		{ "arm-linux-gnueabihf-gcc",
		  "",
		  ".syntax unified\n.thumb",
		  "nop\n1: mul r1, r2, r3\nit eq\nmoveq r0, r1\nbl other\nbne 1b",
		  "\x02\xfb\x03\xf1",
		  { "| mul r1, r2, r3\n", " <other>\n", " <hot+0x2>\n", "| moveq r0, r1\n" } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assemble(cases[i].compiler, cases[i].flags, cases[i].before, cases[i].body);

		scoped(rig) rig = rig_begin("code", IMAGE_FILE, "code");

		sample_code(&rig, cases[i].sampled, 4, 7);

		const char *listing = annotate(&rig, ANNOTATE_ASSEMBLY);
		const char *sampled = strstr(listing, "in code\n");

		for (size_t j = 0; j < ARRAY_SIZE(cases[i].expected); j++)
			assert_contains(listing, cases[i].expected[j]);
		assert_non_null(sampled = strstr(sampled, "\n7 100.000 "));
		assert_ptr_equal(strchr(sampled, '|'), strstr(listing, cases[i].expected[0]));
	}
}

static void stripped_arm_code_is_told_from_thumb(void **state)
{
	static const char *const cases[][2] = { { ".arm", "\x92\x03\x01\xe0" },
						{ ".syntax unified\n.thumb", "\x02\xfb\x03\xf1" } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assemble("arm-linux-gnueabihf-gcc", "", cases[i][0],
			 "push {r4, lr}\nadds r0, r1\nmul r1, r2, r3\npop {r4, pc}");
		specimen_run("arm-linux-gnueabihf-strip -K hot code");

		scoped(rig) rig = rig_begin("code", IMAGE_FILE, "code");

		sample_code(&rig, cases[i][1], 4, 1);
		assert_contains(annotate(&rig, ANNOTATE_HOT_CODE), "| mul r1, r2, r3\n");
	}
}

/* Each mark is an instruction whose bytes can be found again. */
static const char marked_source[] =
	"#include \"leaf.h\"\n"
	"static inline __attribute__((always_inline)) void middle(void) {\n"
	"\tleaf();\n"
	"}\n"
	"void outer(void) {\n"
	"\t__asm__(\".ascii \\\"OWN!\\\"\");\n"
	"\tmiddle();\n"
	"\tleaf();\n"
	"}\n"
	"void lesser(void) { __asm__(\".ascii \\\"LESS\\\"\"); }\n";

static struct rig marked_program(const char *flags)
{
	specimen_write_text("leaf.h",
			    "static inline __attribute__((always_inline)) void leaf(void) {\n"
			    "\t__asm__ volatile(\".ascii \\\"LEAF\\\"\");\n}\n");
	specimen_write_text("marked.c", marked_source);
	specimen_run("gcc -O1 -g -shared -nostdlib -Wl,--build-id,-z,max-page-size=4096 %s "
		     "marked.c -o marked",
		     flags);

	struct rig rig = rig_begin("marked", IMAGE_FILE, "marked");

	sample_code(&rig, "OWN!", 4, 10);
	sample_code(&rig, "LEAF", 4, 35);
	sample_code(&rig, "LESS", 4, 20);
	return rig;
}

static void inlined_code_is_charged_to_its_line_and_its_calls(void **state)
{
	static const char *const parts_in_order[] = {
		"samples % inlined % line |\n80 80.0000 total | outer, in marked\n",
		"\n10 10.0000 6 | __asm__",
		"\n35.0000 7 | middle();\n35.0000 8 | leaf();\n",
		"| --- leaf, inlined from /",
		"\n70 70.0000 2 | __asm__",
		"| --- middle, inlined from /",
		"\n35.0000 3 | leaf();\n",
		"samples % line |\n20 20.0000 total | lesser, in marked\n",
		"samples of cycles may land a few instructions after their cause (skid)",
	};
	static const char *const flags[] = { "", "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		scoped(rig) rig = marked_program(flags[i]);
		const char *rest = annotate(&rig, ANNOTATE_HOT_CODE);

		for (size_t j = 0; j < ARRAY_SIZE(parts_in_order); j++) {
			assert_contains(rest, parts_in_order[j]);
			rest = strstr(rest, parts_in_order[j]);
		}
	}
}

static void whole_files_add_up_and_can_be_chosen(void **state)
{
	scoped(rig) rig = marked_program("");
	const char *listing = annotate(&rig, ANNOTATE_FILES);

	(void)state;
	assert_contains(listing, "70 70.0000 total | /");
	assert_contains(strstr(listing, "/leaf.h\n"), "30 30.0000 total | /");
	rig.options.query.threshold = 50;
	assert_null(strstr(annotate(&rig, ANNOTATE_FILES), "marked.c"));
	string_list_add(&rig.options.excluded_files, "*.h");
	assert_contains(annotate(&rig, ANNOTATE_FILES),
			"no chosen source file reaches the threshold");
	rig.sketch.profile->description.events.items[0].precise = 2;
	rig.options.query.threshold = 0;
	assert_contains(annotate(&rig, ANNOTATE_FILES), "20 20.0000 10 | void lesser");
	assert_null(strstr(rig.output, "skid"));
}

static void the_default_sums_up_cold_lines(void **state)
{
	(void)state;
	assemble("aarch64-linux-gnu-gcc", "", "",
		 "mul x1, x2, x3\n.rept 20\nnop\n.endr\nmul x2, x2, x3\n.rept 20\nnop\n.endr\nmul "
		 "x1, x2, x3");

	scoped(rig) rig = rig_begin("code", IMAGE_FILE, "code");

	sample_code(&rig, "\x41\x7c\x03\x9b", 4, 99);
	sample_code(&rig, "\x42\x7c\x03\x9b", 4, 2);
	assert_contains(annotate(&rig, ANNOTATE_HOT_CODE), "| mul x2, x2, x3\n");
	rig.options.only_hottest = true;
	assert_null(strstr(annotate(&rig, ANNOTATE_HOT_CODE), "mul x2"));
	assert_contains(rig.output, "| nop\n... |\n");
	assert_contains(rig.output, "| mul x1, x2, x3\n2 1.0000 | (spread over other lines");
}

static void a_line_is_cut_with_the_instructions_that_it_heads(void **state)
{
	(void)state;
	assemble("aarch64-linux-gnu-gcc", "", "",
		 ".file 1 \"absent.c\"\n.loc 1 7\nmul x1, x2, x3\nnop\nnop\n.loc 1 8\n.rept "
		 "20\nnop\n.endr");

	scoped(rig) rig = rig_begin("code", IMAGE_FILE, "code");

	sample_code(&rig, "\x41\x7c\x03\x9b", 4, 99);
	assert_contains(annotate(&rig, ANNOTATE_HOT_CODE), "absent.c:7");
	assert_null(strstr(rig.output, "absent.c:8"));
}

static void functions_answer_to_the_names_that_people_type(void **state)
{
	static const struct {
		const char *typed;
		bool matches;
	} cases[] = {
		{ "step", true },      { "mesh::step", true },
		{ "step<int>", true }, { "mesh::step<int>(int, grid)", true },
		{ "*tep*", true },     { "_ZN4mesh4stepIiEEvT_4grid", true },
		{ "tep", false },      { "mesh", false },
		{ "grid", false },
	};

	(void)state;
	assemble("x86_64-linux-gnu-gcc", "",
		 ".text\n_ZN4mesh4stepIiEEvT_4grid: .ascii \"STEP\"\n.size "
		 "_ZN4mesh4stepIiEEvT_4grid, 4",
		 "nop");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(rig) rig = rig_begin("code", IMAGE_FILE, "code");

		sample_code(&rig, "STEP", 4, 1);
		rig.options.query.demangle = DEMANGLE_NORMAL;
		string_list_add(&rig.options.names, "%s", cases[i].typed);
		assert_contains(annotate(&rig, ANNOTATE_ASSEMBLY),
				cases[i].matches ? "total | void mesh::step<int>(int, grid)"
						 : "these come close: void mesh::step");
	}
}

static void the_kernel_is_read_from_its_own_vmlinux(void **state)
{
	(void)state;
	assemble("aarch64-linux-gnu-gcc", "-g -Wl,--section-start=.head=0x10000,-Ttext=0x11000",
		 ".section .head, \"ax\"\n_text: nop", "nop\nmul x1, x2, x3");

	scoped(rig) rig = rig_begin("code", IMAGE_KERNEL, "kallsyms");

	add_samples(&rig, 0x1004, 3);
	assert_contains(annotate(&rig, ANNOTATE_MIXED), "recorded kernel with --vmlinux");
	rig.search.vmlinux = "code";
	assert_contains(annotate(&rig, ANNOTATE_MIXED),
			"| code.s:8 mul x1, x2, x3\n3 100.000 11004 | mul x1, x2, x3\n");
	rig.sketch.profile->images.items[rig.image].id.bytes[0]++;
	assert_contains(annotate(&rig, ANNOTATE_MIXED), "its build id is not that of the recorded");
}

static void a_debug_file_alone_gives_lines(void **state)
{
	scoped(rig) rig = marked_program("");
	owned(symbol_table) symbols = symbol_table_new(rig.file, NULL);
	autofree char *path = debug_file_path_by_id(elf_file_id(rig.file));
	struct function function;

	(void)state;
	vector_for_each(frame, &rig.sketch.profile->frames)
		if (symbol_table_find(symbols, frame->file_offset, &function))
			profile_add_function(rig.sketch.profile, rig.image, &function);
	specimen_run("mkdir -p $(dirname root%s) && objcopy --only-keep-debug marked root%s && rm "
		     "marked",
		     path, path);
	rig.search.root = "root";
	assert_contains(annotate(&rig, ANNOTATE_HOT_CODE), "\n70 70.0000 2 | __asm__");
	assert_contains(annotate(&rig, ANNOTATE_ASSEMBLY),
			"cannot annotate marked: the recorded file is not");
}

static void truncating_a_dwo_in_use_does_no_harm(void **state)
{
	scoped(rig) rig = marked_program("-gsplit-dwarf");
	owned(source_map) map = source_map_new(rig.file, NULL);
	const struct frame *frames = rig.sketch.profile->frames.items;
	const struct source_frame *sources;
	uint64_t vaddrs[2];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(vaddrs); i++)
		assert_true(elf_file_to_vaddr(rig.file, frames[i].file_offset, &vaddrs[i]));
	assert_int_equal(source_map_find(map, vaddrs[0], &sources), 1);
	specimen_run("truncate -c -s 0 marked*.dwo marked");
	assert_int_equal(source_map_find(map, vaddrs[1], &sources), 3);
	assert_string_equal(sources[1].function, "middle");
}

static void all_threads_decide_which_file_is_hottest(void **state)
{
	scoped(rig) rig = marked_program("");

	(void)state;
	rig.sketch.context.pid = rig.sketch.context.tid = 1;
	sample_code(&rig, "OWN!", 4, 1);
	rig.sketch.context.tid = 2;
	sample_code(&rig, "LEAF", 4, 1);
	assert_contains(strstr(annotate(&rig, ANNOTATE_FILES), "/leaf.h\n"), "/marked.c\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_set_is_read),
		cmocka_unit_test(stripped_arm_code_is_told_from_thumb),
		cmocka_unit_test(inlined_code_is_charged_to_its_line_and_its_calls),
		cmocka_unit_test(whole_files_add_up_and_can_be_chosen),
		cmocka_unit_test(all_threads_decide_which_file_is_hottest),
		cmocka_unit_test(the_default_sums_up_cold_lines),
		cmocka_unit_test(a_line_is_cut_with_the_instructions_that_it_heads),
		cmocka_unit_test(functions_answer_to_the_names_that_people_type),
		cmocka_unit_test(the_kernel_is_read_from_its_own_vmlinux),
		cmocka_unit_test(a_debug_file_alone_gives_lines),
		cmocka_unit_test(truncating_a_dwo_in_use_does_no_harm),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
