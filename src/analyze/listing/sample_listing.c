#include "xperf/analyze/listing/sample_listing.h"

#include "xperf/analyze/query/time_filter.h"

struct lister {
	struct sample_listing *listing;
	const struct query *query;
	struct id_map images; /* each of these holds an index plus one */
	struct id_map functions; /* by raw name and file */
	struct hash_index samples;
	bool *stack_is_located;
};

static void lister_clear(struct lister *lister)
{
	id_map_clear(&lister->images);
	id_map_clear(&lister->functions);
	hash_index_clear(&lister->samples);
	free(lister->stack_is_located);
}

static uint32_t find_image(struct lister *lister, uint32_t image)
{
	struct id_entry *known = id_map_put(&lister->images, image);

	if (!known->number) {
		vector_push(&lister->listing->images,
			    (struct listed_image){
				    .image = &lister->query->profile->images.items[image],
				    .lowest_offset = UINT64_MAX,
			    });
		known->number = lister->listing->images.count;
	}
	return known->number - 1;
}

static void add_line(struct lister *lister, const char *name, const char *raw_name,
		     struct source_frame source)
{
	struct sample_listing *listing = lister->listing;
	uint32_t raw = string_pool_number(&listing->names, raw_name);
	uint32_t file = string_pool_number(&listing->names, source.file ? source.file : "");
	struct id_entry *known = id_map_put(&lister->functions, (uint64_t)raw << 32 | file);

	if (!known->number) {
		struct listed_function function = { .name = name };

		function.raw_name = listing->names.strings.items[raw];
		function.file = listing->names.strings.items[file];
		vector_push(&listing->functions, function);
		known->number = listing->functions.count;
	}
	vector_push(&listing->lines, (struct listed_line){ known->number - 1, source.line });
}

static void add_symbol_line(struct lister *lister, uint32_t symbol, struct source_frame source)
{
	const char *name = symbolizer_symbol_name(lister->query->symbolizer, symbol);
	const char *raw_name = symbolizer_symbol(lister->query->symbolizer, symbol)->raw_name;

	add_line(lister, name, raw_name ? raw_name : name, source);
}

/* Returns whether the debug info knew the frame. */
static bool add_frame_lines(struct lister *lister, uint32_t frame)
{
	uint32_t symbol = symbolizer_chain(lister->query->symbolizer, frame).symbols[0];
	uint32_t image = lister->query->profile->frames.items[frame].image;
	const struct source_frame *sources;
	size_t count = resolver_frame_sources(lister->query->resolver, frame, &sources);

	for (size_t i = 0; i + 1 < count; i++)
		if (sources[i].function)
			add_line(lister,
				 symbolizer_demangle(lister->query->symbolizer, image,
						     sources[i].function),
				 sources[i].function, sources[i]);
	add_symbol_line(lister, symbol, count ? sources[count - 1] : (struct source_frame){ 0 });
	return count;
}

/* The two markers are numbered after the profile's frames. */
static size_t marker_frame(const struct sample_listing *listing, enum stack_quality quality)
{
	return listing->index.query->profile->frames.count + quality - STACK_INFERRED;
}

static void locate_frame(struct lister *lister, uint32_t index)
{
	struct sample_listing *listing = lister->listing;
	struct listed_location location = { .image = NO_INDEX, .first_line = listing->lines.count };

	if (listing->location_of_frame[index])
		return;
	if (index >= marker_frame(listing, STACK_INFERRED)) {
		enum stack_quality quality =
			index - marker_frame(listing, STACK_INFERRED) + STACK_INFERRED;

		add_symbol_line(lister, symbolizer_marker(lister->query->symbolizer, quality),
				(struct source_frame){ 0 });
	} else {
		const struct frame *frame = &lister->query->profile->frames.items[index];

		location.image = find_image(lister, frame->image);
		location.file_offset = frame->file_offset;

		struct listed_image *image = &listing->images.items[location.image];

		image->has_lines |= add_frame_lines(lister, index);
		image->lowest_offset = MIN(image->lowest_offset, frame->file_offset);
		image->highest_offset = MAX(image->highest_offset, frame->file_offset);
	}
	location.line_count = listing->lines.count - location.first_line;
	vector_push(&listing->locations, location);
	listing->location_of_frame[index] = listing->locations.count;
}

static void locate_sample(struct lister *lister, const struct listed_sample *sample)
{
	const struct stack_node *stacks = lister->query->profile->stacks.items;

	locate_frame(lister, sample->frame);
	for (uint32_t stack = sample->callers;
	     stack != STACK_ROOT && !lister->stack_is_located[stack];
	     stack = stacks[stack].caller) {
		lister->stack_is_located[stack] = true;
		locate_frame(lister, stacks[stack].frame);
	}
	if (sample->quality != STACK_COMPLETE)
		locate_frame(lister, marker_frame(lister->listing, sample->quality));
}

static void add_label(struct sample_listing *listing, uint32_t origin, const char *key,
		      const char *text)
{
	if (key && *text)
		vector_push(&listing->labels, (struct listed_label){ origin, key, text });
}

static void add_id_label(struct sample_listing *listing, uint32_t origin, const char *key,
			 uint32_t id)
{
	autofree char *text = xasprintf("%u", id);

	if (id != NO_INDEX)
		add_label(listing, origin, key, string_pool_keep(&listing->names, text));
}

/* Texts come first, then the ids of tasks, then the other ids. */
static void label_origin(struct sample_listing *listing, uint32_t origin)
{
	struct dimension_value values[DIMENSION_LIMIT];
	uint32_t recording = 0;

	for (size_t i = 0; i < dimension_count; i++) {
		values[i] = dimension_value(&dimensions[i], listing->index.query,
					    listing->index.origins.items[origin].context);
		add_label(listing, origin, dimensions[i].text_field, values[i].text);
		recording = recording ?: values[i].recording;
	}
	for (size_t i = 0; i < dimension_count; i++)
		if (dimensions[i].is_task)
			add_id_label(listing, origin, dimensions[i].id_field, values[i].id);
	for (size_t i = 0; i < dimension_count; i++)
		if (!dimensions[i].is_task)
			add_id_label(listing, origin, dimensions[i].id_field, values[i].id);
	add_id_label(listing, origin, "recording", recording ?: NO_INDEX);
}

static struct listed_sample *find_sample(struct lister *lister, const struct pick *pick)
{
	struct sample_listing *listing = lister->listing;
	struct listed_sample key = {
		.event = pick->column,
		.origin = groups_number(&listing->index.origins, pick->count->context),
		.frame = pick->count->frame,
		.callers = pick->count->callers,
		.quality = MAX(pick->context->quality, STACK_COMPLETE),
	};
	uint64_t hash = hash_mix(hash_mix(0, (uint64_t)key.event << 32 | key.origin),
				 (uint64_t)key.frame << 32 | key.callers);

	hash_index_for_each(row, &lister->samples, hash) {
		struct listed_sample *known = &listing->samples.items[row];

		if (known->frame == key.frame && known->callers == key.callers &&
		    known->event == key.event && known->origin == key.origin &&
		    known->quality == key.quality)
			return known;
	}
	locate_sample(lister, &key);
	hash_index_add(&lister->samples, hash, listing->samples.count);
	return vector_push(&listing->samples, key);
}

static uint32_t busiest_application(const struct query *query, const struct picks *picks)
{
	autofree uint64_t *samples = xcalloc(query->profile->images.count, sizeof(*samples));
	uint32_t busiest = picks->counts.items[0].context->application;

	vector_for_each(pick, &picks->counts) {
		samples[pick->context->application] += pick->count->samples;
		if (samples[pick->context->application] > samples[busiest])
			busiest = pick->context->application;
	}
	return busiest;
}

static uint64_t time_within_ns(const struct run *run, uint64_t time_ms)
{
	return time_ms > run->duration_ns / NS_PER_MS ? run->duration_ns : time_ms * NS_PER_MS;
}

/* From the first selected moment to the last. A recording's runs follow each other, but ranks
 * overlap. */
static void find_time_span(const struct query *query, struct sample_listing *listing)
{
	const struct description *description = &query->profile->description;
	autofree uint64_t *lengths_ns = xcalloc(description->recordings.count, sizeof(uint64_t));
	uint64_t start_ns = UINT64_MAX;
	uint64_t end_ns = 0;

	vector_for_each(run, &description->runs) {
		const struct recording *recording = &description->recordings.items[run->recording];
		struct slice_range slices = time_filter_slices(&query->selection->time, run);
		uint64_t began_ns = recording->start_unix_ns + lengths_ns[run->recording];

		lengths_ns[run->recording] += run->duration_ns;
		if (slices.from_ms >= slices.to_ms || !dimension_admits_rank(query, recording))
			continue;
		start_ns = MIN(start_ns, began_ns + time_within_ns(run, slices.from_ms));
		end_ns = MAX(end_ns, began_ns + time_within_ns(run, slices.to_ms));
	}
	listing->start_unix_ns = start_ns;
	listing->duration_ns = end_ns - start_ns;
}

struct error *query_samples(struct analysis *analysis, const struct selection *selection,
			    const struct query_options *options, struct sample_listing *listing)
{
	*listing = (struct sample_listing){ 0 };
	TRY(sample_index_open(analysis, selection, options, EVENTS_AS_TYPED, &listing->index));

	const struct query *query = listing->index.query;
	const struct picks *picks = &listing->index.picks;
	const struct profile *profile = query->profile;
	scoped(lister) lister = {
		.listing = listing,
		.query = query,
		.stack_is_located = xcalloc(profile->stacks.count, sizeof(bool)),
	};

	listing->location_of_frame = xcalloc(profile->frames.count + 2, sizeof(uint32_t));
	listing->command = profile->description.recordings.items[0].command;
	find_time_span(query, listing);
	sample_index_find_origins(&listing->index, dimensions, dimension_count);
	for (uint32_t i = 0; i < listing->index.origins.count; i++)
		label_origin(listing, i);
	find_image(&lister, busiest_application(query, picks));
	vector_for_each(pick, &picks->counts) {
		struct listed_sample *sample = find_sample(&lister, pick);

		sample->samples += pick->count->samples;
		sample->weight += pick->count->weight;
	}
	resolver_add_notes(query->resolver);
	return NULL;
}

void sample_listing_stack(const struct sample_listing *listing, const struct listed_sample *sample,
			  struct location_list *stack)
{
	const struct stack_node *nodes = listing->index.query->profile->stacks.items;

	stack->count = 0;
	vector_push(stack, listing->location_of_frame[sample->frame] - 1);
	for (uint32_t node = sample->callers; node != STACK_ROOT; node = nodes[node].caller)
		vector_push(stack, listing->location_of_frame[nodes[node].frame] - 1);
	if (sample->quality != STACK_COMPLETE)
		vector_push(stack,
			    listing->location_of_frame[marker_frame(listing, sample->quality)] - 1);
}

void sample_listing_clear(struct sample_listing *listing)
{
	vector_clear(&listing->images);
	vector_clear(&listing->functions);
	vector_clear(&listing->lines);
	vector_clear(&listing->locations);
	vector_clear(&listing->labels);
	vector_clear(&listing->samples);
	string_pool_clear(&listing->names);
	free(take(listing->location_of_frame));
	sample_index_clear(&listing->index);
}
