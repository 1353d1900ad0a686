#include "xperf/analyze/table/table.h"

#include "process_view.h"
#include "sections.h"
#include "spread.h"
#include "xperf/analyze/query/processes.h"
#include "xperf/analyze/table/columns.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/analyze/table/views.h"
#include "xperf/base/id_map.h"
#include "xperf/base/phrases.h"

static struct error *explain_arcs(void)
{
	struct error *err = error_new("this view needs whole call stacks");

	error_set_cause(err, "OProfile kept only pairs of a caller and a callee, from which stacks "
			     "cannot be rebuilt");
	return error_set_remedy(err, "use -c alone, or record again with 'xperf record -g'");
}

static struct error *check_stacks(const struct query *query, const struct picks *picks)
{
	bool arcs_serve = query->options->view == VIEW_CALLS && !query->options->inclusive;
	uint64_t samples = 0;
	uint64_t flat = 0;

	vector_for_each(pick, &picks->counts) {
		bool has_arcs = context_recording(query, pick->context)->stack_mode == STACKS_ARCS;

		if (has_arcs && !arcs_serve)
			return explain_arcs();
		samples += pick->count->samples;
		if (pick->context->quality == STACK_FLAT && !has_arcs)
			flat += pick->count->samples;
	}
	if (flat == samples && !(arcs_serve && query->options->conventions.allows_flat_call_graph))
		return error_set_remedy(
			error_new("this view needs call stacks, and the profile has none"),
			"record with -g, or use 'xperf report -l'");
	if (flat)
		note_add(query->notes,
			 "%s of the samples were recorded without -g, so have no callers",
			 phrase_share(flat, samples).text);
	return NULL;
}

/* `seen` has an entry for each image, which is not 0 for the first with each sampled path. */
static void note_namesakes(const struct query *query, const uint32_t *seen)
{
	scoped(string_pool) names = { 0 };

	for (uint32_t file = 0; file < query->profile->images.count; file++) {
		const char *name = symbolizer_image_name(query->symbolizer, file);
		size_t known = names.strings.count;

		if (seen[file] && string_pool_number(&names, name) < known) {
			note_add(query->notes,
				 "more than one file is called %s; -f gives their paths", name);
			return;
		}
	}
}

static bool is_unidentified(const struct image *image)
{
	return !image->id.size && !image->mtime_s;
}

static void note_mixed_builds(const struct query *query, const struct picks *picks)
{
	const struct profile *profile = query->profile;
	const struct image *images = profile->images.items;
	autofree uint32_t *seen_plus_one = xcalloc(profile->images.count, sizeof(uint32_t));
	scoped(id_map) mixed = { 0 };

	vector_for_each(pick, &picks->counts) {
		uint32_t image = profile->frames.items[pick->count->frame].image;
		uint32_t file = resolver_file(query->resolver, image);

		/* Code from a file that could not be read is not known to be another build. */
		if (!seen_plus_one[file] || is_unidentified(&images[seen_plus_one[file] - 1]))
			seen_plus_one[file] = image + 1;
		else if (seen_plus_one[file] != image + 1 && images[image].kind == IMAGE_FILE &&
			 !is_unidentified(&images[image]))
			id_map_put(&mixed, file);
	}
	id_map_for_each(file, &mixed)
		note_add(query->notes, "%s stands for more than one build, which are added up",
			 profile->images.items[file->key].path);
	if (!query->options->conventions.omits_namesake_note)
		note_namesakes(query, seen_plus_one);
}

static void open_table(struct analysis *analysis, const struct selection *selection,
		       const struct query_options *options, struct table *table)
{
	struct query *query = query_new(analysis, selection, options);

	*table = (struct table){ .options = options,
				 .recording = query->profile->description.recordings.items,
				 .is_partial = query->summary->partial,
				 .query = query };
}

static struct error *pick_samples(struct table *table)
{
	const struct query *query = table->query;
	const struct query_options *options = table->options;

	TRY(picks_select(query, !query_needs_stacks(options), &table->picks));
	if (query_needs_stacks(options))
		TRY(check_stacks(query, &table->picks));
	note_mixed_builds(query, &table->picks);
	columns_by_event(table, query, &table->picks);
	return NULL;
}

struct error *table_begin(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct table *table)
{
	open_table(analysis, selection, options, table);
	return pick_samples(table);
}

/* `why` says why the view cannot do without the ids of threads or processes. */
static struct error *need_task_ids(const struct query *query, const char *why)
{
	const struct dimension *by = query->options->by;

	if (query->options->merge & by->merged_by)
		return error_set_remedy(
			error_new("-m adds up the %s that --by is to keep apart", by->plural),
			"leave one of them out");
	vector_for_each(count, &query->profile->counts) {
		if (by->id_of(query, &query->profile->contexts.items[count->context]) != NO_INDEX)
			continue;

		struct error *err =
			error_new("this view needs the samples of each %s kept apart", by->name);

		return error_set_remedy(error_set_cause(err, "%s", why), "%s", by->remedy);
	}
	return NULL;
}

struct error *query_table(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct table *table)
{
	open_table(analysis, selection, options, table);
	if (options->spread && options->by->is_task) {
		TRY(need_task_ids(table->query, "those of one name were added up"));
	} else if (options->by == DIMENSION(PROCESS)) {
		const char *obstacle = task_times_obstacle(table->query);

		if (!obstacle)
			return view_processes(table);
		TRY(need_task_ids(table->query, obstacle));
	}
	TRY(pick_samples(table));
	columns_add_sums(table, &table->picks);
	if (query_layout(options) == LAYOUT_SECTIONS) {
		TRY(sections_add_rows(table));
	} else if (query_layout(options) == LAYOUT_SPREAD) {
		TRY(spread_add_rows(table));
	} else {
		TRY(columns_choose_axis(table));
		TRY(view_as_asked(table, &table->picks, &table->rows));
	}
	resolver_add_notes(table->query->resolver);
	return NULL;
}

bool row_calls_overlap(const struct row *function, size_t column)
{
	uint64_t weight = 0;

	vector_for_each(call, &function->callers)
		weight += (*call)->inclusive[column].weight;
	return weight > function->inclusive[column].weight;
}

void table_clear(struct table *table)
{
	rows_free(table);
	string_pool_clear(&table->labels);
	vector_clear(&table->columns);
	vector_clear(&table->events);
	picks_clear(&table->picks);
	query_free(take(table->query));
}
