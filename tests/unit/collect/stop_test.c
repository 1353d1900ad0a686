/* Moments that a sampler meets too seldom for a live test to find them. Each is set up by hand in a
 * child that is traced. */
#include "../../../src/collect/ptrace/stop.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../src/collect/ptrace/requests.h"
#include "../../../src/collect/ptrace/waits.h"
#include "support/test.h"
#include "xperf/collect/track/process_files.h"

static int next_status(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	return status;
}

static void ignore_registers(void *context, const struct registers *registers, bool follows_call)
{
	(void)context;
	(void)registers;
	(void)follows_call;
}

static void see_through(struct stop *stop, int status)
{
	stop_take(stop, status, ignore_registers, NULL);
	while (stop->phase != STOP_NONE)
		stop_take(stop, next_status(stop->tid), ignore_registers, NULL);
}

static void await_sleep(pid_t child)
{
	struct process_status status;

	while (process_read_status((uint32_t)child, (uint32_t)child, &status) &&
	       status.state != 'S')
		usleep(1000);
}

/* The child blocks in a write() that has moved nothing, and ends when the pipe is closed. */
static pid_t start_writer(int *read_end)
{
	static const char block[4096];
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	while (write(ends[1], block, sizeof(block)) > 0)
		continue;
	fcntl(ends[1], F_SETFL, 0);

	pid_t child = fork();

	assert_true(child >= 0);
	if (!child) {
		close(ends[0]);
		signal(SIGPIPE, SIG_IGN);
		_exit(write(ends[1], block, sizeof(block)) != -1);
	}
	close(ends[1]);
	*read_end = ends[0];
	await_sleep(child);
	return child;
}

static void assert_ends_well(pid_t child)
{
	assert_int_equal(next_status(child), 0);
}

/* On a second CPU, a thread can take the program's SIGSTOP just as it is attached to. */
static void a_stop_signal_of_the_programs_is_not_taken_for_ours(void **state)
{
	int read_end;
	struct stop stop = { .tid = start_writer(&read_end), .by_signal = true };

	(void)state;
	assert_int_equal(stop_request(&stop), 0);
	assert_true(WIFSTOPPED(next_status(stop.tid)));
	kill(stop.tid, SIGSTOP);
	system_ptrace(TRACE_CONTINUE, stop.tid, 0, 0);

	int status = next_status(stop.tid);

	syscall(SYS_tkill, stop.tid, SIGSTOP);
	see_through(&stop, status);
	close(read_end);

	/* It would end now, if it were not stopped. */
	struct process_status now;

	while (process_read_status((uint32_t)stop.tid, (uint32_t)stop.tid, &now) &&
	       now.state != 'T' && now.state != 'Z')
		usleep(1000);
	assert_int_equal(now.state, 'T');
	kill(stop.tid, SIGKILL);
	waitpid(stop.tid, NULL, 0);
}

static void our_own_stop_signal_never_reaches_the_program(void **state)
{
	int read_end;
	struct stop stop = { .tid = start_writer(&read_end), .by_signal = true };

	(void)state;
	assert_int_equal(stop_request(&stop), 0);
	see_through(&stop, next_status(stop.tid));
	close(read_end);
	assert_ends_well(stop.tid);
}

/* Sends its id over the socket, and waits there for its cue. */
static void *exec_on_cue(void *socket)
{
	int fd = *(int *)socket;
	pid_t tid = (pid_t)syscall(SYS_gettid);

	if (write(fd, &tid, sizeof(tid)) == sizeof(tid) && read(fd, &tid, 1) == 1)
		execl("/bin/true", "true", NULL);
	_exit(1);
}

static void a_thread_that_has_taken_the_id_is_not_let_go_unseen(void **state)
{
	int ends[2];
	pid_t other;

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);

	struct stop stop = { .tid = fork(), .by_signal = true };

	assert_true(stop.tid >= 0);
	if (!stop.tid) {
		pthread_create(&(pthread_t){ 0 }, NULL, exec_on_cue, &ends[1]);
		pause();
		_exit(1);
	}
	assert_int_equal(read(ends[0], &other, sizeof(other)), sizeof(other));
	assert_int_equal(system_ptrace(TRACE_ATTACH, other, 0, 0), 0);
	assert_int_equal(waitpid(other, NULL, __WALL), other);
	system_ptrace(TRACE_CONTINUE, other, 0, 0);
	assert_int_equal(stop_request(&stop), 0);

	int status = next_status(stop.tid);

	assert_int_equal(write(ends[0], "", 1), 1);
	assert_int_equal(
		waitid(P_PID, (id_t)stop.tid, &(siginfo_t){ 0 }, WEXITED | WSTOPPED | WNOWAIT), 0);
	stop_take(&stop, status, ignore_registers, NULL);
	assert_int_equal(stop.phase, STOP_LEAVING);
	see_through(&stop, next_status(stop.tid));
	assert_ends_well(stop.tid);
	close(ends[0]);
	close(ends[1]);
}

/* A thread can be stopped again after the kernel has set it up to repeat a call. On x86 the call's
 * number is then where its result would be. */
static void a_call_that_is_to_be_repeated_has_moved_nothing(void **state)
{
	int read_end;
	struct stop stop = { .tid = start_writer(&read_end) };
	struct registers registers;
	uint64_t arguments[CALL_ARGUMENTS];

	(void)state;
	assert_int_equal(stop_request(&stop), 0);

	int status = next_status(stop.tid);

	assert_true(registers_read(stop.tid, &registers));
	/* On ARM the kernel has done so before the first stop. */
	if (registers_can_ask_restart(&registers)) {
		assert_true(registers_call_arguments(stop.tid, &registers, arguments));
		registers_prepare_call(&registers, arguments);
		assert_true(registers_write(stop.tid, &registers));
	}
	stop_take(&stop, status, ignore_registers, NULL);
	assert_int_equal(stop.phase, STOP_NONE);
	close(read_end);
	assert_ends_well(stop.tid);
}

/* The kernel goes on with such a wait under the number of restart_syscall(). */
static void a_timed_wait_is_known_though_it_was_stopped_before_any_look(void **state)
{
	static uint32_t lock;
	struct member member = { .stop.tid = fork() };
	uint32_t id = (uint32_t)member.stop.tid;
	struct registers registers;
	struct utsname system;

	(void)state;
	assert_true(member.stop.tid >= 0);
	if (!id)
		_exit((int)syscall(SYS_futex, &lock, FUTEX_WAIT, 0, &(struct timespec){ 60, 0 }));
	uname(&system);

	struct stack_ends ends = { 0 };
	struct waits waits = { .looker = looker_new(system.machine, &ends, NULL, 64) };

	member.looked_at = looked_at_make((struct task_id){ id, id });
	await_sleep(member.stop.tid);
	assert_int_equal(stop_request(&member.stop), 0);

	int status = next_status(member.stop.tid);

	assert_true(registers_read(member.stop.tid, &registers));
	waits_see_stop(&waits, &member, &registers);
	see_through(&member.stop, status);
	await_sleep(member.stop.tid);

	struct observation seen = looker_look(waits.looker, &member.looked_at, true);

	kill(member.stop.tid, SIGKILL);
	waitpid(member.stop.tid, NULL, 0);
	assert_non_null(seen.look.snapshot);
	assert_int_equal(seen.look.snapshot->kind, WAIT_LOCK);
	assert_int_equal(seen.look.snapshot->lock_address, (uintptr_t)&lock);
	observation_clear(&seen);
	looked_at_clear(&member.looked_at);
	looker_free(waits.looker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stop_signal_of_the_programs_is_not_taken_for_ours),
		cmocka_unit_test(our_own_stop_signal_never_reaches_the_program),
		cmocka_unit_test(a_thread_that_has_taken_the_id_is_not_let_go_unseen),
		cmocka_unit_test(a_call_that_is_to_be_repeated_has_moved_nothing),
		cmocka_unit_test(a_timed_wait_is_known_though_it_was_stopped_before_any_look),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
