#include "samples.h"

#include "xperf/base/hash.h"

#define MOST_WAITING_BYTES (32 * MIB)

struct waiting_sample {
	struct record record;
	uint64_t cookie;
	void *chain; /* the record's own copy */
};

struct waiting_thread {
	VECTOR(struct waiting_sample) samples;
	size_t bytes;
};

static void waiting_thread_free(struct waiting_thread *thread)
{
	vector_for_each(sample, &thread->samples)
		free(sample->chain);
	vector_clear(&thread->samples);
	free(thread);
}

/* A thread gives its user frames once, as it leaves the kernel, for all its samples since it
 * entered. `answer` is NULL if it never will. */
static void release(struct sample_joiner *joiner, uint32_t tid, const struct record *answer)
{
	struct waiting_thread *thread = id_map_pointer(&joiner->waiting, tid);

	if (!thread)
		return;
	vector_for_each(sample, &thread->samples)
		feed_take_deferred(joiner->feed, &sample->record,
				   answer && answer->deferred.cookie == sample->cookie
					   ? answer->deferred.chain
					   : (struct cursor){ 0 });
	joiner->waiting_bytes -= thread->bytes;
	id_map_remove(&joiner->waiting, tid);
	waiting_thread_free(thread);
}

void sample_joiner_flush(struct sample_joiner *joiner)
{
	while (joiner->waiting.entries.count)
		release(joiner, (uint32_t)vector_last(&joiner->waiting.entries)->key, NULL);
}

void sample_joiner_clear(struct sample_joiner *joiner)
{
	id_map_for_each(entry, &joiner->waiting)
		waiting_thread_free(entry->pointer);
	id_map_clear(&joiner->waiting);
	id_map_clear(&joiner->last_readings);
}

static void take_sample(struct sample_joiner *joiner, const struct record *record)
{
	struct cursor chain = record->sample.chain;
	struct cursor rest = chain;

	cursor_bytes(&rest, (uint64_t)rest.left - 2 * sizeof(uint64_t));
	if (cursor_u64(&rest) != CONTEXT_USER_DEFERRED) {
		feed_take(joiner->feed, record);
		return;
	}

	struct waiting_sample sample = { .record = *record, .cookie = cursor_u64(&rest) };
	struct id_entry *entry = id_map_put(&joiner->waiting, record->tid);
	size_t bytes = sizeof(sample) + chain.left;

	sample.chain = xmemdup(chain.next, chain.left);
	sample.record.sample = (struct sample_fields){
		.ip = record->sample.ip,
		.period = record->sample.period,
		.chain = cursor_over(sample.chain, chain.left, chain.order),
	};
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct waiting_thread));

	struct waiting_thread *thread = entry->pointer;

	vector_push(&thread->samples, sample);
	thread->bytes += bytes;
	joiner->waiting_bytes += bytes;
	if (joiner->waiting_bytes > MOST_WAITING_BYTES)
		sample_joiner_flush(joiner);
}

/* What a counter has gained since it was last read weighs the sample. */
static void take_reading(struct sample_joiner *joiner, struct record sample, uint64_t id,
			 uint64_t value)
{
	uint32_t channel = record_channels_find(&joiner->header->channels, id);
	bool per_thread = joiner->header->attrs.items[sample.channel].flags & ATTR_INHERIT;

	if (channel == NO_INDEX)
		return;

	struct id_entry *last = id_map_put(&joiner->last_readings,
					   per_thread ? hash_mix(hash_mix(0, id), sample.tid) : id);

	sample.channel = channel;
	/* It starts again when a thread id is reused. */
	sample.sample.period = value < last->number ? value : value - last->number;
	last->number = value;
	if (sample.sample.period)
		take_sample(joiner, &sample);
}

static void skip_times(struct cursor *counters, uint64_t format)
{
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		cursor_u64(counters);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		cursor_u64(counters);
}

static void take_counters(struct sample_joiner *joiner, const struct record *sample,
			  uint64_t format)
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
		take_reading(joiner, *sample, cursor_u64(&counters), value);
		if (format & FORMAT_LOST)
			cursor_u64(&counters);
	}
}

void sample_joiner_take(struct sample_joiner *joiner, const struct record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		uint64_t format =
			joiner->header->channels.layouts.items[record->channel].read_format;

		if (record->sample.counters.left && (format & PERF_FORMAT_ID))
			take_counters(joiner, record, format);
		else
			take_sample(joiner, record);
		return;
	}
	if (record->type == RECORD_CALLCHAIN_DEFERRED)
		release(joiner, record->tid, record);
	else if (record->type == PERF_RECORD_EXIT ||
		 (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)))
		release(joiner, record->tid, NULL);
	feed_take(joiner->feed, record);
}
