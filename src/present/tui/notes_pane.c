/* What was recorded, the reasons to doubt it, and what a watched command has written. */
#include <inttypes.h>

#include "panes.h"
#include "xperf/present/text/source_line.h"

#define RECORDINGS_LISTED 8
#define HEADING '\1' /* begins a line; no printable text can */

static void add_section(struct area area, const char *title, const char *lead,
			const struct string_list *texts, struct string_list *lines)
{
	if (!texts->count)
		return;
	if (lines->count)
		string_list_add(lines, "%s", "");
	string_list_add(lines, "%c%s", HEADING, title);
	vector_for_each(text, texts)
		wrap_text(area, lead, *text, lines);
}

static void describe(struct browser *browser, struct string_list *facts)
{
	const struct summary *summary = analysis_summary(browser->results.analysis);
	const struct query *query = results_table(&browser->results, RESULT_FUNCTIONS)->table.query;
	const struct description *description = &query->profile->description;

	for (size_t i = 0; i < MIN(description->recordings.count, RECORDINGS_LISTED); i++) {
		const struct recording *recording = &description->recordings.items[i];

		note_add(facts, "%s", recording->command);
		note_add(facts, "on %s: %s, Linux %s", recording->hostname, recording->cpu_name,
			 recording->kernel_release);
	}
	vector_for_each(event, &summary->events)
		note_add(facts, "%s: %s samples, which stand for %s", event->label,
			 grouped_number(event->samples).text,
			 weight_phrase(event->event, event->weight).text);
}

static void list_lines(struct browser *browser, struct area area, struct string_list *lines)
{
	struct analysis *analysis = browser->results.analysis;
	scoped(string_list) facts = { 0 };
	scoped(string_list) output = { 0 };

	add_section(area, "Warnings", " - ", browser->input.warnings, lines);
	if (analysis) {
		describe(browser, &facts);
		add_section(area, "About what is shown", " - ", analysis_notes(analysis), lines);
		add_section(area, "The recording", " ", &facts, lines);
	}
	for (size_t i = 0; browser->input.live && i < browser->input.live->output.count; i++) {
		struct buffer line = { 0 };

		line_source(&line, browser->input.live->output.items[i], TABS_EXPANDED);
		vector_push(&output, buffer_take_text(&line));
	}
	add_section(area, "The command's last output", " ", &output, lines);
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	struct position *position = pane_position(browser);
	const char *search = browser->place.search;
	scoped(string_list) lines = { 0 };

	list_lines(browser, area_part(area, 0, 0, area.width - 1, 1), &lines);
	browser->page = area.height;
	browser->has_seen_notes = true;

	size_t last_top = lines.count - MIN(lines.count, (size_t)area.height);

	/* The search is left to this drawing, which alone knows where the lines break. */
	for (size_t i = 0; position->key && i < lines.count; i++) {
		size_t index = (position->index + i) % lines.count;

		if (name_matches(lines.items[index], search)) {
			position->index = index;
			break;
		}
	}
	position->key = 0;
	position->index = MIN(position->index, last_top);
	for (size_t i = position->index; i < lines.count; i++) {
		struct area row = area_row(area, (int)(i - position->index));

		if (*lines.items[i] == HEADING)
			draw_heading(row, lines.items[i] + 1);
		else
			draw_matching(row, 0, STYLE_PLAIN, lines.items[i], search);
	}
	if (position->index < last_top)
		area_print_right(detail, STYLE_DIM, "↓ more ");
}

static bool press(struct browser *browser, int key)
{
	return position_move(pane_position(browser), key, INT32_MAX, browser->page);
}

static bool find(struct browser *browser, int step)
{
	pane_position(browser)->key = 1;
	pane_position(browser)->index = step > 0 ? pane_position(browser)->index + 1 : 0;
	return true;
}

const struct pane_type notes_pane = { "Notes", "↑↓|scroll|Esc|back|Tab|next pane|", draw, press,
				      find };
