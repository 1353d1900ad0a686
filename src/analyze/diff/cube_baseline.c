#include "xperf/analyze/diff/cube_baseline.h"

#include <string.h>

#include "match.h"

static bool has_event(const struct cube *cube, const char *label)
{
	vector_for_each(event, &cube->index.events)
		if (strcmp(event->label, label) == 0)
			return true;
	return false;
}

static struct error *check_events(const struct cube *cube, const struct cube *baseline,
				  struct string_list *notes)
{
	scoped(string_list) lacking = { 0 };

	vector_for_each(event, &cube->index.events)
		if (!has_event(baseline, event->label))
			string_list_add(&lacking, "%s", event->label);

	autofree char *names = string_list_join(&lacking, ", ");

	if (lacking.count == cube->index.events.count)
		return error_set_remedy(error_set_cause(error_new("the baseline lacks %s", names),
							"it holds %s",
							baseline->index.events.items[0].label),
					"record both with the same -e");
	if (lacking.count)
		note_add(notes, "the baseline lacks %s, which the page leaves out", names);
	return NULL;
}

static size_t count_runs(struct sample_index *index, size_t column)
{
	autofree bool *events = xcalloc(index->query->summary->events.count, sizeof(bool));
	scoped(diff_side) side = { .query = index->query, .picks = &index->picks };

	vector_for_each(pick, &index->picks.counts)
		events[pick->context->event] |= pick->column == column;
	diff_side_number_repeats(&side, events);
	return side.repeat_count;
}

static void prepare(struct cube *cube, struct matcher *matcher, int side)
{
	for (size_t i = 0; i < cube->index.events.count; i++)
		cube->index.events.items[i].runs = count_runs(&cube->index, i);
	vector_for_each(image, &cube->index.images)
		image->name = string_pool_keep(&cube->strings,
					       matcher_image_name(matcher, side, image->index));
	vector_for_each(function, &cube->index.functions) {
		if (function->kind == SYMBOL_APPLICATION)
			function->name = cube->index.images.items[function->image].name;
		else if (function->kind != SYMBOL_MARKER)
			function->name = matcher_symbol_name(matcher, side, function->symbol,
							     &cube->strings);
	}
}

struct error *cube_match_baseline(struct cube *cube, struct cube *baseline)
{
	struct string_list *notes = cube->index.query->notes;
	struct diff_side before = { .query = baseline->index.query,
				    .picks = &baseline->index.picks };
	struct diff_side after = { .query = cube->index.query, .picks = &cube->index.picks };
	struct diff_side *const sides[SIDES] = { [OLD] = &before, [NEW] = &after };

	TRY(check_events(cube, baseline, notes));
	if (cube->has_stacks != baseline->has_stacks)
		note_add(notes, "only one of the two profiles has call stacks, so the page "
				"compares them without; record both with -g");

	owned(matcher) matcher = matcher_new(sides);

	prepare(cube, matcher, NEW);
	prepare(baseline, matcher, OLD);
	return NULL;
}
