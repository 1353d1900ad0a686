#include "call_tree.h"
#include "cube_lines.h"

/* Each map gives an index into the cube, plus one. */
struct indexes {
	struct id_map threads;
	struct id_map images;
	struct id_map functions;
};

static void indexes_clear(struct indexes *indexes)
{
	id_map_clear(&indexes->threads);
	id_map_clear(&indexes->images);
	id_map_clear(&indexes->functions);
}

static void add_events(struct cube *cube)
{
	struct query *query = cube->query;
	scoped(table) table = { 0 };

	columns_assign(query, &table);
	vector_for_each(column, &table.columns)
		vector_push(&cube->events,
			    (struct cube_event){ .label = column->event.label,
						 .is_time = event_is_time(column->event.event) });
}

static uint32_t find_thread(struct cube *cube, struct indexes *indexes,
			    const struct context *context)
{
	uint64_t name = string_pool_number(&cube->strings, context->thread_name);
	uint32_t recording = task_recording(cube->query, context, context->tid);
	struct id_entry *known = id_map_put(
		&indexes->threads, hash_mix(hash_mix(0, recording), name << 32 | context->tid));

	if (!known->number) {
		vector_push(&cube->threads,
			    (struct cube_thread){ context->thread_name, context->tid, recording });
		known->number = cube->threads.count;
	}
	return known->number - 1;
}

static uint32_t find_image(struct cube *cube, struct indexes *indexes, uint32_t image)
{
	if (image == NO_INDEX)
		return NO_INDEX;

	const struct query *query = cube->query;
	const struct image *stored = &query->profile->images.items[image];
	struct id_entry *known =
		id_map_put(&indexes->images, resolver_file(query->resolver, image));

	if (!known->number) {
		struct cube_image entry = {
			.name = resolver_image_name(query->resolver, image),
			.path = stored->path,
			.index = image,
			.is_kernel = image_is_in_kernel(stored),
		};

		vector_push(&cube->images, entry);
		known->number = cube->images.count;
	}
	return known->number - 1;
}

static uint32_t find_function(struct cube *cube, struct indexes *indexes, uint32_t index)
{
	static const enum cube_kind kinds[] = {
		[SYMBOL_FUNCTION] = CUBE_FUNCTION,	 [SYMBOL_INLINED] = CUBE_INLINED,
		[SYMBOL_REMAINDER] = CUBE_FUNCTION,	 [SYMBOL_MARKER] = CUBE_MARKER,
		[SYMBOL_APPLICATION] = CUBE_APPLICATION,
	};
	struct resolver *resolver = cube->query->resolver;
	struct id_entry *known = id_map_put(&indexes->functions, index);

	if (!known->number) {
		const struct symbol *symbol = resolver_symbol(resolver, index);
		struct cube_function function = {
			.name = resolver_symbol_name(resolver, index),
			.image = find_image(cube, indexes, symbol->image),
			.kind = kinds[symbol->kind],
			.symbol = index,
		};

		vector_push(&cube->functions, function);
		known->number = cube->functions.count;
	}
	return known->number - 1;
}

static void add_stacks(struct cube *cube)
{
	struct query *query = cube->query;
	scoped(indexes) indexes = { 0 };
	scoped(call_tree) tree = { 0 };

	call_tree_build(query, (struct call_tree_shape){ 0 }, &tree);
	vector_for_each(node, &tree.nodes)
		vector_push(&cube->nodes,
			    (struct cube_node){ node->parent,
						find_function(cube, &indexes, node->symbol) });
	for (size_t i = 0; i < query->picks.count; i++) {
		const struct pick *pick = &query->picks.items[i];
		struct cube_cell cell = {
			.event = pick->column,
			.thread = find_thread(cube, &indexes, pick->context),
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
	       ?: COMPARE(a->slice, b->slice);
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

struct error *query_cube(struct profile *profile, const struct selection *selection,
			 const struct query_options *options, bool with_lines, struct cube *cube,
			 struct string_list *notes)
{
	*cube = (struct cube){ .options = *options };
	cube->options.merge = MERGE_CPUS | MERGE_THREADS | MERGE_PROCESSES;
	cube->query = query_new(profile, selection, &cube->options, notes);
	cube->summary = &cube->query->summary;
	TRY(filter_counts(cube->query, true));
	vector_for_each(run, &profile->description.runs)
		cube->duration_ns = MAX(cube->duration_ns, run->duration_ns);
	cube->slice_ms = slice_length_ms(cube->duration_ns);
	add_events(cube);
	add_stacks(cube);
	if (with_lines)
		cube_add_lines(cube);
	join_cells(cube);
	resolver_add_notes(cube->query->resolver);
	return NULL;
}

void cube_clear(struct cube *cube)
{
	vector_for_each(file, &cube->files)
		vector_clear(&file->excerpt);
	vector_clear(&cube->events);
	vector_clear(&cube->threads);
	vector_clear(&cube->images);
	vector_clear(&cube->functions);
	vector_clear(&cube->nodes);
	vector_clear(&cube->files);
	vector_clear(&cube->lines);
	vector_clear(&cube->cells);
	string_pool_clear(&cube->strings);
	query_free(take(cube->query));
}
