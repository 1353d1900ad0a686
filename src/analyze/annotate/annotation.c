/* Chooses what to list, and how. */
#include "abridge.h"
#include "annotator.h"
#include "assembly.h"
#include "names.h"
#include "source.h"
#include "xperf/analyze/trust/event_labels.h"

/* What is shown unasked: so many functions, each with at least that share. */
#define HOTTEST_COUNT 5
#define HOTTEST_PERCENT 2.0

void annotation_options_clear(struct annotation_options *options)
{
	string_list_clear(&options->names);
	string_list_clear(&options->included_files);
	string_list_clear(&options->excluded_files);
	string_list_clear(&options->metrics);
}

void annotation_clear(struct annotation *annotation)
{
	autofree struct annotator *annotator = take(annotation->annotator);

	if (!annotator)
		return;
	vector_for_each(listing, &annotation->listings)
		listing_clear(listing);
	vector_clear(&annotation->listings);
	id_map_for_each(entry, &annotator->disassemblers)
		disassembler_free(entry->pointer);
	id_map_clear(&annotator->disassemblers);
	vector_for_each(figures, &annotator->figures)
		free(*figures);
	vector_clear(&annotator->figures);
	string_pool_clear(&annotator->texts);
	source_files_free(annotator->sources);
	ratios_clear(&annotation->ratios);
	table_clear(&annotation->table);
}

static const char *image_path(const struct annotator *annotator, const struct row *function)
{
	const struct profile *profile = annotator->table->query->profile;

	return profile->images.items[annotator_image(annotator, function)].path;
}

static struct error *explain_no_lines(struct annotator *annotator, const struct row *function)
{
	uint32_t image = annotator_image(annotator, function);
	struct error *err = error_new("cannot annotate %s", image_path(annotator, function));

	if (!binaries_file(annotator->binaries, image))
		return binaries_explain_absence(annotator->binaries, image, err);
	if (binaries_lines(annotator->binaries, image))
		return error_set_cause(err, "none of its samples is in a chosen source file");
	error_set_cause(err, "it has no debug info");
	return error_set_remedy(err, "build with -g, install the debug package, or use --assembly");
}

static bool has_text(const struct listing *listing)
{
	vector_for_each(line, &listing->lines)
		if (line->text && line->self)
			return true;
	return false;
}

/* Line numbers alone say less than instructions do. */
static void list_hot_code(struct annotator *annotator, const struct row *function,
			  struct listing *listing)
{
	const struct annotation_options *options = annotator->options;
	struct listing assembly = *listing;

	annotate_hot_lines(annotator, function, listing);
	if (has_text(listing) || options->included_files.count || options->excluded_files.count)
		return;
	assembly.obstacle = annotate_assembly(annotator, function, &assembly);
	if (assembly.obstacle && listing->lines.count) {
		listing_clear(&assembly);
		return;
	}
	listing_clear(listing);
	*listing = assembly;
}

static void list_function(struct annotator *annotator, const struct row *function,
			  struct listing *listing)
{
	enum annotation_mode mode = annotator->options->mode;

	listing->name = function->symbol;
	listing->image = image_path(annotator, function);

	listing->total = function->self;
	if (mode == ANNOTATE_HOT_CODE)
		list_hot_code(annotator, function, listing);
	else if (mode == ANNOTATE_HOT_LINES)
		annotate_hot_lines(annotator, function, listing);
	else
		listing->obstacle = annotate_assembly(annotator, function, listing);
	if (mode == ANNOTATE_HOT_CODE || mode == ANNOTATE_HOT_LINES)
		annotate_abridge(annotator, listing);
	if (!listing->lines.count && !listing->obstacle)
		listing->obstacle = explain_no_lines(annotator, function);
}

/* Functions that cannot be shown take none of the few places. */
static struct error *list_functions(struct annotator *annotator, const struct row_list *functions,
				    struct annotation *annotation)
{
	const struct annotation_options *options = annotator->options;
	struct string_list *notes = annotator->table->query->notes;
	size_t shown = 0;
	bool had_file = false;

	vector_for_each(function, functions) {
		const struct figure *self = (*function)->self;
		bool is_hot = shown < HOTTEST_COUNT &&
			      (!annotation->listings.count ||
			       annotator_reaches(annotator, self, HOTTEST_PERCENT));
		/* If no hot function can be shown, the hottest that can is. Asked for lines or
		 * instructions, that holds only while the hot ones have no file to give them. */
		bool is_needed = !shown && (options->mode == ANNOTATE_HOT_CODE || !had_file);

		if (options->only_hottest
			    ? !is_hot && !is_needed
			    : !annotator_reaches(annotator, self, options->query.threshold))
			continue;

		struct listing *listing = vector_push(&annotation->listings, (struct listing){ 0 });

		list_function(annotator, *function, listing);
		shown += !listing->obstacle;
		if (is_hot)
			had_file |= binaries_file(annotator->binaries,
						  annotator_image(annotator, *function)) != NULL;
		else if (options->only_hottest && listing->obstacle)
			listing_clear(&annotation->listings.items[--annotation->listings.count]);
	}
	if (shown && options->only_hottest && annotation->listings.count < functions->count)
		note_add(notes,
			 "showing the hottest %zu of %zu functions; name others, or add -t 0",
			 annotation->listings.count, functions->count);
	if (!annotation->listings.count)
		return error_new("no function reaches the threshold of %g%%",
				 options->query.threshold);
	vector_for_each(listing, &annotation->listings)
		if (shown && listing->obstacle &&
		    options->query.conventions.notes_skipped_functions)
			note_add(notes, "%s: %s", error_message(listing->obstacle),
				 error_cause(listing->obstacle));
	return shown ? NULL : take(annotation->listings.items[0].obstacle);
}

static struct error *list_files(struct annotator *annotator, const struct row_list *functions,
				struct annotation *annotation)
{
	const struct row *hottest = functions->items[0];

	annotate_files(annotator, functions, annotation);
	if (annotation->listings.count)
		return NULL;
	if (annotator->options->query.threshold &&
	    binaries_lines(annotator->binaries, annotator_image(annotator, hottest)))
		return error_new("no chosen source file reaches the threshold of %g%%",
				 annotator->options->query.threshold);
	return explain_no_lines(annotator, hottest);
}

/* A listing of what is left would pass for the program's. */
static struct error *refuse_other_build(struct annotator *annotator,
					const struct row_list *functions)
{
	vector_for_each(function, functions) {
		uint32_t image = annotator_image(annotator, *function);

		if (binaries_file(annotator->binaries, image) ||
		    symbolizer_symbol_source(annotator->symbolizer, (*function)->key.symbol).file)
			break;
		if (binaries_found_other_build(annotator->binaries, image))
			return explain_no_lines(annotator, *function);
	}
	return NULL;
}

static bool is_mark(const struct annotator *annotator, const struct row *function)
{
	const struct profile *profile = annotator->table->query->profile;

	return profile->images.items[annotator_image(annotator, function)].kind == IMAGE_MARKS;
}

/* Rows such as [blocked: lock] stay in the totals, but have no lines or instructions. */
static struct error *drop_marks(const struct annotator *annotator, struct row_list *functions)
{
	static const char remedy[] = "'xperf report --tree' shows where it happens";
	size_t before = functions->count;

	vector_keep_if(function, functions, !is_mark(annotator, *function));
	if (functions->count == before)
		return NULL;
	if (!functions->count)
		return error_set_remedy(
			error_new(
				"the chosen samples are of waiting, which has no code to annotate"),
			"%s", remedy);
	note_add(annotator->table->query->notes,
		 "waiting counts in the total but is not listed; %s", remedy);
	return NULL;
}

static void note_skid(const struct table *table, struct string_list *notes)
{
	scoped(string_list) labels = { 0 };
	bool any_counter = false;

	vector_for_each(counted, &table->events) {
		const struct profile_event *event = counted->event;

		if (!event_has_skid(event))
			continue;
		note_add(&labels, "%s", counted->label);
		any_counter |= !event_is_time(event);
	}

	autofree char *listed = string_list_join(&labels, ", ");

	if (labels.count)
		note_add(notes,
			 "samples of %s may land a few instructions after their cause (skid)%s",
			 listed,
			 any_counter ? "; where the CPU can, adding :pp to an event avoids that"
				     : "");
}

struct error *query_annotation(struct analysis *analysis, const struct selection *selection,
			       const struct annotation_options *options,
			       struct annotation *annotation)
{
	struct annotator *annotator = xcalloc(1, sizeof(*annotator));
	struct row_list functions = { 0 };

	*annotation = (struct annotation){ .options = options, .annotator = annotator };
	annotator->options = options;
	annotator->table = &annotation->table;
	annotator->table_options = options->query;
	annotator->table_options.view = VIEW_ADDRESSES;
	annotator->table_options.merge |= MERGE_APPLICATIONS;
	annotator->table_options.threshold = 0;
	TRY(query_table(analysis, selection, &annotator->table_options, annotator->table));

	const struct query *query = annotation->table.query;

	TRY(ratios_add_to_table(&annotation->table, &options->metrics, &annotation->ratios));
	annotator->resolver = query->resolver;
	annotator->symbolizer = query->symbolizer;
	annotator->binaries = resolver_binaries(query->resolver);
	annotator->sources =
		source_files_new(query->profile, annotator->binaries, query->search, query->notes);

	struct error *err = annotate_choose(annotator, &functions);

	err = err ?: drop_marks(annotator, &functions);
	err = err ?: refuse_other_build(annotator, &functions);
	err = err
		      ?: (options->mode == ANNOTATE_FILES ? list_files : list_functions)(
				 annotator, &functions, annotation);
	vector_clear(&functions);
	binaries_note_doubts(annotator->binaries);
	if (err)
		return err;
	resolver_add_notes(annotator->resolver);
	annotator_note_unmatched_files(annotator);
	source_files_add_notes(annotator->sources);
	if (!options->query.conventions.omits_skid_note_for_files ||
	    options->mode != ANNOTATE_FILES)
		note_skid(annotator->table, query->notes);
	return NULL;
}
