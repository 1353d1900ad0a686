#include "xperf/analyze/listing/cube.h"

#include "cube_lanes.h"
#include "cube_lines.h"
#include "xperf/analyze/query/call_tree.h"

static int compare_most_first(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->key, b->key);
}

/* For each origin, whether it is among those with the most samples. The caller frees the result. */
static bool *find_busiest(const struct sample_index *index)
{
	bool *is_busy = xcalloc(index->origins.count, sizeof(*is_busy));
	scoped(id_map) samples = { 0 };

	vector_for_each(pick, &index->picks.counts)
		id_map_put(&samples, groups_number(&index->origins, pick->count->context))
			->number += pick->count->samples;
	vector_sort(&samples.entries, compare_most_first);
	for (size_t i = 0; i < MIN(samples.entries.count, (size_t)THREAD_LIMIT); i++)
		is_busy[samples.entries.items[i].key] = true;
	return is_busy;
}

/* Gives the thread of each origin; the caller frees that. */
static uint32_t *add_threads(struct cube *cube)
{
	struct sample_index *index = &cube->index;

	sample_index_find_origins(index, DIMENSION(THREAD), 1);

	autofree bool *is_busy = find_busiest(index);
	uint32_t *threads = xcalloc(index->origins.count, sizeof(*threads));
	scoped(id_map) by_name = { 0 };

	for (size_t i = 0; i < index->origins.count; i++) {
		struct dimension_value thread = dimension_value(DIMENSION(THREAD), index->query,
								index->origins.items[i].context);

		threads[i] = cube->threads.count;
		if (!is_busy[i]) {
			/* Equal names are one string in the profile's pool. */
			struct id_entry *known = id_map_put(&by_name, (uintptr_t)thread.text);

			known->number = known->number ?: cube->threads.count + 1;
			threads[i] = known->number - 1;
			thread = (struct dimension_value){ .id = NO_INDEX, .text = thread.text };
		}
		if (threads[i] == cube->threads.count)
			vector_push(&cube->threads, thread);
	}
	return threads;
}

static void add_stacks(struct cube *cube)
{
	struct sample_index *index = &cube->index;
	autofree uint32_t *threads = add_threads(cube);
	scoped(call_tree) tree = { 0 };

	call_tree_build(index->query, &index->picks, (struct call_tree_shape){ 0 }, &tree);
	vector_for_each(node, &tree.nodes)
		vector_push(&cube->nodes,
			    (struct cube_node){ node->parent,
						sample_index_function(index, node->symbol) });
	for (size_t i = 0; i < index->picks.counts.count; i++) {
		const struct pick *pick = &index->picks.counts.items[i];
		struct cube_cell cell = {
			.event = pick->column,
			.thread = threads[groups_number(&index->origins, pick->count->context)],
			.state = cube_state(cube, pick->context->labels),
			.slice = MIN(pick->count->slice_start_ms / cube->slice_ms, SLICE_LIMIT - 1),
			.node = tree.node_of_pick[i],
			.line = NO_INDEX,
			.samples = pick->count->samples,
			.weight = pick->count->weight,
		};

		vector_push(&cube->cells, cell);
		cube->has_stacks |= pick->context->quality != STACK_FLAT;
	}
}

static int compare_cells(const void *left, const void *right)
{
	const struct cube_cell *a = left;
	const struct cube_cell *b = right;

	return COMPARE(a->node, b->node)	       ?: COMPARE(a->event, b->event)
	       ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->line, b->line)
	       ?: COMPARE(a->state, b->state) ?: COMPARE(a->slice, b->slice);
}

/* Addresses, runs and CPUs have gone from the key. */
static void join_cells(struct cube *cube)
{
	struct cube_cell *cells = cube->cells.items;
	size_t kept = 0;

	vector_sort(&cube->cells, compare_cells);
	for (size_t i = 0; i < cube->cells.count; i++) {
		if (kept && compare_cells(&cells[kept - 1], &cells[i]) == 0) {
			cells[kept - 1].samples += cells[i].samples;
			cells[kept - 1].weight += cells[i].weight;
		} else {
			cells[kept++] = cells[i];
		}
	}
	cube->cells.count = kept;
}

struct error *query_cube(struct analysis *analysis, const struct selection *selection,
			 const struct query_options *options, bool with_lines, struct cube *cube)
{
	*cube = (struct cube){ 0 };
	TRY(sample_index_open(analysis, selection, options, EVENTS_AS_REPORTED, &cube->index));
	vector_for_each(run, &cube->index.query->profile->description.runs)
		cube->duration_ns = MAX(cube->duration_ns, run->duration_ns);
	cube->slice_ms = slice_length_ms(cube->duration_ns);
	add_stacks(cube);
	if (with_lines)
		cube_add_lines(cube);
	join_cells(cube);
	resolver_add_notes(cube->index.query->resolver);
	return NULL;
}

void cube_clear(struct cube *cube)
{
	vector_for_each(file, &cube->files)
		vector_clear(&file->excerpt);
	vector_clear(&cube->threads);
	vector_clear(&cube->nodes);
	vector_clear(&cube->files);
	vector_clear(&cube->lines);
	vector_clear(&cube->cells);
	vector_clear(&cube->states);
	vector_clear(&cube->by_thread.lanes);
	vector_clear(&cube->by_thread.stretches);
	vector_clear(&cube->by_process.lanes);
	vector_clear(&cube->by_process.stretches);
	ratios_clear(&cube->ratios);
	id_map_clear(&cube->state_numbers);
	string_pool_clear(&cube->strings);
	sample_index_clear(&cube->index);
}
