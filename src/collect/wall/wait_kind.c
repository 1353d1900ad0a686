#include "wait_kind.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "blocking_calls.h"
#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

/* Parts of the names of the kernel's functions in which threads sleep. The first match counts. */
static const struct {
	const char *part;
	enum wait_kind kind;
} channels[] = {
	{ "nanosleep", WAIT_SLEEP },
	{ "futex", WAIT_LOCK },
	{ "semtimedop", WAIT_LOCK },
	{ "locks_", WAIT_LOCK },
	{ "setlk", WAIT_LOCK },
	{ "pipe", WAIT_PIPE },
	{ "wait_for_partner", WAIT_PIPE },
	{ "poll", WAIT_POLL },
	{ "do_select", WAIT_POLL },
	{ "do_wait", WAIT_CHILD },
	{ "kernel_clone", WAIT_CHILD },
	{ "unix_", WAIT_SOCKET },
	{ "sk_wait", WAIT_SOCKET },
	{ "sk_stream", WAIT_SOCKET },
	{ "sock_", WAIT_SOCKET },
	{ "inet_", WAIT_SOCKET },
	{ "skb_", WAIT_SOCKET },
	{ "io_schedule", WAIT_DISK },
	{ "folio_wait", WAIT_DISK },
	{ "folio_lock", WAIT_DISK },
	{ "wait_on_page", WAIT_DISK },
	{ "lock_page", WAIT_DISK },
	{ "wait_on_buffer", WAIT_DISK },
	{ "jbd2", WAIT_DISK },
	{ "blk_", WAIT_DISK },
	{ "bio_wait", WAIT_DISK },
	{ "rq_qos", WAIT_DISK },
	{ "balance_dirty", WAIT_DISK },
	{ "xlog_", WAIT_DISK },
	{ "rpc_wait", WAIT_DISK },
};

static enum wait_kind kind_by_channel(struct task_id id)
{
	autofree char *name =
		pseudo_text("/proc/%" PRIu32 "/task/%" PRIu32 "/wchan", id.pid, id.tid);

	for (size_t i = 0; name && i < ARRAY_SIZE(channels); i++)
		if (strstr(name, channels[i].part))
			return channels[i].kind;
	return WAIT_OTHER;
}

/* Names what the descriptor stands for, and returns what kind of thing that is. */
static enum wait_kind name_descriptor(uint32_t tid, uint32_t fd, struct socket_names *sockets,
				      struct snapshot *snapshot)
{
	char link[64];
	char target[PATH_MAX];
	mode_t type;

	snprintf(link, sizeof(link), "/proc/%" PRIu32 "/fd/%" PRIu32, tid, fd);

	ssize_t length = readlink(link, target, sizeof(target) - 1);

	if (length <= 0)
		return WAIT_OTHER;
	target[length] = '\0';
	if (text_starts_with(target, "socket:")) {
		snapshot->object = socket_name(sockets, tid, link, target);
		return WAIT_SOCKET;
	}
	snapshot->object = xstrdup(target);
	if (text_starts_with(target, "pipe:"))
		return WAIT_PIPE;

	if (*target != '/' || !pseudo_file_type(link, &type))
		return WAIT_OTHER;
	if (S_ISFIFO(type))
		return WAIT_PIPE;
	return S_ISCHR(type) ? WAIT_OTHER : WAIT_DISK;
}

/* For a descriptor that is in memory, as the first member of a structure. */
static void name_descriptor_at(const struct blocked_call *call, uint64_t address,
			       struct socket_names *sockets, struct snapshot *snapshot)
{
	uint32_t fd;

	if (process_read_memory(call->id.tid, address, &fd, sizeof(fd)) == sizeof(fd))
		name_descriptor(call->id.tid, fd, sockets, snapshot);
}

static enum wait_kind identify(const struct blocked_call *call, struct socket_names *sockets,
			       struct snapshot *snapshot)
{
	const uint64_t *arguments = call->arguments;

	switch (blocking_call_class(call->machine, snapshot->is_32_bit, call->number)) {
	case CALL_SLEEP:
		return WAIT_SLEEP;
	case CALL_LOCK:
		return WAIT_LOCK;
	case CALL_POLL:
		return WAIT_POLL;
	case CALL_CHILD:
		return WAIT_CHILD;
	case CALL_DISK:
		return WAIT_DISK;
	case CALL_FUTEX:
		snapshot->lock_address = arguments[0];
		return WAIT_LOCK;
	case CALL_DESCRIPTOR:
		return name_descriptor(call->id.tid, (uint32_t)arguments[0], sockets, snapshot);
	case CALL_FILE_LOCK:
		name_descriptor(call->id.tid, (uint32_t)arguments[0], sockets, snapshot);
		return WAIT_LOCK;
	case CALL_RESTART:
		/* Of the calls that poll, only poll() itself is restarted in this way. */
		if (kind_by_channel(call->id) != WAIT_POLL)
			return kind_by_channel(call->id);
		__attribute__((fallthrough));
	case CALL_POLL_LIST:
		if (arguments[1] == 1)
			name_descriptor_at(call, arguments[0], sockets, snapshot);

		/* Polling nothing is an old way to sleep. */
		return arguments[1] ? WAIT_POLL : WAIT_SLEEP;
	case CALL_SELECT:
		return (uint32_t)arguments[0] ? WAIT_POLL : WAIT_SLEEP;
	case CALL_SOCKETCALL:
		name_descriptor_at(call, arguments[1], sockets, snapshot);
		return WAIT_SOCKET;
	default:
		return kind_by_channel(call->id);
	}
}

void wait_identify(const struct blocked_call *call, struct socket_names *sockets,
		   struct snapshot *snapshot)
{
	snapshot->kind = identify(call, sockets, snapshot);
}
