/* Fills in the skeleton of page/. The data goes in as base64, so no name ever meets the parser of
 * HTML; page/load.js reads it back. */
#include "xperf/present/web/html.h"

#include <string.h>

#include "xperf/base/gzip.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"
#include "xperf/present/text/info_text.h"
#include "xperf/present/text/source_line.h"

#include "page.inc"

#define LONGEST_LINE_BYTES 500

static void print_base64(FILE *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t length = MIN(size - at, 3U);
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < length ? bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			putc(i <= length ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

static void print_packed(FILE *out, const void *bytes, size_t size)
{
	scoped(buffer) packed = { 0 };

	gzip_put(&packed, bytes, size);
	print_base64(out, packed.bytes, packed.size);
}

/* Direction overrides would mislead on a page as they do in a terminal. */
static void add_name(struct json_object *parent, const char *key, const char *name)
{
	autofree char *printable = text_printable(name);

	json_add_text(parent, key, printable);
}

static void add_index(struct json_object *parent, const char *key, uint32_t index)
{
	json_add_i64(parent, key, index == NO_INDEX ? -1 : (int64_t)index);
}

static void add_trust(struct json_object *side, const struct session_info *info)
{
	const struct summary *summary = info->summary;
	const struct description *description = info->description;
	autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		die_out_of_memory();
	render_info_text(stream, info);
	if (fclose(stream))
		die_out_of_memory();
	json_add_text(side, "info", text);
	add_name(side, "command",
		 description->recordings.count ? description->recordings.items->command : "");
	json_add_u64(side, "samples", summary->samples);
	json_add_real(side, "namedPercent", summary->named_percent, 3);
	json_add_real(side, "lostPercent", summary->lost_percent, 3);
	json_add_real(side, "inferredPercent", summary->stack_percent[STACK_INFERRED], 3);
	json_add_real(side, "truncatedPercent", summary->stack_percent[STACK_TRUNCATED], 3);
	json_add_real(side, "cpuSeconds", summary->cpu_seconds, 6);
	json_add_real(side, "coveredSeconds", summary->covered_seconds, 6);
}

static void add_contexts(struct json_object *side, const struct cube *cube)
{
	struct json_object *events = json_add_array(side, "events");
	struct json_object *states = json_add_array(side, "states");
	struct json_object *threads = json_add_array(side, "threads");

	vector_for_each(event, &cube->index.events) {
		struct json_object *entry = json_add_object(events, NULL);

		add_name(entry, "label", event->label);
		json_add_bool(entry, "isClock", event_is_time(event->event));
		json_add_bool(entry, "isWall", event->event->kind == EVENT_WALL_TIMER);
		json_add_u64(entry, "runs", event->runs);
	}
	vector_for_each(state, &cube->states)
		add_name(states, NULL, *state);
	vector_for_each(thread, &cube->threads) {
		struct json_object *entry = json_add_object(threads, NULL);

		add_name(entry, "name", thread->text);
		add_index(entry, "tid", thread->id);
		json_add_u64(entry, "recording", thread->recording);
	}
	json_add_real(side, "durationMs", (double)cube->duration_ns / NS_PER_MS, 3);
	json_add_u64(side, "sliceMs", cube->slice_ms);
	json_add_u64(side, "stepNs", cube->step_ns);
	json_add_u64(side, "stepCount", cube->step_count);
	json_add_bool(side, "hasStacks", cube->has_stacks);
	json_add_bool(side, "isPartial", cube->index.query->summary->partial);
}

#define FACT_DECIMALS 9

static void add_ratio(struct json_object *entry, const struct ratio *ratio)
{
	const struct metric *metric = ratio->metric;
	struct json_object *inputs = json_add_array(entry, "inputs");
	struct json_object *terms = json_add_array(entry, "terms");

	add_name(entry, "name", metric->definition.name);
	add_name(entry, "unit", metric->definition.unit);
	json_add_text(entry, "formula", metric->definition.formula);
	json_add_real(entry, "widestMargin", RATIO_WIDEST_MARGIN, FACT_DECIMALS);
	json_add_real(entry, "toleratedShare", RATIO_TOLERATED_SHARE, FACT_DECIMALS);
	json_add_real(entry, "leastTolerance", ratio->least_tolerance, FACT_DECIMALS);
	for (size_t i = 0; i < formula_input_count(metric->formula); i++)
		json_add_text(inputs, NULL, formula_input(metric->formula, i));
	vector_for_each(term, &ratio->terms) {
		struct json_object *object = json_add_object(terms, NULL);

		json_add_u64(object, "input", term->input);
		json_add_u64(object, "event", term->column);
		json_add_real(object, "scale", term->scale, FACT_DECIMALS);
		json_add_real(object, "period", term->period, FACT_DECIMALS);
		json_add_real(object, "missed", term->missed, FACT_DECIMALS);
	}
}

static void add_lanes(struct json_object *side, const char *key, const struct cube_lanes *set)
{
	struct json_object *lanes = json_add_array(side, key);

	vector_for_each(lane, &set->lanes) {
		struct json_object *entry = json_add_object(lanes, NULL);

		add_name(entry, "name", lane->name);
		add_name(entry, "command", lane->command);
		add_index(entry, "pid", lane->pid);
		add_index(entry, "tid", lane->tid);
		json_add_u64(entry, "members", lane->members);
		json_add_bool(entry, "hasUncounted", lane->has_uncounted);
	}
}

static void add_code(struct json_object *side, const struct cube *cube)
{
	static const char *const kinds[] = { [SYMBOL_FUNCTION] = "function",
					     [SYMBOL_REMAINDER] = "function",
					     [SYMBOL_INLINED] = "inlined",
					     [SYMBOL_APPLICATION] = "application",
					     [SYMBOL_MARKER] = "marker" };
	struct json_object *images = json_add_array(side, "images");
	struct json_object *functions = json_add_array(side, "functions");

	vector_for_each(image, &cube->index.images) {
		struct json_object *entry = json_add_object(images, NULL);

		add_name(entry, "name", image->name);
		add_name(entry, "path", image->path);
		json_add_bool(entry, "isKernel", image->is_kernel);
	}
	vector_for_each(function, &cube->index.functions) {
		struct json_object *entry = json_add_object(functions, NULL);

		add_name(entry, "name", function->name);
		add_index(entry, "image", function->image);
		json_add_text(entry, "kind", kinds[function->kind]);
	}
}

static void add_source_text(struct json_object *row, const char *text)
{
	size_t length = strnlen(text, LONGEST_LINE_BYTES);
	scoped(buffer) line = { 0 };

	while (length && (text[length] & 0xc0) == 0x80)
		length--;

	autofree char *start = xstrndup(text, length);

	line_source(&line, start, TABS_EXPANDED);
	if (text[length])
		buffer_printf(&line, "...");
	json_add_text(row, "text", buffer_text(&line));
}

static void add_sources(struct json_object *side, const struct cube *cube)
{
	struct json_object *files = json_add_array(side, "files");
	struct json_object *lines = json_add_array(side, "lines");

	vector_for_each(file, &cube->files) {
		struct json_object *entry = json_add_object(files, NULL);
		struct json_object *excerpt = json_add_array(entry, "excerpt");

		add_name(entry, "path", file->path);
		vector_for_each(line, &file->excerpt) {
			struct json_object *row = json_add_object(excerpt, NULL);

			json_add_u64(row, "number", line->number);
			add_source_text(row, line->text);
		}
	}
	vector_for_each(line, &cube->lines) {
		struct json_object *entry = json_add_object(lines, NULL);

		json_add_u64(entry, "file", line->file);
		json_add_u64(entry, "number", line->number);
	}
}

#define put_column(numbers, item, vector, value)           \
	do {                                               \
		vector_for_each(item, vector)              \
			buffer_put_uleb(numbers, (value)); \
	} while (0)

/* Column by column, which compresses best. Adding one turns NO_INDEX into 0. */
static void put_numbers(struct buffer *numbers, const struct cube *cube)
{
	buffer_put_uleb(numbers, cube->nodes.count);
	put_column(numbers, node, &cube->nodes,
		   (uint32_t)(node - cube->nodes.items) - node->parent);
	put_column(numbers, node, &cube->nodes, node->function);
	buffer_put_uleb(numbers, cube->cells.count);
	put_column(numbers, cell, &cube->cells,
		   cell->node - (cell > cube->cells.items ? cell[-1].node : 0));
	put_column(numbers, cell, &cube->cells, cell->event);
	put_column(numbers, cell, &cube->cells, cell->thread);
	put_column(numbers, cell, &cube->cells, cell->state + 1);
	put_column(numbers, cell, &cube->cells, cell->slice);
	put_column(numbers, cell, &cube->cells, cell->line + 1);
	put_column(numbers, cell, &cube->cells, cell->samples);
	put_column(numbers, cell, &cube->cells, cell->weight);
}

static void put_stretches(struct buffer *numbers, const struct cube_lanes *set)
{
	buffer_put_uleb(numbers, set->stretches.count);
	put_column(numbers, stretch, &set->stretches, stretch->lane);
	put_column(numbers, stretch, &set->stretches, stretch->event);
	put_column(numbers, stretch, &set->stretches, stretch->state + 1);
	put_column(numbers, stretch, &set->stretches, stretch->first_step);
	put_column(numbers, stretch, &set->stretches, stretch->steps);
	put_column(numbers, stretch, &set->stretches, stretch->weight);
}

static void add_side(struct json_object *sides, struct buffer *numbers,
		     const struct html_side *side)
{
	struct json_object *entry = json_add_object(sides, NULL);
	struct json_object *ratios = json_add_array(entry, "ratios");

	vector_for_each(ratio, &side->cube->ratios.list)
		add_ratio(json_add_object(ratios, NULL), ratio);
	add_trust(entry, &side->info);
	add_contexts(entry, side->cube);
	add_code(entry, side->cube);
	add_sources(entry, side->cube);
	add_lanes(entry, "threadLanes", &side->cube->by_thread);
	add_lanes(entry, "processLanes", &side->cube->by_process);
	put_numbers(numbers, side->cube);
	put_stretches(numbers, &side->cube->by_thread);
	put_stretches(numbers, &side->cube->by_process);
}

static void print_slot(FILE *out, const char *slot, const char *facts, const struct buffer *numbers)
{
	if (text_starts_with(slot, "{{style}}"))
		fputs(page_style, out);
	else if (text_starts_with(slot, "{{script}}"))
		fputs(page_script, out);
	else if (text_starts_with(slot, "{{guard}}"))
		fputs(page_guard, out);
	else if (text_starts_with(slot, "{{guard-hash}}"))
		print_base64(out, page_guard_hash, sizeof(page_guard_hash));
	else if (text_starts_with(slot, "{{style-hash}}"))
		print_base64(out, page_style_hash, sizeof(page_style_hash));
	else if (text_starts_with(slot, "{{script-hash}}"))
		print_base64(out, page_script_hash, sizeof(page_script_hash));
	else if (text_starts_with(slot, "{{facts}}"))
		print_packed(out, facts, strlen(facts));
	else
		print_packed(out, numbers->bytes, numbers->size);
}

void render_html(FILE *out, const struct html_side *profile, const struct html_side *baseline,
		 const struct string_list *notes)
{
	owned(json_object) facts = json_new();
	scoped(buffer) numbers = { 0 };
	struct json_object *sides = json_add_array(facts, "sides");
	struct json_object *remarks = json_add_array(facts, "notes");

	add_side(sides, &numbers, profile);
	if (baseline)
		add_side(sides, &numbers, baseline);
	vector_for_each(note, notes)
		add_name(remarks, NULL, *note);

	const char *text = json_text(facts, false);
	const char *rest = page_skeleton;

	for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
		fwrite(rest, 1, slot - rest, out);
		print_slot(out, slot, text, &numbers);
	}
	fputs(rest, out);
}
