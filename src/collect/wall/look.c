#include "xperf/collect/wall/look.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "blocking_calls.h"
#include "wait_kind.h"
#include "xperf/base/clock.h"
#include "xperf/host/limits.h"
#include "xperf/host/pseudo.h"
#include "xperf/host/system.h"

/* A copy ends where the stack does, so it is mostly far smaller. */
#define DEFAULT_STACK_BYTES (256 * KIB)

#define TEXT_BYTES 256

struct looker {
	const char *machine;
	const struct stack_ends *stack_ends;
	struct python_processes *python_processes;
	uint64_t descriptor_limit;
	struct socket_names sockets;
	size_t stack_bytes;
	uint8_t stack[];
};

struct looker *looker_new(const char *machine, const struct stack_ends *ends,
			  struct python_processes *python_processes, size_t stack_bytes)
{
	stack_bytes = stack_bytes ?: DEFAULT_STACK_BYTES;

	struct looker *looker = xmalloc(sizeof(*looker) + stack_bytes);

	*looker = (struct looker){ .machine = machine,
				   .stack_ends = ends,
				   .python_processes = python_processes,
				   .descriptor_limit = limit_raise(RLIMIT_NOFILE, 0),
				   .stack_bytes = stack_bytes };
	return looker;
}

void looker_free(struct looker *looker)
{
	if (looker)
		socket_names_clear(&looker->sockets);
	free(looker);
}

void looked_at_clear(struct looked_at *thread)
{
	cleanup_descriptor(&thread->schedstat_fd);
	cleanup_descriptor(&thread->syscall_fd);
	cleanup_descriptor(&thread->stat_fd);
}

/* Opening costs more than reading, so the file stays open while half the descriptors are free. */
static bool read_file(const struct looker *looker, struct task_id id, const char *name,
		      int *kept_fd, char text[TEXT_BYTES])
{
	if (*kept_fd < 0) {
		char path[64];

		snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", id.pid,
			 id.tid, name);
		*kept_fd = system_open_pseudo(path);
	}

	ssize_t size = *kept_fd < 0 ? 0 : pread(*kept_fd, text, TEXT_BYTES - 1, 0);

	if (*kept_fd >= 0 && (uint64_t)*kept_fd > looker->descriptor_limit / 2)
		close(take_fd(kept_fd));
	text[MAX(size, 0)] = '\0';
	return size > 0;
}

static uint64_t number_in(const char *status, const char *key)
{
	autofree char *digits = pseudo_field(status, key);

	return digits ? strtoull(digits, NULL, 10) : 0;
}

/* False if the thread has gone. */
static bool read_schedule(const struct looker *looker, struct looked_at *thread,
			  struct schedule *schedule)
{
	char text[TEXT_BYTES];
	struct process_status status;

	read_file(looker, thread->id, "schedstat", &thread->schedstat_fd, text);
	*schedule = schedule_parse(text);
	if (schedule->turns)
		return true;

	/* A kernel that keeps no such figures still counts ticks, and how often the thread left its
	 * CPU. */
	autofree char *details = pseudo_text("/proc/%" PRIu32 "/status", thread->id.tid);

	if (!details || !process_read_status(thread->id.pid, thread->id.tid, &status))
		return false;
	schedule->running_ns = status.cpu_ns;
	schedule->turns = number_in(details, "voluntary_ctxt_switches") +
			  number_in(details, "nonvoluntary_ctxt_switches");
	return true;
}

/* A thread of a 64-bit program is seldom this low in memory, so its file is seldom read. */
static bool is_32_bit(uint32_t tid, const struct snapshot *snapshot)
{
	uint8_t identity[EI_NIDENT];

	if ((snapshot->sp | snapshot->pc) >> 32)
		return false;

	autofree char *path = xasprintf("/proc/%" PRIu32 "/exe", tid);
	autoclose int fd = system_open_pseudo(path);

	return read(fd, identity, sizeof(identity)) != sizeof(identity) ||
	       identity[EI_CLASS] == ELFCLASS32;
}

static void copy_stack(struct looker *looker, uint32_t tid, struct snapshot *snapshot)
{
	size_t size = stack_ends_trim(looker->stack_ends, tid, snapshot->sp, looker->stack_bytes);

	snapshot->wanted_stack_bytes = looker->stack_bytes;
	snapshot->stack_bytes = process_read_memory(tid, snapshot->sp, looker->stack, size);
	snapshot->stack = xmemdup(looker->stack, snapshot->stack_bytes);
}

/* "NUMBER ARGUMENT... SP PC" or, outside a call, "-1 SP PC". */
static void parse_call(char *text, struct blocked_call *call, struct snapshot *snapshot)
{
	call->number = strtoll(text, &text, 10);
	for (size_t i = 0; call->number >= 0 && i < ARRAY_SIZE(call->arguments); i++)
		call->arguments[i] = strtoull(text, &text, 16);
	snapshot->sp = strtoull(text, &text, 16);
	snapshot->pc = strtoull(text, &text, 16);
}

/* The letter after the name; X if the thread has gone. */
static char read_state(const struct looker *looker, struct looked_at *thread)
{
	char text[TEXT_BYTES];

	read_file(looker, thread->id, "stat", &thread->stat_fd, text);

	const char *name_end = strrchr(text, ')');

	if (!name_end || !name_end[1])
		return 'X';
	return name_end[2];
}

int64_t looker_note_call(const struct looker *looker, struct looked_at *thread,
			 struct call_in_progress call)
{
	if (blocking_call_class(looker->machine, call.is_32_bit, call.number) != CALL_RESTART ||
	    thread->last_sp != call.sp || thread->last_pc != call.pc)
		thread->last_call = call.number;
	thread->last_sp = call.sp;
	thread->last_pc = call.pc;
	return thread->last_call;
}

/* NULL if the thread is not blocked. */
static struct snapshot *take_snapshot(struct looker *looker, struct looked_at *thread,
				      bool *has_ended)
{
	struct blocked_call call = { .id = thread->id, .machine = looker->machine, .number = -1 };
	char text[TEXT_BYTES];
	bool is_shown = read_file(looker, thread->id, "syscall", &thread->syscall_fd, text);

	if (is_shown && *text == 'r')
		return NULL;

	owned(snapshot) snapshot = xcalloc(1, sizeof(*snapshot));

	if (is_shown)
		parse_call(text, &call, snapshot);

	char state = read_state(looker, thread);

	*has_ended = state == 'Z' || state == 'X';
	if (*has_ended || state == 'R')
		return NULL;
	if (is_shown) {
		snapshot->is_32_bit = is_32_bit(call.id.tid, snapshot);
		call.number = looker_note_call(looker, thread,
					       (struct call_in_progress){ call.number, snapshot->sp,
									  snapshot->pc,
									  snapshot->is_32_bit });
		copy_stack(looker, call.id.tid, snapshot);
		snapshot->python_stack = python_processes_read(looker->python_processes, call.id);
	} else {
		snapshot->why_no_stack = CUT_WITHHELD;
	}
	if (state == 'T' || state == 't')
		snapshot->object = xstrdup("stopped");
	else
		wait_identify(&call, &looker->sockets, snapshot);
	return take(snapshot);
}

struct observation looker_look(struct looker *looker, struct looked_at *thread, bool may_be_blocked)
{
	struct observation seen = { .kind = OBSERVED_LOOK,
				    .cpu = NO_INDEX,
				    .id = thread->id,
				    .look = { .snapshot = NULL } };
	struct look *look = &seen.look;
	bool has_ended = !read_schedule(looker, thread, &look->schedule);
	struct schedule after = { 0 };

	thread->has_snapshot &= look->schedule.turns == thread->snapshot_turns && may_be_blocked;
	look->is_same_wait = thread->has_snapshot;
	if (!has_ended && may_be_blocked && !look->is_same_wait)
		look->snapshot = take_snapshot(looker, thread, &has_ended);
	seen.time_ns = clock_monotonic_ns();
	if (has_ended)
		seen.kind = OBSERVED_EXIT;
	if (!look->snapshot)
		return seen;

	/* If it has run meanwhile, the copy may be of other calls. Only the kind still holds. */
	read_schedule(looker, thread, &after);
	thread->has_snapshot = after.turns == look->schedule.turns;
	thread->snapshot_turns = after.turns;
	if (thread->has_snapshot) {
		look->schedule = after;
	} else {
		look->snapshot->why_no_stack = CUT_NOT_CAUGHT;
		free(take(look->snapshot->object));
	}
	return seen;
}
