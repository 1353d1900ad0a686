#include "remainder.h"

#include <linux/net.h>
#include <string.h>
#include <sys/socket.h>

#include "requests.h"
#include "xperf/collect/track/process_files.h"

#define MOST_PIECES 1024 /* IOV_MAX, which also limits a list of messages */
#define LONGEST_TRANSFER 0x7fff0000 /* the kernel itself stops at about this count */
#define RED_ZONE_BYTES 128 /* below the stack pointer, which x86-64 code may be using */

/* The words of a struct msghdr. A struct mmsghdr has one more. */
enum {
	MESSAGE_IOVECS = 2,
	MESSAGE_COUNT,
	MESSAGE_CONTROL,
	MESSAGE_FLAGS = 6,
	MESSAGE_WORDS
};

static const struct call_shape shapes[CALL_OTHER + 1] = {
	[CALL_READ] = { LAYOUT_BUFFER, true, false, 1, 2, 0 },
	[CALL_WRITE] = { LAYOUT_BUFFER, false, false, 1, 2, 0 },
	[CALL_PREAD] = { LAYOUT_BUFFER, true, true, 1, 2, 0 },
	[CALL_PWRITE] = { LAYOUT_BUFFER, false, true, 1, 2, 0 },
	[CALL_GETRANDOM] = { LAYOUT_BUFFER, true, false, 0, 1, 0 },
	[CALL_RECV] = { LAYOUT_BUFFER, true, false, 1, 2, 3 },
	[CALL_SEND] = { LAYOUT_BUFFER, false, false, 1, 2, 3 },
	[CALL_RECVFROM] = { LAYOUT_BUFFER, true, false, 1, 2, 3 },
	[CALL_SENDTO] = { LAYOUT_BUFFER, false, false, 1, 2, 3 },
	[CALL_READV] = { LAYOUT_IOVECS, true, false, 1, 2, 0 },
	[CALL_WRITEV] = { LAYOUT_IOVECS, false, false, 1, 2, 0 },
	[CALL_PREADV] = { LAYOUT_IOVECS, true, true, 1, 2, 0 },
	[CALL_PWRITEV] = { LAYOUT_IOVECS, false, true, 1, 2, 0 },
	[CALL_PREADV2] = { LAYOUT_IOVECS, true, true, 1, 2, 0 },
	[CALL_PWRITEV2] = { LAYOUT_IOVECS, false, true, 1, 2, 0 },
	[CALL_RECVMSG] = { LAYOUT_MESSAGE, true, false, 1, 0, 2 },
	[CALL_SENDMSG] = { LAYOUT_MESSAGE, false, false, 1, 0, 2 },
	[CALL_RECVMMSG] = { LAYOUT_MESSAGES, true, false, 1, 2, 3 },
	[CALL_RECVMMSG_TIME64] = { LAYOUT_MESSAGES, true, false, 1, 2, 3 },
	[CALL_SENDMMSG] = { LAYOUT_MESSAGES, false, false, 1, 2, 3 },
	[CALL_SENDFILE] = { LAYOUT_COPY, false, false, 0, 3, 0 },
	[CALL_SENDFILE64] = { LAYOUT_COPY, false, false, 0, 3, 0 },
	[CALL_COPY_FILE_RANGE] = { LAYOUT_COPY, false, false, 0, 4, 0 },
};

static uint64_t read_word(const struct remainder *rest, uint64_t address, uint64_t index)
{
	uint64_t word = 0;

	process_read_memory((uint32_t)rest->tid, address + index * rest->word_size, &word,
			    rest->word_size);
	return word;
}

static void add_iovecs(struct remainder *rest, uint64_t address, uint64_t count)
{
	unsigned word = rest->word_size;
	size_t size = MIN(count, MOST_PIECES) * 2 * word;
	autofree uint8_t *bytes = xmalloc(size + 1);
	struct cursor list = cursor_over(
		bytes, process_read_memory((uint32_t)rest->tid, address, bytes, size), ORDER_HOST);

	rest->iovecs = address;
	while (list.left) {
		struct piece *piece = vector_push(&rest->pieces, { 0 });

		piece->address = word == 8 ? cursor_u64(&list) : cursor_u32(&list);
		piece->size = word == 8 ? cursor_u64(&list) : cursor_u32(&list);
	}
}

/* socketcall() has the arguments of the call that it stands for in memory. */
static void unpack_socketcall(struct remainder *rest)
{
	static const struct {
		uint64_t number;
		enum call call;
	} calls[] = { { SYS_SEND, CALL_SEND },	       { SYS_RECV, CALL_RECV },
		      { SYS_SENDTO, CALL_SENDTO },     { SYS_RECVFROM, CALL_RECVFROM },
		      { SYS_SENDMSG, CALL_SENDMSG },   { SYS_RECVMSG, CALL_RECVMSG },
		      { SYS_SENDMMSG, CALL_SENDMMSG }, { SYS_RECVMMSG, CALL_RECVMMSG } };
	uint64_t address = rest->arguments[1];

	rest->socketcall_number = rest->arguments[0];
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		rest->arguments[i] = read_word(rest, address, i);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == rest->socketcall_number)
			rest->call = calls[i].call;
}

static void add_message(struct remainder *rest, uint64_t message)
{
	/* The kernel has overwritten the size of the room for control data, so a further call would
	 * lose any that came. And control data that has come may be why the call ended. */
	if (rest->shape.reads && (read_word(rest, message, MESSAGE_CONTROL) ||
				  read_word(rest, message, MESSAGE_FLAGS) & MSG_CTRUNC))
		return;
	add_iovecs(rest, read_word(rest, message, MESSAGE_IOVECS),
		   read_word(rest, message, MESSAGE_COUNT));
}

/* recvmmsg() leaves in its timeout what is left of that. */
static bool has_timed_out(const struct remainder *rest)
{
	unsigned words = rest->call == CALL_RECVMMSG_TIME64 ? 3 : 2;
	uint64_t left = 0;

	if (!rest->shape.reads || !rest->arguments[4])
		return false;
	for (unsigned i = 0; i < words; i++)
		left |= read_word(rest, rest->arguments[4], i);
	return !left;
}

struct remainder remainder_of_call(pid_t tid, const struct registers *registers,
				   const uint64_t arguments[CALL_ARGUMENTS])
{
	struct remainder rest = { .tid = tid,
				  .word_size = registers_word_size(registers),
				  .call = registers_call(registers) };

	memcpy(rest.arguments, arguments, sizeof(rest.arguments));
	if (rest.call == CALL_SOCKETCALL)
		unpack_socketcall(&rest);
	rest.shape = shapes[rest.call];
	/* With an offset of -1 and no flags, it is a plain writev(). */
	if (rest.call == CALL_PWRITEV2 && (int32_t)arguments[3] == -1 && !(uint32_t)arguments[5])
		rest.shape.has_offset = false;

	uint64_t data = rest.arguments[rest.shape.data_at];
	uint64_t size = rest.arguments[rest.shape.size_at];

	if (rest.shape.layout == LAYOUT_BUFFER || rest.shape.layout == LAYOUT_COPY)
		vector_push(&rest.pieces, { data, size });
	else if (rest.shape.layout == LAYOUT_IOVECS)
		add_iovecs(&rest, data, (uint32_t)size);
	else if (rest.shape.layout == LAYOUT_MESSAGE)
		add_message(&rest, data);
	else if (rest.shape.layout == LAYOUT_MESSAGES && !has_timed_out(&rest))
		vector_push(&rest.pieces, { data, MIN((uint32_t)size, MOST_PIECES) });
	return rest;
}

void remainder_clear(struct remainder *rest)
{
	vector_clear(&rest->pieces);
}

void remainder_advance(struct remainder *rest, uint64_t count)
{
	unsigned unit =
		rest->shape.layout == LAYOUT_MESSAGES ? (MESSAGE_WORDS + 1) * rest->word_size : 1;

	rest->done += count;
	for (; rest->next < rest->pieces.count; rest->next++) {
		struct piece *piece = &rest->pieces.items[rest->next];
		uint64_t taken = MIN(count, piece->size);

		piece->address += taken * unit;
		piece->size -= taken;
		count -= taken;
		if (piece->size)
			break;
	}
}

bool remainder_is_empty(const struct remainder *rest)
{
	return rest->next >= rest->pieces.count || rest->done >= LONGEST_TRANSFER;
}

/* Puts words below `*top`, and lowers that to their address. */
static bool push_words(const struct remainder *rest, uint64_t *top, const uint64_t *words,
		       size_t count)
{
	uintptr_t packed[MESSAGE_WORDS * sizeof(uint64_t) / sizeof(uintptr_t)] = { 0 };
	size_t used = (count * rest->word_size + sizeof(*packed) - 1) / sizeof(*packed);

	for (size_t i = 0; i < count; i++)
		memcpy((char *)packed + i * rest->word_size, &words[i], rest->word_size);
	*top -= used * sizeof(*packed);
	for (size_t i = 0; i < used; i++)
		if (system_ptrace(TRACE_WRITE_WORD, rest->tid,
				  (uintptr_t)*top + i * sizeof(*packed), packed[i]) != 0)
			return false;
	return true;
}

/* Gives a list of iovecs. The program's own serves from the first entry that is untouched, so that
 * two calls are enough. */
static bool list_pieces(struct remainder *rest, uint64_t *top, struct piece *list)
{
	struct piece first = rest->pieces.items[rest->next];
	uint64_t total = 0;

	for (size_t i = rest->next; i < rest->pieces.count; i++)
		total += MIN(rest->pieces.items[i].size, LONGEST_TRANSFER);
	if (read_word(rest, rest->iovecs, 2 * rest->next) == first.address &&
	    rest->done + total < LONGEST_TRANSFER) {
		*list = (struct piece){ rest->iovecs + 2 * (uint64_t)rest->next * rest->word_size,
					rest->pieces.count - rest->next };
		rest->asked = total;
		return true;
	}
	if (!push_words(rest, top, (uint64_t[]){ first.address, rest->asked }, 2))
		return false;
	*list = (struct piece){ *top, 1 };
	return true;
}

bool remainder_next_call(struct remainder *rest, uint64_t sp, uint64_t arguments[CALL_ARGUMENTS])
{
	struct call_shape shape = rest->shape;
	struct piece piece = rest->pieces.items[rest->next];
	uint64_t top = (sp - RED_ZONE_BYTES) & ~UINT64_C(7);

	memcpy(arguments, rest->arguments, sizeof(rest->arguments));
	rest->asked = piece.size = MIN(piece.size, LONGEST_TRANSFER - rest->done);
	if (rest->iovecs && !list_pieces(rest, &top, &piece))
		return false;
	if (shape.layout == LAYOUT_MESSAGE) {
		uint64_t message[MESSAGE_WORDS] = {
			[MESSAGE_IOVECS] = piece.address, [MESSAGE_COUNT] = piece.size
		};

		if (!push_words(rest, &top, message, MESSAGE_WORDS))
			return false;
		piece.address = top;
	} else {
		arguments[shape.size_at] = piece.size;
	}
	if (shape.layout != LAYOUT_COPY)
		arguments[shape.data_at] = piece.address;
	/* The first call has dealt with the peer's address. */
	if (rest->call == CALL_SENDTO || rest->call == CALL_RECVFROM)
		arguments[4] = arguments[5] = 0;
	if (shape.flags_at && !shape.reads)
		arguments[shape.flags_at] =
			(arguments[shape.flags_at] & ~(uint64_t)MSG_FASTOPEN) | MSG_NOSIGNAL;
	if (!rest->socketcall_number)
		return true;
	if (!push_words(rest, &top, arguments, CALL_ARGUMENTS))
		return false;
	arguments[0] = rest->socketcall_number;
	arguments[1] = top;
	return true;
}
