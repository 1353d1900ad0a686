/* The lanes of the timeline. Their number and their steps are bounded, so the page's size is too.
 */
#include "cube_lanes.h"

#include <string.h>

#include "xperf/analyze/listing/task_spans.h"
#include "xperf/analyze/table/columns.h"
#include "xperf/profile/model/tasks.h"
#include "xperf/profile/model/waits.h"

uint32_t cube_state(struct cube *cube, uint32_t labels)
{
	const char *state = profile_label_value(cube->index.query->profile, labels, LABEL_STATE);

	if (!state)
		return NO_INDEX;

	/* Equal labels are one string in the profile's pool. */
	struct id_entry *known = id_map_put(&cube->state_numbers, (uintptr_t)state);

	if (!known->number) {
		vector_push(&cube->states, state);
		known->number = cube->states.count;
	}
	return known->number - 1;
}

/* Gives the most important tracks a lane each, and all others one more. `lanes` is by track. */
static void choose_lanes(const struct tracks *tracks, struct cube_lanes *set, uint32_t *lanes)
{
	struct cube_lane others = { .name = "", .command = "", .pid = NO_INDEX, .tid = NO_INDEX };

	for (size_t i = 0; i < tracks->list.count; i++) {
		const struct track *track = &tracks->list.items[i];
		const struct task_info *task = track->task;

		lanes[i] = NO_INDEX;
		if (task->pid == NO_INDEX) {
			others.has_uncounted = true;
		} else if (set->lanes.count == LANE_LIMIT) {
			others.members++;
		} else {
			lanes[i] = set->lanes.count;
			vector_push(&set->lanes, (struct cube_lane){ .name = task->name,
								     .command = track->command,
								     .pid = task->pid,
								     .tid = task->tid,
								     .members = 1 });
		}
	}
	for (size_t i = 0; i < tracks->list.count; i++)
		if (lanes[i] == NO_INDEX)
			lanes[i] = set->lanes.count;
	if (others.members || others.has_uncounted)
		vector_push(&set->lanes, others);
}

/* A row, with where it goes. */
struct placed_row {
	struct cube_stretch series;
	const struct task_time *row;
};

static int compare_series(const void *left, const void *right)
{
	const struct cube_stretch *a = &((const struct placed_row *)left)->series;
	const struct cube_stretch *b = &((const struct placed_row *)right)->series;

	return COMPARE(a->lane, b->lane) ?: COMPARE(a->event, b->event) ?: COMPARE(a->state, b->state);
}

static void spread(const struct cube *cube, const struct task_time *row, uint64_t *weights)
{
	uint64_t last = MIN((span_end_ns(row) - 1) / cube->step_ns, cube->step_count - 1);
	uint64_t given = 0;

	for (uint64_t step = row->start_ns / cube->step_ns; step < last; step++) {
		uint64_t due = span_amount_before(row, row->weight, (step + 1) * cube->step_ns);

		weights[step] += due - given;
		given = due;
	}
	weights[last] += row->weight - given;
}

static void add_stretches(const struct cube *cube, struct cube_stretch stretch,
			  const uint64_t *weights, struct cube_lanes *set)
{
	for (uint32_t first = 0, end; first < cube->step_count; first = end) {
		for (end = first + 1; end < cube->step_count && weights[end] == weights[first];)
			end++;
		stretch.first_step = first;
		stretch.steps = end - first;
		stretch.weight = weights[first];
		if (stretch.weight)
			vector_push(&set->stretches, stretch);
	}
}

static void fill_lanes(struct cube *cube, const struct task_spans *spans,
		       const struct tracks *tracks, struct cube_lanes *set)
{
	autofree uint32_t *lanes = xcalloc(tracks->list.count, sizeof(*lanes));
	autofree uint64_t *weights = xcalloc(cube->step_count, sizeof(*weights));
	VECTOR(struct placed_row) rows = { 0 };

	choose_lanes(tracks, set, lanes);
	vector_for_each(row, &spans->rows) {
		struct cube_stretch series = { .lane = lanes[tracks->of_task[row->task]],
					       .event = row->event,
					       .state = cube_state(cube, row->labels) };

		vector_push(&rows, (struct placed_row){ series, row });
		series.event = column_sum(cube->index.columns, row->event);
		if (series.event != NO_INDEX)
			vector_push(&rows, (struct placed_row){ series, row });
	}
	vector_sort(&rows, compare_series);
	vector_for_each(placed, &rows) {
		spread(cube, placed->row, weights);
		if (placed != vector_last(&rows) && compare_series(placed, placed + 1) == 0)
			continue;
		add_stretches(cube, placed->series, weights, set);
		memset(weights, 0, cube->step_count * sizeof(*weights));
	}
	vector_clear(&rows);
}

void cube_add_lanes(struct cube *cube)
{
	const struct query *query = cube->index.query;
	scoped(task_spans) spans = { 0 };

	if (!query->profile->task_times.count)
		return;

	struct error *err = task_spans_select(&cube->index, &spans);

	if (err) {
		note_add(query->notes, "the timeline has no lanes: %s", error_message(err));
		error_free(err);
		return;
	}
	cube->step_ns = task_step_ns(cube->duration_ns);
	cube->step_count = cube->duration_ns / cube->step_ns + 1;
	fill_lanes(cube, &spans, &spans.threads, &cube->by_thread);
	fill_lanes(cube, &spans, &spans.processes, &cube->by_process);
}
