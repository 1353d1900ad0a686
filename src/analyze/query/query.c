#include "xperf/analyze/query/rows.h"
#include "xperf/base/phrases.h"

struct query *query_new(struct profile *profile, const struct selection *selection,
			const struct query_options *options, struct string_list *notes)
{
	struct query *query = xcalloc(1, sizeof(*query));

	query->profile = profile;
	query->selection = selection;
	query->with_archive = *options;
	query->with_archive.search.archive = selection->archive;
	query->options = &query->with_archive;
	query->notes = notes;
	query->resolver = resolver_new(profile, query->options, notes);
	query->event_is_selected = xcalloc(profile->description.events.count, sizeof(bool));
	summary_compute(profile, &query->summary);
	tasks_find_shared_ids(query);
	return query;
}

void query_free(struct query *query)
{
	if (!query)
		return;
	summary_clear(&query->summary);
	resolver_free(query->resolver);
	free(query->event_is_selected);
	vector_clear(&query->picks);
	vector_clear(&query->arcs);
	id_map_clear(&query->symbol_verdicts);
	free(query->first_recordings);
	id_map_clear(&query->shared_ids);
	free(query);
}

void query_options_clear(struct query_options *options)
{
	string_list_clear(&options->search.directories);
	string_list_clear(&options->search.source_directories);
	string_list_clear(&options->search.source_prefixes);
}

bool query_needs_stacks(const struct query_options *options)
{
	return options->inclusive || options->view == VIEW_CALLS || options->view == VIEW_TREE;
}

bool query_sorts_by(const struct query_options *options, enum sort_key key)
{
	for (size_t i = 0; i < options->sort_count; i++)
		if (options->sort[i] == key)
			return true;
	return false;
}

static struct error *explain_arcs(void)
{
	struct error *err = error_new("this view needs whole call stacks");

	error_set_cause(err, "OProfile kept only pairs of a caller and a callee, from which stacks "
			     "cannot be rebuilt");
	return error_set_remedy(err, "use -c alone, or record again with 'xperf record -g'");
}

static struct error *check_stacks(const struct query *query)
{
	bool arcs_serve = query->options->view == VIEW_CALLS && !query->options->inclusive;
	uint64_t samples = 0;
	uint64_t flat = 0;

	vector_for_each(pick, &query->picks) {
		bool has_arcs = context_recording(query, pick->context)->stack_mode == STACKS_ARCS;

		if (has_arcs && !arcs_serve)
			return explain_arcs();
		samples += pick->count->samples;
		if (pick->context->quality == STACK_FLAT && !has_arcs)
			flat += pick->count->samples;
	}
	/* Scripts run opreport -c on any session, and get each function alone. */
	if (flat == samples && !(arcs_serve && query->options->as_oprofile))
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
		const char *name = resolver_image_name(query->resolver, file);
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

static void note_mixed_builds(const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct image *images = profile->images.items;
	autofree uint32_t *seen_plus_one = xcalloc(profile->images.count, sizeof(uint32_t));
	scoped(id_map) mixed = { 0 };

	vector_for_each(pick, &query->picks) {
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
	if (!query->options->as_oprofile)
		note_namesakes(query, seen_plus_one);
}

struct error *view_as_asked(struct table *table)
{
	if (table->options->view == VIEW_TREE)
		return view_tree(table);
	if (query_needs_stacks(table->options))
		return view_inclusive(table);
	if (table->options->view == VIEW_IMAGES)
		view_images(table);
	else
		view_symbols(table);
	return NULL;
}

static struct error *add_rows(struct table *table)
{
	switch (table->options->by) {
	case BY_THREAD:
		return view_by_thread(table);
	case BY_RANK:
		return view_by_rank(table);
	case BY_OWNER:
		return view_by_owner(table);
	default:
		return view_as_asked(table);
	}
}

struct error *query_table(struct profile *profile, const struct selection *selection,
			  const struct query_options *options, struct table *table,
			  struct string_list *notes)
{
	struct query *query = query_new(profile, selection, options, notes);

	*table = (struct table){ .options = options,
				 .recording = profile->description.recordings.items,
				 .is_partial = query->summary.partial,
				 .query = query };
	TRY(filter_counts(query, !query_needs_stacks(options)));
	if (query_needs_stacks(options))
		TRY(check_stacks(query));
	note_mixed_builds(query);
	TRY(columns_assign(query, table));
	TRY(add_rows(table));
	resolver_add_notes(query->resolver);
	return NULL;
}

const struct summary *table_summary(const struct table *table)
{
	return &table->query->summary;
}

bool table_function_code(const struct table *table, const struct row *row, struct buffer *code)
{
	return resolver_symbol_code(table->query->resolver, row->key.symbol, code);
}

void table_clear(struct table *table)
{
	rows_free(table);
	string_pool_clear(&table->labels);
	vector_clear(&table->columns);
	vector_clear(&table->events);
	query_free(take(table->query));
}
