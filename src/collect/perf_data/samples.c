#include "samples.h"

#include "xperf/base/hash.h"

#define MOST_WAITING_BYTES (32 * MIB)

struct waiting_sample {
	struct record record;
	uint64_t cookie;
	VECTOR(uint64_t) chain; /* up to and with PERF_CONTEXT_USER */
};

struct waiting_thread {
	VECTOR(struct waiting_sample) samples;
	size_t bytes;
};

static void waiting_thread_free(struct waiting_thread *thread)
{
	vector_for_each(sample, &thread->samples)
		vector_clear(&sample->chain);
	vector_clear(&thread->samples);
	free(thread);
}

static void fold_joined(struct sample_feed *feed, struct waiting_sample *sample,
			struct cursor user_chain)
{
	/* An address in no mapping marks the stack as cut short. */
	if (!user_chain.left)
		vector_push(&sample->chain, 0);
	while (user_chain.left)
		vector_push(&sample->chain, cursor_u64(&user_chain));
	sample->record.sample.chain = cursor_over(
		sample->chain.items, sample->chain.count * sizeof(uint64_t), ORDER_HOST);
	aggregator_take(feed->aggregator, &sample->record);
	vector_clear(&sample->chain);
}

/* A thread gives its user frames once, as it leaves the kernel, for all its samples since it
 * entered. `answer` is NULL if it never will. */
static void release(struct sample_feed *feed, uint32_t tid, const struct record *answer)
{
	struct waiting_thread *thread = id_map_pointer(&feed->waiting, tid);

	if (!thread)
		return;
	vector_for_each(sample, &thread->samples)
		fold_joined(feed, sample,
			    answer && answer->deferred.cookie == sample->cookie
				    ? answer->deferred.chain
				    : (struct cursor){ 0 });
	feed->waiting_bytes -= thread->bytes;
	id_map_remove(&feed->waiting, tid);
	waiting_thread_free(thread);
}

void sample_feed_flush(struct sample_feed *feed)
{
	while (feed->waiting.entries.count)
		release(feed, (uint32_t)vector_last(&feed->waiting.entries)->key, NULL);
}

void sample_feed_clear(struct sample_feed *feed)
{
	id_map_for_each(entry, &feed->waiting)
		waiting_thread_free(entry->pointer);
	id_map_clear(&feed->waiting);
	id_map_clear(&feed->last_readings);
}

static void take_sample(struct sample_feed *feed, const struct record *record)
{
	struct cursor rest = record->sample.chain;
	struct cursor given = cursor_part(&rest, (uint64_t)rest.left - 2 * sizeof(uint64_t));

	if (cursor_u64(&rest) != CONTEXT_USER_DEFERRED) {
		aggregator_take(feed->aggregator, record);
		return;
	}

	struct waiting_sample sample = { .record = *record, .cookie = cursor_u64(&rest) };
	struct id_entry *entry = id_map_put(&feed->waiting, record->tid);
	size_t bytes = sizeof(sample) + record->sample.chain.left;

	sample.record.sample =
		(struct sample_fields){ .ip = record->sample.ip, .period = record->sample.period };
	while (given.left)
		vector_push(&sample.chain, cursor_u64(&given));
	vector_push(&sample.chain, PERF_CONTEXT_USER);
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct waiting_thread));

	struct waiting_thread *thread = entry->pointer;

	vector_push(&thread->samples, sample);
	thread->bytes += bytes;
	feed->waiting_bytes += bytes;
	if (feed->waiting_bytes > MOST_WAITING_BYTES)
		sample_feed_flush(feed);
}

/* What a counter has gained since it was last read weighs the sample. */
static void take_reading(struct sample_feed *feed, struct record sample, uint64_t id,
			 uint64_t value)
{
	uint32_t source = record_sources_find(&feed->header->sources, id);
	bool per_thread = feed->header->attrs.items[sample.source].flags & ATTR_INHERIT;

	if (source == NO_INDEX)
		return;

	struct id_entry *last = id_map_put(&feed->last_readings,
					   per_thread ? hash_mix(hash_mix(0, id), sample.tid) : id);

	sample.source = source;
	/* It starts again when a thread id is reused. */
	sample.sample.period = value < last->number ? value : value - last->number;
	last->number = value;
	if (sample.sample.period)
		take_sample(feed, &sample);
}

static void skip_times(struct cursor *counters, uint64_t format)
{
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		cursor_u64(counters);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		cursor_u64(counters);
}

static void take_counters(struct sample_feed *feed, const struct record *sample, uint64_t format)
{
	struct cursor counters = sample->sample.counters;
	bool is_group = format & PERF_FORMAT_GROUP;

	if (is_group) {
		cursor_u64(&counters);
		skip_times(&counters, format);
	}
	while (counters.left) {
		uint64_t value = cursor_u64(&counters);

		if (!is_group)
			skip_times(&counters, format);
		take_reading(feed, *sample, cursor_u64(&counters), value);
		if (format & FORMAT_LOST)
			cursor_u64(&counters);
	}
}

void sample_feed_take(struct sample_feed *feed, const struct record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		uint64_t format = feed->header->sources.layouts.items[record->source].read_format;

		if (record->sample.counters.left && (format & PERF_FORMAT_ID))
			take_counters(feed, record, format);
		else
			take_sample(feed, record);
		return;
	}
	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		release(feed, record->tid, record);
	else if (record->type == PERF_RECORD_EXIT ||
		 (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)))
		release(feed, record->tid, NULL);
	aggregator_take(feed->aggregator, record);
}
