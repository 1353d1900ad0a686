#include "python_notes.h"

#include <string.h>

#include "xperf/base/phrases.h"
#include "xperf/profile/model/python.h"

/* Percentages. The first moments of every process are unread, so a few samples are no news. */
#define NOTABLE_UNREAD 10
#define FEWEST_UNREAD 20
#define MOSTLY 50

enum {
	HAS_PYTHON = 1,
	HAS_UNREAD = 2
};

static uint8_t kind_of(const struct profile *profile, uint32_t image, uint32_t frame)
{
	const struct frame *place = &profile->frames.items[frame];

	if (place->image != image)
		return 0;
	return place->file_offset ? HAS_PYTHON : HAS_PYTHON | HAS_UNREAD;
}

/* By weight, since the unread samples at a program's start are taken at a higher rate. */
static void note_unread(const struct profile *profile, uint32_t image, struct string_list *notes)
{
	autofree uint8_t *of_stack = xcalloc(profile->stacks.count + 1, 1);
	uint64_t weight = 0;
	uint64_t unread_weight = 0;
	uint64_t unread_samples = 0;

	for (size_t i = STACK_ROOT + 1; i < profile->stacks.count; i++)
		of_stack[i] = of_stack[profile->stacks.items[i].caller] |
			      kind_of(profile, image, profile->stacks.items[i].frame);
	vector_for_each(count, &profile->counts) {
		uint8_t kind = of_stack[count->callers] | kind_of(profile, image, count->frame);

		/* Weights of different events cannot be added. */
		if (profile->contexts.items[count->context].event != 0)
			continue;
		weight += kind ? count->weight : 0;
		unread_weight += kind & HAS_UNREAD ? count->weight : 0;
		unread_samples += kind & HAS_UNREAD ? count->samples : 0;
	}
	if (unread_samples < FEWEST_UNREAD || percent_of(unread_weight, weight) < NOTABLE_UNREAD)
		return;
	note_add(notes,
		 "%s of Python's share is shown as " UNREAD_PYTHON
		 ", so any function's may be too low by up to that much: the program was just "
		 "starting, or ran on before its frames were read, or its memory was withheld; "
		 "record for longer, on idle CPUs, as root, or with --sampler=ptrace",
		 phrase_share(unread_weight, weight).text);
}

static bool has_evaluator(const struct image *image)
{
	if (!strstr(image->path, "python"))
		return false;
	vector_for_each(function, &image->functions)
		if (function->name && strcmp(function->name, "_PyEval_EvalFrameDefault") == 0)
			return true;
	return false;
}

static void hint_at_stacks(const struct profile *profile, uint32_t image, struct string_list *notes)
{
	uint64_t total = 0;
	uint64_t inside = 0;

	vector_for_each(count, &profile->counts) {
		total += count->samples;
		if (profile->frames.items[count->frame].image == image &&
		    profile->contexts.items[count->context].quality == STACK_FLAT)
			inside += count->samples;
	}
	if (percent_of(inside, total) > MOSTLY)
		note_add(notes,
			 "most samples are in Python's interpreter; to see the program's own "
			 "functions, record with -g (CPython 3.11 to 3.14)");
}

void python_notes(struct profile *profile, struct string_list *notes)
{
	for (uint32_t i = 0; i < profile->images.count; i++) {
		const struct image *image = &profile->images.items[i];

		if (image->kind == IMAGE_INTERPRETED && strcmp(image->path, PYTHON_IMAGE) == 0)
			note_unread(profile, i, notes);
		else if (has_evaluator(image))
			hint_at_stacks(profile, i, notes);
	}
}
