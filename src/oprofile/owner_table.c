#include "xperf/oprofile/owner_table.h"

#include "xperf/analyze/query/groups.h"
#include "xperf/analyze/table/columns.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/analyze/table/views.h"
#include "xperf/base/id_map.h"

/* The rows above the functions of one thread, or of a profile that keeps none apart. */
struct outline {
	struct table *table;
	struct row_set *tops; /* applications or processes, of the whole table */
	struct row_set inner;
	struct dimension_value pid;
	struct dimension_value tid;
	uint32_t process; /* a number that tells apart those with one pid too */
};

static void outline_clear(struct outline *outline)
{
	row_set_clear(&outline->inner);
}

/* Tasks with equal figures are listed in this order. */
static uint64_t task_order(const struct query *query, const struct context *context)
{
	struct dimension_value process = dimension_value(DIMENSION(PROCESS), query, context);
	uint64_t ids =
		(uint64_t)process.id << 32 | dimension_value(DIMENSION(THREAD), query, context).id;

	return process.recording ? hash_mix(hash_mix(0, process.recording), ids) : ids;
}

/* `pick` may be NULL. */
static struct row *reach(struct table *table, struct row_set *set, struct row_key key,
			 struct row_list *list, const struct pick *pick)
{
	if (pick)
		return row_set_charge(set, table, key, list, pick);

	uint32_t number = row_set_find(set, table, key, list);

	return set->rows.items[number];
}

/* The row of a function's image. The pick is charged to it, and to those above it. */
static struct row *reach_image(struct outline *outline, struct row_key function,
			       const struct pick *pick)
{
	struct table *table = outline->table;
	struct row_key key = NO_KEY;

	/* With applications merged, each image stands for itself. */
	key.application = function.application == NO_INDEX ? function.image : function.application;
	key.frame = outline->process;

	struct row *owner = reach(table, outline->tops, key, &table->rows, pick);

	if (outline->pid.id != NO_INDEX) {
		if (owner->kind != ROW_GROUP)
			row_make_group(table, owner, outline->pid);
		owner = reach(table, &outline->inner, key, &owner->parts, pick);
		if (owner->kind != ROW_GROUP)
			row_make_group(table, owner, outline->tid);
	}
	/* The stand-in for the callers of a cut stack has no image. */
	key.image = function.image == NO_INDEX ? key.application : function.image;
	key.frame = NO_INDEX;
	return reach(table, &outline->inner, key, &owner->parts, pick);
}

static bool add_group(struct table *table, struct row_set *tops, struct id_map *processes,
		      const struct group *group)
{
	struct dimension_value pid =
		dimension_value(DIMENSION(PROCESS), table->query, group->context);
	struct id_entry *process = id_map_put(processes, (uint64_t)pid.recording << 32 | pid.id);

	if (!process->number)
		process->number = processes->entries.count;

	scoped(outline)
		outline = { .table = table,
			    .tops = tops,
			    .pid = pid,
			    .tid = dimension_value(DIMENSION(THREAD), table->query, group->context),
			    .process = pid.id == NO_INDEX ? NO_INDEX : process->number };
	struct row_list functions = { 0 };
	owned(error) none_left = view_as_asked(table, &group->picks, &functions);

	vector_for_each(pick, &group->picks.counts) {
		uint32_t symbol = symbolizer_leaf(table->query->symbolizer, pick->count->frame);

		reach_image(&outline, row_key_for_symbol(table, pick->context->application, symbol),
			    pick);
	}
	vector_for_each(function, &functions) {
		struct row *image = reach_image(&outline, (*function)->key, NULL);

		vector_push(&image->parts, *function);
	}
	vector_clear(&functions);
	return !none_left;
}

_Static_assert(DIMENSION_THREAD == DIMENSION_PROCESS + 1, "they are grouped by together");

static struct error *add_owners(struct table *table)
{
	scoped(groups) groups =
		groups_find(table->query, &table->picks, DIMENSION(PROCESS), 2, KEY_ID);
	scoped(row_set) tops = { 0 };
	scoped(id_map) processes = { 0 };
	bool any_function = false;

	groups_split(&groups, table->query, &table->picks, task_order);
	vector_for_each(group, &groups)
		any_function |= add_group(table, &tops, &processes, group);
	if (!any_function)
		return picks_no_symbol_error(table->query);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	vector_for_each(top, &table->rows) {
		rows_finish(table, &(*top)->parts, ORDER_AS_ASKED, NULL);
		if ((*top)->kind == ROW_GROUP)
			vector_for_each(thread, &(*top)->parts)
				rows_finish(table, &(*thread)->parts, ORDER_AS_ASKED, NULL);
	}
	return NULL;
}

struct error *query_owner_table(struct analysis *analysis, const struct selection *selection,
				const struct query_options *options, struct table *table)
{
	TRY(table_begin(analysis, selection, options, table));
	columns_cross(table, DIMENSION(CPU));
	TRY(add_owners(table));
	resolver_add_notes(table->query->resolver);
	return NULL;
}
