#include "assembly.h"

#include <inttypes.h>
#include <string.h>

/* The function being listed. */
struct subject {
	struct annotator *annotator;
	const struct row *row;
	uint32_t image;
	struct code_range range;
	struct listing *listing;
	struct source_frame last_source;
};

static struct error *get_disassembler(struct annotator *annotator, uint32_t image,
				      struct disassembler **disassembler)
{
	struct id_entry *known = id_map_put(&annotator->disassemblers, image);

	*disassembler = known->pointer;
	if (!*disassembler)
		TRY(disassembler_new(binaries_file(annotator->binaries, image),
				     binaries_debug_search(annotator->binaries, image),
				     annotator->options->syntax, disassembler));
	known->pointer = *disassembler;
	return NULL;
}

static const char *instruction_text(const struct subject *subject,
				    const struct disassembled *instruction)
{
	struct annotator *annotator = subject->annotator;
	scoped(buffer) text = { 0 };
	struct function target;

	buffer_printf(&text, "%s", instruction->text);
	if (instruction->has_target &&
	    symbol_table_find_vaddr(binaries_symbols(annotator->binaries, subject->image),
				    instruction->target, &target) &&
	    target.name) {
		buffer_printf(
			&text, " <%s",
			symbolizer_demangle(annotator->symbolizer, subject->image, target.name));
		if (instruction->target != target.vaddr)
			buffer_printf(&text, "+0x%" PRIx64, instruction->target - target.vaddr);
		buffer_put_u8(&text, '>');
	}
	return string_pool_keep(&annotator->texts, buffer_text(&text));
}

/* Adds the instruction's line, unless it is that of the one before. */
static void add_source(struct subject *subject, uint64_t vaddr)
{
	struct annotator *annotator = subject->annotator;
	struct source_map *lines = binaries_lines(annotator->binaries, subject->image);
	const struct source_frame *source;
	size_t count = lines ? source_map_find(lines, vaddr, &source) : 0;

	if (!count || !source->file || !source->line ||
	    (source->line == subject->last_source.line &&
	     source->file == subject->last_source.file))
		return;
	subject->last_source = *source;

	const struct source_text *text =
		source_files_find(annotator->sources, subject->image, source->file);

	vector_push(
		&subject->listing->lines,
		{ .file = source->file,
		  .number = source->line,
		  .text = source_text_line(text, source->line),
		  .inlined_function = count > 1 ? annotator_brief_name(annotator, source) : NULL });
}

/* For each instruction, its samples or NULL. The caller frees the array. */
static struct figure **charge(const struct subject *subject, const struct disassembly *disassembly)
{
	struct figure **figures = xcalloc(disassembly->count, sizeof(struct figure *));
	size_t next = 0;

	for (size_t i = 0; i < subject->range.start_count; i++) {
		while (next + 1 < disassembly->count &&
		       disassembly->items[next + 1].vaddr <= subject->range.starts[i])
			next++;
		annotator_add(subject->annotator, &figures[next],
			      subject->row->parts.items[i]->self);
	}
	return figures;
}

static void add_instructions(struct subject *subject, const struct disassembly *disassembly)
{
	enum annotation_mode mode = subject->annotator->options->mode;
	autofree struct figure **figures = charge(subject, disassembly);
	struct listing *listing = subject->listing;

	for (size_t i = 0; i < disassembly->count; i++) {
		const struct disassembled *instruction = &disassembly->items[i];

		if (mode != ANNOTATE_ASSEMBLY)
			add_source(subject, instruction->vaddr);
		vector_push(&listing->lines, { .kind = CODE_INSTRUCTION,
					       .vaddr = instruction->vaddr,
					       .text = instruction_text(subject, instruction),
					       .self = figures[i] });
	}
}

struct error *annotate_assembly(struct annotator *annotator, const struct row *function,
				struct listing *listing)
{
	const struct frame *frames = annotator->table->query->profile->frames.items;
	const struct row_list *addresses = &function->parts;
	const struct frame *first = &frames[addresses->items[0]->key.frame];
	struct elf_file *file = binaries_file(annotator->binaries, first->image);
	autofree uint64_t *starts = xcalloc(addresses->count, sizeof(*starts));
	struct subject subject = {
		.annotator = annotator, .row = function, .image = first->image, .listing = listing
	};
	scoped(disassembly) disassembly = { 0 };
	struct disassembler *disassembler;
	struct function extent;
	uint64_t vaddr;

	if (!file || !elf_file_has_code(file))
		return binaries_explain_absence(annotator->binaries, first->image,
						error_new("cannot annotate %s", listing->image));
	if (!resolver_function(annotator->resolver, &frames[addresses->items[0]->key.frame],
			       &extent) ||
	    !binaries_find_vaddr(annotator->binaries, first, &extent, &vaddr))
		return error_set_cause(error_new("cannot annotate %s", listing->image),
				       "the samples are in no known function");
	for (size_t i = 0; i < addresses->count; i++)
		starts[i] = vaddr + (frames[addresses->items[i]->key.frame].file_offset -
				     first->file_offset);
	listing->vaddr = vaddr - (first->file_offset - extent.file_offset);
	listing->word_size = (int)elf_file_word_size(file);
	subject.range =
		(struct code_range){ listing->vaddr, extent.size, starts, addresses->count };
	TRY(get_disassembler(annotator, first->image, &disassembler));
	if (!disassemble(disassembler, &subject.range, &disassembly))
		return error_set_cause(error_new("cannot annotate %s", listing->image),
				       "the file is cut short, or is being rewritten");
	add_instructions(&subject, &disassembly);
	return NULL;
}
