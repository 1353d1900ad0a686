#include "encode.h"

#include "columns.h"

#define FULL_PAYLOAD (4 * MIB)
#define LONGEST_NAME MIB
#define STACKS_PER_CHUNK 262144U

struct columns {
	struct chunk_writer *writer;
	enum chunk_type type;
	struct buffer column[PAYLOAD_COLUMNS];
	uint64_t previous[PAYLOAD_COLUMNS];
};

static void put(struct columns *table, int column, uint64_t value)
{
	buffer_put_uleb(&table->column[column], value);
}

static void put_difference(struct columns *table, int column, uint64_t value)
{
	buffer_put_sleb(&table->column[column], (int64_t)(value - table->previous[column]));
	table->previous[column] = value;
}

static void put_text(struct columns *table, int column, const char *text)
{
	buffer_put(&table->column[column], text, strnlen(text, LONGEST_NAME));
	buffer_put_u8(&table->column[column], '\0');
}

/* Writes the rows so far as one chunk. */
static void columns_clear(struct columns *table)
{
	scoped(buffer) payload = { 0 };
	bool has_rows = table->column[0].size;

	for (int i = 0; i < PAYLOAD_COLUMNS; i++) {
		buffer_put_uleb(&payload, table->column[i].size);
		buffer_put(&payload, table->column[i].bytes, table->column[i].size);
		buffer_clear(&table->column[i]);
		table->previous[i] = 0;
	}
	if (has_rows)
		chunk_writer_put(table->writer, table->type, payload.bytes, payload.size);
}

static void end_row(struct columns *table)
{
	size_t size = 0;

	for (int i = 0; i < PAYLOAD_COLUMNS; i++)
		size += table->column[i].size;
	if (size >= FULL_PAYLOAD)
		columns_clear(table);
}

/* Each row spells out its labels, so that no file depends on another for them. */
static void put_labels(struct columns *table, int column, const struct profile *profile,
		       uint32_t labels)
{
	const struct label *chain[LABEL_LIMIT];
	size_t count = 0;

	for (; labels != NO_LABELS && count < LABEL_LIMIT; labels = chain[count++]->rest)
		chain[count] = &profile->labels.items[labels];
	put(table, column, count);
	while (count-- > 0) {
		put_text(table, column, chain[count]->key);
		put_text(table, column, chain[count]->value);
	}
}

void encode_images(struct chunk_writer *writer, const struct profile *profile,
		   const struct index_list *rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_IMAGES };

	vector_for_each(row, rows) {
		const struct image *image = &profile->images.items[*row];

		put(&table, IMAGE_ID, *row);
		put(&table, IMAGE_KIND, image->kind);
		put(&table, IMAGE_BINARY_ID, image->id.is_content_hash);
		put(&table, IMAGE_BINARY_ID, image->id.size);
		buffer_put(&table.column[IMAGE_BINARY_ID], image->id.bytes, image->id.size);
		put_text(&table, IMAGE_PATH, image->path);
		end_row(&table);
	}
}

void encode_contexts(struct chunk_writer *writer, const struct profile *profile,
		     const struct index_list *rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_CONTEXTS };

	vector_for_each(row, rows) {
		const struct context *context = &profile->contexts.items[*row];

		put_difference(&table, CONTEXT_ID, *row);
		put_difference(&table, CONTEXT_RUN, context->run);
		put(&table, CONTEXT_SOURCE, context->event);
		put(&table, CONTEXT_SOURCE, context->application);
		put(&table, CONTEXT_SOURCE, context->quality);
		/* NO_INDEX wraps round to 0. */
		put(&table, CONTEXT_TASK, context->pid + 1U);
		put(&table, CONTEXT_TASK, context->tid + 1U);
		put(&table, CONTEXT_TASK, context->cpu + 1U);
		put_text(&table, CONTEXT_THREAD_NAME, context->thread_name);
		put_labels(&table, CONTEXT_LABELS, profile, context->labels);
		end_row(&table);
	}
}

void encode_functions(struct chunk_writer *writer, const struct profile *profile, uint32_t image,
		      struct row_range rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_FUNCTIONS };

	for (uint32_t row = rows.first; row < rows.end; row++) {
		const struct function *function =
			&profile->images.items[image].functions.items[row];

		put(&table, FUNCTION_IMAGE, image);
		put_difference(&table, FUNCTION_START, function->file_offset);
		put(&table, FUNCTION_SIZE, function->size);
		put_difference(&table, FUNCTION_BIAS, function->vaddr - function->file_offset);
		put_text(&table, FUNCTION_NAME, function->name ? function->name : "");
		end_row(&table);
	}
}

/* The chunk lists each frame that it uses once, and its nodes refer to that list. */
static void encode_stack_chunk(struct chunk_writer *writer, const struct profile *profile,
			       struct row_range rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_STACKS };
	autofree uint32_t *places = xcalloc(profile->frames.count, sizeof(*places)); /* from 1 */
	uint32_t listed = 0;

	put(&table, STACK_FIRST_ID, rows.first);
	for (uint32_t row = rows.first; row < rows.end; row++) {
		const struct stack_node *node = &profile->stacks.items[row];

		if (!places[node->frame]) {
			const struct frame *frame = &profile->frames.items[node->frame];

			places[node->frame] = ++listed;
			put(&table, STACK_FRAME_IMAGE, frame->image);
			put_difference(&table, STACK_FRAME_OFFSET, frame->file_offset);
		}
		put(&table, STACK_CALLER, row - node->caller);
		put(&table, STACK_FRAME, places[node->frame] - 1);
	}
}

void encode_stacks(struct chunk_writer *writer, const struct profile *profile,
		   struct row_range rows)
{
	for (uint32_t end; rows.first < rows.end; rows.first = end) {
		end = rows.first + MIN(rows.end - rows.first, STACKS_PER_CHUNK);
		encode_stack_chunk(writer, profile, (struct row_range){ rows.first, end });
	}
}

/* A slice starts at a small number times a power of two; the power goes in the low six bits. */
static uint64_t pack_slice(uint64_t start_ms)
{
	int shift = start_ms ? __builtin_ctzll(start_ms) : 0;

	return (start_ms >> shift) << 6 | (uint64_t)shift;
}

void encode_counts(struct chunk_writer *writer, const struct profile *profile,
		   const struct index_list *rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_COUNTS };

	vector_for_each(row, rows) {
		const struct count *count = &profile->counts.items[*row];
		const struct frame *frame = &profile->frames.items[count->frame];
		uint64_t period = count->samples ? count->weight / count->samples : 0;

		put(&table, COUNT_IMAGE, frame->image);
		put_difference(&table, COUNT_OFFSET, frame->file_offset);
		put_difference(&table, COUNT_CONTEXT, count->context);
		put_difference(&table, COUNT_CALLERS, count->callers);
		put(&table, COUNT_SLICE, pack_slice(count->slice_start_ms));
		put(&table, COUNT_SAMPLES, count->samples);
		put_difference(&table, COUNT_PERIOD, period);
		put(&table, COUNT_REMAINDER, count->weight - period * count->samples);
		end_row(&table);
	}
}

void encode_lines(struct chunk_writer *writer, const struct profile *profile, struct row_range rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_LINES };

	for (uint32_t row = rows.first; row < rows.end; row++) {
		const struct stored_line *line = &profile->lines.items[row];

		put(&table, LINE_IMAGE, line->image);
		put_difference(&table, LINE_START, line->file_offset);
		put(&table, LINE_SIZE, line->size);
		put_difference(&table, LINE_NUMBER, line->line);
		put_text(&table, LINE_FILE, line->file);
		end_row(&table);
	}
}

void encode_tasks(struct chunk_writer *writer, const struct profile *profile,
		  const struct index_list *rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_TASKS };

	vector_for_each(row, rows) {
		const struct task_info *task = &profile->tasks.items[*row];

		put_difference(&table, TASK_ID, *row);
		put(&table, TASK_RECORDING, task->recording);
		put_difference(&table, TASK_PID, task->pid);
		put(&table, TASK_RELATIVES, task->tid - task->pid);
		put(&table, TASK_RELATIVES, task->parent_pid + 1U);
		put_text(&table, TASK_NAME, task->name);
		put_text(&table, TASK_COMMAND, task->command);
		put_difference(&table, TASK_FORK, task->fork_number);
		end_row(&table);
	}
}

void encode_task_times(struct chunk_writer *writer, const struct profile *profile,
		       struct row_range rows)
{
	scoped(columns) table = { .writer = writer, .type = CHUNK_TASK_TIMES };

	for (uint32_t row = rows.first; row < rows.end; row++) {
		const struct task_time *time = &profile->task_times.items[row];
		/* Most rows are one step, so this makes small numbers of their times. */
		unsigned shift =
			__builtin_ctzll(time->start_ns | time->length_ns | UINT64_C(1) << 63);
		uint64_t period = time->weight / MAX(time->samples, 1);

		put_difference(&table, TIME_TASK, time->task);
		put_difference(&table, TIME_RUN, time->run);
		put(&table, TIME_SOURCE, time->event);
		put_labels(&table, TIME_SOURCE, profile, time->labels);
		put(&table, TIME_LENGTH, shift);
		put(&table, TIME_LENGTH, time->length_ns >> shift);
		put_difference(&table, TIME_START, time->start_ns >> shift);
		put(&table, TIME_SAMPLES, time->samples);
		put_difference(&table, TIME_PERIOD, period);
		put(&table, TIME_REMAINDER, time->weight - time->samples * period);
		end_row(&table);
	}
}
