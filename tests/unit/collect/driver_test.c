/* Samples that no kernel made, through the driver into a sink in memory. */
#include "support/test.h"
#include "xperf/collect/recorder/driver.h"

#define MS NS_PER_MS
#define START_NS NS_PER_SECOND

struct rig {
	struct profile *profile;
	struct sink sink;
	struct string_list findings, notes;
	struct driver *driver;
	struct sample_frames frames;
	struct sample sample;
};

static void rig_start(struct rig *rig)
{
	struct task_id id = { 7, 7 };

	rig->profile = profile_new();
	rig->sink = memory_sink(rig->profile);
	rig->driver = driver_new(&rig->sink, &(struct aggregator_options){ .marks_exec = true },
				 &rig->findings, &rig->notes);
	driver_begin_recording(rig->driver, &(struct recording){ 0 }, NULL);
	driver_begin_run(rig->driver, START_NS);

	struct aggregator *aggregator = driver_aggregator(rig->driver);
	struct tracker *tracker = aggregator_tracker(aggregator);

	tracker_expect_exec(tracker, id.pid);
	tracker_rename(tracker, id, "app", true);
	tracker_map(tracker, id, &(struct mmap_fields){ .size = 0x1000, .path = "/bin/app" }, 0);
	rig->sample = (struct sample){
		.event =
			aggregator_add_event(aggregator, &(struct profile_event){ .name = "wall" }),
		.task = tracker_task(tracker, id.pid, id.tid, START_NS),
		.frames = &rig->frames,
		.has_stack = true,
	};
	for (uint64_t offset = 1; offset <= 2; offset++)
		vector_push(&rig->frames, { .image = rig->sample.task->process->application,
					    .file_offset = offset });
}

static void rig_clear(struct rig *rig)
{
	driver_free(rig->driver);
	profile_free(rig->profile);
	vector_clear(&rig->frames);
	string_list_clear(&rig->notes);
}

static void add(struct rig *rig, uint64_t end_ns, uint64_t span_ns, uint64_t weight)
{
	rig->sample.time_ns = START_NS + end_ns;
	rig->sample.span_ns = span_ns;
	rig->sample.weight = weight;
	aggregator_add(driver_aggregator(rig->driver), &rig->sample);
}

static void a_span_is_shared_among_its_slices(void **state)
{
	static const uint64_t weights[] = { 1000, 2000, 2000, 500 };
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig);
	add(&rig, 100 * MS + MS / 2, 5 * MS + MS / 2, 5500);
	driver_flush(rig.driver, true);
	assert_int_equal(rig.profile->counts.count, ARRAY_SIZE(weights));
	for (size_t i = 0; i < ARRAY_SIZE(weights); i++) {
		const struct count *count = &rig.profile->counts.items[i];

		assert_int_equal(count->slice_start_ms, 94 + 2 * i);
		assert_int_equal(count->weight, weights[i]);
		assert_int_equal(count->samples, i == 3);
		assert_int_not_equal(count->callers, STACK_ROOT);
	}
}

static void labels_keep_samples_apart_and_checkpoints_keep_them_all(void **state)
{
	scoped(rig) rig = { 0 };

	(void)state;
	rig_start(&rig);
	for (unsigned i = 0; i < 6; i++) {
		rig.sample.labels =
			i % 2 ? profile_label(rig.profile, NO_LABELS, "state", "blocked")
			      : NO_LABELS;
		add(&rig, 0, 0, i % 2 ? 10 : 1);
		if (i % 3 != 2)
			continue;
		note_add(&rig.findings, "found it");
		driver_flush(rig.driver, false);
		assert_ok(driver_checkpoint(rig.driver, false));
	}
	assert_int_equal(rig.profile->counts.count, 2);
	vector_for_each(count, &rig.profile->counts)
		assert_int_equal(count->weight,
				 rig.profile->contexts.items[count->context].labels ? 30 : 3);
	assert_true(rig.notes.count == 1 && driver_recording(rig.driver)->notes.count == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_span_is_shared_among_its_slices),
		cmocka_unit_test(labels_keep_samples_apart_and_checkpoints_keep_them_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
