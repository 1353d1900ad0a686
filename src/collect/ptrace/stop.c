#include "stop.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "requests.h"
#include "signal_state.h"
#include "xperf/base/alloc.h"
#include "xperf/base/clock.h"

/* How long a thread stays traced for the sake of something that may never happen. */
#define PATIENCE_NS NS_PER_SECOND

/* A stop that we asked for, or that job control caused, has an event above its signal. */
#define IS_EVENT(status) ((status) >> 16)

int stop_request(struct stop *stop)
{
	if (!stop->by_signal && system_ptrace(TRACE_SEIZE, stop->tid, 0, TRACE_MARK_CALLS) == 0) {
		system_ptrace(TRACE_INTERRUPT, stop->tid, 0, 0);
	} else {
		/* An old kernel takes an unknown request to be for a thread that is traced already.
		 */
		if (!stop->by_signal && errno != EIO && errno != ESRCH)
			return errno;
		if (system_ptrace(TRACE_ATTACH, stop->tid, 0, 0) != 0)
			return errno;
		stop->by_signal = true;
	}
	stop->phase = STOP_REQUESTED;
	stop->has_transferred = false;
	return 0;
}

/* The old way of tracing raises SIGTRAP after an exec, as if the thread had sent it to itself. */
static bool is_exec_trap(pid_t tid)
{
	siginfo_t info;

	return system_ptrace(TRACE_GET_SIGNAL, tid, 0, (uintptr_t)&info) == 0 &&
	       info.si_code == SI_USER && (info.si_pid == tid || !info.si_pid);
}

/* The SIGSTOP that comes with attaching names no sender. A thread can take the program's own just
 * before it, and that one must not be dropped. */
static bool is_our_signal(const struct stop *stop, int status)
{
	bool is_awaited =
		stop->phase == STOP_REQUESTED || stop->phase == STOP_LEAVING || stop->must_end;
	siginfo_t info;

	return stop->by_signal && is_awaited && WSTOPSIG(status) == SIGSTOP &&
	       system_ptrace(TRACE_GET_SIGNAL, stop->tid, 0, (uintptr_t)&info) == 0 &&
	       (!info.si_pid || (info.si_code == SI_TKILL && info.si_pid == getpid()));
}

/* The signal that the thread was about to take when it stopped, unless that is of our making. */
static int program_signal(const struct stop *stop, int status)
{
	int number = WSTOPSIG(status);

	if (IS_EVENT(status) || number == CALL_TRAP || is_our_signal(stop, status))
		return 0;
	return number == SIGTRAP && stop->by_signal && is_exec_trap(stop->tid) ? 0 : number;
}

/* Another thread's exec kills this one and takes its id, and may then stop with our SIGSTOP still
 * pending. Detaching from it would leave the program stopped. No check can rule that out, so this
 * one comes just before the detach. */
static bool is_replaced(const struct stop *stop, int status)
{
	siginfo_t info;

	if (system_ptrace(TRACE_GET_SIGNAL, stop->tid, 0, (uintptr_t)&info) != 0)
		return errno == ESRCH;
	return info.si_signo == SIGTRAP && WSTOPSIG(status) != SIGTRAP &&
	       WSTOPSIG(status) != CALL_TRAP;
}

static void let_go(struct stop *stop, int status)
{
	int number = program_signal(stop, status);

	if (stop->phase == STOP_BEFORE_SIGNAL && number == stop->stray_signal)
		number = 0;
	transfer_free(take(stop->transfer));

	/* Our SIGSTOP would stop the whole program if it came after we had left. Only /proc
	 * knows if it is pending: a SIGCONT cancels it, and an exec can swap threads under one id.
	 */
	bool must_stay =
		stop->by_signal && signal_state_read(stop->tid).own_pending & signal_bit(SIGSTOP);

	stop->phase = must_stay ? STOP_LEAVING : STOP_NONE;
	stop->must_end = stop->is_overdue = false;
	/* If it has just been killed or replaced, wait() says so, and must be heard. */
	if ((stop->by_signal && is_replaced(stop, status)) ||
	    system_ptrace(must_stay ? TRACE_CONTINUE : TRACE_DETACH, stop->tid, 0,
			  (uintptr_t)number) != 0)
		stop->phase = STOP_LEAVING;
}

static void go_to_call(struct stop *stop, enum stop_phase phase)
{
	stop->phase = phase;
	system_ptrace(TRACE_TO_CALL, stop->tid, 0, 0);
}

static void end_transfer(struct stop *stop, int status)
{
	int stray = transfer_stray_signal(stop->transfer);
	bool is_owed = transfer_finish(stop->transfer, stop->tid);

	stop->has_transferred = true;
	if (is_owed && !stop->must_end) {
		stop->deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
		go_to_call(stop, STOP_OWED);
	} else if (stray && signal_state_read(stop->tid).deliverable & signal_bit(stray)) {
		/* A signal can be dropped only at the stop at which it is taken. */
		transfer_free(take(stop->transfer));
		stop->stray_signal = stray;
		stop->phase = STOP_BEFORE_SIGNAL;
		system_ptrace(TRACE_CONTINUE, stop->tid, 0, 0);
	} else {
		let_go(stop, status);
	}
}

static void go_on_with_transfer(struct stop *stop, int status)
{
	if (stop->must_end || !transfer_prepare(stop->transfer, stop->tid)) {
		end_transfer(stop, status);
		return;
	}
	stop->deadline_ns =
		transfer_may_be_needless(stop->transfer) ? clock_monotonic_ns() + PATIENCE_NS : 0;
	go_to_call(stop, STOP_BEFORE_CALL);
}

static void enter_call(struct stop *stop, enum stop_phase phase)
{
	go_to_call(stop, phase);
	/* A request to stop may have been used up by this stop. */
	if (stop->must_end)
		stop_hurry(stop);
}

/* Such a signal reaches a thread only because it is traced. */
static bool is_ignored_signal(const struct stop *stop, int status)
{
	int number = program_signal(stop, status);

	return number && signal_state_read(stop->tid).ignored & signal_bit(number);
}

static void take_during_transfer(struct stop *stop, int status)
{
	if (is_ignored_signal(stop, status)) {
		enter_call(stop, stop->phase);
	} else if (WSTOPSIG(status) != CALL_TRAP) {
		/* Any other signal would have ended the call. */
		end_transfer(stop, status);
	} else if (stop->phase == STOP_BEFORE_CALL) {
		enter_call(stop, STOP_IN_CALL);
	} else {
		/* A wait that has brought some data was not in vain. */
		if (transfer_count(stop->transfer, stop->tid, stop->must_end) && stop->is_overdue)
			stop->must_end = stop->is_overdue = false;
		go_on_with_transfer(stop, status);
	}
}

static bool is_job_control(int number)
{
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void take_while_owed(struct stop *stop, int status)
{
	bool is_at_call = WSTOPSIG(status) == CALL_TRAP;
	int number = program_signal(stop, status);
	struct registers registers;

	/* A signal is passed on. Job control needs the thread to be let go. */
	if (number && !is_job_control(number) && !stop->must_end) {
		system_ptrace(TRACE_TO_CALL, stop->tid, 0, (uintptr_t)number);
		return;
	}
	if (is_at_call && stop->phase == STOP_OWED) {
		if (!stop->must_end && transfer_see_call_start(stop->transfer, stop->tid))
			go_to_call(stop, STOP_OWED_IN_CALL);
		else
			let_go(stop, status);
		return;
	}
	if (!is_at_call || !transfer_see_call_end(stop->transfer, stop->tid)) {
		let_go(stop, status);
		return;
	}
	if (!stop->must_end) {
		go_to_call(stop, STOP_OWED);
		return;
	}
	/* Our request to stop may have cut this call short, like any other. */
	transfer_free(take(stop->transfer));
	if (registers_read(stop->tid, &registers) && registers_follow_call(stop->tid, &registers))
		stop->transfer = repair_call(stop->tid, &registers);
	if (stop->is_overdue)
		stop->must_end = stop->is_overdue = false;
	if (stop->transfer)
		go_on_with_transfer(stop, status);
	else
		let_go(stop, status);
}

void stop_take(struct stop *stop, int status,
	       void (*look)(void *context, const struct registers *registers, bool follows_call),
	       void *context)
{
	struct registers registers;

	if (stop->phase == STOP_OWED || stop->phase == STOP_OWED_IN_CALL) {
		take_while_owed(stop, status);
		return;
	}
	if (stop->transfer) {
		take_during_transfer(stop, status);
		return;
	}
	if (stop->phase == STOP_BEFORE_SIGNAL || !registers_read(stop->tid, &registers)) {
		let_go(stop, status);
		return;
	}

	bool follows_call = registers_follow_call(stop->tid, &registers);
	bool is_ours = IS_EVENT(status) ? WSTOPSIG(status) == SIGTRAP : is_our_signal(stop, status);

	if (stop->phase == STOP_REQUESTED)
		look(context, &registers, follows_call);
	/* If job control or a signal stopped it first, the call's result is the true one. */
	if (follows_call && is_ours && !stop->has_transferred)
		stop->transfer = repair_call(stop->tid, &registers);
	if (!stop->transfer) {
		let_go(stop, status);
		return;
	}
	if (stop->by_signal)
		system_ptrace(TRACE_SET_OPTIONS, stop->tid, 0, TRACE_MARK_CALLS);
	go_on_with_transfer(stop, status);
}

void stop_hurry(struct stop *stop)
{
	if (!stop->transfer)
		return;
	stop->must_end = true;
	stop->is_overdue = false;
	if (stop->by_signal)
		syscall(SYS_tkill, stop->tid, SIGSTOP);
	else
		system_ptrace(TRACE_INTERRUPT, stop->tid, 0, 0);
}

void stop_check_deadline(struct stop *stop, uint64_t now_ns)
{
	if (!stop->transfer || stop->must_end || !stop->deadline_ns || now_ns < stop->deadline_ns)
		return;
	stop_hurry(stop);
	/* A SIGSTOP cannot be taken back. */
	stop->is_overdue = !stop->by_signal;
}

void stop_forget(struct stop *stop)
{
	transfer_free(take(stop->transfer));
	stop->phase = STOP_NONE;
}
