#include "source.h"

#include <string.h>

#include "xperf/analyze/table/rows.h"

/* The sampled lines of one file, or of one function in one file. */
struct passage {
	const char *file; /* both from the annotator's pool */
	const char *inlined_function;
	uint32_t image;
	size_t depth; /* of inlining, where it was first met */
	struct figure *total; /* NULL if only inlined calls here have samples */
	struct figure *with_inlined;
	VECTOR(struct code_line) lines;
	struct id_map rows; /* by line number, from 1 */
};

struct line_tally {
	struct annotator *annotator;
	bool by_function;
	VECTOR(struct passage) passages;
	struct hash_index index;
	struct figure *unplaced;
};

static void line_tally_clear(struct line_tally *tally)
{
	vector_for_each(passage, &tally->passages) {
		vector_for_each(line, &passage->lines)
			vector_clear(&line->functions);
		vector_clear(&passage->lines);
		id_map_clear(&passage->rows);
	}
	vector_clear(&tally->passages);
	hash_index_clear(&tally->index);
}

static struct passage *passage_of(struct line_tally *tally, uint32_t image,
				  const struct source_frame *frame, size_t depth)
{
	struct annotator *annotator = tally->annotator;
	struct passage key = { .file = string_pool_keep(&annotator->texts, frame->file),
			       .image = image,
			       .depth = depth };

	if (depth && tally->by_function)
		key.inlined_function = annotator_brief_name(annotator, frame);

	uint64_t hash = hash_mix((uintptr_t)key.file, (uintptr_t)key.inlined_function);

	hash_index_for_each(row, &tally->index, hash) {
		struct passage *known = &tally->passages.items[row];

		if (known->file == key.file && known->inlined_function == key.inlined_function)
			return known;
	}
	hash_index_add(&tally->index, hash, tally->passages.count);
	return vector_push(&tally->passages, key);
}

static struct code_line *line_of(struct passage *passage, uint32_t number)
{
	struct id_entry *row = id_map_put(&passage->rows, number);

	if (row->number)
		return &passage->lines.items[row->number - 1];
	row->number = passage->lines.count + 1;
	return vector_push(&passage->lines, { .number = number });
}

/* With inlined recursion, one line is on the way to a sample more than once. */
static bool repeats_earlier(const struct source_frame *frames, size_t level)
{
	for (size_t i = 0; i < level; i++)
		if (frames[i].line == frames[level].line && frames[i].file &&
		    strcmp(frames[i].file, frames[level].file) == 0)
			return true;
	return false;
}

static void charge_address(struct line_tally *tally, uint32_t image, const struct row *address)
{
	struct annotator *annotator = tally->annotator;
	const struct source_frame *frames;
	size_t count = resolver_frame_sources(annotator->resolver, address->key.frame, &frames);

	if (!count || !frames[0].file)
		annotator_add(annotator, &tally->unplaced, address->self);
	for (size_t level = 0; level < count; level++) {
		if (!frames[level].file || repeats_earlier(frames, level))
			continue;

		struct passage *passage =
			passage_of(tally, image, &frames[level], count - 1 - level);
		struct code_line *line = line_of(passage, frames[level].line);

		annotator_add(annotator, level ? &line->inlined : &line->self, address->self);
		annotator_add(annotator, &passage->with_inlined, address->self);
		if (!level)
			annotator_add(annotator, &passage->total, address->self);
	}
}

static void charge_function(struct line_tally *tally, const struct row *function)
{
	uint32_t image = annotator_image(tally->annotator, function);

	vector_for_each(address, &function->parts)
		charge_address(tally, image, *address);
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct code_line *)a)->number,
		       ((const struct code_line *)b)->number);
}

/* A function's own lines come first, and a caller before an equally hot callee. */
static int compare_passages(const void *left, const void *right, void *argument)
{
	const struct line_tally *tally = argument;
	const struct passage *a = left;
	const struct passage *b = right;
	const struct figure *of_a = tally->by_function ? a->with_inlined : a->total;
	const struct figure *of_b = tally->by_function ? b->with_inlined : b->total;

	return COMPARE(!!a->inlined_function, !!b->inlined_function)
		       ?: (of_a && of_b ? figures_compare(tally->annotator->table, of_a, of_b)
					: COMPARE(!of_a, !of_b))
		       ?: COMPARE(a->depth, b->depth) ?: strcmp(a->file, b->file)
		       ?: strcmp(a->inlined_function ?: "", b->inlined_function ?: "");
}

/* Nothing can be looked up afterwards. */
static void put_in_order(struct line_tally *tally)
{
	vector_for_each(passage, &tally->passages)
		vector_sort(&passage->lines, compare_lines);
	if (tally->passages.count)
		qsort_r(tally->passages.items, tally->passages.count, sizeof(struct passage),
			compare_passages, tally);
}

/* Adds the lines that the text has from `first` to `last`, with no figures. */
static void add_plain(struct listing *listing, const struct source_text *text, uint64_t first,
		      uint64_t last)
{
	for (uint64_t number = first; text && number <= MIN(last, text->lines.count); number++)
		vector_push(&listing->lines,
			    { .number = (uint32_t)number, .text = text->lines.items[number - 1] });
}

static void add_sampled(struct listing *listing, const struct source_text *text,
			struct code_line *line)
{
	line->text = source_text_line(text, line->number);
	listing->has_inlined |= line->inlined != NULL;
	vector_push(&listing->lines, *line);
	line->functions = (struct row_list){ 0 };
}

static void add_excerpt(struct annotator *annotator, struct listing *listing,
			const struct passage *passage)
{
	const struct source_text *text =
		source_files_find(annotator->sources, passage->image, passage->file);
	uint64_t shown = 0;

	vector_push(&listing->lines, { .kind = CODE_PLACE,
				       .file = text ? text->path : passage->file,
				       .inlined_function = passage->inlined_function });
	vector_for_each(line, &passage->lines) {
		uint64_t first = MAX(line->number, CONTEXT_LINES + 1) - CONTEXT_LINES;

		if (line->number)
			add_plain(listing, text, shown ? shown + 1 : first, line->number - 1);
		add_sampled(listing, text, line);
		shown = line->number;
	}
	if (shown)
		add_plain(listing, text, shown + 1, shown + CONTEXT_LINES);
}

void annotate_hot_lines(struct annotator *annotator, const struct row *function,
			struct listing *listing)
{
	scoped(line_tally) tally = { .annotator = annotator, .by_function = true };

	charge_function(&tally, function);
	put_in_order(&tally);
	vector_for_each(passage, &tally.passages)
		if (annotator_admits_file(annotator, passage->file))
			add_excerpt(annotator, listing, passage);
	listing->unplaced = tally.unplaced;
}

static void mark_start(struct line_tally *tally, struct row *function)
{
	struct annotator *annotator = tally->annotator;
	struct source_frame start =
		symbolizer_symbol_source(annotator->symbolizer, function->key.symbol);

	if (start.file && start.line) {
		struct passage *passage =
			passage_of(tally, annotator_image(annotator, function), &start, 0);
		struct code_line *line = line_of(passage, start.line);

		vector_push(&line->functions, function);
	}
}

static void list_file(struct annotator *annotator, const struct passage *passage,
		      struct listing *listing)
{
	const struct source_text *text =
		source_files_find(annotator->sources, passage->image, passage->file);
	uint64_t shown = 0;

	listing->name = passage->file;
	listing->found_at = text ? text->path : NULL;
	listing->total = passage->total;
	vector_for_each(line, &passage->lines) {
		if (source_text_line(text, line->number)) {
			add_plain(listing, text, shown + 1, line->number - 1);
			add_sampled(listing, text, line);
			shown = line->number;
		} else if (line->self && (text || !line->number)) {
			annotator_add(annotator, &listing->unplaced, line->self);
		}
	}
	add_plain(listing, text, shown + 1, UINT32_MAX);
}

void annotate_files(struct annotator *annotator, const struct row_list *functions,
		    struct annotation *annotation)
{
	scoped(line_tally) tally = { .annotator = annotator };
	autofree struct figure *none = xcalloc(annotator->table->columns.count, sizeof(*none));

	vector_for_each(function, functions) {
		charge_function(&tally, *function);
		mark_start(&tally, *function);
	}
	put_in_order(&tally);
	vector_for_each(passage, &tally.passages) {
		if (!passage->with_inlined)
			continue;
		annotator_add(annotator, &passage->total, none);
		if (annotator_admits_file(annotator, passage->file) &&
		    annotator_reaches(annotator, passage->total,
				      annotator->options->query.threshold))
			list_file(annotator, passage,
				  vector_push(&annotation->listings, (struct listing){ 0 }));
	}
}
