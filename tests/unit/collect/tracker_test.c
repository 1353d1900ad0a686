/* The tracker against a model that keeps a table of every address of every process. */
#include <unistd.h>

#include "support/specimen.h"
#include "xperf/collect/stream/feed.h"

enum {
	ADDRESSES = 32,
	FIRST_ID = 100,
	IDS = 8
};

static const char *const paths[] = { "/none/a", "/none/b", "/none/c" };

struct model_process {
	const char *application;
	const char *path[ADDRESSES];
	uint64_t file_offset[ADDRESSES];
};

struct model {
	uint32_t pid_of[IDS]; /* by thread; 0 if there is no such thread */
	struct model_process processes[IDS];
	struct tracker *tracker;
	uint64_t seed;
	uint64_t now_ns;
};

static uint32_t roll(struct model *model, uint32_t limit)
{
	return random_next(&model->seed) % limit;
}

static void apply(struct model *model, struct record record)
{
	record.time_ns = model->now_ns += roll(model, 500) * NS_PER_MS;
	feed_tracker(model->tracker, &record);
}

static struct model_process *process_of(struct model *model, uint32_t pid)
{
	return &model->processes[pid - FIRST_ID];
}

static void map(struct model *model, uint32_t pid, uint32_t tid)
{
	struct model_process *process = process_of(model, pid);
	struct mmap_fields mmap = { .start = roll(model, ADDRESSES) };

	mmap.size = 1 + roll(model, ADDRESSES - mmap.start);
	mmap.file_offset = roll(model, 1000);
	mmap.path = paths[roll(model, ARRAY_SIZE(paths))];
	for (uint64_t i = 0; i < mmap.size; i++) {
		process->path[mmap.start + i] = mmap.path;
		process->file_offset[mmap.start + i] = mmap.file_offset + i;
	}
	if (!process->application)
		process->application = mmap.path;
	apply(model,
	      (struct record){ .type = PERF_RECORD_MMAP, .pid = pid, .tid = tid, .mmap = mmap });
}

static void end_thread(struct model *model, uint32_t tid)
{
	apply(model, (struct record){ .type = PERF_RECORD_EXIT,
				      .pid = model->pid_of[tid - FIRST_ID],
				      .tid = tid });
	model->pid_of[tid - FIRST_ID] = 0;
}

/* The other threads end, and the one that is left has the leader's id. */
static void exec(struct model *model, uint32_t pid)
{
	for (uint32_t tid = FIRST_ID; tid < FIRST_ID + IDS; tid++)
		if (model->pid_of[tid - FIRST_ID] == pid && tid != pid)
			end_thread(model, tid);
	model->pid_of[pid - FIRST_ID] = pid;
	*process_of(model, pid) = (struct model_process){ 0 };
	apply(model, (struct record){ .type = PERF_RECORD_COMM,
				      .misc = PERF_RECORD_MISC_COMM_EXEC,
				      .pid = pid,
				      .tid = pid,
				      .comm = "new" });
	map(model, pid, pid);
}

static void start_task(struct model *model, uint32_t pid, uint32_t tid, bool is_process)
{
	uint32_t id = FIRST_ID + roll(model, IDS);

	for (uint32_t other = 0; other < IDS; other++)
		if (model->pid_of[other] == id || model->pid_of[id - FIRST_ID])
			return;
	model->pid_of[id - FIRST_ID] = is_process ? id : pid;
	if (is_process)
		*process_of(model, id) = *process_of(model, pid);
	apply(model, (struct record){ .type = PERF_RECORD_FORK,
				      .pid = is_process ? id : pid,
				      .tid = id,
				      .parent = { pid, tid } });
}

static void assert_agrees(struct model *model, uint32_t pid, uint32_t tid)
{
	const struct model_process *process = process_of(model, pid);
	struct task *task = tracker_task(model->tracker, pid, tid, 0);

	assert_non_null(task->process->application);
	assert_string_equal(task->process->application->path, process->application);
	for (uint64_t ip = 0; ip < ADDRESSES; ip++) {
		const struct mapping *found = tracker_find_mapping(model->tracker, task, ip);

		assert_string_equal(found ? found->image->path : "", process->path[ip] ?: "");
		if (found)
			assert_int_equal(found->file_offset + ip - found->start,
					 process->file_offset[ip]);
	}
}

static void take_step(struct model *model, uint32_t pid, uint32_t tid)
{
	uint32_t choice = roll(model, 10);

	if (choice < 3)
		map(model, pid, tid);
	else if (choice < 6)
		start_task(model, pid, tid, choice < 5);
	else if (choice == 6)
		exec(model, pid);
	else if (choice < 9 && tid != FIRST_ID)
		end_thread(model, tid);
	else
		tracker_trim(model->tracker);
}

static void forks_execs_exits_and_reused_ids_agree_with_the_model(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 40; seed++) {
		owned(tracker) tracker =
			tracker_new(&(struct tracker_options){ .marks_exec = true });
		struct model model = { .tracker = tracker, .seed = seed };

		tracker_expect_exec(tracker, FIRST_ID);
		exec(&model, FIRST_ID);
		for (int step = 0; step < 300; step++) {
			uint32_t actor = roll(&model, IDS);

			if (model.pid_of[actor])
				take_step(&model, model.pid_of[actor], FIRST_ID + actor);
			for (uint32_t id = 0; id < IDS; id++)
				if (model.pid_of[id])
					assert_agrees(&model, model.pid_of[id], FIRST_ID + id);
		}
	}
}

static void take_maps(struct tracker *tracker, const char *line, bool is_new_program)
{
	scoped(process_maps) maps = { 0 };

	process_maps_parse(xstrdup(line), &maps);
	tracker_take_maps(tracker, (struct task_id){ FIRST_ID, FIRST_ID }, 1, &maps,
			  is_new_program);
}

static void a_thread_seen_before_its_exec_is_noticed_joins_the_new_program(void **state)
{
	owned(tracker) tracker = tracker_new(&(struct tracker_options){ .marks_exec = true });

	(void)state;
	take_maps(tracker, "1000-2000 r-xp 00000000 08:01 5 /none/a\n", false);
	tracker_task(tracker, FIRST_ID, FIRST_ID + 1, 1);
	take_maps(tracker, "1000-3000 r-xp 00000000 08:01 6 /none/b\n", true);
	assert_ptr_equal(tracker_task(tracker, FIRST_ID, FIRST_ID + 1, 2)->process,
			 tracker_task(tracker, FIRST_ID, FIRST_ID, 2)->process);
}

/* Before Linux 4.1, records have a clock of their own. */
static void a_record_read_late_is_not_dated_after_its_file_changed(void **state)
{
	owned(tracker) tracker = tracker_new(&(struct tracker_options){ .live = true });
	struct task_id self = { (uint32_t)getpid(), (uint32_t)getpid() };
	autofree char *directory = getcwd(NULL, 0);
	autofree char *path = xasprintf("%s/plugin", directory);
	struct mmap_fields mmap = { .start = 0x10000, .size = 0x100000, .path = path };

	(void)state;
	tracker_expect_exec(tracker, self.pid);
	specimen_run("cp /bin/sh plugin && sleep 0.2");
	tracker_map(tracker, self, &mmap, 1);

	struct task *task = tracker_task(tracker, self.pid, self.tid, 1);

	assert_string_equal(tracker_find_mapping(tracker, task, mmap.start)->image->why_unread
				    ?: "",
			    UNREAD_TOO_NEW);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forks_execs_exits_and_reused_ids_agree_with_the_model),
		cmocka_unit_test(a_thread_seen_before_its_exec_is_noticed_joins_the_new_program),
		cmocka_unit_test_setup_teardown(
			a_record_read_late_is_not_dated_after_its_file_changed, specimen_enter,
			specimen_leave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
