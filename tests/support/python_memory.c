#include "support/python_memory.h"

#define INTERPRETER 1024

void made_python_put(struct made_python *made, uint64_t address, uint64_t word)
{
	memcpy(made->bytes + address, &word, sizeof(word));
}

static uint64_t allocate(struct made_python *made)
{
	made->size += 256;
	return made->size - 256;
}

void made_python_begin(struct made_python *made, unsigned minor_version)
{
	const struct python_layout *layout = python_layout_find(3, minor_version);

	*made = (struct made_python){ .layout = layout, .size = INTERPRETER + layout->threads + 8 };
	made->thread = allocate(made);
	made->cframe = allocate(made);
	made_python_put(made, layout->interpreters, INTERPRETER);
	made_python_put(made, INTERPRETER + layout->threads, made->thread);
	made_python_put(made, made->thread + layout->thread_id, MADE_THREAD_ID);
	if (layout->cframe_previous)
		made_python_put(made, made->thread + layout->thread_frame, made->cframe);
}

static uint64_t add_object(struct made_python *made, size_t data, const char *text)
{
	uint64_t object = allocate(made);

	made_python_put(made, object + PYTHON_OBJECT_LENGTH, strlen(text));
	made->bytes[object + PYTHON_STRING_STATE] =
		1 << PYTHON_WIDTH_SHIFT | PYTHON_IS_COMPACT | PYTHON_IS_ASCII;
	memcpy(made->bytes + object + data, text, strlen(text));
	return object;
}

static void add_code(struct made_python *made, const char *name)
{
	const struct python_layout *layout = made->layout;
	/* One instruction with no line, two a line further on, and eight after two more lines. */
	const char *lines = "\xf8\xd9\x01\x02\xef\x04";

	made->code = allocate(made);
	made->name = add_object(made, layout->ascii_data, name);
	made_python_put(made, made->code + PYTHON_OBJECT_LENGTH, 11);
	made_python_put(made, made->code + layout->code_first_line, MADE_FIRST_LINE);
	made_python_put(made, made->code + layout->code_name, made->name);
	made_python_put(made, made->code + layout->code_file,
			add_object(made, layout->ascii_data, "/made.py"));
	made_python_put(made, made->code + layout->code_lines,
			add_object(made, PYTHON_BYTES_DATA, lines));
}

static void push_frame(struct made_python *made)
{
	uint64_t frame = allocate(made);

	made_python_put(made, frame + made->layout->frame_previous, made->frame);
	made->frame = frame;
}

static void enter_evaluator(struct made_python *made)
{
	const struct python_layout *layout = made->layout;

	if (layout->frame_is_entry) {
		made->anchor = allocate(made);
		made_python_put(made, made->anchor + layout->cframe_previous, made->cframe);
		made_python_put(made, made->thread + layout->thread_frame, made->anchor);
		made->cframe = made->anchor;
	} else {
		push_frame(made);
		made->bytes[made->frame + layout->frame_owner] = PYTHON_OWNED_BY_EVALUATOR;
		made->anchor = made->frame;
	}
}

void made_python_call(struct made_python *made, const char *name, bool is_from_c)
{
	const struct python_layout *layout = made->layout;

	add_code(made, name);
	if (is_from_c)
		enter_evaluator(made);
	push_frame(made);
	if (layout->frame_is_entry)
		made->bytes[made->frame + layout->frame_is_entry] = is_from_c;
	made_python_put(made, made->frame + layout->frame_code, made->code);
	made_python_put(made, made->frame + layout->frame_instruction,
			made->code + layout->code_instructions + 6);
	made_python_put(made,
			layout->cframe_previous ? made->cframe + layout->cframe_frame
						: made->thread + layout->thread_frame,
			made->frame);
}

bool made_python_read(void *context, const struct memory_piece *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cursor memory = *(const struct cursor *)context;

		if (pieces[i].address > memory.left ||
		    pieces[i].size > memory.left - pieces[i].address)
			return false;
		memcpy(pieces[i].to, memory.next + pieces[i].address, pieces[i].size);
	}
	return true;
}
