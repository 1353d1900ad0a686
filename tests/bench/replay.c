/* Replays the stream of a made-up machine through the recorder's pipeline, on one core. Each CPU
 * runs one thread of this process, at 4 kHz.
 * Usage: replay strict|order|flat|stacks CPUS SAMPLES DIRECTORY
 * Prints the samples counted, the frames in their stacks, and the CPU seconds of each of the
 * recorder's two threads: for copying out of the rings, and for all the rest. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "specimen_stacks.h"
#include "support/stream_script.h"
#include "xperf/base/clock.h"
#include "xperf/base/heap.h"
#include "xperf/collect/stream/feed.h"
#include "xperf/profile/store/writer.h"

#define PERIOD_NS UINT64_C(250000)
#define MEMORY_CAP (256 * MIB)

enum {
	DEPTH = 30,
	SPECIMENS = 4096,
	ADDRESSES = 20000,
	FLAT_ROUND = 160, /* samples a CPU: the drain's longest wait */
	STACK_ROUND = 16,
	PLACE_OF_TASK = 2 * sizeof(uint64_t), /* in a sample; the time and the id follow */
};

extern const char __executable_start[], etext[];

struct machine {
	size_t cpus;
	uint32_t *tids;
	struct buffer specimens; /* empty without stacks */
	struct cursor next_specimen;
	uint64_t random;
	uint64_t ticks;
};

struct pipeline {
	struct record_channels channels;
	struct channel_meaning meaning;
	struct string_list notes;
	struct orderer *orderer;
	struct aggregator *aggregator; /* NULL if records are only ordered */
	struct feed *feed;
	struct session_writer *writer;
	uint64_t ordered;
	uint64_t frames;
	uint64_t copying_ns;
	uint64_t folding_ns;
};

static void must(struct error *error)
{
	if (error)
		errx(EXIT_FAILURE, "%s", error_message(error));
}

static void *park(void *tid)
{
	__atomic_store_n((uint32_t *)tid, (uint32_t)syscall(SYS_gettid), __ATOMIC_RELEASE);
	for (;;)
		pause();
	return NULL;
}

static void start_threads(struct machine *machine)
{
	for (size_t cpu = 0; cpu < machine->cpus; cpu++) {
		if (pthread_create(&(pthread_t){ 0 }, NULL, park, &machine->tids[cpu]))
			errx(EXIT_FAILURE, "cannot start a thread");
		while (!__atomic_load_n(&machine->tids[cpu], __ATOMIC_ACQUIRE))
			sched_yield();
	}
}

/* As in real programs, a few are hot and most are rare: each power of two gets as many samples. */
static uint64_t pick_address(struct machine *machine)
{
	uint64_t random = hash_mix(0, ++machine->random);
	uint64_t rank = (random >> 8) % (ADDRESSES >> random % 15);

	return (uintptr_t)__executable_start + (uint64_t)(etext - __executable_start) *
						       (2 * ADDRESSES - rank - 1) / (2 * ADDRESSES);
}

static void put_specimen(struct machine *machine, struct buffer *ring, uint32_t tid, uint64_t time)
{
	if (!machine->next_specimen.left)
		machine->next_specimen =
			cursor_over(machine->specimens.bytes, machine->specimens.size, ORDER_HOST);

	struct cursor record = record_next(&machine->next_specimen);

	buffer_put(ring, record.next, record.left);

	uint8_t *task = ring->bytes + ring->size - record.left + PLACE_OF_TASK;

	memcpy(task + sizeof(uint32_t), &tid, sizeof(tid));
	memcpy(task + sizeof(uint64_t), (uint64_t[]){ time, 0 }, 2 * sizeof(uint64_t));
}

static void fill_ring(struct machine *machine, size_t cpu, size_t count, struct scripted_ring *ring)
{
	uint32_t pid = (uint32_t)getpid();

	ring->bytes.size = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t time =
			(machine->ticks + i) * PERIOD_NS + hash_mix(cpu, i + 1) % PERIOD_NS + 1;

		if (machine->specimens.size)
			put_specimen(machine, &ring->bytes, machine->tids[cpu], time);
		else
			put_sample_with(ring, time, pid, machine->tids[cpu], PERF_RECORD_MISC_USER,
					pick_address(machine), NULL, 0);
	}
}

static void start_folding(struct pipeline *pipeline, const char *directory)
{
	static struct utsname host;
	uint64_t register_mask = pipeline->channels.layouts.items[0].register_mask;

	uname(&host);
	must(session_writer_open(open(directory, O_RDONLY | O_DIRECTORY), MEMORY_CAP,
				 &pipeline->writer));

	struct profile *profile = session_writer_profile(pipeline->writer);

	description_add_recording(&profile->description, &(struct recording){ 0 });
	description_add_run(&profile->description, &(struct run){ 0 });
	pipeline->meaning = (struct channel_meaning){ .event.name = "clock",
						      .period = PERIOD_NS,
						      .has_stacks = register_mask };
	pipeline->aggregator = aggregator_new(
		&(struct aggregator_options){ .live = true, .marks_exec = true }, &pipeline->notes);
	pipeline->feed =
		feed_new(pipeline->aggregator,
			 &(struct feed_options){ .walker = { .machine = host.machine,
							     .register_mask = register_mask } });
	aggregator_begin_run(pipeline->aggregator, profile, 0);
	feed_begin_run(pipeline->feed, &pipeline->meaning, 1, (struct race){ 0 });
	tracker_adopt(aggregator_tracker(pipeline->aggregator), (uint32_t)getpid());
}

static void fold_released(struct pipeline *pipeline)
{
	struct record record;

	if (pipeline->feed)
		feed_take_released(pipeline->feed, pipeline->orderer);
	while (orderer_next(pipeline->orderer, &record))
		pipeline->ordered++;
}

static void checkpoint(struct pipeline *pipeline, enum flush_reason reason)
{
	const struct profile *profile = session_writer_profile(pipeline->writer);

	feed_flush(pipeline->feed, pipeline->orderer, reason == FLUSH_RUN);
	aggregator_flush(pipeline->aggregator, reason);
	vector_for_each(count, &profile->counts) {
		pipeline->frames += count->samples;
		for (uint32_t stack = count->callers; stack != STACK_ROOT;
		     stack = profile->stacks.items[stack].caller)
			pipeline->frames += count->samples;
	}
	must(session_writer_checkpoint(pipeline->writer, false));
	if (reason == FLUSH_CHECKPOINT)
		return;
	aggregator_forget_tables(pipeline->aggregator);
	must(session_writer_compact(pipeline->writer));
}

/* Making up the samples is the kernel's part, and is not timed. */
static void replay_round(struct machine *machine, struct pipeline *pipeline, bool is_last)
{
	size_t count = machine->specimens.size ? STACK_ROUND : FLAT_ROUND;
	uint64_t second = machine->ticks * PERIOD_NS / NS_PER_SECOND;
	autofree struct scripted_ring *rings = xcalloc(machine->cpus, sizeof(*rings));
	autofree struct buffer *blocks = xcalloc(machine->cpus, sizeof(*blocks));

	for (size_t cpu = 0; cpu < machine->cpus; cpu++)
		fill_ring(machine, cpu, count, &rings[cpu]);
	machine->ticks += count;
	pipeline->copying_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t cpu = 0; cpu < machine->cpus; cpu++)
		buffer_put(&blocks[cpu], rings[cpu].bytes.bytes, rings[cpu].bytes.size);
	pipeline->copying_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	pipeline->folding_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t cpu = 0; cpu < machine->cpus; cpu++)
		orderer_add(pipeline->orderer, &blocks[cpu]);
	if (is_last)
		orderer_release_all(pipeline->orderer);
	else
		orderer_end_round(pipeline->orderer);
	fold_released(pipeline);
	if (pipeline->aggregator && (is_last || session_writer_is_full(pipeline->writer)))
		checkpoint(pipeline, is_last ? FLUSH_RUN : FLUSH_TABLES);
	else if (pipeline->aggregator && machine->ticks * PERIOD_NS / NS_PER_SECOND > second)
		checkpoint(pipeline, FLUSH_CHECKPOINT);
	pipeline->folding_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t cpu = 0; cpu < machine->cpus; cpu++)
		scripted_ring_clear(&rings[cpu]);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: replay strict|order|flat|stacks CPUS SAMPLES DIRECTORY");

	struct machine machine = { .cpus = strtoul(argv[2], NULL, 10) };
	struct pipeline pipeline = { .channels.order = ORDER_HOST };
	struct record_layout layout = { .sample_type = SCRIPTED_SAMPLE_TYPE,
					.sample_id_all = true };
	bool stacks = strcmp(argv[1], "stacks") == 0;
	uint64_t rounds =
		strtoull(argv[3], NULL, 10) / machine.cpus / (stacks ? STACK_ROUND : FLAT_ROUND);

	heap_keep_freed_memory();
	machine.tids = xcalloc(machine.cpus, sizeof(*machine.tids));
	if (stacks)
		sample_own_stacks(DEPTH, SPECIMENS, &layout, &machine.specimens);
	vector_push(&pipeline.channels.layouts, layout);
	record_channels_add_id(&pipeline.channels, 0, 0, NO_INDEX);
	pipeline.orderer = orderer_new(&pipeline.channels);
	if (strcmp(argv[1], "strict") != 0)
		orderer_relax(pipeline.orderer);
	if (stacks || strcmp(argv[1], "flat") == 0) {
		start_threads(&machine);
		start_folding(&pipeline, argv[4]);
	}
	for (uint64_t round = 0; round <= rounds; round++)
		replay_round(&machine, &pipeline, round == rounds);
	printf("%" PRIu64 " %" PRIu64 " %f %f\n",
	       pipeline.aggregator ? aggregator_sample_count(pipeline.aggregator)
				   : pipeline.ordered,
	       pipeline.frames, (double)pipeline.copying_ns / NS_PER_SECOND,
	       (double)pipeline.folding_ns / NS_PER_SECOND);
	return EXIT_SUCCESS;
}
