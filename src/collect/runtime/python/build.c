#include "build.h"

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/exported.h"

#if defined(__x86_64__) || defined(__aarch64__)
#define HOST_HAS_LAYOUTS (sizeof(void *) == 8 && ORDER_HOST == ORDER_LITTLE)
#else
#define HOST_HAS_LAYOUTS false
#endif

#define PUBLISHED_BYTES 512
#define FINAL_RELEASE 0xf

enum {
	EVALUATOR,
	RUNTIME,
	VERSION,
	ONLY_IN_DEBUG,
	ONLY_IN_TRACING,
	SYMBOL_COUNT
};

bool python_build_is_likely(const char *path)
{
	const char *name = path_base_name(path);

	/* The second is in the name of every extension module. */
	return strstr(name, "python") && !strstr(name, ".cpython-");
}

static uint64_t word_at(const struct buffer *bytes, size_t offset)
{
	struct cursor cursor = cursor_over(bytes->bytes, bytes->size, ORDER_LITTLE);

	cursor_bytes(&cursor, offset);
	return cursor_u64(&cursor);
}

/* The structures of the runtime and the interpreter are large, and change with the options of a
 * build, so their offsets are taken from its own table. The others must be the ones that we know,
 * since the table leaves out some that are needed. */
static const char *consult_published(struct elf_file *file, uint64_t runtime,
				     struct python_layout *layout)
{
	const struct python_published *at = &layout->published;
	scoped(buffer) table = { 0 };

	if (!elf_file_read_code(file, runtime, PUBLISHED_BYTES, &table) ||
	    memcmp(table.bytes, "xdebugpy", 8) != 0)
		return "has no table of offsets";
	if (word_at(&table, PYTHON_PUBLISHED_FREE_THREADED))
		return "is a free-threaded build";

	uint64_t interpreters = word_at(&table, at->interpreters);
	uint64_t next_interpreter = word_at(&table, at->next_interpreter);
	uint64_t threads = word_at(&table, at->threads);

	if ((interpreters | next_interpreter | threads) > UINT16_MAX ||
	    word_at(&table, at->next_thread) != layout->next_thread ||
	    word_at(&table, at->thread_id) != layout->thread_id ||
	    word_at(&table, at->thread_frame) != layout->thread_frame ||
	    word_at(&table, at->frame_previous) != layout->frame_previous ||
	    word_at(&table, at->frame_owner) != layout->frame_owner ||
	    word_at(&table, at->code_instructions) != layout->code_instructions)
		return "is laid out unlike other builds of its version";
	layout->interpreters = (uint16_t)interpreters;
	layout->next_interpreter = (uint16_t)next_interpreter;
	layout->threads = (uint16_t)threads;
	return NULL;
}

/* Returns the obstacle, if there is one. */
static const char *choose_layout(struct elf_file *file, const struct exported *symbols,
				 struct python_layout *layout)
{
	scoped(buffer) bytes = { 0 };

	if (!HOST_HAS_LAYOUTS || elf_file_word_size(file) != 8)
		return "is not for x86-64 or arm64";
	if (!symbols[VERSION].vaddr || !symbols[RUNTIME].vaddr ||
	    !elf_file_read_code(file, symbols[VERSION].vaddr, sizeof(uint64_t), &bytes))
		return "is older than 3.11";

	uint64_t version = word_at(&bytes, 0);
	const struct python_layout *known =
		python_layout_find(version >> 24 & 0xff, version >> 16 & 0xff);

	if (!known)
		return "is newer than 3.14";
	if ((version >> 4 & 0xf) != FINAL_RELEASE)
		return "is a pre-release";
	if (symbols[ONLY_IN_DEBUG].vaddr || symbols[ONLY_IN_TRACING].vaddr)
		return "is a debug build";
	*layout = *known;
	return known->published.interpreters
		       ? consult_published(file, symbols[RUNTIME].vaddr, layout)
		       : NULL;
}

bool python_build_identify(struct elf_file *file, uint64_t file_offset, uint64_t start,
			   struct python_build *build)
{
	struct exported symbols[SYMBOL_COUNT] = {
		[EVALUATOR] = { .name = "_PyEval_EvalFrameDefault" },
		[RUNTIME] = { .name = "_PyRuntime" },
		[VERSION] = { .name = "Py_Version" },
		[ONLY_IN_DEBUG] = { .name = "_Py_NegativeRefcount" },
		[ONLY_IN_TRACING] = { .name = "PyModule_Create2TraceRefs" },
	};
	uint64_t bias;

	exported_find(file, symbols, SYMBOL_COUNT);
	if (!symbols[EVALUATOR].vaddr || !exported_bias(file, file_offset, start, &bias))
		return false;
	*build = (struct python_build){
		.interpreter.runtime = symbols[RUNTIME].vaddr + bias,
		.evaluator_start = symbols[EVALUATOR].vaddr + bias - start + file_offset,
		.evaluator_size = symbols[EVALUATOR].size,
	};
	build->obstacle = choose_layout(file, symbols, &build->interpreter.layout);
	return true;
}
