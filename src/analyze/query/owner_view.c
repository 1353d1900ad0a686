/* Functions under their images, and those under their applications or threads. */
#include "groups.h"

/* The rows above the functions of one thread, or of a profile that keeps none apart. */
struct outline {
	struct table *table;
	struct row_set *tops; /* applications or processes, of the whole table */
	struct row_set inner;
	uint32_t pid;
	uint32_t tid;
	uint32_t process; /* a number that tells apart those with one pid too */
};

static void outline_clear(struct outline *outline)
{
	row_set_clear(&outline->inner);
}

static uint64_t task_key(const struct query *query, const struct context *context)
{
	uint32_t pid = context_pid(query, context);
	uint32_t recording = task_recording(query, context, pid);
	uint64_t ids = (uint64_t)pid << 32 | context_tid(query, context);

	return recording ? hash_mix(hash_mix(0, recording), ids) : ids;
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

	if (outline->pid != NO_INDEX) {
		owner->kind = ROW_PROCESS;
		owner->task_id = outline->pid;
		owner = reach(table, &outline->inner, key, &owner->parts, pick);
		owner->kind = ROW_THREAD;
		owner->task_id = outline->tid;
	}
	/* The stand-in for the callers of a cut stack has no image. */
	key.image = function.image == NO_INDEX ? key.application : function.image;
	key.frame = NO_INDEX;
	return reach(table, &outline->inner, key, &owner->parts, pick);
}

static bool add_group(struct table *table, struct row_set *tops, struct id_map *processes,
		      struct group *group)
{
	const struct context *context = group->picks.items[0].context;
	uint32_t pid = context_pid(table->query, context);
	struct id_entry *process = id_map_put(
		processes, (uint64_t)task_recording(table->query, context, pid) << 32 | pid);

	if (!process->number)
		process->number = processes->entries.count;

	scoped(outline) outline = { .table = table,
				    .tops = tops,
				    .pid = pid,
				    .tid = context_tid(table->query, context),
				    .process = pid == NO_INDEX ? NO_INDEX : process->number };
	struct row_list functions;
	bool any = group_view(group, table, &functions);

	vector_for_each(pick, &group->picks) {
		uint32_t symbol = resolver_leaf(table->query->resolver, pick->count->frame);

		reach_image(&outline, row_key_for_symbol(table, pick->context->application, symbol),
			    pick);
	}
	vector_for_each(function, &functions) {
		struct row *image = reach_image(&outline, (*function)->key, NULL);

		vector_push(&image->parts, *function);
	}
	vector_clear(&functions);
	return any;
}

struct error *view_by_owner(struct table *table)
{
	scoped(group_list) groups = { 0 };
	scoped(row_set) tops = { 0 };
	scoped(id_map) processes = { 0 };
	bool any_function = false;

	group_list_split(table->query, task_key, &groups);
	vector_for_each(group, &groups)
		any_function |= add_group(table, &tops, &processes, group);
	if (!any_function)
		return filter_no_symbol_error(table->query);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	vector_for_each(top, &table->rows) {
		rows_finish(table, &(*top)->parts, ORDER_AS_ASKED, NULL);
		if ((*top)->kind == ROW_PROCESS)
			vector_for_each(thread, &(*top)->parts)
				rows_finish(table, &(*thread)->parts, ORDER_AS_ASKED, NULL);
	}
	return NULL;
}
