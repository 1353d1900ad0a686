#include "repair.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "remainder.h"
#include "signal_state.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

/* The kernel's own results for a call that is to be made again. The second stands for EINTR if a
 * signal's handler runs first. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514

#define MEMORY_DEVICES 1 /* the major number of /dev/zero and /dev/urandom */
#define ZEROCOPY_FLAG 0x4000000 /* MSG_ZEROCOPY, which older C libraries lack */

enum file_kind {
	FILE_UNKNOWN,
	FILE_STORED, /* a regular file or a disk */
	FILE_ENDLESS, /* /dev/zero and the like */
	FILE_PIPE,
	FILE_DEVICE,
	FILE_TCP,
	FILE_UNIX_STREAM,
	FILE_OTHER_SOCKET,
};

struct open_file {
	int fd;
	enum file_kind kind;
	dev_t device;
	ino_t inode;
};

struct transfer {
	struct registers first_stop;
	struct remainder rest;
	struct open_file file; /* of a copy, the one that is written */
	struct open_file source; /* of a copy */
	bool has_ended;
	int64_t failure; /* the result of a further call that failed, or 0 */
	bool is_paying; /* the present call of the program's is to get that result */
	uint64_t replaced_argument;
};

void transfer_free(struct transfer *transfer)
{
	if (transfer)
		remainder_clear(&transfer->rest);
	free(transfer);
}
DEFINE_OWNED(transfer)

/* If the thread has been killed by another's exec, that other one now has its id. */
static bool put_registers(pid_t tid, const struct registers *registers)
{
	struct registers now;

	return registers_read(tid, &now) && now.table == registers->table &&
	       registers_sp(&now) == registers_sp(registers) && registers_write(tid, registers);
}

static void restart(pid_t tid, struct registers registers)
{
	uint64_t arguments[CALL_ARGUMENTS];

	if (registers_can_ask_restart(&registers)) {
		registers_set_result(&registers, -ERESTARTNOHAND);
	} else {
		struct signal_state signals = signal_state_read(tid);

		/* With a real signal on its way, EINTR is the right result. */
		if (signals.deliverable & ~signals.ignored ||
		    !registers_call_arguments(tid, &registers, arguments))
			return;
		registers_prepare_call(&registers, arguments);
	}
	put_registers(tid, &registers);
}

/* A socket's protocol is an attribute of its link in /proc. */
static enum file_kind socket_kind(const char *link)
{
	char protocol[32] = "";

	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (strncmp(protocol, "TCP", 3) == 0)
		return FILE_TCP;
	return strcmp(protocol, "UNIX-STREAM") == 0 ? FILE_UNIX_STREAM : FILE_OTHER_SOCKET;
}

static struct open_file look_at_file(pid_t tid, int fd)
{
	autofree char *link = xasprintf("/proc/%d/fd/%d", tid, fd);
	struct open_file file = { .fd = fd };
	struct stat status;

	if (stat(link, &status) != 0)
		return file;
	file.device = status.st_dev;
	file.inode = status.st_ino;
	if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
		file.kind = FILE_STORED;
	else if (S_ISFIFO(status.st_mode))
		file.kind = FILE_PIPE;
	else if (S_ISSOCK(status.st_mode))
		file.kind = socket_kind(link);
	else if (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES &&
		 minor(status.st_rdev) >= 5 && minor(status.st_rdev) <= 9)
		file.kind = FILE_ENDLESS;
	else if (S_ISCHR(status.st_mode))
		file.kind = FILE_DEVICE;
	return file;
}

/* Another thread may have closed the descriptor, and opened something else under its number. */
static bool is_replaced(pid_t tid, const struct open_file *file)
{
	if (file->kind == FILE_UNKNOWN)
		return false;

	struct open_file now = look_at_file(tid, file->fd);

	return now.device != file->device || now.inode != file->inode;
}

static bool is_blocking(pid_t tid, int fd)
{
	autofree char *info = pseudo_text("/proc/%d/fdinfo/%d", tid, fd);
	autofree char *flags = info ? pseudo_field(info, "flags") : NULL;

	return flags && !(strtoul(flags, NULL, 8) & O_NONBLOCK);
}

static bool copy_would_go_on(struct transfer *transfer, pid_t tid)
{
	const struct remainder *rest = &transfer->rest;
	bool is_range = rest->call == CALL_COPY_FILE_RANGE;

	transfer->source = look_at_file(tid, (int)rest->arguments[is_range ? 0 : 1]);
	transfer->file = look_at_file(tid, (int)rest->arguments[is_range ? 2 : 0]);
	if (transfer->source.kind != FILE_STORED && transfer->source.kind != FILE_ENDLESS)
		return false;
	/* A copy to a pipe ends when the pipe is full. */
	return transfer->file.kind == FILE_STORED ||
	       (transfer->file.kind != FILE_PIPE && is_blocking(tid, transfer->file.fd));
}

/* Whether the call would have gone on if it had been left alone. A file is short of the count only
 * at its end or when the disk is full, and a read from a pipe takes just what is there. */
static bool would_go_on(struct transfer *transfer, pid_t tid)
{
	const struct remainder *rest = &transfer->rest;
	struct call_shape shape = rest->shape;
	uint64_t flags = shape.flags_at ? rest->arguments[shape.flags_at] : 0;

	if (rest->call == CALL_GETRANDOM)
		return true;
	if (shape.layout == LAYOUT_COPY)
		return copy_would_go_on(transfer, tid);
	/* With the last of these, the program would be told of each further call. */
	if (flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE | ZEROCOPY_FLAG))
		return false;
	transfer->file = look_at_file(tid, (int)rest->arguments[0]);

	enum file_kind kind = transfer->file.kind;
	bool is_stream = kind == FILE_TCP || kind == FILE_UNIX_STREAM;

	if (kind == FILE_ENDLESS)
		return true;
	if (kind == FILE_UNKNOWN || kind == FILE_STORED || shape.has_offset ||
	    (shape.reads && !shape.flags_at) || !is_blocking(tid, transfer->file.fd))
		return false;
	/* On a stream, the last message may have been moved only in part. */
	if (shape.layout == LAYOUT_MESSAGES)
		return shape.reads ? !(flags & MSG_WAITFORONE) : !is_stream;
	/* Only a stream waits for all of its bytes; a datagram is as long as it is. */
	return !shape.reads || (is_stream && flags & MSG_WAITALL);
}

struct transfer *repair_call(pid_t tid, const struct registers *registers)
{
	enum call call = registers_call(registers);
	int64_t result = registers_result(registers);
	uint64_t arguments[CALL_ARGUMENTS];

	/* close() has closed its descriptor whatever it says. */
	if (result == -EINTR && call != CALL_CLOSE)
		restart(tid, *registers);
	if (result <= 0 || call == CALL_CLOSE || call == CALL_OTHER ||
	    !registers_call_arguments(tid, registers, arguments))
		return NULL;

	owned(transfer) transfer = xcalloc(1, sizeof(*transfer));

	transfer->first_stop = *registers;
	transfer->rest = remainder_of_call(tid, registers, arguments);
	remainder_advance(&transfer->rest, (uint64_t)result);
	if (remainder_is_empty(&transfer->rest) || !would_go_on(transfer, tid))
		return NULL;
	return take(transfer);
}

bool transfer_prepare(struct transfer *transfer, pid_t tid)
{
	struct registers registers = transfer->first_stop;
	uint64_t arguments[CALL_ARGUMENTS];

	if (transfer->has_ended || remainder_is_empty(&transfer->rest) ||
	    is_replaced(tid, &transfer->file) || is_replaced(tid, &transfer->source) ||
	    !remainder_next_call(&transfer->rest, registers_sp(&registers), arguments))
		return false;
	registers_prepare_call(&registers, arguments);
	return put_registers(tid, &registers);
}

bool transfer_may_be_needless(const struct transfer *transfer)
{
	return transfer->file.kind == FILE_UNIX_STREAM && transfer->rest.shape.reads;
}

bool transfer_count(struct transfer *transfer, pid_t tid, bool was_interrupted)
{
	struct registers registers;
	int64_t result = registers_read(tid, &registers) ? registers_result(&registers) : 0;

	/* After an error or the end of the data, the program gets the count so far. A signal is
	 * dealt with at its own stop, which comes next. */
	if (result > 0) {
		remainder_advance(&transfer->rest, (uint64_t)result);
		transfer->has_ended = (uint64_t)result < transfer->rest.asked && !was_interrupted &&
				      !signal_state_read(tid).deliverable;
	} else if (result != -ERESTARTSYS && result != -EINTR) {
		transfer->has_ended = true;
		transfer->failure = result;
	}
	return result > 0;
}

int transfer_stray_signal(const struct transfer *transfer)
{
	if (transfer->failure == -EFBIG)
		return SIGXFSZ;
	/* A pipe raises it even in a call that has moved some of its data. */
	return transfer->failure == -EPIPE && transfer->file.kind != FILE_PIPE ? SIGPIPE : 0;
}

/* A socket reports an error of the network only once. The program's own call would have left it for
 * the next one. A Unix stream does not keep it in either case. */
static bool has_taken_error(const struct transfer *transfer)
{
	static const int errors[] = { ECONNRESET,   ECONNREFUSED, ECONNABORTED, ETIMEDOUT,
				      EHOSTUNREACH, ENETUNREACH,  EHOSTDOWN };
	bool keeps_errors =
		transfer->file.kind == FILE_TCP ||
		(transfer->file.kind == FILE_OTHER_SOCKET && transfer->rest.shape.reads);

	for (size_t i = 0; keeps_errors && i < ARRAY_SIZE(errors); i++)
		if (transfer->failure == -errors[i])
			return true;
	return false;
}

bool transfer_finish(struct transfer *transfer, pid_t tid)
{
	/* A sender hears of it at once, as its next call would raise SIGPIPE. A receiver must first
	 * get its data. */
	bool has_error = has_taken_error(transfer), reads = transfer->rest.shape.reads;

	registers_set_result(&transfer->first_stop, has_error && !reads
							    ? transfer->failure
							    : (int64_t)transfer->rest.done);
	return put_registers(tid, &transfer->first_stop) && has_error && reads;
}

bool transfer_see_call_start(struct transfer *transfer, pid_t tid)
{
	struct registers registers;
	uint64_t arguments[CALL_ARGUMENTS];

	if (!registers_read(tid, &registers) || is_replaced(tid, &transfer->file))
		return false;
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = registers_argument(&registers, i);

	scoped(remainder) call = remainder_of_call(tid, &registers, arguments);

	if (call.shape.layout == LAYOUT_NONE || call.call == CALL_GETRANDOM ||
	    (int)call.arguments[0] != transfer->file.fd)
		return true;
	/* With no descriptor, the call fails at once and does nothing. */
	transfer->replaced_argument = arguments[0];
	registers_set_argument(&registers, 0, UINT64_MAX);
	transfer->is_paying = registers_write(tid, &registers);
	return true;
}

bool transfer_see_call_end(struct transfer *transfer, pid_t tid)
{
	struct registers registers;

	if (transfer->is_paying && registers_read(tid, &registers)) {
		registers_set_argument(&registers, 0, transfer->replaced_argument);
		registers_set_result(&registers, transfer->failure);
		registers_write(tid, &registers);
	}
	return !transfer->is_paying;
}
