#include "xperf/collect/stream/order.h"

#include "xperf/base/prefetch.h"

#define PREFETCHED_BYTES 512 /* of the next record: all but its stack */

struct entry {
	uint64_t time_ns;
	uint32_t offset;
	uint16_t size; /* 0: a suspected loss */
	bool is_sample;
};

/* One ring's records from one round, with an entry for each in order of time. */
struct block {
	struct buffer records;
	VECTOR(struct entry) entries;
	size_t next;
	uint64_t sequence;
	bool has_untimed;
	bool has_side_band;
};

/* The time is kept here so that sifting does not have to visit the blocks. */
struct head {
	uint64_t time_ns;
	struct block *block;
};

struct heap {
	struct head *items;
	size_t count;
	size_t capacity;
};

struct orderer {
	const struct record_channels *channels;
	bool relaxed;
	VECTOR(struct block *) arriving;
	struct heap strict;
	struct heap loose; /* if relaxed, the blocks that hold only samples */
	struct block *spent; /* the last record delivered points into it */
	struct id_map births; /* this round's new tasks, and when they were forked */
	uint64_t blocks_seen;
	uint64_t newest_ns;
	uint64_t newest_before_round_ns;
	uint64_t released_ns;
	uint64_t delivered_ns;
	uint64_t delivered_strict_ns;
	struct disorder disorder;
};

struct orderer *orderer_new(const struct record_channels *channels)
{
	struct orderer *orderer = xcalloc(1, sizeof(*orderer));

	orderer->channels = channels;
	return orderer;
}

void orderer_relax(struct orderer *orderer)
{
	orderer->relaxed = true;
}

static void block_free(struct block *block)
{
	if (!block)
		return;
	buffer_clear(&block->records);
	vector_clear(&block->entries);
	free(block);
}

static void heap_clear(struct heap *heap)
{
	vector_for_each(head, heap)
		block_free(head->block);
	vector_clear(heap);
}

void orderer_free(struct orderer *orderer)
{
	if (!orderer)
		return;
	vector_for_each(block, &orderer->arriving)
		block_free(*block);
	heap_clear(&orderer->strict);
	heap_clear(&orderer->loose);
	block_free(orderer->spent);
	vector_clear(&orderer->arriving);
	id_map_clear(&orderer->births);
	free(orderer);
}

static struct cursor entry_bytes(const struct orderer *orderer, const struct block *block,
				 const struct entry *entry)
{
	return cursor_over(block->records.bytes + entry->offset, entry->size,
			   orderer->channels->order);
}

void orderer_add(struct orderer *orderer, struct buffer *records)
{
	struct block *block = *vector_push(&orderer->arriving, xcalloc(1, sizeof(*block)));
	struct cursor stream = cursor_over(records->bytes, records->size, orderer->channels->order);

	block->records = *records;
	block->sequence = orderer->blocks_seen++;
	*records = (struct buffer){ 0 };
	while (stream.left) {
		struct cursor bytes = record_next(&stream);
		struct record record;

		if (bytes.failed) {
			orderer->disorder.bad++;
			return;
		}
		record_peek(orderer->channels, bytes, &record);
		vector_push(&block->entries, (struct entry){
						     .time_ns = record.time_ns,
						     .offset = bytes.next - block->records.bytes,
						     .size = bytes.left,
						     .is_sample = record.type == PERF_RECORD_SAMPLE,
					     });
		orderer->newest_ns = MAX(orderer->newest_ns, record.time_ns);
		block->has_untimed |= !record.time_ns;
		block->has_side_band |= record.type != PERF_RECORD_SAMPLE;
		if (record.type == PERF_RECORD_FORK)
			id_map_put(&orderer->births, record.tid)->number = record.time_ns;
	}
}

void orderer_suspect_loss(struct orderer *orderer)
{
	struct block *block = *vector_last(&orderer->arriving);
	struct entry loss = { .offset = block->records.size };

	vector_for_each(entry, &block->entries)
		loss.time_ns = MAX(loss.time_ns, entry->time_ns);
	block->has_side_band = true;
	if (loss.time_ns)
		vector_push(&block->entries, loss);
}

/* Before sample_id_all, mappings and names have no time. One that its own task follows up in the
 * same ring is put just before that; any other as early as it can have happened. */
static void guess_times(struct orderer *orderer, struct block *block)
{
	struct record following = { .tid = NO_INDEX };
	uint64_t earliest_ns = MAX(orderer->newest_before_round_ns, 1);

	for (size_t i = block->entries.count; i-- > 0;) {
		struct entry *entry = &block->entries.items[i];
		struct record record;

		record_peek(orderer->channels, entry_bytes(orderer, block, entry), &record);
		if (entry->time_ns) {
			following = record;
			following.tid =
				record.type == PERF_RECORD_FORK ? record.parent.tid : record.tid;
		} else if (record.tid == following.tid) {
			entry->time_ns = following.time_ns;
		} else {
			following.tid = NO_INDEX;
		}
	}
	vector_for_each(entry, &block->entries) {
		if (!entry->time_ns) {
			struct record record;

			record_peek(orderer->channels, entry_bytes(orderer, block, entry), &record);

			const struct id_entry *birth = id_map_find(&orderer->births, record.tid);

			entry->time_ns = MAX(earliest_ns, birth ? birth->number + 1 : 0);
		}
		earliest_ns = entry->time_ns;
		orderer->newest_ns = MAX(orderer->newest_ns, entry->time_ns);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->offset, b->offset);
}

/* An interrupt between reading the clock and reserving space can invert neighbours in a ring. */
static void sort_block(struct block *block)
{
	for (size_t i = 1; i < block->entries.count; i++) {
		if (block->entries.items[i].time_ns < block->entries.items[i - 1].time_ns) {
			vector_sort(&block->entries, compare_entries);
			return;
		}
	}
}

/* On a coarse clock, a mapping must still come before the samples of the same instant. */
static bool comes_first(const struct head *a, const struct head *b)
{
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;

	bool a_is_sample = a->block->entries.items[a->block->next].is_sample;
	bool b_is_sample = b->block->entries.items[b->block->next].is_sample;

	return a_is_sample != b_is_sample ? b_is_sample : a->block->sequence < b->block->sequence;
}

static void heap_push(struct heap *heap, struct block *block)
{
	struct head head = { .time_ns = block->entries.items[0].time_ns, .block = block };
	size_t place = heap->count;

	vector_push(heap, head);
	for (; place && comes_first(&head, &heap->items[(place - 1) / 2]); place = (place - 1) / 2)
		heap->items[place] = heap->items[(place - 1) / 2];
	heap->items[place] = head;
}

static void heap_replace_top(struct heap *heap, struct head head)
{
	struct head *heads = heap->items;
	size_t place = 0;

	for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
		child += child + 1 < heap->count && comes_first(&heads[child + 1], &heads[child]);
		if (!comes_first(&heads[child], &head))
			break;
		heads[place] = heads[child];
	}
	heads[place] = head;
}

void orderer_end_round(struct orderer *orderer)
{
	vector_for_each(block, &orderer->arriving) {
		if ((*block)->has_untimed)
			guess_times(orderer, *block);
		sort_block(*block);
		if ((*block)->entries.count)
			heap_push(orderer->relaxed && !(*block)->has_side_band ? &orderer->loose
									       : &orderer->strict,
				  *block);
		else
			block_free(*block);
	}
	orderer->arriving.count = 0;
	id_map_clear(&orderer->births);
	orderer->released_ns = orderer->newest_before_round_ns;
	orderer->newest_before_round_ns = orderer->newest_ns;
}

void orderer_release_all(struct orderer *orderer)
{
	orderer_end_round(orderer);
	orderer->released_ns = orderer->newest_ns;
}

/* NULL if nothing is released. */
static struct heap *next_heap(struct orderer *orderer)
{
	struct heap *heap = &orderer->strict;

	if (orderer->loose.count &&
	    (!heap->count || comes_first(orderer->loose.items, heap->items)))
		heap = &orderer->loose;
	return heap->count && heap->items[0].time_ns <= orderer->released_ns ? heap : NULL;
}

/* A block of samples stays on top for as long as nothing else needs to come between them. */
static bool may_run_on(const struct orderer *orderer, const struct heap *heap, uint64_t time_ns)
{
	return heap == &orderer->loose && time_ns <= orderer->released_ns &&
	       (!orderer->strict.count || time_ns < orderer->strict.items[0].time_ns);
}

static void step_on(struct orderer *orderer, struct heap *heap)
{
	struct block *block = heap->items[0].block;

	if (++block->next == block->entries.count) {
		block_free(orderer->spent);
		orderer->spent = block;
		heap_replace_top(heap, heap->items[--heap->count]);
		return;
	}

	const struct entry *next = &block->entries.items[block->next];

	prefetch_bytes(block->records.bytes + next->offset, MIN(next->size, PREFETCHED_BYTES));
	heap->items[0].time_ns = next->time_ns;
	if (!may_run_on(orderer, heap, heap->items[0].time_ns))
		heap_replace_top(heap, heap->items[0]);
}

static void note_delivery(struct orderer *orderer, const struct heap *heap, uint64_t time_ns)
{
	bool is_strict = heap == &orderer->strict;

	orderer->disorder.late +=
		time_ns < (is_strict ? orderer->delivered_ns : orderer->delivered_strict_ns);
	orderer->delivered_ns = MAX(orderer->delivered_ns, time_ns);
	if (is_strict)
		orderer->delivered_strict_ns = MAX(orderer->delivered_strict_ns, time_ns);
}

bool orderer_next(struct orderer *orderer, struct record *record)
{
	for (struct heap *heap; (heap = next_heap(orderer));) {
		const struct block *block = heap->items[0].block;
		const struct entry *entry = &block->entries.items[block->next];

		step_on(orderer, heap);
		if (!entry->size) {
			*record = (struct record){ .type = PERF_RECORD_LOST, .channel = NO_INDEX };
		} else if (!record_decode(orderer->channels, entry_bytes(orderer, block, entry),
					  record)) {
			orderer->disorder.bad++;
			continue;
		}
		record->time_ns = entry->time_ns;
		note_delivery(orderer, heap, entry->time_ns);
		return true;
	}
	return false;
}

struct disorder orderer_take_disorder(struct orderer *orderer)
{
	struct disorder disorder = orderer->disorder;

	orderer->disorder = (struct disorder){ 0 };
	return disorder;
}
