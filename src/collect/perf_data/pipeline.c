#include "pipeline.h"

#include <sys/utsname.h>
#include <time.h>

#include "describe.h"
#include "samples.h"
#include "xperf/unwind/unwind.h"

#define BLOCK_BYTES (64 * KIB)
/* An old perf marks no rounds. This is more than the rings of most machines hold. */
#define LONGEST_ROUND_BYTES (64 * MIB)

/* perf ends by stating each event's losses again, from a count that misses none. */
struct restated_losses {
	uint64_t stated;
	uint64_t in_hardware;
};

struct perf_pipeline {
	const struct perf_header *header;
	struct channel_meaning *channels;
	struct restated_losses *losses;
	bool has_restated_losses;
	bool has_times;
	bool has_build_ids;
	uint64_t register_mask;
	struct utsname here;

	struct buffer block;
	size_t round_bytes;
	struct orderer *orderer;
	struct aggregator *aggregator;
	struct copies *copies;
	struct feed *feed;
	struct sample_joiner joiner;
};

static bool all_have_times(const struct record_channels *channels)
{
	vector_for_each(layout, &channels->layouts)
		if (!layout->sample_id_all || !(layout->sample_type & PERF_SAMPLE_TIME))
			return false;
	return true;
}

void perf_pipeline_describe(const struct perf_header *header,
			    const struct perf_import_options *options, struct recording *recording,
			    struct aggregator_options *folding, struct string_list *notes)
{
	const struct perf_attr *first = header->attrs.items;

	*recording = perf_describe_recording(header);
	recording->separate_threads = options->separate_threads;
	recording->separate_cpus =
		options->separate_cpus &&
		(header->channels.layouts.items[0].sample_type & PERF_SAMPLE_CPU);
	if (options->separate_cpus && !recording->separate_cpus)
		note_add(notes, "the samples do not give their CPU; use perf record --sample-cpu");
	perf_note_omissions(header, notes);
	*folding = (struct aggregator_options){
		.separate_threads = recording->separate_threads,
		.separate_cpus = recording->separate_cpus,
		.marks_exec = perf_has_flag(header, ATTR_COMM_EXEC),
		.monotonic = (first->flags & ATTR_USE_CLOCK) && first->clock == CLOCK_MONOTONIC,
	};
}

struct perf_pipeline *perf_pipeline_new(struct perf_header *header, struct aggregator *aggregator,
					struct copies *copies, struct string_list *notes)
{
	struct perf_pipeline *pipeline = xmalloc(sizeof(*pipeline));

	*pipeline = (struct perf_pipeline){
		.header = header,
		.channels = xcalloc(header->attrs.count, sizeof(*pipeline->channels)),
		.losses = xcalloc(header->attrs.count, sizeof(*pipeline->losses)),
		.has_times = all_have_times(&header->channels),
		.register_mask = perf_register_mask(header),
		.orderer = orderer_new(&header->channels),
		.aggregator = aggregator,
		.copies = copies,
	};
	for (uint32_t channel = 0; channel < header->attrs.count; channel++)
		pipeline->channels[channel] = perf_describe_channel(header, channel);
	/* Only files that are here can be unwound, so with no better word the machine is ours. */
	uname(&pipeline->here);

	const char *machine = header->machine ?: pipeline->here.machine;

	if (pipeline->register_mask && !unwind_register_mask(machine))
		note_add(notes, "xperf cannot unwind stack copies from %s, so stacks are cut short",
			 machine);
	pipeline->feed = feed_new(
		aggregator,
		&(struct feed_options){ .walker = { .machine = machine,
						    .register_mask = pipeline->register_mask } });
	pipeline->joiner = sample_joiner_make(pipeline->feed, header);
	feed_begin_run(pipeline->feed, pipeline->channels, header->attrs.count, (struct race){ 0 });
	return pipeline;
}

void perf_pipeline_free(struct perf_pipeline *pipeline)
{
	if (!pipeline)
		return;
	sample_joiner_clear(&pipeline->joiner);
	feed_free(pipeline->feed);
	orderer_free(pipeline->orderer);
	buffer_clear(&pipeline->block);
	free(pipeline->losses);
	free(pipeline->channels);
	free(pipeline);
}

static void deliver(struct perf_pipeline *pipeline, struct record *record)
{
	const struct record_layout *layouts = pipeline->header->channels.layouts.items;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (layouts[record->channel].register_mask != pipeline->register_mask ||
		    !(layouts[record->channel].sample_type & PERF_SAMPLE_STACK_USER))
			record->sample.register_abi = 0;
	} else if (record->type == PERF_RECORD_MMAP) {
		perf_header_identify(pipeline->header, record);
		copies_seek(pipeline->copies, &record->mmap);
		pipeline->has_build_ids |= record->mmap.build_id.left != 0;
	} else if (record->type == PERF_RECORD_LOST_SAMPLES && record->channel != NO_INDEX) {
		bool is_restated =
			!record->time_ns && (layouts[record->channel].read_format & FORMAT_LOST);
		struct restated_losses *losses = &pipeline->losses[record->channel];

		*(is_restated ? &losses->stated : &losses->in_hardware) += record->lost;
		pipeline->has_restated_losses |= is_restated;
	} else if (record->type == PERF_RECORD_FORK && !record->time_ns) {
		/* perf made it up for a task that was running, and which has mappings of its own.
		 */
		return;
	}
	sample_joiner_take(&pipeline->joiner, record);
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
	const struct record_channels *channels = &pipeline->header->channels;
	struct record record;

	record_peek(channels, bytes, &record);
	/* What perf makes up has no time, and describes how things stood at the start. */
	if (!pipeline->has_times || !record.time_ns || record.time_ns == UINT64_MAX) {
		bool decoded = record_decode(channels, bytes, &record);

		if (record.time_ns == UINT64_MAX)
			record.time_ns = 0;
		if (decoded)
			deliver(pipeline, &record);
		aggregator_run(pipeline->aggregator)->bad_records += !decoded;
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

void perf_pipeline_flush(struct perf_pipeline *pipeline, bool has_run_ended)
{
	bool restates = has_run_ended && pipeline->has_restated_losses;

	if (has_run_ended)
		sample_joiner_flush(&pipeline->joiner);
	feed_flush(pipeline->feed, pipeline->orderer, has_run_ended);
	for (uint32_t channel = 0; restates && channel < pipeline->header->attrs.count; channel++) {
		struct tally *tally = feed_tally(pipeline->feed, channel);
		const struct restated_losses *losses = &pipeline->losses[channel];

		if (tally)
			tally->lost_samples = losses->stated + losses->in_hardware;
	}
}

bool perf_pipeline_has_build_ids(const struct perf_pipeline *pipeline)
{
	return pipeline->has_build_ids;
}
