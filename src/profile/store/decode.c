#include "decode.h"

#include "columns.h"
#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/tasks.h"

/* A step this long would cover any run. */

struct columns {
	struct cursor column[PAYLOAD_COLUMNS];
	uint64_t previous[PAYLOAD_COLUMNS];
	bool senseless; /* the row in hand is, perhaps since it refers to one that was lost */
};

static uint64_t get(struct columns *table, int column)
{
	return cursor_uleb(&table->column[column]);
}

static uint64_t get_difference(struct columns *table, int column)
{
	return table->previous[column] += (uint64_t)cursor_sleb(&table->column[column]);
}

/* A value that must be below `limit`; 0 if it is not. */
static uint32_t below(struct columns *table, uint64_t value, uint64_t limit)
{
	table->senseless |= value >= limit;
	return value < limit ? (uint32_t)value : 0;
}

static uint32_t translate(struct columns *table, const struct id_map *map, uint64_t stored)
{
	const struct id_entry *entry = id_map_find(map, stored);

	table->senseless |= !entry;
	return entry ? (uint32_t)entry->number : 0;
}

static bool readable(const struct columns *table)
{
	bool failed = false;

	for (int i = 0; i < PAYLOAD_COLUMNS; i++)
		failed |= table->column[i].failed;
	return !failed;
}

static bool sound(const struct columns *table)
{
	return !table->senseless && readable(table);
}

static void decode_image(struct decoder *decoder, struct columns *table)
{
	uint64_t stored = get(table, IMAGE_ID);
	enum image_kind kind = below(table, get(table, IMAGE_KIND), IMAGE_KIND_COUNT);
	struct binary_id id = { .is_content_hash = get(table, IMAGE_BINARY_ID) };

	id.size = below(table, get(table, IMAGE_BINARY_ID), sizeof(id.bytes) + 1);

	const uint8_t *bytes = cursor_bytes(&table->column[IMAGE_BINARY_ID], id.size);
	const char *path = cursor_string(&table->column[IMAGE_PATH]);

	if (!sound(table))
		return;
	if (bytes)
		memcpy(id.bytes, bytes, id.size);
	id_map_put(&decoder->images, stored)->number =
		profile_image(decoder->profile, kind, path, &id);
}

static uint32_t get_labels(struct decoder *decoder, struct columns *table, int column)
{
	uint32_t labels = NO_LABELS;

	for (uint32_t left = below(table, get(table, column), LABEL_LIMIT + 1); left; left--) {
		const char *key = cursor_string(&table->column[column]);
		const char *value = cursor_string(&table->column[column]);

		if (readable(table))
			labels = profile_label(decoder->profile, labels, key, value);
	}
	return labels;
}

static uint32_t get_run(const struct decoder *decoder, struct columns *table, int column)
{
	size_t runs = decoder->profile->description.runs.count - decoder->first_run;

	return decoder->first_run + below(table, get_difference(table, column), runs);
}

static void decode_context(struct decoder *decoder, struct columns *table)
{
	uint64_t stored = get_difference(table, CONTEXT_ID);
	uint32_t event = below(table, get(table, CONTEXT_SOURCE), decoder->events->count);
	struct context context = { .run = get_run(decoder, table, CONTEXT_RUN) };

	context.application = translate(table, &decoder->images, get(table, CONTEXT_SOURCE));
	context.quality = below(table, get(table, CONTEXT_SOURCE), STACK_TRUNCATED + 1);
	context.pid = (uint32_t)get(table, CONTEXT_TASK) - 1;
	context.tid = (uint32_t)get(table, CONTEXT_TASK) - 1;
	context.cpu = (uint32_t)get(table, CONTEXT_TASK) - 1;
	context.thread_name = cursor_string(&table->column[CONTEXT_THREAD_NAME]);
	if (table->column[CONTEXT_LABELS].left)
		context.labels = get_labels(decoder, table, CONTEXT_LABELS);
	if (!sound(table))
		return;
	context.event = decoder->events->items[event];
	id_map_put(&decoder->contexts, stored)->number =
		profile_context(decoder->profile, &context);
}

static void decode_function(struct decoder *decoder, struct columns *table)
{
	uint32_t image = translate(table, &decoder->images, get(table, FUNCTION_IMAGE));
	struct function function = {
		.file_offset = get_difference(table, FUNCTION_START),
		.size = get(table, FUNCTION_SIZE),
		.name = cursor_string(&table->column[FUNCTION_NAME]),
	};

	function.vaddr = function.file_offset + get_difference(table, FUNCTION_BIAS);
	if (!*function.name)
		function.name = NULL;
	if (sound(table))
		profile_add_function(decoder->profile, image, &function);
}

/* NO_INDEX if that part of the stack table was lost. */
static uint32_t translate_stack(const struct decoder *decoder, uint64_t stored)
{
	if (stored == STACK_ROOT)
		return STACK_ROOT;
	return stored <= decoder->stacks.count ? decoder->stacks.items[stored - 1] : NO_INDEX;
}

/* A stack that is too deep counts as lost. */
static bool add_stack(struct decoder *decoder, size_t stored_caller, uint32_t frame)
{
	unsigned caller_depth = stored_caller ? decoder->depths.items[stored_caller - 1] : 0;
	bool fits = caller_depth < STACK_DEPTH_LIMIT;

	vector_push(&decoder->depths, caller_depth + fits);
	vector_push(&decoder->stacks,
		    fits ? profile_stack(decoder->profile, translate_stack(decoder, stored_caller),
					 frame)
			 : NO_INDEX);
	return fits;
}

static void decode_stacks(struct decoder *decoder, struct columns *table)
{
	scoped(index_list) frames = { 0 };
	bool too_deep = false;

	table->senseless |= get(table, STACK_FIRST_ID) != decoder->stacks.count + 1;
	while (table->column[STACK_FRAME_IMAGE].left && sound(table)) {
		uint32_t image = translate(table, &decoder->images, get(table, STACK_FRAME_IMAGE));
		uint64_t file_offset = get_difference(table, STACK_FRAME_OFFSET);

		if (sound(table))
			vector_push(&frames, profile_frame(decoder->profile, image, file_offset));
	}
	while (table->column[STACK_CALLER].left && sound(table)) {
		size_t stored = decoder->stacks.count + 1;
		uint32_t distance = below(table, get(table, STACK_CALLER) - 1, stored) + 1;
		uint32_t frame = below(table, get(table, STACK_FRAME), frames.count);

		if (frames.count && sound(table))
			too_deep |= !add_stack(decoder, stored - distance, frames.items[frame]);
	}
	table->senseless |= too_deep;
}

/* Slices merge as a run grows, so early counts were written with shorter ones. */
static uint64_t final_slice(const struct profile *profile, uint32_t context, uint64_t packed)
{
	uint32_t run = profile->contexts.items[context].run;
	uint64_t length = slice_length_ms(profile->description.runs.items[run].duration_ns);
	uint64_t start_ms = (packed >> 6) << (packed & 63);

	return MIN(start_ms / length, SLICE_LIMIT - 1) * length;
}

static void decode_count(struct decoder *decoder, struct columns *table)
{
	struct profile *profile = decoder->profile;
	uint32_t image = translate(table, &decoder->images, get(table, COUNT_IMAGE));
	uint64_t file_offset = get_difference(table, COUNT_OFFSET);
	uint64_t callers = get_difference(table, COUNT_CALLERS);
	uint64_t slice = get(table, COUNT_SLICE);
	struct count count = {
		.context =
			translate(table, &decoder->contexts, get_difference(table, COUNT_CONTEXT)),
		.callers = decoder->want_stacks ? translate_stack(decoder, callers) : STACK_ROOT,
		.samples = get(table, COUNT_SAMPLES),
	};

	count.weight =
		count.samples * get_difference(table, COUNT_PERIOD) + get(table, COUNT_REMAINDER);
	if (!sound(table))
		return;
	if (count.callers == NO_INDEX) {
		struct context cut = profile->contexts.items[count.context];

		profile->has_lost_stacks = true;
		cut.quality = STACK_TRUNCATED;
		count.context = profile_context(profile, &cut);
		count.callers = STACK_ROOT;
	}
	count.frame = profile_frame(profile, image, file_offset);
	if (decoder->want_slices)
		count.slice_start_ms = final_slice(profile, count.context, slice);
	profile_count(profile, &count);
}

static void decode_line(struct decoder *decoder, struct columns *table)
{
	struct stored_line line = {
		.image = translate(table, &decoder->images, get(table, LINE_IMAGE)),
		.line = (uint32_t)get_difference(table, LINE_NUMBER),
		.file_offset = get_difference(table, LINE_START),
		.size = get(table, LINE_SIZE),
		.file = cursor_string(&table->column[LINE_FILE]),
	};

	if (sound(table))
		profile_add_line(decoder->profile, &line);
}

static void decode_task(struct decoder *decoder, struct columns *table)
{
	size_t recordings =
		decoder->profile->description.recordings.count - decoder->first_recording;
	uint64_t stored = get_difference(table, TASK_ID);
	struct task_info task = {
		.recording = decoder->first_recording +
			     below(table, get(table, TASK_RECORDING), recordings),
		.pid = (uint32_t)get_difference(table, TASK_PID),
		.name = cursor_string(&table->column[TASK_NAME]),
		.command = cursor_string(&table->column[TASK_COMMAND]),
		.fork_number = (uint32_t)get_difference(table, TASK_FORK),
	};

	task.tid = task.pid + (uint32_t)get(table, TASK_RELATIVES);
	task.parent_pid = (uint32_t)get(table, TASK_RELATIVES) - 1;
	if (sound(table))
		id_map_put(&decoder->tasks, stored)->number = profile_task(decoder->profile, &task);
}

static void decode_task_time(struct decoder *decoder, struct columns *table)
{
	struct task_time time = {
		.task = translate(table, &decoder->tasks, get_difference(table, TIME_TASK)),
		.samples = get(table, TIME_SAMPLES),
	};
	uint32_t event = below(table, get(table, TIME_SOURCE), decoder->events->count);
	uint32_t shift = below(table, get(table, TIME_LENGTH), 64);

	time.run = get_run(decoder, table, TIME_RUN);
	time.labels = get_labels(decoder, table, TIME_SOURCE);
	time.length_ns = get(table, TIME_LENGTH) << shift;
	time.start_ns = get_difference(table, TIME_START) << shift;
	time.weight =
		time.samples * get_difference(table, TIME_PERIOD) + get(table, TIME_REMAINDER);
	if (!sound(table))
		return;
	time.event = decoder->events->items[event];
	vector_push(&decoder->profile->task_times, time);
}

bool decoder_take(struct decoder *decoder, const struct chunk *chunk)
{
	static void (*const decode_next[])(struct decoder *, struct columns *) = {
		[CHUNK_IMAGES] = decode_image,	     [CHUNK_CONTEXTS] = decode_context,
		[CHUNK_FUNCTIONS] = decode_function, [CHUNK_STACKS] = decode_stacks,
		[CHUNK_COUNTS] = decode_count,	     [CHUNK_LINES] = decode_line,
		[CHUNK_TASKS] = decode_task,	     [CHUNK_TASK_TIMES] = decode_task_time,
	};

	if (chunk->type >= ARRAY_SIZE(decode_next) || !decode_next[chunk->type] ||
	    (chunk->type == CHUNK_STACKS && !decoder->want_stacks))
		return true;

	struct cursor payload = chunk_unpack(&decoder->unpacker, chunk);
	struct columns table = { 0 };
	bool whole = true;

	for (int i = 0; i < PAYLOAD_COLUMNS; i++)
		table.column[i] = cursor_part(&payload, cursor_uleb(&payload));
	while (table.column[0].left && readable(&table)) {
		table.senseless = false;
		decode_next[chunk->type](decoder, &table);
		whole &= !table.senseless;
	}
	return whole && readable(&table);
}

void decoder_clear(struct decoder *decoder)
{
	id_map_clear(&decoder->images);
	id_map_clear(&decoder->contexts);
	id_map_clear(&decoder->tasks);
	index_list_clear(&decoder->stacks);
	vector_clear(&decoder->depths);
	chunk_unpacker_clear(&decoder->unpacker);
}
