#include "repair.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/net.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "signal_state.h"
#include "xperf/base/vector.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/host/pseudo.h"

/* The kernel's own results for a call that is to be made again. The second stands for EINTR if a
 * signal's handler runs first. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514

#define MOST_PIECES 1024 /* IOV_MAX */
#define LONGEST_TRANSFER 0x7fff0000 /* the kernel itself stops at about this count */
#define MEMORY_DEVICES 1 /* the major number of /dev/zero and /dev/urandom */

struct piece {
	uint64_t address;
	uint64_t size;
};

struct transfer {
	struct registers first_stop;
	enum call call; /* that moves the rest */
	uint64_t fd;
	uint64_t flags;
	VECTOR(struct piece) pieces;
	size_t next;
	uint64_t done;
};

void transfer_free(struct transfer *transfer)
{
	if (transfer)
		vector_clear(&transfer->pieces);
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
		registers_prepare_call(&registers, CALL_OTHER, arguments);
	}
	put_registers(tid, &registers);
}

static uint64_t read_word(pid_t tid, uint64_t address, unsigned size)
{
	uint64_t word = 0;

	process_read_memory((uint32_t)tid, address, &word, size);
	return word;
}

static void add_iovecs(struct transfer *transfer, pid_t tid, uint64_t address, uint64_t count)
{
	unsigned word = registers_word_size(&transfer->first_stop);
	size_t size = MIN(count, MOST_PIECES) * 2 * word;
	autofree uint8_t *bytes = xmalloc(size + 1);
	struct cursor rest = cursor_over(
		bytes, process_read_memory((uint32_t)tid, address, bytes, size), ORDER_HOST);

	while (rest.left) {
		struct piece *piece = vector_push(&transfer->pieces, { 0 });

		piece->address = word == 8 ? cursor_u64(&rest) : cursor_u32(&rest);
		piece->size = word == 8 ? cursor_u64(&rest) : cursor_u32(&rest);
	}
}

/* Gives the call that socketcall() stands for, whose arguments it has in memory. */
static enum call unpack_socketcall(pid_t tid, uint64_t arguments[CALL_ARGUMENTS])
{
	uint64_t which = arguments[0], address = arguments[1];

	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		arguments[i] = read_word(tid, address + i * sizeof(uint32_t), sizeof(uint32_t));
	if (which == SYS_SEND || which == SYS_SENDTO)
		return CALL_SENDTO;
	if (which == SYS_RECV || which == SYS_RECVFROM)
		return CALL_RECVFROM;
	return which == SYS_SENDMSG ? CALL_SENDMSG : CALL_OTHER;
}

/* Fills in all that the call was asked to move. False if a short count is normal for it. */
static bool describe(struct transfer *transfer, pid_t tid, enum call call,
		     const uint64_t *arguments)
{
	unsigned word = registers_word_size(&transfer->first_stop);

	transfer->fd = arguments[0];
	transfer->call = call;
	switch (call) {
	case CALL_OTHER:
		return false;
	case CALL_GETRANDOM:
		transfer->flags = arguments[2];
		vector_push(&transfer->pieces, { arguments[0], arguments[1] });
		return true;
	case CALL_WRITEV:
		transfer->call = CALL_WRITE;
		add_iovecs(transfer, tid, arguments[1], arguments[2]);
		return true;
	case CALL_SENDMSG:
		/* A message's list and its length follow its address and that one's length. */
		transfer->call = CALL_SENDTO;
		transfer->flags = arguments[2];
		add_iovecs(transfer, tid, read_word(tid, arguments[1] + 2 * word, word),
			   read_word(tid, arguments[1] + 3 * word, word));
		return true;
	case CALL_SEND:
	case CALL_SENDTO:
		transfer->call = CALL_SENDTO;
		transfer->flags = arguments[3];
		break;
	case CALL_RECV:
	case CALL_RECVFROM:
		transfer->call = CALL_RECVFROM;
		transfer->flags = arguments[3];
		if ((transfer->flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
			return false;
		break;
	default:
		break;
	}
	vector_push(&transfer->pieces, { arguments[1], arguments[2] });
	return true;
}

static void advance(struct transfer *transfer, uint64_t bytes)
{
	transfer->done += bytes;
	for (; transfer->next < transfer->pieces.count; transfer->next++) {
		struct piece *piece = &transfer->pieces.items[transfer->next];
		uint64_t taken = MIN(bytes, piece->size);

		piece->address += taken;
		piece->size -= taken;
		bytes -= taken;
		if (piece->size)
			break;
	}
}

/* Only a stream waits for all of its bytes; a datagram is as long as it is. The socket's protocol
 * is an attribute of its link in /proc. */
static bool is_stream_socket(const char *link)
{
	char protocol[32] = "";

	getxattr(link, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	return strncmp(protocol, "TCP", 3) == 0 || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Whether the call would have gone on if it had been left alone. A file is short of the count only
 * at its end or when the disk is full, and a read from a pipe takes just what is there. */
static bool would_go_on(struct transfer *transfer, pid_t tid)
{
	autofree char *link = xasprintf("/proc/%d/fd/%d", tid, (int)transfer->fd);
	struct stat file;

	if (transfer->call == CALL_GETRANDOM)
		return true;
	if (stat(link, &file) != 0 || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
		return false;
	if (transfer->call == CALL_READ)
		return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
		       minor(file.st_rdev) <= 9;

	autofree char *info = pseudo_text("/proc/%d/fdinfo/%d", tid, (int)transfer->fd);
	autofree char *flags = info ? pseudo_field(info, "flags") : NULL;

	if (!flags || strtoul(flags, NULL, 8) & O_NONBLOCK || transfer->flags & MSG_DONTWAIT)
		return false;
	if (transfer->call == CALL_RECVFROM)
		return is_stream_socket(link);
	/* A call that has moved some of its data raises no SIGPIPE if the peer then closes. */
	if (transfer->call == CALL_SENDTO)
		transfer->flags |= MSG_NOSIGNAL;
	return true;
}

struct transfer *repair_call(pid_t tid, const struct registers *registers)
{
	enum call call = registers_call(registers);
	int64_t result = registers_result(registers);
	uint64_t arguments[CALL_ARGUMENTS];

	/* close() has closed its descriptor whatever it says. */
	if (result == -EINTR && call != CALL_CLOSE)
		restart(tid, *registers);
	if (result <= 0 || result >= LONGEST_TRANSFER || call == CALL_CLOSE || call == CALL_OTHER ||
	    !registers_call_arguments(tid, registers, arguments))
		return NULL;

	owned(transfer) transfer = xcalloc(1, sizeof(*transfer));

	transfer->first_stop = *registers;
	if (call == CALL_SOCKETCALL)
		call = unpack_socketcall(tid, arguments);
	if (!describe(transfer, tid, call, arguments))
		return NULL;
	advance(transfer, (uint64_t)result);
	if (transfer->next == transfer->pieces.count || !would_go_on(transfer, tid))
		return NULL;
	return take(transfer);
}

bool transfer_prepare(struct transfer *transfer, pid_t tid)
{
	if (transfer->next == transfer->pieces.count || transfer->done >= LONGEST_TRANSFER)
		return false;

	struct piece piece = transfer->pieces.items[transfer->next];
	struct registers registers = transfer->first_stop;

	piece.size = MIN(piece.size, LONGEST_TRANSFER - transfer->done);

	uint64_t with_fd[CALL_ARGUMENTS] = { transfer->fd, piece.address, piece.size,
					     transfer->flags };
	uint64_t without_fd[CALL_ARGUMENTS] = { piece.address, piece.size, transfer->flags };

	registers_prepare_call(&registers, transfer->call,
			       transfer->call == CALL_GETRANDOM ? without_fd : with_fd);
	return put_registers(tid, &registers);
}

void transfer_count(struct transfer *transfer, pid_t tid)
{
	struct registers registers;
	int64_t result = registers_read(tid, &registers) ? registers_result(&registers) : 0;

	/* After an error or the end of the data, the program gets the count so far. A signal is
	 * dealt with at its own stop, which comes next. */
	if (result > 0)
		advance(transfer, (uint64_t)result);
	else if (result != -ERESTARTSYS && result != -EINTR)
		transfer->next = transfer->pieces.count;
}

void transfer_finish(struct transfer *transfer, pid_t tid)
{
	registers_set_result(&transfer->first_stop, (int64_t)transfer->done);
	put_registers(tid, &transfer->first_stop);
	transfer_free(transfer);
}
