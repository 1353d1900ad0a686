#include "pipeline.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <time.h>

#include "describe.h"
#include "samples.h"
#include "xperf/base/text.h"
#include "xperf/collect/stream/order.h"
#include "xperf/unwind/unwind.h"

#define BLOCK_BYTES (64 * KIB)
/* An old perf marks no rounds. This is more than the rings of most machines hold. */
#define LONGEST_ROUND_BYTES (64 * MIB)

enum {
	MOST_NAMELESS_SHOWN = 3
};

/* perf ends by stating each event's losses again, from a count that misses none. */
struct restated_losses {
	uint64_t stated;
	uint64_t in_hardware;
};

struct perf_pipeline {
	const struct perf_header *header;
	struct profile *profile;
	struct string_list *notes;
	struct fold_source *sources;
	struct restated_losses *losses;
	bool has_restated_losses;
	bool has_times;
	bool has_build_ids;
	bool has_named_files;
	uint64_t register_mask;
	struct utsname here;

	struct buffer block;
	size_t round_bytes;
	struct orderer *orderer;
	struct aggregator *aggregator;
	struct sample_feed feed;

	struct string_pool nameless; /* images that have samples and no names */
	struct id_map nameless_samples; /* by their numbers in that pool */
};

static struct run *current_run(const struct perf_pipeline *pipeline)
{
	return vector_last(&pipeline->profile->description.runs);
}

static bool all_have_times(const struct record_sources *sources)
{
	vector_for_each(layout, &sources->layouts)
		if (!layout->sample_id_all || !(layout->sample_type & PERF_SAMPLE_TIME))
			return false;
	return true;
}

static void start_aggregator(struct perf_pipeline *pipeline, const struct recording *recording,
			     const struct origin *origin)
{
	const struct perf_header *header = pipeline->header;
	const struct perf_attr *first = header->attrs.items;

	/* Only files that are here can be unwound, so with no better word the machine is ours. */
	uname(&pipeline->here);

	struct aggregator_options folding = {
		.machine = header->machine ?: pipeline->here.machine,
		.register_mask = pipeline->register_mask,
		.stack_mode = recording->stack_mode,
		.separate_threads = recording->separate_threads,
		.separate_cpus = recording->separate_cpus,
		.origin = origin,
		.marks_exec = perf_has_flag(header, ATTR_COMM_EXEC),
		.monotonic = (first->flags & ATTR_USE_CLOCK) && first->clock == CLOCK_MONOTONIC,
	};

	if (folding.register_mask && !unwind_register_mask(folding.machine))
		note_add(pipeline->notes,
			 "xperf cannot unwind stack copies from %s, so stacks are cut short",
			 folding.machine);
	pipeline->aggregator = aggregator_new(&folding, pipeline->notes);
	pipeline->feed =
		(struct sample_feed){ .aggregator = pipeline->aggregator, .header = header };
	aggregator_begin_run(pipeline->aggregator,
			     &(struct fold_run){ .profile = pipeline->profile,
						 .sources = pipeline->sources,
						 .source_count = header->attrs.count });
}

struct perf_pipeline *perf_pipeline_new(struct perf_header *header,
					const struct perf_import_options *options,
					const struct origin *origin, struct profile *profile,
					struct string_list *notes)
{
	struct perf_pipeline *pipeline = xmalloc(sizeof(*pipeline));
	struct recording recording = perf_describe_recording(header);

	*pipeline = (struct perf_pipeline){
		.header = header,
		.profile = profile,
		.notes = notes,
		.sources = xcalloc(header->attrs.count, sizeof(*pipeline->sources)),
		.losses = xcalloc(header->attrs.count, sizeof(*pipeline->losses)),
		.has_times = all_have_times(&header->sources),
		.register_mask = perf_register_mask(header),
		.orderer = orderer_new(&header->sources),
	};
	for (uint32_t source = 0; source < header->attrs.count; source++)
		pipeline->sources[source] = perf_describe_source(header, source);
	recording.separate_threads = options->separate_threads;
	recording.separate_cpus = options->separate_cpus &&
				  (header->sources.layouts.items[0].sample_type & PERF_SAMPLE_CPU);
	if (options->separate_cpus && !recording.separate_cpus)
		note_add(notes, "the samples do not give their CPU; use perf record --sample-cpu");
	perf_note_omissions(header, notes);

	struct run run = { .recording =
				   description_add_recording(&profile->description, &recording) };

	description_add_run(&profile->description, &run);
	start_aggregator(pipeline, &recording, origin);
	return pipeline;
}

void perf_pipeline_free(struct perf_pipeline *pipeline)
{
	if (!pipeline)
		return;
	sample_feed_clear(&pipeline->feed);
	aggregator_free(pipeline->aggregator);
	orderer_free(pipeline->orderer);
	buffer_clear(&pipeline->block);
	string_pool_clear(&pipeline->nameless);
	id_map_clear(&pipeline->nameless_samples);
	free(pipeline->losses);
	free(pipeline->sources);
	free(pipeline);
}

static void deliver(struct perf_pipeline *pipeline, struct record *record)
{
	const struct record_layout *layouts = pipeline->header->sources.layouts.items;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (layouts[record->source].register_mask != pipeline->register_mask ||
		    !(layouts[record->source].sample_type & PERF_SAMPLE_STACK_USER))
			record->sample.register_abi = 0;
	} else if (record->type == PERF_RECORD_MMAP) {
		perf_header_identify(pipeline->header, record);
		pipeline->has_build_ids |= record->mmap.build_id.left != 0;
	} else if (record->type == PERF_RECORD_LOST_SAMPLES && record->source != NO_INDEX) {
		bool is_restated =
			!record->time_ns && (layouts[record->source].read_format & FORMAT_LOST);
		struct restated_losses *losses = &pipeline->losses[record->source];

		*(is_restated ? &losses->stated : &losses->in_hardware) += record->lost;
		pipeline->has_restated_losses |= is_restated;
	} else if (record->type == PERF_RECORD_FORK && !record->time_ns) {
		/* perf made it up for a task that was running, and which has mappings of its own.
		 */
		return;
	}
	sample_feed_take(&pipeline->feed, record);
}

static void close_block(struct perf_pipeline *pipeline)
{
	if (pipeline->block.size)
		orderer_add(pipeline->orderer, &pipeline->block);
}

void perf_pipeline_end_round(struct perf_pipeline *pipeline)
{
	close_block(pipeline);
	orderer_end_round(pipeline->orderer);
	pipeline->round_bytes = 0;
}

void perf_pipeline_take(struct perf_pipeline *pipeline, struct cursor bytes)
{
	const struct record_sources *sources = &pipeline->header->sources;
	struct record record;

	record_peek(sources, bytes, &record);
	/* What perf makes up has no time, and describes how things stood at the start. */
	if (!pipeline->has_times || !record.time_ns || record.time_ns == UINT64_MAX) {
		bool decoded = record_decode(sources, bytes, &record);

		if (record.time_ns == UINT64_MAX)
			record.time_ns = 0;
		if (decoded)
			deliver(pipeline, &record);
		current_run(pipeline)->bad_records += !decoded;
		return;
	}
	if (pipeline->block.size + bytes.left > BLOCK_BYTES)
		close_block(pipeline);
	buffer_put(&pipeline->block, bytes.next, bytes.left);
	pipeline->round_bytes += bytes.left;
	if (pipeline->round_bytes >= LONGEST_ROUND_BYTES)
		perf_pipeline_end_round(pipeline);
}

bool perf_pipeline_step(struct perf_pipeline *pipeline)
{
	struct record record;

	if (!orderer_next(pipeline->orderer, &record))
		return false;
	deliver(pipeline, &record);
	return true;
}

void perf_pipeline_release_all(struct perf_pipeline *pipeline)
{
	close_block(pipeline);
	orderer_release_all(pipeline->orderer);
}

static void count_nameless(struct perf_pipeline *pipeline)
{
	const struct profile *profile = pipeline->profile;
	autofree uint64_t *samples = xcalloc(profile->images.count + 1, sizeof(*samples));

	vector_for_each(count, &profile->counts)
		samples[profile->frames.items[count->frame].image] += count->samples;
	for (size_t i = 0; i < profile->images.count; i++) {
		const struct image *image = &profile->images.items[i];
		bool is_kernel = image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;

		pipeline->has_named_files |= image->kind == IMAGE_FILE && image->functions.count;
		if (!samples[i] || image->functions.count ||
		    !(is_kernel || image->kind == IMAGE_FILE))
			continue;

		uint32_t number = string_pool_number(&pipeline->nameless,
						     image->kind == IMAGE_KERNEL ? "the kernel"
										 : image->path);

		id_map_put(&pipeline->nameless_samples, number)->number += samples[i];
	}
}

static int compare_most_first(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->key, b->key);
}

static void note_naming(struct perf_pipeline *pipeline)
{
	struct id_map *images = &pipeline->nameless_samples;
	size_t shown = MIN(images->entries.count, MOST_NAMELESS_SHOWN);
	scoped(buffer) list = { 0 };

	vector_sort(&images->entries, compare_most_first);
	for (size_t i = 0; i < shown; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "",
			      pipeline->nameless.strings.items[images->entries.items[i].key]);
	if (images->entries.count > shown)
		buffer_printf(&list, " and %zu more", images->entries.count - shown);
	if (pipeline->has_named_files && !pipeline->has_build_ids)
		note_add(pipeline->notes,
			 "the recording has no build ids, so files were recognised "
			 "by their inodes and times");
	if (shown)
		note_add(pipeline->notes,
			 "no function names for %s: nothing here is known to be what was recorded; "
			 "%s",
			 buffer_text(&list),
			 pipeline->has_build_ids ? "import where it was recorded, or unpack a "
						   "'perf archive' into ~/.debug"
						 : "it has no build ids, which 'perf record "
						   "--buildid-mmap' always gives");
	id_map_clear(images);
}

static void flush(struct perf_pipeline *pipeline, enum flush_reason reason)
{
	struct disorder disorder = orderer_take_disorder(pipeline->orderer);

	aggregator_flush(pipeline->aggregator, reason);
	current_run(pipeline)->late_records += disorder.late;
	current_run(pipeline)->bad_records += disorder.bad;
	count_nameless(pipeline);
}

void perf_pipeline_flush(struct perf_pipeline *pipeline, bool emptying)
{
	flush(pipeline, emptying ? FLUSH_TABLES : FLUSH_CHECKPOINT);
	if (emptying)
		aggregator_forget_tables(pipeline->aggregator);
}

uint64_t perf_pipeline_finish(struct perf_pipeline *pipeline)
{
	sample_feed_flush(&pipeline->feed);
	flush(pipeline, FLUSH_RUN);
	for (uint32_t source = 0; source < pipeline->header->attrs.count; source++) {
		struct tally *tally = aggregator_tally(pipeline->aggregator, source);
		const struct restated_losses *losses = &pipeline->losses[source];

		if (tally && pipeline->has_restated_losses)
			tally->lost_samples = losses->stated + losses->in_hardware;
	}
	note_naming(pipeline);
	return aggregator_sample_count(pipeline->aggregator);
}
