#include "xperf/oprofile/histogram.h"

#include "xperf/analyze/listing/sample_index.h"
#include "xperf/base/phrases.h"

enum {
	LISTED_LIMIT = 8
};

struct binner {
	struct sample_index index;
	struct histogram *histogram;
	uint32_t image;
	struct id_map arcs; /* by calling frame and called symbol; numbered as the histogram's */
	VECTOR(size_t) last_counted; /* for each arc: a pick, plus one */
};

static void binner_clear(struct binner *binner)
{
	sample_index_clear(&binner->index);
	id_map_clear(&binner->arcs);
	vector_clear(&binner->last_counted);
}

static uint32_t image_of(const struct query *query, uint32_t frame)
{
	return query->profile->frames.items[frame].image;
}

static struct error *choose_event(struct sample_index *index, enum histogram_choice choice)
{
	scoped(string_list) labels = { 0 };

	if (index->events.count < 2 || choice == HISTOGRAM_CHOOSES) {
		sample_index_keep_first_event(index);
		return NULL;
	}
	vector_for_each(event, &index->events)
		string_list_add(&labels, "%s", event->label);

	autofree char *listed = string_list_join(&labels, ", ");
	struct error *err = error_new("gprof takes one event");

	error_set_cause(err, "there are samples of %s", listed);
	return error_set_remedy(err, "choose one, as with event:%s", index->events.items[0].label);
}

/* The samples of each image. Programs come before their libraries, and files before the rest. */
static struct id_map find_candidates(const struct query *query, const struct picks *picks)
{
	struct id_map samples = { 0 };

	for (int laxity = 0; laxity < 3 && !samples.entries.count; laxity++)
		vector_for_each(pick, &picks->counts) {
			uint32_t image = image_of(query, pick->count->frame);
			bool is_file = query->profile->images.items[image].kind == IMAGE_FILE;

			if (laxity >= !is_file + (image != pick->context->application))
				id_map_put(&samples, image)->number += pick->count->samples;
		}
	return samples;
}

static struct error *explain_several_binaries(const struct query *query,
					      const struct id_map *candidates, const char *busiest)
{
	scoped(string_list) paths = { 0 };

	id_map_for_each(candidate, candidates)
		if (paths.count < LISTED_LIMIT)
			note_add(&paths, "%s", query->profile->images.items[candidate->key].path);
	string_list_sort(&paths);

	autofree char *listed = string_list_join(&paths, ", ");
	struct error *err = error_new("gprof takes one binary");

	if (paths.count == 1)
		return error_set_remedy(
			error_set_cause(err, "there are samples for several builds of %s", listed),
			"choose one session");
	error_set_cause(err, "there are samples for %s%s", listed,
			candidates->entries.count > LISTED_LIMIT ? " and more" : "");
	return error_set_remedy(err, "name one, such as %s", busiest);
}

static uint64_t count_samples(const struct picks *picks)
{
	uint64_t samples = 0;

	vector_for_each(pick, &picks->counts)
		samples += pick->count->samples;
	return samples;
}

static struct error *choose_binary(struct binner *binner, enum histogram_choice choice)
{
	const struct query *query = binner->index.query;
	struct picks *picks = &binner->index.picks;
	scoped(id_map) candidates = find_candidates(query, picks);
	struct id_entry busiest = { 0 };

	id_map_for_each(candidate, &candidates)
		if (candidate->number >= busiest.number)
			busiest = *candidate;
	binner->image = busiest.key;

	const char *path = query->profile->images.items[binner->image].path;

	if (candidates.entries.count > 1 && choice == HISTOGRAM_INSISTS)
		return explain_several_binaries(query, &candidates, path);

	uint64_t all = count_samples(picks);

	vector_keep_if(pick, &picks->counts, image_of(query, pick->count->frame) == binner->image);

	uint64_t inside = count_samples(picks);

	if (inside > INT32_MAX)
		return error_set_remedy(error_new("%s has more samples than gprof can count", path),
					"choose fewer sessions, or use --format=pprof");
	if (inside < all && choice == HISTOGRAM_CHOOSES)
		note_add(query->notes,
			 "gprof takes one binary: exporting %s, which has %s of the samples; name "
			 "another to choose it",
			 path, phrase_share(inside, all).text);
	return NULL;
}

static struct error *read_word_format(const struct binner *binner)
{
	const struct image *image = &binner->index.query->profile->images.items[binner->image];
	struct binaries *binaries = resolver_binaries(binner->index.query->resolver);
	const struct elf_file *file = binaries_file(binaries, binner->image);

	if (!file)
		return binaries_explain_absence(
			binaries, binner->image,
			error_new("gprof needs the file of %s", image->path));
	binner->histogram->word_size = elf_file_word_size(file);
	binner->histogram->order = elf_file_order(file);
	return NULL;
}

static uint32_t function_of(const struct binner *binner, uint32_t frame)
{
	return symbolizer_chain(binner->index.query->symbolizer, frame).symbols[0];
}

static void apply_threshold(struct binner *binner)
{
	const struct query *query = binner->index.query;
	struct picks *picks = &binner->index.picks;
	scoped(id_map) weights = { 0 };
	uint64_t total = 0;

	vector_for_each(pick, &picks->counts) {
		id_map_put(&weights, function_of(binner, pick->count->frame))->number +=
			pick->count->weight;
		total += pick->count->weight;
	}
	vector_keep_if(
		pick, &picks->counts,
		percent_of(id_map_put(&weights, function_of(binner, pick->count->frame))->number,
			   total) >= query->options->threshold);
}

/* gprof gives a bin that two functions share to the second, so the first one's last byte moves. */
static uint64_t bin_of(const struct binner *binner, uint32_t index)
{
	struct resolver *resolver = binner->index.query->resolver;
	uint64_t vaddr = resolver_frame_vaddr(resolver, index);
	struct function function;

	if (resolver_function(resolver, &binner->index.query->profile->frames.items[index],
			      &function) &&
	    function.size > 1 && vaddr + 1 == function.vaddr + function.size)
		vaddr--;
	return vaddr - vaddr % HISTOGRAM_BIN_BYTES;
}

static int compare_bins(const void *left, const void *right)
{
	return COMPARE(((const struct histogram_bin *)left)->vaddr,
		       ((const struct histogram_bin *)right)->vaddr);
}

static void fill_bins(const struct binner *binner)
{
	scoped(id_map) samples = { 0 };

	vector_for_each(pick, &binner->index.picks.counts)
		id_map_put(&samples, bin_of(binner, pick->count->frame))->number +=
			pick->count->samples;
	id_map_for_each(bin, &samples)
		if (bin->number)
			vector_push(&binner->histogram->bins,
				    (struct histogram_bin){ bin->key, bin->number });
	vector_sort(&binner->histogram->bins, compare_bins);
}

/* Each `source` counts once, however often it has the arc. */
static void add_arc(struct binner *binner, const struct arc *call, size_t source)
{
	struct resolver *resolver = binner->index.query->resolver;
	uint32_t callee = function_of(binner, call->callee);
	struct id_entry *known = id_map_put(&binner->arcs, (uint64_t)call->caller << 32 | callee);

	if (!known->number) {
		struct histogram_arc arc = {
			.caller_vaddr = resolver_frame_vaddr(resolver, call->caller),
			.callee_vaddr = resolver_frame_vaddr(resolver, call->callee),
		};

		vector_push(&binner->histogram->arcs, arc);
		vector_push(&binner->last_counted, 0);
		known->number = binner->histogram->arcs.count;
	}

	uint32_t *samples = &binner->histogram->arcs.items[known->number - 1].samples;

	if (binner->last_counted.items[known->number - 1] != source + 1)
		*samples += MIN(call->samples, UINT32_MAX - *samples);
	binner->last_counted.items[known->number - 1] = source + 1;
}

/* gprof knows no libraries, so a function that one calls back belongs to whoever called that. */
static void add_stack_arcs(struct binner *binner)
{
	const struct query *query = binner->index.query;
	struct picks *picks = &binner->index.picks;
	const struct stack_node *stacks = query->profile->stacks.items;

	for (size_t i = 0; i < picks->counts.count; i++) {
		const struct count *count = picks->counts.items[i].count;
		struct arc call = { .callee = count->frame, .samples = count->samples };

		for (uint32_t stack = count->callers; stack != STACK_ROOT;
		     stack = stacks[stack].caller) {
			call.caller = stacks[stack].frame;
			if (image_of(query, call.caller) != binner->image)
				continue;
			add_arc(binner, &call, i);
			call.callee = call.caller;
		}
	}
}

static void add_recorded_arcs(struct binner *binner)
{
	const struct query *query = binner->index.query;
	struct picks *picks = &binner->index.picks;
	const struct event_summary *events = query->summary->events.items;
	uint32_t group = events[picks->counts.items[0].context->event].group;

	for (size_t i = 0; i < picks->arcs.count; i++) {
		const struct arc_pick *pick = &picks->arcs.items[i];

		if (events[pick->context->event].group == group &&
		    image_of(query, pick->arc->caller) == binner->image &&
		    image_of(query, pick->arc->callee) == binner->image)
			add_arc(binner, pick->arc, picks->counts.count + i);
	}
}

struct error *query_histogram(struct analysis *analysis, const struct selection *selection,
			      const struct query_options *options, enum histogram_choice choice,
			      struct histogram *histogram)
{
	struct query_options by_address = *options;

	by_address.vaddrs = true;
	by_address.inlines = false;

	scoped(binner) binner = { .histogram = histogram };

	TRY(sample_index_open(analysis, selection, &by_address, EVENTS_AS_TYPED, &binner.index));
	TRY(choose_event(&binner.index, choice));
	TRY(choose_binary(&binner, choice));
	TRY(read_word_format(&binner));
	apply_threshold(&binner);
	if (!binner.index.picks.counts.count)
		return error_set_remedy(error_new("no function reaches the threshold"),
					"give a lower one");
	fill_bins(&binner);
	add_stack_arcs(&binner);
	add_recorded_arcs(&binner);
	resolver_add_notes(binner.index.query->resolver);
	return NULL;
}

void histogram_clear(struct histogram *histogram)
{
	vector_clear(&histogram->bins);
	vector_clear(&histogram->arcs);
}
