/* Profile specifications, a word to a line, applied to a small profile. */
#include "fuzz/fuzz.h"
#include "fuzz/views.h"
#include "xperf/base/text.h"

void fuzz_seeds(void)
{
	fuzz_seed_text("viewevent:cycles,faults\ncount:1000\nunit-mask:0x0\n/bin/app");
	fuzz_seed_text("viewimage:*app\nlib-image:/lib/libc*\nimage-exclude:kallsyms,a\\,b");
	fuzz_seed_text("viewcpu:0,1\ntgid:7\ntid:7,8\nrank:0\nsession:current\narchive:a");
	fuzz_seed_text("view+main,work*\n-memcpy\n@0.5:2s\nsession-exclude:previous");
}

static struct sketch sketch_example(void)
{
	struct sketch sketch = sketch_begin();

	sketch.context.pid = sketch.context.tid = 7;
	sketch_event(&sketch, (struct profile_event){ .name = "cycles", .period = 1000 });
	sketch_samples(&sketch, "main;work;/lib/libc.so!memcpy+4;kallsyms!fault", 5);
	sketch.context.cpu = 1;
	sketch_event(&sketch, (struct profile_event){ .name = "faults", .period = 1 });
	sketch_samples(&sketch, "main;work;work", 3);
	return sketch;
}

/* The marks +, - and @ stand for the options that take symbols and times. */
static struct error *add_word(struct selection *selection, const char *word)
{
	if (*word == '@')
		return selection_set_time(selection, word + 1);
	if (*word != '+' && *word != '-')
		return selection_add_word(selection, word);
	selection_add_symbols(*word == '+' ? &selection->symbols : &selection->excluded_symbols,
			      word + 1);
	return NULL;
}

void fuzz_one(struct cursor input)
{
	uint32_t choice = cursor_u32(&input);
	autofree char *text = fuzz_text(input);
	scoped(string_list) words = { 0 };
	scoped(sketch) sketch = sketch_example();

	text_split(text, '\n', &words);
	vector_for_each(word, &words)
		fuzz_succeeds(add_word(&sketch.selection, *word));
	fuzz_views(&sketch, choice);
}
