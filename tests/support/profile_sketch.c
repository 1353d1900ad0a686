#include "profile_sketch.h"

#include "test.h"
#include "xperf/analyze/metrics/ratios.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/owner_table.h"
#include "xperf/oprofile/xml.h"
#include "xperf/present/export/folded.h"
#include "xperf/present/export/json.h"
#include "xperf/present/export/tsv.h"
#include "xperf/present/text/text.h"

enum output {
	OUTPUT_TEXT,
	OUTPUT_ROWS,
	OUTPUT_TSV,
	OUTPUT_JSON,
	OUTPUT_XML,
	OUTPUT_FOLDED
};

struct sketch sketch_begin(void)
{
	struct sketch sketch = {
		.profile = profile_new(),
		.context = { .pid = NO_INDEX, .tid = NO_INDEX, .cpu = NO_INDEX },
		.application = "/bin/app",
	};
	struct recording recording = { .command = "app",
				       .cpu_name = "Test CPU",
				       .cpu_khz = 2445410,
				       .launched = true,
				       .finished = true };

	description_add_recording(&sketch.profile->description, &recording);
	sketch_run(&sketch);
	return sketch;
}

void sketch_clear(struct sketch *sketch)
{
	analysis_free(sketch->analysis);
	profile_free(sketch->profile);
	string_pool_clear(&sketch->functions);
	selection_clear(&sketch->selection);
	string_list_clear(&sketch->metrics);
	string_list_clear(&sketch->notes);
	buffer_clear(&sketch->output);
}

struct run *sketch_run(struct sketch *sketch)
{
	struct description *description = &sketch->profile->description;

	sketch->context.run = description_add_run(description, &(struct run){ .tasks = 1 });
	return vector_last(&description->runs);
}

struct tally *sketch_event(struct sketch *sketch, struct profile_event event)
{
	struct description *description = &sketch->profile->description;
	struct run *run = vector_last(&description->runs);

	sketch->context.event = description_add_event(description, &event);
	sketch->period = event.period;
	return vector_push(&run->tallies, (struct tally){ .event = sketch->context.event });
}

static uint32_t add_image(struct sketch *sketch, const char *path)
{
	struct binary_id id = { .bytes = { sketch->build }, .size = 1 };
	enum image_kind kind = IMAGE_FILE;

	if (strcmp(path, "kallsyms") == 0)
		kind = IMAGE_KERNEL;
	else if (strcmp(path, "[unknown]") == 0)
		kind = IMAGE_UNKNOWN;
	else if (strcmp(path, "[waiting]") == 0 || strcmp(path, "[no stack]") == 0)
		kind = IMAGE_MARKS;
	else if (strcmp(path, "[python]") == 0 || strcmp(path, "[java]") == 0)
		kind = IMAGE_INTERPRETED;
	else if (*path == '[')
		kind = IMAGE_GENERATED;
	return profile_image(sketch->profile, kind, path, &id);
}

static uint32_t add_frame(struct sketch *sketch, char *text)
{
	char *rest = text;
	const char *path = strchr(text, '!') ? strsep(&rest, "!") : sketch->application;
	uint32_t image = add_image(sketch, path);
	char *name = strsep(&rest, "+");
	uint64_t within = rest ? strtoul(rest, NULL, 0) : 0;

	if (strcmp(name, "?") == 0)
		return profile_frame(sketch->profile, image, within);

	uint64_t vaddr = 0x1000 + 0x100 * (uint64_t)string_pool_number(&sketch->functions, name);
	struct function function = { .file_offset = vaddr - 0x800,
				     .size = 0x100,
				     .vaddr = vaddr,
				     .name = *name == '@' ? NULL : strsep(&name, "#") };

	profile_add_function(sketch->profile, image, &function);
	return profile_frame(sketch->profile, image, function.file_offset + within);
}

void sketch_samples(struct sketch *sketch, const char *stack, uint64_t samples)
{
	struct count count = { .samples = samples,
			       .weight = samples * sketch->period,
			       .slice_start_ms = sketch->time_ms };
	scoped(string_list) frames = { 0 };

	text_split(stack, ';', &frames);
	for (size_t i = 0; i < frames.count; i++) {
		if (i)
			count.callers = profile_stack(sketch->profile, count.callers, count.frame);
		count.frame = add_frame(sketch, frames.items[i]);
	}
	sketch->context.application = add_image(sketch, sketch->application);
	count.context = profile_context(sketch->profile, &sketch->context);
	profile_count(sketch->profile, &count);
}

void sketch_arc(struct sketch *sketch, const char *caller, const char *callee, uint64_t samples)
{
	autofree char *from = xstrdup(caller);
	autofree char *to = xstrdup(callee);
	struct arc arc = { .samples = samples, .weight = samples * sketch->period };

	arc.caller = add_frame(sketch, from);
	arc.callee = add_frame(sketch, to);
	sketch->context.application = add_image(sketch, sketch->application);
	arc.context = profile_context(sketch->profile, &sketch->context);
	profile_arc(sketch->profile, &arc);
	vector_last(&sketch->profile->description.recordings)->stack_mode = STACKS_ARCS;
}

void sketch_select(struct sketch *sketch, const char *words)
{
	scoped(string_list) list = { 0 };

	selection_clear(&sketch->selection);
	text_split(words, ' ', &list);
	vector_for_each(word, &list)
		if (**word)
			assert_ok(selection_add_word(&sketch->selection, *word));
}

struct analysis *sketch_analysis(struct sketch *sketch)
{
	return analysis_new(sketch->profile, &(struct file_search){ 0 }, &sketch->notes);
}

static struct error *render(struct sketch *sketch, struct query_options *options, enum output kind,
			    FILE *out)
{
	owned(analysis) own = sketch_analysis(sketch);
	struct analysis *analysis = sketch->analysis ?: own;
	scoped(stack_listing) listing = { 0 };
	scoped(ratios) ratios = { 0 };
	scoped(table) table = { 0 };
	struct report report = { .table = &table,
				 .with_header = kind != OUTPUT_ROWS,
				 .sessions = &(struct string_list){ 0 },
				 .notes = &sketch->notes };

	if (kind == OUTPUT_FOLDED) {
		TRY(query_stacks(analysis, &sketch->selection, options, &listing));
		render_folded(out, &listing);
		return NULL;
	}
	if (kind == OUTPUT_TSV || kind == OUTPUT_JSON) {
		options->merge |=
			MERGE_CPUS | (options->by && options->by->is_task ? 0 : MERGE_PROCESSES);
		options->global_percent = true;
	}
	TRY((kind == OUTPUT_XML ? query_owner_table : query_table)(analysis, &sketch->selection,
								   options, &table));
	if (kind != OUTPUT_XML)
		TRY(ratios_add_to_table(&table, &sketch->metrics, &ratios));
	if (kind == OUTPUT_TSV)
		render_tsv(out, &report);
	else if (kind == OUTPUT_JSON)
		render_json(out, &report);
	else if (kind == OUTPUT_XML)
		render_xml(out, &table, &(struct xml_heading){ .title = "test" });
	else
		render_text(out, &report);
	return NULL;
}

static const char *capture(struct sketch *sketch, struct query_options options, enum output kind)
{
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	string_list_clear(&sketch->notes);
	options.demangle = DEMANGLE_NORMAL;

	owned(error) err = render(sketch, &options, kind, out);
	autofree char *line = err ? error_line(err) : NULL;

	fclose(out);
	sketch->output.size = 0;
	buffer_printf(&sketch->output, "%s%s", err ? "error: " : "", err ? line : text);
	return buffer_text(&sketch->output);
}

const char *sketch_text(struct sketch *sketch, struct query_options options)
{
	return capture(sketch, options, OUTPUT_TEXT);
}

const char *sketch_rows(struct sketch *sketch, struct query_options options)
{
	return capture(sketch, options, OUTPUT_ROWS);
}

const char *sketch_tsv(struct sketch *sketch, struct query_options options)
{
	return capture(sketch, options, OUTPUT_TSV);
}

const char *sketch_json(struct sketch *sketch, struct query_options options)
{
	return capture(sketch, options, OUTPUT_JSON);
}

const char *sketch_xml(struct sketch *sketch, struct query_options options)
{
	options.full_paths = true;
	return capture(sketch, options, OUTPUT_XML);
}

const char *sketch_folded(struct sketch *sketch)
{
	return capture(sketch, (struct query_options){ 0 }, OUTPUT_FOLDED);
}

const char *sketch_notes(struct sketch *sketch)
{
	sketch->output.size = 0;
	vector_for_each(note, &sketch->notes)
		buffer_printf(&sketch->output, "%s\n", *note);
	return buffer_text(&sketch->output);
}
