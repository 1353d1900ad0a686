#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/test.h"
#include "xperf/base/id_map.h"
#include "xperf/collect/target/target.h"

enum {
	LATECOMERS = 3
};

struct scan {
	pthread_barrier_t finished;
	pthread_t latecomers[LATECOMERS];
	size_t started;
	struct id_map visited;
};

static void target_of(pid_t pid, enum target_kind kind, struct target *target)
{
	autofree char *text = xasprintf("%d", pid);

	assert_ok(target_from_pids(kind, text, target));
}

static void *wait_for_finish(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

/* Each visit starts a thread that the present scan cannot have listed. */
static struct error *visit(void *context, pid_t pid, pid_t tid)
{
	struct scan *scan = context;

	assert_int_equal(pid, getpid());
	assert_int_equal(id_map_put(&scan->visited, (uint64_t)tid)->number++, 0);
	if (scan->started < LATECOMERS)
		assert_int_equal(pthread_create(&scan->latecomers[scan->started++], NULL,
						wait_for_finish, &scan->finished),
				 0);
	return tid == pid ? error_from_errno(ESRCH, "gone") : NULL;
}

static void threads_born_during_the_scan_are_visited_once(void **state)
{
	scoped(target) target = { 0 };
	scoped(thread_list) threads = { 0 };
	struct scan scan = { 0 };

	(void)state;
	pthread_barrier_init(&scan.finished, NULL, LATECOMERS + 1);
	target_of(getpid(), TARGET_PROCESSES, &target);
	assert_ok(target_for_each_thread(&target, 1, visit, &scan));
	target_list_threads(&target, &threads);
	assert_true(threads.count > LATECOMERS);
	assert_int_equal(scan.visited.entries.count, threads.count);
	pthread_barrier_wait(&scan.finished);
	for (size_t i = 0; i < LATECOMERS; i++)
		pthread_join(scan.latecomers[i], NULL);
	id_map_clear(&scan.visited);
}

static void *sleep_a_minute(void *unused)
{
	sleep(60);
	return unused;
}

static void a_process_outlives_its_first_thread(void **state)
{
	scoped(target) process = { 0 };
	scoped(target) first_thread = { 0 };
	pthread_t second;
	siginfo_t info;
	pid_t child = fork();

	(void)state;
	assert_true(child >= 0);
	if (child == 0) {
		pthread_create(&second, NULL, sleep_a_minute, NULL);
		syscall(SYS_exit, 0);
	}
	target_of(child, TARGET_PROCESSES, &process);
	target_of(child, TARGET_THREADS, &first_thread);
	while (!target_has_ended(&first_thread))
		usleep(1000);

	bool ended_early = target_has_ended(&process);

	kill(child, SIGKILL);
	waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT);
	assert_false(ended_early);
	assert_true(target_has_ended(&process));
	waitpid(child, NULL, 0);
	assert_true(target_has_ended(&process));
	assert_fails(target_for_each_thread(&process, 1, visit, NULL), "it has ended");
}

static void too_many_descriptors_are_refused_with_the_limit(void **state)
{
	(void)state;
	assert_fails(target_reserve_descriptors(INT32_MAX), "ulimit -Hn");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_born_during_the_scan_are_visited_once),
		cmocka_unit_test(a_process_outlives_its_first_thread),
		cmocka_unit_test(too_many_descriptors_are_refused_with_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
